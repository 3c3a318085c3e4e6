"""Drives the lanes and the frontier: spacings, Prim's chain, or each waiting cluster to its nearest anchor."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..block import Block, Fields, Job, assign, call, finish, job, register
from ..pipeline import Scan
from ..ram import MemoryPort, reads
from .frontier import Frontier
from .lanes import Lanes
from .shapes import Shapes, Task
from .spacings import Spacings


class Linker(Block):
    """Does one `Task` on the clusters as they stand.

    It puts clusters on the frontier, and then sweeps the frontier from one `source` after another.
    For a chain all clusters wait there, and the nearest after each sweep is the next source. For
    LEFTOVERS and SMALL the sources are the *anchors* (the kernels, or the large clusters), and
    every other cluster's fate is its nearest anchor. The model is `reference.hidualm.chain`, and
    `nearest_anchors` in `reference.hidualm.linkage`.

    The `lanes` are faster, but know only single pairs of points. They take the place of the frontier for SPACINGS, and
    for the cut's chain unless that is by the mean over all pairs.
    """

    job: Job  # one `task`
    settings: Fields  # the core's registers
    clusters: Signal  # how many there are
    points: Signal  # how many they hold, after SPACINGS
    looseness: Signal  # the sum of theirs, after SPACINGS
    spans: MemoryPort  # reads each cluster's run in the order
    kernels: MemoryPort  # reads whether a cluster is a kernel
    links: stream.Interface  # for a chain: the clusters in Prim's order, each with the gap that it crosses
    fates: MemoryPort  # for LEFTOVERS and SMALL: writes the fate of every cluster

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self.frontier, self.lanes = Frontier(shapes), Lanes(shapes)
        super().__init__(
            {
                "job": In(job(task=Task)),
                "settings": In(shapes.settings),
                "clusters": In(shapes.count),
                "points": Out(shapes.count),
                "looseness": Out(shapes.looseness),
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
        m.submodules.lanes = lanes = self.lanes
        m.submodules.spacings = spacings = Spacings(shapes, [frontier.linkage.codes, lanes.codes])
        plain, spacing, lifted, leftovers, small = (self.job.task == task for task in Task)
        chaining = plain | lifted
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
            m.d.comb += assign(self.fates, en=attached.valid & (leftovers | small), addr=attached.cluster)
            m.d.comb += self.fates.data.name.eq(attached.nearest)
        wiring.connect(m, lanes.measured, spacings.measured)
        m.d.comb += spacings.last_bin.eq(settings.last_bin)

        # A sweep runs beside the states, so that its link is added up and scored meanwhile.
        sweeping, by_lanes, enlisting = Signal(), Signal(), Signal()
        m.d.sync += by_lanes.eq(spacing | (lifted & settings.neighbors.any()))
        with m.If(frontier.sweep.done | lanes.job.done):
            m.d.sync += [sweeping.eq(0), enlisting.eq(0)]
        m.d.comb += assign(lanes.job, go=sweeping & by_lanes, span=span, enlisting=enlisting, lifted=lifted)
        m.d.comb += assign(frontier.sweep, go=sweeping & ~by_lanes, cluster=source, span=span)
        m.d.comb += assign(frontier.sweep.metric, neighbors=settings.neighbors, blend=leftovers, lifted=lifted)
        nearest = shapes.key(Mux(by_lanes, lanes.nearest, frontier.nearest))
        last = Signal()
        m.d.sync += last.eq(visited == self.clusters)
        m.d.comb += assign(self.links.payload, cluster=source, size=span.size, gap=gap, last=last)
        m.d.comb += self.links.payload.looseness.eq(spacings.looseness)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [source.eq(0), visited.eq(1), gap.eq(0)]
                m.next = "Choose"
            with m.State("Choose"):
                m.d.sync += filling.eq(~by_lanes)
                m.next = "Fill"
                with m.If(by_lanes):
                    m.next = "Count"
            with call(m, "Fill", scan.job, count=self.clusters):
                m.d.sync += filling.eq(0)
                m.next = "Look"
                with m.If(frontier.empty):
                    m.next = "Done"
            with call(m, "Count", scan.job, first=self.clusters - 1, count=1):  # the last span ends the order
                m.d.sync += [self.points.eq(span.start + span.size), span.size.eq(span.start + span.size)]
                m.d.sync += [span.start.eq(0), sweeping.eq(1), enlisting.eq(1)]
                m.next = "Enlist"
            with m.State("Enlist"), m.If(~sweeping):
                m.d.sync += sweeping.eq(spacing)
                m.next = "Look"
                with m.If(spacing):
                    m.next = "Measure"

            with m.State("Measure"), m.If(~sweeping & ~spacings.busy):
                m.next = "Add up all"
            with call(m, "Add up all", spacings.job, span=span):
                m.d.sync += self.looseness.eq(spacings.looseness)
                m.next = "Done"

            with call(m, "Look", scan.job, first=source, count=1):
                m.d.sync += sweeping.eq(chaining | is_anchor)
                m.next = "Next"
                with m.If(plain):
                    m.next = "Link"
                with m.Elif(lifted):
                    m.next = "Add up"
            with call(m, "Add up", spacings.job, span=span):
                m.next = "Link"
            with m.State("Link"):
                m.d.comb += self.links.valid.eq(1)
                with m.If(self.links.ready):
                    m.next = "Next"
            with m.State("Next"), m.If(~sweeping):
                m.d.sync += [source.eq(Mux(chaining, nearest.cluster, visited)), visited.eq(visited + 1)]
                m.d.sync += gap.eq(nearest.distance)
                m.next = "Look"
                with m.If(last):
                    m.next = "Drain"
            with call(m, "Drain", frontier.drain):
                m.next = "Done"
            finish(m, self.job)
        return m
