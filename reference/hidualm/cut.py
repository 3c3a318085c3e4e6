"""Where to cut the chain of clusters: for a given number of them, or for the number that it shows.

Link i joins position i − 1 to position i. Its two sides reach as far as the next wider gap. A link
scores (smaller side − 2) · gap^¾, so a split counts for its size and for its distance, and one or
two strays never make a cluster while a better split is left.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled
from ..logarithm import OCTAVE, logarithm, weighted_drops

# Scores are logarithms: SIZE_WEIGHT · log(size term) + GAP_WEIGHT · log(gap term).
SIZE_WEIGHT = 4
GAP_WEIGHT = 3
STRAY_POINTS = 2
TERM_SHIFT = 2  # both terms are taken times four, which keeps their logarithms at zero or above

# The automatic cut ignores scores below that of a side of FLOOR_SHIFT octaves at the typical gap.
FLOOR_SHIFT = 2
PRIOR_LINKS = 4  # imagined links that steady the typical gap of a short chain
PRIOR_SHIFT = 10  # their gap: (range / 32)²
SINGLE_MARGIN = 3  # octaves that the evidence for any split needs beyond log₂(points)


def cut(
    sizes: NDArray[np.int64], gaps: NDArray[np.float64], wanted: int | None, input_bits: int | None
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Fuse a kernel for each final cluster. `input_bits` is None in float.

    Returns, for each position, the position that stands for it, and whether it is in a kernel.
    The rest stand for themselves, and are attached afterwards.
    """
    exact = input_bits is not None
    offsets = np.concatenate(([0], np.cumsum(sizes)))
    first, stop = _sides(gaps)
    smaller = np.minimum(offsets[:-1] - offsets[first], offsets[stop] - offsets[:-1])[1:]
    gap_logs = logarithm(gaps[1:] * 2**TERM_SHIFT, exact)
    size_logs = logarithm(np.maximum((smaller - STRAY_POINTS) << TERM_SHIFT, 1), exact)
    scores = SIZE_WEIGHT * size_logs + GAP_WEIGHT * gap_logs
    ranked = np.argsort(-scores, kind="stable")
    if wanted is None:
        wanted = _count_clusters(scores[ranked], gap_logs, int(offsets[-1]), input_bits)

    bounds = np.concatenate(([0], np.sort(ranked[: wanted - 1]) + 1, [len(sizes)]))
    first = np.append(first, 0)
    stands_for, in_kernel = np.arange(len(sizes)), np.zeros(len(sizes), bool)
    for left, right in pairwise(bounds):
        # The kernel is what the narrower of the two bounding links splits off.
        kernel = slice(left, stop[left]) if left and stop[left] <= right else slice(first[right], right)
        stands_for[kernel], in_kernel[kernel] = kernel.start, True
    return stands_for, in_kernel


def _count_clusters(
    scores: NDArray[np.float64], gap_logs: NDArray[np.float64], points: int, input_bits: int | None
) -> int:
    """Cut after the steepest drop of the descending scores, unless nothing stands out."""
    if not len(scores):
        return 1
    exact = input_bits is not None
    prior = (2 * (input_bits or 0) - PRIOR_SHIFT + TERM_SHIFT) * OCTAVE
    total, links = gap_logs.sum() + PRIOR_LINKS * prior, len(gap_logs) + PRIOR_LINKS
    typical = total // links if exact else total / links
    floor = SIZE_WEIGHT * (FLOOR_SHIFT + TERM_SHIFT) * OCTAVE + GAP_WEIGHT * typical
    heights = np.append(np.maximum(scores - floor, 0), 0)
    drops = weighted_drops(heights)
    needed = SIZE_WEIGHT * (logarithm(points, exact) + SINGLE_MARGIN * OCTAVE)
    return int(drops.argmax()) + 2 if 2 * heights[0] + drops.max() >= needed else 1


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
