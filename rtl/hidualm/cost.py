"""What a HiDUALM core costs in resources and in clocks. The LUT weights are fitted to Yosys's results."""

import math
from typing import Any

import numpy as np

from ...reference import HiDUALM
from ...reference.capacity import next_power_of_two
from ...reference.hidualm.capacity import MAX_NEIGHBORS, ROW_SEGMENTS, HiDUALMCapacity
from ...reference.hidualm.ids import THRESHOLD_BITS, grid
from ...reference.hidualm.primes import prime_table
from ...reference.hidualm.settings import Settings
from ...reference.hidualm.zoom import UNMATCHED
from ..cost import (
    Bounds,
    Estimate,
    Memory,
    bits_of,
    dsps_for,
    intake_clocks,
    memories_of,
    points_per_clock,
    total,
    user_queue,
)
from ..serial import cost as serial
from .bin_map import CODE_BITS
from .core import HiDUALMCore
from .primes import table_shape
from .program import HiDUALMProgram
from .scores import score_shape
from .shapes import Shapes

_DRAIN = 200  # clocks: more than any pipeline's drain, or any walk of the heap


def _prime_bits(capacity: HiDUALMCapacity) -> list[int]:
    """The width of the product after each feature of a group."""
    largest = prime_table(capacity.group_features, capacity.partitions)[:, -2].tolist()
    return [math.prod(largest[: count + 1]).bit_length() for count in range(len(largest))]


