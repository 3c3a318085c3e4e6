"""Labels any number of points: by the rule that each matches, or else by its nearest stored point."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..quantiser import Quantiser
from .grouping import OUTLIER, Labels
from .ids import grid
from .nearest import Nearest
from .settings import Settings
from .zoom import UNMATCHED, Zoom

_CHUNK_VALUES = 2**16  # pieces of this size stay in the cache


def label_points(
    data: NDArray[Any], quantiser: Quantiser, settings: Settings, zoom: Zoom, assignment: Labels, nearest: Nearest
) -> Labels:
    features, resolution = data.shape[1], settings.resolution
    cluster_of = np.append(assignment, [UNMATCHED, OUTLIER])  # these two, as indices, find themselves
    cells = None
    if resolution**features <= len(data) // 2:
        # Rules see only bins, so on a small grid each cell needs walking once.
        cells = cluster_of[zoom.walk(np.indices((resolution,) * features, np.int16).reshape(features, -1).T.copy())]

    labels, rows = np.empty(len(data), np.int64), max(1, _CHUNK_VALUES // features)
    for first in range(0, len(data), rows):
        points, chunk = quantiser.scale(data[first : first + rows]), labels[first : first + rows]
        bins = grid(points, resolution, settings.full_scale)
        if cells is None:
            chunk[:] = cluster_of[zoom.walk(bins)]
        else:
            _look_up_cells(bins, resolution, cells, chunk)
        nearest.fill_in(points, np.flatnonzero(chunk == UNMATCHED), chunk)
    return labels


@njit(cache=True)
def _look_up_cells(bins: NDArray[np.int16], resolution: int, cells: Labels, labels: Labels) -> None:
    for point in range(len(bins)):
        cell = 0
        for feature in range(bins.shape[1]):
            cell = cell * resolution + bins[point, feature]
        labels[point] = cells[cell]
