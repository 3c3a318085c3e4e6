"""Arithmetic that takes more than one clock."""

from functools import reduce
from operator import add
from typing import Any

from amaranth import Cat, Const, Module, Mux
from amaranth.lib.wiring import In, Out

from .block import Block, finish, job, register
from .pipeline import Pipeline

_LIMB = 18  # an operand of one DSP block


def add_up(p: Pipeline, **sums: list[Any]) -> None:
    """Add stages to `p` that turn each list into its sum, one adder deep per stage."""
    p.let(**sums)
    while any(len(getattr(p, name)) > 1 for name in sums):
        p.step(**{name: _added_in_pairs(getattr(p, name)) for name in sums})
    p.let(**{name: getattr(p, name)[0] for name in sums})


def _added_in_pairs(terms: list[Any]) -> list[Any]:
    pairs = [left + right for left, right in zip(terms[::2], terms[1::2], strict=False)]
    return pairs + terms[2 * len(pairs) :]


def times(value: Any, constant: int) -> Any:
    """A product with a constant, as shifts and adds."""
    return reduce(add, (value.shift_left(place) for place in range(constant.bit_length()) if constant >> place & 1))


def multiply(p: Pipeline, **products: tuple[Any, Any]) -> None:
    """Add stages to `p` that multiply each pair of unsigned values, with a register after every DSP block."""
    places = {
        name: [(i, j) for i in range(0, len(left), _LIMB) for j in range(0, len(right), _LIMB)]
        for name, (left, right) in products.items()
    }
    p.step_beside_block(
        **{name: [a[i : i + _LIMB] * b[j : j + _LIMB] for i, j in places[name]] for name, (a, b) in products.items()}
    )
    parts = {name: zip(getattr(p, name), places[name], strict=True) for name in products}
    add_up(p, **{name: [part.shift_left(i + j) for part, (i, j) in parts[name]] for name in products})
    p.let(**{name: getattr(p, name)[: len(left) + len(right)] for name, (left, right) in products.items()})


def was_above(m: Module, name: str, left: Any, right: Any) -> Any:
    """Whether `left` > `right` a clock ago. Each half has its own carry chain."""
    half, flags = len(left) // 2, register(3, name)
    m.d.sync += flags.eq(Cat(left[half:] > right[half:], left[half:] == right[half:], left[:half] > right[:half]))
    return flags[0] | flags[1:].all()


def bit_length(value: Any) -> Any:
    length: Any = 0
    for place, bit in enumerate(value):
        length = Mux(bit, place + 1, length)
    return length


def _division_step(work: Any, divisor: Any) -> Any:
    """`work` is the remainder above the dividend's unused bits, above the quotient so far."""
    split = len(work) - len(divisor) - 1
    difference = (work[split:] - divisor)[: len(divisor) + 2]
    fits = ~difference[-1]
    return Cat(fits, work[:split], Mux(fits, difference, work[split:])[: len(divisor)])


def divide(p: Pipeline, bits: int, **divisions: tuple[Any, Any]) -> None:
    """Add `bits` stages to `p` that take the floor of each (dividend, divisor), which must fit `bits`."""
    for name, (dividend, divisor) in divisions.items():
        width = bits + len(divisor)
        p.let(**{name: Cat(dividend, Const(0, width))[:width], f"{name}_divisor": divisor})
    for _ in range(bits):
        p.step(**{name: _division_step(getattr(p, name), getattr(p, f"{name}_divisor")) for name in divisions})
    p.let(**{name: getattr(p, name)[:bits] for name in divisions})


def logarithm(p: Pipeline, name: str, value: Any, fraction_bits: int) -> None:
    """Add stages to `p` that take log₂ of a positive value, straight between powers of two."""
    stages = (max(len(value), fraction_bits + 1) - 1).bit_length()
    p.let(mantissa=Cat(value, Const(0, 2**stages - len(value))), exponent=[])
    for shift in (2**stage for stage in reversed(range(stages))):
        occupied = p.mantissa[-shift:].any()
        shifted = Mux(occupied, p.mantissa, p.mantissa.shift_left(shift)[:-shift])
        p.step(mantissa=shifted, exponent=[occupied, *p.exponent])
    p.let(**{name: Cat(p.mantissa[-1 - fraction_bits : -1], *p.exponent)})


class Divider(Block):
    """Unsigned division at one bit per clock. The results hold until the next job."""

    def __init__(self, dividend_bits: int, divisor_bits: int) -> None:
        super().__init__(
            {
                "job": In(job(dividend=dividend_bits, divisor=divisor_bits)),
                "quotient": Out(dividend_bits),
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
