"""`refine="kmeans"`: Lloyd's steps from a learner's clusters, over the items that it has kept.

A step labels every item by the nearest centre, and then moves each centre to the mean of its items. In fixed point that
mean is a record's centre, so a core needs only a prototype labeller and its statistics.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .records import Records, records_of
from .tables.prototypes import Prototypes, dropped_bits
from .tables.table import Labels

MAX_STEPS = 1023


@dataclass(frozen=True)
class Items:
    """Points or cells, in scaled units. An item spans `lows` to `highs`, and its weight lies at their middle."""

    lows: NDArray[Any]
    highs: NDArray[Any]
    weights: NDArray[np.int64]
    labels: Labels

    @classmethod
    def of_points(cls, points: NDArray[Any], labels: Labels) -> Items:
        return cls(points, points, np.ones(len(points), np.int64), labels)

    def sizes(self, clusters: int) -> NDArray[np.int64]:
        return np.bincount(self.labels, self.weights, clusters).astype(np.int64)

    def records(self, clusters: int) -> Records:
        return records_of(self.labels, self.lows, clusters, highs=self.highs, weights=self.weights)


class Refined(NamedTuple):
    table: Prototypes  # one for each cluster
    items: Items  # with the labels that this table gives them
    steps: int  # that moved a centre


def refine(items: Items, clusters: int, most_steps: int, input_bits: int | None) -> Refined:
    """Every cluster must start with an item. One that loses them all keeps its centre. `input_bits` is None in float.

    >>> words = np.array([[0], [1], [11], [15]])
    >>> table, items, steps = refine(Items.of_points(words, np.array([0, 0, 0, 1])), 2, 9, 4)
    >>> table.centres.ravel(), items.labels, steps
    (array([ 1, 13]), array([0, 0, 1, 1]), 1)
    """
    middles = np.ascontiguousarray((items.lows + items.highs) / 2)
    points = np.floor(middles) if input_bits else middles
    moments = (middles * items.weights[:, None]).T.copy()  # below 2⁴⁸ in all, so sums of halves are exact

    def means(items: Items) -> NDArray[Any]:
        sums = np.column_stack([np.bincount(items.labels, moment, clusters) for moment in moments])
        sizes = np.maximum(items.sizes(clusters), 1)[:, None]
        if not input_bits:
            return sums / sizes
        return ((2 * sums).astype(np.int64) + sizes) // (2 * sizes) >> dropped_bits(input_bits)

    table, steps = Prototypes(means(items), np.arange(clusters)), 0
    while True:
        items = replace(items, labels=np.empty(len(points), np.int64))
        table.label(points, input_bits, items.labels)
        centres = np.where(items.sizes(clusters)[:, None] > 0, means(items), table.centres)
        if steps == most_steps or np.array_equal(centres, table.centres):
            return Refined(table, items, steps)
        table, steps = Prototypes(centres, table.labels), steps + 1
