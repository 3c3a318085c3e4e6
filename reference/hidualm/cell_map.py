"""Draws a cell map on the grid of the IDS units.

Each cell takes the cluster of the nearest stored point, counted in steps along the axes (the city-block
distance between bins). Of equally near clusters, the lowest-numbered wins. A leaf is made of whole cells,
so every stored point keeps its own cluster.
"""

import numpy as np
from numpy.typing import NDArray

from ..kernels import kernel
from ..tables.cell_map import CellMap
from ..tables.table import Labels

MAP_FEATURES = 2  # the most features that a map serves

_STEP = 2**32  # a cell holds steps · _STEP + cluster, so one comparison orders by distance and then by cluster
_FAR = 2**62


def draw_cell_map(bins: NDArray[np.int16], labels: Labels, resolution: int) -> CellMap:
    """From the stored points' bins and clusters. There must be no outlier.

    >>> draw_cell_map(np.array([[4], [0]]), np.array([0, 1]), resolution=6).labels
    array([1, 1, 0, 0, 0, 0])
    """
    nearest = np.full((resolution,) * bins.shape[1], _FAR)
    nearest[tuple(bins.T)] = labels
    rows = nearest.reshape(-1, resolution)
    # A shortest path runs along one axis and then along the other, so one sweep each way finds it.
    for lines in (rows, rows[::-1], rows.T, rows.T[::-1]):
        _sweep(lines)
    return CellMap(nearest % _STEP, top_cell=True)


@kernel()
def _sweep(lines: NDArray[np.int64]) -> None:
    """Each line takes from the one before it whatever is nearer."""
    for line in range(1, len(lines)):
        for place in range(lines.shape[1]):
            lines[line, place] = min(lines[line, place], lines[line - 1, place] + _STEP)
