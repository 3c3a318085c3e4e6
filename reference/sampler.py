"""Which points of a long frame are stored. The sampler takes one pass, and never needs the frame's length.

The rows go round the store's *slots* in *laps*. In lap n, one row of every n takes its slot from the row
that is there, so all rows so far are equally likely to be stored. A *rare* row is one of the first few
in some part of a feature's range. It is stored whatever its turn, and *pins* its slot: that is how a far
cluster of one point in a thousand gets into the sample.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .kernels import kernel

HASH_BITS = 16
HASH_ROUNDS = 8
MAX_FRAME_POINTS = 2**32 - 1

WATCHED_FEATURES = 4  # the first ones, which every core has in a point's first row
PART_BITS = 3  # a feature's range has eight parts
RARE_ROWS = 4  # of each part
RARE_SHIFT = 2  # at most a quarter as many rows as slots are rare

_PIECE_VALUES = 2**16

Scaling = Callable[[NDArray[Any], NDArray[np.int64]], NDArray[np.float64]]  # from rows and their numbers to points
_MASK = 2**HASH_BITS - 1


def hash_round(left: Any, right: Any, seed: Any, number: int) -> tuple[Any, Any]:
    """One add-rotate-xor round. It runs on numpy arrays and on Amaranth values alike."""
    key = (seed >> (HASH_BITS * (number % 2))) ^ (0x9E37 * (number + 1))
    left = ((_rotate_left(left, 9) + right) ^ key) & _MASK
    return left, _rotate_left(right, 2) ^ left


def hash_words(left: Any, right: Any, seed: int) -> tuple[Any, Any]:
    """Mix pairs of 16-bit words, with no multiplier. It runs on numpy arrays and in microprograms alike."""
    for number in range(HASH_ROUNDS):
        left, right = hash_round(left, right, seed, number)
    return left, right


def _rotate_left(word: Any, places: int) -> Any:
    return ((word << places) | (word >> (HASH_BITS - places))) & _MASK


def picks(frame_points: int, slots: int, seed: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The rows whose turn it is, ascending, and their slots.

    Lap n is cut into *strata* of n rows, and a hash picks one of each. The last stratum of a lap may be short,
    and then its pick may lie beyond it and be void.

    >>> picks(10, slots=4, seed=0)
    (array([0, 1, 2, 3, 4, 7, 8]), array([0, 1, 2, 3, 0, 3, 0]))
    """
    laps = np.arange(1, -(-frame_points // slots) + 1)
    strata = -(-slots // laps)
    lap = np.repeat(laps, strata)
    first_slot = (np.arange(len(lap)) - np.repeat(np.cumsum(strata) - strata, strata)) * lap
    first_row = (lap - 1) * slots + first_slot
    number = np.arange(len(lap))
    fraction, _ = hash_words(number & _MASK, number >> HASH_BITS, seed)
    offset = fraction * lap >> HASH_BITS
    there = (first_slot + offset < slots) & (first_row + offset < frame_points)
    return (first_row + offset)[there], (first_slot + offset)[there]


def sample_indices(
    data: NDArray[Any],
    scale: Scaling,
    input_bits: int | None,
    slots: int | None,
    seed: int,
) -> NDArray[np.int64]:
    """The row that each slot holds in the end.

    >>> sample_indices(np.zeros((3, 1)), lambda rows, numbers: rows, 16, slots=8, seed=0)
    array([0, 1, 2])
    """
    if slots is None or len(data) <= slots:
        return np.arange(len(data))
    rows, taken = replacements(len(data), slots, seed, rare_rows(data, scale, input_bits))
    held = np.zeros(slots, np.int64)
    np.maximum.at(held, taken, rows)
    return held


def replacements(
    frame_points: int, slots: int, seed: int, rare: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The rows that take a slot, ascending, and their slots. `rare` is from `rare_rows`."""
    rare = rare[: slots >> RARE_SHIFT]
    # In the first lap a rare row pins its own slot. Later ones count down from the last.
    pinned = np.where(rare < slots, rare, slots - 1 - np.arange(len(rare)))
    pinned_from = np.full(slots, frame_points)
    np.minimum.at(pinned_from, pinned, rare)
    picked, their_slots = picks(frame_points, slots, seed)
    free = (picked < pinned_from[their_slots]) & ~np.isin(picked, rare)
    rows, taken = np.append(picked[free], rare), np.append(their_slots[free], pinned)
    order = np.argsort(rows, kind="stable")
    return rows[order], taken[order]


def rare_rows(data: NDArray[Any], scale: Scaling, input_bits: int | None) -> NDArray[np.int64]:
    """All of them, however few the slots. The frame is scaled a piece at a time, which stays in the cache."""
    seen = np.zeros((min(data.shape[1], WATCHED_FEATURES), 2**PART_BITS), np.int64)
    rare, count = np.empty(seen.size * RARE_ROWS, np.int64), 0
    piece = max(1, _PIECE_VALUES // data.shape[1])
    for first in range(0, len(data), piece):
        rows = data[first : first + piece]
        points = scale(rows, np.arange(first, first + len(rows)))
        count += _find_rare(points, first, 2.0 ** (PART_BITS - (input_bits or 0)), seen, rare[count:])
    return rare[:count]


@kernel()
def _find_rare(
    points: NDArray[np.float64], first: int, parts_per_unit: float, seen: NDArray[np.int64], rare: NDArray[np.int64]
) -> int:
    """Count the points into `seen`, [feature, part], and list the rare ones by their rows. Returns how many."""
    count = 0
    for point in range(len(points)):
        is_rare = False
        for feature in range(len(seen)):
            part = min(int(points[point, feature] * parts_per_unit), seen.shape[1] - 1)
            if seen[feature, part] < RARE_ROWS:
                seen[feature, part] += 1
                is_rare = True
        if is_rare:
            rare[count] = first + point
            count += 1
    return count
