"""Which merges to undo: those that chance cannot explain."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import kernel
from ..logarithm import logarithm, weighted_drops
from .basins import COLD_KEY, SOURCE_KEY, Merges
from .settings import PERSISTENCE_STEPS, RANKED_MERGES

# Noise alone makes a side some keys deep, and more where the heat came late. A test first takes that allowance off.
# On a line, where one low cell can part a cluster, the keys of an allowance are doubled.
CLEAR_KEYS = 6
CLEAR_EIGHTHS = {1: 6, 2: 6, 4: 5, 8: 3}  # of the step, by the full count: few points warm only their own cells
CLEAR_POINTS, CLEAR_STEPS = 4, 16  # what is left must be over this many points times the step and this many more
SIZEABLE_POINTS = 10  # on each side
UNBRIDGED_SCORES = (1024, 384)  # for any sides, and for sizeable ones. A point in a full cell scores 256
# Scattered noise falls into clumps by chance. A *stray* is a lone point that the heat reached late. A clear side
# must outnumber the strays so far, beyond those that the clusters' own fringes explain.
STRAY_STEPS = 64
FRINGE_STRAYS, FRINGE_STRAYS_PER_CLUSTER = 16, 2
STRONG_KEYS, STRONG_SHIFT = 3, 2  # keys, and 2⁻² of the step
STRONG_ROOTS_SHIFT = 4  # what is left must be over 2⁴ · √points
FLOOR_SHIFT = 3  # scores are raised by 2³ · √points before their ratios are taken

LATE_FACTOR = 3  # a cell is late if it takes this many times as long to turn hot as uniform noise would
VOID_SHIFT = 3  # a lattice has voids if over 2⁻³ of its cells are late


class Verdicts(NamedTuple):
    """For each merge."""

    scores: NDArray[np.int64]  # the persistence of its weaker side
    clear: NDArray[np.bool_]  # its sides are separate, however small one is beside the rest
    shallow: NDArray[np.bool_]  # it is no deeper than noise
    strong: NDArray[np.bool_]  # it parts more of all the points than noise does


def rough_root(points: int) -> int:
    """A power of two near the square root."""
    return 1 << points.bit_length() // 2


def judge(merges: Merges, points: int, full_count: int, is_line: bool) -> Verdicts:
    """`is_line` says that only one axis has more than one cell."""
    scores, step = merges.persistence(), np.maximum(merges.keys - SOURCE_KEY, 0)
    left = merges.persistence(allowance=(CLEAR_KEYS << is_line) + step * CLEAR_EIGHTHS[full_count] // 8)
    fewest = merges.points.min(axis=1)
    sizeable = fewest >= SIZEABLE_POINTS
    unbridged = (merges.keys == COLD_KEY) & (scores > np.take(UNBRIDGED_SCORES, sizeable))
    clear = unbridged | (left > CLEAR_POINTS * (step + CLEAR_STEPS))
    _keep_those_above_the_noise(clear, fewest, (fewest == 1) & (step >= STRAY_STEPS))
    left = merges.persistence(allowance=(STRONG_KEYS << is_line) + (step >> STRONG_SHIFT))
    strong = (left > rough_root(points) << STRONG_ROOTS_SHIFT) & sizeable
    return Verdicts(scores, clear, left <= 0, strong)


@kernel()
def _keep_those_above_the_noise(clear: NDArray[np.bool_], fewest: NDArray[np.int64], stray: NDArray[np.bool_]) -> None:
    unexplained = -FRINGE_STRAYS
    for merge in range(len(clear)):
        clear[merge] &= fewest[merge] > unexplained
        unexplained += stray[merge] - FRINGE_STRAYS_PER_CLUSTER * clear[merge]


def has_voids(keys: NDArray[np.int64], points: int, full_count: int) -> bool:
    """The test against chance. Uniform noise makes the whole lattice hot in about full count · cells / points steps."""
    due = min(-(-LATE_FACTOR * full_count * len(keys) // points), PERSISTENCE_STEPS)
    return int(np.count_nonzero(keys > SOURCE_KEY + due)) << VOID_SHIFT > len(keys)


def splits_for(verdicts: Verdicts, clusters: int) -> NDArray[np.int64]:
    """The merges to undo for a given k: the clear ones first, then by score, and then the earlier."""
    return np.lexsort((-verdicts.scores, ~verdicts.clear))[: clusters - 1]


def find_splits(verdicts: Verdicts, points: int, voids: bool) -> NDArray[np.int64]:
    """Every clear merge; and, unless the data could be one blob or noise, those above the scores' steepest drop."""
    splits = np.flatnonzero(verdicts.clear)
    if verdicts.strong.any() and (voids or len(splits)):
        scores = np.where(verdicts.shallow, 0, verdicts.scores)
        ranked = np.argsort(-scores, kind="stable")
        return np.union1d(splits, ranked[: above_steepest_drop(scores[ranked], points)])
    return splits


def above_steepest_drop(scores: NDArray[np.int64], points: int) -> int:
    """How many of the descending scores come before it."""
    ranked = np.append(scores, 0)[:RANKED_MERGES]
    return int(weighted_drops(logarithm(ranked + (rough_root(points) << FLOOR_SHIFT))).argmax()) + 1
