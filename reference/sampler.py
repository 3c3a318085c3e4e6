"""Which points of a long frame are stored: one from each of a number of equal strata."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

HASH_BITS = 16
HASH_ROUNDS = 8
MAX_FRAME_POINTS = 2**32 - 1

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


def sample_indices(frame_points: int, store_points: int | None, seed: int) -> NDArray[np.int64]:
    """The rows that are stored, ascending.

    >>> sample_indices(3, 8, seed=0)
    array([0, 1, 2])
    """
    if store_points is None or frame_points <= store_points:
        return np.arange(frame_points)
    strata = np.arange(store_points + 1, dtype=np.uint64)
    edges = (strata * frame_points // store_points).astype(np.int64)
    numbers = np.arange(store_points)
    left, _ = hash_words(numbers & _MASK, numbers >> HASH_BITS, seed)
    return edges[:-1] + (left * np.diff(edges) >> HASH_BITS)
