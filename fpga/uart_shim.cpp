// Drives the serial pins of a board's top, so that Python is called per batch of bytes.
#include "harness.h"

extern "C" {

struct Line {
    uint32_t clocks_per_bit;
    uint32_t sending, send_timer;  // the bits still to go, below a marker
    uint32_t hearing, hear_timer;  // the bits so far, above a marker
    uint32_t sent, heard, leds;    // of the last run
};

Core *core_create() {
    auto *top = new Core;
    top->p_rx.set(true);
    core_wait(top, 4);
    top->p_aresetn.set(true);
    return top;
}

// `output` must have room for all that `clocks` clocks can bring.
void core_run(Core *top, Line *line, const uint8_t *input, uint32_t input_bytes, uint8_t *output, uint32_t clocks) {
    line->sent = line->heard = 0;
    while (clocks--) {
        if (line->sending <= 1 && line->sent < input_bytes) line->sending = 0x600 | input[line->sent++] << 1;
        top->p_rx.set(line->sending <= 1 || (line->sending & 1));
        if (line->sending > 1 && ++line->send_timer == line->clocks_per_bit) {
            line->send_timer = 0;
            line->sending >>= 1;
        }
        tick(*top, [] {});
        const uint32_t level = peek(top->p_tx);
        if (!line->hearing) {
            line->hearing = level ? 0 : 0x400;
            line->hear_timer = line->clocks_per_bit / 2;
        } else if (!--line->hear_timer) {
            line->hear_timer = line->clocks_per_bit;
            line->hearing = line->hearing >> 1 | level << 10;
            if (line->hearing & 1) {
                output[line->heard++] = line->hearing >> 2;
                line->hearing = 0;
            }
        }
    }
    line->leds = peek(top->p_leds);
}

}  // extern "C"
