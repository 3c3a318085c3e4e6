"""Runs the IDS unit over every node of a level, a group of features at a time, and writes the segments as rules."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...reference.tables.rules import ROW_SEGMENTS
from ..block import Block, Fields, Job, after, assign, call, finish, job, register
from ..labellers.rules.memory import rule_writes
from ..labellers.rules.points import GroupCursor, grid
from ..pipeline import Pipeline, Scan
from ..ram import MemoryPort
from .ids import IDSUnit
from .shapes import Shapes
from .store import read_stored
from .table_making import latest_span, read_span


class Segmenter(Block):
    """Appends a rule for each node, for the next group of features. `RulesLayout` tells how they lie.

    The features of a group share a run of rows, as long as the longest needs. A node with too few points is left
    whole, and gets no row. In a core with no rules labeller, each step's rows replace the last one's, and the rules
    go round their memory. The model is `_cut_nodes` in `reference.hidualm.zoom`.
    """

    job: Job  # one step of so many `nodes`; a level's first is `opening`, and the `root`'s starts the rules afresh
    last_group: Signal  # after a job: that step was its level's last
    settings: Fields  # the core's registers
    spans: MemoryPort  # reads each node's run in the order
    order: MemoryPort  # reads the order
    stored: MemoryPort  # reads the points' rows
    rules: MemoryPort  # writes the rules
    rows: MemoryPort  # writes their rows, a lane at a time
    rules_used: Signal  # of all levels so far
    rows_used: Signal  # likewise
    full: Signal  # the rows have run out

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, layout = shapes, shapes.rules
        table = rule_writes(layout).members
        super().__init__(
            {
                "job": In(job(root=1, opening=1, nodes=shapes.count)),
                "last_group": Out(1),
                "settings": In(shapes.settings),
                "spans": Out(shapes.span_reads),
                "order": Out(shapes.index_reads),
                "stored": Out(shapes.stored_reads),
                "rules": table["rules"],
                "rows": table["rows"],
                "rules_used": Out(range(layout.rules + 1)),
                "rows_used": Out(range(layout.rule_rows + 1)),
                "full": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, capacity, settings = self._shapes, self._shapes.capacity, self.settings
        m.submodules.ids = ids = IDSUnit(
            resolution=capacity.resolution, reach=capacity.ink_reach, ink_bits=capacity.ink_bits, points=capacity.points
        )
        m.d.comb += assign(ids, last_bin=settings.last_bin, threshold=settings.threshold)
        m.d.comb += ids.ink.eq(Cat(settings.ink_centre, settings.ink_flank))
        m.submodules.scan = scan = Scan(capacity.points)
        cursor = GroupCursor(m, shapes.rules, settings.features)
        node, span = register(shapes.count, "node"), register(shapes.span, "span")
        lane, node_span = register(range(capacity.group_features + 1), "lane"), latest_span(m, self.spans)
        self._feed(m, scan.pipeline(m, "feed"), cursor, lane, ids.i)

        # A row is written again with each segment that it gains, and the newest segment fills its spare places.
        layout = shapes.rules
        row, row_ready = register(layout.row.elem_shape, "row"), Signal()
        address = register(range(2 * layout.rule_rows + layout.rows_per_rule), "address")
        place = register(range(ROW_SEGMENTS), "place")
        feature_rows, rule_rows = (register(layout.rule["rows"].shape, name) for name in ("feature_rows", "rule_rows"))
        m.d.sync += row_ready.eq(0)
        with m.If(row_ready):
            m.d.sync += self.full.eq(self.full | (address >= layout.rule_rows))
            with m.If(feature_rows > rule_rows):
                m.d.sync += rule_rows.eq(feature_rows)
        is_own = [lane == number for number in range(layout.lanes)]
        m.d.comb += self.rows.en.eq(Cat(row_ready & own for own in is_own))
        m.d.comb += assign(self.rows, addr=address, data=Cat(row for _ in is_own))
        if capacity.rules:  # a host reads whole rows back, so the first lane to reach one empties the others
            with m.If(row_ready & (feature_rows > rule_rows)):
                m.d.comb += assign(self.rows, en=-1, data=Cat(Mux(own, row, 0) for own in is_own))
        m.d.comb += [self.rules.addr.eq(self.rules_used), self.last_group.eq(cursor.last)]
        m.d.comb += assign(self.rules.data, first=self.rows_used, rows=rule_rows)

        checks = Pipeline(m, "checks", Const(1))
        checks.step(
            to_cut=(span.size >= settings.smallest_zoomed) & (cursor.present >> lane)[0],
            last_node=node == self.job.nodes,
        )
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += node.eq(0)
                with m.If(self.job.opening):
                    cursor.rewind()
                with m.Else():
                    cursor.advance()
                with m.If(self.job.root & self.job.opening):
                    m.d.sync += assign(self, rules_used=0, rows_used=0, full=0)
                if not capacity.rules:
                    m.d.sync += self.rows_used.eq(0)
                m.next = "Node"
            with read_span(m, "Node", self.spans, node):
                m.d.sync += [span.eq(node_span), node.eq(node + 1), lane.eq(0), rule_rows.eq(0)]
                m.next = "Feature"
            with after(m, "Feature", checks.latency):
                m.d.sync += [feature_rows.eq(0), place.eq(0)]
                m.next = "Rule"
                with m.If(checks.to_cut):
                    m.next = "Wait"
            with m.State("Wait"), m.If(ids.i.ready):  # it then stays ready until the last bin
                m.next = "Feed"
            with call(m, "Feed", scan.job, first=span.start, count=span.size):
                m.next = "Collect"
            with m.State("Collect"):
                m.d.comb += ids.o.ready.eq(1)
                with m.If(ids.o.valid):
                    m.d.sync += [row_ready.eq(1), place.eq(place + 1)]
                    for later in range(ROW_SEGMENTS):
                        with m.If(later >= place):
                            m.d.sync += row[later].eq(ids.o.payload.segment)
                    with m.If(place == 0):
                        m.d.sync += [address.eq(self.rows_used + feature_rows), feature_rows.eq(feature_rows + 1)]
                    with m.If(ids.o.payload.last):
                        m.next = "Written"
            with m.State("Written"):
                m.d.sync += lane.eq(lane + 1)
                m.next = "Feature"
            with m.State("Rule"):
                m.d.comb += self.rules.en.eq(1)
                m.d.sync += assign(self, rules_used=self.rules_used + 1, rows_used=self.rows_used + rule_rows)
                m.next = "Node"
                with m.If(self.full | checks.last_node):
                    m.next = "Done"
            finish(m, self.job)
        return m

    def _feed(self, m: Module, p: Pipeline, cursor: GroupCursor, lane: Signal, bins: stream.Interface) -> None:
        """From places in the order to the bins of one feature."""
        p.fetch_far(point=(self.order, p.index))
        p.step(group=cursor.pick(read_stored(m, p, self._shapes, self.stored, cursor.row)))
        p.step(word=Value.cast(Array(p.group)[lane]))
        grid(p, [p.word], self.settings.last_bin)
        m.d.comb += [bins.valid.eq(p.valid), *assign(bins.payload, bin=p.bins[0], last=p.last)]
