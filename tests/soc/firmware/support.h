/* What each firmware has around the driver. `data.h` comes from the test. */
#include <irq.h>

#include "data.h"
#include "soc/first_litex.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const first_bus bus = FIRST_LITEX_BUS;
static volatile uint32_t events, interrupts, packets;

/* The compiler calls this to copy a structure. */
void *memcpy(void *to, const void *from, size_t bytes) {
    for (size_t index = 0; index < bytes; index++) ((volatile char *)to)[index] = ((const char *)from)[index];
    return to;
}

void isr(void) {
    events |= first_take_events(&bus);
    interrupts++;
#ifdef CSR_FIRST_RECORDS_DMA_BUSY_ADDR
    const uint32_t records = first_ev_pending_read() & 1 << CSR_FIRST_EV_PENDING_RECORDS_OFFSET;
    first_ev_pending_write(records);
    packets += records != 0;
#endif
}

static void enable_interrupt(uint32_t wanted, uint32_t sources) {
    first_enable_interrupt(&bus, wanted);
    first_ev_enable_write(sources);
    irq_setmask(1 << FIRST_INTERRUPT);
    irq_setie(1);
}

/* Only the handler can end this. */
static uint32_t await_events(void) {
    while (!events) continue;
    const uint32_t taken = events;
    events = 0;
    return taken;
}

static uint32_t clocks(void *context) {
    (void)context;
    return console_clocks_read();
}

/* The console prints a line of numbers for each report. */
static void say(int32_t number) { console_number_write((uint32_t)number); }

#define REPORT(name, array, count) \
    do { \
        for (const char *letter = name; *letter; letter++) console_letter_write((uint32_t)*letter); \
        for (size_t place = 0; place < (count); place++) say((int32_t)(array)[place]); \
        console_letter_write('\n'); \
    } while (0)

/* GCC works the values out from left to right. */
#define REPORT_VALUES(name, ...) \
    do { \
        const int32_t values[] = {__VA_ARGS__}; \
        REPORT(name, values, COUNT(values)); \
    } while (0)
