"""The loader, which samples a fit frame for the point store."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ..block import Block, Fields, Job, Notice, assign, finish, job, notice, select
from ..bundles import points_of
from ..sampler import Sampler
from .shapes import Shapes


class Loader(Block):
    """Takes a fit frame at one row per clock and passes on the sampled points.

    It always reads up to TLAST. A bundle takes one clock, or near a sampled point one for each of its points.
    """

    job: Job  # one frame
    settings: Fields  # the core's registers
    rows: stream.Interface  # the frame
    bundled: Signal  # its rows hold several points each
    open: Signal  # ready for the first row, and until the last
    put: Notice  # the rows of the sampled points
    stored: Signal  # how many points those are

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "rows": In(shapes.rows),
                "bundled": In(1),
                "open": Out(1),
                "put": Out(notice(words=shapes.words, end=1)),
                "stored": Out(shapes.count),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        resting = Signal(init=1)  # holds the sampler in reset between frames
        sampler = Sampler(self._shapes.capacity.points, self._shapes.capacity.point_lanes)
        m.submodules.sampler = ResetInserter(resting)(sampler)
        settings, row, verdict = self.settings, self.rows.payload, sampler.o.payload
        m.d.comb += assign(
            sampler, frame_points=settings.frame_points, store_points=settings.store_points, seed=settings.seed
        )
        lane = Signal(len(row.more) + 1, init=1)  # one-hot: the bundle's point that the verdict is about
        words = select(list(lane), [Cat(point) for point in points_of(row)]) if len(lane) > 1 else row.words
        finished = verdict.leap | ~(lane & row.more).any()
        m.d.comb += [*assign(self.put, words=words, end=row.end), sampler.bundled.eq(self.bundled)]
        m.d.sync += resting.eq(~self.job.go)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go & sampler.o.valid):
                m.d.sync += [self.stored.eq(sampler.stored), self.open.eq(1), lane.eq(1)]
                m.next = "Load"
            with m.State("Load"):
                m.d.comb += self.rows.ready.eq(sampler.o.valid & finished)
                m.d.comb += sampler.o.ready.eq(self.rows.valid & row.end)
                with m.If(self.rows.valid & sampler.o.valid):
                    m.d.comb += self.put.valid.eq(verdict.keep)
                    m.d.sync += lane.eq(Mux(finished, 1, lane << 1))
                    with m.If(row.last & finished):
                        m.next = "Close"
                    with m.Elif(row.end & verdict.last):
                        m.next = "Discard"
            with m.State("Discard"):  # the frame is longer than announced
                m.d.comb += self.rows.ready.eq(1)
                with m.If(self.rows.valid & row.last):
                    m.next = "Close"
            with m.State("Close"):
                m.d.sync += self.open.eq(0)
                m.next = "Settle"
            with m.State("Settle"):  # the shell is still judging the frame's length
                m.next = "Done"
            finish(m, self.job)
        return m
