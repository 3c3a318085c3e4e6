"""Products of primes, and the hash table that gives each distinct product a label.

Every partition of every feature has a prime of its own, so a product tells which partitions a point lies in.
Over hundreds of features it would run to thousands of bits. So the features go in *groups* of four:
(label so far, product of a group's primes) is looked up to give the next label. Two points end with one
label exactly when their whole products are equal.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled

GROUP_FEATURES = 4
FAINT = -1  # the partition of a bin below the threshold, whose prime is the paper's label 1
UNKNOWN = -1  # the label of a key that was never learnt


def first_primes(count: int) -> NDArray[np.int64]:
    """
    >>> first_primes(5)
    array([ 2,  3,  5,  7, 11])
    """
    limit = 16 + int(2 * count * math.log(count + 1))  # above the count-th prime
    is_prime = np.ones(limit, bool)
    is_prime[:2] = False
    for factor in range(2, math.isqrt(limit) + 1):
        is_prime[factor * factor :: factor] = False
    return np.flatnonzero(is_prime)[:count]


@cache
def prime_table(features: int, partitions: int) -> NDArray[np.int64]:
    """The prime of each [feature in a group, partition]. Column FAINT, the last, holds ones."""
    table = np.ones((features, partitions + 1), np.int64)
    table[:, :FAINT] = first_primes(features * partitions).reshape(partitions, features).T
    return table


def max_partitions(resolution: int) -> int:
    """Every partition holds a maximum, and two maxima are never adjacent."""
    return (resolution + 1) // 2


def new_table(entries: int) -> NDArray[np.int64]:
    """An empty open-addressed table. A row is (step and label so far, product, new label)."""
    return np.zeros((1 << (2 * entries).bit_length(), 3), np.int64)


@compiled(inline="always")
def look_up(
    table: NDArray[np.int64], issued: NDArray[np.int64], step: int, label: int, product: int, learn: bool
) -> int:
    """The label for a key. With `learn`, a new key takes its step's next label, counted in `issued`."""
    prefix = (step << 32) | label
    slot = (prefix * 0x2545F4914F6CDD1D + product) * 0x5851F42D4C957F2D >> 32
    while True:
        slot = (slot + 1) & (len(table) - 1)
        if table[slot, 1] == product and table[slot, 0] == prefix:
            return table[slot, 2]
        if table[slot, 1] == 0:
            if not learn:
                return UNKNOWN
            table[slot, 0], table[slot, 1], table[slot, 2] = prefix, product, issued[step]
            issued[step] += 1
            return table[slot, 2]
