"""Labels, with one distance each, the points for which neither the rules nor the search could say otherwise."""

import numpy as np
from numpy.typing import NDArray

from ..kernels import kernel
from .grouping import Labels
from .ids import grid, grid_terms
from .nearest import Nearest
from .settings import Settings
from .zoom import UNMATCHED, Zoom

MOST_CLUSTERS = 63  # a bit each


class Obvious:
    """A point is obvious if two things hold for one cluster. There must be no threshold.

    No other cluster's stored points reach its partitions in every feature, so it matches no other's rule.
    And it is less than half as far from the cluster's central point as any other cluster's point is.
    """

    def __init__(self, zoom: Zoom, nearest: Nearest, settings: Settings) -> None:
        self._settings, partitions = settings, zoom.levels[0].root
        slack, features = settings.resolution // 32, np.arange(len(partitions))  # it takes in the clusters' tails
        low, high = (
            partitions[
                features, (grid(end, settings.resolution, settings.full_scale) + side).clip(0, settings.resolution - 1)
            ]
            for end, side in ((nearest.low, -slack), (nearest.high, slack))
        )
        self._reached = np.zeros(partitions.shape, np.int64)
        for cluster, (lowest, highest) in enumerate(zip(low[..., None], high[..., None], strict=True)):
            self._reached |= ((lowest <= partitions) & (partitions <= highest)) << cluster
        self._centres, self._clearances = nearest.centres, nearest.clearances()

    def label(self, points: NDArray[np.float64], labels: Labels) -> None:
        """The others get UNMATCHED."""
        nudge, reciprocal = grid_terms(self._settings.full_scale)
        _label(points, self._reached, nudge, reciprocal, self._centres, self._clearances, labels)


@kernel(fastmath={"reassoc", "nsz"})
def _is_inside(points: NDArray[np.float64], point: int, centre: NDArray[np.float64], clearance: float) -> bool:
    distance = 0.0
    for feature in range(len(centre)):
        distance += (points[point, feature] - centre[feature]) ** 2
    return 4.001 * distance < clearance


@kernel()
def _label(
    points: NDArray[np.float64],
    reached: NDArray[np.int64],
    nudge: float,
    reciprocal: float,
    centres: NDArray[np.float64],
    clearances: NDArray[np.float64],
    labels: Labels,
) -> None:
    last_bin = reached.shape[1] - 1.0
    for point in range(len(points)):
        clusters = -1
        for feature in range(len(reached)):
            clusters &= reached[feature, np.uint32(np.int32((points[point, feature] * last_bin + nudge) * reciprocal))]
        labels[point] = UNMATCHED
        if clusters and not clusters & clusters - 1:
            cluster = (np.float64(clusters).view(np.int64) >> 52) - 1023  # the bit's place is the exponent
            if _is_inside(points, point, centres[cluster], clearances[cluster]):
                labels[point] = cluster
