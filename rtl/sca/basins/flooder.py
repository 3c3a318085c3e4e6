"""Takes the queued cells one by one, and gives each a basin."""

from enum import Enum
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ....reference.sca.basins import COLD_KEY, SOURCE_KEY
from ...block import Block, Job, Notice, assign, call, finish, job, register
from ...pipeline import Pipeline
from ...ram import MemoryPort
from ..shapes import SHORT_STEP_BITS, STEP_BITS, Shapes, count_in, is_taken, points_in, warming_cell
from .neighbours import NeighbourReader
from .sorter import source_key


class Flood(Enum):
    """What the flooder does with the queue."""

    PERSIST = 0  # take every cell, merging and enlarging
    COVER = 1  # take the hot cells, merging, until the coverage is reached
    ENLARGE = 2  # spread the queued cells' basins over all others


class Flooder(Block):
    """The model is `take` and `enlarge` in `reference.sca.basins`.

    The cell that is being taken is the *centre*. As its neighbours go by, the cold ones join the queue, and the
    taken one with the lowest key gives the centre its basin. With none, the centre starts a basin.
    That takes about eight clocks on two axes, unless the merger is slower.
    """

    job: Job  # one `flood` of a queue that starts with `length` cells
    geometry: data.View  # the lattice's cells and strides
    full_count: Signal  # the fit's
    read: MemoryPort  # to the cell store
    write: MemoryPort  # to the same memory as `read`
    queue_read: MemoryPort  # to the queue of cells
    queue_write: MemoryPort  # adds the cells that the enlargement reaches
    arrivals: stream.Interface  # each taken cell, for the merger
    joined: Notice  # each cell that starts a basin or brings it points, for the tally
    tallying: Signal  # the tally can hear of no cell yet
    check: Job  # while covering: a look at the coverage, after the cells of each step
    reached: Signal  # what that look found
    step: Signal  # while covering: the step whose cells were taken last
    basins: Signal  # started so far
    full: Signal  # the flood ended because the basins ran out

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job(flood=Flood, length=shapes.cells)),
                "geometry": In(shapes.geometry),
                "full_count": In(shapes.full_count),
                "read": Out(shapes.cell_reads),
                "write": Out(shapes.cell_writes),
                "queue_read": Out(shapes.queue_reads),
                "queue_write": Out(shapes.queue_writes),
                "arrivals": Out(stream.Signature(shapes.arrival)),
                "joined": Out(shapes.joined),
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
        shapes = self._shapes
        persisting, covering, running = Signal(), Signal(), Signal()
        merging = persisting | covering
        m.submodules.reader = reader = NeighbourReader(shapes)
        wiring.connect(m, reader.read, wiring.flipped(self.read))
        wiring.connect(m, reader.queue_read, wiring.flipped(self.queue_read))
        tail = register(shapes.cells, "tail")
        m.d.comb += assign(reader, running=running, tail=tail, geometry=self.geometry)
        m.d.sync += [self.write.en.eq(0), self.queue_write.en.eq(0), self.joined.valid.eq(0)]

        # `p` carries the words of a visit: the centre, and then each neighbour.
        seen = reader.seen
        p = Pipeline(m, "visit", seen.valid, side=seen.side, address=seen.address, inside=seen.inside)
        self._forward(m, p, running)
        centre, address = register(shapes.cell, "centre"), register(shapes.address, "address")
        with m.If(p.valid & p.side[0]):
            m.d.sync += [centre.eq(p.cell), address.eq(p.address)]
        key, keyed = self._find_key(m, p, centre, persisting)
        self._sort_neighbours(p, centre)
        with m.If(p.valid & p.unqueued & ~covering):  # the enlargement
            m.d.sync += assign(self.write, en=1, addr=p.address, data=warming_cell(p.cell.first))
            m.d.sync += self.write.data.body.warming.heat[-1].eq(1)  # queued
            m.d.sync += [*assign(self.queue_write, en=1, addr=tail, data=p.address), tail.eq(tail + 1)]
        basin, fresh = self._choose_basin(m, p)
        count = points_in(centre, persisting)
        occupied = centre.source | (persisting & count_in(centre.body.warming.stamp).any())
        taking = Signal()
        fields = {"key": key, "fresh": fresh, "count": count, "occupied": occupied}
        self._prepare_arrival(m, p, basin, starts_ring=self._follow_rings(m, running, taking, tail), **fields)

        visited, has_key = Signal(), Signal()  # all the neighbours have gone by; `key` is the centre's
        with m.If(p.valid & p.side[-1]):
            m.d.sync += visited.eq(1)
        with m.If(keyed):
            m.d.sync += has_key.eq(1)
        with m.If(visited):  # "Take" has only to enable this write
            m.d.sync += [self.write.addr.eq(address), self.write.data.eq(centre.first)]
            m.d.sync += assign(self.write.data.body.taken, taken=1, key=key, basin=basin)
        hot_step, new_step, at_capacity = centre.body.warming.stamp, Signal(), Signal()
        m.d.sync += new_step.eq(covering & ~centre.source & (hot_step != self.step))
        m.d.sync += at_capacity.eq(self.basins == shapes.capacity.basins)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [persisting.eq(self.job.flood == Flood.PERSIST), covering.eq(self.job.flood == Flood.COVER)]
                m.d.sync += [tail.eq(self.job.length), running.eq(1)]
                with m.If(self.job.flood != Flood.ENLARGE):
                    m.d.sync += [self.basins.eq(0), self.full.eq(0), self.step.eq(0)]
                m.next = "Next"
            with m.State("Next"):
                m.d.comb += reader.free.eq(1)
                m.d.sync += [visited.eq(0), has_key.eq(0)]
                with m.If(seen.valid):
                    m.next = "Take"
                with m.Elif(reader.exhausted):
                    m.next = "Last"
            with m.State("Take"), m.If(visited & has_key & ~self.arrivals.valid & ~self.tallying):
                m.next = "Next"
                with m.If(new_step):
                    m.next = "Check"
                with m.Elif(fresh & at_capacity & merging):
                    m.d.sync += self.full.eq(1)
                    m.next = "Stop"
                with m.Elif(~is_taken(centre)):  # the cells that an enlargement starts from keep their basins
                    m.d.comb += taking.eq(1)
                    m.d.sync += [self.write.en.eq(1), self.basins.eq(self.basins + fresh)]
                    m.d.sync += [
                        self.arrivals.valid.eq(merging),
                        self.joined.valid.eq(merging & (occupied | fresh)),
                    ]
            with call(m, "Check", self.check):
                m.next = "Stop"
                with m.If(~self.reached):
                    m.d.sync += self.step.eq(hot_step)
                    m.next = "Resume"
            with m.State("Resume"):  # `new_step` falls meanwhile
                m.next = "Take"
            with m.State("Last"), m.If(~self.arrivals.valid):
                m.next = "Stop"
                with m.If(covering):
                    m.next = "Final check"
            with call(m, "Final check", self.check):
                m.next = "Stop"
            with m.State("Stop"):
                m.d.sync += running.eq(0)
                with m.If(~running & ~reader.busy):
                    m.next = "Done"
            finish(m, self.job)
        return m

    def _follow_rings(self, m: Module, running: Signal, taking: Signal, tail: Signal) -> Signal:
        """Whether the centre starts a ring. Once a ring's last cell is taken, the queue ends where the next does."""
        number, ring_end = (register(self._shapes.cells, name) for name in ("number", "ring_end"))  # counted from 1
        ends_ring, starts_ring, taken = Signal(), Signal(), Signal()
        m.d.sync += [ends_ring.eq(number == ring_end), taken.eq(taking)]  # the next visit adds to `tail` only later
        with m.If(~running):
            m.d.sync += [number.eq(1), ring_end.eq(self.job.length), starts_ring.eq(0)]
        with m.Elif(taken):
            m.d.sync += [number.eq(number + 1), starts_ring.eq(ends_ring)]
            with m.If(ends_ring):
                m.d.sync += ring_end.eq(tail)
        return starts_ring

    def _forward(self, m: Module, p: Pipeline, running: Signal) -> None:
        """Add the stage at which `p`'s word comes. It may have been read before the writes for the last centre.

        `cell` is the word as it now is, if that centre was this cell. `just_queued` says that it has joined the queue.
        """
        shapes, write = self._shapes, self.write
        last_address = register(shapes.address, "last_address")
        last_body, has_last = register(write.data.body.taken.shape(), "last_body"), Signal()
        # The newest cells of the queue: as many as the last visit, and this one so far, can have added.
        newest = [register(shapes.address, f"newest{age}") for age in range(2 * shapes.sides - 1)]
        has_newest = Signal(len(newest))
        with m.If(self.queue_write.en):
            m.d.sync += [Cat(newest).eq(Cat(write.addr, *newest)), has_newest.eq(Cat(1, has_newest))]
        with m.Elif(write.en):
            m.d.sync += [last_address.eq(write.addr), last_body.eq(write.data.body.taken), has_last.eq(1)]
        with m.If(~running):
            m.d.sync += [has_last.eq(0), has_newest.eq(0)]
        p.step(
            stale=has_last & (p.address == last_address),
            among_newest=has_newest & Cat(p.address == queued for queued in newest),
        )
        cell = Signal(shapes.cell)
        m.d.comb += cell.eq(self.read.data)
        with m.If(p.stale):
            m.d.comb += [cell.source.eq(0), cell.body.taken.eq(last_body)]
        p.let(cell=cell, just_queued=p.among_newest.any())

    def _find_key(self, m: Module, p: Pipeline, centre: data.View, persisting: Signal) -> tuple[Signal, Value]:
        """The centre's key, and a pulse in the clock before it holds. Unless `persisting`, all keys are equal."""
        keying = Pipeline(m, "key", p.valid & p.side[0])
        keying.step(cell=p.cell)
        warming = keying.valid & ~keying.cell.source  # its key needs no logarithm, and so comes sooner
        keying.keep(keying.cell.source)
        by_count = source_key(m, keying, keying.cell.body.count, self.full_count)
        step = centre.body.warming.stamp[:SHORT_STEP_BITS]
        by_step = Mux(step == 0, COLD_KEY, step + SOURCE_KEY)
        key, keyed = register(self._shapes.key, "key"), keying.valid | warming
        with m.If(keyed):
            m.d.sync += key.eq(Mux(persisting, Mux(centre.source, by_count, by_step), 0))
        return key, keyed

    @staticmethod
    def _sort_neighbours(p: Pipeline, centre: data.View) -> None:
        """Add the stage that tells whether a word is a neighbour that is `taken`, or one that is `unqueued`."""
        lower, upper, cell = p.side[1::2], p.side[2::2], p.cell
        # One stride past an axis's last cell lies a first cell of that axis, or the end of the lattice.
        beyond = (lower & centre.first).any() | (upper.any() & ~p.inside) | (upper & cell.first).any()
        exists = ~p.side[0] & ~beyond
        # The sorter has queued every cell that is hot or has points, and so has a stamp.
        left_out = ~cell.source & ~is_taken(cell) & (cell.body.warming.stamp == 0) & ~cell.body.warming.heat[-1]
        p.step(taken=exists & is_taken(cell), unqueued=exists & left_out & ~p.just_queued)

    def _choose_basin(self, m: Module, p: Pipeline) -> tuple[Signal, Value]:
        """The centre's basin, and whether that is a new one. Both hold once its neighbours have gone by."""
        basin, lowest_key = register(self._shapes.basin, "basin"), register(self._shapes.key, "lowest_key")
        found, neighbour = Signal(), p.cell.body.taken
        with m.If(p.valid):
            with m.If(p.side[0]):
                m.d.sync += [found.eq(0), basin.eq(self.basins)]
            with m.Elif(p.taken & (~found | (neighbour.key < lowest_key))):
                m.d.sync += [found.eq(1), lowest_key.eq(neighbour.key), basin.eq(neighbour.basin)]
        return basin, ~found

    def _prepare_arrival(self, m: Module, p: Pipeline, basin: Signal, **fields: Value) -> None:
        """Keep the fields of `arrivals` and `joined` up to date, so that "Take" has only to make them valid."""
        shapes, arrival = self._shapes, self.arrivals.payload
        others, taken = register(shapes.arrival["others"].shape, "others"), register(shapes.sides, "taken")
        for side in range(shapes.sides):
            with m.If(p.valid & p.side[1 + side]):
                m.d.sync += [others[side].eq(p.cell.body.taken.basin), taken[side].eq(p.taken)]
        with m.If(self.arrivals.ready):
            m.d.sync += self.arrivals.valid.eq(0)
        with m.If(~self.arrivals.valid):
            m.d.sync += assign(arrival, basin=basin, others=others, **fields)
            m.d.sync += arrival.meets.eq(taken & Cat(other != basin for other in others))
        m.d.comb += assign(self.joined, basin=arrival.basin, count=arrival.count, fresh=arrival.fresh)
