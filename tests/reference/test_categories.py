"""Categorical columns in the model."""

import numpy as np
import pandas as pd
import pytest
from inkcell.reference import SCA, Fit, InputError, SCACapacity, Status, Tracker
from inkcell.reference.config import dump_config, load_config
from sca_jobs import CATEGORICAL_LATTICE, categorical_job
from sca_oracle import Oracle
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

# The first blob of each detector lies at one place, and its second between the other's two.
POINTS, BLOBS = make_blobs(4000, centers=[[0, 0], [16, 0], [0, 0], [8, 0], [30, 12]], random_state=0)
DETECTORS = np.array(["north", "north", "south", "south", "wést"])[BLOBS]
HITS = pd.DataFrame({"x": POINTS[:, 0], "detector": DETECTORS, "y": POINTS[:, 1]})


@pytest.fixture(scope="module")
def model():
    return SCA(categorical="detector").fit(HITS)


@pytest.mark.parametrize("parameters", [{}, {"n_clusters": 5}, {"arithmetic": "float"}, {"rounding": "truncate"}])
def test_each_category_has_its_own_clusters(parameters):
    model = SCA(categorical=["detector"], **parameters).fit(HITS)
    assert model.categories_ == {1: ("north", "south", "wést")}
    assert model.counts_.shape[1] == 3
    assert adjusted_rand_score(BLOBS, model.labels_) > 0.999


@pytest.mark.parametrize(
    "X",
    [
        HITS.astype({"detector": "category"}),
        HITS.to_numpy(),
        HITS.to_numpy().astype(str),
        HITS.to_numpy().tolist(),
        HITS.assign(detector=np.array([3, 3, 70, 70, 9000])[BLOBS]).to_numpy(),
    ],
    ids=["category", "objects", "text", "lists", "channel numbers"],
)
def test_any_kind_of_column_serves(model, X):
    other = SCA(categorical=1).fit(X)
    assert (other.labels_ == model.labels_).all()
    assert (other.predict(X) == other.freeze().predict(X)).all()


def test_sixteen_channels_with_three_clusters_each():
    random = np.random.default_rng(0)
    clusters = random.integers(48, size=30_000)
    centres = np.tile([[0, 0], [12, 0], [6, 12]], (16, 1)) + random.uniform(-5, 5, (16, 2)).repeat(3, axis=0)
    rows = np.column_stack([centres[clusters] + random.normal(size=(30_000, 2)), clusters // 3])
    assert adjusted_rand_score(clusters, SCA(categorical=2).fit_predict(rows)) > 0.99


def test_no_heat_passes_between_categories():
    """One category's clusters stay as they are, whatever lies beside them."""
    fixed = {"categorical": "detector", "input_range": (-10, 40), "shape": 60, "max_distance": 2}
    moved = HITS.assign(x=HITS.x.where(DETECTORS != "south", 12 - HITS.x))
    one, other = (SCA(**fixed).fit(hits).cell_labels_[:, 0].ravel() for hits in (HITS, moved))
    assert len(set(one)) == 3  # with −1
    assert adjusted_rand_score(one, other) == 1


def test_the_rules_are_those_of_a_literal_reading():
    compared = 0
    for seed in range(60):
        model, X = categorical_job(np.random.default_rng(seed), CATEGORICAL_LATTICE)
        model.set_params(capacity=None, input_step=0).fit_quietly(X)
        if model.categorical and not model.n_saturated_.any():
            expected = np.reshape(Oracle(model.settings_, model.shape, model.input_words(X)).labels, model.shape)
            assert (model.cell_labels_ == expected)[model.cell_labels_ >= 0].all(), seed
            assert (model.labels_ >= 0).all()
            compared += 1
    assert compared > 20


def test_an_unseen_category_gets_no_cluster(model):
    later = pd.DataFrame({"x": 0.0, "detector": ["north", "east", "zenith"], "y": 0.0})
    assert model.predict(later).tolist() == [model.labels_[BLOBS == 0][0], -1, -1]


def test_so_does_a_listed_one_that_had_no_point():
    model = SCA(categorical=[0, 1], categories=[["a", "b", "c"], [5, 6]]).fit([["a", 5], ["c", 6], ["z", 5]])
    assert (model.status_, model.labels_.tolist()) == (Status.OK, [0, 1, -1])
    assert model.predict([["b", 5], ["a", 6], ["c", "6"]]).tolist() == [-1, -1, 1]


def test_k_counts_all_clusters_but_never_joins_two_categories():
    assert [SCA(k, categorical="detector").fit(HITS).n_clusters_ for k in (1, 3, 4)] == [3, 3, 4]


def test_categories_survive_both_files(model, tmp_path):
    fit = Fit.from_bytes(model.freeze().to_bytes())
    assert (fit, fit.categories) == (model.freeze(), model.categories_)
    assert (fit.predict(HITS[["y", "x", "detector"]]) == model.labels_).all()
    (tmp_path / "inkcell.toml").write_text(dump_config(model), "utf-8")
    assert load_config(tmp_path / "inkcell.toml").model.fit(HITS).freeze() == fit


def test_a_core_s_lattice_holds_every_category():
    core = SCACapacity(features=3, cells=900, stride=40, guard=True, categories=True)
    assert SCA(categorical="detector", capacity=core).fit(HITS).counts_.shape == (13, 3, 13)


def test_sparse_cells_part_channels_that_lie_some_cells_apart():
    numbered = HITS.assign(detector=HITS.detector.factorize()[0])
    assert adjusted_rand_score(BLOBS, SCA(cell_size=[0.7, 0.25, 0.7]).fit_predict(numbered)) > 0.99


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"categorical": "station"}, "the columns to cluster are"),
        ({"categorical": 3}, "the columns to cluster are"),
        ({"categorical": [1, "detector"]}, "a column twice"),
        ({"categorical": [0.5]}, "names or their numbers"),
        ({"categorical": ["x", "detector"]}, "4,000 values; the limit is 1,024"),
        ({"categories": [["a"], ["b"]]}, "a list for each column"),
        ({"categories": ["north", "south"]}, "must be a list of distinct"),
        ({"categories": [["a", "a"]]}, "must be a list of distinct"),
        ({"categories": [list("abcde")], "input_bits": 4}, "can have 4 categories"),
        ({"shape": (9, 9)}, "shape has 2 axes"),
        ({"cell_size": 1}, "categorical cannot be used with cell_size"),
        ({"stop": "coverage", "n_clusters": 5}, "cannot be used with stop"),
        ({"samples": "signed"}, "cannot be used with samples"),
        ({"refine": "kmeans"}, "cannot be used with refine"),
        ({"capacity": SCACapacity(3)}, "needs a core with categories"),
        ({"capacity": SCACapacity(3, architecture="serial")}, "categorical needs the pipelined architecture"),
    ],
)
def test_what_does_not_suit_is_refused_by_name(parameters, cause):
    with pytest.raises(InputError, match=cause):
        SCA(**{"categorical": "detector"} | parameters).fit(HITS)


def test_a_missing_category_and_a_stream_are_refused(model):
    for use in (model.predict, model.freeze().predict, model.with_parameters().fit):
        with pytest.raises(ValueError, match="NaN"):
            use(HITS.assign(detector=HITS.detector.where(BLOBS > 0)))
    with pytest.raises(InputError, match="a stream takes no categorical"):
        Tracker(SCA(categorical=1, input_range=(0, 1)))
