"""Which merges to undo: those that chance cannot explain."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled
from ..logarithm import OCTAVE, logarithm, weighted_drops
from .basins import COLD_KEY, SOURCE_KEY, Merges
from .settings import PERSISTENCE_STEPS, RANKED_MERGES

# Noise alone makes a side some keys deep, and more where the heat came late. A test first takes that allowance off.
# On a line, where one low cell can part a cluster, the keys of an allowance are doubled.
CLEAR_KEYS = 6
CLEAR_EIGHTHS = {1: 6, 2: 6, 4: 5, 8: 3}  # of the step, by the full count: few points warm only their own cells
LINE_EIGHTHS = 7  # in their place, on a line
CLEAR_POINTS, CLEAR_STEPS = 4, 16  # what is left must be over this many points times the step and this many more
SIZEABLE_POINTS = 10  # on each side
UNBRIDGED_SCORES = (1024, 384)  # for any sides, and for sizeable ones. A point in a full cell scores 256
# Scattered noise falls into clumps by chance. A *stray* is a lone point that the heat reached late. A clear side
# must outnumber the strays so far, beyond those that the clusters' own fringes explain.
STRAY_STEPS = 64
FRINGE_STRAYS, FRINGE_STRAYS_PER_CLUSTER = 16, 2
REMOTE_RINGS = 8  # a merge is *remote* from the strays if the enlargement has met none for so long
# Strays beyond the range saturate, and pile up on its *rim*. One pile with nearly all of those points is a stuck value.
PILE_QUARTERS = 3
RIM_SHIFT = 6  # a rim with over 2⁻⁶ of the points holds more than strays
STRONG_KEYS, STRONG_SHIFT = 3, 2  # keys, and 2⁻² of the step
STRONG_ROOTS_SHIFT = 4  # what is left must be over 2⁴ · √points
FLOOR_SHIFT = 3  # scores are raised by 2³ · √points before their ratios are taken
STEEP_DROP = 4 * OCTAVE  # a weighted drop of this much counts, even below a steeper one

LATE_FACTOR = 3  # a cell is late if it takes this many times as long to turn hot as uniform noise would
VOID_SHIFT = 3  # a lattice has voids if over 2⁻³ of its cells are late


class Verdicts(NamedTuple):
    """For each merge."""

    scores: NDArray[np.int64]  # the persistence of its weaker side
    clear: NDArray[np.bool_]  # its sides are separate, however small one is beside the rest
    shallow: NDArray[np.bool_]  # it is no deeper than noise, or one of its sides is noise
    strong: NDArray[np.bool_]  # it parts more of all the points than noise does


def rough_root(points: int) -> int:
    """A power of two near the square root."""
    return 1 << points.bit_length() // 2


def largest_pile(on_rim: int, points: int) -> int:
    """The most points that are taken for a pile of saturated strays, if so many of all the points lie on the rim.

    >>> largest_pile(100, 20_000), largest_pile(400, 20_000)
    (75, 0)
    """
    return on_rim * PILE_QUARTERS // 4 if on_rim <= points >> RIM_SHIFT else 0


def judge(merges: Merges, rings: NDArray[np.int32], points: int, pile: int, full_count: int, is_line: bool) -> Verdicts:
    """`rings` has each cell's. `is_line` says that only one axis has more than one cell."""
    scores, step = merges.persistence(), np.maximum(merges.keys - SOURCE_KEY, 0)
    fewest, ring = np.minimum(*merges.points.T), rings[merges.cells]
    sizeable, stray = fewest >= SIZEABLE_POINTS, (fewest == 1) & (step >= STRAY_STEPS)
    remote = ring >= _most_before(ring * stray) + REMOTE_RINGS

    eighths = LINE_EIGHTHS if is_line else CLEAR_EIGHTHS[full_count]
    deep = merges.persistence((CLEAR_KEYS << is_line) + step * eighths // 8) > CLEAR_POINTS * (step + CLEAR_STEPS)
    unbridged = (merges.keys == COLD_KEY) & (scores > np.take(UNBRIDGED_SCORES, sizeable))
    apart = deep | unbridged | (remote & sizeable)
    noise = _find_noise(fewest, stray, remote, apart, pile)

    left = merges.persistence((STRONG_KEYS << is_line) + (step >> STRONG_SHIFT))
    strong = (left > rough_root(points) << STRONG_ROOTS_SHIFT) & sizeable
    return Verdicts(scores, apart & ~noise, (left <= 0) | noise, strong & ~noise)


def _most_before(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """At each place, the highest of the earlier values, or 0."""
    return np.maximum.accumulate(np.append(0, values))[:-1]


@compiled()
def _find_noise(
    fewest: NDArray[np.int64], stray: NDArray[np.bool_], remote: NDArray[np.bool_], apart: NDArray[np.bool_], pile: int
) -> NDArray[np.bool_]:
    """The merges whose smaller side could be a pile, or a chance clump among the strays so far."""
    noise, strays, fringes = np.empty(len(fewest), np.bool_), 0, FRINGE_STRAYS
    for merge, points in enumerate(fewest):
        clump = points <= strays - fringes or (strays > 0 and points < SIZEABLE_POINTS)
        noise[merge] = points <= pile or (clump and not remote[merge])
        strays += stray[merge]
        fringes += FRINGE_STRAYS_PER_CLUSTER * (apart[merge] and not noise[merge])
    return noise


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
    if (verdicts.strong & ~verdicts.clear).any() and (voids or len(splits)):
        scores = np.where(verdicts.shallow, 0, verdicts.scores)
        ranked = np.argsort(-scores, kind="stable")
        return np.union1d(splits, ranked[: above_steepest_drop(scores[ranked], points)])
    return splits


def above_steepest_drop(scores: NDArray[np.int64], points: int) -> int:
    """How many of the descending scores come before it, or before the last steep drop if there is one."""
    ranked = np.append(scores, 0)[:RANKED_MERGES]
    drops = weighted_drops(logarithm(ranked + (rough_root(points) << FLOOR_SHIFT)))
    return int(np.flatnonzero(drops >= STEEP_DROP).max(initial=drops.argmax())) + 1
