"""Counts the points of each basin, and then of each cluster."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib.wiring import In, Out

from ..block import Block, assign
from ..deep_ram import DeepRAM, look_up
from ..pipeline import Pipeline
from ..ram import RAM
from .shapes import Shapes


class Tally(Block):
    """`taken` brings a cell's points to its basin, and `named` a basin's to its cluster. `size` is that of `cluster`.

    `fresh` marks the first of a basin or cluster. No notice may come while it is `busy`, which is for less
    time than the namer takes over a basin.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "taken": In(shapes.taken),
                "named": In(shapes.named),
                "busy": Out(1),
                "cluster": In(shapes.label),
                "size": Out(32),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, taken, named = self._shapes, self.taken, self.named
        m.submodules.basins = basins = DeepRAM(32, shapes.capacity.basins)
        p = Pipeline(m, "tally", taken.valid | named.valid, naming=named.valid, count=taken.count, label=named.label)
        p.step(basin=Mux(named.valid, named.basin, taken.basin), fresh=Mux(named.valid, named.fresh, taken.fresh))
        points = look_up(p, m, basins.read, shapes.basin_latency, p.basin)
        p.step(points=Mux(p.fresh & ~p.naming, 0, points))

        sizes = RAM(m, "sizes", 32, shapes.capacity.clusters)
        size = sizes.watch(Mux(p.valid, p.label, self.cluster))
        m.d.comb += self.size.eq(size)
        p.step()
        p.step()
        p.step(more=Mux(p.naming, Mux(p.fresh, 0, size), p.count))
        p.step(points=p.points + p.more)
        m.d.comb += assign(basins.write, en=p.valid & ~p.naming, addr=p.basin, data=p.points)
        m.d.sync += self.busy.eq(p.busy)
        with m.If(p.valid & p.naming):
            sizes.write(p.label, p.points)
        return m
