"""What holds for every estimator."""

import inspect

import numpy as np
import pandas as pd
import pytest
from inkcell.reference import SCA, HiDUALM, InputError
from inkcell.reference.config import ALGORITHMS
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError

X = make_blobs(5000, centers=[[0, 0, 100], [8, 0, 130], [4, 9, 160]], random_state=0)[0]

every_clusterer = pytest.mark.parametrize("kind", [HiDUALM, SCA])


@every_clusterer
@pytest.mark.parametrize("features", [2, 3])
def test_centres_and_bounds_are_those_of_the_labelled_rows(kind, features):
    model = kind(3).fit(X[:, :features])
    members = [X[model.labels_ == cluster, :features] for cluster in range(3)]
    assert model.cluster_centers_ == pytest.approx(np.array([rows.mean(axis=0) for rows in members]))
    assert (model.cluster_bounds_ == [[rows.min(axis=0), rows.max(axis=0)] for rows in members]).all()


def test_outliers_lie_in_no_cluster_s_bounds():
    model = HiDUALM(3, threshold=0.3, outlier_rule="any").fit(X[:, :2])
    assert model.cluster_bounds_[:, 1].max(axis=0).tolist() == X[model.labels_ >= 0, :2].max(axis=0).tolist()
    assert model.cluster_bounds_.max() < X[:, :2].max()


@every_clusterer
@pytest.mark.parametrize(
    "refused", [np.zeros((5, 5000)), [[1, np.nan]], pd.DataFrame({"a": [1.0], "b": [np.inf]}), [["x", "y"]]]
)
def test_a_refused_fit_leaves_the_model_as_it_was(kind, refused):
    model, fresh = kind(3).fit(X), kind(3)
    before = dict(vars(model))
    for each in (model, fresh):
        with pytest.raises(ValueError):
            each.fit(refused)
    assert vars(model).keys() == before.keys()
    assert all(value is before[name] for name, value in vars(model).items())
    with pytest.raises(NotFittedError):
        fresh.predict(X)


@every_clusterer
def test_no_random_state_follows_numpy_s_global_seed(kind):
    def drawn(seed):
        np.random.seed(seed)
        return kind(random_state=None).fit(X[:50]).settings_.random_state

    assert drawn(1) == drawn(1) != drawn(2)


@every_clusterer
def test_a_masked_value_is_missing(kind):
    masked = np.ma.masked_array(X)
    model = kind(3).fit(masked)
    masked[6, 1] = np.ma.masked
    for use in (model.fit, model.predict, model.input_words, model.freeze().predict):
        with pytest.raises(InputError, match="row 7 has a masked value"):
            use(masked)


@pytest.mark.parametrize("kind", ALGORITHMS.values())
def test_the_docstring_lists_every_parameter(kind):
    assert all(f"\n{name} : " in inspect.getdoc(kind) for name in kind().get_params())
