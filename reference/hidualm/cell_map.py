"""Draws a cell map on the grid of the IDS units.

Each cell takes the cluster of the nearest stored point, counted in steps along the axes (the city-block
distance between bins). Of equally near clusters, the lowest-numbered wins. A leaf is made of whole cells,
so every stored point keeps its own cluster.

With a gauge, a cell is −1 unless a stored point reaches it. A point's cell has a *budget*, from which each step along
an axis takes that axis's weight. The budget is spent along the first axis and then along the last, which gives a
diamond. For a stated distance, it starts higher and is *trimmed* between the two, which cuts the diamond's corners and
leaves an octagon around the ellipse. Points lie anywhere in their cells, so each axis gets one step for free.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import kernel
from ..tables.cell_map import CellMap
from ..tables.table import UNLABELLED, Labels
from .gauge import Gauge, StatedGauge

MAP_FEATURES = 2  # the most features that a map serves

_STEP = 2**32  # a cell holds steps · _STEP + cluster, so one comparison orders by distance and then by cluster
_FAR = 2**62


def draw_cell_map(bins: NDArray[np.int16], labels: Labels, resolution: int, gauge: Gauge | None = None) -> CellMap:
    """From the stored points' bins and clusters. Outliers take no part, and need a gauge.

    >>> draw_cell_map(np.array([[4], [0]]), np.array([0, 1]), resolution=6).labels
    array([1, 1, 0, 0, 0, 0])
    """
    bins, labels = bins.compress(labels != UNLABELLED, axis=0), labels[labels != UNLABELLED]
    nearest = np.full((resolution,) * bins.shape[1], _FAR)
    nearest[tuple(bins.T)] = labels
    rows = nearest.reshape(-1, resolution)
    # A shortest path runs along one axis and then along the other, so one sweep each way finds it.
    _sweep(rows, _STEP)
    _sweep_across(rows, _STEP)
    nearest &= _STEP - 1
    if not gauge:
        return CellMap(nearest, top_cell=True)
    reached = _reached(bins, labels, resolution, gauge)
    return CellMap(np.where(reached, nearest, UNLABELLED), top_cell=True, guarded=True)


def diagonal_excess(reach: Any) -> Any:
    """7/16 is just above √2 − 1. It runs on numbers and on Amaranth values alike."""
    return (reach >> 1) - (reach >> 4)


def _reached(bins: NDArray[np.int16], labels: Labels, resolution: int, gauge: Gauge) -> NDArray[np.bool_]:
    """A sweep finds least values, so cells hold their budgets negated."""
    *_, row_step, column_step = 0, *np.rint(gauge.weights).astype(np.int64).tolist()
    reach, trims = np.asarray(gauge.map_reach(resolution - 1), np.int64), isinstance(gauge, StatedGauge)
    budget = reach + diagonal_excess(reach) if trims else reach[labels]
    spent = np.full((resolution,) * bins.shape[1], _FAR)
    spent[tuple(bins.T)] = -(budget + row_step + column_step)
    rows = spent.reshape(-1, resolution)
    _sweep(rows, row_step)
    if trims:
        rows[:] = np.where(-rows < diagonal_excess(reach) + column_step, _FAR, np.maximum(rows, -(reach + column_step)))
    _sweep_across(rows, column_step)
    return spent <= 0


def _sweep_across(rows: NDArray[np.int64], step: int) -> None:
    _sweep(columns := rows.T.copy(), step)
    rows[:] = columns.T


@kernel()
def _sweep(lines: NDArray[np.int64], step: int) -> None:
    """Each line takes from the one before it whatever is nearer; and then, going back, from the one after it."""
    last = len(lines) - 1
    for turn in range(1, 2 * last + 1):
        own, other = lines[last - abs(last - turn)], lines[last - abs(last - turn + 1)]
        for place in range(len(own)):
            own[place] = min(own[place], other[place] + step)
