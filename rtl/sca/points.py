"""The two passes over the points, each at one per clock: counting them into cells, and labelling them."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..arithmetic import add_up, multiply
from ..axi import WORD_BITS, axi_stream
from ..block import Block, assign, call, finish, job, notice, register
from ..deep_ram import look_up
from ..pipeline import Pipeline
from ..ram import queue
from .shapes import Shapes

LABELS_UNDER_WAY = 64


def _located(shapes: Shapes) -> Any:
    return notice(address=shapes.address, last=1, torn=1)


class Binner(Block):
    """The address of each point's cell, about ten clocks later. It is always ready."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, capacity = shapes, shapes.capacity
        super().__init__(
            {
                "i": In(shapes.rows),
                "o": Out(_located(shapes)),
                "sizes": In(data.ArrayLayout(range(capacity.cells + 1), capacity.features)),
                "geometry": In(shapes.geometry),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, axes = self._shapes.capacity, range(self._shapes.capacity.features)
        p = Pipeline(m, "bin", self.i.valid, last=self.i.payload.last, torn=self.i.payload.torn)
        p.step(words=list(self.i.payload.words), sizes=list(self.sizes))
        multiply(p, **{f"scaled{axis}": (p.words[axis], p.sizes[axis]) for axis in axes})
        p.step()  # the stages around a product can lie beside its DSP block
        places = [getattr(p, f"scaled{axis}")[capacity.input_bits :] for axis in axes]
        p.step(places=places, strides=list(self.geometry.strides))
        multiply(p, **{f"offset{axis}": (p.places[axis], p.strides[axis]) for axis in axes[:-1]})
        p.step(offsets=[getattr(p, f"offset{axis}")[: len(self.o.address)] for axis in axes[:-1]])
        add_up(p, address=[*p.offsets, p.places[-1]])
        m.d.comb += self.i.ready.eq(1)
        m.d.comb += assign(self.o, valid=p.valid, address=p.address, last=p.last, torn=p.torn)
        return m


class Counter(Block):
    """Lays the lattice out, then counts a fit frame into it. It always reads up to TLAST.

    `full` says whether a counter saturated.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "lay": Out(job()),
                "rows": In(shapes.rows),
                "open": Out(1),
                "located": In(_located(shapes)),
                "read": Out(shapes.cell_reads),
                "write": Out(shapes.cell_writes),
                "full": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        counting = Signal()
        busy = self._count(m, self.located.valid & counting)
        with m.If(self.rows.valid & self.rows.ready & self.rows.payload.last):
            m.d.sync += [self.rows.ready.eq(0), self.open.eq(0)]

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += self.full.eq(0)
                m.next = "Lay"
            with call(m, "Lay", self.lay):
                m.d.sync += [self.rows.ready.eq(1), self.open.eq(1), counting.eq(1)]
                m.next = "Count"
            with m.State("Count"), m.If(self.located.valid & self.located.last):
                m.d.sync += counting.eq(0)
                m.next = "Drain"
            with m.State("Drain"), m.If(~busy):
                m.next = "Done"
            finish(m, self.job)
        return m

    def _count(self, m: Module, arriving: Any) -> Any:
        """Add the points to their cells. Returns whether any is still on its way.

        The memory takes a dozen clocks to read and write a cell. So each address first waits that
        long, and gathers the later points of its cell; two updates of one cell are then never close.
        """
        shapes = self._shapes
        wait = shapes.cell_latency + 4
        newest = Pipeline(m, "newest", arriving)
        newest.step(address=self.located.address)
        gathered, same = Signal(wait), register(wait, "same")
        p = Pipeline(m, "count", newest.valid & ~gathered.any(), address=newest.address)
        points: Any = Const(1, range(wait + 2))
        for place in range(wait):
            # Addresses are compared a clock early, one place up the line.
            m.d.sync += same[place].eq(p.address == self.located.address)
            p.step(points=points)
            m.d.comb += gathered[place].eq(newest.valid & p.valid & same[place])
            points = Mux(gathered[place], p.points + 1, p.points)[: len(p.points)]
        p.step(points=points)

        cell = look_up(p, m, self.read, shapes.cell_latency, p.address)
        p.step(first=cell.first, count=Mux(cell.source, cell.body.count, 0))
        p.step(count=p.count + p.points)
        overflow = p.count[shapes.capacity.count_bits :].any()
        m.d.comb += [*assign(self.write, en=p.valid, addr=p.address), *assign(self.write.data, first=p.first, source=1)]
        m.d.comb += self.write.data.body.count.eq(Mux(overflow, -1, p.count))
        with m.If(p.valid & overflow):
            m.d.sync += self.full.eq(1)
        return newest.busy | p.busy


class Labeller(Block):
    """Labels a frame: point, cell, basin, cluster. Unless `usable`, every label is −1; so is that of a torn point."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "usable": In(1),
                "rows": In(shapes.rows),
                "located": In(_located(shapes)),
                "read": Out(shapes.cell_reads),
                "names": Out(shapes.parent_reads),
                "labels": Out(axi_stream(1)),
                "torn": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, labelling, taking = self._shapes, Signal(), Signal()
        p = Pipeline(m, "label", self.located.valid & labelling, last=self.located.last, torn=self.located.torn)
        cell = look_up(p, m, self.read, shapes.cell_latency, self.located.address)
        p.step(basin=cell.body.taken.basin)
        name = look_up(p, m, self.names, shapes.basin_latency, p.basin)
        p.step(
            label=Mux(self.usable & ~(p.last & p.torn), Cat(name, Const(0, WORD_BITS))[:WORD_BITS], 2**WORD_BITS - 1)
        )

        # The look-ups cannot stall, so a point is taken only while the queue has room for all on their way.
        out = stream.Signature(WORD_BITS + 1).create()
        queue(m, p.valid, Cat(p.label, p.last), LABELS_UNDER_WAY, out)
        m.d.comb += assign(self.labels, tvalid=out.valid, tdata=out.payload[:-1], tlast=out.payload[-1], tkeep=-1)
        m.d.comb += out.ready.eq(self.labels.tready)
        taken, given = self.rows.valid & self.rows.ready, Signal()
        closing, finished = taken & self.rows.payload.last, Signal()
        under_way = Signal(range(LABELS_UNDER_WAY + 1))
        m.d.sync += [given.eq(out.valid & out.ready), finished.eq(out.valid & out.ready & out.payload[-1])]
        m.d.sync += under_way.eq(under_way + taken - given)
        m.d.sync += self.rows.ready.eq(taking & ~closing & (under_way < LABELS_UNDER_WAY - 2))
        with m.If(closing):
            m.d.sync += [taking.eq(0), self.torn.eq(self.rows.payload.torn)]

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [labelling.eq(1), taking.eq(1)]
                m.next = "Label"
            with m.State("Label"), m.If(finished):
                m.d.sync += labelling.eq(0)
                m.next = "Done"
            finish(m, self.job)
        return m
