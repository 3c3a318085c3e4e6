/* Clusters the points on standard input through the generated driver, on the compiled simulator's core. */
#include <stdbool.h>
#include <stdio.h>

#include "first.h"

#define MOST_POINTS 200

struct transfer {
    const void *frame;
    uint64_t frame_bytes, sent;
    void *reply;
    uint64_t reply_bytes, received, ended;
};

void *core_create(void);
int64_t core_write(void *core, uint32_t address, uint32_t value);
int64_t core_read(void *core, uint32_t address);
bool core_stream(void *core, struct transfer *job, uint64_t clocks);

static int write_register(void *core, uint32_t offset, uint32_t value) { return core_write(core, offset, value) != 0; }

static uint32_t read_register(void *core, uint32_t offset) { return (uint32_t)core_read(core, offset); }

static int send_frame(void *core, const uint16_t *words, size_t word_count, int16_t *labels, size_t label_count) {
    struct transfer job = {words, 2 * word_count, 0, labels, 2 * label_count, 0, 0};
    return !core_stream(core, &job, 10000000);
}

int main(void) {
    static double readings[MOST_POINTS * FIRST_FEATURES];
    static uint16_t words[MOST_POINTS * FIRST_FEATURES];
    static int16_t labels[MOST_POINTS];
    const first_bus bus = {core_create(), write_register, read_register, send_frame};
    size_t count = 0;
    while (count < MOST_POINTS * FIRST_FEATURES && scanf("%lf", &readings[count]) == 1) count++;
    const size_t points = count / FIRST_FEATURES;

    printf("%zu\n", first_scale(readings, points, words));
    for (size_t place = 0; place < count; place++) printf("%u ", (unsigned)words[place]);
    const first_status status = first_fit(&bus, words, (uint32_t)points);
    if (!first_usable(status)) return -status;
    printf("\n");
    for (uint32_t cluster = 0; cluster < first_clusters(&bus); cluster++) printf("%u ", first_cluster_size(&bus, cluster));
    if (!first_usable(first_predict(&bus, words, points, labels))) return 100;
    printf("\n");
    for (size_t point = 0; point < points; point++) printf("%d ", labels[point]);
    return 0;
}
