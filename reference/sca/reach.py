"""`max_distance`: which cells are near enough to a point of the fit to keep their labels.

Each cell holds a *distance*, which starts at 0 if it is occupied and at `FAR` if not. A *pass* along one axis lets
every cell take a neighbour's distance plus a *cost*, if that is less. The cells that end below `FAR` are *known*.
A pass along a `categorical` axis changes nothing.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..max_distance import Stated, tolerances
from ..quantiser import Quantiser
from .splits import rough_root

DISTANCE_BITS = 16
FAR = 2**DISTANCE_BITS - 1
COST_FRACTION_BITS = 16
MOST_PASSES = 1024  # in all, which bounds a core's time. No default lattice can need more
MISSES_SHIFT = 5  # "auto" may leave 2⁻⁵ · √points of the held-out points out of reach
MARGIN_SHIFT = 2  # and then adds 2⁻² as many known cells again

Distances = NDArray[np.int32]


def cell_costs(max_distance: Stated, quantiser: Quantiser, shape: tuple[int, ...]) -> list[int]:
    """For each axis, the squared width of a cell, on the scale on which the squared `max_distance` is `FAR`."""
    shares = tolerances(max_distance, quantiser).clip(max=FAR)  # as good as infinite
    if quantiser.bits:  # rounding can part two readings by one more word
        shares = (shares * quantiser.full_scale + 1) / 2**quantiser.bits
    reaches = (shares * shape).clip(min=1)  # in cells
    if np.minimum(np.ceil(reaches) + 2, shape).sum() > MOST_PASSES:
        raise InputError(f"max_distance spans over {MOST_PASSES:,} cells on all axes together: give a coarser shape")
    return [math.floor((FAR << COST_FRACTION_BITS) / reach**2) for reach in reaches.tolist()]


def within_distance(
    counts: NDArray[np.int64], costs: Sequence[int], categorical: Collection[int] = ()
) -> NDArray[np.bool_]:
    """The cells that have any part within the distance of an occupied one.

    Neighbours touch, so an axis's first pass is free. The next cost 1, 3, 5 … times a cell's, which add up to squares.
    """
    distances, passes = np.where(counts > 0, 0, FAR).astype(np.int32), 0
    for axis, cost in enumerate(costs):
        for turn in range(MOST_PASSES - passes):
            before, passes = distances, passes + 1
            step = max(2 * turn - 1, 0) * cost >> COST_FRACTION_BITS
            distances = before if axis in categorical else _pass_along(before, axis, step)
            if np.array_equal(distances, before):
                break
    return distances < FAR


def within_own_spacing(counts: NDArray[np.int64], points: int, categorical: Collection[int] = ()) -> NDArray[np.bool_]:
    """For "auto": grow the occupied cells until they would have caught a sample of their points, then by a margin.

    The lone points at odd addresses are *held out*, to stand for later ones. They start at the distance 1, and no pass
    has a cost, so each falls to 0 once the other points reach it. Clusters can be many cells wide on one axis and few
    on another, so each pass takes the axis that has added fewest: its last gain times one more than its passes.
    """
    held_out = (counts == 1) & (np.arange(counts.size) % 2 == 1).reshape(counts.shape)
    distances = np.where(counts > 0, held_out, FAR).astype(np.int32)
    known, wanted = int(np.count_nonzero(counts)), None
    turns, added = [0] * counts.ndim, dict.fromkeys(range(counts.ndim), 0)  # an axis leaves once it changes nothing
    while True:
        if wanted is None and np.count_nonzero(distances[held_out]) <= rough_root(points) >> MISSES_SHIFT:
            wanted = known + (known >> MARGIN_SHIFT)
        if (wanted is not None and known >= wanted) or not added or sum(turns) == MOST_PASSES:
            return distances < FAR
        axis = min(added, key=added.__getitem__)
        before, distances = distances, distances if axis in categorical else _pass_along(distances, axis, 0)
        gain = int(np.count_nonzero(distances < FAR)) - known
        known, turns[axis] = known + gain, turns[axis] + 1
        added[axis] = gain * (turns[axis] + 1)
        if np.array_equal(distances, before):
            del added[axis]


def _pass_along(distances: Distances, axis: int, cost: int) -> Distances:
    following = distances.copy()
    lines, offered = following.swapaxes(0, axis), (distances + min(cost, FAR)).swapaxes(0, axis)
    np.minimum(lines[1:], offered[:-1], out=lines[1:])
    np.minimum(lines[:-1], offered[1:], out=lines[:-1])
    return following
