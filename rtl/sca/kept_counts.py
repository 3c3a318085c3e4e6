"""A copy of the cells' counts, for the options that need them after the flood."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..block import Block, Job, assign, call, finish, job
from ..deep_ram import DeepRAM, look_up
from ..pipeline import Scan
from ..ram import MemoryPort
from .shapes import Shapes, points_in


class KeptCounts(Block):
    """The flood writes basins over the counts. Records need them after that, and so does a next fit that fades them."""

    job: Job  # before the flood: copy them, at one per clock
    cells: Signal  # in the lattice
    persisting: Signal  # the stop is not the paper's
    read_cell: MemoryPort  # to the cell store
    counts: MemoryPort  # each cell's, `Shapes.kept_latency` clocks later

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "cells": In(shapes.cells),
                "persisting": In(1),
                "read_cell": Out(shapes.cell_reads),
                "counts": In(shapes.kept_reads),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes = self._shapes
        m.submodules.counts = counts = DeepRAM(shapes.capacity.count_bits, shapes.padded_cells)
        wiring.connect(m, wiring.flipped(self.counts), counts.read)
        m.submodules.scan = scan = Scan(shapes.padded_cells)
        p = scan.pipeline(m, "copy")
        p.step(count=points_in(look_up(p, m, self.read_cell, shapes.cell_latency, p.index), self.persisting))
        m.d.comb += assign(counts.write, en=p.valid, addr=p.index, data=p.count)
        m.d.sync += scan.draining.eq(scan.valid | p.busy)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.next = "Copy"
            with call(m, "Copy", scan.job, count=self.cells):
                m.next = "Done"
            finish(m, self.job)
        return m
