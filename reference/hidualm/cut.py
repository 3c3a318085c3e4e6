"""Where to cut the chain of clusters: for a given number of them, or for the number that it shows.

Link i joins position i − 1 to position i. Its two *sides* reach as far as the next wider gap. A side's
*contrast* is how far the gap's logarithm lies above the mean looseness of the side's points. A link scores
size · gap^1¼ · contrast, so a split counts for its smaller side, for its distance, and for being a real valley.

Strays lie far apart with no valley between them. So a gap counts only up to the *typical* looseness, which is
the mean over all points, plus the link's lesser contrast and an *allowance*.

Everything is a logarithm, in units of which an `OCTAVE` doubles a squared distance.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled
from ..logarithm import LOG_FRACTION_BITS, OCTAVE, logarithm, weighted_drops
from .spacing import CODE_STEP

PLANE = 2  # up to this many features, clusters can be thin curves, and a sparse one is much looser than a dense one
MOST_DIMENSIONS = 8  # more features seldom add any: the points lie near a surface

# A score is WEIGHT · (log size + log contrast) + GAP_WEIGHT · log gap.
WEIGHT = 4
GAP_WEIGHT = 5
LEAST_CONTRAST = OCTAVE // 8
NEAR_ALLOWANCE = OCTAVE  # with k given
FAR_ALLOWANCE = 8 * OCTAVE
# With k given, a near link is *minor* if neither side has an eighth of the points, and its size counts half.
# A sparse cluster joins the bulk while it is still in pieces, so chance cracks among others would outscore it.
MINOR_SHIFT = 3

# A side's size leaves out the strays that gather by chance: one point in 256 of all, within these limits.
STRAY_SHIFT = 8
FEWEST_STRAYS = 2
MOST_STRAYS = 8
SIZE_SHIFT = 4  # sizes are in sixteenths, and no side counts for less than a sixteenth of its points

CLEAR_POINTS = 4  # on each side of a clear link

# A drop is a fall in score, times its rank's bit length and this much more. At the first rank, that doubles it.
EXTRA_RANK_WEIGHT = 1
DROP_WEIGHT = WEIGHT * (1 + EXTRA_RANK_WEIGHT)
# The evidence for any split is the steepest drop + DROP_WEIGHT · (d · summed contrast + log size), of the best link.
# Beyond 128 points, a size says no more: uniform noise cracks into halves too.
MOST_SIZE_LOG = (7 + SIZE_SHIFT) * OCTAVE
# Chance seldom leaves one large split this far above all others, so that needs no more evidence.
LONE_DROP = DROP_WEIGHT * 5 * OCTAVE // 2
LONE_SIZE_LOG = (6 + SIZE_SHIFT) * OCTAVE


class Chain(NamedTuple):
    """For each position: its cluster's points, their summed looseness, and the gap of its link."""

    sizes: NDArray[np.int64]
    looseness: NDArray[np.float64]
    gaps: NDArray[np.float64]


# The limits that depend on the dimensions. They run on whole numbers, and in microprograms alike.
# Chance leaves gaps too, and wider ones in few dimensions.
def clear_side(dimensions: int) -> int:
    """The contrast that each side of a clear link has: 2 + 3/d octaves."""
    return 2 * OCTAVE + 3 * OCTAVE // dimensions


