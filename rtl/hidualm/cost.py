"""What a HiDUALM core costs in resources and in clocks. The LUT weights are fitted to Yosys's results."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reference import HiDUALM
from ...reference.hidualm.capacity import HiDUALMCapacity, core_neighbors
from ...reference.hidualm.ids import THRESHOLD_BITS
from ...reference.hidualm.settings import Settings
from ...reference.max_distance import AUTO
from ...reference.tables import CellMap, Prototypes, Rules
from ...reference.tables.rules import ROW_SEGMENTS
from ..cost import Bounds, Estimate, Intake, Memory, dsps_for, memories_of, points_per_clock, total
from ..labellers.kinds import cell_map_logic, prototype_clocks, prototype_logic
from ..labellers.rules.cost import rules_clocks, walk_logic
from ..labellers.rules.labeller import RING_POINTS
from ..serial import cost as serial
from ..table_port import IMAGE_WORD_BITS
from .cell_map import strip_rows
from .core import HiDUALMCore
from .layouts import map_capacity, prototype_capacity, rules_layout, tally_sizes
from .program import HiDUALMProgram

_DRAIN = 200  # clocks: more than any pipeline's drain, or any walk of the heap
_RATIO = 150  # clocks: more than the gauge takes to multiply and divide
_serial_program = cache(HiDUALMProgram)  # each job needs its bounds, and compiling it takes a while


def memories(capacity: HiDUALMCapacity) -> tuple[Memory, ...]:
    return memories_of(HiDUALMCore, capacity)


def estimate(capacity: HiDUALMCapacity) -> Estimate:
    if capacity.serial:
        return serial.estimate(HiDUALMProgram(capacity), memories(capacity))
    walk = walk_logic(rules_layout(capacity))
    parts = [_learner_logic(capacity), walk]
    if "cells" in capacity.tables:
        parts += [(700, 2), cell_map_logic(map_capacity(capacity))]  # the drawer, and the labeller
    if "prototypes" in capacity.tables:
        moments, row_bits = capacity.group_features, capacity.feature_lanes * capacity.input_bits
        parts += [(1200 + 150 * moments + row_bits, 3 + moments), prototype_logic(prototype_capacity(capacity))]
    if "rules" in capacity.tables:
        parts += [walk, (900, 0)]  # the labeller's own walk; its ring, and the readback
    if capacity.guard:
        parts += [
            (1200 + 700 * len({"cells", "prototypes"} & set(capacity.tables)), 2)
        ]  # the gauge, and each maker's part
    if capacity.records:
        parts += [(200 + tally_sizes(capacity).luts, tally_sizes(capacity).dsps)]
    luts, dsps = map(sum, zip(*parts, strict=True))
    return total(capacity, capacity.feature_lanes, memories(capacity), luts, dsps)


def _learner_logic(capacity: HiDUALMCapacity) -> tuple[float, int]:
    """The LUTs and DSP blocks of the loader, the IDS unit and the merge."""
    lanes, index, distance = capacity.distance_lanes, capacity.points.bit_length(), capacity.distance_bits
    darkness = index + capacity.ink_bits - 1
    row_bits, pairs = capacity.feature_lanes * capacity.input_bits, -(-capacity.feature_lanes // 2)
    dsps = (lanes + 2) * pairs  # the linkage and the store's norms each take as many as a lane
    dsps += capacity.ink_reach + 1 + dsps_for(THRESHOLD_BITS + 1, darkness) + 4
    luts = 1000 + 400 * index + distance * (175 + 7 * index) + 8 * row_bits + lanes * (36 * distance + 3 * row_bits)
    return luts + capacity.ink_reach * (2.2 * darkness + capacity.ink_bits), dsps


def bounds(settings: Settings, capacity: HiDUALMCapacity) -> Bounds:
    """For any number of features that the core takes, and so for any table that `settings` can lead to."""
    if capacity.serial:
        return serial.bounds(_serial_program(capacity), settings)
    points, rows, layout = capacity.points, capacity.point_rows, rules_layout(capacity)
    walk_per_point, walk_per_batch = rules_clocks(layout)
    sweep = 3 * capacity.resolution + 4 * capacity.ink_reach + _DRAIN
    zoom = settings.divisive_levels * capacity.features * points * sweep // 2 + points * walk_per_point
    zoom += layout.slots * (1 if capacity.rules else capacity.steps)  # to empty the table of keys
    merge = (settings.distance_levels + 5) * points * ((points // 2 + 1) * rows + 3 * _DRAIN)
    tabulate = max(_most_drawing(capacity), _most_finding(capacity)) + _most_gauging(capacity)
    if capacity.records:
        tabulate += tally_sizes(capacity).most_clocks + rows * (points + capacity.clusters * _DRAIN)

    intake = Intake.of(capacity, capacity.feature_lanes)
    label, delay = intake.clocks, _DRAIN
    if "prototypes" in capacity.tables and settings.table != "cells":
        label += prototype_clocks(prototype_capacity(capacity))
    if settings.table == "rules" or settings.threshold:
        label += walk_per_point + 1
        delay += RING_POINTS * walk_per_point + 2 * walk_per_batch
    latency = delay + (intake.points + capacity.point_lanes) * label
    return Bounds(
        setup=_DRAIN,
        load=intake.clocks,
        load_wait=capacity.bus_words * intake.clocks + _DRAIN,
        fit=intake.points * intake.clocks + zoom + walk_per_batch + merge + tabulate + 50 * _DRAIN,
        label=label,
        label_wait=latency + _DRAIN,
        latency=latency,
    )


def _most_drawing(capacity: HiDUALMCapacity) -> int:
    if "cells" not in capacity.tables:
        return 0
    rows = strip_rows(capacity.resolution)
    strip = 20 * rows * capacity.resolution + capacity.points + (capacity.clusters + 5) * _DRAIN
    return -(-capacity.resolution // rows) * strip


def _most_finding(capacity: HiDUALMCapacity) -> int:
    """Each split goes over a piece once for each feature and once more, and compares every piece's spread."""
    if "prototypes" not in capacity.tables:
        return 0
    passes = (capacity.prototypes + 1) * (capacity.features + 1)
    return passes * (capacity.points + 3 * _DRAIN) + 3 * capacity.prototypes**2


