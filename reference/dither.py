"""Whole numbers: a learner spreads each reading evenly over its step, as the readings behind it were.

Without that, every level of an ADC looks like a dense cluster with empty space around it. Only a learner
dithers. A labeller takes each word as it is.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .kernels import kernel
from .ranges import sampled_rows, sorted_sample

DITHERED_FEATURES = 8  # wider points seldom share all their levels, and get no dither
PHASE_BITS = 16
USED_PHASE_BITS = 12
# A feature's phase moves by this much with every point. Each is the odd number that keeps small multiples of it and
# of those before it furthest from adding up to a whole turn, so the points fill a level's box evenly.
PHASE_STEPS = (25035, 18425, 4345, 7427, 27433, 1703, 30041, 26365)

_FEWEST_LEVELS = 5  # fewer always stay apart
_MOST_APART = 16  # up to this many stay apart, unless their counts tail off
_TAIL = 8  # counts tail off if the rarest level has less than one in this many of the commonest's values
_CROWDED = 16  # rows per level of a column
_REPEATS = 8  # or else one row in this many must repeat another
_FINEST = 1 / 1024  # of the range; a finer step changes nothing
_SLACK = 1.25  # neighbouring levels may be this unevenly spaced, as they are when a file rounds them


def checked_steps(input_step: Any, columns: int | None = None) -> NDArray[np.float64]:
    """A user's steps: one number, or one per column. With no `columns`, there may be any number."""
    try:
        steps = np.asarray(input_step, np.float64)
        steps = np.broadcast_to(steps, columns or steps.size).copy()
    except TypeError, ValueError:
        raise InputError("input_step must be one number, or one for each column") from None
    if not (np.isfinite(steps) & (steps >= 0)).all():
        raise InputError(f"input_step must be finite and not negative, not {input_step!r}")
    if len(steps) > DITHERED_FEATURES and steps.any():
        raise InputError(f"input_step must be 0 with more than {DITHERED_FEATURES} columns")
    return steps


def find_steps(
    data: NDArray[Any], widths: NDArray[np.float64], sample: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """The distance between neighbouring levels of each column, or 0 if it needs no dither. `widths` are the ranges'.

    `sample` is the data's `sorted_sample`, if that has been taken.

    >>> counts = np.repeat([7, 8, 9, 10, 11], [1, 9, 20, 9, 1])
    >>> find_steps(np.column_stack([counts, np.arange(40) % 4]), np.array([4.0, 3.0]))
    array([1., 0.])
    """
    if data.shape[1] > DITHERED_FEATURES:
        return np.zeros(data.shape[1])
    sample = sorted_sample(data) if sample is None else sample
    steps, levels = np.array([_step_and_levels(column) for column in sample]).T
    steps[steps < _FINEST * widths] = 0
    # Where points seldom share a level, the steps do no harm, and a dither would only add noise.
    crowded = len(data) >= _CROWDED * levels
    return steps if not steps[~crowded].any() or _rows_repeat(sampled_rows(data)) else steps * crowded


def _rows_repeat(rows: NDArray[Any]) -> bool:
    return _REPEATS * (len(rows) - len(np.unique(rows, axis=0))) >= len(rows)


def _step_and_levels(ordered: NDArray[np.float64]) -> tuple[float, int]:
    firsts = np.flatnonzero(np.append(True, ordered[1:] > ordered[:-1]))
    return _step_of(ordered, firsts) if _FEWEST_LEVELS <= len(firsts) <= len(ordered) / 2 else 0.0, len(firsts)


def _step_of(ordered: NDArray[np.float64], firsts: NDArray[np.int64]) -> float:
    """`firsts` are the places at which each level begins."""
    counts, spacings = np.diff(firsts, append=len(ordered)), np.diff(ordered[firsts] / 2) * 2
    adjacent = spacings <= _SLACK * spacings.min()
    in_runs = counts[np.append(adjacent, False) | np.append(False, adjacent)]
    if 2 * adjacent.sum() < len(spacings) or len(in_runs) < _FEWEST_LEVELS:
        return 0.0
    if len(firsts) <= _MOST_APART and _TAIL * in_runs.min() >= in_runs.max():
        return 0.0
    return float(np.median(spacings[adjacent]))


def dither(
    points: NDArray[np.float64], numbers: NDArray[np.int64], steps: NDArray[np.float64], bits: int | None
) -> None:
    """Move scaled points in place. `numbers` are their places in the frame, and `steps` are scaled too.

    word += ⌊phase · step⌋ − ⌊step / 2⌋, clipped to the words. The phase is the top of number · PHASE_STEPS.

    >>> points = np.full((4, 1), 8.0)
    >>> dither(points, np.arange(4), np.array([4.0]), bits=4)
    >>> points.ravel()
    array([6., 7., 9., 6.])
    """
    for feature in np.flatnonzero(steps):
        _dither(points, feature, numbers, PHASE_STEPS[feature], steps[feature], 2.0**bits - 1 if bits else 1.0)


@kernel()
def _dither(
    points: NDArray[np.float64], feature: int, numbers: NDArray[np.int64], phase_step: int, step: float, top: float
) -> None:
    fixed = top > 1
    half = np.floor(step / 2) if fixed else step / 2
    for point in range(len(points)):
        phase = (numbers[point] * phase_step & 2**PHASE_BITS - 1) >> PHASE_BITS - USED_PHASE_BITS
        moved = phase * step / 2**USED_PHASE_BITS
        points[point, feature] = min(max(points[point, feature] + (np.floor(moved) if fixed else moved) - half, 0), top)
