"""Counts the points of each basin, and then of each cluster."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ...block import Block, Notice, assign
from ...deep_ram import DeepRAM, look_up
from ...pipeline import Pipeline
from ...ram import RAM
from ..shapes import POINTS_BITS, Shapes


class Tally(Block):
    """Both kinds of notice share one pipeline and one adder, with no forwarding. So the flooder waits while it is
    `busy`; the label assigner is slow enough by itself, as it reads two parents for each basin.
    """

    joined: Notice  # adds a cell's points to its basin
    assigned: Notice  # adds a basin's points to its cluster
    busy: Signal  # an item is still under way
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
        points = look_up(p, m, basins.read, shapes.basin_latency, p.basin)
        # A `fresh` sum starts from 0, so neither memory has to be cleared.
        p.step(points=Mux(p.fresh & ~p.to_cluster, 0, points))
        size = sizes.watch(Mux(p.valid, p.label, self.cluster))
        for _ in range(RAM.READ_LATENCY):
            p.step()
        p.step(more=Mux(p.to_cluster, Mux(p.fresh, 0, size), p.count))
        p.step(points=p.points + p.more)

        m.d.comb += assign(basins.write, en=p.valid & ~p.to_cluster, addr=p.basin, data=p.points)
        with m.If(p.valid & p.to_cluster):
            sizes.write(p.label, p.points)
        m.d.comb += self.size.eq(size)
        m.d.sync += self.busy.eq(p.busy)
        return m
