"""The prime labeller: multiply the partitions' primes, and name each distinct product.

The paper's product over all features runs to thousands of bits. Here the features go in groups:
(label so far, product of a group's primes) is looked up to give the next label. Two points end
with one label exactly when the paper's full products are equal.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled
from .ids import FAINT

GROUP_FEATURES = 4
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


class LabelTable:
    """What the `PrimeLabeller` block gives, request by request.

    >>> table = LabelTable(features=2, partitions=4, steps=1, labels=8)
    >>> [table.label(0, 0, partitions, learn=True) for partitions in ([0, 1], [1, 0], [0, 1])]
    [0, 1, 0]
    """

    def __init__(self, features: int, partitions: int, steps: int, labels: int) -> None:
        self._primes = prime_table(features, partitions)
        self._table = new_table(steps * labels)
        self._issued = np.zeros(steps, np.int64)
        self._labels = labels

    def label(self, step: int, label: int, partitions: Sequence[int], learn: bool) -> int:
        """The next label, or UNKNOWN. A step that has issued all its labels learns no more."""
        product = math.prod(int(row[part]) for row, part in zip(self._primes, partitions, strict=True))
        has_room = bool(self._issued[step] < self._labels)
        return look_up(self._table, self._issued, step, label, product, learn and has_room)
