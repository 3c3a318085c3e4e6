"""The kernels that work in lanes, against plain numpy: at the ends of the words, and with lanes left over."""

import numba
import numpy as np
import pytest
from inkcell.reference.distances import RUN, Runs, distances, move
from inkcell.reference.extents import extents_of
from inkcell.reference.kernels import in_shares
from inkcell.reference.lanes import store
from inkcell.reference.tables import Prototypes
from inkcell.reference.tails import lowest_and_highest


def extreme_words(rows, features, seed=0):
    """The first two rows are as far apart as words can be."""
    words = np.random.default_rng(seed).choice([0, 255, 256, 32767, 32768, 65280, 65535], (rows, features))
    words[:2] = [[0], [65535]]
    return words


@numba.njit
def distances_to_all(runs, point, out):
    for first in range(0, len(out), len(RUN)):
        store(out, first, distances(runs, point, first // len(RUN)))


@pytest.mark.parametrize("features", [1, 2, 7, 256, 4095])
@pytest.mark.parametrize("are_words", [True, False])
def test_distances_between_words_are_exact(features, are_words):
    words = extreme_words(37, features)
    runs = Runs.of(words.astype(float), are_words)
    move(runs, 1, 36)
    for point in 0, 36, 5:
        distances_to_all(runs, point, out := np.empty(runs.places))
        assert out[:37].tolist() == np.square(words[[*range(36), 1]] - words[point]).sum(axis=1).tolist()


@pytest.mark.parametrize("features", [1, 3, 16, 128, 129])
def test_the_first_nearest_prototype_labels(features):
    words, centres = extreme_words(77, features), extreme_words(9, features, seed=1)[[0, 1, *range(9)]] >> 4
    Prototypes(centres, np.arange(11)).label(words.astype(float), 16, labels := np.empty(77, np.int64))
    assert labels.tolist() == np.square((words >> 4)[:, None] - centres).sum(axis=2).argmin(axis=1).tolist()


@pytest.mark.parametrize("features", [1, 4, 6, 11])
def test_extents_cover_every_column(features):
    rows, labels = np.random.default_rng(0).normal(size=(50, features)), np.arange(50) % 4 - 1
    centres, bounds = extents_of(rows, labels, 3)
    for cluster in range(3):
        own = rows[labels == cluster]
        assert np.allclose(centres[cluster], own.mean(axis=0))
        assert bounds[cluster].tolist() == [own.min(axis=0).tolist(), own.max(axis=0).tolist()]


@pytest.mark.parametrize("sampled", [1e-3, 1, 1e3], ids=["overflowing", "alike", "too short"])
@pytest.mark.parametrize("digits", [0, 9], ids=["with ties", "without"])
def test_the_tails_give_exact_ranks_however_unlike_the_sample_is(sampled, digits):
    X = np.random.default_rng(0).normal(size=(200_001, 3)).round(digits)
    X[::49] *= sampled
    extremes = lowest_and_highest(X, np.sort(X[::49].T), step=49, rank=780)
    assert extremes.tolist() == np.sort(X, axis=0)[[0, 779, -780, -1]].tolist()
    for flaw in np.nan, np.inf, -np.inf:
        X[-1, 2] = flaw
        with pytest.raises(ValueError, match="Input X contains"):
            lowest_and_highest(X, np.sort(X[::49].T), step=49, rank=780)


def test_work_that_is_shared_can_share_its_own(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    assert in_shares(range(8), 1, lambda half: in_shares(half, 1, sum)) == [[1, 5], [9, 13]]
