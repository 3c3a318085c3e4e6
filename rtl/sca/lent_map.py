"""The cell store in its last role: as the memory of the fit's table."""

from typing import Any

from amaranth import Array, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..block import Block, assign
from ..deep_ram import look_up
from ..labellers.cell_map import MapReads, map_reads
from ..labellers.cell_map_memory import CellMapReadback
from ..pipeline import Pipeline
from ..ram import MemoryPort
from ..table_port import TablePort, table_port
from .registers import table_capacity
from .shapes import Shapes


class LentMap(Block):
    """Shows the map that `MapWriter` left in the cell store as a `CellMapMemory` would, but for reading only.

    Each point lane reads its own slice's copy. The table port borrows the first lane, while no frame is labelled.
    """

    reads: MapReads  # from the labeller; a label follows its address by `latency_of(shapes)` clocks
    port: TablePort  # from the host
    features: Signal  # the axes in use
    lattice: data.View  # its sizes and strides
    cells: Signal  # in that lattice
    slices: list[MemoryPort]  # to the cell store

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, capacity = shapes, shapes.capacity
        super().__init__(
            {
                "reads": In(map_reads(table_capacity(capacity))),
                "port": In(table_port()),
                "features": In(range(capacity.features + 1)),
                "lattice": In(shapes.lattice),
                "cells": In(shapes.cells),
                "slices": Out(shapes.slice_reads).array(capacity.point_lanes),
            }
        )

    @staticmethod
    def latency_of(shapes: Shapes) -> int:
        return shapes.slice_latency + 1  # and a stage picks the label from its word

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, bits, labeller = self._shapes, self._shapes.slice_bits, self.reads.cells
        m.submodules.readback = readback = CellMapReadback(table_capacity(shapes.capacity), self.latency_of(shapes))
        wiring.connect(m, wiring.flipped(self.port), readback.port)
        m.d.comb += [
            *assign(readback, features=self.features, lattice=self.lattice),
            self.reads.lattice.eq(self.lattice),
        ]
        host = readback.cell
        m.d.comb += host.data.eq(labeller.data[0])

        for lane, port in enumerate(self.slices):
            asking, cell = labeller.en, labeller.addr[lane]
            if lane == 0:
                asking, cell = asking | host.en, Mux(host.en, host.addr, cell)
            p = Pipeline(m, f"lane{lane}_", asking, cell=cell)
            word = look_up(p, m, port, shapes.slice_latency, cell[bits:])
            label = Value.cast(Array(word.labels)[p.cell[:bits]])
            if lane == 0:  # an image's last word can reach past the lattice, into cells that were never written
                label = Mux(p.cell < self.cells, label, 0)
            p.step(label=label)
            m.d.comb += labeller.data[lane].eq(p.label)
        return m