def memories(capacity: HiDUALMCapacity) -> list[Memory]:
    if capacity.serial:
        return list(memories_of(HiDUALMCore, capacity))
    shapes, points, lanes = Shapes(capacity), capacity.points, capacity.distance_lanes
    index, count, distance = bits_of(shapes.index), bits_of(shapes.count), capacity.distance_bits
    bins = 1 << (capacity.resolution - 1).bit_length()
    banks, row_bits = table_shape(capacity.steps * points)
    key = bits_of(range(max(2, capacity.steps))) + index + _prime_bits(capacity)[-1]
    return [
        Memory(shapes.words.size, points * capacity.point_rows, 1 + 2 * lanes),
        Memory(shapes.words.size, capacity.batch * capacity.point_rows, 1 + lanes),
        Memory(index + 1, capacity.batch),
        Memory(index, points, 1 + 2 * lanes),  # grouping
        Memory(index + count, points, 2),
        Memory(count, points),
        Memory(shapes.rule.size, shapes.rule_depth),  # zoom
        Memory(shapes.rule_row.size, capacity.rule_rows, capacity.group_features),
        Memory(shapes.progress.size, points, 2),
        Memory(key + index, 2**row_bits, banks),
        Memory(count, bins),
        Memory(bins.bit_length() + 1, bins),
        Memory(3 * index + count + distance, -(-points // lanes), 2 * lanes),  # frontier
        Memory(MAX_NEIGHBORS * (distance + 1), points // 2, lanes),
        Memory(3 * index + distance, points),  # cut
        Memory(index + bits_of(score_shape(capacity)), points),
        *(Memory(bits, points) for bits in (2 * index, 2 * count, index)),
        Memory(index, points, 3),  # assignment
        *(Memory(bits, points) for bits in (index + 1, index + 1, 1)),
        Memory(CODE_BITS, bins**2, capacity.point_lanes if capacity.point_lanes > 1 else 0),
        *user_queue(capacity, 4 * capacity.batch),
    ]


def estimate(capacity: HiDUALMCapacity) -> Estimate:
    if capacity.serial:
        return serial.estimate(HiDUALMProgram(capacity), memories(capacity))
    lanes, index, distance = capacity.distance_lanes, capacity.points.bit_length(), capacity.distance_bits
    darkness, products = index + capacity.ink_bits - 1, _prime_bits(capacity)
    dsps = lanes * capacity.feature_lanes + capacity.ink_reach + 1 + dsps_for(THRESHOLD_BITS + 1, darkness)
    dsps += sum(dsps_for(bits, products[0]) for bits in products[:-1]) + capacity.group_features + 4
    if capacity.point_rows.bit_count() > 1:
        dsps += 3 * lanes + 2
    luts = 2200 + 400 * index + lanes * distance * (150 + 7 * index) + 8 * lanes * bits_of(Shapes(capacity).words)
    luts += capacity.ink_reach * (2.2 * darkness + capacity.ink_bits)
    if capacity.point_lanes > 1:
        luts, dsps = luts + 400 + 350 * capacity.point_lanes, dsps + 2 * capacity.point_lanes
    return total(capacity, capacity.feature_lanes, memories(capacity), luts, dsps)


def bounds(settings: Settings, capacity: HiDUALMCapacity) -> Bounds:
    if capacity.serial:
        return serial.bounds(HiDUALMProgram(capacity), settings)
    points, features, rows = capacity.points, capacity.features, capacity.point_rows
    sweep = 3 * capacity.resolution + 4 * capacity.ink_reach + _DRAIN
    walk = capacity.steps * (capacity.rows_per_rule + _DRAIN)
    zoom = settings.divisive_levels * features * points * sweep // 2 + points * walk
    merge = (settings.distance_levels + 3) * points * (points * rows // 2 + 3 * _DRAIN)
    label = walk + points * rows + min(points, settings.n_clusters or points) * _DRAIN
    if capacity.point_lanes > 1:
        merge += (2 * capacity.resolution**2 + capacity.batch) * capacity.levels * (capacity.rows_per_rule + 16)
    intake = intake_clocks(capacity, rows)
    return Bounds(intake, zoom + merge + 50 * _DRAIN, intake + label, capacity.batch * (intake + label))


def cycles(model: HiDUALM, data: Any, capacity: HiDUALMCapacity) -> int:
    """An estimate of `Run.cycles` for the data that `model` was fitted to."""
    settings, zoom, features = model.settings_, model.zoom_, data.shape[1]
    stored, rows = len(model.stored_indices_), -(-features // capacity.feature_lanes)
    sample = model.quantiser_.scale(data[len(data) // 4096 :: 1 + len(data) // 2048])
    bins = grid(sample, settings.resolution, settings.full_scale)
    lost, thinning = bins[zoom.walk(bins) == UNMATCHED], len(data) / len(sample)
    unmatched = len(lost) * thinning
    merges = len(model.level_labels_) - settings.divisive_levels
    sizes = [np.bincount(labels[labels >= 0]) for labels in model.level_labels_[-merges - 1 : -1]]
    pairs = sum(int(size.sum() ** 2 - np.square(size).sum()) // 2 for size in sizes)
    sweeps = features * sum(int(level.segment_count.any(axis=1).sum()) for level in zoom.levels)
    if capacity.serial:
        measuring = (2 * pairs + unmatched * stored) * (150 + 100 * features)
        return round(measuring + 4000 * sweeps + stored * (4000 + 40 * model.n_leaves_ + 70 * len(data)))

    walk = 0.0  # clocks per point
    for level, nodes in zip(zoom.levels, [np.zeros(stored, int), *zoom.level_labels], strict=False):
        longest = np.maximum.reduceat(level.segment_count, np.arange(0, features, capacity.group_features), axis=1)
        walk += np.maximum(-(-longest // ROW_SEGMENTS), 1).sum(axis=1)[nodes[nodes >= 0]].sum() / stored
    learnt = sum(int(level.issued.sum()) for level in zoom.levels)
    zooming = sweeps * (2 * capacity.ink_reach + 75) + stored * (walk + len(zoom.levels) * (features + 4)) + 8 * learnt
    if (together := points_per_clock(capacity, features)) > 1:
        cells = settings.resolution * next_power_of_two(capacity.resolution)
        drawing = cells * (walk + 100 * len(zoom.levels) / capacity.batch)
        # Each cell is asked for once, and those near a border every time.
        asking = min(unmatched, len(np.unique(lost, axis=0)) * thinning**0.5 + 0.1 * unmatched) * (stored + 300)
        merging = 1.05 * pairs / capacity.distance_lanes + 130 * sum(map(len, sizes))
        return round(zooming + merging + drawing + asking + 2 * len(data) / together)
    searching = 1.05 * (pairs + unmatched * stored) * rows / capacity.distance_lanes  # the lanes are never quite even
    intake = max(rows, features / capacity.bus_words)
    return round(zooming + searching + 130 * sum(map(len, sizes)) + len(data) * (2 * intake + 1.5 * walk))
