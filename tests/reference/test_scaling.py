"""Far groups, marker values and whole numbers, on scenes of many sizes, dimensions and units."""

import tomllib

import numpy as np
import pytest
from inkcell.reference import SCA, Fit, HiDUALM, HiDUALMCapacity, InputError
from inkcell.reference.config import dump_config, load_config
from inkcell.reference.quantiser import Quantiser
from sklearn.metrics import adjusted_rand_score

both = pytest.mark.parametrize("kind", [HiDUALM, SCA])


def blobs(sizes, centres, spread=1.0, seed=0):
    random = np.random.default_rng(seed)
    classes = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = np.array(centres, float)
    return centres[classes] + random.normal(0, spread, (len(classes), centres.shape[1])), classes


def marked(size, features, marker, share):
    X, classes = blobs([size] * 3, np.outer([0, 12, 24], np.ones(features)) + 50)
    rows = slice(round(share * len(X)))
    X[rows], classes[rows] = marker, 3
    return X, classes


FAR = {
    "full-scale rows": marked(1500, 2, 4095, 0.01),
    "a negative marker": marked(300, 3, -9999, 0.05),
    "the lowest float": marked(700, 2, np.finfo(float).min, 0.02),
    "a marker in many rows": marked(50_000, 1, 1e9, 0.3),
    "two rare groups": blobs([1500, 4, 4], [[0, 0], [60, 60], [130, 130]]),
    "rare groups on both sides": blobs([900, 5, 6], [[0, 0], [-1e4, 0], [300, 0]]),
    "three scales": blobs([400] * 4, [[0, 0], [15, 0], [1e3, 0], [1e6, 0]]),
}


@both
@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
@pytest.mark.parametrize("scene", FAR)
def test_far_groups_neither_squeeze_the_rest_nor_are_clipped_together(kind, arithmetic, scene):
    X, classes = FAR[scene]
    model = kind(classes.max() + 1, arithmetic=arithmetic).fit(X)
    assert adjusted_rand_score(classes, model.labels_) > 0.99
    assert len(set(zip(classes, model.labels_, strict=True))) == classes.max() + 1


@both
def test_scattered_strays_do_not_hide_a_marker(kind):
    X, classes = marked(10_000, 2, 65535, 0.01)
    X[-30:] = np.random.default_rng(0).uniform(0, 65535, (30, 2))
    assert adjusted_rand_score(classes[:-30], kind(4).fit_predict(X)[:-30]) > 0.99


@both
def test_the_wider_of_two_gaps_stays_the_wider(kind):
    X, classes = blobs([500] * 3, [[0], [1e3], [1e5]])
    assert adjusted_rand_score(classes == 2, kind(2).fit_predict(X)) == 1


@pytest.mark.parametrize("seed", range(20))
def test_ordinary_columns_get_no_gap_and_no_step(seed):
    random, rows = np.random.default_rng(seed), [40, 100, 1000, 30_000][seed % 4]
    X = np.column_stack([random.normal(size=rows), random.random(rows), random.integers(2, size=rows)])
    model = HiDUALM(1, max_points=16).fit(X)
    assert (len(model.quantiser_.gaps), model.input_step_.any()) == (0, False)


@pytest.mark.parametrize("samples", [None, "signed"])
def test_a_file_and_a_saved_fit_hold_the_scale(tmp_path, samples):
    X = np.rint(marked(1500, 2, 4095, 0.01)[0] * 2 - 300)
    model = SCA(4, samples=samples).fit(X)
    assert (len(model.quantiser_.gaps), model.input_step_.tolist()) == (2, [1, 1])
    (tmp_path / "inkcell.toml").write_text(dump_config(model))
    again = load_config(tmp_path / "inkcell.toml").model.fit(X[:100])
    assert again.quantiser_ == model.quantiser_ == Fit.from_bytes(model.freeze().to_bytes()).quantiser
    assert (again.fit(X).counts_ == model.counts_).all()


@pytest.mark.parametrize("preset", ["hidualm-paper", "sca-paper"])
def test_the_papers_presets_keep_a_straight_scale_and_no_dither(preset):
    model = load_config(preset).model.set_params(n_clusters=2).fit_quietly(np.rint(FAR["full-scale rows"][0]))
    assert {key: tomllib.loads(dump_config(model))["input"][key] for key in ("gaps", "step")} == {
        "gaps": [],
        "step": [0, 0],
    }


