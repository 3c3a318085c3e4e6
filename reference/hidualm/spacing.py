"""How far apart the points lie around each stored point.

A point's *spacing* is its K²-nn distance to all the points, itself included, with K = 4: a quarter of
the sum of its four lowest distances. The cut uses it twice.
Half of it, the point's *lift*, is added to every distance from that point, so that a thin bridge of strays
joins two clusters late. Its logarithm, the point's *looseness*, is what a gap is compared with.
"""

import numpy as np
from numpy.typing import NDArray

from ..distances import RUN, Columns, distances_from
from ..kernels import compiled, kernel
from ..lanes import lanes_below, load, lowest_bit, repeated
from ..logarithm import OCTAVE, logarithm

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
    order, block = np.argsort(points[:, 0]), max(_BLOCK, _BLOCK_PER_FEATURE * points.shape[1])
    nearest = np.empty((len(points), min(SPACING_NEIGHBORS, len(points))))
    nearest[order] = _nearest(points[order, 0], Columns.of(points[order], fixed), nearest.shape[1], block)
    means = nearest.sum(axis=1) / SPACING_NEIGHBORS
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
def _nearest(along: NDArray[np.float64], columns: Columns, count: int, block: int) -> NDArray[np.float64]:
    """Each point's `count` lowest squared distances, ascending. The points are sorted `along` feature 0.

    A point looks along that order until feature 0 alone puts the rest too far away. It looks ahead first, which
    serves both points of each pair. Then it looks back, but only at those that stopped short of it.
    """
    total, apart = len(along), np.empty(block + len(RUN))
    nearest, worst = np.full((total, count), np.inf), np.zeros(total + len(RUN))
    nearest[:, 0] = 0
    worst[:total] = nearest[:, -1]
    stops, last_to_stop, behind = np.empty(total, np.int64), np.full(total + 1, -1), -1
    for point in range(total):
        first = point + 1
        while first < total and (along[first] - along[point]) ** 2 < worst[point]:
            measured = min(block, total - first)
            distances_from(columns, point, first, measured, apart)
            apart[measured : measured + len(RUN)] = np.inf
            for run in range(0, measured, len(RUN)):
                limits = max(load(worst, first + run, RUN), repeated(worst[point], RUN))
                near = lanes_below(load(apart, run, RUN), limits)
                while near:
                    place, near = run + lowest_bit(near), near & near - 1
                    for each in (point, first + place):
                        if apart[place] < worst[each]:
                            worst[each] = _insert(nearest, each, apart[place])
            first += measured
        stops[point], last_to_stop[first] = first, point

        behind = max(behind, last_to_stop[point])  # every point between that one and this has seen this
        stop = behind + 1
        while stop and (along[point] - along[stop - 1]) ** 2 < worst[point]:
            first = max(0, stop - block)
            distances_from(columns, point, first, stop - first, apart)
            for place in range(stop - first):
                if apart[place] < worst[point] and stops[first + place] <= point:
                    worst[point] = _insert(nearest, point, apart[place])
            stop = first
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
