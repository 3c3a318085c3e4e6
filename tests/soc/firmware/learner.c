#include "support.h"

/* Each buffer begins in the upper half of a bus word, between two guard words. */
static _Alignas(4) uint16_t words[1 + POINTS * FIRST_POINT_WORDS + 1];
static _Alignas(4) int16_t labels[1 + POINTS + 1];
static uint16_t packet[FIRST_PACKET_WORDS];
static first_record records[FIRST_MOST_RECORDS];

int main(void) {
    REPORT_VALUES("saturated", (int32_t)first_scale_integers(readings, POINTS, words + 1));
    enable_interrupt(FIRST_EVENT_FITTED | FIRST_EVENT_FAILED | FIRST_EVENT_LABELLED, 1);

    first_settings settings = first_default_settings;
    settings.wanted_clusters = 2;
    settings.send_records = 1;
    REPORT_VALUES("begun", first_begin_fit(&bus, &settings, POINTS, 1));
    REPORT_VALUES("with no frame", first_wait(&bus, clocks, 500), first_poll(&bus));
    first_dma_records(packet, COUNT(packet));
    first_dma_points(words + 1, POINTS * FIRST_POINT_WORDS);
    REPORT_VALUES("sending", (int32_t)first_points_dma_busy_read());
    REPORT_VALUES("fitted", (int32_t)await_events(), first_poll(&bus));

    size_t length, count;
    while (!(length = first_records_received())) continue;
    REPORT("packet", packet, length);
    REPORT_VALUES("parsed", first_parse_records(packet, length, records, COUNT(records), &count), (int32_t)count);

    for (size_t index = 0; index < COUNT(labels); index++) labels[index] = GUARD;
    REPORT("stale", labels, COUNT(labels)); /* which also puts them in the cache */
    first_dma_labels(labels + 1, POINTS);
    first_dma_points(words + 1, POINTS * FIRST_POINT_WORDS);
    REPORT_VALUES("labelled", (int32_t)await_events(), (int32_t)first_labels_received());
    REPORT("labels", labels, COUNT(labels));
    REPORT_VALUES("interrupts", (int32_t)interrupts);

    /* The calls that block, in short packets, and interrupted after each. */
    REPORT_VALUES("blocking", first_fit(&bus, words + 1, POINTS), first_predict(&bus, words + 1, POINTS, labels + 1));
    REPORT("default labels", labels, COUNT(labels));
    console_finish_write(1);
    return 0;
}