def test_values_in_a_gap_saturate_and_scaling_can_be_undone():
    gaps = np.array([[1, 10, 90], [1, 95, 990]])
    quantiser = Quantiser(np.zeros(2), np.array([10.0, 1000.0]), None, gaps=gaps)
    X = np.array([[1, 5], [2, 10], [3, 50], [4, 92], [11, 500], [6, 1000.0]])
    assert (quantiser.scale(X)[:, 1] * 25).tolist() == pytest.approx([5, 10, 10, 12, 15, 25])
    assert quantiser.unscale(quantiser.scale(X))[:, 1].tolist() == pytest.approx([5, 10, 10, 92, 95, 1000])
    assert quantiser.count_saturated(X).tolist() == [1, 2]
    assert quantiser.saturates(X).tolist() == [False, False, True, False, True, False]


def test_a_front_end_with_fewer_gaps_limits_those_that_are_found_and_refuses_more():
    X = np.rint(blobs([300] * 3, [[0], [3000], [30_000]], spread=9)[0])
    capacity = HiDUALMCapacity(features=1, front_end=True, gaps=1)
    assert HiDUALM(3, samples="signed").fit(X).quantiser_.most_gaps == 2
    assert HiDUALM(3, samples="signed", capacity=capacity).fit(X).quantiser_.most_gaps == 1
    with pytest.raises(InputError, match="2 gaps, but the core has gaps = 1"):
        HiDUALM(3, samples="signed").fit(X).set_params(capacity=capacity).core_capacity()


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"input_gaps": [[0, 1, 2]]}, "needs the input_range"),
        ({"input_range": (0, 9), "input_gaps": [[0, 1, 20]]}, "inside input_range"),
        ({"input_range": (0, 9), "input_gaps": [[2, 1, 2]]}, "inside input_range"),
        ({"input_range": (0, 9), "input_gaps": [[0, 1, 5], [0, 4, 6]]}, "overlap"),
        ({"input_range": (0, 9), "input_gaps": [[0, n, n + 0.5] for n in range(5)]}, "at most 4"),
        ({"input_gaps": [1, 2]}, "a list of"),
        ({"input_gaps": [[0, 2, 1]]}, "below their ends"),
        ({"input_step": -1}, "not negative"),
        ({"input_step": [1, 1, 1]}, "one for each column"),
    ],
)
def test_bad_gaps_and_steps_are_named(parameters, cause):
    with pytest.raises(InputError, match=cause):
        HiDUALM(**parameters).fit(np.eye(2))


@both
@pytest.mark.parametrize(("spread", "step", "offset"), [(1, 1, 0), (3, 16, -2048), (12, 3.3 / 4096, 1.65)])
@pytest.mark.parametrize("features", [2, 3])
def test_counts_cluster_as_the_readings_behind_them_do(kind, spread, step, offset, features):
    readings, classes = blobs([3000] * 3, 9 * spread * np.eye(3)[:, :features], spread)
    model = kind().fit(np.round(np.rint(readings) * step + offset, 5))
    assert model.input_step_ == pytest.approx(step, rel=0.02)
    assert adjusted_rand_score(classes, model.labels_) > 0.99


@both
@pytest.mark.parametrize("levels", [[0, 1], [-3, -1, 1, 3], range(6)])
def test_a_few_levels_stay_apart(kind, levels):
    X = np.random.default_rng(0).choice(list(levels), (2000, 2))
    assert kind().fit(X).n_clusters_ == len(levels) ** 2


def test_the_dither_fills_each_level_s_box_evenly():
    model = HiDUALM(input_range=(-0.5, 0.5), input_step=1, max_points=16).fit(np.zeros((20, 8)))
    points = model.learner_points(np.zeros((4096, 8)), np.arange(4096))
    for one in range(8):
        for other in range(one):
            counts = np.histogram2d(points[:, one], points[:, other], 4, [[0, 2**16]] * 2)[0]
            assert np.abs(counts - 256).max() < 32  # two standard deviations of a random dither