def _most_gauging(capacity: HiDUALMCapacity) -> int:
    """The survey, and what a guard adds to either maker. A reach takes five ratios."""
    if not capacity.guard:
        return 0
    survey = 2 * capacity.features * (2 * capacity.points + (capacity.clusters + 1) * (_RATIO + _DRAIN))
    strips = -(-capacity.resolution // strip_rows(capacity.resolution))
    drawing = strips * (capacity.clusters + 1) * 6 * _RATIO
    finding = capacity.features * capacity.points + (capacity.prototypes + 1) * (
        capacity.features * _DRAIN + 6 * _RATIO
    )
    return survey + max(drawing, finding)


def cycles(model: HiDUALM, data: NDArray[Any], capacity: HiDUALMCapacity) -> int:
    """An estimate of `Run.cycles` for the data that `model` was fitted to."""
    settings, zoom, table, features = model.settings_, model.zoom_, model.table_, data.shape[1]
    stored, rows = len(model.stored_indices_), -(-features // capacity.feature_lanes)
    merges = len(model.level_labels_) - settings.divisive_levels
    sizes = [np.bincount(labels[labels >= 0]) for labels in model.level_labels_[-merges - 1 : -1]]
    pairs = [int(size.sum() ** 2 - np.square(size).sum()) // 2 for size in sizes]
    cutting = model.n_leaves_ > 1 and bool(settings.automatic or settings.n_clusters)
    sweeps = features * sum(int(level.cuts.segment_counts.any(axis=1).sum()) for level in zoom.levels)
    cells = table.labels.size if isinstance(table, CellMap) else 0
    nearest = table.prototypes if isinstance(table, Rules) else table
    prototypes = len(nearest.labels) if isinstance(nearest, Prototypes) else 0
    splitting = features * stored * (2 + math.log2(max(1, prototypes / max(1, table.n_clusters)))) if prototypes else 0
    if capacity.serial:
        learning = 2 * sum(pairs) * (150 + 100 * features) + 4000 * sweeps + stored * (4000 + 40 * model.n_leaves_)
        learning += cutting * stored**2 * (60 + 15 * features**2) + 12_000 * min(stored, 60) + 500 * len(data)
        drawing = 110 * cells + 70 * stored * (cells // settings.resolution)
        labelling = 350 * features if cells else prototypes * (30 + 50 * features)
        return round(learning + drawing + 150 * splitting + len(data) * labelling)

    walk, keys = _walk_clocks(model, capacity), sum(len(level.keys) for level in zoom.levels)
    zooming = sweeps * (2 * capacity.ink_reach + 75) + stored * (walk + len(zoom.levels) * (features + 4)) + 8 * keys
    if not capacity.rules:  # the keys are emptied after each step, while the next one's features are cut
        steps = len(zoom.levels) * -(-features // capacity.group_features)
        zooming += (steps - 1) * max(0, rules_layout(capacity).slots - zooming / steps / 2)
    chains = [count * rows + 220 * len(size) for count, size in zip(pairs, sizes, strict=True)]
    by_lanes = cutting * stored * (1.05 * stored / 2 * rows / capacity.distance_lanes + 10)  # never quite evenly
    if cutting and core_neighbors(settings, stored):  # then the lanes find the cut's chain too
        cut = -1 - (settings.min_cluster_size > 1)
        chains[cut] = by_lanes + 80 * len(sizes[cut])
    merging = by_lanes + sum(chains)
    intake = max(rows, features / capacity.bus_words) / points_per_clock(capacity, features)
    loading = max(
        len(data) * intake, rules_layout(capacity).slots - stored * features
    )  # the keys are emptied meanwhile
    if cells:
        strip = strip_rows(capacity.resolution)
        strips = -(-cells // settings.resolution // strip)
        tabulating = strips * (5 * strip * settings.resolution + stored + 25 * table.n_clusters)
        tabulating += cells * (1 + 12 * map_capacity(capacity).cell_bits / IMAGE_WORD_BITS)
    else:
        tabulating = splitting / min(features, capacity.group_features) + 160 * features * prototypes
    if settings.guarded:
        tabulating += cells + features * stored * ((not cells) + 4 * (settings.max_distance == AUTO))
    turns = -(-prototypes // capacity.prototype_lanes)
    labelling = max(intake, rows * turns, 1.3 * walk if isinstance(table, Rules) else 0)
    return round(loading + zooming + merging + tabulating + len(data) * labelling)


def _walk_clocks(model: HiDUALM, capacity: HiDUALMCapacity) -> float:
    """The mean of the rule rows that a stored point reads on its way to a leaf."""
    zoom, stored, clocks = model.zoom_, len(model.stored_indices_), 0
    for level, nodes in zip(zoom.levels, [np.zeros(stored, int), *zoom.level_labels], strict=False):
        counts = level.cuts.segment_counts
        longest = np.maximum.reduceat(counts, np.arange(0, counts.shape[1], capacity.group_features), axis=1)
        clocks += np.maximum(-(-longest // ROW_SEGMENTS), 1).sum(axis=1)[nodes[nodes >= 0]].sum()
    return clocks / stored
