"""The first pass over the points: counting them into their cells. The model is `sca.lattice.count_cells`."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...reference.capacity import next_power_of_two
from ...reference.fading import MEMORY_BITS
from ...reference.sca.sources import FULL_COUNT_STEPS, MOST_FULL_COUNT
from ..block import Block, Job, Notice, after, assign, call, finish, job, lowest, notice, register, select
from ..bundles import points_of, present_in
from ..deep_ram import look_up
from ..fading import fade
from ..labellers.binner import locate
from ..labellers.ports import is_mark
from ..pipeline import Pipeline, Scan, latency_of
from ..ram import MemoryPort, queue
from .rim import Rim
from .shapes import FLAG_LATENCY, POINTS_BITS, SHORT_STEP_BITS, Shapes, count_in, warming_cell

_GATHERED_BITS = 5  # an incrementer's line has a score of stages at most, and so gathers no more points
_SPARE_BUNDLES = 15  # with these, scattered points go nearly a bundle per clock


def _places(shapes: Shapes) -> wiring.Signature:
    return notice(place=range(shapes.places))


def _top_ups(shapes: Shapes, cells: int) -> wiring.Signature:
    """Points for one of so many cells. Only a core that fades has any to give."""
    return notice(cell=range(cells), points=shapes.capacity.count_bits * shapes.capacity.fades)


class Binner(Block):
    """Finds the cell of each point of a row, as the labeller does, exactly `latency` clocks later."""

    i: stream.Interface  # always ready
    lattice: data.View  # its sizes and strides
    o: Notice  # `present` has a bit for each lane that holds a point with no mark of saturation

    def __init__(self, shapes: Shapes) -> None:
        self._capacity = shapes.capacity
        super().__init__({"i": In(shapes.rows), "lattice": In(shapes.lattice), "o": Out(shapes.located)})
        self.latency = latency_of(lambda m: self._lane(m, 0))

    def _lane(self, m: Module, lane: int) -> Pipeline:
        row = self.i.payload
        words = points_of(row)[lane]
        p = Pipeline(m, f"lane{lane}_", self.i.valid, last=row.last, present=present_in(row)[lane])
        if self._capacity.guard:
            p.let(present=p.present & ~(Cat(map(is_mark, words)) & self.lattice.guarded).any())
        # In a bundle, the axes after the second have one cell each, so any word will do for them.
        locate(p, [*words, *row.words[len(words) :]], self.lattice, self._capacity.input_bits, self._capacity.cells)
        return p

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes = [self._lane(m, lane) for lane in range(self._capacity.point_lanes)]
        m.d.comb += [address.eq(p.cell) for address, p in zip(self.o.addresses, lanes, strict=True)]
        m.d.comb += [self.i.ready.eq(1), *assign(self.o, valid=lanes[0].valid, present=Cat(p.present for p in lanes))]
        m.d.comb += self.o.last.eq(lanes[0].last)
        return m


class Dealer(Block):
    """Picks one slice's points out of the bundles, and passes them on at one per clock. The others wait in a queue.

    The binner cannot stall, so `crowded` stops the frame while the queue still has room for all that is on its way.
    """

    i: Notice  # bundles, from the binner
    o: Notice  # each point's place in the slice
    crowded: Signal  # the frame must pause
    busy: Signal  # an item is still under way

    def __init__(self, shapes: Shapes, number: int, binner_latency: int) -> None:
        self._shapes, self._number, self._binner_latency = shapes, number, binner_latency
        super().__init__({"i": In(shapes.located), "o": Out(_places(shapes)), "crowded": Out(1), "busy": Out(1)})

    @staticmethod
    def still_to_come(binner_latency: int) -> int:
        """The most bundles that arrive after the one that makes the slice crowded."""
        crowded = ready = FLAG_LATENCY
        pick = 1
        return crowded + ready + binner_latency + pick

    @classmethod
    def depth_for(cls, binner_latency: int) -> int:
        """The bundles that the queue holds: those to come, and enough to even out the slices' work."""
        return next_power_of_two(cls.still_to_come(binner_latency) + _SPARE_BUNDLES)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes, bits = self._shapes.capacity.point_lanes, self._shapes.slice_bits
        depth, still_to_come = self.depth_for(self._binner_latency), self.still_to_come(self._binner_latency)
        layout = data.StructLayout({"places": data.ArrayLayout(len(self.o.place), lanes), "own": lanes})
        p = Pipeline(m, "pick", self.i.valid)
        own = self.i.present & Cat(address[:bits] == self._number for address in self.i.addresses)
        p.step(places=Cat(address[bits:] for address in self.i.addresses), own=own)
        p.keep(p.own.any())
        bundles = stream.Signature(layout).create()
        queue(m, p.valid, Cat(p.places, p.own), depth, bundles)

        places, left = register(layout["places"].shape, "places"), Signal(lanes)  # a bundle, and its lanes still to go
        first = lowest(left)
        m.d.comb += bundles.ready.eq((left & ~first) == 0)
        m.d.sync += [left.eq(left & ~first), self.o.valid.eq(left.any())]
        m.d.sync += self.o.place.eq(select(list(first), list(places)))
        dealt = Signal()
        m.d.sync += dealt.eq(bundles.ready & bundles.valid)
        with m.If(bundles.ready & bundles.valid):
            m.d.sync += [places.eq(bundles.payload.places), left.eq(bundles.payload.own)]

        waiting = Signal(range(depth + 1))
        m.d.sync += waiting.eq(waiting + p.valid - dealt)
        m.d.sync += self.crowded.eq(waiting >= depth - still_to_come)
        m.d.comb += self.busy.eq(p.busy | waiting.any() | left.any() | self.o.valid)
        return m


