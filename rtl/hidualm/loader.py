"""The loader, which samples a fit frame for the point store."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...reference.sampler import RARE_SHIFT, WATCHED_FEATURES
from ..block import Block, Fields, Job, Notice, assign, finish, job, notice, register, select
from ..bundles import points_of, present_in
from ..pipeline import Pipeline, Skid
from ..ram import RAM
from ..sampler import Census, Picker
from .shapes import Shapes


class Loader(Block):
    """Takes a fit frame at one row per clock, up to TLAST, and passes on the points that take a slot of the store.

    A point takes a slot if it is picked and the slot is not *pinned*, or if it is rare, which pins the slot.
    A bundle takes one clock, or one for each of its points if any is picked or may be rare.
    The model is `reference.sampler`.
    """

    job: Job  # one frame
    settings: Fields  # the core's registers
    rows: stream.Interface  # the frame
    bundled: Signal  # its rows hold several points each
    open: Signal  # ready for the first row, and until the last
    seek: Notice  # a point's slot, a clock before its first row
    put: Notice  # the rows of the points that take a slot
    stored: Signal  # how many slots are filled

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "rows": In(shapes.rows),
                "bundled": In(1),
                "open": Out(1),
                "seek": Out(notice(point=shapes.index)),
                "put": Out(notice(words=shapes.words, end=1)),
                "stored": Out(shapes.count),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, row = self._shapes.capacity, self.rows.payload
        resting = Signal(init=1)  # between frames
        m.d.sync += resting.eq(~self.job.go | self.job.done)
        picker = Picker(capacity.points)
        m.submodules.picker = ResetInserter(resting)(picker)
        m.d.comb += assign(picker, slots=self.settings.store_points, seed=self.settings.seed)
        census = Census(m, min(capacity.features, WATCHED_FEATURES))

        # The census lags behind these rows, so it may suspect a point that turns out not to be rare, but misses none.
        m.submodules.waiting = waiting = Skid({"row": row.shape(), "suspect": 1})
        suspects = present_in(row) & Cat(census.is_rare(words) for words in points_of(row))
        m.d.comb += [waiting.i.valid.eq(self.rows.valid & self.open), self.rows.ready.eq(waiting.i.ready & self.open)]
        m.d.comb += assign(waiting.i.payload, row=row, suspect=suspects.any())

        p = self._single_out(m, waiting.o, picker.o, resting)
        self._choose_slot(m, p, census, resting)
        deciding = waiting.o.valid | p.busy  # the stages that follow are done before the zoom has sorted the points
        pins = RAM(m, "pins", 1, capacity.points)
        pinned = pins.update(p, p.slot, lambda old: p.rare | (old & ~p.opening))  # the first lap clears the old pins
        p.keep(p.rare | p.opening | ~pinned)
        p.step()
        m.d.comb += assign(self.seek, valid=p.valid & p.first, point=p.slot)
        p.step()
        m.d.comb += assign(self.put, valid=p.valid, words=p.words, end=p.end)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go & picker.o.valid & ~resting):
                m.d.sync += [self.open.eq(1), self.stored.eq(0)]
                m.next = "Load"
            with m.State("Load"), m.If(self.rows.valid & self.rows.ready & row.last):
                m.d.sync += self.open.eq(0)
                m.next = "Drain"
            with m.State("Drain"), m.If(~deciding):
                m.next = "Done"
            finish(m, self.job)
        return m

    def _single_out(self, m: Module, waiting: stream.Interface, picks: stream.Interface, resting: Signal) -> Pipeline:
        """A pipeline of the rows of single points, each with its pick if it has one. Dull bundles are left out."""
        row, pick, lanes = waiting.payload.row, picks.payload, self._shapes.capacity.point_lanes
        number = Signal.like(pick.row)  # of the next point in the frame; only its low bits, as for a pick
        lane, first = (
            Signal(lanes, init=1),
            Signal(init=1),
        )  # one-hot: that point's in its bundle; its first row is next
        split = (lanes - 1).bit_length()
        within, bundle = number[:split], number[split:]
        near = pick.row[split:] == bundle
        hit = near & (pick.row[:split] == within)
        leap = (lanes > 1) & self.bundled & lane[0] & ~near & ~waiting.payload.suspect
        finished, moving = leap | ~(lane & row.more).any(), waiting.valid & picks.valid
        m.d.comb += [waiting.ready.eq(picks.valid & finished), picks.ready.eq(waiting.valid & row.end & hit)]
        with m.If(resting):
            m.d.sync += [number.eq(0), lane.eq(1), first.eq(1)]
        with m.Elif(moving):
            m.d.sync += [lane.eq(Mux(finished, 1, lane << 1)), first.eq(row.end)]
            with m.If(row.end & ~leap):
                m.d.sync += within.eq(within + 1)
            with m.If(row.end & (leap | within.all())):
                m.d.sync += bundle.eq(bundle + 1)

        words = select(list(lane), [Cat(point) for point in points_of(row)]) if lanes > 1 else row.words
        p = Pipeline(m, "point", moving, words=self._shapes.words(words), first=first, end=row.end)
        p.step(leap=leap, picked=hit & ~pick.void, slot=pick.slot, opening=pick.opening)
        p.keep(~p.leap)
        with m.If(p.valid & p.opening & p.end):
            m.d.sync += self.stored.eq(self.stored + 1)
        return p

    def _choose_slot(self, m: Module, p: Pipeline, census: Census, resting: Signal) -> None:
        """Continue `p` with the points that are picked or `rare`. After the first lap, rare ones count slots down."""
        slots = self.settings.store_points
        allowed, spare = register(slots.shape(), "rare_allowed"), register(p.slot.shape(), "spare_slot")
        with m.If(p.valid & p.first):
            census.count(list(p.words))
        p.step(rare=census.is_rare(list(p.words)))

        # A point's later rows keep what was decided for its first.
        rare, slot = register(1, "rare"), register(p.slot.shape(), "slot")
        with m.If(p.valid & p.first):
            m.d.sync += [rare.eq(0), slot.eq(p.slot)]
            with m.If(p.rare & allowed.any()):
                m.d.sync += [rare.eq(1), slot.eq(Mux(p.opening, p.slot, spare))]
                m.d.sync += [allowed.eq(allowed - 1), spare.eq(spare - 1)]
        with m.If(resting):
            census.clear()
            m.d.sync += [allowed.eq(slots >> RARE_SHIFT), spare.eq(slots - 1)]
        p.step()
        p.let(rare=rare, slot=slot)
        p.keep(p.picked | p.rare)
