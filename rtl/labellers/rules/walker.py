"""Moves points one level down the rules: bins, partitions, product of primes, label."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...block import Block, Job, Notice, after, assign, call, finish, job, notice, register
from ...pipeline import Pipeline, Scan
from ...ram import RAM, MemoryPort, queue, reads
from .keys import KeyFinder
from .layout import RulesLayout, Standing
from .memory import WalkReads, fetch_shared, key_latency, rule_writes, walk_reads
from .points import GroupCursor, grid, point_reads, read_row

_LOCATED = 32  # the queue between locating and classifying; it must outlast locating, to keep the pace


class Walker(Block):
    """Walks a run of points down one level. Begin with level 0, and go on in order.

    Each step is one pass over the points, in three pipelines: *locate* finds a point's bins and its node's rule,
    *classify* finds its partitions at a clock for each row of that rule, and the `KeyFinder` finds its label.
    Between steps, a point's *progress* waits in a memory, which `progress_readers` can read between jobs.

    A walker that `learns` gives each new key a label, unless its point is an outlier. Its job is one step, and the
    first of a level is `opening`, so that a step's rules need not exist before their turn. The model is `Level`.
    """

    job: Job  # walks `count` points from number `first` down `level`; the numbers wrap if `points` is a power of two
    features: Signal  # of a point; hold it and the header through all levels
    header: data.View  # of the table; a learner need only know the nodes of the levels so far
    points: MemoryPort  # reads the points' rows, in `point_latency` clocks
    reads: WalkReads  # reads the table
    marked: MemoryPort  # for a learner whose layout has `marks`: reads whether a point is an outlier from the start
    insert: MemoryPort  # writes a new key
    forget: Signal  # empties the table of keys
    arrival: Notice  # each `point` in turn, as it leaves the job's last step, with its `label` and `standing`

    def __init__(
        self,
        layout: RulesLayout,
        points: int,
        point_latency: int,
        learns: bool,
        tables: int = 1,
        progress_readers: Sequence[MemoryPort] = (),
    ) -> None:
        self._layout, self._points, self._progress_readers = layout, points, progress_readers
        self._point_latency, self._learns, self._has_marks = point_latency, learns, learns and layout.marks
        opening = {"opening": 1} if learns else {}
        tag = data.StructLayout({"progress": layout.progress, "last": 1})
        self._finder = KeyFinder(layout.keys, tag, key_latency(layout, tables), learns)
        super().__init__(
            {
                "job": In(job(level=layout.level, first=range(points), count=range(points + 1), **opening)),
                "features": In(range(layout.features + 1)),
                "header": In(layout.header),
                "points": Out(point_reads(layout, points, layout.words)),
                "reads": Out(walk_reads(layout)),
                "insert": rule_writes(layout).members["keys"],
                "forget": In(1),
                "arrival": Out(notice(point=range(points), label=range(layout.nodes), standing=Standing)),
            }
            | ({"marked": Out(reads(points, 1))} if self._has_marks else {})
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout = self._layout
        m.submodules.scan = scan = Scan(self._points)
        m.submodules.finder = finder = self._finder
        wiring.connect(m, finder.read, wiring.flipped(self.reads.keys))
        wiring.connect(m, finder.write, wiring.flipped(self.insert))
        m.d.comb += finder.clear.eq(self.forget)
        bins = data.ArrayLayout(range(layout.resolution), layout.lanes)
        item = data.StructLayout({"bins": bins, "rule": layout.rule, "progress": layout.progress, "last": 1})
        located = stream.Signature(item).create(path=("located",))

        progress = RAM(m, "progress", layout.progress, self._points)
        own_progress = reads(self._points, layout.progress).create()
        progress.read_by(own_progress, *self._progress_readers)
        cursor = GroupCursor(m, layout, self.features)
        step = register(finder.i.payload.step.shape(), "step")
        first_rule, nodes = register(range(layout.rules), "first_rule"), register(range(layout.nodes + 1), "nodes")
        at_root, passed = Signal(), Signal()
        m.d.sync += [at_root.eq(step == 0), nodes.eq(self.header.nodes[self.job.level])]
        m.d.comb += [*assign(scan.job, first=self.job.first, count=self.job.count), scan.draining.eq(~passed)]
        m.d.comb += finder.i.payload.step.eq(step)

        # Locating cannot stall, so a point sets out only when the queue has room for it.
        under_way = Signal(range(_LOCATED + 1))
        m.d.comb += scan.advance.eq(~under_way[-1])
        front = Pipeline(m, "locate", scan.valid & scan.advance, index=scan.index, last=scan.last)
        m.d.sync += under_way.eq(under_way + front.valid - (located.valid & located.ready))
        self._locate(m, front, cursor, own_progress, at_root, first_rule)
        queue(m, front.valid, Cat(getattr(front, name) for name in item.members), _LOCATED, located)
        self._classify(m, located, cursor, finder.i)

        # The answers come in order, so counting them tells whose they are.
        point, answer = register(range(self._points), "point"), finder.o.payload
        before, now = answer.tag.progress, Signal(layout.progress)
        m.d.comb += [now.eq(before), now.label.eq(answer.label), finder.o.ready.eq(1)]
        with m.If((before.standing == Standing.MATCHED) & ~answer.found):
            m.d.comb += now.standing.eq(Standing.MISSING)
        m.d.sync += self.arrival.valid.eq(finder.o.valid & (cursor.last | self._learns))
        with m.If(finder.o.valid):
            progress.write(point, now)
            m.d.sync += [point.eq(point + 1), passed.eq(answer.tag.last)]
            m.d.sync += assign(self.arrival, point=point, label=now.label, standing=now.standing)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                with m.If(self.job.opening if self._learns else 1):
                    cursor.rewind()
                    with m.If(self.job.level == 0):
                        m.d.sync += [step.eq(0), first_rule.eq(0)]
                m.next = "Start"
            with after(m, "Start", GroupCursor.LATENCY):
                m.d.sync += [point.eq(self.job.first), passed.eq(0)]
                m.next = "Step"
            with call(m, "Step", scan.job):
                cursor.advance()
                m.d.sync += [step.eq(step + 1), first_rule.eq(first_rule + nodes)]
                m.next = "Start"
                with m.If(cursor.last | self._learns):
                    m.next = "Done"
            finish(m, self.job)
        return m

    def _locate(
        self,
        m: Module,
        p: Pipeline,
        cursor: GroupCursor,
        progress: MemoryPort,
        at_root: Signal,
        first_rule: Signal,
    ) -> None:
        """Continue `p` to each point's `bins` and `progress`, and the `rule` of its node."""
        layout = self._layout
        words = read_row(m, p.branch("words"), self.points, self._point_latency, p.index, cursor.row)
        marks = {"marked": (self.marked, p.index)} if self._has_marks else {}
        p.fetch(before=(progress, p.index), **marks)
        while p.latency < self._point_latency:
            p.step()
        p.step(group=cursor.pick(words))
        before, now = layout.progress(Mux(at_root, 0, p.before)), Signal(layout.progress)
        m.d.comb += now.eq(before)
        with m.If(cursor.first):  # a new level
            m.d.comb += assign(now, node=before.label, faint=0)
            with m.If(before.standing == Standing.MISSING):
                m.d.comb += now.standing.eq(Standing.UNMATCHED)
        if self._has_marks:
            with m.If(p.marked):
                m.d.comb += now.standing.eq(Standing.OUTLIER)
        p.step(progress=now)
        p.let(address=first_rule + p.progress.node)
        grid(p, p.group, self.header.last_bin)
        p.let(rule=fetch_shared(m, p, self.reads.rules, p.address))

    def _classify(self, m: Module, located: stream.Interface, cursor: GroupCursor, requests: stream.Interface) -> None:
        """Read each point's rule row by row, to find the partition of every feature in the group."""
        lanes = range(self._layout.lanes)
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
        p.step(row=fetch_shared(m, p, self.reads.rows, item.rule.first))
        p.step(
            passed=[Cat(segment.end < p.item.bins[lane] for segment in p.row[lane]) for lane in lanes],
            lit=[Cat(segment.lit for segment in p.row[lane]) for lane in lanes],
            uncut=Mux(p.item.rule.rows == 0, -1, ~cursor.present)[: len(lanes)],
        )
        # These gather each lane's result over the rule's rows. A partition's number is the lit segments before it.
        partitions = register(requests.payload.partitions.shape(), "partitions")
        lit, found = register(len(lanes), "lit"), register(len(lanes), "found")
        for lane in lanes:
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
        p.step(partitions=partitions, lit=lit, faint=p.item.progress.faint + sum(cursor.present & ~lit))

        before, now, limit = p.item.progress, Signal(self._layout.progress), self.header.faint_limit
        m.d.comb += [now.eq(before), now.faint.eq(p.faint)]
        with m.If((limit != 0) & (p.faint >= limit) & (before.standing != Standing.UNMATCHED)):
            m.d.comb += now.standing.eq(Standing.OUTLIER)
        p.step(progress=now)
        m.d.comb += requests.valid.eq(p.valid)
        m.d.comb += assign(requests.payload, label=p.progress.label, partitions=p.partitions, lit=p.lit)
        m.d.comb += requests.payload.learn.eq(p.progress.standing == Standing.MATCHED)
        m.d.comb += assign(requests.payload.tag, progress=p.progress, last=p.item.last)
