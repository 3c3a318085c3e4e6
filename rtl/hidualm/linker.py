"""Drives the frontier: Prim's chain over all groups, or each waiting group to its nearest anchor."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ..block import Block, assign, call, finish, register
from ..pipeline import Scan
from ..ram import reads
from .frontier import Frontier
from .shapes import Shapes, Task


class Linker(Block):
    """Does one `Task` on the current grouping.

    CHAIN gives `links`. LEFTOVERS and SMALL write every group's fate. QUERIES gives `answers`
    for the points that were added through `query`.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self.frontier = Frontier(shapes)
        super().__init__(
            {
                "job": In(shapes.link_job),
                "settings": In(shapes.settings),
                "groups": In(shapes.count),
                "spans": Out(shapes.span_reads),
                "kernels": Out(reads(shapes.capacity.points, 1)),
                "links": Out(shapes.links),
                "fates": Out(shapes.fate_writes),
                "query": In(shapes.candidate),
                "answers": Out(shapes.attached),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, settings = self._shapes, self.settings
        m.submodules.frontier = frontier = self.frontier
        m.submodules.scan = scan = Scan(shapes.capacity.points)
        chaining, leftovers, small, queries = (self.job.task == task for task in Task)
        filling = Signal()
        source, visited = register(shapes.index, "source"), register(shapes.count, "visited")
        span, gap, is_anchor = register(shapes.span, "span"), register(shapes.distance, "gap"), Signal()

        p = scan.pipeline(m, "look")
        p.fetch(span=(self.spans, p.index), kernel=(self.kernels, p.index))
        p.step(anchor=queries | (leftovers & p.kernel) | (small & (p.span.size >= settings.min_cluster_size)))
        m.d.comb += scan.draining.eq(p.busy)
        with m.If(p.valid):
            m.d.sync += [span.eq(p.span), is_anchor.eq(p.anchor)]

        attached = frontier.attached
        m.d.comb += assign(self.answers, valid=attached.valid & queries, group=attached.group, nearest=attached.nearest)
        with m.If(filling):
            m.d.comb += assign(frontier.add, valid=p.valid & ~p.anchor, group=p.index, span=p.span)
            m.d.comb += [*assign(self.fates, en=p.valid, addr=p.index), self.fates.data.name.eq(p.index)]
        with m.Else():
            m.d.comb += assign(frontier.add, valid=self.query.valid, group=self.query.group, span=self.query.span)
            m.d.comb += assign(self.fates, en=attached.valid & (leftovers | small), addr=attached.group)
            m.d.comb += self.fates.data.name.eq(attached.nearest)

        m.d.comb += assign(frontier.sweep, group=source, span=span)
        neighbors = Mux(queries, 1, settings.neighbors)
        m.d.comb += assign(frontier.sweep.metric, neighbors=neighbors, blend=leftovers, queries=queries)
        last = Signal()
        m.d.sync += last.eq(visited == self.groups)
        m.d.comb += assign(self.links.payload, group=source, size=span.size, gap=gap, last=last)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [source.eq(0), visited.eq(1), gap.eq(0), filling.eq(~queries)]
                m.next = "Fill"
                with m.If(queries):
                    m.next = "Begin"
            with call(m, "Fill", scan.job, count=self.groups):
                m.d.sync += filling.eq(0)
                m.next = "Begin"
            with m.State("Begin"):
                m.next = "Look"
                with m.If(frontier.empty):
                    m.next = "Done"
            with call(m, "Look", scan.job, first=source, count=1):
                m.next = "Next"
                with m.If(chaining):
                    m.next = "Link"
                with m.Elif(is_anchor):
                    m.next = "Sweep"
            with m.State("Link"):
                m.d.comb += self.links.valid.eq(1)
                with m.If(self.links.ready):
                    m.next = "Sweep"
            with call(m, "Sweep", frontier.sweep):
                m.next = "Next"
            with m.State("Next"):
                m.d.sync += [source.eq(Mux(chaining, frontier.best.group, visited)), visited.eq(visited + 1)]
                m.d.sync += gap.eq(frontier.best.distance)
                m.next = "Look"
                with m.If(last):
                    m.next = "Drain"
            with call(m, "Drain", frontier.drain):
                m.next = "Done"
            finish(m, self.job)
        return m
