"""Zoom control: the divisive phase, level by level."""

from typing import Any

from amaranth import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..block import Block, call, finish, job, register, share_job
from ..ram import RAM
from .cutter import Cutter
from .shapes import Key, Shapes
from .walker import Walker


class Zoom(Block):
    """Groups the points, cuts each group, and walks the points down, until a level adds no cluster.

    It leaves the points grouped by leaf. It owns the rules, so predict walks them through `walk`.
    """

    def __init__(self, shapes: Shapes, progress_readers: list[Any]) -> None:
        self._shapes = shapes
        self.cutter, self.walker = Cutter(shapes), Walker(shapes, progress_readers)
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "stored": In(shapes.count),
                "regroup": Out(shapes.regroup),
                "walk": In(shapes.walk),
                "leaves": Out(shapes.count),
                "last_level": Out(shapes.level),
                "full": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, capacity = self._shapes, self._shapes.capacity
        m.submodules.cutter = cutter = self.cutter
        m.submodules.walker = walker = self.walker
        wiring.connect(m, wiring.flipped(self.settings), cutter.settings, walker.settings)

        rules = RAM(m, "rules", shapes.rule, shapes.rule_depth)
        rules.written_by(cutter.rules)
        rules.read_by(walker.rules)
        for lane, (writer, reader) in enumerate(zip(cutter.rule_rows, walker.rule_rows, strict=True)):
            rows = RAM(m, f"rule_rows{lane}", shapes.rule_row, capacity.rule_rows)
            rows.written_by(writer)
            rows.read_by(reader)

        learn = shapes.walk.create()
        share_job(m, walker.job, learn, self.walk)
        level, grew = self.last_level, register(1, "grew")
        nodes = register(data.ArrayLayout(shapes.count, capacity.levels), "nodes")
        m.d.comb += [walker.nodes.eq(nodes), self.full.eq(cutter.full)]
        m.d.comb += [cutter.job.root.eq(level == 0), cutter.job.nodes.eq(self.leaves)]

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [level.eq(0), self.leaves.eq(1)]
                m.next = "Root"
            with call(m, "Root", self.regroup, key=Key.ROOT, groups=1):
                m.next = "Cut"
            with call(m, "Cut", cutter.job):
                m.d.sync += nodes[level].eq(self.leaves)
                m.next = "Walk"
                with m.If(cutter.full):
                    m.next = "Done"
            with call(m, "Walk", learn, level=level, count=self.stored):
                m.d.sync += [self.leaves.eq(walker.labels), grew.eq(walker.labels > self.leaves)]
                m.next = "Regroup"
            with call(m, "Regroup", self.regroup, key=Key.LEAF, groups=self.leaves):
                m.next = "Done"
                with m.If(grew & (level + 1 != self.settings.divisive_levels)):
                    m.d.sync += level.eq(level + 1)
                    m.next = "Cut"
            finish(m, self.job)
        return m
