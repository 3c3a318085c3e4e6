"""A memory of points, and the two things that every walk does with them: step through their features, and bin them."""

from collections.abc import Sequence
from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...arithmetic import times
from ...block import Block, Notice, notice, register
from ...pipeline import Pipeline
from ...ram import RAM, MemoryPort, reads
from .layout import RulesLayout


def point_reads(layout: RulesLayout, points: int) -> wiring.Signature:
    return reads(points * layout.point_rows, layout.words)


def row_number(layout: RulesLayout) -> range:
    return range(max(2, layout.point_rows))


def address_rows(p: Pipeline, point_rows: int, row: Value, **points: Value) -> None:
    """Name in `p` the address of each point's `row`. It takes a stage only where points span rows."""
    if point_rows == 1:
        p.let(**points)
    else:
        p.step(**{name: point * point_rows + row for name, point in points.items()})


class PointStore(Block):
    """Holds `points` points in the order of their coming, and then overwrites the oldest.

    Each has room for the most rows that a point can have. `readers` lists, for each read port, the
    interfaces that take turns on it.
    """

    put: Notice  # a row of `words`; `end` marks a point's last
    seek: Notice  # the next point is to be this `point`; it may come with the last row of the one before
    last_row: Signal  # the number of the latest point's last row

    def __init__(self, layout: RulesLayout, points: int, readers: Sequence[Sequence[MemoryPort]]) -> None:
        self._layout, self._points, self._readers = layout, points, readers
        super().__init__(
            {
                "put": In(notice(words=layout.words, end=1)),
                "seek": In(notice(point=range(points))),
                "last_row": Out(row_number(layout)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        point_rows = self._layout.point_rows
        depth = self._points * point_rows
        rows = RAM(m, "rows", self._layout.words, depth)
        for users in self._readers:
            rows.read_by(*users)

        base, row = Signal(range(depth)), Signal(row_number(self._layout))
        with m.If(self.put.valid):
            rows.write(base + row, self.put.words)
        with m.If(self.put.valid & self.put.end):
            m.d.sync += base.eq(Mux(base == depth - point_rows, 0, base + point_rows))
            m.d.sync += [row.eq(0), self.last_row.eq(row)]
        with m.Elif(self.put.valid):
            m.d.sync += row.eq(row + 1)
        with m.If(self.seek.valid):
            m.d.sync += [base.eq(times(self.seek.point, point_rows)), row.eq(0)]
        return m


class GroupCursor:
    """Steps through the `features` of a point, one group at a time.

    `row` holds the current group. `first` and `last` say which group it is, and `present` has a bit for each of
    its lanes that has a feature. Those three settle `LATENCY` clocks after a move.
    """

    LATENCY = 1

    def __init__(self, m: Module, layout: RulesLayout, features: Value) -> None:
        self._m, self._features, self._lanes = m, features, layout.lanes
        self._groups_per_row = -(-layout.feature_lanes // layout.lanes)
        self._place = register(range(max(2, self._groups_per_row)), "place_in_row")
        self._left = register(features.shape(), "features_left")
        self.row = register(row_number(layout), "row")
        self.first, self.last = Signal(name="first_group"), Signal(name="last_group")
        self.present = Signal(self._lanes)
        m.d.sync += [self.first.eq(self._left == features), self.last.eq(self._left <= self._lanes)]
        m.d.sync += self.present.eq(Cat(self._left > lane for lane in range(self._lanes)))

    def rewind(self) -> None:
        self._m.d.sync += [self.row.eq(0), self._place.eq(0), self._left.eq(self._features)]

    def advance(self) -> None:
        m = self._m
        m.d.sync += [self._left.eq(self._left - self._lanes), self._place.eq(self._place + 1)]
        with m.If(self._place == self._groups_per_row - 1):
            m.d.sync += [self._place.eq(0), self.row.eq(self.row + 1)]

    def pick(self, row: data.View) -> list[Value]:
        """The current group's words, out of their row."""
        words = [*row, *[Const(0, len(row[0]))] * (-len(row) % self._lanes)]
        choices = [words[lane :: self._lanes] for lane in range(self._lanes)]
        return [lane[0] if len(lane) == 1 else Value.cast(Array(lane)[self._place]) for lane in choices]


def grid(p: Pipeline, words: list[Value], last_bin: Value) -> None:
    """Add stages to `p` that give `bins`: ⌊word · last_bin / (2^bits − 1)⌋, with no divider."""
    bits = len(words[0])
    p.step(bins=words, last_bin=last_bin)  # the stages around the product can lie beside its DSP block
    p.step(bins=[word * p.last_bin for word in p.bins])
    p.step()
    p.step(bins=[product + 1 for product in p.bins])
    # 1 / (2^b − 1) = 2^−b + 2^−2b + …, and enough terms to cover the operand make the floor exact.
    terms = -(-len(p.bins[0]) // bits)
    series = sum(2 ** (bits * term) for term in range(terms))
    p.step(bins=[times(value, series).shift_right(bits * terms)[: len(last_bin)] for value in p.bins])
