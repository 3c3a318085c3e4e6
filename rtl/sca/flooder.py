"""State transfer: takes the queued cells one by one, and gives each a basin."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...reference.sca.basins import SOURCE_KEY
from ...reference.sca.stops import COLD_KEY
from ..block import Block, assign, call, finish, job, register
from ..pipeline import Pipeline
from .looker import Looker
from .shapes import COLD, QUEUED, STEP_BITS, Flood, Shapes, empty_cell, is_taken
from .sorter import source_key


class Flooder(Block):
    """About eight clocks per cell on two axes, unless the merger is slower.

    The model is `take` and `enlarge` in `reference.sca.basins`.
    `arrivals` tells the merger of each cell that brings points or touches another basin, and `taken`
    tells the tally, which must not be `tallying`. While covering, `check` runs after each step's cells;
    `reached` and `step` then say where that ended. `full` says that the basins ran out.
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
                "tallying": In(1),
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
        free, looker = Signal(), Looker(shapes)
        m.submodules.looker = looker
        wiring.connect(m, looker.read, wiring.flipped(self.read))
        wiring.connect(m, looker.queue_read, wiring.flipped(self.queue_read))
        m.d.comb += assign(looker, running=running, free=free, tail=tail, geometry=self.geometry)
        m.d.sync += [self.write.en.eq(0), self.queue_write.en.eq(0)]

        seen = looker.seen
        p = Pipeline(m, "look", seen.valid, side=seen.side, place=seen.place, inside=seen.inside)
        cell, marked = self._forward(m, p, running)
        centre = register(shapes.cell, "centre")
        with m.If(p.valid & p.side[0]):
            m.d.sync += [centre.eq(cell), address.eq(p.place)]
        keyed = Pipeline(m, "key", p.valid & p.side[0])
        keyed.step(cell=cell)
        empty = keyed.valid & ~keyed.cell.source  # its key needs no logarithm, and so comes sooner
        keyed.keep(keyed.cell.source)
        by_count, step = source_key(keyed, keyed.cell.body.count), centre.body.empty.step
        key, new_step = register(shapes.key, "key"), Signal()
        with m.If(keyed.valid | empty):
            by_step = Mux(step == QUEUED, COLD_KEY, step + SOURCE_KEY)
            m.d.sync += key.eq(Mux(persisting, Mux(centre.source, by_count, by_step), 0))
        m.d.sync += new_step.eq(covering & ~centre.source & (step != self.step))

        border = (p.side[1::2] & centre.first).any() | (p.side[2::2].any() & ~p.inside)
        exists = ~p.side[0] & ~border & ~(p.side[2::2] & cell.first).any()
        unqueued = ~cell.source & ~is_taken(cell) & (cell.body.empty.step == COLD) & ~marked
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
        with m.If(keyed.valid | empty):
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
            m.d.sync += self.arrivals.payload.source.eq(centre.source)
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
                m.d.comb += free.eq(1)
                m.d.sync += [looked.eq(0), has_key.eq(0)]
                with m.If(seen.valid):
                    m.next = "Take"
                with m.Elif(looker.exhausted):
                    m.next = "Last"
            with m.State("Take"), m.If(looked & has_key & ~self.arrivals.valid & ~self.tallying):
                m.next = "Next"
                with m.If(new_step):
                    m.next = "Check"
                with m.Elif(~joined & at_capacity & (persisting | covering)):
                    m.d.sync += self.full.eq(1)
                    m.next = "Stop"
                with m.Elif(~is_taken(centre)):
                    m.d.sync += [
                        self.write.en.eq(1),
                        self.taken.valid.eq((persisting | covering) & (centre.source | ~joined)),
                    ]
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
                with m.If(~running & ~looker.busy):
                    m.next = "Done"
            finish(m, self.job)
        return m

    def _forward(self, m: Module, p: Pipeline, running: Any) -> tuple[Any, Any]:
        """Add the stage at which `p`'s cell comes. It may have been read before the last cell's writes.

        Returns the cell as it now is, if that one took it; and whether it has been queued since.
        """
        shapes, write = self._shapes, self.write
        place, taken = register(shapes.address, "last_place"), register(write.data.body.taken.shape(), "last_taken")
        # The last cell's marks, and this one's so far.
        marks = [register(shapes.address, f"mark{age}") for age in range(4 * shapes.capacity.features - 1)]
        known, marking = Signal(), Signal(len(marks))
        with m.If(self.queue_write.en):
            m.d.sync += [Cat(marks).eq(Cat(write.addr, *marks)), marking.eq(Cat(1, marking))]
        with m.Elif(write.en):
            m.d.sync += [place.eq(write.addr), taken.eq(write.data.body.taken), known.eq(1)]
        with m.If(~running):
            m.d.sync += [known.eq(0), marking.eq(0)]
        p.step(stale=known & (p.place == place), marked=marking & Cat(p.place == mark for mark in marks))
        cell = Signal(shapes.cell)
        m.d.comb += cell.eq(self.read.data)
        with m.If(p.stale):
            m.d.comb += [cell.source.eq(0), cell.body.taken.eq(taken)]
        return cell, p.marked.any()
