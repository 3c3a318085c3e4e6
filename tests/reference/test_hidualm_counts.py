"""Scenes whose clusters anyone can see must come out with no parameter, and with k given, whatever the seed."""

import hidualm_oracle as oracle
import numpy as np
import pytest
from inkcell.reference import HiDUALM, HiDUALMCapacity, Status
from inkcell.reference.hidualm.spacing import spacings
from sklearn.metrics import adjusted_rand_score


def blobs(seed, centres, sizes):
    random, centres = np.random.default_rng(seed), np.array(centres, float)
    truth = random.permutation(np.repeat(np.arange(len(centres)), sizes))
    return centres[truth] + random.normal(size=(len(truth), centres.shape[1])), truth


def lattice(*shape):
    return np.indices(shape).reshape(len(shape), -1).T


def rail_and_posts(seed):
    """A long, thin, dense line, and six small objects beside it."""
    posts, truth = blobs(seed, [(90 * post, 70 * (-1) ** post) for post in range(6)], [12, 200, 15, 60, 12, 30])
    rail = np.random.default_rng(seed).uniform([0, -0.1], [120, 0.1], (1700, 2))
    return np.vstack([posts, rail]), np.append(truth, [6] * 1700)


def levels(seed, *shape):
    """Points that lie exactly on a few levels, as an ideal constellation's do."""
    truth = np.random.default_rng(seed).integers(np.prod(shape), size=1500)
    return 3.0 * lattice(*shape)[truth], truth


SCENES = {
    "one in 1,500 far off, 1-D": lambda seed: blobs(seed, [[0], [14], [-400]], [30_000, 30_000, 40]),
    "one in 1,000 far off, 3-D": lambda seed: blobs(seed, [(0, 0, 0), (0, 12, 0), (90, -70, 150)], [9000, 21_000, 30]),
    "one in 1,000 far off, 8-D": lambda seed: blobs(seed, [[0] * 8, [6] * 8, [-80] * 8], [15_000, 15_000, 30]),
    "a dozen beside two thousand, 2-D": lambda seed: blobs(seed, [(0, 0), (14, 14)], [2000, 12]),
    "a dozen beside two thousand, 6-D": lambda seed: blobs(seed, [[0] * 6, [8] * 6], [2000, 12]),
    "a rail and posts": rail_and_posts,
    "12 in a row": lambda seed: blobs(seed, 15 * lattice(12), 150),
    "81 in a square": lambda seed: blobs(seed, 13 * lattice(9, 9), 100),
    "125 in a cube": lambda seed: blobs(seed, 13 * lattice(5, 5, 5), 16),
    "levels, 1-D": lambda seed: levels(seed, 4),
    "levels, 2-D": lambda seed: levels(seed, 8, 8),
    "levels, 5-D": lambda seed: levels(seed, 2, 2, 2, 2, 2),
}


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("name", SCENES)
def test_plain_scenes_come_out_right(name, given):
    for seed in range(3):
        X, truth = SCENES[name](seed)
        model = HiDUALM(truth.max() + 1 if given else None, random_state=seed).fit(X)
        assert model.n_clusters_ == truth.max() + 1
        assert adjusted_rand_score(truth, model.labels_) > 0.995


@pytest.mark.parametrize("draw", ["random", "standard_normal"])
@pytest.mark.parametrize("features", [1, 2, 3, 5, 12])
def test_noise_and_one_blob_are_one_cluster(draw, features):
    for seed, rows in enumerate((80, 500, 3000)):
        X = getattr(np.random.default_rng(seed), draw)((rows, features))
        assert HiDUALM(random_state=seed).fit(X).n_clusters_ == 1


@pytest.mark.parametrize(
    ("features", "rows", "share"), [(2, 700, 0.1), (2, 9000, 0.02), (3, 2500, 0.15), (7, 900, 0.05)]
)
def test_scattered_noise_seldom_adds_a_cluster(features, rows, share):
    """Now and then, four strays do lie close together and far from all else."""
    counts = []
    for seed in range(10):
        X, truth = blobs(seed, np.pad(17 * lattice(2, 2), ((0, 0), (0, features - 2))), rows // 4)
        noise = np.random.default_rng(seed).uniform(-15, 35, (int(share * rows), features))
        model = HiDUALM(random_state=seed).fit(np.vstack([X, noise]))
        counts.append(model.n_clusters_)
        assert adjusted_rand_score(truth, model.labels_[: len(X)]) > 0.99
    assert counts.count(4) >= 9


@pytest.mark.parametrize("features", [2, 3])
def test_a_rare_state_that_touches_a_common_one_is_found_with_k(features):
    for seed in range(8):
        X, truth = blobs(seed, np.outer([0, 5.5 / features**0.5], np.ones(features)), [12_000, 360])
        assert adjusted_rand_score(truth, HiDUALM(2, random_state=seed).fit_predict(X)) > 0.8


@pytest.mark.parametrize(("clusters", "status"), [(36, Status.OK), (35, Status.TABLE_FULL)])
def test_more_clusters_than_a_core_holds_is_a_status(clusters, status):
    X, _ = blobs(0, 14 * lattice(6, 6), 40)
    assert HiDUALM(capacity=HiDUALMCapacity(clusters=clusters)).fit_quietly(X).status_ == status


@pytest.mark.parametrize(
    ("rows", "features", "top"), [(1, 2, 9), (3, 1, 9), (200, 1, 9999), (200, 2, 20), (100, 9, 99)]
)
def test_spacings_are_those_of_the_whole_distance_matrix(rows, features, top):
    points = np.random.default_rng(0).integers(top, size=(rows, features)).tolist()
    assert spacings(np.array(points, float), fixed=True).tolist() == [oracle.spacing(point, points) for point in points]
