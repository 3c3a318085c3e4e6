"""Gives the stored points to the block that makes a fit's records."""

from typing import Any

from amaranth import Module
from amaranth.lib.wiring import In, Out

from ..block import Block, Job, Notice, assign, call, finish, job, notice, register
from ..pipeline import Scan
from ..ram import MemoryPort
from .shapes import Shapes
from .store import read_stored
from .table_making import latest_span, read_span


class Reporter(Block):
    """Goes over each cluster once for each row of a point, at a row per clock. Outliers are in no cluster's span."""

    job: Job  # all the points of so many `clusters`, whose `last_row` is given
    spans: MemoryPort  # each cluster's run in the order
    order: MemoryPort  # the stored points, cluster by cluster
    stored: MemoryPort  # their rows
    items: Notice  # a point's `row` of `words`, and its `label`

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job(clusters=shapes.count, last_row=shapes.row_number)),
                "spans": Out(shapes.span_reads),
                "order": Out(shapes.index_reads),
                "stored": Out(shapes.stored_reads),
                "items": Out(notice(label=shapes.index, row=shapes.row_number, words=shapes.words)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, request = self._shapes, self.job
        cluster, row = register(shapes.count, "cluster"), register(shapes.row_number, "row")
        span, cluster_span = register(shapes.span, "span"), latest_span(m, self.spans)
        m.submodules.scan = scan = Scan(shapes.capacity.points)
        p = scan.pipeline(m, "report")
        p.fetch(point=(self.order, p.index))
        words = read_stored(m, p, shapes, self.stored, row)
        m.d.comb += [
            *assign(self.items, valid=p.valid, label=cluster, row=row, words=words),
            scan.draining.eq(p.busy),
        ]

        with m.FSM():
            with m.State("Idle"), m.If(request.go):
                m.d.sync += cluster.eq(0)
                m.next = "Next cluster"
            with m.State("Next cluster"):
                m.next = "Span"
                with m.If(cluster == request.clusters):
                    m.next = "Done"
            with read_span(m, "Span", self.spans, cluster):
                m.d.sync += [span.eq(cluster_span), row.eq(0)]
                m.next = "Row"
            with call(m, "Row", scan.job, first=span.start, count=span.size):
                m.d.sync += row.eq(row + 1)
                with m.If(row == request.last_row):
                    m.d.sync += cluster.eq(cluster + 1)
                    m.next = "Next cluster"
            finish(m, request)
        return m
