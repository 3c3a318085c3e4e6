"""The words, interfaces and latencies that the learner's blocks share, for one capacity.

The terms of all those blocks:

| term | meaning |
|---|---|
| source | a *full* cell: one with the fit's *full count* of points or more. It stays at the highest temperature |
| key | a cell's place in the flood: fuller sources first, then other cells by the step at which they turned hot |
| queue | the cells in the order in which the flood takes them |
| ring | the cells that the ring before adds to the queue. The sorted queue is ring 0 |
| rim | the first and the last word of each axis, where readings beyond the range saturate |
| taken | a cell that has joined a basin |
| root | the oldest of a set of merged basins, which stands for them all |
| lane | one of the `lanes` cells that are heated together. Each lane has a memory of its own |
| row | a cell of each lane: `lanes` cells in address order |
| slice | the cells whose addresses are equal modulo `point_lanes`. Each slice has ports of its own |
| place | a cell's address within its slice |
"""

from contextlib import AbstractContextManager

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream

from ...reference.sca.basins import COLD_KEY, SOURCE_KEY
from ...reference.sca.capacity import SCACapacity
from ...reference.sca.reach import DISTANCE_BITS
from ...reference.sca.settings import COVERAGE_STEPS, MAX_CELLS, PERSISTENCE_STEPS
from ...reference.sca.sources import MOST_FULL_COUNT
from ..block import after, job, notice
from ..deep_ram import DeepRAM, choice_latency
from ..labellers.binner import lattice_layout
from ..ram import reads, writes
from ..registers import Access, signature_of
from ..statistics import TallySizes
from ..unpacker import row_layout
from .registers import register_table, table_capacity

STEP_BITS = COVERAGE_STEPS.bit_length()
SHORT_STEP_BITS = PERSISTENCE_STEPS.bit_length()
assert MOST_FULL_COUNT << SHORT_STEP_BITS <= 2**STEP_BITS
POINTS_BITS = 32  # of a number of points
ROOT_BITS = POINTS_BITS // 2 + 1  # of a power of two near the square root of that
FLAG_LATENCY = 1  # a state machine reads each comparison from a register, a clock behind its operands


