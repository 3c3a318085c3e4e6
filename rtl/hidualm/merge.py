"""Merge control: the agglomerative phase."""

from enum import Enum
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..block import Block, call, finish, job, register, share_job
from .assignment import Assignment
from .cut import Cut
from .linker import Linker
from .shapes import Key, Shapes, Task


class _Step(Enum):
    DISTANCE = 0
    CUT = 1
    LEFTOVERS = 2
    SMALL = 3


class Merge(Block):
    """Merges by distance, cuts to a number of clusters, and absorbs small ones, as the settings ask.

    Every step decides the groups' fates, unites them and regroups the points, so the points end
    grouped by cluster. Predict borrows the linker through `link`.
    The model is `reference.hidualm.merge`.
    """

    def __init__(self, shapes: Shapes, cluster_readers: list[Any]) -> None:
        self._shapes = shapes
        self.linker, self.cut = Linker(shapes), Cut(shapes)
        self.assignment = Assignment(shapes, [self.linker.fates, self.cut.fates], cluster_readers)
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "leaves": In(shapes.count),
                "regroup": Out(shapes.regroup),
                "link": In(shapes.link_job),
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
        link = self._shapes.link_job.create()
        share_job(m, linker.job, link, self.link)
        m.d.comb += [assignment.leaves.eq(self.leaves), linker.groups.eq(self.clusters)]

        step, levels_left = Signal(_Step), register(settings.merge_levels.shape(), "levels_left")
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
                    m.d.sync += step.eq(
                        Mux(settings.automatic | settings.wanted_clusters.any(), _Step.CUT, _Step.SMALL)
                    )
                with m.Elif((step == _Step.DISTANCE) | (step == _Step.CUT)):
                    m.d.sync += cut.job.go.eq(1)
                    m.next = "Chain"
                with m.Elif((step == _Step.SMALL) & (settings.min_cluster_size <= 1)):
                    m.next = "Done"
                with m.Else():
                    m.next = "Attach"
            with call(m, "Chain", link, task=Task.CHAIN):
                m.next = "Cutting"
            with m.State("Cutting"), m.If(~cut.job.go):
                m.next = "Unite"
            with call(m, "Attach", link, task=Mux(step == _Step.SMALL, Task.SMALL, Task.LEFTOVERS)):
                m.next = "Unite"
            with call(m, "Unite", assignment.job):
                m.d.sync += levels_left.eq(Mux(assignment.count == self.clusters, 0, levels_left - 1))
                m.d.sync += self.clusters.eq(assignment.count)
                m.next = "Regroup"
            with call(m, "Regroup", self.regroup, key=Key.CLUSTER, groups=self.clusters):
                m.next = "Plan"
                with m.If(step == _Step.SMALL):
                    m.next = "Done"
                with m.Elif(step != _Step.DISTANCE):
                    m.d.sync += step.eq(step + 1)
            finish(m, self.job)
        return m
