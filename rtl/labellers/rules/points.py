"""A memory of points, and the two things that every walk does with them: step through their features, and bin them."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In

from ...arithmetic import times
from ...block import Block, Notice, notice, register
from ...deep_ram import look_up
from ...pipeline import Pipeline
from ...ram import RAM, MemoryPort, reads
from .layout import RulesLayout


def point_reads(layout: RulesLayout, points: int, row: ShapeLike) -> wiring.Signature:
    """An address is a point's number below a row's. Its data comes from a register, as late as its memory says."""
    return reads(layout.point_rows << (points - 1).bit_length(), row)


def read_row(m: Module, p: Pipeline, port: MemoryPort, latency: int, point: Value, row: Value | int) -> Any:
    """Add stages to `p`, which must not stall, and return a point's row from a port of `point_reads`."""
    return look_up(p, m, port, latency, point | Value.cast(row).shift_left(len(point)))


def split_address(address: Value, points: int) -> tuple[Value, Value]:
    """The point and the row."""
    bits = (points - 1).bit_length()
    return address[:bits], address[bits:]


def row_number(layout: RulesLayout) -> range:
    return range(max(2, layout.point_rows))


def address_rows(p: Pipeline, point_rows: int, row: Value, **points: Value) -> None:
    """Name in `p` the address of each point's `row`. It takes a stage only where points span rows."""
    if point_rows == 1:
        p.let(**points)
    else:
        p.step(**{name: times(point, point_rows) + row for name, point in points.items()})


class PointRing(Block):
    """Holds `points` points in the order of their coming, and then overwrites the oldest.

    Each has room for the most rows that a point can have.
    """

    put: Notice  # a row of `words`; `end` marks a point's last
    read: MemoryPort  # gives a row after `latency` clocks

    def __init__(self, layout: RulesLayout, points: int) -> None:
        self._layout, self._points = layout, points
        self.latency = RAM.READ_LATENCY + (layout.point_rows > 1)
        super().__init__(
            {"put": In(notice(words=layout.words, end=1)), "read": In(point_reads(layout, points, layout.words))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        point_rows = self._layout.point_rows
        depth = self._points * point_rows
        rows, p = RAM(m, "rows", self._layout.words, depth), Pipeline(m, "read", self.read.en)
        point, wanted_row = split_address(self.read.addr, self._points)
        address_rows(p, point_rows, wanted_row, address=point)
        p.fetch(words=(rows.port(), p.address))
        m.d.comb += self.read.data.eq(p.words)

        base, row = Signal(range(depth)), Signal(row_number(self._layout))
        with m.If(self.put.valid):
            rows.write(base + row, self.put.words)
        with m.If(self.put.valid & self.put.end):
            m.d.sync += base.eq(Mux(base == depth - point_rows, 0, base + point_rows))
            m.d.sync += row.eq(0)
        with m.Elif(self.put.valid):
            m.d.sync += row.eq(row + 1)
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
    p.step_beside_block(bins=[word * p.last_bin for word in p.bins])
    p.step()
    p.step(bins=[product + 1 for product in p.bins])
    # 1 / (2^b − 1) = 2^−b + 2^−2b + …, and enough terms to cover the operand make the floor exact.
    terms = -(-len(p.bins[0]) // bits)
    series = sum(2 ** (bits * term) for term in range(terms))
    p.step(bins=[times(value, series).shift_right(bits * terms)[: len(last_bin)] for value in p.bins])
