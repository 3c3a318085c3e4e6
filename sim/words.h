// What a reordered design (translate/schedule.py) takes from CXXRTL's runtime, with a shortcut for words of up to 64 bits.
//
// CXXRTL writes each operation as loops over 32-bit chunks, through several layers of templates. The compiler inlines
// and unrolls those anew at each of a core's tens of thousands of uses, which was most of the time to compile it.
// Here a narrow operation is one expression on integers. Any other is still CXXRTL's.
#include <cstddef>
#include <cstdint>

#define INLINE [[gnu::always_inline]] inline

namespace cxxrtl {

template <size_t Bits> struct value;
template <class T> struct expr_base;

template <size_t... Bits> constexpr bool narrow = ((0 < Bits && Bits <= 64) && ...);

// Bits `Start` to `Stop` of a word, and then whatever else shares their last chunk.
template <size_t Stop, size_t Start, size_t Bits> INLINE uint64_t from_bit(const value<Bits> &word) {
    constexpr size_t first = Start / 32, last = Stop / 32, skipped = Start % 32;
    uint64_t bits = word.data[first] >> skipped;
    if constexpr (last > first) bits |= uint64_t(word.data[first + 1]) << (32 - skipped);
    if constexpr (last > first + 1) bits |= uint64_t(word.data[first + 2]) << (64 - skipped);
    return bits;
}

template <size_t Bits> INLINE uint64_t as_unsigned(const value<Bits> &word) { return from_bit<Bits - 1, 0>(word); }

template <size_t Bits> INLINE int64_t as_signed(const value<Bits> &word) {
    return int64_t(as_unsigned(word) << (64 - Bits)) >> (64 - Bits);
}

template <size_t Bits> INLINE value<Bits> low_bits(uint64_t number) {
    number &= UINT64_MAX >> (64 - Bits);
    if constexpr (Bits <= 32) return value<Bits>{uint32_t(number)};
    else return value<Bits>{uint32_t(number), uint32_t(number >> 32)};
}

// CXXRTL's slices and concatenations are proxies, which can be assigned to. To assign to these does not compile.
template <size_t Bits> struct expr_base<value<Bits>> {
    template <size_t Stop, size_t Start = Stop> INLINE const value<Stop - Start + 1> slice() const {
        const auto &word = static_cast<const value<Bits> &>(*this);
        if constexpr (narrow<Stop - Start + 1>) return low_bits<Stop - Start + 1>(from_bit<Stop, Start>(word));
        else return word.template rtrunc<Bits - Start>().template trunc<Stop - Start + 1>();
    }
    template <size_t Low> INLINE const value<Bits + Low> concat(const value<Low> &low) const {
        const auto &high = static_cast<const value<Bits> &>(*this);
        if constexpr (narrow<Bits, Low, Bits + Low>) return low_bits<Bits + Low>(as_unsigned(high) << Low | as_unsigned(low));
        else return high.template rzext<Bits + Low>().bit_or(low.template zext<Bits + Low>());
    }
};

}  // namespace cxxrtl

#include <cxxrtl/cxxrtl.h>

// Every multiplexer and every enable tests one bit.
template <> INLINE cxxrtl::value<1>::operator bool() const { return data[0]; }
template <> INLINE bool cxxrtl::value<1>::operator==(const value<1> &other) const { return data[0] == other.data[0]; }

namespace {

using namespace cxxrtl_yosys;  // whose names those below hide

#define UNARY(name, result)                                                          \
    template <size_t Y, size_t A> INLINE value<Y> name(const value<A> &word) {       \
        if constexpr (narrow<Y, A>) {                                                \
            const uint64_t a = as_unsigned(word);                                    \
            return low_bits<Y>(result);                                              \
        } else return cxxrtl_yosys::name<Y>(word);                                   \
    }

UNARY(not_u, ~a)
UNARY(logic_not, a == 0)
UNARY(reduce_or, a != 0)
UNARY(reduce_bool, a != 0)
UNARY(reduce_and, a == UINT64_MAX >> (64 - A))

#define BINARY(name, number, operation)                                                                      \
    template <size_t Y, size_t A, size_t B> INLINE value<Y> name(const value<A> &a, const value<B> &b) {     \
        if constexpr (narrow<Y, A, B>) return low_bits<Y>(number(a) operation number(b));                    \
        else return cxxrtl_yosys::name<Y>(a, b);                                                             \
    }
// Once its sign is extended, a signed word is added or multiplied as an unsigned one, which is allowed to overflow.
#define ARITHMETIC(name, sign) BINARY(name##_uu, as_unsigned, sign) BINARY(name##_ss, (uint64_t)as_signed, sign)
#define COMPARISON(name, sign) BINARY(name##_uu, as_unsigned, sign) BINARY(name##_ss, as_signed, sign)

BINARY(and_uu, as_unsigned, &)
BINARY(or_uu, as_unsigned, |)
BINARY(xor_uu, as_unsigned, ^)
ARITHMETIC(add, +)
ARITHMETIC(sub, -)
ARITHMETIC(mul, *)
COMPARISON(eq, ==)
COMPARISON(ne, !=)
COMPARISON(lt, <)
COMPARISON(le, <=)
COMPARISON(gt, >)
COMPARISON(ge, >=)

// CXXRTL's memory queues a write on every clock, enabled or not. These have one write port.
template <size_t Bits> struct memory : cxxrtl::memory<Bits> {
    using cxxrtl::memory<Bits>::memory;
    value<Bits> *target = nullptr, written;

    void update(size_t index, const value<Bits> &word, const value<Bits> &mask, int) {
        if (mask.is_zero()) return;
        target = &this->data[index];
        written = target->update(word, mask);
    }
    // Returns whether there was a write.
    bool commit() {
        if (!target) return false;
        *target = written;
        target = nullptr;
        return true;
    }
};

}  // namespace
