"""Finds prototypes: a few centres that stand for each cluster's stored points.

Each cluster starts as one *piece*. The piece and feature with the largest *spread*, the sum of squared
deviations from the piece's centre, is split at its mean, until there are enough pieces or none has a spread.
Of equal spreads, the first piece and then the first feature wins. The lower part keeps the piece's number,
and the upper part takes the next free one. The pieces' centres are the prototypes.

With a gauge they get a guard. A piece's squared radius is that of its furthest point, plus the square of its reach.
"""

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled
from ..tables.guard import MAX_RADIUS, Guard, weighed
from ..tables.prototypes import Prototypes, narrowed, prototype_bits
from ..tables.table import Labels
from .gauge import Gauge
from .grouping import group_by


def find_prototypes(
    points: NDArray[np.float64], labels: Labels, wanted: int, input_bits: int | None, gauge: Gauge | None = None
) -> Prototypes:
    """At most `wanted`, but one for each cluster at least. Outliers take no part. `input_bits` is None in float.

    >>> find_prototypes(np.array([[0.0], [1.0], [9.0], [15.0]]), np.array([0, 0, 0, 1]), 3, 4).centres.ravel()
    array([ 1, 15,  9])
    """
    order, starts = group_by(labels)
    points, number = narrowed(points[order], input_bits), np.float64 if input_bits is None else np.int64
    most = max(len(starts) - 1, min(wanted, len(points)))
    centres, clusters, firsts, sizes = _split(points, starts, most, input_bits is not None)
    if not gauge:
        return Prototypes(centres.astype(number), clusters)
    in_order, furthest = np.argsort(firsts), np.zeros(len(centres))
    pieces = np.repeat(in_order, sizes[in_order])
    parts = weighed(points - centres[pieces], gauge.weights, prototype_bits(input_bits))
    np.maximum.at(furthest, pieces, np.square(parts).sum(axis=1))
    radii = np.minimum(furthest + gauge.piece_reach(clusters, sizes), MAX_RADIUS)
    return Prototypes(centres.astype(number), clusters, Guard(gauge.weights, radii.astype(number)))


@compiled()
def _split(
    points: NDArray[np.float64], starts: NDArray[np.int64], most: int, fixed: bool
) -> tuple[NDArray[np.float64], Labels, NDArray[np.int64], NDArray[np.int64]]:
    """Each piece's centre, cluster, first point and size. It is a run of `points`, which are reordered to suit."""
    count = len(starts) - 1
    firsts, stops, clusters = np.empty(most, np.int64), np.empty(most, np.int64), np.arange(most)
    centres, spreads, widest = np.empty((most, points.shape[1])), np.empty(most), np.empty(most, np.int64)
    for piece in range(count):
        firsts[piece], stops[piece] = starts[piece], starts[piece + 1]
        spreads[piece], widest[piece] = _measure(points[firsts[piece] : stops[piece]], fixed, centres[piece])
    while count < most and spreads[:count].max() > 0:
        lower, upper = spreads[:count].argmax(), count
        middle = firsts[lower] + _partition(points[firsts[lower] : stops[lower]], widest[lower])
        if middle in (firsts[lower], stops[lower]):  # in float, a spread can be mere rounding
            spreads[lower] = 0
            continue
        firsts[upper], stops[upper], clusters[upper] = middle, stops[lower], clusters[lower]
        stops[lower] = middle
        for piece in (lower, upper):
            spreads[piece], widest[piece] = _measure(points[firsts[piece] : stops[piece]], fixed, centres[piece])
        count += 1
    return centres[:count], clusters[:count], firsts[:count], stops[:count] - firsts[:count]


@compiled()
def _measure(piece: NDArray[np.float64], fixed: bool, centre: NDArray[np.float64]) -> tuple[float, int]:
    """Fill in the centre: the mean, which fixed point rounds half up. Returns the largest spread, and its feature."""
    size, features = piece.shape
    centre[:] = 0
    for point in range(size):
        for feature in range(features):
            centre[feature] += piece[point, feature]
    for feature in range(features):
        centre[feature] = (2 * centre[feature] + size) // (2 * size) if fixed else centre[feature] / size
    spreads = np.zeros(features)
    for point in range(size):
        for feature in range(features):
            spreads[feature] += (piece[point, feature] - centre[feature]) ** 2
    return spreads.max(), int(spreads.argmax())


@compiled()
def _partition(piece: NDArray[np.float64], feature: int) -> int:
    """Move to the front the points that are not above the feature's unrounded mean, and count them."""
    total, lower = piece[:, feature].sum(), 0
    for point in range(len(piece)):
        if piece[point, feature] * len(piece) <= total:
            for column in range(piece.shape[1]):
                piece[lower, column], piece[point, column] = piece[point, column], piece[lower, column]
            lower += 1
    return lower
