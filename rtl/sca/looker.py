"""Reads each queued cell and its neighbours, while the flooder is still taking the one before."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ..block import Block, assign, notice, register, select
from ..deep_ram import DeepRAM, look_up
from ..pipeline import Pipeline
from .shapes import Shapes


class Looker(Block):
    """`seen` announces each word a clock before `read` gives it: the cell, and then its neighbours.

    `side` is one-hot over these. If the flooder is not `free` when a cell is due, that cell is read again.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "running": In(1),
                "free": In(1),
                "tail": In(shapes.cells),
                "geometry": In(shapes.geometry),
                "read": Out(shapes.cell_reads),
                "queue_read": Out(shapes.queue_reads),
                "seen": Out(notice(side=1 + 2 * shapes.capacity.features, place=shapes.address, inside=1)),
                "exhausted": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, side, address = self._shapes, Signal.like(self.seen.side), register(self._shapes.address, "address")
        upcoming, fetched, drained = self._prefetch(m, self.running, self.tail)
        strides = [register(shapes.address, f"stride{axis}") for axis in range(shapes.capacity.features)]
        m.d.sync += [Cat(strides).eq(self.geometry.strides), side.eq(side << 1)]
        p = Pipeline(m, "look", side.any(), side=side)
        stride = select([side[1 + 2 * axis : 3 + 2 * axis].any() for axis in range(len(strides))], strides)
        p.step(place=Mux(side[1::2].any(), address - stride, address + stride)[: len(address) + 1])
        p.let(inside=p.place < self.geometry.cells)
        look_up(p, m, self.read, shapes.cell_latency - 1, p.place)

        due, wanted, pending, flying = p.valid & p.side[0], Signal(), Signal(), Signal()
        accepted, clear = due & self.free, self.running & ~side[:-1].any()
        m.d.comb += assign(self.seen, valid=p.valid & Mux(p.side[0], self.free, wanted))
        m.d.comb += assign(self.seen, side=p.side, place=p.place, inside=p.inside)
        with m.If(due):
            m.d.sync += [wanted.eq(self.free), pending.eq(~self.free), flying.eq(0)]
        with m.If(clear & fetched & (accepted | ~pending)):
            m.d.sync += [address.eq(upcoming), fetched.eq(0), side.eq(1), pending.eq(1), flying.eq(1)]
        with m.Elif(clear & pending & ~accepted & (due | ~flying)):
            m.d.sync += [side.eq(1), flying.eq(1)]
        with m.If(~self.running):
            m.d.sync += pending.eq(0)
        m.d.comb += [self.exhausted.eq(drained & ~fetched & ~pending), self.busy.eq(side.any() | p.busy)]
        return m

    def _prefetch(self, m: Module, running: Any, tail: Any) -> tuple[Any, Any, Any]:
        """The queue's next cell, whether it has come (lower that to get another), and whether there is none."""
        shapes = self._shapes
        head, fetched, waiting, more = Signal(shapes.cells), Signal(), Signal(), Signal()
        m.d.sync += more.eq(head != tail)
        p = Pipeline(m, "prefetch", running & more & ~fetched & ~waiting)
        with m.If(p.valid):
            m.d.sync += [head.eq(head + 1), waiting.eq(1)]
        upcoming = look_up(p, m, self.queue_read, DeepRAM.latency_of(shapes.places), head)
        with m.If(p.valid):
            m.d.sync += [fetched.eq(1), waiting.eq(0)]
        with m.If(~running):
            m.d.sync += [head.eq(0), fetched.eq(0), more.eq(0)]
        return upcoming, fetched, ~waiting & (head == tail)
