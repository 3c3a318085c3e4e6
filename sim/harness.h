// Clocks the CXXRTL model in design.cpp. Each shim adds what drives its ports.
#include <algorithm>
#include <cstring>

#include "design.cpp"

namespace {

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
