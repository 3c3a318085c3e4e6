"""How far apart the points lie around each stored point.

A point's *spacing* is its K²-nn distance to all the points, itself included, with K = 4. The cut uses it twice.
Half of it, the point's *lift*, is added to every distance from that point, so that a thin bridge of strays
joins two clusters late. Its logarithm, the point's *looseness*, is what a gap is compared with.
"""

import numpy as np
from numpy.typing import NDArray

from ..distances import squared_distances
from ..kernels import compiled, kernel
from ..logarithm import OCTAVE, logarithm
from .linkage import by_feature

SPACING_NEIGHBORS = 4
# A core keeps a spacing as a *code*: its exponent, above this many bits of its mantissa.
CODE_FRACTION_BITS = 3
CODE_STEP = OCTAVE >> CODE_FRACTION_BITS  # of the logarithm

_BLOCK = 32  # points measured at once, or more: with many features, feature 0 seldom ends a search early
_BLOCK_PER_FEATURE = 8


def spacings(points: NDArray[np.float64], fixed: bool) -> NDArray[np.float64]:
    """They are cut to the bits that a code keeps, in float too. In fixed point they are at least 1.

    >>> spacings(np.array([[0.0], [1.0], [3.0], [9.0], [9.0]]), fixed=True)
    array([22., 16., 12., 24., 24.])
    """
    order = np.argsort(points[:, 0])
    nearest = np.empty((len(points), min(SPACING_NEIGHBORS, len(points))))
    nearest[order] = _nearest(by_feature(points[order], fixed), nearest.shape[1])
    means = nearest.mean(axis=1)
    mantissa, exponent = np.frexp(np.maximum(np.floor(means), 1) if fixed else means)
    kept = 2 ** (CODE_FRACTION_BITS + 1)
    return np.ldexp(np.floor(mantissa * kept) / kept, exponent)


def lifts(spacing: NDArray[np.float64], fixed: bool) -> NDArray[np.float64]:
    return spacing // 2 if fixed else spacing / 2


def looseness(spacing: NDArray[np.float64], resolution: int, input_bits: int | None) -> NDArray[np.float64]:
    """No spacing counts as less than about half a bin, which is finer than the leaves can show. Equal points have none.

    `input_bits` is None in float.
    """
    half_bin = 2.0 ** ((input_bits or 0) - (resolution - 1).bit_length() - 1)
    return logarithm(np.maximum(spacing, half_bin**2), input_bits is not None)


@compiled()
def _nearest(columns: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """Each point's `count` lowest squared distances, ascending. `columns` is [feature, point], sorted by feature 0.

    A point looks along that order until feature 0 alone puts the rest too far away. It looks ahead first, which
    serves both points of each pair. Then it looks back, but only at those that stopped short of it.
    """
    total, along = columns.shape[1], columns[0]
    nearest, stops = np.full((total, count), np.inf), np.empty(total, np.int64)
    apart = np.empty(max(_BLOCK, _BLOCK_PER_FEATURE * len(columns)))
    nearest[:, 0] = 0
    worst = nearest[:, -1].copy()
    for point in range(total):
        first = point + 1
        while first < total and np.float64(along[first] - along[point]) ** 2 < worst[point]:
            block = apart[: total - first]
            squared_distances(columns[:, point], columns, first, block)
            for place in range(len(block)):
                if block[place] < worst[point]:
                    worst[point] = _insert(nearest, point, block[place])
                if block[place] < worst[first + place]:
                    worst[first + place] = _insert(nearest, first + place, block[place])
            first += len(block)
        stops[point] = first
        for other in range(point - 1, -1, -1):
            if np.float64(along[point] - along[other]) ** 2 >= worst[point]:
                break
            if stops[other] <= point:
                distance = 0.0
                for feature in range(len(columns)):
                    distance += np.float64(columns[feature, point] - columns[feature, other]) ** 2
                if distance < worst[point]:
                    worst[point] = _insert(nearest, point, distance)
    return nearest


@kernel(inline="always")
def _insert(nearest: NDArray[np.float64], point: int, distance: float) -> float:
    """Put a distance into a point's ascending list, whose highest drops out. Returns the new highest."""
    place = nearest.shape[1] - 1
    while nearest[point, place - 1] > distance:
        nearest[point, place] = nearest[point, place - 1]
        place -= 1
    nearest[point, place] = distance
    return nearest[point, -1]
