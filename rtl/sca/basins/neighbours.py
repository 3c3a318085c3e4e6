"""Reads each queued cell and its neighbours, while the flooder is still taking the one before."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ...block import Block, Notice, assign, notice, register, select
from ...deep_ram import look_up
from ...pipeline import Pipeline
from ...ram import MemoryPort
from ..shapes import Shapes


class NeighbourReader(Block):
    """A *visit* reads a queued cell, its *centre*, and then each of its neighbours, at a word per clock.

    The store cannot stall, and how long the flooder takes over a cell is not known ahead. So the reader starts each
    visit as soon as the one before is accepted, in the hope that the flooder will be `free` when the centre is *due*
    out of the store. If it is, the visit is *accepted*. If not, all its words are dropped, and it is *replayed*:

        read   A a a a a . . B b b b b . . B b b b b . . C c c c c
        due                  A             B             B
        free                 1             0             1
        seen                 A a a a a                   B b b b b

    So a visit can be read before the writes for one cell, the last that was accepted, and never for more. The
    flooder forwards those.

    `seen.side` is one-hot: the centre, then the neighbours. `seen.inside` says that the address is within the lattice.
    """

    running: Signal  # low rewinds the queue
    free: Signal  # the flooder can accept a visit in this clock
    tail: Signal  # the length of the queue, which grows during a flood
    geometry: data.View  # the lattice's cells and strides
    read: MemoryPort  # to the cell store; the flooder takes the words from there
    queue_read: MemoryPort  # to the queue of cells
    seen: Notice  # each word of an accepted visit, a clock before `read` gives it
    exhausted: Signal  # every queued cell has been accepted
    busy: Signal  # reads are under way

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
                "seen": Out(notice(side=1 + shapes.sides, address=shapes.address, inside=1)),
                "exhausted": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        centre = register(self._shapes.address, "centre")
        side = Signal.like(self.seen.side)  # the word that is asked for in this clock; a 1 put in runs a visit
        m.d.sync += side.eq(side << 1)
        upcoming, fetched, drained = self._prefetch(m)
        p = self._read_words(m, centre, side)

        pending = Signal()  # `centre` has not been accepted
        in_flight = Signal()  # a read of `centre` is on its way through the store
        passing = Signal()  # the neighbours that now come belong to an accepted visit
        due = p.valid & p.side[0]
        accepted = due & self.free
        m.d.comb += assign(self.seen, valid=p.valid & Mux(p.side[0], self.free, passing))
        m.d.comb += assign(self.seen, side=p.side, address=p.address, inside=p.inside)
        with m.If(due):
            m.d.sync += [passing.eq(self.free), pending.eq(~self.free), in_flight.eq(0)]

        can_start = self.running & ~side[:-1].any()  # the last visit asks for no word after this clock
        with m.If(can_start & fetched & (accepted | ~pending)):  # the next cell
            m.d.sync += [centre.eq(upcoming), fetched.eq(0), side.eq(1), pending.eq(1), in_flight.eq(1)]
        with m.Elif(can_start & pending & ~accepted & (due | ~in_flight)):  # a replay
            m.d.sync += [side.eq(1), in_flight.eq(1)]
        with m.If(~self.running):
            m.d.sync += pending.eq(0)
        m.d.comb += [self.exhausted.eq(drained & ~fetched & ~pending), self.busy.eq(side.any() | p.busy)]
        return m

    def _read_words(self, m: Module, centre: Signal, side: Signal) -> Pipeline:
        """A pipeline that reads the cell on `side` of `centre`, and ends a clock before its word comes."""
        shapes = self._shapes
        strides = [register(shapes.address, f"stride{axis}") for axis in range(shapes.capacity.features)]
        m.d.sync += Cat(strides).eq(self.geometry.strides)
        lower, upper = side[1::2], side[2::2]
        stride = select(list(lower | upper), strides)  # 0 for the centre
        p = Pipeline(m, "visit", side.any(), side=side)
        p.step(address=Mux(lower.any(), centre - stride, centre + stride)[: len(centre) + 1])
        p.let(inside=p.address < self.geometry.cells)
        look_up(p, m, self.read, shapes.cell_latency - 1, p.address)
        return p

    def _prefetch(self, m: Module) -> tuple[Value, Signal, Value]:
        """The queue's next cell, whether it has come (lower that to get another), and whether there is none."""
        shapes = self._shapes
        head, fetched, waiting, more = Signal(shapes.cells), Signal(), Signal(), Signal()
        m.d.sync += more.eq(head != self.tail)
        p = Pipeline(m, "prefetch", self.running & more & ~fetched & ~waiting)
        with m.If(p.valid):
            m.d.sync += [head.eq(head + 1), waiting.eq(1)]
        upcoming = look_up(p, m, self.queue_read, shapes.queue_latency, head)
        with m.If(p.valid):
            m.d.sync += [fetched.eq(1), waiting.eq(0)]
        with m.If(~self.running):
            m.d.sync += [head.eq(0), fetched.eq(0), more.eq(0)]
        return upcoming, fetched, ~waiting & (head == self.tail)
