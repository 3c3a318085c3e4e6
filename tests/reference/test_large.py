"""Data large enough for the threads and the vector loops, which must change no label."""

import tracemalloc

import numba
import numpy as np
import pandas as pd
import pytest
from inkcell.reference import SCA, HiDUALM, InputError
from inkcell.reference.hidualm import estimator
from inkcell.reference.tables import Prototypes
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

X, CLASSES = make_blobs(300_000, centers=[[0, 0], [12, 1], [5, 14]], random_state=0)


@pytest.mark.parametrize("kind", [HiDUALM, SCA])
def test_labels_do_not_depend_on_the_threads_or_on_the_array_s_form(kind, monkeypatch):
    points, found = X.astype(np.float32), []
    for threads, form in ((1, points.astype(float)), (2, points), (3, pd.DataFrame(points))):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        found.append(kind(3).fit_predict(form))
    assert (found == found[0]).all()


@pytest.mark.parametrize("seed", range(24))
def test_many_points_at_once_get_the_labels_that_a_few_at_a_time_do(seed):
    random, features = np.random.default_rng(seed), [2, 3, 4, 16][seed % 4]
    points = make_blobs(20_000, features, centers=seed // 4 + 2, cluster_std=random.uniform(0.3, 3), random_state=seed)[
        0
    ]
    points[:2000] = random.uniform(-12, 12, (2000, features))
    model = HiDUALM(
        seed // 4 + 1,
        arithmetic=["fixed", "float"][seed % 3 == 0],
        resolution=60,
        ink_radius=random.uniform(0, 0.2),
        max_points=200,
    ).fit_quietly(points)
    assert (model.labels_ == np.concatenate([model.predict(part) for part in np.split(points, 5)])).all()


@pytest.mark.parametrize("kind", [HiDUALM, SCA])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("input_range", [None, (-9, 20)])
def test_one_value_that_is_not_finite_is_refused_wherever_it_is(kind, value, input_range):
    for row in (0, 1, len(X) - 1):
        spoilt = X.copy()
        spoilt[row, 1] = value
        with pytest.raises(ValueError, match=r"NaN|infinity"):
            kind(3, input_range=input_range).fit(spoilt)


@pytest.mark.parametrize("kind", [HiDUALM, SCA])
@pytest.mark.parametrize("seed", range(3))
def test_a_tenth_of_a_per_cent_of_strays_spoil_nothing(kind, seed):
    strays = np.random.default_rng(seed).uniform(-2000, 2000, (len(X) // 1000, 2))
    assert adjusted_rand_score(CLASSES, kind(3).fit_predict(np.vstack([X, strays]))[: len(X)]) > 0.99


@pytest.mark.parametrize("kind", [HiDUALM, SCA])
@pytest.mark.parametrize(("factor", "offset"), [(2.0**1015, 0), (1, 2.0**40)])
def test_huge_values_and_small_spreads_on_a_large_offset_change_no_label(kind, factor, offset):
    points = np.rint(X[:9000] * 16)
    assert (kind(3).fit_predict(points * factor + offset) == kind(3).fit_predict(points)).all()


@pytest.mark.parametrize("kind", [HiDUALM, SCA])
def test_a_memory_mapped_file_needs_little_more_than_its_labels(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    np.save(tmp_path / "large.npy", np.tile(X, (10, 1)))
    mapped = np.load(tmp_path / "large.npy", mmap_mode="r")
    kind(3).fit(mapped)
    tracemalloc.start()
    labels = kind(3).fit_predict(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < labels.nbytes + 12e6 < mapped.nbytes


@pytest.mark.parametrize("features", [2, 5, 128, 129, 4096])
def test_prototypes_tell_apart_the_largest_distances_that_differ_by_one(features):
    random = np.random.default_rng(0)
    centres, points = np.full((40, features), 4095), np.zeros((300, features), int)
    centres[:, 0], points[:, 0] = random.integers(64, size=40), random.integers(64, size=300)
    found = np.empty(300, np.int64)
    Prototypes(centres, np.arange(40)).label(points * 16.0 + 15, 16, found)
    assert (found == cdist(points, centres, "sqeuclidean").argmin(axis=1)).all()


def test_too_many_leaves_are_refused(monkeypatch):
    monkeypatch.setattr(estimator, "MAX_LEAVES", 100)
    with pytest.raises(InputError, match="lower max_points"):
        HiDUALM().fit(np.random.default_rng(0).uniform(size=(101, 9)))
