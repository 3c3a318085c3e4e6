"""Turns the labelled cells into the items from which the shell makes records."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..arithmetic import Divider
from ..block import Block, Job, Notice, assign, call, finish, job, register
from ..deep_ram import look_up
from ..pipeline import Pipeline
from ..ram import MemoryPort
from .cell_cursor import CellCursor
from .shapes import Shapes


class Ruler(Block):
    """The first and last word of each cell of one axis in turn, round and round, with no multiplier.

    Cell c begins at word ⌈c · 2^bits / size⌉. So, as in Bresenham's line, a cell is the quotient of 2^bits by the size
    wide, and one word more whenever the remainders have added up to the size. After the last cell, all is as it began.
    """

    job: Job  # divide, a bit per clock, and stand before cell 0
    size: Signal  # the cells on the axis
    advance: Signal  # go on to the next cell
    low: Signal  # its first word, from the next clock on
    beyond: Signal  # and the word after its last, modulo 2^bits

    def __init__(self, shapes: Shapes) -> None:
        bits = shapes.capacity.input_bits
        super().__init__(
            {
                "job": In(job()),
                "size": In(shapes.sizes.elem_shape),
                "advance": In(1),
                "low": Out(bits),
                "beyond": Out(bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bits, signed_size = len(self.low), (-self.size).shape()
        m.submodules.divider = divider = Divider(bits + 1, len(self.size))
        quotient, remainder = divider.quotient[:bits], divider.remainder

        # `error` is the remainders' sum after the next cell, less the size.
        error, overshoot = register(signed_size, "error"), register(signed_size, "overshoot")
        m.d.sync += overshoot.eq(remainder - self.size)
        with m.If(self.advance):
            wider = ~error[-1]
            m.d.sync += [self.low.eq(self.beyond), self.beyond.eq(self.beyond + quotient + wider)]
            m.d.sync += error.eq(error + Mux(wider, overshoot, remainder))

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.next = "Divide"
            with call(m, "Divide", divider.job, dividend=2**bits, divisor=self.size):
                m.d.sync += [self.beyond.eq(0), error.eq(remainder - 1)]  # the sum starts at size − 1, to round up
                m.next = "Done"
            finish(m, self.job)
        return m


class CellItems(Block):
    """The model is `reference.sca.lattice.items_of_cells`."""

    job: Job  # measure the cells
    sizes: data.View  # the cells on each axis
    counts: MemoryPort  # to `KeptCounts`
    mapped: Notice  # after the job: every cell once, in address order, with its label
    items: Notice  # for `Statistics`. An empty cell has no weight
    busy: Signal  # an item is still under way

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "sizes": In(shapes.sizes),
                "counts": Out(shapes.kept_reads),
                "mapped": In(shapes.mapped),
                "items": Out(shapes.items),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes = self._shapes

        # An axis moves on at each cell that is first on all the faster ones.
        mapped, rulers = self.mapped, [Ruler(shapes) for _ in self.sizes]
        counts_places = shapes.capacity.kmeans_lanes or shapes.capacity.categories
        first = self._count_places(m) if counts_places else mapped.first
        p = Pipeline(m, "item", mapped.valid, label=mapped.label, first=first)
        weight = look_up(p, m, self.counts, shapes.kept_latency, mapped.address)
        for axis, ruler in enumerate(rulers):
            m.submodules[f"ruler{axis}"] = ruler
            m.d.comb += assign(ruler, size=self.sizes[axis], advance=p.valid & p.first[axis + 1 :].all())
        p.step(weight=weight)
        highs: list[Value] = [(ruler.beyond - 1)[: len(ruler.low)] for ruler in rulers]
        p.step(lows=Cat(ruler.low for ruler in rulers), highs=Cat(highs))
        m.d.comb += assign(self.items, valid=p.valid, label=p.label, weight=p.weight, lows=p.lows, highs=p.highs)
        m.d.sync += self.busy.eq(mapped.valid | p.busy)
        m.d.comb += [ruler.job.go.eq(self.job.go) for ruler in rulers]
        m.d.comb += self.job.done.eq(rulers[0].job.done)  # all keep in step
        return m

    def _count_places(self, m: Module) -> Signal:
        """The axes on which the mapped cell is the first, for when its own bits are gone or stand for categories."""
        cursor = CellCursor(m, self.sizes)
        with m.If(self.job.go):
            cursor.rewind()
        with m.Elif(self.mapped.valid):
            cursor.advance()
        return cursor.first
