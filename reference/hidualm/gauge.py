"""Works out what `max_distance` comes to in a table: a weight for each feature, and a *reach* beyond the stored points.

A stated distance gives both directly. With "auto", they come from the *deviations*: how far each word of a stored
point lies from its cluster's mean. The weights make every feature's deviations equally large. A cluster's *spread* is
then its mean weighed deviation, and its reach is a multiple of that. The multiple is higher where there are few points,
since those show less of its tail. The numbers in the ratios are fitted to normal clusters of 25 to 500 points,
so that about one fresh point in a thousand is beyond the reach.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..max_distance import Stated, tolerances
from ..quantiser import Quantiser
from ..tables.guard import MAX_RADIUS, MAX_WEIGHT, WEIGHED_BITS, WEIGHT_BITS, weighed
from ..tables.prototypes import narrowed, prototype_bits
from ..tables.table import Labels
from .grouping import group_by

SPREAD_FRACTION_BITS = 4
LEAST_DEVIATION = 4  # weighed. A feature that deviates less counts as this, or the others would be left no weight
TOLERANCES = (2.0**-10, 2.0**4)  # the least and the most share of a range that weights and radii can hold

_CELL_SHIFT = WEIGHED_BITS - WEIGHT_BITS  # from a weighed share of the range to a share times its weight

Ratios = list[tuple[Any, Any]]  # each a factor and a divisor. They are numbers here, and values in the RTL


def spread_ratios(size: Any, features: Any) -> Ratios:
    """From the sum of a cluster's weighed deviations to its spread."""
    return [(2**SPREAD_FRACTION_BITS, size), (1, features)]


def piece_ratios(spread: Any, features: Any, size: Any) -> Ratios:
    """From a cluster's spread to the square of the reach of one of its pieces, which has `size` points."""
    return [(spread, 4**SPREAD_FRACTION_BITS), (features + 8, 2), (size + 28, size + 5)]


def map_ratios(last_bin: Any, size: Any) -> Ratios:
    """From the spread of a cluster of `size` points to its reach on a map, where a step costs its axis's weight."""
    return [(last_bin, 2 ** (SPREAD_FRACTION_BITS + _CELL_SHIFT)), (size + 150, size + 30)]


def most_map_reach(last_bin: Any) -> Any:
    """Enough to cross the map."""
    return last_bin << WEIGHT_BITS + 1


@dataclass(frozen=True)
class StatedGauge:
    """For a distance that the user gave. Every piece and every cluster has the same reach."""

    weights: NDArray[Any]
    distance: float  # a share of the range, times its weight
    fixed: bool

    @classmethod
    def of(cls, distance: Stated, quantiser: Quantiser) -> StatedGauge:
        shares, fixed = tolerances(distance, quantiser).clip(*TOLERANCES), quantiser.bits is not None
        weights = np.maximum(MAX_WEIGHT * (shares.min() / shares), 1)
        return cls(np.rint(weights).astype(np.int64) if fixed else weights, shares.min() * MAX_WEIGHT, fixed)

    def piece_reach(self, clusters: Any = None, sizes: Any = None) -> Any:
        """Squared."""
        squared = (self.distance * 2**_CELL_SHIFT) ** 2
        return min(round(squared) if self.fixed else squared, MAX_RADIUS)

    def map_reach(self, last_bin: int) -> Any:
        return min(round(self.distance * last_bin), most_map_reach(last_bin))


@dataclass(frozen=True)
class FoundGauge:
    """For "auto"."""

    weights: NDArray[Any]
    spreads: NDArray[Any]  # of each cluster, with `SPREAD_FRACTION_BITS`
    sizes: NDArray[np.int64]
    fixed: bool

    @classmethod
    def of(cls, points: NDArray[np.float64], labels: Labels, input_bits: int | None) -> FoundGauge:
        """From the stored points and their clusters. Outliers take no part."""
        order, starts = group_by(labels)
        words, sizes = narrowed(points[order], input_bits), np.diff(starts)
        bits, fixed = prototype_bits(input_bits), input_bits is not None
        means = np.add.reduceat(words, starts[:-1]) / sizes[:, None]
        deviations = words - np.repeat(np.floor(means + 0.5) if fixed else means, sizes, axis=0)

        totals = weighed(deviations, MAX_WEIGHT, bits).sum(axis=0)
        least = max(totals.min(), LEAST_DEVIATION * len(words))
        weights = np.where(totals > least, 2**WEIGHT_BITS * least / np.maximum(totals, 1), MAX_WEIGHT)
        weights = weights.clip(1, MAX_WEIGHT).astype(np.int64 if fixed else np.float64)

        sums = np.add.reduceat(weighed(deviations, weights, bits).sum(axis=1), starts[:-1])
        spreads = _scaled(sums, spread_ratios(sizes, points.shape[1]), fixed)
        return cls(weights, spreads, sizes, fixed)

    def piece_reach(self, clusters: Labels, sizes: NDArray[np.int64]) -> Any:
        """Squared, for pieces of these clusters and sizes."""
        spreads = self.spreads[clusters]
        return np.minimum(_scaled(spreads, piece_ratios(spreads, len(self.weights), sizes), self.fixed), MAX_RADIUS)

    def map_reach(self, last_bin: int) -> Any:
        """Of each cluster."""
        reach = _scaled(self.spreads, map_ratios(last_bin, self.sizes), self.fixed)
        return np.minimum(reach, most_map_reach(last_bin))


Gauge = StatedGauge | FoundGauge


def _scaled(values: NDArray[Any], ratios: Ratios, fixed: bool) -> NDArray[Any]:
    """Fixed point drops the fraction after each ratio."""
    for factor, divisor in ratios:
        values = values.astype(np.int64) * factor // divisor if fixed else values * factor / divisor
    return values
