"""Drives the frontier: Prim's chain over all clusters, or each waiting cluster to its nearest anchor."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ..block import Block, Fields, Job, assign, call, finish, job, register
from ..pipeline import Scan
from ..ram import MemoryPort, reads
from .frontier import Frontier
from .shapes import Shapes, Task


class Linker(Block):
    """Does one `Task` on the clusters as they stand.

    It puts clusters on the frontier, and then sweeps the frontier from one `source` after another.
    For CHAIN all clusters wait there, and the nearest after each sweep is the next source. For
    LEFTOVERS and SMALL the sources are the *anchors* (the kernels, or the large clusters), and
    every other cluster's fate is its nearest anchor. The model is `reference.hidualm.chain`, and
    `nearest_anchors` in `reference.hidualm.linkage`.
    """

    job: Job  # one `task`
    settings: Fields  # the core's registers
    clusters: Signal  # how many there are
    spans: MemoryPort  # reads each cluster's run in the order
    kernels: MemoryPort  # reads whether a cluster is a kernel
    links: stream.Interface  # for CHAIN: the clusters in Prim's order, each with the gap that it crosses
    fates: MemoryPort  # for the other tasks: writes the fate of every cluster

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self.frontier = Frontier(shapes)
        super().__init__(
            {
                "job": In(job(task=Task)),
                "settings": In(shapes.settings),
                "clusters": In(shapes.count),
                "spans": Out(shapes.span_reads),
                "kernels": Out(reads(shapes.capacity.points, 1)),
                "links": Out(shapes.links),
                "fates": Out(shapes.fate_writes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, settings = self._shapes, self.settings
        m.submodules.frontier = frontier = self.frontier
        m.submodules.scan = scan = Scan(shapes.capacity.points)
        chaining, leftovers, small = (self.job.task == task for task in Task)
        filling = Signal()
        source, visited = register(shapes.index, "source"), register(shapes.count, "visited")
        span, gap, is_anchor = register(shapes.span, "span"), register(shapes.distance, "gap"), Signal()

        # One pipeline looks at all clusters to fill the frontier, and later at each source alone.
        p = scan.pipeline(m, "look")
        p.fetch(span=(self.spans, p.index), kernel=(self.kernels, p.index))
        p.step(anchor=(leftovers & p.kernel) | (small & (p.span.size >= settings.min_cluster_size)))
        m.d.comb += scan.draining.eq(p.busy)
        with m.If(p.valid):
            m.d.sync += [span.eq(p.span), is_anchor.eq(p.anchor)]
        m.d.comb += assign(frontier.add, valid=filling & p.valid & ~p.anchor, cluster=p.index, span=p.span)

        # Each cluster is its own fate, until the drain gives it another.
        attached = frontier.attached
        with m.If(filling):
            m.d.comb += [*assign(self.fates, en=p.valid, addr=p.index), self.fates.data.name.eq(p.index)]
        with m.Else():
            m.d.comb += assign(self.fates, en=attached.valid & ~chaining, addr=attached.cluster)
            m.d.comb += self.fates.data.name.eq(attached.nearest)

        m.d.comb += assign(frontier.sweep, cluster=source, span=span)
        m.d.comb += assign(frontier.sweep.metric, neighbors=settings.neighbors, blend=leftovers)
        last = Signal()
        m.d.sync += last.eq(visited == self.clusters)
        m.d.comb += assign(self.links.payload, cluster=source, size=span.size, gap=gap, last=last)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [source.eq(0), visited.eq(1), gap.eq(0), filling.eq(1)]
                m.next = "Fill"
            with call(m, "Fill", scan.job, count=self.clusters):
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
                m.d.sync += [source.eq(Mux(chaining, frontier.best.cluster, visited)), visited.eq(visited + 1)]
                m.d.sync += gap.eq(frontier.best.distance)
                m.next = "Look"
                with m.If(last):
                    m.next = "Drain"
            with call(m, "Drain", frontier.drain):
                m.next = "Done"
            finish(m, self.job)
        return m
