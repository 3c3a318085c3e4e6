"""The two ways from heat to clusters: by persistence, and by the paper's 80% coverage."""

from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..logarithm import logarithm, weighted_drops
from .basins import SOURCE_KEY, UNTAKEN, Basins, enlarge, roots, source_keys, take
from .heat import NEVER, spread_heat, temperatures
from .sequential import covered, largest_states
from .settings import MOST_FOUND, PERSISTENCE_STEPS, Settings

COLD_KEY = SOURCE_KEY + PERSISTENCE_STEPS + 1
FLOOR_SHIFT = 1  # scores are raised by 2¹ · √points before their ratios are taken
SINGLE_SHIFT = 6  # below 2⁶ · √points, the best split is taken for noise


class Clustering(NamedTuple):
    states: NDArray[np.int64]  # per cell; cells with equal values are one cluster
    steps: int
    cut_short: bool  # the heat stalled, or ran out of steps, before the stop was reached
    basins: int
    scores: NDArray[np.int64]
    held: NDArray[np.bool_] | bool = True  # the cells whose points count towards the clusters' sizes


def by_persistence(counts: NDArray[np.int64], around: NDArray[np.int32], settings: Settings, points: int) -> Clustering:
    hot_step, _, steps, stalled = spread_heat(counts > 0, around, settings)
    keys = np.minimum(SOURCE_KEY + hot_step, COLD_KEY)
    keys[counts > 0] = source_keys(counts[counts > 0])
    basins = Basins.empty(len(counts))
    hot = np.argsort(keys.astype(np.uint16), kind="stable")[: np.count_nonzero(hot_step != NEVER)]
    take(enlarge(hot, around), keys, counts, around, basins, True)
    edges = basins.edges[: basins.used[1]]
    edges = edges[np.argsort(-edges[:, 2], kind="stable")]
    wanted = settings.n_clusters or count_clusters(edges[:, 2], points)
    states = roots(basins.used[0], edges[wanted - 1 :])[basins.of_cell]
    return Clustering(states, steps, stalled, int(basins.used[0]), edges[:, 2])


def count_clusters(scores: NDArray[np.int64], points: int) -> int:
    """Cut after the steepest drop of the descending scores, unless even the first is small."""
    ranked, root = np.append(scores, 0)[:MOST_FOUND], 1 << points.bit_length() // 2
    if ranked[0] < root << SINGLE_SHIFT:
        return 1
    return int(weighted_drops(logarithm(ranked + (root << FLOOR_SHIFT))).argmax()) + 2


def by_coverage(counts: NDArray[np.int64], around: NDArray[np.int32], settings: Settings) -> Clustering:
    wanted, basins, keys = settings.n_clusters or 1, Basins.empty(len(counts)), np.zeros_like(counts)
    heats = islice(temperatures(counts > 0, around, settings), settings.max_steps)
    take(np.flatnonzero(counts), keys, counts, around, basins, True)
    steps = 0
    while not (reached := covered(basins.points[: basins.used[0]], wanted)) and (heat := next(heats, None)) is not None:
        steps += 1
        take(
            np.flatnonzero((heat > settings.hot_above) & (basins.of_cell == UNTAKEN)),
            keys,
            counts,
            around,
            basins,
            True,
        )

    # The largest clusters keep their cells, and flood all others.
    root = roots(basins.used[0], basins.edges[: basins.used[1]])
    states = np.append(root, UNTAKEN)[basins.of_cell]
    kept = np.isin(states, largest_states(basins.points[: basins.used[0]], wanted))
    basins.of_cell[:] = np.where(kept, states, UNTAKEN)
    take(enlarge(np.flatnonzero(kept), around)[np.count_nonzero(kept) :], keys, counts, around, basins, False)
    return Clustering(basins.of_cell, steps, not reached, int(basins.used[0]), np.empty(0, np.int64), kept)


def hot_regions(hot: NDArray[np.bool_], counts: NDArray[np.int64], around: NDArray[np.int32]) -> NDArray[np.int64]:
    """The paper's states at one moment: connected hot cells, numbered from the most points down. Others are −1."""
    basins = Basins.empty(len(counts))
    take(np.flatnonzero(hot), np.zeros_like(counts), counts, around, basins, True)
    rank = np.argsort(np.argsort(-basins.points[: basins.used[0]], kind="stable"))
    return np.append(rank[roots(basins.used[0], basins.edges[: basins.used[1]])], UNTAKEN)[basins.of_cell]
