"""The cell map labeller: a point's label is one read of the cell that holds it."""

from typing import Any, Protocol

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...reference.labeller_capacity import LabellerCapacity
from ..block import assign
from ..bundles import points_of
from ..deep_ram import look_up
from ..pipeline import Pipeline, latency_of
from ..ram import MemoryPort
from .binner import lattice_layout, locate
from .ports import Labeller, is_mark


class MapReads(Protocol):
    """The ports of `map_reads`."""

    lattice_of: Signal  # a table's number
    lattice: data.View  # that table's shape, in the same clock
    cells_of: Signal  # the table that `cells` read in this clock
    cells: MemoryPort  # `addr` has a cell's address for each point lane, and `data` later their labels


def map_reads(capacity: LabellerCapacity) -> wiring.Signature:
    """How the labeller reads its table."""
    addresses = data.ArrayLayout(range(capacity.cells), capacity.point_lanes)
    labels = data.ArrayLayout(capacity.label_bits, capacity.point_lanes)
    return wiring.Signature(
        {
            "lattice_of": Out(range(capacity.tables)),
            "lattice": In(lattice_layout(capacity.features, capacity.cells, capacity.guard)),
            "cells_of": Out(range(capacity.tables)),
            "cells": Out(wiring.Signature({"en": Out(1), "addr": Out(addresses), "data": In(labels)})),
        }
    )


class CellMapLabeller(Labeller):
    """Takes a point in every clock and lane, and labels it exactly `latency` clocks later. The model is `CellMap`.

    A cell's label must come `read_latency` clocks after its address. Without `top_cell`, no lattice may have one.
    """

    reads: MapReads  # to a `CellMapMemory`, or to a learner's own cells

    def __init__(self, capacity: LabellerCapacity, read_latency: int, top_cell: bool = True) -> None:
        super().__init__(capacity, reads=Out(map_reads(capacity)))
        self._read_latency, self._top_cell = read_latency, top_cell
        self.latency = self.under_way = latency_of(self._build)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p, labels = self._build(m), self.reads.cells.data
        m.d.comb += assign(self.labels, valid=p.valid, labels=labels)
        if self.capacity.guard:
            m.d.comb += self.labels.outliers.eq(p.marked | Cat(label.all() for label in labels))
        return m

    def _build(self, m: Module) -> Pipeline:
        capacity, reads = self.capacity, self.reads
        m.d.comb += [self.rows.ready.eq(1), reads.lattice_of.eq(self.table)]
        lanes = []
        for lane, words in enumerate(points_of(self.rows.payload)):
            # The lanes of a bundle keep in step, though only the first can have more than two axes.
            words = [*words, *[Const(0, capacity.input_bits)] * capacity.features][: capacity.features]
            lanes.append(Pipeline(m, f"lane{lane}_", self.rows.valid, table=self.table))
            if capacity.guard:
                lanes[-1].let(marks=Cat(map(is_mark, words)) & reads.lattice.guarded)
            locate(lanes[-1], words, reads.lattice, capacity.input_bits, capacity.cells, self._top_cell)
        p = lanes[0]
        if capacity.guard:
            p.let(marked=Cat(lane.marks.any() for lane in lanes))
        m.d.comb += reads.cells_of.eq(p.table)
        look_up(p, m, reads.cells, self._read_latency, Cat(lane.cell for lane in lanes))
        return p
