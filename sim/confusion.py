"""Which labels the points of each known class got."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from .agreement import Labels

RECOVERED_SHARE = 0.8


class Match(NamedTuple):
    """A class and the cluster that has most of it. Points that have no class count in neither share."""

    label: int  # −1 if no point of the class is in a cluster
    of_class: float  # the share of the class that is in the cluster
    of_cluster: float  # the share of the cluster that is of the class

    @property
    def recovered(self) -> bool:
        return min(self.of_class, self.of_cluster) >= RECOVERED_SHARE


class Confusion:
    """A sparse confusion matrix, which a stream can add to. The ARI hardly sees a small class lost; this does.

    >>> confusion = Confusion().add(np.array([0, 0, 0, 0, 0, 1, 2, -1]), np.array([7, 7, 7, 7, -1, 3, 3, 7]))
    >>> confusion.counts[0], confusion.matches()[1], confusion.recovered
    (Counter({7: 4, -1: 1}), Match(label=3, of_class=1.0, of_cluster=0.5), 1)
    """

    def __init__(self) -> None:
        self.counts: dict[int, Counter[int]] = defaultdict(Counter)  # by class and then by label; −1 is none

    def add(self, truth: Labels, labels: Labels) -> Confusion:
        width = int(labels.max(initial=0)) + 2
        pairs, counts = np.unique_counts((truth + 1) * width + labels + 1)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            self.counts[pair // width - 1][pair % width - 1] += count
        return self

    def matches(self) -> dict[int, Match]:
        """By class."""
        classes = {known: row for known, row in self.counts.items() if known >= 0}
        sizes: Counter[int] = Counter()
        for row in classes.values():
            sizes.update(row)

        def match(row: Counter[int]) -> Match:
            label = next((label for label, _ in row.most_common(2) if label >= 0), -1)
            return Match(label, row[label] / row.total(), row[label] / sizes[label]) if label >= 0 else Match(-1, 0, 0)

        return {known: match(row) for known, row in classes.items()}

    @property
    def recovered(self) -> int:
        """The number of classes that have a cluster of their own."""
        return sum(match.recovered for match in self.matches().values())

    @property
    def summary(self) -> dict[str, int]:
        """As summary.json has it."""
        return {"n_classes": len(self.counts.keys() - {-1}), "n_recovered": self.recovered}
