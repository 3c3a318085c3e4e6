// Clocks the CXXRTL model in design.cpp. Each shim adds what drives its ports.
#include <algorithm>
#include <cstring>

#include <cxxrtl/cxxrtl.h>

namespace {

using namespace cxxrtl_yosys;

// CXXRTL's memory queues a write on every clock, enabled or not. These have one write port.
template <size_t Bits> struct memory : cxxrtl::memory<Bits> {
    using cxxrtl::memory<Bits>::memory;
    value<Bits> *target = nullptr, written;

    void update(size_t index, const value<Bits> &word, const value<Bits> &mask, int) {
        if (mask.is_zero()) return;
        target = &this->data[index];
        written = target->update(word, mask);
    }
    void commit() {
        if (target) *target = written;
        target = nullptr;
    }
};

#include "design.cpp"

template <size_t Bits> uint32_t peek(const value<Bits> &port) { return port.data[0]; }

// One rising edge. `sample` sees the ports as the edge does.
template <class Sample> void tick(Core &core, Sample sample) {
    core.evaluate();
    sample();
    core.commit();
}

}  // namespace

extern "C" {

void core_wait(Core *core, uint64_t clocks) {
    while (clocks--) tick(*core, [] {});
}

void core_destroy(Core *core) { delete core; }

}  // extern "C"
