"""The kernels that work in lanes, against plain numpy: at the ends of the words, and with lanes left over."""

import numpy as np
import pytest
from inkcell.reference.distances import RUN, Columns, distances_from, swap_points
from inkcell.reference.extents import extents_of
from inkcell.reference.tables import Prototypes


def extreme_words(rows, features, seed=0):
    """The first two rows are as far apart as words can be."""
    words = np.random.default_rng(seed).choice([0, 255, 256, 32767, 32768, 65280, 65535], (rows, features))
    words[:2] = [[0], [65535]]
    return words


@pytest.mark.parametrize("features", [1, 2, 7, 256, 4095])
@pytest.mark.parametrize("are_words", [True, False])
def test_distances_between_words_are_exact(features, are_words):
    words, out = extreme_words(37, features), np.empty(37 + len(RUN))
    columns = Columns.of(words.astype(float), are_words)
    swap_points(columns, 1, 36)
    words[[1, 36]] = words[[36, 1]]
    for point, first in (0, 0), (36, 0), (5, 20):
        distances_from(columns, point, first, 37 - first, out)
        assert out[: 37 - first].tolist() == np.square(words[first:] - words[point]).sum(axis=1).tolist()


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
