"""A counting sort that puts the stored points in group order."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib.wiring import In, Out

from ..block import Block, finish
from ..pipeline import Scan
from ..ram import RAM
from ..sorting import CountingSort
from .shapes import Key, Shapes


class Grouping(Block):
    """Fills `order` with the points that are not outliers, and `spans` with each group's run in it.

    It takes two clocks per point and two per group. `order_readers` and `span_readers` list, for
    each read port, the interfaces that take turns on it.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self.order_readers: list[list[Any]] = []
        self.span_readers: list[list[Any]] = []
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
        for users in self.span_readers:
            spans.read_by(*users)
        m.submodules.scan = scan = Scan(points)
        sort = CountingSort(m, shapes.count)

        p = scan.pipeline(m, "sort")
        p.fetch(progress=(self.progress, p.index))
        p.fetch(cluster=(self.clusters, p.progress.label))
        labelled = sort.per_item & (self.job.key != Key.ROOT)
        p.keep(~(labelled & p.progress.outlier))
        label = Mux(self.job.key == Key.LEAF, p.progress.label, p.cluster)
        p.step(group=Mux(labelled, label, Mux(sort.per_item, 0, p.index)))
        counter = sort.count(p, p.group, points)
        with m.If(p.valid & sort.summing):
            spans.write_fields(p.index, start=sort.total, size=counter)
        with m.If(p.valid & sort.placing):
            order.write(counter, p.index)
        m.d.comb += scan.draining.eq(p.busy)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                sort.rewind()
                m.next = "Clear"
            sort.states(scan, keys=self.job.groups, items=self.stored)
            finish(m, self.job)
        return m
