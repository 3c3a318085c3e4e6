"""Runs the IDS unit over every node and feature of a level, and writes the segments as rules."""

from typing import Any

from amaranth import Array, Cat, Module, Signal, Value
from amaranth.lib.wiring import In, Out

from ...reference.hidualm.capacity import ROW_SEGMENTS
from ..block import Block, after, assign, call, finish, job, register
from ..pipeline import Pipeline, Scan
from ..ram import writes
from .cursor import GroupCursor
from .ids import IDSUnit, grid
from .shapes import Shapes
from .store import address_rows


class Cutter(Block):
    """Appends a rule for each (group of features, node), in that order; `root` starts afresh.

    The features of a group share a run of rows, each in its own memory. A feature's last segment
    reaches the last bin, so whatever follows it in the run is never looked at.
    `full` goes high if the rows run out.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, capacity = shapes, shapes.capacity
        super().__init__(
            {
                "job": In(job(root=1, nodes=shapes.count)),
                "settings": In(shapes.settings),
                "spans": Out(shapes.span_reads),
                "order": Out(shapes.index_reads),
                "stored": Out(shapes.stored_reads),
                "rules": Out(writes(shapes.rule_depth, shapes.rule)),
                "rule_rows": Out(writes(capacity.rule_rows, shapes.rule_row)).array(capacity.group_features),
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
        cursor = GroupCursor(m, shapes, settings.features)
        node, span = register(shapes.count, "node"), register(shapes.span, "span")
        lane = register(range(capacity.group_features + 1), "lane")
        self._feed(m, scan.pipeline(m, "feed", advance=ids.i.ready), cursor, lane, ids.i)

        entry, free_row = register(range(shapes.rule_depth), "entry"), register(range(capacity.rule_rows + 1), "free")
        rule_rows = register(shapes.rule["rows"].shape, "rule_rows")
        rows_so_far = register(rule_rows.shape(), "rows_so_far")
        place = register(range(ROW_SEGMENTS), "place")
        row, address = (
            register(shapes.rule_row, "row"),
            register(range(2 * capacity.rule_rows + capacity.rows_per_rule), "address"),
        )
        row_ready, to_cut, last_node = Signal(), Signal(), Signal()
        m.d.sync += to_cut.eq((span.size >= settings.smallest_zoomed) & (cursor.present >> lane)[0])
        m.d.sync += last_node.eq(node == self.job.nodes)
        m.d.sync += row_ready.eq(0)
        with m.If(row_ready):
            m.d.sync += self.full.eq(self.full | (address >= capacity.rule_rows))
            with m.If(rows_so_far > rule_rows):
                m.d.sync += rule_rows.eq(rows_so_far)
        for number, port in enumerate(self.rule_rows):
            m.d.comb += assign(port, en=row_ready & (lane == number), addr=address, data=row)
        m.d.comb += [self.spans.addr.eq(node), self.rules.addr.eq(entry)]
        m.d.comb += assign(self.rules.data, first=free_row, rows=rule_rows)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                cursor.rewind()
                m.d.sync += node.eq(0)
                with m.If(self.job.root):
                    m.d.sync += [entry.eq(0), free_row.eq(0), self.full.eq(0)]
                m.next = "Node"
            with m.State("Node"):
                m.d.comb += self.spans.en.eq(1)
                m.d.sync += [node.eq(node + 1), lane.eq(0), rule_rows.eq(0)]
                m.next = "Span"
            with m.State("Span"):
                m.d.sync += span.eq(self.spans.data)
                m.next = "Feature"
            with after(m, "Feature", 1):
                m.d.sync += [rows_so_far.eq(0), place.eq(0)]
                m.next = "Rule"
                with m.If(to_cut):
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
                        m.d.sync += [address.eq(free_row + rows_so_far), rows_so_far.eq(rows_so_far + 1)]
                    with m.If(ids.o.payload.last):
                        m.next = "Written"
            with m.State("Written"):
                m.d.sync += lane.eq(lane + 1)
                m.next = "Feature"
            with m.State("Rule"):
                m.d.comb += self.rules.en.eq(1)
                m.d.sync += [entry.eq(entry + 1), free_row.eq(free_row + rule_rows)]
                m.next = "Node"
                with m.If(self.full | (last_node & cursor.last)):
                    m.next = "Done"
                with m.Elif(last_node):
                    cursor.advance()
                    m.d.sync += node.eq(0)
            finish(m, self.job)
        return m

    def _feed(self, m: Module, p: Pipeline, cursor: GroupCursor, lane: Any, bins: Any) -> None:
        """From places in the order to the bins of one feature."""
        p.fetch(slot=(self.order, p.index))
        address_rows(p, self._shapes.capacity.point_rows, cursor.row, address=p.slot)
        p.fetch(words=(self.stored, p.address))
        p.step(group=cursor.pick(p.words))
        p.step(word=Value.cast(Array(p.group)[lane]))
        grid(p, [p.word], self.settings.last_bin)
        m.d.comb += [bins.valid.eq(p.valid), *assign(bins.payload, bin=p.bins[0], last=p.last)]
