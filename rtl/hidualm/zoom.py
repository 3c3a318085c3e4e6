"""Zoom control: the divisive phase, level by level."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..block import Block, Fields, Job, assign, call, finish, job, register
from ..labellers.rules.layout import Standing
from ..labellers.rules.walker import Walker
from ..ram import MemoryPort
from .segmenter import Segmenter
from .shapes import Shapes, SortBy


class Zoom(Block):
    """Sorts the points by node, segments each node, and walks the points down, until a level adds no node.

    It leaves the points sorted by leaf. `segmenter` and `walker` write the rules as they go, and the walker reads
    them; `progress_readers` can read each point's leaf. They take turns, a group of features at a time. A core with
    no rules labeller has room for the rules of one such step only. The model is `reference.hidualm.zoom`.
    """

    job: Job  # the whole phase
    settings: Fields  # the core's registers
    stored: Signal  # the points in the store
    forget: Signal  # empties the table of keys, before a fit
    sort: Job  # asks for the points to be sorted by node
    leaves: Signal  # the nodes after the latest level
    header: data.View  # of the rules
    extent: data.View  # their entries in use
    full: Signal  # with `job.done`: the rule rows ran out

    def __init__(self, shapes: Shapes, progress_readers: Sequence[MemoryPort]) -> None:
        self._shapes = shapes
        self.segmenter = Segmenter(shapes)
        self.walker = Walker(
            shapes.rules, shapes.capacity.points, shapes.store_latency, learns=True, progress_readers=progress_readers
        )
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "stored": In(shapes.count),
                "forget": In(1),
                "sort": Out(shapes.sort),
                "leaves": Out(shapes.count),
                "header": Out(shapes.rules.header),
                "extent": Out(shapes.rules.extent),
                "full": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings, header, level = self.settings, self.header, self.header.last_level
        m.submodules.segmenter = segmenter = self.segmenter
        m.submodules.walker = walker = self.walker
        wiring.connect(m, wiring.flipped(settings), segmenter.settings)
        faint_limit = Mux(settings.threshold == 0, 0, Mux(settings.any_faint, 1, settings.features))
        m.d.sync += assign(header, last_bin=settings.last_bin, faint_limit=faint_limit)
        m.d.comb += assign(self.extent, rules=segmenter.rules_used, rows=segmenter.rows_used, leaves=self.leaves)
        opening = register(1, "opening")  # the step is its level's first
        m.d.comb += assign(segmenter.job, root=level == 0, opening=opening, nodes=self.leaves)
        m.d.comb += self.full.eq(segmenter.full)
        m.d.comb += assign(walker, features=settings.features, header=header)
        m.d.comb += assign(walker.job, level=level, opening=opening, count=self.stored)
        m.d.comb += walker.forget.eq(self.forget | (0 if self._shapes.capacity.rules else walker.job.done))

        # Labels are given in rising order, so a point with the next one has found a new node.
        found, arrival = register(self._shapes.count, "found"), walker.arrival
        with m.If(arrival.valid & (arrival.standing == Standing.MATCHED) & (arrival.label == found)):
            m.d.sync += found.eq(found + 1)

        # Once each point has a node of its own, no step can change a label. Only a table of rules needs the rest.
        grew, all_apart = register(1, "grew"), Signal()
        m.d.sync += all_apart.eq((found == self.stored) & (not self._shapes.capacity.rules))
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [level.eq(0), opening.eq(1), self.leaves.eq(1)]
                m.next = "Root"
            with call(m, "Root", self.sort, by=SortBy.NOTHING, spans=1):
                m.next = "Segment"
            with call(m, "Segment", segmenter.job):
                m.d.sync += [header.nodes[level].eq(self.leaves), found.eq(0)]
                m.next = "Walk"
                with m.If(segmenter.full):
                    m.next = "Done"
            with call(m, "Walk", walker.job):
                m.next = "Walked"
            with m.State("Walked"):
                m.d.sync += opening.eq(segmenter.last_group)
                m.next = "Segment"
                with m.If(segmenter.last_group | all_apart):
                    m.d.sync += [self.leaves.eq(found), grew.eq((found > self.leaves) & ~all_apart)]
                    m.next = "Sort"
            with call(m, "Sort", self.sort, by=SortBy.NODE, spans=self.leaves):
                m.next = "Done"
                with m.If(grew & (level + 1 != settings.divisive_levels)):
                    m.d.sync += level.eq(level + 1)
                    m.next = "Segment"
            finish(m, self.job)
        return m
