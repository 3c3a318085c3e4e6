"""Gives the labelled cells to the loop of `refine="kmeans"`, as often as it asks."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..block import Block, assign, call, finish
from ..deep_ram import look_up
from ..kmeans.shapes import Walk, walk
from ..pipeline import Pipeline, Scan
from ..ram import MemoryPort, reads
from .cell_items import CellItems
from .lent_map import LentMap
from .shapes import Shapes


class CellWalker(Block):
    """Reads each cell's label from the finished map, at up to a cell per clock, and has `CellItems` do the rest."""

    walk: Walk  # every cell in address order; an empty one has no weight
    sizes: data.View  # the cells on each axis
    cells: Signal  # in all
    labels: MemoryPort  # to the map, which answers after `LentMap.latency_of` clocks
    counts: MemoryPort  # to `KeptCounts`

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "walk": In(walk(shapes.tallies)),
                "sizes": In(shapes.sizes),
                "cells": In(shapes.cells),
                "labels": Out(reads(shapes.padded_cells, shapes.label)),
                "counts": Out(shapes.kept_reads),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, shapes, items = Module(), self._shapes, self.walk.items
        m.submodules.itemiser = itemiser = CellItems(shapes)
        m.submodules.scan = scan = Scan(shapes.padded_cells)
        wiring.connect(m, itemiser.counts, wiring.flipped(self.counts))
        m.d.sync += itemiser.sizes.eq(self.sizes)
        m.d.comb += [scan.advance.eq(self.walk.room), self.walk.asking.eq(scan.valid & self.walk.room)]

        p = Pipeline(m, "cell", self.walk.asking, address=scan.index)
        p.step()
        label = look_up(p, m, self.labels, LentMap.latency_of(shapes), p.address)
        m.d.comb += assign(itemiser.mapped, valid=p.valid, address=p.address, label=label)
        m.d.comb += assign(items, end=1, **{name: getattr(itemiser.items, name) for name in shapes.items.members})
        m.d.sync += scan.draining.eq(scan.valid | p.busy | itemiser.busy)

        with m.FSM():
            with m.State("Idle"), m.If(self.walk.go):
                m.next = "Measure"
            with call(m, "Measure", itemiser.job):
                m.next = "Walk"
            with call(m, "Walk", scan.job, count=self.cells):
                m.next = "Done"
            finish(m, self.walk)
        return m
