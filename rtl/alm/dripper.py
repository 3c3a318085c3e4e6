"""The dripper, which turns stored points into the drops of one plane."""

from collections.abc import Iterable
from typing import Any

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...reference.alm.passes import MIDDLE_ROW
from ...reference.alm.plane import DROP_BITS, ROW_BITS, ROWS
from ...reference.tables.paths import FRACTION_BITS
from ..block import Block, assign, register, select
from ..labellers.paths.evaluator import MEMBERSHIP_BITS, ONE, multiply_memberships, place_words
from ..pipeline import Pipeline, Skid
from .plane import drop_layout
from .shapes import Shapes


def of_others(values: Iterable[Value], own: Value) -> list[Value]:
    """The values of all inputs but input number `own`, in order."""
    values = list(values)
    return [Mux(own > place, values[place], values[place + 1]) for place in range(len(values) - 1)]


class Dripper(Block):
    """Takes a point per clock. Its drop weighs as much as its membership of the plane, in the row of its residual.

    Drops that weigh nothing are left out, but for the last. The model is `reference.alm.passes.drops_of`.
    """

    plane: data.View  # the address of any of its nodes; like the next two, it holds from a clock before the first point
    sizes: data.View  # the last bin, and each input's last partition
    shift: Signal  # a row is 2^shift words high
    i: stream.Interface  # points, with their residuals
    o: stream.Interface  # drops

    def __init__(self, shapes: Shapes) -> None:
        self._drop = drop_layout(shapes.capacity.resolution)
        super().__init__(
            {
                "plane": In(shapes.layout.address),
                "sizes": In(shapes.layout.sizes),
                "shift": In(shapes.shift),
                "i": In(stream.Signature(shapes.sample)),
                "o": Out(stream.Signature(self._drop)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.drops = drops = Skid(self._drop)
        wiring.connect(m, drops.o, wiring.flipped(self.o))
        sample, own = self.i.payload, self.plane.input
        lasts = [register(len(self.sizes.last_partitions[0]), f"last{n}") for n in range(len(sample.words) - 1)]
        m.d.sync += [to.eq(last) for to, last in zip(lasts, of_others(self.sizes.last_partitions, own), strict=True)]

        m.d.comb += self.i.ready.eq(drops.i.ready)
        p = Pipeline(m, "drop", self.i.valid, drops.i.ready, last=sample.last)
        word = select([own == place for place in range(len(sample.words))], list(sample.words))
        p.step(words=[word, *of_others(sample.words, own)], halves=sample.residual.shift_left(1) >> self.shift)
        row = (p.halves + 1 + 2 * MIDDLE_ROW)[1 : ROW_BITS + 2]  # it is never below 0, and at most one too high
        p.let(row=Mux(row[-1], ROWS - 1, row[:-1]))
        words = p.words
        p.only("last", "row")
        (below, nearness), *places = place_words(p, words, [self.sizes.last_bin, *lasts])
        p.drop("places")
        partitions = reversed(list(self.plane.partitions))
        p.step(bin=below + nearness[-1], nearnesses=list(map(_nearness_to, partitions, places, strict=True)))

        first, *later = p.nearnesses or [Const(ONE)]
        p.let(memberships=[first], nearnesses=later)
        while p.nearnesses:
            nearness, *later = p.nearnesses
            p.let(nearnesses=later)
            multiply_memberships(p, [(p.memberships[0], nearness)])
        weight = p.memberships[0][FRACTION_BITS - DROP_BITS :]
        m.d.comb += drops.i.valid.eq(p.valid & (weight.any() | p.last))
        m.d.comb += assign(drops.i.payload, bin=p.bin, row=p.row, weight=weight, last=p.last)
        return m


def _nearness_to(partition: Value, place: tuple[Value, Value]) -> Value:
    below, nearness = place
    return select([below == partition, below + 1 == partition], [ONE - nearness, nearness])[:MEMBERSHIP_BITS]
