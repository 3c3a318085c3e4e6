"""Arithmetic that Amaranth has no operator for. Most of it takes more than one clock."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from .block import Block, Job, finish, job, register
from .pipeline import Pipeline

_LIMB = 18  # an operand of one DSP block

type _Products = dict[str, tuple[Value, Value]]


def add_up(p: Pipeline, addends: int = 2, /, **sums: list[Value]) -> None:
    """Add stages to `p` that turn each list into its sum. An adder has this many `addends`, and a stage of its own."""
    p.let(**sums)
    while any(len(getattr(p, name)) > 1 for name in sums):
        p.step(**{name: _partial_sums(getattr(p, name), addends) for name in sums})
    p.let(**{name: getattr(p, name)[0] for name in sums})


def _partial_sums(terms: list[Value], addends: int) -> list[Value]:
    return [reduce(add, terms[first : first + addends]) for first in range(0, len(terms), addends)]


def times(value: Value, constant: int) -> Value:
    """A product with a constant, as shifts and adds."""
    return reduce(add, (value.shift_left(place) for place in range(constant.bit_length()) if constant >> place & 1))


def partial_products(p: Pipeline, **products: tuple[Value, Value]) -> dict[str, list[Value]]:
    """Add a stage to `p`, and return terms that add up to each product of unsigned values: one for each DSP block."""
    return _partial_products(p, p.step_beside_block, products)


def multiply(p: Pipeline, **products: tuple[Value, Value]) -> None:
    """Add stages to `p` that multiply each pair of unsigned values, with a register after every DSP block."""
    _multiply(p, p.step_beside_block, products)


def multiply_far(p: Pipeline, **products: tuple[Value, Value]) -> None:
    """As `multiply`, for a pipeline that stalls. It spends one more stage, so that the blocks may lie anywhere."""
    _multiply(p, p.step_through_stalls, products)


def _multiply(p: Pipeline, step: Callable[..., None], products: _Products) -> None:
    add_up(p, **_partial_products(p, step, products))
    p.let(**{name: getattr(p, name)[: len(left) + len(right)] for name, (left, right) in products.items()})


def _partial_products(p: Pipeline, step: Callable[..., None], products: _Products) -> dict[str, list[Value]]:
    places = {
        name: [(i, j) for i in range(0, len(left), _LIMB) for j in range(0, len(right), _LIMB)]
        for name, (left, right) in products.items()
    }
    step(**{name: [a[i : i + _LIMB] * b[j : j + _LIMB] for i, j in places[name]] for name, (a, b) in products.items()})
    parts = {name: zip(getattr(p, name), places[name], strict=True) for name in products}
    return {name: [part.shift_left(i + j) for part, (i, j) in parts[name]] for name in products}


def lesser(one: Value, other: Value | int) -> Value:
    return Mux(one < other, one, other)


def greater(one: Value, other: Value | int) -> Value:
    return Mux(one < other, other, one)


def was_above(m: Module, name: str, left: Value, right: Value) -> Value:
    """Whether `left` > `right` a clock ago. Each half has its own carry chain."""
    half, flags = len(left) // 2, register(3, name)
    m.d.sync += flags.eq(Cat(left[half:] > right[half:], left[half:] == right[half:], left[:half] > right[:half]))
    return flags[0] | flags[1:].all()


def bit_length(value: Value) -> Value:
    """As `int.bit_length`, with no register."""
    length: Any = 0
    for place, bit in enumerate(value):
        length = Mux(bit, place + 1, length)
    return length


def _division_step(work: Value, divisor: Value) -> Value:
    """`work` is the remainder above the dividend's unused bits, above the quotient so far."""
    split = len(work) - len(divisor) - 1
    difference = (work[split:] - divisor)[: len(divisor) + 2]
    fits = ~difference[-1]
    return Cat(fits, work[:split], Mux(fits, difference, work[split:])[: len(divisor)])


def divide(p: Pipeline, bits: int, **divisions: tuple[Value, Value]) -> None:
    """Add `bits` stages to `p` that take the floor of each (dividend, divisor), which must fit `bits`."""
    for name, (dividend, divisor) in divisions.items():
        width = bits + len(divisor)
        p.let(**{name: Cat(dividend, Const(0, width))[:width], f"{name}_divisor": divisor})
    for _ in range(bits):
        p.step(**{name: _division_step(getattr(p, name), getattr(p, f"{name}_divisor")) for name in divisions})
    p.let(**{name: getattr(p, name)[:bits] for name in divisions})


def logarithm(p: Pipeline, name: str, value: Value, fraction_bits: int) -> None:
    """Add stages to `p` that take log₂ of a positive value, straight between powers of two."""
    stages = (max(len(value), fraction_bits + 1) - 1).bit_length()
    # Shift left by halves of the width until the top bit is set. The shifts that were not needed spell the exponent.
    p.let(mantissa=Cat(value, Const(0, 2**stages - len(value))), exponent=[])
    for shift in (2**stage for stage in reversed(range(stages))):
        occupied = p.mantissa[-shift:].any()
        shifted = Mux(occupied, p.mantissa, p.mantissa.shift_left(shift)[:-shift])
        # The last two shifts look at only three bits, and so share a stage.
        (p.let if shift == 2 else p.step)(mantissa=shifted, exponent=[occupied, *p.exponent])
    p.let(**{name: Cat(p.mantissa[-1 - fraction_bits : -1], *p.exponent)})


class Divider(Block):
    """Unsigned division at one bit per clock. The results hold until the next job.

    A quotient that is known to fit `quotient_bits` takes only so many clocks.
    """

    job: Job  # `dividend` over `divisor`
    quotient: Signal  # rounded down
    remainder: Signal  # below the divisor

    def __init__(self, dividend_bits: int, divisor_bits: int, quotient_bits: int | None = None) -> None:
        super().__init__(
            {
                "job": In(job(dividend=dividend_bits, divisor=divisor_bits)),
                "quotient": Out(quotient_bits or dividend_bits),
                "remainder": Out(divisor_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        work = Cat(self.quotient, self.remainder)
        divisor = register(len(self.remainder), "divisor")
        left = register(range(len(self.quotient) + 1), "left")
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [work.eq(self.job.dividend), divisor.eq(self.job.divisor), left.eq(len(self.quotient))]
                m.next = "Divide"
            with m.State("Divide"):
                m.d.sync += [work.eq(_division_step(work, divisor)), left.eq(left - 1)]
                with m.If(left == 1):
                    m.next = "Done"
            finish(m, self.job)
        return m


class Squarer(Block):
    """Squares an unsigned value at one bit per clock, with no DSP block."""

    job: Job  # square `value`
    square: Signal  # holds until the next job

    def __init__(self, bits: int) -> None:
        super().__init__({"job": In(job(value=bits)), "square": Out(2 * bits)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bits = len(self.job.value)
        value, left = register(bits, "value"), register(range(bits + 1), "left")
        # The multiplier's bits leave the low half as the product's bits enter it.
        low, high = self.square[:bits], self.square[bits:]
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [self.square.eq(self.job.value), value.eq(self.job.value), left.eq(bits)]
                m.next = "Add"
            with m.State("Add"):
                m.d.sync += [self.square.eq(Cat(low[1:], high + Mux(low[0], value, 0))), left.eq(left - 1)]
                with m.If(left == 1):
                    m.next = "Done"
            finish(m, self.job)
        return m
