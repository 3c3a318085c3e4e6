"""The cluster of the nearest stored point, for points that match no rule."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from .grouping import Labels
from .linkage import Clusters, arrange, box_distance, squared_distance


class Nearest:
    """An exact search. Of equally near clusters, the lowest-numbered wins."""

    def __init__(self, points: NDArray[np.float64], labels: Labels) -> None:
        self._clusters = clusters = arrange(points, labels, "single", None, exact=False)
        self._columns = clusters.points.T.copy()
        sizes = np.diff(clusters.starts)
        owner = np.repeat(np.arange(len(sizes)), sizes)
        off_centre = np.square(clusters.points - (clusters.sums / sizes[:, None])[owner]).sum(axis=1)
        self._central = np.lexsort((off_centre, owner))[clusters.starts[:-1]]

    def fill_in(self, queries: NDArray[np.float64], rows: NDArray[np.int64], labels: Labels) -> None:
        """Set the labels of these rows of `queries`."""
        _search(queries, rows, labels, self._clusters, self._columns, self._central)


@njit(cache=True, fastmath={"reassoc", "nsz"})
def _search(
    queries: NDArray[np.float64],
    rows: NDArray[np.int64],
    labels: Labels,
    clusters: Clusters,
    columns: NDArray[np.float64],
    central: NDArray[np.int64],
) -> None:
    points, starts, low, high = clusters.points, clusters.starts, clusters.low, clusters.high
    bounds, distances = np.empty(len(central)), np.empty(len(points))
    for query in rows:
        best = 0
        for cluster in range(len(bounds)):
            bounds[cluster] = box_distance(queries, queries, query, low, high, cluster)
            if bounds[cluster] < bounds[best]:
                best = cluster
        # Only a box within reach of one known point can hold the nearest. Often that is one box.
        least = squared_distance(queries, query, points, central[best])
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


@njit(cache=True, fastmath=True)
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
    # Non-negative floats order as their bits do, and an integer minimum vectorises.
    bits = distances.view(np.int64)
    lowest = bits[0]
    for index in range(len(bits)):
        lowest = min(lowest, bits[index])
    bits[0] = lowest
    return distances[0]
