"""The IDS unit: spread one feature's ink, apply the threshold, and cut at the minima."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled
from ..tables.rules import partition_of

INK_SHAPES = ("gaussian", "triangular", "trapezoidal")
AGGREGATIONS = ("sum", "saturating-sum", "max")
THRESHOLD_BITS = 16

_FLOAT_NOISE = 1e-12  # float sums that are equal on paper differ by less than this part of the peak


class Ink(NamedTuple):
    """What an IDS unit is set to. With `fixed`, the table and every darkness are whole numbers."""

    table: NDArray[np.float64]  # a drop's darkness 0, 1, 2 … bins from its centre
    resolution: int
    threshold: float = 0.0  # a fraction of the peak
    ceiling: float = math.inf
    darkest_wins: bool = False
    fixed: bool = True


class Segment(NamedTuple):
    """The bins after the previous segment, up to and including `end`. A lit one is a partition."""

    end: int
    lit: bool


def ink_table(shape: str, reach: int, bits: int | None, truncates: bool = False) -> NDArray[np.float64]:
    """A drop's darkness at 0 … `reach` bins: fractions, or whole numbers of `bits` bits.

    >>> ink_table("triangular", 2, bits=4)
    array([15., 10.,  5.])
    """
    offsets, rounded = np.arange(reach + 1), np.floor if truncates else np.rint
    if shape == "gaussian":
        table = np.exp(-0.5 * (3 * offsets / max(reach, 1)) ** 2)
        return table if bits is None else rounded(table * (2**bits - 1))
    steps = reach + 1 - (reach // 2 if shape == "trapezoidal" else 0)
    heights = np.minimum(reach + 1 - offsets, steps)
    if bits is None:
        return heights / steps
    # A slope of whole steps stays straight; a rounded one would ripple into false minima.
    return rounded(heights * ((2**bits - 1) // steps * steps or 2**bits - 1) / steps)


def ids_vector(bins: NDArray[Any], ink: Ink) -> NDArray[np.float64]:
    """The darkness of every bin, before the threshold."""
    darkness = np.zeros(ink.resolution)
    spread(np.ascontiguousarray(bins, np.int16), ink, np.zeros(ink.resolution), darkness)
    return darkness


def ids_segments(bins: NDArray[Any], ink: Ink) -> list[Segment]:
    """What the `IDSUnit` block gives for these bins.

    >>> ids_segments(np.array([1, 7]), Ink(np.array([2.0, 1.0]), resolution=10))
    [Segment(end=4, lit=True), Segment(end=9, lit=True)]
    """
    ends, lit = np.empty(ink.resolution, np.int64), np.empty(ink.resolution, np.bool_)
    count = segment(ids_vector(bins, ink), 0, ink.resolution, ink, ends, lit)
    return [Segment(int(end), bool(flag)) for end, flag in zip(ends[:count], lit[:count], strict=True)]


def partitions_of(bins: NDArray[Any], segments: list[Segment]) -> NDArray[np.int64]:
    """The partition of each bin, or FAINT."""
    ends, lit = (np.array(column) for column in zip(*segments, strict=True))
    return np.array([partition_of(int(bin_), ends, lit, 0) for bin_ in bins])


@compiled()
def spread(
    bins: NDArray[np.int16], ink: Ink, counts: NDArray[np.float64], darkness: NDArray[np.float64]
) -> tuple[int, int]:
    """Fill `darkness` over the returned range of bins; all ink, and a blank bin each side, is in it.

    `counts` is scratch space that comes and goes as zeros.
    """
    reach = len(ink.table) - 1
    lowest, highest = ink.resolution, 0
    for bin_ in bins:
        counts[bin_] += 1
        lowest, highest = min(lowest, bin_), max(highest, bin_)
    first, stop = max(0, lowest - reach - 1), min(ink.resolution, highest + reach + 2)
    darkness[first:stop] = 0
    for centre in range(lowest, highest + 1):
        count = counts[centre]
        if count == 0:
            continue
        counts[centre] = 0
        for bin_ in range(max(0, centre - reach), min(ink.resolution, centre + reach + 1)):
            drop = ink.table[abs(bin_ - centre)]
            if ink.darkest_wins:
                darkness[bin_] = max(darkness[bin_], drop)
            else:
                darkness[bin_] = min(darkness[bin_] + count * drop, ink.ceiling)
    return first, stop


@compiled()
def segment(
    darkness: NDArray[np.float64],
    first: int,
    stop: int,
    ink: Ink,
    ends: NDArray[np.int64],
    lit: NDArray[np.bool_],
) -> int:
    """Write the segments of a vector that `spread` filled, and return how many there are."""
    peak = darkness[first:stop].max()
    if ink.fixed:
        product = np.int64(ink.threshold * 2**THRESHOLD_BITS) * np.int64(peak)
        least_lit, noise = float(-(-product >> THRESHOLD_BITS)), 0.0
    else:
        least_lit, noise = ink.threshold * peak * (1 - _FLOAT_NOISE), peak * _FLOAT_NOISE

    count = 0
    floor_start = -1  # where the latest fall ended, until the next rise
    was_lit = darkness[first] >= least_lit
    for bin_ in range(first + 1, stop):
        rise = darkness[bin_] - darkness[bin_ - 1]
        is_lit = darkness[bin_] >= least_lit
        if is_lit != was_lit:
            ends[count], lit[count] = bin_ - 1, was_lit
            count += 1
            floor_start, was_lit = -1, is_lit
        elif is_lit and rise < -noise:
            floor_start = bin_
        elif rise > noise and floor_start >= 0:
            ends[count], lit[count] = (floor_start + bin_ - 1) // 2, True
            count += 1
            floor_start = -1
    ends[count], lit[count] = ink.resolution - 1, was_lit
    return count + 1
