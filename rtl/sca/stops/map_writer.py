"""Turns the lattice into the fit's table."""

from typing import Any

from amaranth import Cat, Module
from amaranth.lib.wiring import In, Out

from ...block import Block, Job, assign, call, finish, job, register
from ...deep_ram import look_up
from ...pipeline import Scan
from ...ram import MemoryPort
from ..shapes import Shapes


class MapWriter(Block):
    """Writes the cell map over the cells, at one cell per clock: from each cell to its basin, and on to its label.

    The cells at one place of all slices give one word of labels. That is written to the same place of every slice,
    so it replaces only cells that have been read, and each slice ends with a whole copy of the map.
    """

    job: Job  # for a lattice of `cells`
    read: MemoryPort  # to the cell store
    labels: MemoryPort  # each basin's
    write: MemoryPort  # to every slice at once

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job(cells=shapes.cells)),
                "read": Out(shapes.cell_reads),
                "labels": Out(shapes.parent_reads),
                "write": Out(shapes.slice_writes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, bits, word = self._shapes, self._shapes.slice_bits, self.write.data.labels
        m.submodules.scan = scan = Scan(shapes.padded_cells)
        count = register(shapes.cells, "count")  # up to the end of the last word
        m.d.sync += count.eq((self.job.cells + len(word) - 1) >> bits << bits)

        p = scan.pipeline(m, "map")
        p.step(basin=look_up(p, m, self.read, shapes.cell_latency, p.index).body.taken.basin)
        label = look_up(p, m, self.labels, shapes.basin_latency, p.basin)
        with m.If(p.valid):
            m.d.sync += word.eq(Cat(*word[1:], label))
        m.d.sync += assign(self.write, en=p.valid & p.index[:bits].all(), addr=p.index[bits:])
        m.d.sync += scan.draining.eq(scan.valid | p.busy)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.next = "Write"
            with call(m, "Write", scan.job, count=count):
                m.next = "Done"
            finish(m, self.job)
        return m
