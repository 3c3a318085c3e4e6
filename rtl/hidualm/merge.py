"""Merge control: the agglomerative phase."""

from enum import Enum
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..block import Block, Fields, Job, call, finish, job, register
from .assignment import Assignment
from .cut import Cut
from .linker import Linker
from .shapes import Shapes, SortBy, Task


class _Step(Enum):
    """The steps of a merge, in their order. The settings can leave any of them out."""

    DISTANCE = 0  # unite the clusters that lie within D of each other; once for each merge level
    SPACINGS = 1  # measure them, for the cut
    CUT = 2  # cut the chain into k parts, and fuse a kernel in each
    LEFTOVERS = 3  # attach every other cluster to a kernel
    SMALL = 4  # attach the clusters below MinCS to the others


class Merge(Block):
    """Merges by distance, cuts to a number of clusters, and absorbs small ones, as the settings ask.

    Each leaf starts as a cluster. Every step but SPACINGS decides the clusters' fates, unites those that share
    one, and sorts the points again, so the points end sorted by cluster.
    The model is `reference.hidualm.merge`.
    """

    job: Job  # the whole phase; the points must be sorted by leaf
    settings: Fields  # the core's registers
    leaves: Signal  # how many the zoom left
    sort: Job  # asks for the points to be sorted by cluster
    clusters: Signal  # how many there are so far

    def __init__(self, shapes: Shapes) -> None:
        self.linker, self.cut = Linker(shapes), Cut(shapes)
        self.assignment = Assignment(shapes, [self.linker.fates, self.cut.fates])
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "leaves": In(shapes.count),
                "sort": Out(shapes.sort),
                "clusters": Out(shapes.count),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings = self.settings
        m.submodules.linker = linker = self.linker
        m.submodules.cut = cut = self.cut
        m.submodules.assignment = assignment = self.assignment
        wiring.connect(m, wiring.flipped(settings), linker.settings, cut.settings)
        wiring.connect(m, linker.links, cut.links)
        wiring.connect(m, linker.kernels, assignment.kernels)
        m.d.comb += [assignment.leaves.eq(self.leaves), linker.clusters.eq(self.clusters)]
        m.d.comb += [cut.points.eq(linker.points), cut.looseness.eq(linker.looseness)]

        step, levels_left = Signal(_Step), register(settings.merge_levels.shape(), "levels_left")
        # The cut takes the chain's links as the linker finds them, so its job runs beside the states.
        m.d.comb += cut.job.by_distance.eq(step == _Step.DISTANCE)
        with m.If(cut.job.done):
            m.d.sync += cut.job.go.eq(0)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [step.eq(_Step.DISTANCE), levels_left.eq(settings.merge_levels)]
                m.d.sync += self.clusters.eq(self.leaves)
                m.next = "Fresh"
            with call(m, "Fresh", assignment.job, fresh=1):
                m.next = "Plan"
            with m.State("Plan"):
                with m.If(self.clusters <= 1):
                    m.next = "Done"
                with m.Elif((step == _Step.DISTANCE) & (levels_left == 0)):
                    cutting = settings.automatic | settings.wanted_clusters.any()
                    m.d.sync += step.eq(Mux(cutting, _Step.SPACINGS, _Step.SMALL))
                with m.Elif(step == _Step.SPACINGS):
                    m.d.sync += linker.job.task.eq(Task.SPACINGS)
                    m.next = "Link"
                with m.Elif((step == _Step.DISTANCE) | (step == _Step.CUT)):
                    task = Mux(step == _Step.CUT, Task.LIFTED_CHAIN, Task.CHAIN)
                    m.d.sync += [cut.job.go.eq(1), linker.job.task.eq(task)]
                    m.next = "Link"
                with m.Elif((step == _Step.SMALL) & (settings.min_cluster_size <= 1)):
                    m.next = "Done"
                with m.Else():
                    m.d.sync += linker.job.task.eq(Mux(step == _Step.SMALL, Task.SMALL, Task.LEFTOVERS))
                    m.next = "Link"
            with call(m, "Link", linker.job):
                m.next = "Await the cut"
                with m.If(step == _Step.SPACINGS):
                    m.d.sync += step.eq(_Step.CUT)
                    m.next = "Plan"
            with m.State("Await the cut"), m.If(~cut.job.go):
                m.next = "Unite"
            with call(m, "Unite", assignment.job):
                # A level that unites nothing is the last.
                m.d.sync += levels_left.eq(Mux(assignment.count == self.clusters, 0, levels_left - 1))
                m.d.sync += self.clusters.eq(assignment.count)
                m.next = "Sort"
            with call(m, "Sort", self.sort, by=SortBy.CLUSTER, spans=self.clusters):
                m.next = "Plan"
                with m.If(step == _Step.SMALL):
                    m.next = "Done"
                with m.Elif(step != _Step.DISTANCE):
                    m.d.sync += step.eq(step + 1)
            finish(m, self.job)
        return m
