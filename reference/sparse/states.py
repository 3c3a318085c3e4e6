"""From the occupied cells' counts to their clusters."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import kernel
from ..tables import UNLABELLED
from ..tables.cell_sets import Cells, Neighbours, Numbers, SortedCells, lowest_beside


class States(NamedTuple):
    """Of each occupied cell."""

    hot: NDArray[np.bool_]
    labels: NDArray[np.int64]  # −1 for noise


def states_of(cells: Cells, counts: NDArray[np.int64], circles: NDArray[np.int64], min_points: int) -> States:
    """A cell is hot if it and its neighbours hold `min_points`. Hot neighbours share a cluster.

    Clusters are numbered in the order of their first hot cells. Any other cell takes the lowest cluster beside it.

    >>> states_of(np.array([[9], [1], [2], [3], [4]], np.uint16), np.array([1, 3, 1, 1, 1]), np.array([0]), 4)
    States(hot=array([False,  True,  True, False, False]), labels=array([-1,  0,  0,  0, -1]))
    """
    neighbours = Neighbours(SortedCells(cells), None, circles)

    around = counts.copy()
    for own, other in neighbours:
        _add_counts(around, counts, own, other)
        _add_counts(around, counts, other, own)
    hot = around >= min_points

    parents = np.arange(len(cells), dtype=np.int32)
    for own, other in neighbours:
        _join(parents, hot, own, other)
    clusters = np.full(len(cells), UNLABELLED)
    _number(parents, hot, clusters)

    both_ways = (pairs for own, other in neighbours for pairs in ((own, other), (other, own)))
    return States(hot, np.where(hot, clusters, lowest_beside(both_ways, clusters, len(cells))))


@kernel()
def _add_counts(around: NDArray[np.int64], counts: NDArray[np.int64], own: Numbers, other: Numbers) -> None:
    for pair in range(len(own)):
        around[np.uint32(own[pair])] += counts[np.uint32(other[pair])]


@kernel()
def _join(parents: Numbers, hot: NDArray[np.bool_], own: Numbers, other: Numbers) -> None:
    """Rem's union-find. A parent always came before its child, so a root is its cluster's first cell."""
    for pair in range(len(own)):
        a, b = np.uint32(own[pair]), np.uint32(other[pair])
        if hot[a] & hot[b]:
            while parents[a] != parents[b]:
                if parents[a] < parents[b]:
                    a, b = b, a
                parents[a], a = parents[b], np.uint32(parents[a])


@kernel()
def _number(parents: Numbers, hot: NDArray[np.bool_], clusters: NDArray[np.int64]) -> None:
    found = 0
    for cell in range(len(parents)):
        if hot[cell]:
            is_root = parents[cell] == cell
            clusters[cell] = found if is_root else clusters[parents[cell]]
            found += is_root
