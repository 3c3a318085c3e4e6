"""Bins and partitions that suit the data: evenly spaced, or from HiDUALM's cuts, as its paper proposes."""

import numpy as np

from ..hidualm.ids import Ink, ids_segments, ink_table
from ..tables.grid import grid
from ..tables.paths import MAX_PARTITIONS
from .plane import Floats

_RESOLUTION = 2 * MAX_PARTITIONS  # two cuts are never in neighbouring bins
_REACH = 8


def even_peaks(values: Floats, full_scale: int, most: int) -> int:
    """As many bins or partitions as leave no hole: amid one input's scaled values, each peak is the nearest to some.

    Between a few operating points, one with no ink would give the mean target.

    >>> even_peaks(np.array([0.0, 100.0, 255.0]), 255, most=8)
    3
    """

    def has_hole(count: int) -> bool:
        return bool((np.diff(np.unique(np.rint(values / full_scale * (count - 1)))) > 1).any())

    return next(count for count in range(most, 0, -1) if not has_hole(count))


def suited_bins(points: Floats, full_scale: int, most: int) -> int:
    """One input that takes many values has planes that cover the holes of the others, and keeps them all."""
    if any(len(np.unique(values)) >= most for values in points.T):
        return most
    return max([2, *(even_peaks(values, full_scale, most) for values in points.T if np.ptp(values))])


def peaks_from_cuts(values: Floats, full_scale: int) -> Floats:
    """HiDUALM's IDS unit cuts one input's scaled values where their ink is thinnest. Each piece peaks at its mean.

    >>> peaks_from_cuts(np.array([0.0, 10.0, 200.0, 210.0]), 255)
    array([  5., 205.])
    """
    bins = grid(np.ascontiguousarray(values), _RESOLUTION, full_scale)
    segments = ids_segments(bins, Ink(ink_table("triangular", _REACH, bits=8), _RESOLUTION))
    pieces = np.searchsorted([segment.end for segment in segments], bins)
    sizes = np.bincount(pieces)
    return np.bincount(pieces, values)[sizes > 0] / sizes[sizes > 0]
