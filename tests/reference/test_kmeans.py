"""`refine="kmeans"` in the model."""

from dataclasses import replace

import numpy as np
import pytest
from inkcell.reference import SCA, Fit, HiDUALM, HiDUALMCapacity, InputError, SCACapacity, Tracker
from inkcell.reference.config import dump_config, load_config
from inkcell.reference.kmeans import Items, refine
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image, make_blobs

X = make_blobs(1500, centers=5, cluster_std=2.5, random_state=3)[0]
ONE_SCALE = {"input_range": (-20, 20)}

every_estimator = pytest.mark.parametrize("kind", [HiDUALM, SCA])


@pytest.mark.parametrize("steps", [1, 3, 100])
def test_the_steps_in_float_are_scikit_learn_s(steps):
    points, weights, seeds = (X + 20) / 40, np.arange(len(X)) % 7 + 1, (X[:, 0] > 0) + 2 * (X[:, 1] > 0)
    means = [np.average(points[seeds == seed], axis=0, weights=weights[seeds == seed]) for seed in range(4)]
    peer = KMeans(4, init=np.array(means), max_iter=steps, tol=0).fit(points, sample_weight=weights)
    table, items, _ = refine(Items(points, points, weights, seeds), 4, steps, None)
    assert table.centres == pytest.approx(peer.cluster_centers_)
    assert (items.labels == peer.labels_).all()


def test_a_cluster_that_loses_its_items_keeps_its_centre():
    table, items, _ = refine(Items.of_points(np.array([[0], [1], [14], [15]]), np.array([0, 1, 1, 2])), 3, 9, 4)
    assert (table.centres.ravel().tolist(), items.sizes(3).tolist()) == ([1, 8, 15], [2, 0, 2])


@every_estimator
@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
def test_a_refined_fit_is_near_least_squares_and_tells_of_its_own_clusters(kind, arithmetic):
    model = kind(5, refine="kmeans", arithmetic=arithmetic, **ONE_SCALE).fit(X)
    best = KMeans(5, n_init=5, random_state=0).fit(X).inertia_
    assert np.square(X - model.cluster_centers_[model.labels_]).sum() < 1.05 * best
    assert model.cluster_sizes_ == pytest.approx(np.bincount(model.labels_), abs=15)
    assert (Fit.from_bytes(model.freeze().to_bytes()).predict(X) == model.labels_).all()
    if arithmetic == "fixed":
        assert (model.records_.counts == model.cluster_sizes_).all()
        assert (model.records_.centres >> 4 == model.table_.centres).all()
    assert not hasattr(model.set_params(refine=None).fit(X), "refined_")


def test_chunks_are_refined_as_one():
    whole, chunked = (SCA(5, refine="kmeans", shape=60, **ONE_SCALE) for _ in range(2))
    for chunk in np.array_split(X, 3):
        chunked.partial_fit(chunk)
    assert chunked.table_ == whole.fit(X).table_
    assert chunked.cluster_centers_ == pytest.approx(whole.cluster_centers_, abs=40 / 60 / 4)  # of a cell


@pytest.mark.parametrize(("kind", "decibels"), [(HiDUALM, 27.1), (SCA, 26)])
def test_a_palette_of_sixteen_colours(kind, decibels):
    pixels = load_sample_image("china.jpg").reshape(-1, 3)
    model = kind(16, refine="kmeans").fit(pixels)
    assert 10 * np.log10(255**2 / np.square(pixels - model.cluster_centers_[model.labels_]).mean()) > decibels


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (HiDUALM(max_distance="auto"), "cannot be used with max_distance"),
        (HiDUALM(threshold=0.1), "no threshold"),
        (HiDUALM(table="cells"), "no other table"),
        (SCA(cell_size=1), "refine cannot be used with cell_size"),
        (SCA(capacity=SCACapacity()), "needs a core with kmeans_lanes"),
        (SCA(capacity=SCACapacity(architecture="serial")), "refine='kmeans' needs the pipelined architecture"),
        (HiDUALM(capacity=HiDUALMCapacity(architecture="serial")), "refine='kmeans' needs the pipelined architecture"),
    ],
)
def test_what_cannot_be_refined_is_refused_by_name(model, cause):
    with pytest.raises(InputError, match=cause):
        model.set_params(refine="kmeans").fit(X)


def test_a_stream_is_not_refined():
    with pytest.raises(InputError, match=r"refine .* in a stream"):
        Tracker(SCA(5, refine="kmeans", **ONE_SCALE))
    with pytest.raises(InputError, match="a stream's core has no such loop"):
        SCACapacity(kmeans_lanes=1, tracks=4)


@every_estimator
def test_only_a_refined_model_s_core_has_the_loop(kind, tmp_path):
    refined, plain = (kind(5, refine=refine).fit(X) for refine in ("kmeans", None))
    assert (plain.core_capacity().kmeans_lanes, refined.core_capacity()) == (
        0,
        replace(plain.core_capacity(), kmeans_lanes=4),
    )
    (tmp_path / "inkcell.toml").write_text(dump_config(refined))
    assert load_config(tmp_path / "inkcell.toml").model.fit(X).table_ == refined.table_
