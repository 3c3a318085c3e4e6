"""Prim's order through the clusters, with as few distances measured as their boxes allow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..distances import RUN, Columns, distances_from, swap_points
from ..kernels import compiled, kernel
from ..lanes import lanes_below, load, repeated
from .linkage import Clusters, between, by_feature, new_scratch, squared_gap


def chain(clusters: Clusters) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Prim's order from cluster 0, and the gap that each cluster crosses to join those before it.

    The nearest waiting cluster comes next; the lowest-numbered wins a tie. Cutting the chain at
    every gap above a distance leaves the sets that pairs within that distance connect.
    """
    boxes, points, nothing = (clusters.low, clusters.high), clusters.points, np.empty((0, 0))
    if len(clusters.low) == len(points):  # then the bound is the distance
        boxes = (nothing, nothing)
    else:
        points = nothing
    low, high = (by_feature(corner, clusters.fixed) for corner in boxes)
    columns = Columns.of(points, clusters.fixed)
    return _chain(clusters, columns, low, high, clusters.least_lift.copy())


@compiled()
def _chain(
    clusters: Clusters, columns: Columns, low: NDArray[Any], high: NDArray[Any], lifts: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The places not yet reached hold the waiting clusters. Each has a bound below its gap, from the boxes
    and the least lifts. Only when its bound is the lowest is it measured, against those that have joined since the
    last time. All but `clusters` are by place, and move with their clusters.
    """
    count, scratch = len(clusters.starts) - 1, new_scratch(clusters)
    order, bounds, gaps = np.arange(count), np.full(count, np.inf), np.full(count, np.inf)
    measured, apart = np.zeros(count, np.int64), np.empty(count + len(RUN))
    points_only = not len(low)
    # Between two single points in fixed point, the bound is the gap itself. Otherwise the gap may be any amount more.
    doubts = np.where((np.diff(clusters.starts) == 1) & clusters.fixed, 0.0, np.inf)
    gaps[0] = 0
    for step in range(1, count):
        if points_only:
            distances_from(columns, step - 1, step, count - step, apart[step:])
        else:
            _box_distances(low, high, step - 1, step, apart[step:count])
        _lift(apart[step:count], lifts[step - 1], lifts[step:])
        _lower(bounds[step:], apart[step:])
        if not points_only and not doubts[step - 1]:
            _lift(apart[step:count], 0.0, doubts[step:])
            _lower(gaps[step:], apart[step:])
        while True:
            best = step + _first_lowest(bounds[step:], order[step:])
            if points_only or bounds[best] == gaps[best]:
                break
            unmeasured = apart[measured[best] : step]
            _box_distances(low, high, best, measured[best], unmeasured)
            _lift(unmeasured, lifts[best], lifts[measured[best] :])
            while len(unmeasured):
                place = _first_lowest(unmeasured, order[measured[best] :])
                if unmeasured[place] >= gaps[best]:
                    break
                gaps[best] = min(gaps[best], between(clusters, order[measured[best] + place], order[best], scratch))
                unmeasured[place] = np.inf
            bounds[best], measured[best] = gaps[best], step
        gaps[best] = bounds[best]
        for values in (bounds, gaps, lifts, doubts):
            values[step], values[best] = values[best], values[step]
        for numbers in (order, measured):
            numbers[step], numbers[best] = numbers[best], numbers[step]
        swap_points(columns, step, best)
        for feature in range(len(low)):
            low[feature, step], low[feature, best] = low[feature, best], low[feature, step]
            high[feature, step], high[feature, best] = high[feature, best], high[feature, step]
    return order, gaps


@kernel(fastmath={"contract", "nnan", "nsz"})
def _box_distances(low: NDArray[Any], high: NDArray[Any], box: int, first: int, out: NDArray[np.float64]) -> None:
    """From one box to those from `first` on."""
    out[:] = 0
    for feature in range(len(low)):
        own_low, own_high = low[feature, box], high[feature, box]
        lows, highs = low[feature, first:], high[feature, first:]
        for place in range(len(out)):
            out[place] += squared_gap(own_low, own_high, lows[place], highs[place])


@kernel()
def _lift(distances: NDArray[np.float64], own: float, others: NDArray[np.float64]) -> None:
    for place in range(len(distances)):
        distances[place] += own + others[place]


@kernel(fastmath={"nnan", "nsz"})  # which lets min be one instruction
def _lower(values: NDArray[np.float64], others: NDArray[np.float64]) -> None:
    for place in range(len(values)):
        values[place] = min(others[place], values[place])


@kernel()
def _first_lowest(values: NDArray[np.float64], numbers: NDArray[np.int64]) -> int:
    """The place of the lowest value; of equals, the one with the lowest number."""
    best, least = 0, values[0]
    for first in range(0, len(values), len(RUN)):
        stop = min(first + len(RUN), len(values))
        if (
            stop - first == len(RUN)
            and lanes_below(repeated(least, RUN), load(values, first, RUN)) == 2 ** len(RUN) - 1
        ):
            continue
        for place in range(first, stop):
            if values[place] < least or (values[place] == least and numbers[place] < numbers[best]):
                best, least = place, values[place]
    return best
