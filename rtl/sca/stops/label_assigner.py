"""Gives each basin the label of its cluster."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ...block import Block, Job, Notice, after, assign, call, finish, job, register
from ...ram import MemoryPort
from ..shapes import FLAG_LATENCY, Shapes


class LabelAssigner(Block):
    """Replaces each basin's parent by its label. Clusters are numbered in the order of their oldest basins.

    The chooser has zeroed the records of its choice. With `coverage` those are roots: they get labels, and the others
    none. Without, they are the merges to undo. A union-find cannot undo, so all basins are parted, and united afresh
    along their edges, of which a zeroed one unites nothing. The model is `reference.sca.basins.roots`.
    """

    job: Job  # label every basin
    coverage: Signal  # the stop is the paper's
    basins: Signal  # how many
    find: Job  # for the root finder
    root: Signal  # its answer
    parents: MemoryPort  # reads the union-find
    write: MemoryPort  # to the parents
    records: MemoryPort  # reads each basin's sums or edge
    clusters: Signal  # labelled so far
    full: Signal  # there are more than the capacity's, and the job ended early
    assigned: Notice  # each basin that gets a label, for the tally

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "coverage": In(1),
                "basins": In(shapes.basins),
                "find": Out(shapes.find),
                "root": In(shapes.basin),
                "parents": Out(shapes.parent_reads),
                "write": Out(shapes.parent_writes),
                "records": Out(shapes.record_reads),
                "clusters": Out(shapes.clusters),
                "full": Out(1),
                "assigned": Out(shapes.assigned),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes = self._shapes
        basin = register(shapes.basins, "basin")
        one, other = register(shapes.basin, "one"), register(shapes.basin, "other")  # an edge's ends, then their roots
        past_end, one_is_older = Signal(), Signal()
        no_basins = shapes.capacity.guard and self.basins == 0  # every point had a mark
        m.d.sync += [self.write.en.eq(0), past_end.eq((basin == self.basins) | no_basins), one_is_older.eq(one < other)]
        m.d.comb += self.records.addr.eq(basin)
        is_root, kept = Signal(), Signal()  # of `basin`; a root that is kept starts a cluster
        writing_label, at_capacity = Signal(), Signal()
        m.d.sync += at_capacity.eq(self.clusters == shapes.capacity.clusters)
        m.d.sync += [writing_label.eq(0), self.assigned.valid.eq(writing_label & ~self.write.data.all())]
        m.d.sync += assign(self.assigned, basin=self.write.addr, label=self.write.data, fresh=is_root)

        def set_parent(child: Value, parent: Value, then: str) -> None:
            """And go on to the next basin."""
            m.d.sync += [*assign(self.write, en=1, addr=child, data=parent), basin.eq(basin + 1)]
            m.next = then

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [basin.eq(0), self.clusters.eq(0), self.full.eq(0)]
                m.next = "Part"
                with m.If(self.coverage):
                    m.next = "Basin"

            with after(m, "Part", FLAG_LATENCY):
                with m.If(past_end):
                    m.d.sync += basin.eq(1)  # the oldest basin never lost a merge, so it has no edge
                    m.next = "Edge"
                with m.Else():
                    set_parent(basin, basin, "Part")
            with after(m, "Edge", FLAG_LATENCY):
                m.d.comb += self.records.en.eq(1)
                m.next = "Ends"
                with m.If(past_end):
                    m.d.sync += basin.eq(0)
                    m.next = "Basin"
            with shapes.after_basin_read(m, "Ends"):
                m.d.sync += [one.eq(self.records.data.edge[0]), other.eq(self.records.data.edge[1])]
                m.next = "One root"
            with call(m, "One root", self.find, basin=one):
                m.d.sync += one.eq(self.root)
                m.next = "Other root"
            with call(m, "Other root", self.find, basin=other):
                m.d.sync += other.eq(self.root)
                m.next = "Unite"
            with after(m, "Unite", FLAG_LATENCY):
                set_parent(Mux(one_is_older, other, one), Mux(one_is_older, one, other), "Edge")

            # A parent is always older than its child, so it already holds its label.
            with after(m, "Basin", FLAG_LATENCY):
                m.d.comb += [*assign(self.parents, en=1, addr=basin), self.records.en.eq(1)]
                m.next = "Parent"
                with m.If(past_end):
                    m.next = "Done"
            with shapes.after_basin_read(m, "Parent"):
                m.d.comb += assign(self.parents, en=1, addr=self.parents.data)
                m.d.sync += is_root.eq(self.parents.data == basin)
                m.d.sync += kept.eq(~self.coverage | (self.records.data.sums.points == 0))
                m.next = "Label"
            with shapes.after_basin_read(m, "Label"):
                set_parent(basin, Mux(is_root, Mux(kept, self.clusters, -1), self.parents.data), "Basin")
                m.d.sync += [self.clusters.eq(self.clusters + (is_root & kept)), writing_label.eq(1)]
                with m.If(is_root & kept & at_capacity):
                    m.d.sync += [self.full.eq(1), writing_label.eq(0)]
                    m.next = "Done"
            finish(m, self.job)
        return m
