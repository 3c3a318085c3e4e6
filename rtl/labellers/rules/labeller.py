"""The rules labeller: a point takes the label of the leaf that it reaches, or else that of its nearest prototype."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ....reference.labeller_capacity import LabellerCapacity
from ...block import after, assign, call, register
from ...pipeline import Pipeline
from ...ram import RAM
from ..ports import Labeller
from ..prototypes import PrototypeLabeller
from .cost import rules_clocks
from .layout import RulesLayout, Standing
from .memory import SharedReads, WalkReads, fetch_shared, leaf_reads, walk_reads
from .points import PointRing
from .walker import Walker

RING_POINTS = 512  # the least depth of an ECP5's block RAM
HEADER_LATENCY = RAM.READ_LATENCY  # the clocks that `header` may take to follow `walked_table`


class RulesLabeller(Labeller):
    """Keeps points in a ring, and walks them in batches. The model is `Rules`.

    On its way in, every point passes through `fallback`, whose label it takes if it matches no rule, and whose −1 it
    takes in any case. Whenever the
    walker is free, all the points that have that label form the next *batch*. So a lone point is walked at once,
    and under load the batches grow until their overhead no longer matters. A batch has one table: a point
    for another waits until those before it have begun their walk.
    """

    features: Signal  # of a point
    bypass: Signal  # label by the prototypes alone; change it only while no point is under way
    walked_table: Signal  # the table that the three ports below must show
    header: data.View  # its header
    reads: WalkReads  # its rules, rows and keys
    leaves: SharedReads  # its leaves' labels

    def __init__(self, capacity: LabellerCapacity, layout: RulesLayout) -> None:
        self._layout, self.fallback = layout, PrototypeLabeller(capacity)
        super().__init__(
            capacity,
            features=In(range(capacity.features + 1), init=capacity.features),
            bypass=In(1),
            walked_table=Out(range(capacity.tables)),
            header=In(layout.header),
            reads=Out(walk_reads(layout)),
            leaves=Out(leaf_reads(layout)),
        )
        # A point may have to wait for one batch, and then for all of its own. The ring holds both.
        per_point, per_batch = rules_clocks(layout, capacity.tables)
        self.latency = self.fallback.latency + RING_POINTS * per_point + 2 * per_batch
        self.under_way = RING_POINTS * 15 // 16  # which leaves an output queue of the same depth its own margin

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, row = self._layout, self.rows.payload
        m.submodules.fallback = fallback = self.fallback
        m.submodules.ring = ring = PointRing(layout, RING_POINTS)
        walker = Walker(layout, RING_POINTS, ring.latency, learns=False, tables=self.capacity.tables)
        m.submodules.walker = walker
        wiring.connect(m, walker.points, ring.read)
        wiring.connect(m, walker.reads, wiring.flipped(self.reads))
        header = register(layout.header, "header")
        m.d.comb += assign(walker, features=self.features, header=header)

        # Each counts the points that have got so far. Its low bits are a place in the ring.
        taken, waiting, begun, done = (
            Signal(range(2 * RING_POINTS), name=name) for name in ("taken", "waiting", "begun", "done")
        )
        # `filling_table` is that of the points whose walk has not begun.
        room, filling_table = Signal(), Signal.like(self.table)
        # Rules that were fitted to nothing but outliers have no prototype, and give every point −1.
        filling_is_empty, walked_is_empty = register(1, "filling_is_empty"), register(1, "walked_is_empty")
        m.d.sync += room.eq((taken - done)[: len(taken)] < RING_POINTS - 1)  # less one, since it is a clock late
        with m.If(self.rows.valid & (begun == taken)):
            m.d.sync += filling_table.eq(self.table)
        welcome = room & (self.table == filling_table)
        m.d.comb += [fallback.rows.valid.eq(self.rows.valid & welcome), fallback.rows.payload.eq(row)]
        m.d.comb += [fallback.table.eq(self.table), self.rows.ready.eq(fallback.rows.ready & welcome)]
        entering = self.rows.valid & self.rows.ready & ~self.bypass
        m.d.sync += assign(ring.put, valid=entering, words=row.words, end=row.end)
        with m.If(entering & row.end):
            m.d.sync += [taken.eq(taken + 1), filling_is_empty.eq(fallback.reads.count == 0)]

        unknown = fallback.labels.outliers[: self.capacity.guard]  # no bit at all, in a core with no guard
        nearest = RAM(m, "nearest", self.capacity.label_bits + len(unknown), RING_POINTS)
        with m.If(fallback.labels.valid & ~self.bypass):
            nearest.write(waiting, Cat(fallback.labels.labels[0], unknown))
            m.d.sync += waiting.eq(waiting + 1)

        last_level = Signal()
        m.d.sync += last_level.eq(walker.job.level == header.last_level)
        arrival = walker.arrival
        p = Pipeline(m, "leaf", arrival.valid & last_level, point=arrival.point, standing=arrival.standing)
        p.step(label=fetch_shared(m, p, self.leaves, arrival.label))
        p.fetch(nearest=(nearest.port(), p.point))
        label = Mux(p.standing == Standing.MATCHED, p.label, p.nearest)
        outlier = (p.standing == Standing.OUTLIER) | walked_is_empty
        if self.capacity.guard:
            outlier |= p.nearest[-1]
        m.d.sync += assign(self.labels, valid=p.valid, labels=label, outliers=outlier)
        with m.If(self.bypass):
            m.d.sync += assign(
                self.labels, valid=fallback.labels.valid, labels=fallback.labels.labels, outliers=unknown
            )

        with m.FSM():
            with m.State("Idle"), m.If(waiting != begun):
                m.d.sync += assign(walker.job, level=0, first=begun, count=waiting - begun)
                m.d.sync += [
                    begun.eq(waiting),
                    self.walked_table.eq(filling_table),
                    walked_is_empty.eq(filling_is_empty),
                ]
                m.next = "Header"
            with after(m, "Header", HEADER_LATENCY):
                m.d.sync += header.eq(self.header)  # so that even a half-written table gives each point one label
                m.next = "Walk"
            with call(m, "Walk", walker.job):
                m.d.sync += walker.job.level.eq(walker.job.level + 1)
                with m.If(last_level):
                    m.next = "Drain"
            with m.State("Drain"), m.If(~p.busy):
                m.d.sync += done.eq(begun)
                m.next = "Idle"
        return m
