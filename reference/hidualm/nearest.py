"""The cluster of the nearest stored point, for points that match no rule."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..kernels import kernel, lowest
from .grouping import Labels
from .linkage import arrange, box_distance, squared_distance


class Nearest:
    """An exact search. Of equally near clusters, the lowest-numbered wins."""

    def __init__(self, points: NDArray[np.float64], labels: Labels) -> None:
        clusters = arrange(points, labels, "single", None, exact=False)
        self._points, self._starts, self.low, self.high = clusters.points, clusters.starts, clusters.low, clusters.high
        self._columns = clusters.points.T.copy()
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
        scratch = np.empty(len(self.centres)), np.empty(self._columns.shape[1])
        _search(queries, labels, missing, self._starts, self.low, self.high, self._columns, self.centres, *scratch)


@kernel(fastmath={"reassoc", "nsz", "nnan", "contract"})
def _search(
    queries: NDArray[np.float64],
    labels: Labels,
    missing: int,
    starts: NDArray[np.int64],
    low: NDArray[np.float64],
    high: NDArray[np.float64],
    columns: NDArray[np.float64],
    centres: NDArray[np.float64],
    bounds: NDArray[np.float64],
    distances: NDArray[np.float64],
) -> None:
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
            if cluster == likeliest or bounds[cluster] > least:
                continue
            if not searched:
                least = _least(queries[query], columns, starts[best], starts[best + 1], distances)
                searched = True
            if bounds[cluster] <= least:
                distance = _least(queries[query], columns, starts[cluster], starts[cluster + 1], distances)
                if distance < least or (distance == least and cluster < best):
                    least, best = distance, cluster
        labels[query] = best


@kernel(fastmath=True)
def _least(
    query: NDArray[np.float64],
    columns: NDArray[np.float64],
    first: int,
    stop: int,
    scratch: NDArray[np.float64],
) -> float:
    """The least squared distance to points first … stop − 1, a column at a time so that it vectorises."""
    distances = scratch[: stop - first]
    distances[:] = 0
    for feature in range(len(query)):
        column, value = columns[feature, first:stop], query[feature]
        for index in range(len(distances)):
            distances[index] += (column[index] - value) ** 2
    return lowest(distances)
