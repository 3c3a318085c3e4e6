// Runs those tasks of a reordered design that are awake. translate/schedule.py says what that means.
#include <cstddef>
#include <cstdint>

namespace {

// A struct of registers is padded to whole blocks, each of which takes one vector instruction.
typedef uint64_t Block __attribute__((vector_size(16), may_alias));

// Copies a struct of registers. Returns whether that changed it.
template <class Registers> [[gnu::always_inline]] inline bool latch(Registers &held, const Registers &given) {
    const auto to = reinterpret_cast<Block *>(&held);
    const auto from = reinterpret_cast<const Block *>(&given);
    Block difference = {};
    for (size_t at = 0; at < sizeof(Registers) / sizeof(Block); at++) {
        difference |= to[at] ^ from[at];
        to[at] = from[at];
    }
    return difference[0] | difference[1];
}

// Likewise for one input.
template <class Value> [[gnu::always_inline]] inline bool update(Value &held, const Value &given) {
    uint32_t difference = 0;
    for (size_t at = 0; at < Value::chunks; at++) {
        difference |= held.data[at] ^ given.data[at];
        held.data[at] = given.data[at];
    }
    return difference;
}

template <class Core, size_t Count> struct Tasks {
    using Step = void (Core::*)();
    static constexpr size_t kWords = (Count + 63) / 64;
    uint64_t awake[kWords] = {}, running[kWords] = {};  // a bit for each task

    Tasks() {
        for (size_t task = 0; task < Count; task++) awake[task / 64] |= uint64_t(1) << task % 64;
    }
    // They then sleep, until something wakes them.
    void run_those_awake(const Step *steps) {
        for (size_t word = 0; word < kWords; word++) {
            running[word] = awake[word];
            awake[word] = 0;
        }
        run_the_same(steps);
    }
    void run_the_same(const Step *steps) {
        for (size_t word = 0; word < kWords; word++)
            for (uint64_t left = running[word]; left; left &= left - 1)
                (static_cast<Core *>(this)->*steps[64 * word + __builtin_ctzll(left)])();
    }
};

}  // namespace
