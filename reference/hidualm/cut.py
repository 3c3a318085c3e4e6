"""Where to cut the chain of clusters: for a given number of them, or for the number that it shows.

Link i joins position i − 1 to position i. Its two *sides* reach as far as the next wider gap. A side's
*contrast* is how far the gap's logarithm lies above the mean looseness of the side's points. A link scores
size · gap^⅞ · contrast, so a split counts for its smaller side, for its distance, and for being a real valley.

Everything is a logarithm, in units of which an `OCTAVE` doubles a squared distance.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled
from ..logarithm import OCTAVE, logarithm, weighted_drops

# A score is WEIGHT · (log size + log contrast) + GAP_WEIGHT · log gap.
WEIGHT = 8
GAP_WEIGHT = 7
LEAST_CONTRAST = OCTAVE // 8

# A side's size leaves out the strays that gather by chance: one point in 256 of all, within these limits.
STRAY_SHIFT = 8
FEWEST_STRAYS = 2
MOST_STRAYS = 8
SIZE_SHIFT = 4  # sizes are in sixteenths, and no side counts for less than a sixteenth of its points
CLEAR_SHIFT = 2  # or for less than four sixteenths, if its link is clear

CLEAR_POINTS = 4  # on each side of a clear link
MOST_DIMENSIONS = 8  # more features seldom add any: the points lie near a surface

# There is more than one cluster if d · (the best link's mean contrast − ½) + min(d, 4)/4 · steepest drop ≥ 9 octaves.
# Evidence is counted in quarters of a score's unit, which makes each dimension's share whole.
DROP_DIMENSIONS = 4
CONTRAST_SHARE = DROP_DIMENSIONS * WEIGHT // 2
EVIDENCE_NEEDED = 9 * DROP_DIMENSIONS * WEIGHT * OCTAVE

# A height is a score above that of a side of 48 points, with a gap of the typical spacing and an octave of contrast.
FLOOR = WEIGHT * int(logarithm(48 << SIZE_SHIFT) + logarithm(OCTAVE))


class Chain(NamedTuple):
    """For each position: its cluster's points, their summed looseness, and the gap of its link."""

    sizes: NDArray[np.int64]
    looseness: NDArray[np.float64]
    gaps: NDArray[np.float64]


# Chance leaves gaps too, and wider ones in few dimensions. These limits lie above what single blobs and uniform
# noise reach. They run on whole numbers, and in microprograms alike.
def clear_side(dimensions: int) -> int:
    """The contrast that each side of a clear link has: 1½ + 4/d octaves."""
    return 3 * OCTAVE // 2 + 4 * OCTAVE // dimensions


def clear_sum(dimensions: int) -> int:
    """The sum of a clear link's two contrasts. In few dimensions it is what the gaps along a thin curve never reach."""
    return min(15 * OCTAVE, 44 * OCTAVE // dimensions)


def cut(chain: Chain, wanted: int | None, features: int, fixed: bool) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Fuse a kernel for each final cluster.

    Returns, for each position, the position that stands for it, and whether it is in a kernel.
    The rest stand for themselves, and are attached afterwards.
    """
    first, stop = _sides(chain.gaps)
    links = _Links(chain, first, stop, min(features, MOST_DIMENSIONS), fixed)
    cuts = links.ranked[: wanted - 1] if wanted else np.union1d(links.outstanding(), np.flatnonzero(links.clear))

    positions = len(chain.sizes)
    first = np.append(first, 0)
    stands_for, in_kernel = np.arange(positions), np.zeros(positions, bool)
    for left, right in pairwise([0, *np.sort(cuts) + 1, positions]):
        # The kernel is what the narrower of the two bounding links splits off.
        kernel = slice(left, stop[left]) if left and stop[left] <= right else slice(first[right], right)
        stands_for[kernel], in_kernel[kernel] = kernel.start, True
    return stands_for, in_kernel


class _Links:
    """The `scores` of the links from 1 on, and which are `clear`. `ranked` lists them from the best down."""

    def __init__(
        self, chain: Chain, first: NDArray[np.int64], stop: NDArray[np.int64], dimensions: int, fixed: bool
    ) -> None:
        def over_sides(values: NDArray[Any]) -> NDArray[Any]:
            """The sums over each link's [left, right] side."""
            running = np.concatenate(([0], np.cumsum(values)))
            return np.array([running[:-1] - running[first], running[stop] - running[:-1]])[:, 1:]

        mean = np.floor_divide if fixed else np.divide
        points, sizes = int(chain.sizes.sum()), over_sides(chain.sizes)
        gap_logs = logarithm(np.maximum(chain.gaps[1:], 1 if fixed else np.finfo(float).tiny), fixed)
        contrasts = gap_logs - mean(over_sides(chain.looseness), sizes)
        smaller, lesser, self._sums = sizes.min(axis=0), contrasts.min(axis=0), contrasts.sum(axis=0)
        self.clear = (
            (smaller >= CLEAR_POINTS) & (lesser >= clear_side(dimensions)) & (self._sums >= clear_sum(dimensions))
        )

        strays = min(max(points >> STRAY_SHIFT, FEWEST_STRAYS), MOST_STRAYS)
        size = np.maximum((smaller - strays) << SIZE_SHIFT, smaller << CLEAR_SHIFT * self.clear)
        terms = logarithm(size, fixed) + logarithm(np.maximum(lesser, LEAST_CONTRAST), fixed)
        self.scores = WEIGHT * terms + GAP_WEIGHT * gap_logs
        self.ranked = np.argsort(-self.scores, kind="stable")
        self._floor = FLOOR + GAP_WEIGHT * mean(chain.looseness.sum(), points)
        self._dimensions = dimensions

    def outstanding(self) -> NDArray[np.int64]:
        """The links before the steepest drop of the descending heights, unless chance would explain them."""
        if not len(self.ranked):
            return self.ranked
        drops = weighted_drops(np.append(np.maximum(self.scores[self.ranked] - self._floor, 0), 0))
        evidence = self._dimensions * CONTRAST_SHARE * (self._sums[self.ranked[0]] - OCTAVE)
        evidence += min(self._dimensions, DROP_DIMENSIONS) * drops.max()
        return self.ranked[: drops.argmax() + 1 if drops.any() and evidence >= EVIDENCE_NEEDED else 0]


@compiled()
def _sides(gaps: NDArray[np.float64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The positions first … stop − 1 that each link joins. Of equal gaps, the later is wider."""
    first, stop = np.zeros(len(gaps), np.int64), np.full(len(gaps), len(gaps))
    for link in range(1, len(gaps)):
        before = link - 1
        while before > 0 and gaps[before] <= gaps[link]:
            stop[before] = link
            before = first[before]
        first[link] = before
    return first, stop
