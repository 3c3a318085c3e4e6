"""`max_distance` in the model: what it rejects, what it keeps, and what it refuses."""

import numpy as np
import pytest
from inkcell.reference import Fit, HiDUALM, HiDUALMCapacity, InputError
from inkcell.reference.config import dump_config, load_config
from scipy.spatial import KDTree
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from strangers import blobs, centres_of, error_rates

TABLES = ["cells", "prototypes", "rules"]


def scene(layout, features, each, seed=0):
    rng = np.random.default_rng([seed, features, each])
    centres = centres_of(layout, features, rng)
    return centres, blobs(centres, each, rng), rng


@pytest.mark.parametrize("each", [100, 1000])
@pytest.mark.parametrize(
    ("features", "layout", "parameters"),
    [
        *((2, layout, {}) for layout in ("row", "diagonal", "scattered")),
        (2, "row", {"table": "rules"}),
        (2, "scattered", {"arithmetic": "float"}),
        (16, "row", {"input_range": (-20, 80)}),  # stretched to its own range, this is no four clusters
        (16, "diagonal", {}),
        (16, "scattered", {}),
        (16, "scattered", {"arithmetic": "float"}),
    ],
    ids=str,
)
def test_auto_rejects_a_blob_ten_deviations_away_and_keeps_the_known(features, layout, parameters, each):
    centres, X, rng = scene(layout, features, each)
    model = HiDUALM(4, max_distance="auto", max_points=1000, **parameters).fit(X)
    lost, missed = error_rates(model.predict, centres, rng)
    assert max(lost, (model.labels_ == -1).mean()) <= 0.005
    assert missed <= 0.01


@pytest.mark.parametrize(
    "features", [2, pytest.param(16, marks=pytest.mark.xfail(strict=True, reason="one new blob keeps 3.9% of labels"))]
)
def test_auto_needs_only_fifty_points_of_each_cluster(features):
    centres, X, rng = scene("scattered", features, 50)
    lost, missed = error_rates(HiDUALM(4, max_distance="auto").fit(X).predict, centres, rng)
    assert lost <= 0.005
    assert missed <= 0.01


@pytest.mark.soak
@pytest.mark.parametrize("features", [2, 16])
@pytest.mark.parametrize("each", [25, 50, 100, 1000])
def test_the_manual_s_rates_over_many_fits(features, each):
    rates = []
    for seed in range(40):
        centres, X, rng = scene("scattered", features, each, seed)
        rates.append(error_rates(HiDUALM(4, max_distance="auto").fit(X).predict, centres, rng))
    lost, missed = np.transpose(rates)
    met = (lost <= 0.005) & (missed <= 0.01)
    print(f"\n{features}-D, {each} each: {lost.mean():.2%} lost, {missed.mean():.2%} missed; {met.sum()} fits met both")
    assert lost.mean() <= 0.005
    assert missed.mean() <= 0.01
    assert met.all() or (features == 16 and each < 100)


@pytest.mark.parametrize("table", TABLES)
def test_auto_gives_a_tight_cluster_and_a_broad_one_each_its_own_reach(table):
    rng, centres, deviations = np.random.default_rng(0), np.array([[0, 0], [30, 0]]), np.array([[0.3], [3]])
    X, fresh = centres + deviations * rng.normal(size=(2, 400, 2, 2))
    model = HiDUALM(2, max_distance="auto", table=table).fit(X.reshape(-1, 2))
    assert (model.predict(fresh.reshape(-1, 2)) == -1).mean() <= 0.005
    assert (model.predict(fresh[:, 0] + [0, 3]) == -1).mean() >= 0.99


@pytest.mark.parametrize("given", [False, True], ids=["found range", "given range"])
@pytest.mark.parametrize(
    ("features", "table", "slack"), [(1, "cells", 1.5), (2, "cells", 1.5), (3, "rules", 2.5), (16, "auto", 2.5)]
)
def test_a_stated_distance_is_euclidean_in_the_data_s_units(features, table, slack, given):
    """Each column has a unit of its own. `slack` is in deviations: two cells, or a piece's size."""
    _, X, rng = scene("diagonal", features, 200)
    units, distance = np.geomspace(1, 1000, features), 6
    ranges = (X.min(axis=0) - np.linspace(9, 12, features), X.max(axis=0) + 9) * units if given else None
    model = HiDUALM(4, max_distance=distance * units, table=table, input_range=ranges).fit(X * units)
    assert not given or np.array_equal([model.quantiser_.low, model.quantiser_.high], ranges)
    steps = rng.normal(size=(3000, features))
    points = (
        X[rng.integers(len(X), size=3000)]
        + steps * rng.uniform(0, 16, (3000, 1)) / np.linalg.norm(steps, axis=1)[:, None]
    )
    apart, unknown = KDTree(X).query(points)[0], model.predict(points * units) == -1
    assert distance - slack * (table != "cells") <= apart[unknown].min()
    assert apart[~unknown].max() <= distance + slack


