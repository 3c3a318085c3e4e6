"""The cluster of the nearest stored point, for points that match no rule."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..kernels import kernel, lowest
from .grouping import Labels
from .linkage import arrange, box_distance, by_feature, squared_distance, squared_distances


class Nearest:
    """An exact search. Of equally near clusters, the lowest-numbered wins."""

    def __init__(self, points: NDArray[np.float64], labels: Labels, exact: bool) -> None:
        clusters = arrange(points, labels, "single", None, exact=False)
        self._points, self._starts, self.low, self.high = clusters.points, clusters.starts, clusters.low, clusters.high
        self._columns = by_feature(clusters.points, exact)
        sizes = np.diff(clusters.starts)
        owner = np.repeat(np.arange(len(sizes)), sizes)
        off_centre = np.square(clusters.points - (clusters.sums / sizes[:, None])[owner]).sum(axis=1)
        self.centres = clusters.points[np.lexsort((off_centre, owner))[clusters.starts[:-1]]]  # each a stored point

    def clearances(self) -> NDArray[np.float64]:
        """The least squared distance from each cluster's centre to a point of another."""
        distances = cdist(self.centres, self._points, "sqeuclidean")
        for own, (first, stop) in zip(distances, pairwise(self._starts), strict=True):
            own[first:stop] = np.inf
        return distances.min(axis=1)

    def fill_in(self, queries: NDArray[np.float64], labels: Labels, missing: int) -> None:
        """Replace each label that is `missing`."""
        scratch = (np.empty(size, self._columns.dtype) for size in self._columns.shape)
        clusters = self._starts, self.low, self.high, self._columns, self.centres
        _search(queries, labels, missing, *clusters, np.empty(len(self.centres)), *scratch, np.empty(len(self._points)))


@kernel(fastmath={"reassoc", "nsz", "nnan", "contract"})
def _search(
    queries: NDArray[np.float64],
    labels: Labels,
    missing: int,
    starts: NDArray[np.int64],
    low: NDArray[np.float64],
    high: NDArray[np.float64],
    columns: NDArray[Any],
    centres: NDArray[np.float64],
    bounds: NDArray[np.float64],
    point: NDArray[Any],
    rough: NDArray[Any],
    precise: NDArray[np.float64],
) -> None:
    """Distances are summed in `rough`, which may be of float32. Two that are too close to call are summed again."""
    margin = 1 + (len(point) + 1) * 2.0**-22  # twice what rounding could put between two equal sums
    for query in range(len(queries)):
        if labels[query] != missing:
            continue
        best = 0
        for cluster in range(len(bounds)):
            bounds[cluster] = box_distance(queries, queries, query, low, high, cluster)
            if bounds[cluster] < bounds[best]:
                best = cluster
        # Only a box within reach of one known point can hold the nearest. Often that is one box.
        least = squared_distance(queries, query, centres, best)
        likeliest, searched = best, False
        for cluster in range(len(bounds)):
            if cluster == likeliest or bounds[cluster] > least * margin:
                continue
            if not searched:
                for feature in range(len(point)):
                    point[feature] = queries[query, feature]
                least, searched = _least(point, columns, starts, best, rough), True
            if bounds[cluster] <= least * margin:
                distance = _least(point, columns, starts, cluster, rough)
                if distance <= least * margin and least <= distance * margin:
                    least = _least(point, columns, starts, best, precise)
                    distance = _least(point, columns, starts, cluster, precise)
                if distance < least or (distance == least and cluster < best):
                    least, best = distance, cluster
        labels[query] = best


@kernel()
def _least(
    query: NDArray[Any], columns: NDArray[Any], starts: NDArray[np.int64], cluster: int, scratch: NDArray[Any]
) -> float:
    """The least squared distance to a point of one cluster."""
    distances = scratch[: starts[cluster + 1] - starts[cluster]]
    squared_distances(query, columns, starts[cluster], distances)
    return lowest(distances)
