"""How well the defaults cluster, and the paper's own results."""

import datasets
import numpy as np
import pytest
from datasets import load, needs_datasets, score
from inkcell.reference import HiDUALM
from papers import AGGREGATION, SPIRAL
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score


@needs_datasets
@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
def test_aggregation_splits_4_6_7(arithmetic):
    X, classes, _ = load("shapes/aggregation")
    model = HiDUALM(**AGGREGATION, arithmetic=arithmetic).fit(X)
    assert (model.level_labels_.max(axis=1) + 1).tolist() == [4, 6, 7]
    assert score(classes, model.labels_) >= 0.99


@needs_datasets
@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
def test_spiral_is_recovered(arithmetic):
    X, classes, _ = load("shapes/spiral")
    assert score(classes, HiDUALM(**SPIRAL, arithmetic=arithmetic).fit_predict(X)) == 1


@needs_datasets
@pytest.mark.parametrize(
    ("folder", "given", "published"),
    [("shapes", True, 0.922), ("shapes", False, 0.876), ("real", True, 0.563), ("real", False, 0.458)],
)
def test_the_mean_score_over_five_seeds_is_the_published_one(folder, given, published):
    def mean_score(X, classes, k):
        seeds = range(5 if len(X) > HiDUALM().max_points else 1)  # only the sample depends on the seed
        models = (HiDUALM(k if given else None, random_state=seed) for seed in seeds)
        return np.mean([score(classes, model.fit_predict(X)) for model in models])

    assert np.mean([mean_score(*load(name)) for name in datasets.names(folder)]) >= published - 0.002


@needs_datasets
@pytest.mark.parametrize(("name", "least"), [("flame", 0.95), ("jain", 0.95), ("pathbased", 0.6)])
def test_shapes_that_touch_are_told_apart_without_k(name, least):
    X, classes, _ = load(f"shapes/{name}")
    assert score(classes, HiDUALM().fit_predict(X)) >= least


def test_a_small_distant_cluster_survives():
    found = 0
    for seed in range(10):
        X, classes = make_moons(100_000, noise=0.05, random_state=seed)
        far = np.random.default_rng(seed).normal(10, 0.05, (200, 2))
        labels = HiDUALM(3, random_state=seed).fit_predict(np.vstack([X, far]))
        found += adjusted_rand_score(np.r_[classes, [2] * 200], labels) > 0.99 and (labels == labels[-1]).sum() == 200
    assert found == 10


@pytest.mark.parametrize("seed", range(5))
def test_three_strays_do_not_take_a_cluster(seed):
    X, classes = make_moons(600, noise=0.05, random_state=seed)
    labels = HiDUALM(2).fit_predict(np.vstack([X, np.random.default_rng(seed).uniform(100, 200, (3, 2))]))
    assert adjusted_rand_score(classes, labels[:600]) == 1


def test_the_fringe_of_an_outer_ring_stays_with_it():
    X, classes = make_circles(2000, noise=0.06, factor=0.4, random_state=0)
    assert adjusted_rand_score(classes, HiDUALM(2).fit_predict(X)) == 1


@pytest.mark.parametrize("features", [1, 2, 3, 16])
def test_one_blob_is_one_cluster(features):
    assert HiDUALM().fit(np.random.default_rng(0).normal(size=(2000, features))).n_clusters_ == 1


@pytest.mark.parametrize("side", [2, 7, 10])
def test_many_clusters_are_counted(side):
    centres = [(x, y) for x in range(side) for y in range(side)]
    X, classes = make_blobs(2000, centers=centres, cluster_std=0.06, random_state=0)
    assert adjusted_rand_score(classes, HiDUALM().fit_predict(X)) > 0.99