def test_one_distance_serves_columns_of_unequal_widths():
    model = HiDUALM(2, max_distance=5).fit([[0, 0], [0, 1], [100, 0], [100, 1]])
    assert model.predict([[4, 0], [8, 0], [97, 1.9], [50, 0]]).tolist() == [0, -1, 1, -1]


@pytest.mark.parametrize("table", TABLES)
def test_it_changes_no_label_but_to_minus_one(table):
    _, X, rng = scene("scattered", 2, 100)
    points, parameters = rng.uniform(-40, 40, (3000, 2)), {"input_range": (-30, 30), "table": table}
    plain, guarded = (HiDUALM(4, max_distance=each, **parameters).fit(X).predict(points) for each in (None, 4))
    assert 0.5 < (guarded == -1).mean() < 0.95
    assert (guarded == plain)[guarded != -1].all()


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("distance", ["auto", 3])
def test_points_that_saturate_shape_no_cluster(table, distance):
    X = blobs(np.array([[0, 0], [9, 0], [50, 0]]), 60, np.random.default_rng(0))
    model = HiDUALM(2, max_distance=distance, table=table, input_range=(-8, 17)).fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 1, -1] * 60
    assert model.cluster_sizes_.tolist() == model.records_.counts.tolist() == [60, 60]
    assert np.allclose(model.cluster_centers_, [X[0::3].mean(axis=0), X[1::3].mean(axis=0)])
    assert model.cluster_bounds_.max() == X[1::3].max()
    nothing = model.with_parameters().fit_quietly(X[2::3])
    assert (nothing.n_clusters_, set(nothing.labels_), set(nothing.predict(X))) == (0, {-1}, {-1})


@pytest.mark.parametrize("distance", ["auto", 0.2])
@pytest.mark.parametrize("count", [200, 1500])
def test_headroom_leaves_the_clusters_as_they_were(distance, count):
    for X, classes in (
        make_moons(count, noise=0.04, random_state=0),
        make_circles(count, noise=0.03, factor=0.4, random_state=0),
    ):
        assert adjusted_rand_score(classes, HiDUALM(2, max_distance=distance).fit_predict(X)) == 1


def test_a_stated_distance_is_kept_free_beside_a_gap():
    X = blobs(np.array([[0, 0], [1000, 0]]), 100, np.random.default_rng(0))
    model = HiDUALM(2, max_distance=[10, 2]).fit(X)
    assert len(model.quantiser_.gaps) == 1
    assert model.predict([[11, 0], [16, 0], [500, 0], [989, 0]]).tolist() == [0, -1, -1, 1]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "parameters", [{"max_distance": "auto"}, {"max_distance": [2, 3], "arithmetic": "float"}], ids=str
)
def test_a_saved_fit_keeps_its_guard(table, parameters):
    _, X, rng = scene("scattered", 2, 50)
    model, points = HiDUALM(4, table=table, **parameters).fit(X), rng.uniform(-30, 30, (500, 2))
    fit = Fit.from_bytes(model.freeze().to_bytes())
    assert fit == model.freeze()
    assert fit.table.guarded
    assert fit.predict(points).tolist() == model.predict(points).tolist()


@pytest.mark.parametrize("distance", ["auto", 2.5, [2, 3]], ids=str)
def test_a_configuration_repeats_the_fit(tmp_path, distance):
    X = scene("scattered", 2, 50)[1]
    model = HiDUALM(4, max_distance=distance).fit(X)
    (tmp_path / "inkcell.toml").write_text(dump_config(model))
    again = load_config(tmp_path / "inkcell.toml").model.fit(X)
    assert again.capacity.guard
    assert again.freeze() == model.freeze()


@pytest.mark.parametrize(
    "distance", [0, -1, np.nan, np.inf, True, "far", "1", [], [1, 0], [[1, 2]], [1, 2, 3], {}], ids=str
)
def test_a_bad_distance_is_refused_by_name(distance):
    with pytest.raises(InputError, match=r"\Amax_distance (must be|has 3 distances).*\Z"):
        HiDUALM(max_distance=distance).fit([[0, 0], [1, 1]])


@pytest.mark.parametrize(
    ("sizes", "features", "cause"),
    [
        ({}, 2, "max_distance needs a core with guard = true"),
        ({"architecture": "serial"}, 2, "max_distance needs the pipelined architecture"),
        ({"features": 129, "guard": True}, 129, "stated max_distance for up to 128 features"),
    ],
)
def test_a_core_that_cannot_run_it_refuses_by_name(sizes, features, cause):
    with pytest.raises(InputError, match=cause):
        HiDUALM(max_distance=1, capacity=HiDUALMCapacity(**sizes)).fit(np.eye(features))


def test_a_labeller_needs_a_guard_for_a_guarded_fit():
    fit = HiDUALM(2, max_distance=1).fit([[0, 0], [9, 9]]).freeze()
    assert (fit.core_capacity().guard, fit.core_capacity().clusters, fit.core_capacity().cell_bits) == (True, 3, 2)
    with pytest.raises(InputError, match="guard = true"):
        fit.with_core(guard=False)
