import numpy as np
import pytest
from inkcell.reference.extents import extents_of


@pytest.mark.parametrize("features", [1, 3, 9])
def test_extents_are_each_clusters_mean_and_extremes(features):
    random = np.random.default_rng(0)
    X, labels = random.normal(size=(1000, features)), random.integers(-1, 3, 1000)
    centres, bounds = extents_of(X, labels, 4)
    for cluster in range(3):
        rows = X[labels == cluster]
        assert centres[cluster] == pytest.approx(rows.mean(axis=0))
        assert bounds[cluster].tolist() == [rows.min(axis=0).tolist(), rows.max(axis=0).tolist()]
    assert np.isnan(centres[3]).all()
    assert np.isnan(bounds[3]).all()


@pytest.mark.parametrize(
    ("start", "bearings", "centre", "bounds"),
    [
        (0, [10, 20, 60], 30, [10, 60]),
        (0, [170, 200], 185, [170, 200]),
        (0, [300, 340], 320, [300, 340]),
        (0, [340, 350, 15], 355, [340, 15]),
        (0, [-10, 380], 5, [350, 20]),
        (0, [90, 270], 180, [90, 270]),  # both views are as wide
        (-180, [170, -176], 177, [170, -176]),
        (-180, [350, 20], 5, [-10, 20]),
    ],
)
def test_a_column_with_a_period_keeps_the_narrower_view(start, bearings, centre, bounds):
    X = np.repeat(np.array([*bearings, 123.0])[:, None], 2, axis=1)
    found = extents_of(X, np.array([0] * len(bearings) + [-1]), 2, periods=[0, 360], starts=[0, start])
    assert found.centres[0] == pytest.approx([np.mean(bearings), centre])
    assert found.bounds[0].T.tolist() == [[min(bearings), max(bearings)], bounds]
    assert np.isnan(found.centres[1]).all()
    assert np.isnan(found.bounds[1]).all()
