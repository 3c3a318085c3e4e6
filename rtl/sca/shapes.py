"""The shapes and interfaces that the core's blocks share, for one capacity."""

from enum import Enum
from typing import Any

from amaranth import Cat, Const, Value
from amaranth.lib import data, stream

from ...reference.sca.capacity import SCACapacity
from ...reference.sca.settings import COVERAGE_STEPS
from ...reference.sca.stops import COLD_KEY
from ..block import job, notice
from ..deep_ram import DeepRAM, choice_latency
from ..ram import reads, writes
from ..registers import Access, signature_of
from ..unpacker import row_layout
from .registers import register_table

STEP_BITS = COVERAGE_STEPS.bit_length()
COLD = 2**STEP_BITS - 1  # the step of a cell that has not turned hot
QUEUED = COLD - 1  # the step of a cold cell that the enlargement has reached


class Flood(Enum):
    """What the flooder does with the queue."""

    PERSIST = 0  # take every cell, merging and enlarging
    COVER = 1  # take the hot cells, merging, until the coverage is reached
    ENLARGE = 2  # spread the queued cells' basins over all others


class Shapes:
    """One word per cell serves every phase, since a cell never needs two of its forms at once:

    | form | `source` | body |
    |---|---|---|
    | occupied | 1 | its count; the temperature is the highest |
    | empty | 0 | temperature, and the step at which it turned hot |
    | taken | 0 | its basin and key |

    `first` has a bit for each axis on which the cell has no lower neighbour. After a fit, a word holds
    `labels` instead. The cells form a group for each point lane, by the lowest bits of their addresses.
    """

    def __init__(self, capacity: SCACapacity) -> None:
        self.capacity = capacity
        axes, groups = capacity.features, capacity.point_lanes
        self.settings = signature_of(register_table(capacity), Access.SETTING)
        self.rows = stream.Signature(row_layout(axes, capacity.input_bits, capacity.user_bits, groups))
        self.places = capacity.rows * capacity.lanes  # the cells, and the padding of their last row
        self.address, self.cells = range(self.places), range(self.places + 1)
        self.basin, self.basins = range(capacity.basins), range(capacity.basins + 1)
        self.key = range(COLD_KEY + 1)
        self.geometry = data.StructLayout({"cells": self.cells, "strides": data.ArrayLayout(self.address, axes)})

        empty = data.StructLayout({"taken": 1, "step": STEP_BITS, "heat": capacity.temperature_bits})
        taken = data.StructLayout({"taken": 1, "key": self.key, "basin": self.basin})
        body = data.UnionLayout({"count": capacity.count_bits, "empty": empty, "taken": taken})
        self.cell = data.StructLayout({"first": axes, "source": 1, "body": body})
        self.label = range(capacity.clusters)
        labels = data.ArrayLayout(self.label, groups)
        self.word = data.UnionLayout({"cell": self.cell, "labels": labels})
        self.cell_reads, self.cell_writes = reads(self.places, self.cell), writes(self.places, self.cell)
        self.group_bits, self.group_places = groups.bit_length() - 1, self.places // groups
        self.group_reads, self.group_writes = reads(self.group_places, self.word), writes(self.group_places, self.word)
        self.located = notice(addresses=data.ArrayLayout(self.address, groups), present=groups, last=1, torn=1)
        self.labelled = data.StructLayout({"labels": labels, "present": groups, "void": groups, "last": 1})
        self.row_latency = 1 + DeepRAM.latency_of(capacity.rows)
        self.group_latency = self.row_latency + choice_latency(capacity.lanes // groups)
        self.cell_latency = self.group_latency + (choice_latency(groups) if groups > 1 else 0)
        self.queue_reads = reads(self.places, self.address)
        self.queue_writes = writes(self.places, self.address)

        # A root's row holds its sums. Once it loses a merge, the row holds that merge's edge instead.
        self.score = 32 + COLD_KEY.bit_length()
        sums = data.StructLayout({"points": 32, "moment": self.score})
        self.record = data.UnionLayout({"sums": sums, "edge": data.ArrayLayout(self.basin, 2)})
        self.record_reads = reads(capacity.basins, self.record)
        self.record_writes = writes(capacity.basins, self.record)
        # A basin's parent; in the end, its label, or all ones for none.
        self.parent = max(capacity.basins - 1, capacity.clusters).bit_length()
        self.parent_reads, self.parent_writes = (
            reads(capacity.basins, self.parent),
            writes(capacity.basins, self.parent),
        )
        self.basin_latency = DeepRAM.latency_of(capacity.basins)
        self.find = job(basin=self.basin)
        self.taken = notice(basin=self.basin, count=capacity.count_bits, fresh=1)
        self.named = notice(basin=self.basin, label=self.label, fresh=1)

        others = data.ArrayLayout(self.basin, 2 * axes)
        arrival = {"basin": self.basin, "fresh": 1, "source": 1, "count": capacity.count_bits, "key": self.key}
        self.arrival = data.StructLayout(arrival | {"others": others, "meets": 2 * axes})
        self.offer = data.StructLayout({"basin": self.basin, "precedence": self.basin, "score": self.score})


def empty_cell(first: Any, step: Any, heat: Any = 0) -> Value:
    """The bits of a cell that is neither a source nor taken."""
    return Cat(first, Const(0, 2), (Const(0, STEP_BITS) | step)[:STEP_BITS], heat)


def is_taken(cell: Any) -> Value:
    return ~cell.source & cell.body.taken.taken
