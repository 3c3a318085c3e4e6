#include "support.h"

static uint16_t words[POINTS * FIRST_POINT_WORDS];
static int16_t labels[POINTS + 1];

int main(void) {
    first_scale_integers(readings, POINTS, words);
    labels[POINTS] = GUARD;
    REPORT_VALUES("predicted", first_predict(&bus, words, POINTS, labels));
    REPORT("labels", labels, COUNT(labels));

    enable_interrupt(FIRST_EVENT_FITTED, 1);
    REPORT_VALUES("loaded", first_begin_load(&bus, 1, image, COUNT(image)), first_wait(&bus, clocks, 10000),
                  first_begin_swap(&bus, image), (int32_t)await_events(), (int32_t)interrupts);

    /* There is room for only five labels, so the first fit's others stay. */
    first_points_dma_channel_write(1);
    first_dma_labels(labels, 5);
    first_dma_points(words, COUNT(words));
    while (!first_labels_received()) continue;
    REPORT_VALUES("received", (int32_t)first_labels_received());
    REPORT("five later labels", labels, COUNT(labels));

    /* With nothing to take the labels, the core stalls, and `send` gives up. */
    int failed = 0;
    for (int frame = 0; frame < 9 && !failed; frame++) failed = bus.send(NULL, words, COUNT(words), NULL, 0);
    REPORT_VALUES("stalled", failed, (int32_t)first_points_dma_busy_read());
    console_finish_write(1);
    return 0;
}
