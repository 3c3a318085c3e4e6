import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from inkcell.reference import HiDUALM, HiDUALMCapacity, InputError, Status
from inkcell.reference.config import load_config
from jobs import random_job
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

IRIS = load_iris().data


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([HiDUALM(), HiDUALM(n_clusters=3, arithmetic="float")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_clusters", 0),
        ("n_clusters", 2.5),
        ("n_clusters", True),
        ("arithmetic", "double"),
        ("input_bits", 17),
        ("resolution", 1),
        ("ink_radius", -0.1),
        ("ink_radius", float("nan")),
        ("ink_shape", "square"),
        ("ink_bits", 1),
        ("aggregation", "mean"),
        ("saturation", 0.5),
        ("threshold", 1.5),
        ("outlier_rule", "some"),
        ("divisive_levels", 0),
        ("small_stops_zoom", "yes"),
        ("linkage", "ward"),
        ("n_neighbors", 0),
        ("merge_distance", -1),
        ("merge_levels", -1),
        ("min_cluster_size", -1),
        ("max_points", 0),
        ("table", "tree"),
        ("n_prototypes", 0),
        ("random_state", -1),
        ("capacity", 4),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(InputError, match=f"^{name} must"):
        HiDUALM(**{name: value}).fit(IRIS)


@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
def test_degenerate_data_is_ordinary(arithmetic):
    model = HiDUALM(arithmetic=arithmetic)
    assert model.fit_predict([[3.0, 4.0]]).tolist() == [0]
    assert not model.fit_predict(np.ones((50, 3))).any()
    assert model.fit_predict([[0, 1]] * 10 + [[5, 1]] * 10).tolist() == [0] * 10 + [1] * 10


def test_asking_for_more_clusters_than_there_are_is_reported():
    with pytest.warns(ConvergenceWarning, match="fewer clusters"):
        model = HiDUALM(5).fit([[0], [0], [1]])
    assert (model.status_, model.labels_.tolist()) == (Status.FEWER_CLUSTERS, [0, 0, 1])


def test_units_do_not_matter():
    assert (HiDUALM(3).fit_predict(IRIS * [1024, 1, 2**-20, 4]) == HiDUALM(3).fit_predict(IRIS)).all()


@pytest.mark.parametrize(
    ("parameters", "features", "kind"),
    [({}, 1, "cells"), ({}, 2, "cells"), ({}, 3, "prototypes"), ({"threshold": 0.1}, 2, "rules")],
)
def test_the_table_follows_the_features_and_the_threshold(parameters, features, kind):
    assert HiDUALM(3, **parameters).fit(IRIS[:, :features]).table_.kind == kind


def test_the_paper_s_preset_gives_every_stored_point_its_own_cluster():
    model = load_config("hidualm-paper").model.set_params(n_prototypes=1).fit(IRIS)
    assert model.table_.kind == "rules"
    assert (model.labels_ == model.level_labels_[-1]).all()


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [({"table": "cells"}, "at most 2 features"), ({"table": "prototypes", "threshold": 0.1}, "needs table='rules'")],
)
def test_a_table_that_cannot_serve_is_refused(parameters, cause):
    with pytest.raises(InputError, match=cause):
        HiDUALM(**parameters).fit(IRIS)


def test_prototypes_are_never_fewer_than_the_clusters():
    table = HiDUALM(40, n_prototypes=5).fit(IRIS).table_
    assert table.labels.tolist() == list(range(40))


def test_more_clusters_than_the_table_holds_is_a_status():
    with pytest.warns(ConvergenceWarning, match="raise the core's clusters"):
        model = HiDUALM(5, capacity=HiDUALMCapacity(clusters=4)).fit(IRIS)
    assert (model.status_, set(model.labels_), set(model.predict(IRIS))) == (Status.TABLE_FULL, {-1}, {-1})
    with pytest.raises(InputError, match="the fit failed"):
        model.freeze()


@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
@pytest.mark.parametrize("seed", range(15))
def test_a_rule_matches_exactly_the_points_of_its_leaf(seed, arithmetic):
    random = np.random.default_rng(seed)
    model, X = random_job(random, HiDUALMCapacity(features=3, input_bits=8), most_points=60)
    X = X + random.normal(0, 1e-3, X.shape)  # keeps points off the edges of bins
    model.set_params(arithmetic=arithmetic, input_step=0).fit_quietly(X)
    assert len(model.rules_) == model.n_leaves_
    stored = X[model.stored_indices_]
    for rule in model.rules_:
        matched = [rule.matches(point) for point in stored]
        assert sum(matched) == rule.support
        assert set(model.level_labels_[-1][matched]) == {rule.cluster}


def test_rules_read_in_the_data_s_names_and_units():
    frame = pd.DataFrame({"width": [0.0] * 5 + [100.0] * 4, "height": 1.0})
    assert list(map(str, HiDUALM(2).fit(frame).rules_)) == [
        "if width < 50.3937 then cluster 0",
        "if 50.3937 ≤ width then cluster 1",
    ]


@pytest.mark.parametrize(
    ("parameters", "named"),
    [
        ({"arithmetic": "float"}, "arithmetic"),
        ({"aggregation": "max"}, "aggregation"),
        ({"linkage": "complete"}, "linkage"),
        ({"n_neighbors": 5}, "n_neighbors"),
    ],
)
def test_a_setting_that_only_the_model_has_is_refused_for_a_core(parameters, named):
    model = HiDUALM(3, **parameters).fit(IRIS)
    with pytest.raises(InputError, match=f"^{named}=.* is for the model only"):
        model.core_capacity()


@pytest.mark.parametrize(
    ("sizes", "named"),
    [
        ({"features": 3}, "4 features"),
        ({"points": 100}, "max_points"),
        ({"input_bits": 8}, "input_bits"),
        ({"resolution": 64}, "resolution"),
        ({"ink_reach": 1}, "ink_radius"),
        ({"levels": 1}, "divisive_levels"),
    ],
)
def test_a_job_larger_than_the_core_is_refused(sizes, named):
    with pytest.raises(InputError, match=named):
        HiDUALM(capacity=HiDUALMCapacity(**sizes)).fit(IRIS)


def test_without_a_capacity_the_core_grows_to_hold_the_cuts():
    model = HiDUALM(2, resolution=1024, ink_radius=0, max_points=16).fit(np.arange(16.0)[:, None])
    model.zoom_.levels[0].cuts.segment_counts[:] = 4000  # more than any fit of this size was seen to make
    assert model.core_capacity().rule_rows >= 1000 > HiDUALMCapacity(1, 16, resolution=1024).rule_rows


@pytest.mark.parametrize("neighbors", [3, None])
def test_storing_every_point_takes_no_square_array(neighbors):
    program = f"""
import resource, numpy as np
from inkcell.reference import HiDUALM
def peak_after(count):
    HiDUALM(3, max_points=None, n_neighbors={neighbors}).fit(np.random.default_rng(0).normal(size=(count, 6)))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(-peak_after(100) + peak_after(16_000))
"""
    grown_kib = int(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout)
    assert grown_kib < 60_000  # a byte per pair would be 250,000