class Incrementer(Block):
    """Adds a point per clock to the cells of one slice.

    The store takes about ten clocks to read a cell and write it back. So each place first waits that long in a *line*,
    where it *gathers* the later points of its cell. Two updates of one cell are then never under way at once.
    """

    i: Notice  # each point's place in the slice
    top_up: Notice  # while no point is under way: any number of points, for places that all differ
    read: MemoryPort  # to its slice of the cell store
    write: MemoryPort  # to the same memory as `read`
    full_count: Signal  # the points that make a cell a source
    overflowed: Signal  # pulses when a count saturates
    busy: Signal  # an item is still under way

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "i": In(_places(shapes)),
                "top_up": In(_top_ups(shapes, shapes.places)),
                "read": Out(shapes.slice_reads),
                "write": Out(shapes.slice_writes),
                "full_count": In(shapes.full_count),
                "overflowed": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        due, place = Signal(), Signal.like(self.i.place)
        points = Signal(max(_GATHERED_BITS, len(self.top_up.points)))
        update = self._update(m, Pipeline(m, "update", due, place=place, points=points))
        line, lining_up = self._gather(m, length=update.latency)
        m.d.comb += [due.eq(line.valid), place.eq(line.place), points.eq(line.points)]
        m.d.sync += self.busy.eq(self.i.valid | self.top_up.valid | lining_up | line.busy | update.busy)
        return m

    def _gather(self, m: Module, length: int) -> tuple[Pipeline, Signal]:
        """A pipeline of each `place` and its `points`, in which equal places are more than `length` clocks apart.

        Also whether a point is about to enter it.
        """
        assert length + 1 < 2**_GATHERED_BITS
        newest = Pipeline(m, "newest", self.i.valid)
        newest.step(place=self.i.place)
        gathers, same = Signal(length), register(length, "same")  # a bit for each stage
        p = Pipeline(m, "line", newest.valid & ~gathers.any(), place=newest.place, points=Const(1, _GATHERED_BITS))
        for stage in range(length):
            m.d.sync += same[stage].eq(p.place == self.i.place)  # compared a clock early, one stage up the line
            p.step()
            m.d.comb += gathers[stage].eq(newest.valid & p.valid & same[stage])
            p.let(points=Mux(gathers[stage], p.points + 1, p.points)[:_GATHERED_BITS])
        top_up = self.top_up  # it skips the line
        p.valid |= top_up.valid
        p.step(place=Mux(top_up.valid, top_up.cell, p.place), points=Mux(top_up.valid, top_up.points, p.points))
        return p, newest.valid

    def _update(self, m: Module, p: Pipeline) -> Pipeline:
        """Continue `p` until it has added its `points` to the cell at its `place`."""
        cell = look_up(p, m, self.read, self._shapes.slice_latency, p.place).cell
        p.step(first=cell.first, count=Mux(cell.source, cell.body.count, count_in(cell.body.warming.stamp)))
        p.step(count=p.count + p.points)
        low, high = p.count[: len(self.full_count) - 1], p.count[len(self.full_count) - 1 :]
        p.step(overflow=p.count[self._shapes.capacity.count_bits :].any(), full=high.any() | (low >= self.full_count))
        m.d.comb += assign(self.write, en=p.valid, addr=p.place)
        with m.If(p.full):
            m.d.comb += assign(self.write.data.cell, first=p.first, source=1)
            m.d.comb += self.write.data.cell.body.count.eq(Mux(p.overflow, -1, p.count))
        with m.Else():
            m.d.comb += self.write.data.cell.eq(warming_cell(p.first, p.count.shift_left(SHORT_STEP_BITS)))
        m.d.sync += self.overflowed.eq(p.valid & p.overflow)
        return p


