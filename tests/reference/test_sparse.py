"""SCA on sparse cells: the model against its oracle, and against what a user can see."""

import numpy as np
import pytest
import sparse_oracle
from field import EMITTERS, label_of_each, pulses
from inkcell.reference import SCA, Fit, InputError, SCACapacity, SparseCapacity, Status
from inkcell.reference.config import dump_config, load_config
from inkcell.reference.tables import SparseCells, cell_sets
from inkcell.reference.tables.hashing import Hashing
from sklearn.exceptions import ConvergenceWarning
from sparse_jobs import random_sparse_job

RADAR = {"cell_size": [10, 1, 5], "min_points": 5, "period": [0, 0, 360]}


@pytest.mark.parametrize("seed", range(60))
def test_the_model_equals_the_literal_reading(seed, monkeypatch):
    random, features = np.random.default_rng(seed), (1, 2, 3, 3, 4, 8)[seed % 6]
    monkeypatch.setattr(cell_sets, "_PAIRS_AT_ONCE", (2**20, 2 * 3**features)[seed // 6 % 2])
    capacity = SparseCapacity(features, place_bits=6, front_end=True)
    model, X, unseen = random_sparse_job(random, capacity, most_points=400 if features < 8 else 12)
    unseen = unseen[: 60 if features < 8 else 5]
    model.fit(X)
    hot = sparse_oracle.hot_labels(model.quantiser_.words(X).tolist(), model.axes_, model.min_points)
    assert dict(zip(map(tuple, model.table_.cells.tolist()), model.table_.labels.tolist(), strict=True)) == hot
    for points, labels in ((X, model.labels_), (unseen, model.predict(unseen))):
        words = model.quantiser_.words(points).tolist()
        assert labels.tolist() == [sparse_oracle.label(each, hot, model.axes_) for each in words]
    assert model.cluster_sizes_.tolist() == np.bincount(model.labels_ + 1, minlength=1)[1:].tolist()


@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
@pytest.mark.parametrize("seed", range(3))
def test_every_emitter_is_found_and_spurious_pulses_are_noise(seed, arithmetic):
    X, truth = pulses(seed)
    model = SCA(**RADAR, arithmetic=arithmetic).fit(X)
    found = label_of_each(truth, model.labels_)
    assert sorted(label for label, _ in found.values()) == list(range(len(EMITTERS))) == list(range(model.n_clusters_))
    assert min(share for _, share in found.values()) == 1
    assert (model.labels_[truth < 0] == -1).mean() >= 0.99

    on_the_wrap = found[2][0]
    assert abs(model.cluster_centers_[on_the_wrap, 2] - 359) < 0.5
    low, high = model.cluster_bounds_[on_the_wrap, :, 2]
    assert 350 < low < 359 and 0 < high < 10
    later, truth = pulses(seed + 100)
    assert all(
        label_of_each(truth, model.predict(later))[emitter] == (label, 1) for emitter, (label, _) in found.items()
    )


def test_records_hold_every_point_within_a_cell():
    X, _ = pulses(0)
    model = SCA(**RADAR).fit(X)
    centres, bounds = model.records_.in_units(model.quantiser_)
    assert model.records_.counts.tolist() == model.cluster_sizes_.tolist()
    assert (abs(centres - model.cluster_centers_) <= np.divide(RADAR["cell_size"], 2)).all()
    margins = (bounds - model.cluster_bounds_) * [[-1], [1]]
    assert (margins >= -1e-9).all() and (margins <= np.multiply(RADAR["cell_size"], 1.05)).all()


@pytest.mark.parametrize("rounding", ["nearest", "truncate"])
@pytest.mark.parametrize("more", [{}, {"input_range": (0, 300)}, {"arithmetic": "float"}, {"samples": "unsigned"}])
def test_whole_numbers_each_have_a_cell_of_their_own(more, rounding):
    X = np.delete(np.arange(301), 150)[:, None]
    model = SCA(cell_size=1, min_points=1, rounding=rounding, **more).fit(X)
    assert model.counts_.tolist() == [1] * 300
    assert model.labels_.tolist() == [0] * 150 + [1] * 150


def test_a_point_outside_the_range_is_never_clipped_onto_a_cluster():
    model = SCA(cell_size=1, min_points=2, input_range=(0, 10)).fit([[0], [0], [10], [10], [-0.1], [10.1], [1e300]])
    assert model.labels_.tolist() == [0, 0, 1, 1, -1, -1, -1]
    assert model.n_saturated_.tolist() == [3]


def test_a_reading_is_taken_modulo_its_period_and_centres_follow_the_data_s_convention():
    model = SCA(cell_size=5, min_points=2, period=360).fit([[-179], [179], [-90], [-91]])
    assert model.predict([[180], [540], [270], [0]]).tolist() == [0, 0, 1, -1]
    assert model.cluster_centers_[1, 0] == -90.5


def test_noise_alone_is_no_cluster_and_can_be_saved():
    model = SCA(cell_size=0.1).fit(np.arange(20.0).reshape(10, 2))
    assert (model.status_, model.n_clusters_, model.cluster_centers_.shape) == (Status.OK, 0, (0, 2))
    assert Fit.from_bytes(model.freeze().to_bytes()).predict([[0, 1]]).tolist() == [-1]


def test_chunks_give_what_the_whole_does():
    X, _ = pulses(1)
    whole = SCA(**RADAR, input_range=(0, [20_000, 200, 360])).fit(X)
    chunked = whole.with_parameters()
    for chunk in np.array_split(X, 7):
        chunked.partial_fit(chunk)
    assert chunked.table_ == whole.table_ and chunked.records_ == whole.records_
    assert chunked.labels_.tolist() == whole.labels_[-len(chunk) :].tolist()
    assert np.allclose(chunked.cluster_centers_, whole.cluster_centers_, atol=5)


def test_a_later_chunk_has_room_to_drift_and_is_refused_beyond_it():
    blob = np.random.default_rng(0).normal(size=(300, 2))
    model = SCA(cell_size=1).partial_fit(blob).partial_fit(blob + 400)
    assert model.n_clusters_ == 2
    with pytest.raises(InputError, match="input_range"):
        model.partial_fit(blob + 1e4)
    assert model.n_points_ == 600


def test_many_pieces_and_many_cells_count_as_one_piece_does():
    X = np.random.default_rng(0).integers(300, size=(300_000, 2))
    model = SCA(cell_size=1, min_points=38).fit(X)
    _, firsts, counts = np.unique(X @ [300, 1], return_index=True, return_counts=True)
    assert model.counts_.tolist() == counts[firsts.argsort()].tolist()
    assert model.n_clusters_ > 100 and (model.predict(X) == model.labels_).all()


@pytest.mark.parametrize("more", [{}, {"samples": "unsigned"}, {"capacity": SparseCapacity(place_bits=11)}])
def test_a_config_and_a_saved_fit_repeat_the_model(tmp_path, more):
    X = np.rint(pulses(2)[0])
    model = SCA(**RADAR, **more).fit(X)
    (tmp_path / "inkcell.toml").write_text(dump_config(model))
    again = load_config(tmp_path / "inkcell.toml").model.fit(X)
    assert again.freeze() == model.freeze() == Fit.from_bytes(model.freeze().to_bytes())
    assert again.core_capacity() == model.core_capacity()


def test_a_model_can_change_its_lattice_between_fits():
    X = pulses(0)[0][:200]
    model = SCA(**RADAR).fit(X).set_params(cell_size=None, period=None, shape=8)
    assert isinstance(model.core_capacity(), SparseCapacity)
    assert isinstance(model.fit(X).core_capacity(), SCACapacity) and not hasattr(model, "cells_")


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        *(
            ({"cell_size": size}, "cell_size must be a number above 0")
            for size in (0, -1, [1, 0], np.nan, "1", [], True)
        ),
        ({"cell_size": [1, 2, 3]}, "cell_size has 3 values, but the data has 2 columns"),
        ({"cell_size": [1, 1e-4]}, "cell_size 0.0001 is too fine for 16-bit words.*column 2"),
        ({"cell_size": 0.05, "input_bits": 8}, "too fine for 8-bit words"),
        ({"cell_size": 1e-320}, "too fine"),
        ({"cell_size": 1e308}, "cell_size 1e.308 is too large"),
        ({"cell_size": 0.01, "capacity": SparseCapacity(place_bits=8)}, "cell_size cuts.*place_bits = 8"),
        ({"cell_size": 1, "period": [0, 3]}, "period, 3, must be at least 4 times cell_size"),
        ({"cell_size": 1, "period": -4}, "period must be"),
        ({"cell_size": 1, "period": [8]}, "period has 1 values"),
        ({"cell_size": 1, "period": 8, "capacity": SparseCapacity(wraps=False)}, "wraps = true"),
        ({"cell_size": 1, "min_points": 0}, "min_points must be"),
        ({"cell_size": 1, "min_points": 16, "capacity": SparseCapacity(count_bits=4)}, "count_bits = 4"),
        ({"cell_size": 1, "n_clusters": 2}, "n_clusters cannot be used with cell_size"),
        ({"cell_size": 1, "max_distance": 3}, "max_distance can only be"),
        ({"cell_size": 1, "capacity": SCACapacity()}, "capacity must be a SparseCapacity"),
        ({"period": 360}, "period needs a cell_size"),
        ({"min_points": 3}, "min_points needs a cell_size"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(parameters, complaint):
    with pytest.raises(InputError, match=complaint):
        SCA(**parameters).fit([[0, 0], [10, 10]])


@pytest.mark.parametrize("flaw", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_is_refused(flaw):
    X = np.zeros((100, 3))
    X[77, 1] = flaw
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        SCA(cell_size=1).fit(X)


def test_nine_features_are_refused():
    with pytest.raises(InputError, match="at most 8 features"):
        SCA(cell_size=1).fit(np.zeros((5, 9)))


@pytest.mark.parametrize("spacing", [1, 2, 3, 4, 7, None])
@pytest.mark.parametrize("shape", [(32, 32, 16), (128, 128, 1), (1, 128, 128)])
def test_the_lidar_preset_holds_16384_cells_however_they_lie_and_not_one_more(shape, spacing):
    model = load_config("lidar").model.set_params(cell_size=1)
    cells = np.indices(shape).reshape(3, -1).T * (spacing or 7)
    X = cells + 0.5 + (0 if spacing else np.random.default_rng(0).integers(7, size=cells.shape))
    assert (model.fit(X).status_, len(model.cells_)) == (Status.OK, 16_384)
    with pytest.warns(ConvergenceWarning, match="cells do not fit"):
        model.fit(np.vstack([X, [-1, -1, -1]]))
    assert model.status_ == Status.CELLS_FULL and (model.labels_ == -1).all()


def test_the_blocks_of_any_window_differ_in_colour():
    hashing, corners = Hashing(4, 8, 1, 2), np.random.default_rng(0).integers(254, size=(200, 1, 4))
    windows = corners + 2 * np.indices((2, 2, 2, 1)).reshape(4, -1).T
    colours = hashing.homes_of_blocks(windows.reshape(-1, 4).astype(np.uint16)).colours.reshape(-1, 8)
    assert (np.sort(colours) == np.arange(8)).all()


def test_the_hashing_never_changes():
    """Bitstreams that have been built depend on it."""
    hashing, cell = Hashing(3, 10, 3, 512), np.array([[1000, 333, 77]], np.uint16)
    homes = hashing.homes_of_cells(cell), hashing.homes_of_blocks(cell)
    assert [[*each.colours, *hashing.rows(each.keys)[0]] for each in homes] == [[0, 251, 245, 238], [6, 253, 487, 135]]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hot_cells", [[1], [1]]),
        ("hot_cells", [[1], [9999]]),
        ("hot_labels", [0]),
        ("axis_shifts", [0]),
        ("axis_wraps", [1]),
    ],
)
def test_a_damaged_table_is_refused(name, value):
    arrays = SCA(cell_size=1, min_points=1).fit([[0], [5]]).table_.arrays()
    with pytest.raises(InputError):
        SparseCells.from_arrays({**arrays, name: np.array(value)})
