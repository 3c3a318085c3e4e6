"""The model of the `PrimeLabeller` block."""

import math
from collections.abc import Sequence

import numpy as np

from ..tables.primes import look_up, new_table, prime_table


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
