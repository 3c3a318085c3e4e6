"""Where each cluster lies, in the data's own units."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .kernels import Pieces, in_threads, kernel
from .tables.table import Labels

_SUM, _LOW, _HIGH = range(3)


class Extents(NamedTuple):
    """Of a cluster with no rows, both are NaN."""

    centres: NDArray[np.float64]  # [cluster, feature]: the mean
    bounds: NDArray[np.float64]  # [cluster, lowest or highest, feature]

    def filled_from(self, others: Callable[[], "Extents"]) -> "Extents":
        """With those of `others` for the clusters that have no rows, if there are any."""
        if not np.isnan(self.centres).any():
            return self
        return Extents(*(np.where(np.isnan(own), other, own) for own, other in zip(self, others(), strict=True)))


def extents_of(data: NDArray[Any], labels: Labels, clusters: int) -> Extents:
    """Rows with a negative label are left out.

    >>> extents_of(np.array([[1.0], [4.0], [9.0]]), np.array([0, 0, -1]), 1)
    Extents(centres=array([[2.5]]), bounds=array([[[1.],
            [4.]]]))
    """
    weight = 0.5 ** len(data).bit_length()  # keeps the sums finite, and rounds nothing

    def tally_pieces(pieces: Pieces) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        counts, tallies = np.zeros(clusters, np.int64), np.empty((clusters, 3, data.shape[1]))
        tallies[:] = np.array([0, np.inf, -np.inf])[:, None]
        for rows, piece in pieces:
            _tally(piece, labels[rows], weight, counts, tallies)
        return counts, tallies

    counts, tallies = map(np.array, zip(*in_threads(data, tally_pieces), strict=True))
    counts = np.where(counts.any(axis=0), counts.sum(axis=0), np.nan)[:, None]
    low, high = tallies[:, :, _LOW].min(axis=0), tallies[:, :, _HIGH].max(axis=0)
    bounds = np.where(np.isnan(counts)[:, None], np.nan, np.stack([low, high], axis=1))
    centres = tallies[:, :, _SUM].sum(axis=0) / (counts * weight)
    return Extents(centres.clip(bounds[:, 0], bounds[:, 1]), bounds)


@kernel()
def _tally(
    points: NDArray[np.float64], labels: Labels, weight: float, counts: NDArray[np.int64], tallies: NDArray[np.float64]
) -> None:
    for point in range(len(points)):
        if labels[point] < 0:
            continue
        cluster = np.uint64(labels[point])
        counts[cluster] += 1
        for feature in range(points.shape[1]):
            value = points[point, feature]
            tallies[cluster, _SUM, feature] += value * weight
            if value < tallies[cluster, _LOW, feature]:
                tallies[cluster, _LOW, feature] = value
            if value > tallies[cluster, _HIGH, feature]:
                tallies[cluster, _HIGH, feature] = value
