"""The two-dimensional IDS plane. The model is `reference.alm.plane`."""

from typing import Any, NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.alm.plane import DROP_BITS, PATH_FRACTION_BITS, PATH_RULES, ROW_BITS, ROWS
from ...reference.capacity import next_power_of_two
from ..arithmetic import Divider
from ..block import Block, assign, call, register
from ..pipeline import Pipeline, Scan
from ..ram import RAM

THRESHOLD_BITS = 32

_MEAN, _MEDIAN = PATH_RULES.index("mean"), PATH_RULES.index("median")


def drop_layout(resolution: int) -> data.StructLayout:
    return data.StructLayout({"bin": range(resolution), "row": ROW_BITS, "weight": DROP_BITS + 1, "last": 1})


class _Stroke(NamedTuple):
    """A drop's ink in one column."""

    valid: Value
    place: Value
    ink: Value
    ending: Value  # the drop's last stroke is a clock away


class IDSPlane(Block):
    """Spreads drops of ink on a plane of 64 rows, and gives each column's narrow path and spread.

    A drop takes 2 · `reach` + 2 clocks. After the last one, the plane gives its columns in order, and is blank again.
    A column takes about 100 + 2 · `reach` clocks, or twice that for a median. After a reset, the plane first takes a
    clock to clear each cell. The model is `reference.alm.plane.read_plane`.

    Parameters
    ----------
    resolution, reach
        The most columns, and the largest radius of a drop, in cells.
    points
        The most drops on one plane.

    Members
    -------
    last_bin, reach, rule, threshold
        The last column; the drops' radius; 0 for the mean path, 1 the median, 2 the maximum; and the darkness that a
        cell must exceed to count for the spread. A whole drop is 64 · (reach + 1)² dark at its centre. They may
        change only between planes.
    i
        Drops: a `bin` up to `last_bin`, a `row`, a `weight` from 0 to 64, and whether it is the plane's `last`.
    o
        Columns: whether it is `inked`; its `path`, as a row with 10 fraction bits; its `spread`, in rows; and whether
        it is the `last`. Without ink, path and spread are 0.

    Examples
    --------
    >>> len(IDSPlane(resolution=64, reach=7, points=4096).o.payload.path)
    16
    """

    last_bin: Signal
    reach: Signal
    rule: Signal
    threshold: Signal
    i: stream.Interface
    o: stream.Interface

    def __init__(self, resolution: int = 64, reach: int = 7, points: int = 4096) -> None:
        self._resolution, self._reach, self._steps = resolution, reach, ROWS + 2 * reach
        self._most_ink = points * 2**DROP_BITS * (reach + 1)  # in a cell or a whole column, before it spreads over rows
        column = {"inked": 1, "path": ROW_BITS + PATH_FRACTION_BITS, "spread": range(self._steps + 1), "last": 1}
        super().__init__(
            {
                "last_bin": In(range(resolution)),
                "reach": In(range(reach + 1)),
                "rule": In(range(len(PATH_RULES))),
                "threshold": In(THRESHOLD_BITS),
                "i": In(stream.Signature(drop_layout(resolution))),
                "o": Out(stream.Signature(data.StructLayout(column))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        """Ink spreads across the columns as a drop is painted, and across the rows as a column is read."""
        m = Module()
        cells, ink_bits, result = self._resolution * ROWS, self._most_ink.bit_length(), self.o.payload
        m.submodules.scan = scan = Scan(max(cells, self._steps))
        m.submodules.divider = divider = Divider(ink_bits + len(result.path), ink_bits, len(result.path))
        column = register(len(self.last_bin), "column")
        wiping, clearing = Signal(), Signal()  # the scan takes all cells; it leaves them blank
        beginning, halving = Signal(), Signal()  # a column's sums start anew; its second scan is under way
        stroke = self._brush(m)

        # One pipeline makes every access. A scan's `step` goes down a column, and on through the margin below it.
        place = Mux(stroke.valid, stroke.place, Mux(wiping, scan.index, Cat(~scan.index[:ROW_BITS], column)))
        p = Pipeline(m, "cell", scan.valid | stroke.valid, place=place[: (cells - 1).bit_length()])
        p.let(added=Mux(stroke.valid, stroke.ink, 0), clears=scan.valid & clearing, scanned=scan.valid & ~wiping)
        p.ungate()
        p.step(t=scan.index[: (self._steps - 1).bit_length()])
        ink = RAM(m, "cells", ink_bits, cells).update(p, p.place, lambda old: Mux(p.clears, 0, old + p.added))
        p.keep(p.scanned)
        p.only("t")
        p.step(ink=Mux(p.t < ROWS, ink, 0), on_plane=p.t < ROWS)

        total, moment = _sum_column(m, p, beginning, halving)
        p.only("t", "ink")
        for name in ("first_box", "second_box"):  # one after the other, two boxes make a triangle
            self._sum_window(m, p, name)
        darkness = p.ink[: (self._most_ink * (self._reach + 1)).bit_length()]
        chosen, spread = self._choose_row(m, p, darkness, beginning, halving), self._spread(m, p, darkness, beginning)
        m.d.sync += scan.draining.eq(scan.valid | p.busy)

        steps, by_median, last_drop = register(len(result.spread), "steps"), Signal(), register(1, "last_drop")
        m.d.sync += [steps.eq(ROWS + 2 * self.reach), by_median.eq(self.rule == _MEDIAN)]
        with m.FSM() as fsm:
            with call(m, "Wipe", scan.job, count=cells):
                m.next = "Take"
            with m.State("Take"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [last_drop.eq(self.i.payload.last), column.eq(0)]
                with m.If(self.i.valid):
                    m.next = "Paint"
            with m.State("Paint"), m.If(stroke.ending):
                m.next = "Take"
                with m.If(last_drop):
                    m.next = "Begin"
            with m.State("Begin"):
                m.next = "Survey"
            with call(m, "Survey", scan.job, count=steps):
                m.next = "Divide"
                with m.If(by_median):
                    m.next = "Halve"
            with call(m, "Halve", scan.job, count=steps):
                m.next = "Divide"
            with call(m, "Divide", divider.job, dividend=moment.shift_left(PATH_FRACTION_BITS), divisor=total):
                m.d.sync += assign(result, inked=total.any(), spread=spread, last=column == self.last_bin)
                m.d.sync += result.path.eq(Mux(self.rule == _MEAN, divider.quotient, chosen << PATH_FRACTION_BITS))
                m.next = "Blank"
            with m.State("Blank"):
                with m.If(~result.inked):
                    m.d.sync += result.path.eq(0)
                m.next = "Give"
            with m.State("Give"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.d.sync += column.eq(column + 1)
                    m.next = "Begin"
                    with m.If(result.last):
                        m.next = "Take"
        m.d.sync += [wiping.eq(fsm.ongoing("Wipe")), halving.eq(fsm.ongoing("Halve"))]
        m.d.sync += [beginning.eq(fsm.ongoing("Begin")), clearing.eq(~(fsm.ongoing("Survey") & by_median))]
        return m

    def _brush(self, m: Module) -> _Stroke:
        """Each drop that is taken becomes a stroke for each column that it reaches, from left to right."""
        drop, most = self.i.payload, self._reach
        painting, ending = Signal(), Signal()
        column, offset = (
            register(range(-most, self._resolution + most), "x"),
            register(range(-most, most + 1), "offset"),
        )
        row, weight = register(ROW_BITS, "row"), register(len(drop.weight), "weight")
        ink = register(range(2**DROP_BITS * (most + 1) + 1), "ink")
        m.d.comb += ending.eq(offset == self.reach)
        with m.If(self.i.ready):
            m.d.sync += [painting.eq(self.i.valid), column.eq(drop.bin - self.reach), offset.eq(-self.reach)]
            m.d.sync += [row.eq(drop.row), weight.eq(drop.weight), ink.eq(drop.weight)]
        with m.Elif(painting):
            m.d.sync += [painting.eq(~ending), column.eq(column + 1), offset.eq(offset + 1)]
            m.d.sync += ink.eq(Mux(offset < 0, ink + weight, ink - weight))
        p = Pipeline(m, "stroke", painting & (column >= 0) & (column <= self.last_bin))
        p.ungate()
        p.step(place=Cat(row, column[: len(self.last_bin)]), ink=ink)
        return _Stroke(p.valid, p.place, p.ink, ending)

    def _sum_window(self, m: Module, p: Pipeline, name: str) -> None:
        """Replace `p.ink` by its sum over the latest `reach` + 1 steps. A ring keeps each value until it leaves."""
        depth = next_power_of_two(self._reach + 2 + RAM.WRITE_LATENCY)
        ring = RAM(m, name, len(p.ink), depth)
        ring.write(p.t, p.ink, p.valid)
        p.step(leaving=(p.t - self.reach - 1)[: (depth - 1).bit_length()], full=p.t > self.reach, opening=p.t == 0)
        p.fetch(left=(ring.port(), p.leaving))
        p.step(change=p.ink - Mux(p.full, p.left, 0))
        window = register(len(p.ink) + self._reach.bit_length(), f"{name}_sum")
        m.d.sync += window.eq(Mux(p.opening, 0, window) + p.change)
        p.only("t")
        p.step()
        p.let(ink=window)

    def _choose_row(self, m: Module, p: Pipeline, darkness: Value, beginning: Value, halving: Value) -> Value:
        """The darkest row; or after a second scan, the one that takes the darkness from above past the half."""
        darkest, step = register(len(darkness), "darkest"), register(len(p.t), "chosen_step")
        balance = register(signed(len(p.ink) + 2), "balance")  # all darkness, less 1, and less twice what is above
        with m.If(beginning):
            m.d.sync += [darkest.eq(0), balance.eq(-1)]
        with m.Elif(p.valid & ~halving):
            m.d.sync += balance.eq(balance + darkness)
            with m.If(darkness > darkest):
                m.d.sync += [darkest.eq(darkness), step.eq(p.t)]
        with m.Elif(p.valid & ~balance[-1]):
            m.d.sync += [balance.eq(balance - darkness.shift_left(1)), step.eq(p.t)]
        row = register(ROW_BITS, "chosen_row")
        m.d.sync += row.eq(ROWS - 1 + self.reach - step)  # the windows lag by `reach` steps
        return row

    def _spread(self, m: Module, p: Pipeline, darkness: Value, beginning: Value) -> Value:
        """The rows from the first that is darker than the threshold to the last. A second scan finds the same."""
        p.step(dark=darkness > self.threshold)
        seen, first, spread = (
            Signal(),
            register(len(p.t), "first_dark"),
            register(self.o.payload.spread.shape(), "spread"),
        )
        with m.If(beginning):
            m.d.sync += [seen.eq(0), spread.eq(0)]
        with m.Elif(p.valid & p.dark):
            m.d.sync += [seen.eq(1), spread.eq(Mux(seen, p.t - first + 1, 1))]
            with m.If(~seen):
                m.d.sync += first.eq(p.t)
        return spread


def _sum_column(m: Module, p: Pipeline, beginning: Value, halving: Value) -> tuple[Signal, Signal]:
    """A column's ink, and its sum of row · ink. The ink above each row adds up to that, with no multiplier."""
    total, moment = register(len(p.ink), "total"), register(len(p.ink) + ROW_BITS, "moment")
    with m.If(beginning):
        m.d.sync += [total.eq(0), moment.eq(0)]
    with m.Elif(p.valid & p.on_plane & ~halving):
        m.d.sync += [total.eq(total + p.ink), moment.eq(moment + total)]
    return total, moment
