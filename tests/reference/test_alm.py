"""ALM against its literal oracle, on known functions, and at its edges."""

import io
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from alm_oracle import Oracle
from inkcell.reference import ALM, ALMCapacity, Fit, InputError
from inkcell.reference.config import dump_config, load_config
from inkcell.reference.tables.paths import path_limits
from inkcell.scripts.alm_studies import FUNCTIONS, friedman, samples_of, unexplained
from sklearn.utils.estimator_checks import parametrize_with_checks

_random = np.random.default_rng(0)
X = _random.uniform(0, 1, (600, 2))
Y = np.sin(4 * X[:, 0]) * X[:, 1] + 10


@parametrize_with_checks([ALM(passes=12, resolution=16)])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("path", ["mean", "median", "maximum"])
@pytest.mark.parametrize(
    ("bits", "partitions", "reach", "threshold"),
    [(16, [3, 2], 1, 0), (5, [1], 2, 0.7), (12, [2, 1, 3, 2], 0, 0), (None, [2, 3], 1, 0.4)],
)
def test_the_model_follows_the_oracle(bits, partitions, reach, threshold, path):
    random = np.random.default_rng([len(partitions), len(path)])
    rows = random.uniform(0, 1, (24, len(partitions)))
    values = np.cos(5 * rows).sum(axis=1) + random.normal(0, 0.2, len(rows))
    words = {"input_bits": bits} if bits else {"arithmetic": "float"}
    model = ALM(partitions, resolution=6, ink_radius=reach / 6, path=path, threshold=threshold, passes=3, **words)
    model.fit(rows[:16], values[:16])
    oracle = Oracle(bits, partitions, 6, reach, path, threshold).fit(model.stored_points_, model.stored_targets_, 3)
    got = [*model.table_.paths.flat, *model.table_.certainties.flat, *model.output_words(rows)]
    wanted = [*oracle.paths.values(), *oracle.certainties.values(), *map(oracle.output, model.quantiser_.scale(rows))]
    assert got == pytest.approx(list(map(float, wanted)), rel=0, abs=0 if bits else 1e-9)


@pytest.mark.parametrize("seed", range(2))
def test_four_known_functions_are_learnt(seed):
    errors = [unexplained(ALM(), *samples_of(name, seed)) for name in FUNCTIONS]
    assert max(errors) <= 0.02
    assert np.mean(errors) <= 0.01


def test_ten_inputs_with_noise_are_learnt():
    assert unexplained(ALM(), *friedman(seed=0)) <= 0.15


@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
def test_a_constant_target_is_predicted_exactly(arithmetic):
    model = ALM(arithmetic=arithmetic).fit(X, np.full(len(X), -0.3))
    assert model.predict([[0.5, 0.5], [-9, 99]]).tolist() == [-0.3, -0.3]


def test_a_region_with_no_samples_gets_the_mean():
    corner = X / 4
    model = ALM(input_range=(0, 1)).fit(corner, Y)
    assert model.predict([[0.9, 0.9]]) == pytest.approx(Y.mean(), abs=model.output_step_)


@pytest.mark.parametrize("levels", [[0, 1], [0, 0.5, 1], [0, 0.1, 0.4, 1], [0, 0.25, 0.5, 0.75, 1]])
def test_a_calibration_at_a_few_temperatures_holds_between_them(levels):
    def gain(rows):
        return rows[:, 0] * (1 + rows[:, 1] / 4)

    calibrated = np.column_stack([X[:, 0], np.resize(levels, len(X))])
    assert ALM().fit(calibrated, gain(calibrated)).score(X, gain(X)) > 0.995


@pytest.mark.parametrize(
    ("levels", "least"), [([0, 1], 0.9999), ([0, 0.25, 0.5, 0.75, 1], 0.995), ([0, 0.1, 0.2, 0.5, 1], 0.95)]
)
@pytest.mark.parametrize("inputs", [1, 2])
def test_a_calibration_at_a_few_points_holds_between_them(levels, least, inputs):
    grid = np.array(list(product(levels, repeat=inputs)))
    assert ALM().fit(grid, grid.sum(axis=1)).score(X[:, :inputs], X[:, :inputs].sum(axis=1)) > least


def test_a_constant_input_covers_no_holes():
    assert ALM().fit([[0, 5], [1, 5], [2, 5]], [0, 1, 2]).predict([[0.5, 5]]) == pytest.approx(0.5, abs=0.05)


def test_a_target_whose_square_could_overflow_is_refused():
    with pytest.raises(InputError, match="a target is beyond"):
        ALM().fit([[0], [1]], [0, 1e200])


def test_values_beyond_the_ranges_saturate():
    model = ALM(input_range=(0, 0.5), output_range=(10, 10.2)).fit(X, Y)
    assert model.n_saturated_targets_ == ((Y < 10) | (Y > 10.2)).sum()
    assert model.predict([[7, -7]]) == model.predict([[0.5, 0]])
    assert (model.predict(X).min(), model.predict(X).max()) == (10, 10.2)


def test_a_path_saturates():
    rows = np.random.default_rng(0).uniform(0, 1, (400, 40))
    model = ALM(input_bits=8, resolution=2, ink_radius=0, passes=255, output_range=(0, 1)).fit(rows, rows[:, 0] > 0.5)
    assert model.table_.paths.min() == path_limits(8)[0]


