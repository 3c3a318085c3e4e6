"""Cases for `block_bench`: what the blocks of the sparse learner meet in a fitted model's job."""

from collections import Counter
from typing import Any

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.stream import Interface, Signature
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from ...reference import SCA
from ...reference.tables.cell_sets import Neighbours, SortedCells, distinct
from ...reference.tables.hashing import INNER_AXES
from ...reference.tables.sparse_cells import OUTSIDE
from ...rtl.block import Block, Job, Notice, assign, job, notice
from ...rtl.labellers.sparse.hash_table import HashTable
from ...rtl.sparse.shapes import Shapes
from ...rtl.sparse.union_find import UnionFind
from ...rtl.sparse.updater import Change, Updater
from .bench import Bench
from .cases import STALLED_CLOCKS, Case, bits_of, block_bench, notices


class _CountingRig(Block):
    """An updater and its table, which count cells."""

    clear: Job
    cells: Interface
    counted: Notice  # each cell's `way`, as a bit, and its `count` so far

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, capacity = shapes, shapes.capacity
        counted = notice(way=capacity.ways, count=capacity.count_bits)
        super().__init__({"clear": In(job()), "cells": In(Signature(shapes.layout.cell)), "counted": Out(counted)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.table = table = HashTable(self._shapes.layout)
        m.submodules.updater = updater = Updater(self._shapes)
        wiring.connect(m, updater.probes, table.probes)
        wiring.connect(m, updater.write, table.write)
        m.d.comb += [table.clear.go.eq(self.clear.go), self.clear.done.eq(table.clear.done), table.holds_cells.eq(1)]
        m.d.comb += [updater.change.eq(Change.COUNT), self.cells.ready.eq(1)]
        m.d.comb += [updater.request.valid.eq(self.cells.valid), updater.request.entry.cell.eq(self.cells.payload)]
        m.d.comb += assign(
            self.counted, valid=updater.result.valid, way=updater.result.way, count=updater.result.payload
        )
        return m


def updater_bench(model: SCA, X: NDArray[Any]) -> Bench:
    """The way and the count of every point's cell: in the frame's order, and then with equal cells together."""
    capacity = model.core_capacity()
    rig, hashing, cases = _CountingRig(Shapes(capacity)), capacity.hashing, []
    frame = model.axes_.cells_of(model.quantiser_.scale(X), capacity.input_bits)
    frame = np.pad(frame[frame[:, 0] != OUTSIDE], ((0, 0), (0, capacity.features - X.shape[1])))
    for cells in (frame, frame[np.lexsort(frame.T)]):
        numbers, counts = np.empty(len(cells), np.int64), Counter[int]()
        ways = hashing.ways_taken(hashing.homes_of_cells(distinct(cells, numbers).cells))
        if ways is None:
            continue
        counted = []
        for number in numbers.tolist():
            counts[number] += 1
            counted.append([1 << ways[number], min(counts[number], capacity.most_count)])
        cases.append(Case(2 * capacity.way_rows + STALLED_CLOCKS, jobs=["clear"]))
        cases.append(
            Case(STALLED_CLOCKS * (len(cells) + 4), send={"cells": bits_of(rig.cells.payload, cells.tolist())})
        )
        cases[-1].expect.append(notices("counted_valid", ["counted_way", "counted_count"], counted))
    return block_bench("updater", rig, cases or [Case(STALLED_CLOCKS)])


class _UnionFindRig(Block):
    """A union-find whose passes are streams. Each waits until the pass before has drained."""

    plants: Interface
    windows: Interface
    visits: Interface
    labelled: Notice  # each block's `label`

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, blocks, colours = shapes, range(shapes.capacity.blocks), shapes.layout.hashing.colours
        window = data.StructLayout({"own": blocks, "numbers": data.ArrayLayout(blocks, colours), "linked": colours})
        streams = {"plants": blocks, "windows": window, "visits": 1}
        ports = {name: In(Signature(payload)) for name, payload in streams.items()}
        super().__init__(ports | {"labelled": Out(notice(label=shapes.table.label_bits))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.union_find = block = UnionFind(self._shapes, lead=1)
        visiting, window = Signal(), self.windows.payload
        with m.If(self.visits.valid & ~block.busy):
            m.d.sync += visiting.eq(1)
        m.d.comb += [self.plants.ready.eq(1), self.windows.ready.eq(block.room), self.visits.ready.eq(visiting)]
        m.d.comb += assign(block.plant, valid=self.plants.valid, block=self.plants.payload)
        m.d.comb += assign(
            block.window, valid=self.windows.valid & block.room, **{n: window[n] for n, _ in window.shape()}
        )
        m.d.comb += [block.visit.valid.eq(self.visits.valid & visiting), block.restart.eq(~visiting)]
        m.d.comb += assign(self.labelled, valid=block.labelled.valid, label=block.labelled.label)
        return m


def union_find_bench(model: SCA, X: NDArray[Any]) -> Bench:
    """The label of every hot block, from links that come in a random order."""
    shapes = Shapes(model.core_capacity())
    rig, colours, random = _UnionFindRig(shapes), shapes.layout.hashing.colours, np.random.default_rng(0)
    hot = model.cells_[model.hot_ & model.status_.fitted]
    block_of, tree = np.empty(len(hot), np.int64), SortedCells(hot)
    blocks = len(distinct(hot >> (np.arange(X.shape[1]) < INNER_AXES).astype(np.uint16), block_of).cells)
    labels = np.zeros(blocks, np.int64)
    labels[block_of] = model.cell_labels_[model.hot_ & model.status_.fitted]

    lower: dict[int, set[int]] = {}
    for own, other in Neighbours(tree, tree, model.axes_.circles):
        for high, low in zip(block_of[own].tolist(), block_of[other].tolist(), strict=True):
            lower.setdefault(high, set()).update([low] * (low < high))
    windows = [
        {"own": high, "numbers": lows[first : first + colours], "linked": 2 ** len(lows[first : first + colours]) - 1}
        for high in random.permutation(blocks).tolist()
        for lows in [sorted(lower[high])]
        for first in range(0, len(lows), colours)
    ]
    limit = STALLED_CLOCKS * (blocks + colours * len(windows) + 4)
    cases = [
        Case(limit, send={"plants": list(range(blocks))}),
        Case(limit, send={"windows": bits_of(rig.windows.payload, windows)}),
        Case(
            limit,
            send={"visits": [0] * blocks},
            expect=[notices("labelled_valid", ["labelled_label"], labels[:, None])],
        ),
    ]
    return block_bench("union-find", rig, cases)


BENCHES = {"updater": updater_bench, "union-find": union_find_bench}
