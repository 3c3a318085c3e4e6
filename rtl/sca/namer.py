"""Passes over all basins: offering the roots for a look at the coverage, and naming the clusters."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ..block import Block, after, assign, call, finish, job, register
from .shapes import Shapes


class Census(Block):
    """Offers every root, scored by its points."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "basins": In(shapes.basins),
                "parents": Out(shapes.parent_reads),
                "records": Out(shapes.record_reads),
                "offers": Out(stream.Signature(shapes.offer)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        basin, is_root = register(self._shapes.basin, "basin"), Signal()
        m.d.comb += [self.parents.addr.eq(basin), self.records.addr.eq(basin)]
        m.d.comb += assign(self.offers.payload, basin=basin, precedence=~basin, score=self.records.data.sums.points)
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += basin.eq(self.basins - 1)
                m.next = "Read"
            with m.State("Read"):
                m.d.comb += [self.parents.en.eq(1), self.records.en.eq(1)]
                m.next = "Parent"
            with after(m, "Parent", self._shapes.basin_latency - 1):
                m.d.sync += is_root.eq(self.parents.data == basin)
                m.next = "Offer"
            with m.State("Offer"):
                m.d.comb += self.offers.valid.eq(is_root)
                with m.If(self.offers.ready | ~is_root):
                    m.d.sync += basin.eq(basin - 1)
                    m.next = "Read"
                    with m.If(basin == 0):
                        m.next = "Done"
            finish(m, self.job)
        return m


class Namer(Block):
    """Replaces each basin's parent by its label. Clusters are numbered in the order of their oldest basins.

    With `coverage`, the roots whose records are zero get labels, and the others none. Without, the
    basins are first united afresh along their edges, of which a zeroed one unites nothing.
    """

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
                "clusters": Out(range(shapes.capacity.clusters + 1)),
                "named": Out(shapes.named),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, latency = self._shapes, self._shapes.basin_latency
        basin, one, other = (
            register(shapes.basins, "basin"),
            register(shapes.basin, "one"),
            register(shapes.basin, "other"),
        )
        past_end, is_root, named, older = Signal(), Signal(), Signal(), Signal()
        m.d.sync += [self.write.en.eq(0), past_end.eq(basin == self.basins), older.eq(one < other)]
        m.d.comb += self.records.addr.eq(basin)
        labelled = Signal()
        m.d.sync += [labelled.eq(0), self.named.valid.eq(labelled & ~self.write.data.all())]
        m.d.sync += assign(self.named, basin=self.write.addr, label=self.write.data, fresh=is_root)

        def set_parent(child: Any, parent: Any, then: str) -> None:
            m.d.sync += [*assign(self.write, en=1, addr=child, data=parent), basin.eq(basin + 1)]
            m.next = then

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [basin.eq(0), self.clusters.eq(0)]
                m.next = "Part"
                with m.If(self.coverage):
                    m.next = "Name"
            with after(m, "Part", 1):
                with m.If(past_end):
                    m.d.sync += basin.eq(1)  # the oldest basin never lost a merge, so it has no edge
                    m.next = "Edge"
                with m.Else():
                    set_parent(basin, basin, "Part")
            with after(m, "Edge", 1):
                m.d.comb += self.records.en.eq(1)
                m.next = "Ends"
                with m.If(past_end):
                    m.d.sync += basin.eq(0)
                    m.next = "Name"
            with after(m, "Ends", latency - 1):
                m.d.sync += [one.eq(self.records.data.edge[0]), other.eq(self.records.data.edge[1])]
                m.next = "One root"
            with call(m, "One root", self.find, basin=one):
                m.d.sync += one.eq(self.root)
                m.next = "Other root"
            with call(m, "Other root", self.find, basin=other):
                m.d.sync += other.eq(self.root)
                m.next = "Unite"
            with after(m, "Unite", 1):
                set_parent(Mux(older, other, one), Mux(older, one, other), "Edge")

            # A parent is always older than its child, so it already holds its label.
            with after(m, "Name", 1):
                m.d.comb += [*assign(self.parents, en=1, addr=basin), self.records.en.eq(1)]
                m.next = "Parent"
                with m.If(past_end):
                    m.next = "Done"
            with after(m, "Parent", latency - 1):
                m.d.comb += assign(self.parents, en=1, addr=self.parents.data)
                m.d.sync += is_root.eq(self.parents.data == basin)
                m.d.sync += named.eq(~self.coverage | (self.records.data.sums.points == 0))
                m.next = "Label"
            with after(m, "Label", latency - 1):
                set_parent(basin, Mux(is_root, Mux(named, self.clusters, -1), self.parents.data), "Name")
                m.d.sync += [self.clusters.eq(self.clusters + (is_root & named)), labelled.eq(1)]
            finish(m, self.job)
        return m