def clear_sum(dimensions: int) -> int:
    """The sum of a clear link's two contrasts. In few dimensions it is what the gaps along a thin curve never reach."""
    return min(15 * OCTAVE, 48 * OCTAVE // dimensions)


def automatic_allowance(dimensions: int) -> int:
    """Without k. More would let scattered noise stand out, and less would hide a small cluster."""
    return 5 * OCTAVE if dimensions <= PLANE else OCTAVE // 2


def far_gap(dimensions: int) -> int:
    """With k, a gap this far above the typical looseness lies beyond the tails of the clusters."""
    return 0 if dimensions <= PLANE else 11 * OCTAVE // 2 + 16 * OCTAVE // dimensions


def floor_score(dimensions: int) -> int:
    """The score of a link with a size of 2^(4 + 4/d), an octave of contrast, and a log gap of 0."""
    return WEIGHT * (4 + SIZE_SHIFT + LOG_FRACTION_BITS) * OCTAVE + WEIGHT * 4 * OCTAVE // dimensions


def evidence_needed(dimensions: int) -> int:
    """19½ + 1½ d octaves, and 4 more on a line, where every gap is a crack. Blobs and uniform noise seldom reach it."""
    on_a_line = DROP_WEIGHT * 4 * OCTAVE if dimensions == 1 else 0
    return DROP_WEIGHT * OCTAVE // 2 * (39 + 2 * SIZE_SHIFT + 3 * dimensions) + on_a_line


def fringe_steps(dimensions: int) -> int:
    """A kernel leaves out the clusters that are looser than its side by more than this many steps of a code."""
    return (2 * OCTAVE if dimensions <= PLANE else OCTAVE) // CODE_STEP


def cut(chain: Chain, wanted: int | None, features: int, fixed: bool) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Fuse a kernel for each final cluster.

    Returns, for each position, the position that stands for it, and whether it is in a kernel.
    The rest stand for themselves, and are attached afterwards.
    """
    first, stop = _sides(chain.gaps)
    dimensions = min(features, MOST_DIMENSIONS)
    links = _Links(chain, first, stop, dimensions, automatic=not wanted, fixed=fixed)
    cuts = links.ranked[: wanted - 1] if wanted else np.union1d(links.outstanding(), np.flatnonzero(links.clear))

    positions = len(chain.sizes)
    if not len(cuts):
        return np.zeros(positions, np.int64), np.ones(positions, bool)
    stands_for, in_kernel = np.arange(positions), np.zeros(positions, bool)
    own_steps = chain.looseness // (chain.sizes * CODE_STEP)
    for left, right in pairwise([0, *np.sort(cuts) + 1, positions]):
        # The kernel is what the narrower of the two bounding links splits off. Only beyond a clear link is its fringe
        # sure to belong to it.
        link = left if left and stop[left] <= right else right
        kernel = np.arange(left, stop[left]) if link == left else np.arange(first[right], right)
        if not links.clear[link - 1]:
            side_steps = chain.looseness[kernel].sum() // (chain.sizes[kernel].sum() * CODE_STEP)
            kernel = kernel[own_steps[kernel] <= side_steps + fringe_steps(dimensions)]
        stands_for[kernel], in_kernel[kernel] = kernel[0], True
    return stands_for, in_kernel


class _Links:
    """The `scores` of the links from 1 on, and which are `clear`. `ranked` lists them from the best down."""

    def __init__(
        self,
        chain: Chain,
        first: NDArray[np.int64],
        stop: NDArray[np.int64],
        dimensions: int,
        automatic: bool,
        fixed: bool,
    ) -> None:
        def over_sides(values: NDArray[Any]) -> NDArray[Any]:
            """The sums over each link's [left, right] side."""
            running = np.concatenate(([0], np.cumsum(values)))
            return np.array([running[:-1] - running[first], running[stop] - running[:-1]])[:, 1:]

        mean = np.floor_divide if fixed else np.divide
        points, sizes = int(chain.sizes.sum()), over_sides(chain.sizes)
        self._dimensions, self._typical = dimensions, mean(chain.looseness.sum(), points)
        gap_logs = logarithm(np.maximum(chain.gaps[1:], 1 if fixed else np.finfo(float).tiny), fixed)
        contrasts = gap_logs - mean(over_sides(chain.looseness), sizes)
        smaller, self._sums = sizes.min(axis=0), contrasts.sum(axis=0)
        lesser = np.maximum(contrasts.min(axis=0), LEAST_CONTRAST)
        self.clear = (
            (smaller >= CLEAR_POINTS) & (lesser >= clear_side(dimensions)) & (self._sums >= clear_sum(dimensions))
        )

        far = gap_logs - self._typical >= far_gap(dimensions)
        minor = ~far & (sizes.max(axis=0) << MINOR_SHIFT < points) & (not automatic)
        allowance = automatic_allowance(dimensions) if automatic else np.where(far, FAR_ALLOWANCE, NEAR_ALLOWANCE)
        counted_gaps = np.minimum(gap_logs, self._typical + lesser + allowance)
        strays = min(max(points >> STRAY_SHIFT, FEWEST_STRAYS), MOST_STRAYS)
        self._size_logs = logarithm(np.maximum((smaller - strays) << SIZE_SHIFT, smaller), fixed)
        terms = self._size_logs - OCTAVE * minor + logarithm(lesser, fixed)
        self.scores = WEIGHT * terms + GAP_WEIGHT * counted_gaps
        self.ranked = np.argsort(-self.scores, kind="stable")

    def outstanding(self) -> NDArray[np.int64]:
        """The links before the steepest drop of the descending heights, unless chance would explain them."""
        dimensions = self._dimensions
        heights = np.maximum(self.scores[self.ranked] - floor_score(dimensions) - GAP_WEIGHT * self._typical, 0)
        if not heights.any():
            return self.ranked[:0]
        drops = weighted_drops(np.append(heights, 0), EXTRA_RANK_WEIGHT)
        count, best = drops.argmax() + 1, self.ranked[0]
        size_log = min(self._size_logs[best], MOST_SIZE_LOG)
        evidence = drops.max() + DROP_WEIGHT * (dimensions * self._sums[best] + size_log)
        lone = count == 1 and drops[0] >= LONE_DROP and size_log >= LONE_SIZE_LOG and dimensions > 1
        return self.ranked[: count if lone or evidence >= evidence_needed(dimensions) else 0]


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
