"""Designs that meet each of Verilog's rules for widths and signs."""

import operator
import random
from itertools import product

from amaranth import Array, Cat, Const, Module, Mux, Shape, Signal
from amaranth.lib import data, wiring

INPUT_BITS = 16
SHAPES = [Shape(width, signed) for width in (1, 3, 5) for signed in (False, True)]

UNARY = [
    *(operator.invert, operator.neg, abs),
    *map(operator.methodcaller, ("any", "all", "xor", "bool", "as_unsigned")),
    lambda x: Cat(x, x[-1]).as_signed(),
    lambda x: x.replicate(2),
    lambda x: x[len(x) // 2 :],
    lambda x: x[::-1],
    lambda x: x[:0].all() + x[:0].any() + x[:0],
    lambda x: x.shift_left(2),
    lambda x: x >> 2,
    lambda x: x << 1,
    lambda x: x * 4,
    lambda x: x.rotate_left(2),
    lambda x: x.matches(("1-0" * len(x))[: len(x)], "0" * len(x)),
]
BINARY = [
    *(getattr(operator, name) for name in ("add", "sub", "mul", "and_", "or_", "xor")),
    *(getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")),
    Cat,
    lambda x, y: (x + y)[: len(x)] * ~y,
    lambda x, y: x << y[:2],
    lambda x, y: x >> y.as_unsigned(),
    lambda x, y: Mux(x, y, x),
    lambda x, y: Mux(y[0], x, y),
    lambda x, y: x.as_unsigned().bit_select(y.as_unsigned(), 3),
    lambda x, y: Cat(x, y).word_select(y[:2], 3),
    lambda x, y: x.replicate(4).word_select(Cat(y, y)[:2], len(x)),
    lambda x, y: Cat(x, y, x, y)[:4].bit_select(Cat(y, y)[:2], 1),
    lambda x, y: Array([x, y, -3, ~x])[Cat(y, x)[:2]] + 0,
    lambda x, y: Array([x, y])[y[-1]] + 0,
]


class Design(wiring.Component):
    """`build(m, given)` returns the values that make up the output."""

    def __init__(self, build):
        self.m, given = Module(), Signal(INPUT_BITS)
        values = Cat(build(self.m, given))
        super().__init__({"given": wiring.In(INPUT_BITS), "result": wiring.Out(len(values))})
        self.m.d.comb += [given.eq(self.given), self.result.eq(values)]

    def elaborate(self, platform):
        return self.m


def assigned(m, value, width):
    wire = Signal(width)
    m.d.comb += wire.eq(value)
    return wire


def operand(given, first, shape):
    bits = given[first:][: shape.width]
    return bits.as_signed() if shape.signed else bits


USES = {
    "widened": lambda m, value: assigned(m, value, len(value) + 2),
    "cut short": lambda m, value: assigned(m, value, max(len(value) - 2, 1)),
    "inside another": lambda m, value: value.as_unsigned() ^ Const(1, len(value) or 1),
}


def every_operator(use):
    """At each pair of shapes. Each of the `USES` has a design of its own, or the widest would decide for all."""

    def build(m, given):
        values = [each(operand(given, 0, shape)) for each in UNARY for shape in SHAPES]
        for left, right in product(SHAPES, SHAPES):
            values += [each(operand(given, 0, left), operand(given, 5, right)) for each in BINARY]
        return [USES[use](m, value) for value in values]

    return build


def at_random(seed):
    """Nested expressions, with constants to fold, in nested branches that assign to all that can be assigned."""

    def build(m, given):
        pick = random.Random(seed)
        layout = data.StructLayout({"a": 3, "b": Shape(2, True), "c": data.ArrayLayout(2, 2)})
        registers = [Signal(layout, init={"a": 5}).as_value(), Signal(7, init=9, reset_less=True), Signal(SHAPES[3])]
        wires = [Signal(layout, init={"b": -1}).as_value(), Signal(6, init=37), Signal(), Signal(SHAPES[5])]

        def expression(depth, sources):
            if depth == 0 and pick.random() < 0.25:
                return Const(pick.choice([0, 1, -1, 2, 5]), pick.choice(SHAPES))
            if depth == 0:
                return pick.choice([operand(given, pick.randrange(12), pick.choice(SHAPES))] * 3 + sources)
            arity, table = pick.choice([(1, UNARY), (2, BINARY), (2, BINARY)])
            value = pick.choice(table)(*(expression(pick.randrange(depth), sources) for _ in range(arity)))
            return value[:6] if len(value) > 8 else value

        def target(signals):
            one, other = pick.sample(signals, 2)
            index = given[pick.randrange(14) :][:2]
            parts = [one[pick.randrange(len(one)) :][:3], Cat(one, other), one.word_select(index, 2)]
            return pick.choice([one, one, *parts, Array([one, other])[index[0]]])

        def statements(depth, domain, signals, sources):
            def body():
                statements(depth - 1, domain, signals, sources)

            for _ in range(pick.randrange(3) + (depth == 3) * 3):
                kind = pick.randrange(3) if depth else 0
                if kind == 0:
                    m.d[domain] += target(signals).eq(expression(3, sources))
                elif kind == 1:
                    for branch in [m.If, m.Elif, m.Elif][: pick.randrange(1, 4)]:
                        with branch(expression(1, sources)):
                            body()
                    with m.Else():
                        body()
                else:
                    with m.Switch(Cat(expression(1, sources), given)[:3]):
                        exact = [(code,) for code in pick.sample(range(8), pick.randrange(2, 9))]
                        for patterns in pick.choice([exact, [(1, 6), (0,)], [("1-0",), (4, 5), ("--1",)]]):
                            with m.Case(*patterns):
                                statements(0, domain, signals, sources)
                        with m.Default():
                            body()

        statements(3, "comb", wires, registers)
        statements(3, "sync", registers, registers + wires)
        return wires + registers

    return build
