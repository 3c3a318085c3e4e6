"""Fills the queue from the lattice: the hot cells in key order, or the cells of the kept clusters."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ...reference.sca.basins import SOURCE_KEY
from ..arithmetic import logarithm
from ..block import Block, assign, finish, job, register
from ..deep_ram import look_up
from ..pipeline import Pipeline, Scan
from ..sorting import CountingSort
from .shapes import COLD, STEP_BITS, Shapes, empty_cell, is_taken

_KEYS = 2**STEP_BITS


def source_key(p: Pipeline, count: Any) -> Any:
    """Add stages to `p` that give an occupied cell's key."""
    logarithm(p, "log", count, fraction_bits=2)
    return (SOURCE_KEY - p.log)[: SOURCE_KEY.bit_length()]


class Sorter(Block):
    """`sort` is a counting sort: two clocks per cell. `keep` queues the cells whose basins have a label,
    and makes all others cold: one clock per cell. Either leaves the queue's `length`.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job(keep=1)),
                "cells": In(shapes.cells),
                "coverage": In(1),
                "steps": In(STEP_BITS),
                "read": Out(shapes.cell_reads),
                "write": Out(shapes.cell_writes),
                "names": Out(shapes.parent_reads),
                "queue": Out(shapes.queue_writes),
                "length": Out(shapes.cells),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes = self._shapes
        m.submodules.scan = scan = Scan(max(shapes.places, _KEYS))
        sort, keeping = CountingSort(m, shapes.cells), Signal()
        m.d.comb += self.length.eq(sort.total)
        keys = register(range(_KEYS + 1), "keys")
        m.d.sync += [keys.eq(self.steps + SOURCE_KEY + 1), self.queue.en.eq(0), self.write.en.eq(0)]

        p = scan.pipeline(m, "sort")
        cell = look_up(p, m, self.read, shapes.cell_latency, p.index)
        p.step(cell=cell)
        k = Pipeline(m, "keep", p.valid & keeping, index=p.index, first=p.cell.first, taken=is_taken(p.cell))
        name = look_up(k, m, self.names, shapes.basin_latency, p.cell.body.taken.basin)
        k.step(kept=k.taken & ~name.all())
        with m.If(k.valid):
            m.d.sync += [
                *assign(self.queue, en=k.kept, addr=self.length, data=k.index),
                sort.total.eq(sort.total + k.kept),
            ]
            m.d.sync += assign(self.write, en=~k.kept, addr=k.index, data=empty_cell(k.first, COLD))

        step = p.cell.body.empty.step
        p.keep(~keeping & (~sort.per_item | p.cell.source | (step != COLD)))
        p.let(source=p.cell.source, by_step=(Mux(p.cell.source, 0, step) + SOURCE_KEY)[:STEP_BITS])
        by_count = source_key(p, p.cell.body.count)
        p.step(key=Mux(sort.per_item, Mux(p.source & ~self.coverage, by_count, p.by_step), p.index[:STEP_BITS]))
        place = sort.count(p, p.key, _KEYS)
        with m.If(p.valid & sort.placing):
            m.d.sync += assign(self.queue, en=1, addr=place, data=p.index)
        m.d.sync += scan.draining.eq(scan.valid | p.busy | k.busy)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                sort.rewind()
                m.d.sync += keeping.eq(self.job.keep)
                m.next = "Clear"
                with m.If(self.job.keep):
                    m.next = "Place"
            sort.states(scan, keys=keys, items=self.cells)
            finish(m, self.job)
        return m
