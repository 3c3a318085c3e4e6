"""The point store, and the loader that samples a fit frame into it."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib.wiring import In, Out

from ..block import Block, assign, finish, job, select
from ..bundles import points_of
from ..pipeline import Pipeline
from ..ram import RAM, writes
from ..sampler import Sampler
from .shapes import Shapes


def address_rows(p: Pipeline, point_rows: int, row: Any, **slots: Any) -> None:
    """Name in `p` the address of each slot's `row`. It takes a stage only where points span rows."""
    if point_rows == 1:
        p.let(**slots)
    else:
        p.step(**{name: slot * point_rows + row for name, slot in slots.items()})


class PointStore(Block):
    """Holds `points` points in arrival order, and writes from the start again after `rewind`.

    `last_row` is the number of the last row of a point. `readers` lists, for each read port, the
    interfaces that take turns on it.
    """

    def __init__(self, shapes: Shapes, points: int, readers: list[list[Any]]) -> None:
        self._shapes, self._points, self._readers = shapes, points, readers
        super().__init__({"put": In(shapes.put), "rewind": In(1), "last_row": Out(shapes.row_number)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        point_rows = self._shapes.capacity.point_rows
        depth = self._points * point_rows
        rows = RAM(m, "rows", self._shapes.words, depth)
        write = writes(depth, self._shapes.words).create()
        rows.written_by(write)
        for users in self._readers:
            rows.read_by(*users)

        base, row = Signal(range(depth)), Signal(self._shapes.row_number)
        m.d.comb += assign(write, en=self.put.valid, addr=base + row, data=self.put.words)
        with m.If(self.rewind):
            m.d.sync += [base.eq(0), row.eq(0)]
        with m.Elif(self.put.valid & self.put.end):
            m.d.sync += [base.eq(base + point_rows), row.eq(0), self.last_row.eq(row)]
        with m.Elif(self.put.valid):
            m.d.sync += row.eq(row + 1)
        return m


class Loader(Block):
    """Takes a fit frame at one row per clock and passes on the sampled points.

    It always reads up to TLAST. `open` is high once it is ready for the first row. A bundle
    takes one clock, or near a sampled point one for each of its points.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "rows": In(shapes.rows),
                "bundled": In(1),
                "open": Out(1),
                "put": Out(shapes.put),
                "stored": Out(shapes.count),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        resting = Signal(init=1)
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
            with m.State("Discard"):
                m.d.comb += self.rows.ready.eq(1)
                with m.If(self.rows.valid & row.last):
                    m.next = "Close"
            with m.State("Close"):
                m.d.sync += self.open.eq(0)
                m.next = "Settle"
            with m.State("Settle"):
                m.next = "Done"
            finish(m, self.job)
        return m
