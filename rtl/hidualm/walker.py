"""Moves points one level down the rules: partitions, product of primes, label."""

from itertools import zip_longest
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ...reference.capacity import BUNDLE_FEATURES
from ..block import Block, assign, call, finish, register
from ..pipeline import Pipeline, Scan, Skid
from ..ram import RAM, reads
from .cursor import GroupCursor
from .ids import grid
from .primes import PrimeLabeller
from .shapes import Shapes
from .store import address_rows


class Walker(Block):
    """A fit walks the stored points and learns their labels; predict walks a batch and only looks up.

    Each group of features is one pass over the points, at a clock per row of each point's rule.
    `arrival` reports each point as it leaves the level's last pass, and `labels` counts the labels
    that a fit's level gave. `readers` take turns on a second port of the points' progress.
    """

    def __init__(self, shapes: Shapes, readers: list[Any]) -> None:
        self._shapes, self._readers, capacity = shapes, readers, shapes.capacity
        super().__init__(
            {
                "job": In(shapes.walk),
                "settings": In(shapes.settings),
                "nodes": In(data.ArrayLayout(shapes.count, capacity.levels)),
                "forget": In(1),
                "area": In(shapes.area),
                "stored": Out(shapes.stored_reads),
                "batch": Out(shapes.batch_reads),
                "rules": Out(reads(shapes.rule_depth, shapes.rule)),
                "rule_rows": Out(reads(capacity.rule_rows, shapes.rule_row)).array(capacity.group_features),
                "arrival": Out(shapes.arrival),
                "labels": Out(shapes.count),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, capacity = self._shapes, self._shapes.capacity
        m.submodules.scan = scan = Scan(capacity.points)
        m.submodules.labeller = labeller = PrimeLabeller(
            features=capacity.group_features,
            partitions=capacity.partitions,
            steps=capacity.steps,
            labels=capacity.points,
            tag=data.StructLayout({"progress": shapes.progress, "last": 1}),
        )
        m.d.comb += labeller.clear.eq(self.forget)
        bins = data.ArrayLayout(range(capacity.resolution), capacity.group_features)
        m.submodules.located = located = Skid(
            {"bins": bins, "rule": shapes.rule, "progress": shapes.progress, "last": 1}
        )

        progress = RAM(m, "progress", shapes.progress, capacity.points)
        progress.read_by(*self._readers)
        cursor = GroupCursor(m, shapes, self.settings.features)
        step = register(labeller.i.payload.step.shape(), "step")
        first_rule, nodes = register(range(shapes.rule_depth), "first_rule"), register(shapes.count, "level_nodes")
        slot, at_root, passed = register(shapes.index, "slot"), Signal(), Signal()
        m.d.sync += [at_root.eq(step == 0), nodes.eq(self.nodes[self.job.level])]
        m.d.comb += [scan.draining.eq(~passed), labeller.i.payload.step.eq(step)]

        front = scan.pipeline(m, "locate", advance=located.i.ready)
        self._locate(m, front, cursor, progress.port(), at_root, first_rule, located.i)
        self._classify(m, located.o, cursor, labeller.i)

        answer = labeller.o.payload
        before = answer.tag.progress
        now = Signal(shapes.progress)
        m.d.comb += [now.eq(before), *assign(now, label=answer.label, missed=before.missed | ~answer.found)]
        m.d.comb += labeller.o.ready.eq(1)
        m.d.sync += self.arrival.valid.eq(labeller.o.valid & cursor.last)
        with m.If(labeller.o.valid):
            progress.write(slot, now)
            m.d.sync += [slot.eq(slot + 1), passed.eq(answer.tag.last)]
            m.d.sync += assign(self.arrival, slot=slot, label=now.label, missed=now.missed, outlier=now.outlier)
        learnt = self.arrival.valid & ~self.arrival.outlier & ~self.job.predicting
        with m.If(learnt & (self.arrival.label == self.labels)):
            m.d.sync += self.labels.eq(self.labels + 1)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                cursor.rewind()
                with m.If(self.job.level == 0):
                    m.d.sync += [step.eq(0), first_rule.eq(0)]
                with m.If(~self.job.predicting):
                    m.d.sync += self.labels.eq(0)
                m.next = "Start"
            with m.State("Start"):
                m.d.sync += [slot.eq(0), passed.eq(0)]
                m.next = "Pass"
            with call(m, "Pass", scan.job, count=self.job.count):
                cursor.advance()
                m.d.sync += [step.eq(step + 1), first_rule.eq(first_rule + nodes)]
                m.next = "Start"
                with m.If(cursor.last):
                    m.next = "Done"
            finish(m, self.job)
        return m

    def _locate(
        self, m: Module, p: Pipeline, cursor: GroupCursor, progress: Any, at_root: Any, first_rule: Any, out: Any
    ) -> None:
        """Find each point's bins, and the rule of its node."""
        shapes = self._shapes
        address_rows(p, shapes.capacity.point_rows, cursor.row, address=p.index)
        p.fetch(stored=(self.stored, p.address), batch=(self.batch, p.address), before=(progress, p.index))
        p.step()  # lets the registers behind the memories lie beside them
        before, now = shapes.progress(Mux(at_root, 0, p.before)), Signal(shapes.progress)
        m.d.comb += now.eq(before)
        with m.If(cursor.first):
            m.d.comb += assign(now, node=before.label, settled=before.missed | before.outlier)
            m.d.comb += now.faint.eq(~self.settings.any_faint)
        p.step(words=shapes.words(Mux(self.job.predicting, p.batch, p.stored)), progress=now)
        p.step(group=cursor.pick(p.words), address=first_rule + p.progress.node)
        grid(p, p.group, self.settings.last_bin)
        if shapes.capacity.point_lanes > 1:
            last_bin, cell = self.settings.last_bin, self.area.first | p.index
            places = [cell.word_select(axis, len(last_bin)) for axis in range(BUNDLE_FEATURES)]
            p.step(places=[Mux(place < last_bin, place, last_bin) for place in places])
            p.let(bins=[Mux(self.area.active, *pair) for pair in zip_longest(p.places, p.bins, fillvalue=0)])
        p.fetch(rule=(self.rules, p.address))
        m.d.comb += out.valid.eq(p.valid)
        m.d.comb += assign(out.payload, bins=Cat(p.bins), rule=p.rule, progress=p.progress, last=p.last)

    def _classify(self, m: Module, located: Any, cursor: GroupCursor, requests: Any) -> None:
        """Read each point's rule row by row, to find the partition of every feature in the group."""
        item = register(located.payload.shape(), "item")  # its rule counts down the rows left
        active, first_row, last_row = Signal(), Signal(), Signal(init=1)
        m.d.comb += located.ready.eq(requests.ready & last_row)
        with m.If(located.ready):
            m.d.sync += active.eq(located.valid)
            with m.If(located.valid):
                m.d.sync += [item.eq(located.payload), first_row.eq(1), last_row.eq(located.payload.rule.rows <= 1)]
        with m.Elif(requests.ready):
            m.d.sync += assign(item.rule, first=item.rule.first + 1, rows=item.rule.rows - 1)
            m.d.sync += [first_row.eq(0), last_row.eq(item.rule.rows == 2)]

        p = Pipeline(m, "classify", active, requests.ready, item=item, first_row=first_row, last_row=last_row)
        p.fetch(**{f"row{lane}": (port, item.rule.first) for lane, port in enumerate(self.rule_rows)})
        p.step()
        rows = [getattr(p, f"row{lane}") for lane in range(len(self.rule_rows))]
        p.step(
            passed=[Cat(segment.end < bin_ for segment in row) for row, bin_ in zip(rows, p.item.bins, strict=True)],
            lit=[Cat(segment.lit for segment in row) for row in rows],
            uncut=Mux(p.item.rule.rows == 0, -1, ~cursor.present)[: len(rows)],
        )
        partitions = register(requests.payload.partitions.shape(), "partitions")
        lit, found = register(len(rows), "lit"), register(len(rows), "found")
        for lane in range(len(rows)):
            # Segments ascend, so the bin is in the first one that it has not passed.
            passed, row_lit = p.passed[lane], p.lit[lane]
            holder = ~passed & Cat(Const(1), passed)
            with m.If(p.moving & p.uncut[lane]):
                m.d.sync += [partitions[lane].eq(0), lit[lane].eq(cursor.present[lane])]
            with m.Elif(p.moving & (p.first_row | ~found[lane])):
                m.d.sync += partitions[lane].eq(Mux(p.first_row, 0, partitions[lane]) + sum(passed & row_lit))
                m.d.sync += [lit[lane].eq((holder & row_lit).any()), found[lane].eq(~passed[-1])]
        p.keep(p.last_row)
        p.step()

        before, now = p.item.progress, Signal(self._shapes.progress)
        faint = Mux(self.settings.any_faint, before.faint | (lit != cursor.present), before.faint & (lit == 0))
        outlier = before.outlier | (faint & cursor.last & ~before.settled)
        m.d.comb += [now.eq(before), *assign(now, faint=faint, outlier=outlier)]
        p.step(progress=now, partitions=partitions, lit=lit)
        m.d.comb += requests.valid.eq(p.valid)
        m.d.comb += assign(requests.payload, label=p.progress.label, partitions=p.partitions, lit=p.lit)
        m.d.comb += requests.payload.learn.eq(~self.job.predicting & ~p.progress.outlier)
        m.d.comb += assign(requests.payload.tag, progress=p.progress, last=p.item.last)
