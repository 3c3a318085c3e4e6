"""Labels any number of points: by the rule that each matches, or else by its nearest stored point."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cells import locate, look_up
from ..kernels import Pieces, in_threads
from ..quantiser import Quantiser
from .grouping import OUTLIER, Labels
from .ids import grid, grid_terms
from .nearest import Nearest
from .obvious import MOST_CLUSTERS, Obvious
from .settings import Settings
from .zoom import UNMATCHED, Zoom

_FEW_POINTS = 8192  # not worth any preparation


def label_points(
    data: NDArray[Any], quantiser: Quantiser, settings: Settings, zoom: Zoom, assignment: Labels, nearest: Nearest
) -> Labels:
    features, resolution = data.shape[1], settings.resolution
    cluster_of = np.append(assignment, [UNMATCHED, OUTLIER])  # these two, as indices, find themselves
    # Rules see only bins, so on a small grid each cell needs walking once.
    shape = (resolution,) * features if resolution**features <= len(data) // 2 else None
    cells = shape and cluster_of[zoom.walk(np.indices(shape, np.int16).reshape(features, -1).T.copy())]
    labels = np.empty(len(data), np.int64)

    worthwhile = not shape and len(data) > _FEW_POINTS and len(nearest.centres) <= MOST_CLUSTERS
    obvious = Obvious(zoom, nearest, settings) if worthwhile and not settings.threshold else None

    def label(pieces: Pieces) -> None:
        for rows, piece in pieces:
            points, own, rest = quantiser.scale(piece), labels[rows], slice(None)
            if shape:
                locate(points, shape, (resolution - 1.0,) * features, *grid_terms(settings.full_scale), own)
                look_up(cells, own)
            else:
                if obvious:
                    obvious.label(points, own)
                    rest = np.flatnonzero(own == UNMATCHED)
                own[rest] = cluster_of[zoom.walk(grid(points[rest], resolution, settings.full_scale))]
            nearest.fill_in(points, own, UNMATCHED)

    in_threads(data, label)
    return labels
