"""Counts the points of each basin, and then of each cluster."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ...block import Block, Notice, assign
from ...deep_ram import DeepRAM
from ...pipeline import Pipeline
from ...ram import RAM
from ..shapes import POINTS_BITS, Shapes


class Tally(Block):
    """Both kinds of notice share one pipeline and one adder, with no forwarding. So the flooder waits while it is
    `busy`; the label assigner is slow enough by itself, as it reads two parents for each basin.
    """

    joined: Notice  # adds a cell's points to its basin
    assigned: Notice  # adds a basin's points to its cluster
    busy: Signal  # a notice that the flooder decided on now would read too early
    cluster: Signal  # selects one
    size: Signal  # the points of `cluster`, `RAM.READ_LATENCY` clocks later

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "joined": In(shapes.joined),
                "assigned": In(shapes.assigned),
                "busy": Out(1),
                "cluster": In(shapes.label),
                "size": Out(POINTS_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, joined, assigned = self._shapes, self.joined, self.assigned
        m.submodules.basins = basins = DeepRAM(POINTS_BITS, shapes.capacity.basins)
        sizes = RAM(m, "sizes", POINTS_BITS, shapes.capacity.clusters)

        p = Pipeline(m, "tally", joined.valid | assigned.valid, to_cluster=assigned.valid)
        p.let(count=joined.count, label=assigned.label)
        p.step(
            basin=Mux(assigned.valid, assigned.basin, joined.basin),
            fresh=Mux(assigned.valid, assigned.fresh, joined.fresh),
        )
        m.d.comb += assign(basins.read, en=p.valid, addr=p.basin)
        for _ in range(shapes.basin_latency - RAM.READ_LATENCY):
            p.step()
        size = sizes.watch(Mux(p.valid, p.label, self.cluster))  # it comes with the basin's points
        p.step()
        # The three stages that are left take no longer than `busy`, the flooder and the first stage do.
        m.d.sync += self.busy.eq(p.busy)
        p.step()
        # A `fresh` sum starts from 0, so neither memory has to be cleared.
        p.step(
            points=Mux(p.fresh & ~p.to_cluster, 0, basins.read.data),
            more=Mux(p.to_cluster, Mux(p.fresh, 0, size), p.count),
        )
        p.step(points=p.points + p.more)

        m.d.comb += assign(basins.write, en=p.valid & ~p.to_cluster, addr=p.basin, data=p.points)
        with m.If(p.valid & p.to_cluster):
            sizes.write(p.label, p.points)
        m.d.comb += self.size.eq(size)
        return m
