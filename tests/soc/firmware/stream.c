#include "support.h"

static uint16_t words[POINTS * FIRST_POINT_WORDS], packet[FIRST_PACKET_WORDS];
static int16_t labels[POINTS];
static first_record records[FIRST_MOST_RECORDS];

int main(void) {
    first_settings settings = first_default_settings;
    settings.lockstep = 1;
    REPORT_VALUES("begun", first_begin_stop(&bus), first_wait(&bus, clocks, 100000), first_begin_stream(&bus, &settings));
    first_scale_integers(readings, POINTS, words);
    enable_interrupt(FIRST_EVENT_FITTED, 3);
    for (uint32_t frame = 0; frame < 2; frame++) {
        first_dma_records(packet, COUNT(packet));
        first_dma_labels(labels, POINTS);
        first_dma_points(words, COUNT(words));
        while (packets == frame || !first_labels_received()) continue;
        first_header header;
        const first_status status = first_parse_set(packet, first_records_received(), &header, records, COUNT(records));
        REPORT(frame ? "second labels" : "first labels", labels, POINTS);
        REPORT_VALUES(frame ? "second set" : "first set", status, (int32_t)header.records, (int32_t)await_events());
    }
    console_finish_write(1);
    return 0;
}