class Sweep(Block):
    """Tops every cell up, at one per clock: with its faded count from the last fit, or with no points."""

    job: Job  # one pass, which may `recall` those counts
    cells: Signal  # in the lattice
    memory: Signal  # the 256ths of each count that stay
    turn: Signal  # how they round
    kept: MemoryPort  # to `KeptCounts`
    o: Notice  # each cell, and its points

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job(recall=1)),
                "cells": In(shapes.cells),
                "memory": In(MEMORY_BITS),
                "turn": In(MEMORY_BITS),
                "kept": Out(shapes.kept_reads),
                "o": Out(_top_ups(shapes, shapes.padded_cells)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.scan = scan = Scan(self._shapes.padded_cells)
        m.d.comb += [*assign(scan.job, go=self.job.go, count=self.cells), self.job.done.eq(scan.job.done)]
        p = scan.pipeline(m, "sweep")
        if self._shapes.capacity.fades:
            count = look_up(p, m, self.kept, self._shapes.kept_latency, p.index)
            fade(p, Mux(self.job.recall, count, 0), self.memory, p.index + self.turn)
            m.d.comb += self.o.points.eq(p.faded)
        m.d.comb += assign(self.o, valid=p.valid, cell=p.index)
        m.d.sync += scan.draining.eq(scan.valid | p.busy)
        return m


class Counter(Block):
    """Has the lattice laid out, and then counts a fit frame into it. It always reads up to TLAST.

    Each slice takes a point per clock, so points that are spread over the slices go fastest.

    The full count depends on the number of points, which only TLAST tells. So the frame is counted with the highest
    that it can be. If it turns out lower, a sweep with no points then makes sources of the cells that reach it.
    """

    job: Job  # one fit frame
    lay_out: Job  # for `Layout`
    lattice: data.View  # its sizes and strides
    rows: stream.Interface  # the fit frame
    cells: Signal  # in that lattice
    persisting: Signal  # the stop is not the paper's
    memory: Signal  # in a core that fades: the 256ths of each count that this fit starts from
    turn: Signal  # and how they round
    kept: MemoryPort  # to those counts
    points: Signal  # from the end of the job on: those of the frame, and the faded ones
    full_count: Signal  # likewise: the points that make a cell a source
    open: Signal  # the frame may come
    reads: list[MemoryPort]  # to each slice of the cell store
    writes: list[MemoryPort]  # to the same slices
    full: Signal  # a count saturated
    pile: Signal  # the most points that could be a pile on the rim

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, slices = shapes, shapes.capacity.point_lanes
        super().__init__(
            {
                "job": In(job()),
                "lay_out": Out(job()),
                "lattice": In(shapes.lattice),
                "rows": In(shapes.rows),
                "cells": In(shapes.cells),
                "persisting": In(1),
                "memory": In(MEMORY_BITS),
                "turn": In(MEMORY_BITS),
                "kept": Out(shapes.kept_reads),
                "points": Out(POINTS_BITS),
                "full_count": Out(shapes.full_count),
                "open": Out(1),
                "reads": Out(shapes.slice_reads).array(slices),
                "writes": Out(shapes.slice_writes).array(slices),
                "full": Out(1),
                "pile": Out(POINTS_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.binner = binner = Binner(self._shapes)
        taken, located = self.rows.valid & self.rows.ready, binner.o
        m.d.comb += [*assign(binner.i, valid=taken, payload=self.rows.payload), binner.lattice.eq(self.lattice)]
        m.submodules.rim = rim = Rim(self._shapes)
        m.d.comb += assign(rim.i, valid=taken & ~self.lattice.guarded.any(), payload=self.rows.payload)
        m.d.comb += assign(rim, sizes=self.lattice.sizes, points=self.points, memory=self.memory, turn=self.turn)
        m.d.comb += self.pile.eq(rim.pile)
        m.submodules.sweep = sweep = Sweep(self._shapes)
        m.d.comb += assign(sweep, cells=self.cells, memory=self.memory, turn=self.turn)
        wiring.connect(m, sweep.kept, wiring.flipped(self.kept))
        self._add_points_up(m, taken, sweep.o)
        least, lowered = register(self._shapes.full_count, "least"), Signal()  # the points of a source, for now
        m.d.sync += lowered.eq(least != self.full_count)

        incrementers, dealers = [Incrementer(self._shapes) for _ in self.reads], []
        for number, incrementer in enumerate(incrementers):
            m.submodules[f"incrementer{number}"] = incrementer
            m.d.sync += incrementer.full_count.eq(least)
            swept, bits = sweep.o, self._shapes.slice_bits
            m.d.sync += incrementer.top_up.valid.eq(swept.valid & (swept.cell[:bits] == number))
            m.d.sync += assign(incrementer.top_up, cell=swept.cell[bits:], points=swept.points)
            wiring.connect(m, incrementer.read, wiring.flipped(self.reads[number]))
            wiring.connect(m, incrementer.write, wiring.flipped(self.writes[number]))
            if len(incrementers) == 1:
                m.d.comb += assign(incrementer.i, valid=located.valid & located.present, place=located.addresses[0])
            else:
                m.submodules[f"dealer{number}"] = dealer = Dealer(self._shapes, number, binner.latency)
                wiring.connect(m, located, dealer.i)
                wiring.connect(m, dealer.o, incrementer.i)
                dealers.append(dealer)

        busy, closing = Signal(), taken & self.rows.payload.last
        m.d.sync += busy.eq(Cat(block.busy for block in (*dealers, *incrementers)).any())
        m.d.sync += self.rows.ready.eq(self.open & ~closing & ~Cat(dealer.crowded for dealer in dealers).any())
        m.d.sync += self.full.eq(self.full | Cat(incrementer.overflowed for incrementer in incrementers).any())
        with m.If(closing):
            m.d.sync += self.open.eq(0)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [self.full.eq(0), self.points.eq(0)]
                m.next = "Restart"
            with call(m, "Restart", rim.restart):
                m.d.sync += least.eq(Mux(self.persisting, MOST_FULL_COUNT, 1))
                m.next = "Lay out"
            with call(m, "Lay out", self.lay_out):
                m.next = "Open"
                with m.If(self.memory.any()):
                    m.next = "Recall"
            with call(m, "Recall", sweep.job, recall=1):
                m.next = "Open"
            with m.State("Open"), m.If(~busy):
                m.d.sync += self.open.eq(1)
                m.next = "Count"
            with m.State("Count"), m.If(located.valid & located.last):
                m.next = "Rim"
            with call(m, "Rim", rim.job):
                m.next = "Drain"
            with after(m, "Drain", FLAG_LATENCY), m.If(~busy):
                m.d.sync += least.eq(self.full_count)
                m.next = "Done"
                with m.If(lowered):
                    m.next = "Promote"
            with call(m, "Promote", sweep.job):
                m.next = "Drain"
            finish(m, self.job)
        return m

    def _add_points_up(self, m: Module, taken: Value, swept: Notice) -> None:
        """Keep `points` and `full_count`. The model is `reference.sca.sources.full_count`; the paper's heat has 1."""
        p = Pipeline(m, "points", taken)
        p.ungate()
        p.step(lanes=present_in(self.rows.payload))
        more = register(max(len(swept.points), len(p.lanes)), "more")
        m.d.sync += more.eq(Mux(p.valid, sum(p.lanes), Mux(swept.valid, swept.points, 0)))
        m.d.sync += self.points.eq(self.points + more)
        reached = Cat(1, *(self.persisting & (self.points >= step) for step in FULL_COUNT_STEPS))
        m.d.sync += self.full_count.eq(reached & ~(reached >> 1))
