"""Turns the lattice into the fit's table."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ...block import Block, Job, Notice, assign, call, finish, job, register
from ...deep_ram import look_up
from ...pipeline import Scan
from ...ram import MemoryPort
from ..reach import Reach
from ..shapes import Shapes


class MapWriter(Block):
    """Writes the cell map over the cells, at one cell per clock: from each cell to its basin, and on to its label.

    The cells at one place of all slices give one word of labels. That is written to the same place of every slice,
    so it replaces only cells that have been read, and each slice ends with a whole copy of the map.
    """

    job: Job  # for a lattice of `cells`
    read: MemoryPort  # to the cell store
    labels: MemoryPort  # each basin's
    guarded: Signal  # the fit has a `max_distance`
    far: MemoryPort  # whether a cell then gets −1
    write: MemoryPort  # to every slice at once
    mapped: Notice  # each cell, with its cluster however far it is

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job(cells=shapes.cells)),
                "read": Out(shapes.cell_reads),
                "labels": Out(shapes.parent_reads),
                "guarded": In(1),
                "far": Out(shapes.far_reads),
                "write": Out(shapes.slice_writes),
                "mapped": Out(shapes.mapped),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, bits, word = self._shapes, self._shapes.slice_bits, self.write.data.labels
        m.submodules.scan = scan = Scan(shapes.padded_cells)
        count = register(shapes.cells, "count")  # up to the end of the last word
        m.d.sync += count.eq((self.job.cells + len(word) - 1) >> bits << bits)

        p = scan.pipeline(m, "map")
        cell = look_up(p, m, self.read, shapes.cell_latency, p.index)
        p.step(basin=cell.body.taken.basin, first=cell.first, inside=p.index < self.job.cells)
        label = look_up(p, m, self.labels, shapes.basin_latency, p.basin)
        m.d.sync += assign(self.mapped, valid=p.valid & p.inside, address=p.index, first=p.first, label=label)
        if shapes.capacity.guard:
            p.step(label=label)
            far = look_up(p, m, self.far, Reach.latency_of(shapes), p.index)
            label = Mux(self.guarded & far, -1, p.label)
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