class Shapes:
    """One word per cell serves every phase, since a cell never needs two of its forms at once:

    | form | `source` | body |
    |---|---|---|
    | source | 1 | its count; the temperature is the highest |
    | warming | 0 | its temperature and its `stamp` |
    | taken | 0 | its basin and key |

    A stamp is the step at which the cell turned hot, or 0. With the persistence stop, steps are short, and the cell's
    count lies above its step. A cold cell never has its temperature's top bit, so in the flood that means *queued*.

    `first` has a bit for each axis on which the cell has no lower neighbour. After a fit, the words hold the
    cell map instead: each has the `labels` of `point_lanes` cells in address order, and each slice has a whole copy.
    """

    def __init__(self, capacity: SCACapacity) -> None:
        self.capacity = capacity
        axes, slices = capacity.features, capacity.point_lanes
        self.settings = signature_of(register_table(capacity), Access.SETTING)
        self.rows = stream.Signature(row_layout(axes, capacity.input_bits, capacity.user_bits, slices))

        # The lattice.
        self.padded_cells = capacity.rows * capacity.lanes  # the last row is whole
        self.address, self.cells = range(self.padded_cells), range(self.padded_cells + 1)
        self.lattice = lattice_layout(axes, capacity.cells, capacity.guard)  # as the binner needs it
        self.sizes = self.lattice["sizes"].shape
        self.geometry = data.StructLayout({"cells": self.cells, "strides": data.ArrayLayout(self.address, axes)})
        self.sides = 2 * axes  # a cell's neighbours: the slowest axis first, and the lower before the upper
        self.located = notice(addresses=data.ArrayLayout(self.address, slices), present=slices, last=1)

        # A cell's word.
        self.basin, self.basins = range(capacity.basins), range(capacity.basins + 1)
        self.full_count = MOST_FULL_COUNT.bit_length()  # a power of two, and so one-hot
        self.key = range(COLD_KEY + 1)
        self.label, self.clusters = range(capacity.clusters), range(capacity.clusters + 1)
        warming = data.StructLayout({"taken": 1, "stamp": STEP_BITS, "heat": capacity.temperature_bits})
        taken = data.StructLayout({"taken": 1, "key": self.key, "basin": self.basin})
        body = data.UnionLayout({"count": capacity.count_bits, "warming": warming, "taken": taken})
        self.cell = data.StructLayout({"first": axes, "source": 1, "body": body})
        label_bits = table_capacity(capacity).label_bits  # with a guard, all ones is −1
        self.word = data.UnionLayout({"cell": self.cell, "labels": data.ArrayLayout(label_bits, slices)})

        # The cell store's three kinds of port. Each narrower one chooses among the words of the one before.
        row = data.ArrayLayout(self.cell, capacity.lanes)
        self.row_reads = reads(capacity.rows, row)
        self.row_writes = notice(row=range(capacity.rows), lanes=capacity.lanes, cells=row)
        self.row_latency = 1 + DeepRAM.latency_of(capacity.rows)  # the store registers its users' addresses
        self.slice_bits, self.places = slices.bit_length() - 1, self.padded_cells // slices
        self.slice_reads, self.slice_writes = reads(self.places, self.word), writes(self.places, self.word)
        self.slice_latency = self.row_latency + choice_latency(capacity.lanes // slices)
        self.cell_reads, self.cell_writes = reads(self.padded_cells, self.cell), writes(self.padded_cells, self.cell)
        self.cell_latency = self.slice_latency + (choice_latency(slices) if slices > 1 else 0)

        # Before the flood, a guard keeps its distances in the queue's memory.
        self.queue_bits = max((self.padded_cells - 1).bit_length(), DISTANCE_BITS * capacity.guard)
        self.queue_reads = reads(self.padded_cells, self.queue_bits)
        self.queue_writes = writes(self.padded_cells, self.queue_bits)
        self.queue_latency = DeepRAM.latency_of(self.padded_cells)
        self.far_reads = reads(self.padded_cells, 1)

        # A root's record holds Σ count and Σ count · key over its cells. Once it loses a merge, the record
        # holds that merge's edge instead: the two basins that touched.
        self.score_bits = POINTS_BITS + COLD_KEY.bit_length()
        most_moment = 2**POINTS_BITS * SOURCE_KEY + MAX_CELLS * MOST_FULL_COUNT * COLD_KEY  # sources, and the rest
        sums = data.StructLayout({"points": POINTS_BITS, "moment": most_moment.bit_length()})
        self.record = data.UnionLayout({"sums": sums, "edge": data.ArrayLayout(self.basin, 2)})
        self.record_reads = reads(capacity.basins, self.record)
        self.record_writes = writes(capacity.basins, self.record)
        # A basin's parent in the union-find. In the end it gives way to the basin's label, or all ones for none.
        self.parent_bits = max(capacity.basins - 1, capacity.clusters).bit_length()
        self.parent_reads = reads(capacity.basins, self.parent_bits)
        self.parent_writes = writes(capacity.basins, self.parent_bits)
        self.basin_latency = DeepRAM.latency_of(capacity.basins)  # of parents and of records
        self.find = job(basin=self.basin)
        self.judge = job(key=self.key, own=sums, theirs=sums)

        # What the tally hears. `fresh` marks a basin's first cell, or a cluster's first basin.
        self.joined = notice(basin=self.basin, count=capacity.count_bits, fresh=1)
        self.assigned = notice(basin=self.basin, label=self.label, fresh=1)
        # A cell that has just been taken.
        self.arrival = data.StructLayout(
            {
                "basin": self.basin,
                "fresh": 1,  # it started that basin
                "starts_ring": 1,  # it is the first of a ring of the enlargement
                "occupied": 1,  # its count is not 0
                "count": capacity.count_bits,
                "key": self.key,
                "others": data.ArrayLayout(self.basin, self.sides),  # its neighbours' basins
                "meets": self.sides,  # the neighbours that are taken, and by another basin
            }
        )
        # A merge or a root, for the chooser. As a number, an offer ranks by its fields from the last back.
        self.offer = data.StructLayout(
            {"basin": self.basin, "precedence": self.basin, "score": self.score_bits, "clear": 1}
        )

        # The counts that outlive the flood, in a core with records or one that fades.
        self.kept_reads = reads(self.padded_cells, capacity.count_bits)
        self.kept_latency = DeepRAM.latency_of(self.padded_cells)

        # For records: a cell as the map is written, and then as an item of `Statistics`.
        self.mapped = notice(address=self.address, first=axes, label=self.label)
        words = data.ArrayLayout(capacity.input_bits, axes)
        self.items = notice(label=self.label, weight=capacity.count_bits, lows=words, highs=words)
        self.tallies = TallySizes(
            clusters=capacity.clusters,
            features=axes,
            lanes=axes,
            coordinate_bits=capacity.input_bits,
            count_bits=POINTS_BITS,
            weight_bits=capacity.count_bits,
            spans=True,
        )

    def after_basin_read(self, m: Module, state: str, spent: int = 1) -> AbstractContextManager[None]:
        """A state whose body runs when a parent or a record comes that was read `spent` clocks before it began."""
        return after(m, state, self.basin_latency - spent)


def warming_cell(first: ValueLike, stamp: ValueLike = 0, heat: ValueLike = 0) -> Value:
    """The bits of a cell that is neither a source nor taken."""
    source = taken = Const(0, 1)
    return Cat(first, source, taken, (Const(0, STEP_BITS) | stamp)[:STEP_BITS], heat)


def step_in(stamp: Value, persisting: Value) -> Value:
    return Cat(stamp[:SHORT_STEP_BITS], Mux(persisting, 0, stamp[SHORT_STEP_BITS:]))


def count_in(stamp: Value) -> Value:
    """Only with the persistence stop, or before the heat."""
    return stamp[SHORT_STEP_BITS:]


def points_in(cell: data.View, persisting: Value) -> Value:
    """Of a cell that has not been taken. In the paper's heat, only a source has any."""
    return Mux(cell.source, cell.body.count, Mux(persisting, count_in(cell.body.warming.stamp), 0))


def is_taken(cell: data.View) -> Value:
    return ~cell.source & cell.body.taken.taken
