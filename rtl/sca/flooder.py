"""State transfer: takes the queued cells one by one, and gives each a basin."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...reference.sca.basins import SOURCE_KEY
from ...reference.sca.stops import COLD_KEY
from ..block import Block, assign, call, finish, job, register, select
from ..deep_ram import DeepRAM, look_up
from ..pipeline import Pipeline
from .shapes import COLD, QUEUED, STEP_BITS, Flood, Shapes, empty_cell, is_taken
from .sorter import source_key


class Flooder(Block):
    """About 16 clocks per cell on two axes. The model is `take` and `enlarge` in `reference.sca.basins`.

    `arrivals` tells the merger of each cell that brings points or touches another basin, and `taken`
    tells the tally. While covering, `check` runs after each step's cells; `reached` and `step` then say
    where that ended. `full` says that the basins ran out.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job(flood=Flood, length=shapes.cells)),
                "geometry": In(shapes.geometry),
                "read": Out(shapes.cell_reads),
                "write": Out(shapes.cell_writes),
                "queue_read": Out(shapes.queue_reads),
                "queue_write": Out(shapes.queue_writes),
                "arrivals": Out(stream.Signature(shapes.arrival)),
                "taken": Out(shapes.taken),
                "check": Out(job()),
                "reached": In(1),
                "step": Out(STEP_BITS),
                "basins": Out(shapes.basins),
                "full": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, sides = self._shapes, 2 * self._shapes.capacity.features
        persisting, covering, running = Signal(), Signal(), Signal()
        tail, address = register(shapes.cells, "tail"), register(shapes.address, "address")
        upcoming, fetched, exhausted = self._prefetch(m, running, tail)
        m.d.sync += [self.write.en.eq(0), self.queue_write.en.eq(0)]

        # The cell itself is read first, then its neighbours: `side` is one-hot over them.
        side = Signal(1 + sides)
        m.d.sync += side.eq(side << 1)
        strides = [register(shapes.address, f"stride{axis}") for axis in range(sides // 2)]
        m.d.sync += Cat(strides).eq(self.geometry.strides)
        p = Pipeline(m, "look", side.any(), side=side)
        stride = select([side[1 + 2 * axis : 3 + 2 * axis].any() for axis in range(len(strides))], strides)
        p.step(place=Mux(side[1::2].any(), address - stride, address + stride)[: len(address) + 1])
        p.let(inside=p.place < self.geometry.cells)
        cell = look_up(p, m, self.read, shapes.cell_latency, p.place)

        centre = register(shapes.cell, "centre")
        with m.If(p.valid & p.side[0]):
            m.d.sync += centre.eq(cell)
        keyed = Pipeline(m, "key", p.valid & p.side[0])
        keyed.step(cell=cell)
        by_count, step = source_key(keyed, keyed.cell.body.count), centre.body.empty.step
        key, new_step = register(shapes.key, "key"), Signal()
        with m.If(keyed.valid):
            by_step = Mux(step == QUEUED, COLD_KEY, step + SOURCE_KEY)
            m.d.sync += key.eq(Mux(persisting, Mux(centre.source, by_count, by_step), 0))
        m.d.sync += new_step.eq(covering & ~centre.source & (step != self.step))

        border = (p.side[1::2] & centre.first).any() | (p.side[2::2].any() & ~p.inside)
        exists = ~p.side[0] & ~border & ~(p.side[2::2] & cell.first).any()
        unqueued = ~cell.source & ~is_taken(cell) & (cell.body.empty.step == COLD)
        p.step(cell=cell, taken=exists & is_taken(cell), unqueued=exists & unqueued & ~covering)
        with m.If(p.valid & p.unqueued):
            m.d.sync += assign(self.write, en=1, addr=p.place, data=empty_cell(p.cell.first, QUEUED))
            m.d.sync += [*assign(self.queue_write, en=1, addr=tail, data=p.place), tail.eq(tail + 1)]

        others, touches = register(shapes.arrival["others"].shape, "others"), register(sides, "touches")
        basin, lowest, joined = register(shapes.basin, "basin"), register(shapes.key, "lowest"), Signal()
        with m.If(p.valid):
            neighbour = p.cell.body.taken
            for number in range(sides):
                with m.If(p.side[1 + number]):
                    m.d.sync += [others[number].eq(neighbour.basin), touches[number].eq(p.taken)]
            with m.If(p.side[0]):
                m.d.sync += [joined.eq(0), basin.eq(self.basins)]
            with m.Elif(p.taken & (~joined | (neighbour.key < lowest))):
                m.d.sync += [joined.eq(1), lowest.eq(neighbour.key), basin.eq(neighbour.basin)]

        looked, has_key, at_capacity = Signal(), Signal(), Signal()
        m.d.sync += at_capacity.eq(self.basins == shapes.capacity.basins)
        with m.If(p.valid & p.side[-1]):
            m.d.sync += looked.eq(1)
        with m.If(keyed.valid):
            m.d.sync += has_key.eq(1)
        with m.If(self.arrivals.ready):
            m.d.sync += self.arrivals.valid.eq(0)
        with m.If(looked):
            m.d.sync += [self.write.addr.eq(address), self.write.data.eq(centre.first)]
            m.d.sync += assign(self.write.data.body.taken, taken=1, key=key, basin=basin)
        with m.If(~self.arrivals.valid):
            meets, count = touches & Cat(other != basin for other in others), Mux(centre.source, centre.body.count, 0)
            m.d.sync += assign(
                self.arrivals.payload, basin=basin, fresh=~joined, count=count, key=key, others=others, meets=meets
            )
        arrival = self.arrivals.payload
        m.d.comb += assign(self.taken, basin=arrival.basin, count=arrival.count, fresh=arrival.fresh)
        m.d.sync += self.taken.valid.eq(0)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [persisting.eq(self.job.flood == Flood.PERSIST), covering.eq(self.job.flood == Flood.COVER)]
                m.d.sync += [tail.eq(self.job.length), running.eq(1)]
                with m.If(self.job.flood != Flood.ENLARGE):
                    m.d.sync += [self.basins.eq(0), self.full.eq(0), self.step.eq(0)]
                m.next = "Next"
            with m.State("Next"):
                with m.If(fetched):
                    m.d.sync += [address.eq(upcoming), fetched.eq(0), side.eq(1), looked.eq(0), has_key.eq(0)]
                    m.next = "Take"
                with m.Elif(exhausted):
                    m.next = "Last"
            with m.State("Take"), m.If(looked & has_key & ~self.arrivals.valid):
                m.next = "Next"
                with m.If(new_step):
                    m.next = "Check"
                with m.Elif(~joined & at_capacity & (persisting | covering)):
                    m.d.sync += self.full.eq(1)
                    m.next = "Stop"
                with m.Elif(~is_taken(centre)):
                    m.d.sync += [self.write.en.eq(1), self.taken.valid.eq(persisting | covering)]
                    m.d.sync += [self.arrivals.valid.eq(persisting | covering), self.basins.eq(self.basins + ~joined)]
            with call(m, "Check", self.check):
                m.next = "Stop"
                with m.If(~self.reached):
                    m.d.sync += self.step.eq(step)
                    m.next = "Resume"
            with m.State("Resume"):
                m.next = "Take"
            with m.State("Last"), m.If(~self.arrivals.valid):
                m.next = "Stop"
                with m.If(covering):
                    m.next = "Final check"
            with call(m, "Final check", self.check):
                m.next = "Stop"
            with m.State("Stop"):
                m.d.sync += running.eq(0)
                m.next = "Done"
            finish(m, self.job)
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
