"""Fills the queue from the lattice: the hot cells in key order, or the cells of the kept clusters."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ....reference.sca.basins import COLD_KEY, SOURCE_KEY
from ...arithmetic import logarithm
from ...block import Block, Job, assign, finish, job, register, select
from ...deep_ram import look_up
from ...pipeline import Pipeline, Scan
from ...ram import MemoryPort
from ...sorting import CountingSort
from ..shapes import STEP_BITS, Shapes, is_taken, step_in, warming_cell

_KEYS = 2**STEP_BITS


def source_key(m: Module, p: Pipeline, count: Value, full_count: Value) -> Value:
    """Add stages to `p` that give a source's key. The model is `reference.sca.basins.source_keys`."""
    logarithm(p, "log", count, fraction_bits=2)
    keys = [SOURCE_KEY + 4 * octaves for octaves in range(len(full_count))]
    of_one = register(range(keys[-1] + 1), "key_of_one")  # steady throughout a fit, so it needs no stage
    m.d.sync += of_one.eq(select(list(full_count), keys))
    return (of_one - p.log)[: SOURCE_KEY.bit_length()]


class Sorter(Block):
    """Queues the hot and the occupied cells by key and then by address, with a counting sort: two clocks per cell.

    With `keep`, it queues the cells whose basins have a label instead, and makes all others cold: one clock per cell.
    """

    job: Job  # fill the queue afresh
    cells: Signal  # in the lattice
    coverage: Signal  # all sources have one key
    full_count: Signal  # the fit's
    steps: Signal  # of heat, which bound the keys
    read: MemoryPort  # to the cell store
    write: MemoryPort  # to the same memory as `read`
    labels: MemoryPort  # each basin's, with `keep`
    queue: MemoryPort  # writes it
    length: Signal  # of the queue, from the end of the job on

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job(keep=1)),
                "cells": In(shapes.cells),
                "coverage": In(1),
                "full_count": In(shapes.full_count),
                "steps": In(STEP_BITS),
                "read": Out(shapes.cell_reads),
                "write": Out(shapes.cell_writes),
                "labels": Out(shapes.parent_reads),
                "queue": Out(shapes.queue_writes),
                "length": Out(shapes.cells),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes = self._shapes
        m.submodules.scan = scan = Scan(max(shapes.padded_cells, _KEYS))
        sort, keeping = CountingSort(m, shapes.cells), Signal()
        m.d.comb += self.length.eq(sort.total)
        keys = register(range(_KEYS + 1), "keys")
        m.d.sync += [
            keys.eq(Mux(self.coverage, self.steps + SOURCE_KEY, COLD_KEY) + 1),
            self.queue.en.eq(0),
            self.write.en.eq(0),
        ]

        p = scan.pipeline(m, "sort")
        p.step(cell=look_up(p, m, self.read, shapes.cell_latency, p.index))
        kept = self._keep(m, p, keeping, sort.total)

        # The sort's passes run over cells and over keys in turn. In the second kind, the index is the key.
        stamp = p.cell.body.warming.stamp
        p.keep(~keeping & (~sort.per_item | p.cell.source | stamp.any()))
        p.step(source=p.cell.source, hot_step=Mux(p.cell.source, 0, step_in(stamp, ~self.coverage)))
        p.let(by_step=Mux(p.source | p.hot_step.any(), p.hot_step + SOURCE_KEY, COLD_KEY)[:STEP_BITS])
        by_count = source_key(m, p, p.cell.body.count, self.full_count)
        p.step(key=Mux(sort.per_item, Mux(p.source & ~self.coverage, by_count, p.by_step), p.index[:STEP_BITS]))
        position = sort.count(p, p.key, _KEYS)
        with m.If(p.valid & sort.placing):
            m.d.sync += assign(self.queue, en=1, addr=position, data=p.index)
        m.d.sync += scan.draining.eq(scan.valid | p.busy | kept.busy)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                sort.rewind()
                m.d.sync += keeping.eq(self.job.keep)
                m.next = "Clear"
                with m.If(self.job.keep):
                    m.next = "Place"  # only the sort's last pass over the cells
            sort.states(scan, keys=keys, items=self.cells)
            finish(m, self.job)
        return m

    def _keep(self, m: Module, cells: Pipeline, keeping: Signal, length: Signal) -> Pipeline:
        """The branch of `cells` that serves `keep`."""
        cell = cells.cell
        p = Pipeline(m, "keep", cells.valid & keeping, index=cells.index, first=cell.first, taken=is_taken(cell))
        label = look_up(p, m, self.labels, self._shapes.basin_latency, cell.body.taken.basin)
        p.step(kept=p.taken & ~label.all())
        with m.If(p.valid):
            m.d.sync += [*assign(self.queue, en=p.kept, addr=length, data=p.index), length.eq(length + p.kept)]
            m.d.sync += assign(self.write, en=~p.kept, addr=p.index, data=warming_cell(p.first))
        return p