def test_a_median_shrugs_off_outliers():
    spoilt = np.where(np.arange(len(Y)) % 20, Y, 12)
    by_mean, by_median = (ALM(3, path=path, passes=16).fit(X, spoilt).score(X, Y) for path in ("mean", "median"))
    assert by_mean < 0.8 < 0.97 < by_median


def test_cuts_give_each_operating_point_a_partition():
    levels = np.array([0, 25, 40, 100])[np.arange(len(X)) % 4]
    rows, values = np.column_stack([X[:, 0], levels]), X[:, 0] * np.cos(levels)
    model = ALM("cuts").fit(rows, values)
    assert model.table_.peaks[-4:] / 65535 == pytest.approx([0, 0.25, 0.4, 1], abs=1e-4)
    assert model.score(rows, values) > 0.999
    assert Fit.from_bytes(model.freeze().to_bytes()) == model.freeze()
    for use in (model.core_capacity, model.freeze().core_capacity):
        with pytest.raises(InputError, match="partitions='cuts' is for the model only"):
            use()


@pytest.mark.parametrize("seed", range(3))
def test_the_default_passes_stop_short_of_the_noise(seed):
    noisy, model = samples_of(list(FUNCTIONS)[-1], seed, noise=0.5), ALM()
    assert unexplained(model, *noisy) < 0.6 * unexplained(ALM(passes=16), *noisy)
    assert model.pinned().passes == len(model.errors_) - 1 < 5
    assert model.fit(X, Y).pinned().passes == 16


def test_a_long_frame_is_sampled_evenly():
    stored = ALM(max_points=100).fit(X, Y).stored_indices_
    assert len(set(stored)) == 100
    assert np.bincount(stored // 200).min() > 20


def test_errors_are_in_the_target_s_units():
    model = ALM(passes=3).fit(X, 100 * Y)
    after = np.sqrt(np.mean((model.predict(X) - 100 * Y) ** 2))
    assert model.errors_[[0, 3]] == pytest.approx([100 * Y.std(), after], rel=1e-3)


@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
def test_a_saved_fit_predicts_as_its_model(arithmetic):
    frame = pd.DataFrame(X, columns=["raw", "kelvin"])
    model = ALM(arithmetic=arithmetic).fit(frame, Y)
    fit = Fit.from_bytes(model.freeze().to_bytes())
    assert (fit.predict(frame[["kelvin", "raw"]]) == model.predict(frame)).all()
    assert np.isnan(fit.decode(np.array([-1]))).all()


@pytest.mark.parametrize(
    "damage",
    [
        {"certainties": np.zeros((16, 64))},
        {"paths": np.full((16, 64), 0.5)},
        {"paths": np.full((16, 64), np.nan)},
        {"paths": np.zeros((15, 64))},
        {"partitions": np.array([8, 9])},
        {"peaks": np.zeros(16)},
        {"output_range": np.array([1, 0])},
        {"output_range": None},
    ],
)
def test_a_damaged_fit_is_refused(damage):
    arrays, file = {**np.load(io.BytesIO(ALM(passes=1).fit(X, Y).freeze().to_bytes())), **damage}, io.BytesIO()
    np.savez(file, **{name: array for name, array in arrays.items() if array is not None})
    with pytest.raises(InputError, match="the fit is damaged"):
        Fit.from_bytes(file.getvalue())


def test_a_configuration_repeats_the_fit(tmp_path):
    model = ALM([3, 5], passes=2, max_points=300, random_state=None).fit(X, Y)
    (tmp_path / "inkcell.toml").write_text(dump_config(model))
    again = load_config(tmp_path / "inkcell.toml").model
    assert again.fit(X, Y).freeze() == model.freeze()
    assert again.fit(X / 2, Y / 2).output_range_ == model.output_range_


@pytest.mark.parametrize(
    ("parameters", "columns", "message"),
    [
        ({"partitions": [2, 2]}, 3, "partitions lists 2 inputs, but the data has 3"),
        ({"partitions": 2}, 7, "at most 6 inputs can have more than one partition"),
        ({"partitions": 64}, 6, "lower partitions or resolution"),
        ({"output_range": (1, 0)}, 1, "output_range must be two finite numbers"),
        ({}, 65, "the limit is 64"),
    ],
)
def test_what_cannot_be_learnt_is_refused(parameters, columns, message):
    with pytest.raises(InputError, match=message):
        ALM(**parameters).fit(np.eye(columns), np.arange(columns))


@pytest.mark.parametrize(
    ("parameters", "columns", "message"),
    [
        ({}, 5, "an alm core takes at most 4"),
        ({"arithmetic": "float"}, 2, "for the model only"),
        ({"samples": "signed"}, 2, "no front end"),
        (
            {"partitions": 8, "capacity": ALMCapacity(partitions=4)},
            2,
            "partitions is 8, but the core has partitions = 4",
        ),
        ({"capacity": ALMCapacity(points=64)}, 2, "max_points stores 100 points"),
        ({"ink_radius": 0.5, "capacity": ALMCapacity()}, 2, "ink_radius is 32 bins"),
    ],
)
def test_what_no_core_runs_is_refused(parameters, columns, message):
    with pytest.raises(InputError, match=message):
        ALM(**parameters).core_for(100, columns)


@pytest.mark.parametrize(
    "sizes", [{"architecture": "serial"}, {"records": True}, {"point_lanes": 2}, {"features": 4, "partitions": 64}]
)
def test_a_core_that_cannot_be_built_is_refused(sizes):
    with pytest.raises(InputError):
        replace(ALMCapacity(), **sizes)
