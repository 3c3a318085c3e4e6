"""Which points of a long frame are stored. The sampler takes one pass, and never needs the frame's length.

The rows go round the store's *slots* in *laps*. In lap n, one row of every n takes its slot from the row
that is there, so all rows so far are equally likely to be stored. A *rare* row is one of the first few
in some part of a feature's range. It is stored whatever its turn, and *pins* its slot: that is how a far
cluster of one point in a thousand gets into the sample.
"""

from collections.abc import Callable, Iterable, Sized
from itertools import pairwise, starmap
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from .kernels import compiled, in_shares, kernel, pieces_of, unrolled

HASH_BITS = 16
HASH_ROUNDS = 8
MAX_FRAME_POINTS = 2**32 - 1

WATCHED_FEATURES = 4  # the first ones, which every core has in a point's first row
PART_BITS = 3  # a feature's range has eight parts
RARE_ROWS = 4  # of each part
RARE_SHIFT = 2  # at most a quarter as many rows as slots are rare

_PARTS = 2**PART_BITS
_BLOCK_POINTS = 2048
# The ends of the runs that are searched first, by one thread, as they usually hold all rare rows.
_FIRST_ROWS = (0, 2**11, 2**13, 2**15, 2**16)

# From rows, or their first few columns, and their numbers to points.
Scaling = Callable[[NDArray[Any], NDArray[np.int64]], NDArray[np.float64]]
_MASK = 2**HASH_BITS - 1


@register_jitable
def hash_round(left: Any, right: Any, seed: Any, number: int) -> tuple[Any, Any]:
    """One add-rotate-xor round. It runs on numpy arrays and on Amaranth values alike."""
    key = (seed >> (HASH_BITS * (number % 2))) ^ (0x9E37 * (number + 1))
    left = ((_rotate_left(left, 9) + right) ^ key) & _MASK
    return left, _rotate_left(right, 2) ^ left


@register_jitable
def hash_words(left: Any, right: Any, seed: int) -> tuple[Any, Any]:
    """Mix pairs of 16-bit words, with no multiplier. It runs on numpy arrays, in kernels and in microprograms alike."""
    for number in range(HASH_ROUNDS):
        left, right = hash_round(left, right, seed, number)
    return left, right


@register_jitable
def _rotate_left(word: Any, places: int) -> Any:
    return ((word << places) | (word >> (HASH_BITS - places))) & _MASK


@compiled()
def picks(frame_points: int, slots: int, seed: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The rows whose turn it is, ascending, and their slots.

    Lap n is cut into *strata* of n rows, and a hash picks one of each. The last stratum of a lap may be short,
    and then its pick may lie beyond it and be void.

    >>> picks(10, slots=4, seed=0)
    (array([0, 1, 2, 3, 4, 7, 8]), array([0, 1, 2, 3, 0, 3, 0]))
    """
    laps, strata = -(-frame_points // slots), 0
    for lap in range(1, laps + 1):
        strata += -(-slots // lap)
    fractions, rows, taken = np.empty(strata, np.int64), np.empty(strata, np.int64), np.empty(strata, np.int64)
    for number in range(strata):
        fractions[number] = hash_words(number & _MASK, number >> HASH_BITS, seed)[0]
    number = count = 0
    for lap in range(1, laps + 1):
        for first_slot in range(0, slots, lap):
            taken[count] = slot = first_slot + (fractions[number] * lap >> HASH_BITS)
            rows[count] = row = (lap - 1) * slots + slot
            number, count = number + 1, count + (slot < slots and row < frame_points)
    return rows[:count], taken[:count]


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
    free, places = picked < pinned_from[their_slots], np.searchsorted(picked, rare).clip(max=len(picked) - 1)
    free[places[picked[places] == rare]] = False  # a rare row takes only the slot that it pins
    rows, taken = np.append(picked[free], rare), np.append(their_slots[free], pinned)
    order = np.argsort(rows, kind="stable")
    return rows[order], taken[order]


def rare_rows(data: NDArray[Any], scale: Scaling, input_bits: int | None) -> NDArray[np.int64]:
    """All of them, however few the slots.

    After the first rows, each thread searches a run of its own for what those lacked. A row that is rare in the frame
    is rare in any run that holds it, so a last search goes through what the threads found.
    """
    watched, parts_per_unit = data[:, :WATCHED_FEATURES], 2.0 ** (PART_BITS - (input_bits or 0))
    features = unrolled(watched.shape[1])

    def search(pieces: Iterable[NDArray[np.int64] | slice], wanted: NDArray[np.int64]) -> NDArray[np.int64]:
        rare, count = np.empty(wanted.sum(), np.int64), 0
        for place in pieces:
            if not wanted.any():
                break
            numbers = np.arange(*place.indices(len(data))) if isinstance(place, slice) else place
            points = scale(np.column_stack([*watched[place].T]), numbers)  # long columns copy faster than short rows
            count += _find_rare(points, features, numbers, parts_per_unit, wanted, rare[count:])
        return rare[:count]

    wanted = np.full((len(features), _PARTS), RARE_ROWS)
    first = search(starmap(slice, pairwise(_FIRST_ROWS)), wanted)
    if not wanted.any():
        return first
    later = in_shares(pieces_of(watched, _FIRST_ROWS[-1]), 2, lambda pieces: search(pieces, wanted.copy()))
    return np.append(first, search([np.concatenate(later)], wanted))


@kernel()
def _find_rare(
    points: NDArray[np.float64],
    features: Sized,
    numbers: NDArray[np.int64],
    parts_per_unit: float,
    wanted: NDArray[np.int64],
    rare: NDArray[np.int64],
) -> int:
    """List the numbers of the rare points, and return how many. `wanted` is the rows that each [feature, part] lacks.

    Most blocks of points touch no part that lacks any, which a loop with no branch finds out first.
    """
    count = 0
    for first in range(0, len(points), _BLOCK_POINTS):
        block, touched, lacking = points[first : first + _BLOCK_POINTS], 0, 0
        values = block.reshape(-1)
        for point in range(len(block)):
            for feature in range(len(features)):
                part = _part(values[point * len(features) + feature], parts_per_unit)
                touched |= 1 << feature * _PARTS + part
        for bit, rows in enumerate(wanted.reshape(-1)):
            lacking |= (rows > 0) << bit
        if not touched & lacking:
            continue
        for point in range(len(block)):
            is_rare = False
            for feature in range(len(features)):
                part = _part(block[point, feature], parts_per_unit)
                if wanted[feature, part]:
                    wanted[feature, part] -= 1
                    is_rare = True
            if is_rare:
                rare[count] = numbers[first + point]
                count += 1
    return count


@kernel(inline="always")
def _part(value: float, parts_per_unit: float) -> np.int32:
    return min(np.int32(value * parts_per_unit), np.int32(_PARTS - 1))
