"""A counting sort that puts the stored points in group order."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ..block import Block, call, finish, register
from ..pipeline import Scan
from ..ram import RAM
from .shapes import Key, Shapes


class Grouping(Block):
    """Fills `order` with the points that are not outliers, and `spans` with each group's run in it.

    It takes two clocks per point and two per group. `order_readers` lists, for each read port, the
    interfaces that take turns on it; each of `span_readers` has its own.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self.order_readers: list[list[Any]] = []
        self.span_readers: list[Any] = []
        super().__init__(
            {
                "job": In(shapes.regroup),
                "stored": In(shapes.count),
                "progress": Out(shapes.progress_reads),
                "clusters": Out(shapes.index_reads),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, points = self._shapes, self._shapes.capacity.points
        order, spans = RAM(m, "order", shapes.index, points), RAM(m, "spans", shapes.span, points)
        for users in self.order_readers:
            order.read_by(*users)
        for user in self.span_readers:
            spans.read_by(user)
        m.submodules.scan = scan = Scan(points)
        per_point, summing, placing = Signal(), Signal(), Signal()
        total = register(shapes.count, "total")

        p = scan.pipeline(m, "sort")
        p.fetch(progress=(self.progress, p.index))
        p.fetch(cluster=(self.clusters, p.progress.label))
        labelled = per_point & (self.job.key != Key.ROOT)
        p.keep(~(labelled & p.progress.outlier))
        label = Mux(self.job.key == Key.LEAF, p.progress.label, p.cluster)
        p.step(group=Mux(labelled, label, Mux(per_point, 0, p.index)))
        # A group's counter is first its size, and then its next free place.
        counters = RAM(m, "counters", shapes.count, points)
        old = counters.update(p, p.group, lambda old: Mux(per_point, old + 1, total))
        with m.If(p.valid & summing):
            spans.write_fields(p.index, start=total, size=old)
            m.d.sync += total.eq(total + old)
        with m.If(p.valid & placing):
            order.write(old, p.index)
        m.d.comb += scan.draining.eq(p.busy)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [total.eq(0), per_point.eq(0), placing.eq(0)]
                m.next = "Clear"
            with call(m, "Clear", scan.job, count=self.job.groups):
                m.d.sync += per_point.eq(1)
                m.next = "Count"
            with call(m, "Count", scan.job, count=self.stored):
                m.d.sync += [per_point.eq(0), summing.eq(1)]
                m.next = "Sum"
            with call(m, "Sum", scan.job, count=self.job.groups):
                m.d.sync += [per_point.eq(1), summing.eq(0), placing.eq(1)]
                m.next = "Place"
            with call(m, "Place", scan.job, count=self.stored):
                m.next = "Done"
            finish(m, self.job)
        return m
