import datasets
import numpy as np
import pytest
from datasets import load, needs_datasets, score
from dither_oracle import learner_words
from inkcell.reference import SCA, InputError, SCACapacity, Status
from inkcell.reference.sca.heat import firing, temperatures
from inkcell.reference.sca.lattice import neighbours
from inkcell.rtl import estimate
from inkcell.scripts.sca_tables import TABLE_1, gaussians, success_rate
from jobs import blobs_in_noise, pick, random_lattice_job
from sca_jobs import islands_job
from sca_oracle import Oracle
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

BLOBS = make_blobs(3000, centers=[[0, 0], [8, 0], [4, 9]], random_state=0)[0]
TOO_WIDE = dict.fromkeys(["check_dtype_object", "check_fit2d_1sample"], "its data has ten features")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [SCA(), SCA(3, arithmetic="float")], expected_failed_checks=lambda _: TOO_WIDE, xfail_strict=True
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("job", [random_lattice_job, islands_job])
@pytest.mark.parametrize("seed", range(200))
def test_every_cell_s_label_equals_the_literal_reading(job, seed):
    random = np.random.default_rng(seed)
    sizes = SCACapacity(
        features=pick(random, 2, 2, 3, 6), cells=120, stride=120, temperature_bits=pick(random, 5, 8, 12, 16)
    )
    model, X = job(random, sizes)
    model.fit_quietly(X)
    literal = Oracle(model.settings_, model.counts_.shape, learner_words(model, X))
    assert (model.cell_labels_.ravel().tolist(), model.n_steps_) == (literal.labels, literal.steps)
    assert (model.labels_ == model.predict(X)).all()


def test_cells_fire_independently_half_the_time():
    fires = np.array([firing(4096, step, seed=0) for step in range(1, 200)])
    for pairs in (fires, fires[1:] == fires[:-1], fires[:, 1:] == fires[:, :-1], fires[:, 32:] == fires[:, :-32]):
        assert abs(pairs.mean() - 0.5) < 0.005
    assert np.abs(fires.mean(axis=0) - 0.5).max() < 0.17


@pytest.mark.parametrize("bits", [4, 12, 13, 14, 16])
@pytest.mark.parametrize("axes", range(1, 7))
@pytest.mark.parametrize("rounding", ["nearest", "truncate"])
def test_no_sum_of_temperatures_overflows_the_stencil_s_words(bits, axes, rounding):
    around, settings = neighbours((3,) * axes), SCA(temperature_bits=bits, rounding=rounding).checked_settings()
    occupied = np.arange(len(around)) != len(around) // 2
    heat = occupied * settings.source_temperature
    for following in temperatures(occupied, around, settings):
        means = (heat + heat[around].sum(axis=1) + axes * (rounding == "nearest")) // (2 * axes + 1)
        heat = np.maximum(heat, means)
        assert (following == heat).all()
    assert heat.min() >= settings.source_temperature - 1


def test_chunks_give_what_the_whole_gives():
    whole = SCA(3, shape=(60, 70), input_range=(-4, 13)).fit(BLOBS)
    streamed = SCA(3, shape=(60, 70), input_range=(-4, 13))
    for chunk in np.array_split(BLOBS[np.argsort(BLOBS[:, 0])], 7):
        streamed.partial_fit(chunk)
    assert (streamed.cell_labels_ == whole.cell_labels_).all()


def test_a_chunk_that_drifts_out_of_the_first_one_s_range_is_refused_and_forgotten():
    model = SCA(3).partial_fit(BLOBS[:2000])
    counts = model.counts_.copy()
    with pytest.raises(InputError, match=r"5\.0% of this chunk's rows.*input_range"):
        model.partial_fit(np.vstack([BLOBS[:950], BLOBS[:50] + 100]))
    assert (model.counts_ == counts).all()
    assert not model.n_saturated_.any()
    assert model.partial_fit(BLOBS[2000:]).counts_.sum() == 3000


def test_with_an_input_range_a_chunk_may_saturate():
    model = SCA(3, input_range=(-5, 14)).partial_fit(BLOBS).partial_fit(BLOBS[:50] + 100)
    assert model.n_saturated_.tolist() == [50, 50]


@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
def test_after_several_chunks_centres_and_bounds_are_right_to_a_cell(arithmetic):
    whole = SCA(3, shape=100, input_range=(-5, 15), arithmetic=arithmetic).fit(BLOBS)
    streamed = whole.with_parameters().partial_fit(BLOBS[:1000]).partial_fit(BLOBS[1000:])
    assert np.abs(streamed.cluster_centers_ - whole.cluster_centers_).max() < 0.01
    margins = (streamed.cluster_bounds_ - whole.cluster_bounds_) * np.array([-1, 1])[:, None]
    assert 0 <= margins.min() < margins.max() < 0.2


def test_an_axis_gets_no_more_cells_than_there_are_words_and_a_constant_column_gets_one():
    assert SCA(input_bits=5).fit(np.column_stack([BLOBS, np.ones(3000)])).counts_.shape == (32, 32, 1)


@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
def test_degenerate_data_is_ordinary(arithmetic):
    model = SCA(arithmetic=arithmetic)
    assert model.fit_predict([[3.0, 4.0]]).tolist() == [0]
    assert not model.fit_predict(np.ones((50, 3))).any()
    assert model.set_params(n_clusters=2).fit_predict([[0, 1]] * 10 + [[5, 4]] * 10).tolist() == [0] * 10 + [1] * 10


@pytest.mark.parametrize(
    ("parameters", "status"),
    [
        ({"temperature_bits": 4}, Status.STALLED),
        ({"shape": 1}, Status.FEWER_CLUSTERS),
        ({"shape": 9, "capacity": SCACapacity(count_bits=4)}, Status.COUNTER_FULL),
        ({"capacity": SCACapacity(basins=8)}, Status.BASINS_FULL),
    ],
)
def test_each_limit_has_its_status_and_a_warning(parameters, status):
    with pytest.warns(match=status.meaning):
        model = SCA(3, **parameters).fit(BLOBS)
    assert model.status_ == status
    assert (model.labels_ >= 0).all() == status.fitted


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"shape": (3, 3, 3)}, "shape has 3 axes"),
        ({"shape": 10**5}, "the limit is"),
        ({"shape": (0, 3)}, "shape must"),
        ({"stop": "coverage"}, "n_clusters must be given"),
        ({"max_steps": 256}, "max_steps must"),
        ({"schedule": "often"}, "schedule must"),
        ({"schedule": "sequential", "capacity": SCACapacity()}, "schedule='sequential' is for the model only"),
        ({"shape": 300, "capacity": SCACapacity()}, "cells = 40000"),
        ({"shape": (2, 5000), "capacity": SCACapacity()}, "stride = 4000"),
    ],
)
def test_a_bad_parameter_is_named(parameters, cause):
    with pytest.raises(InputError, match=cause):
        SCA(**parameters).fit(BLOBS)


@pytest.mark.parametrize("option", ["guard", "records", "fades"])
def test_a_serial_core_refuses_the_options(option):
    with pytest.raises(InputError, match="needs the pipelined architecture"):
        SCACapacity(architecture="serial", **{option: True})


@pytest.mark.parametrize("features", [*(pytest.param(n, marks=pytest.mark.soak) for n in (3, 4, 5)), 6])
def test_the_default_core_holds_noise_and_fits_an_ecp5_85f(features):
    core = SCA().fit(np.random.default_rng(0).uniform(size=(400_000, features))).core_capacity()
    assert core == SCACapacity(features=features)
    assert estimate(core).brams <= 208


def test_seven_features_are_sent_to_hidualm():
    with pytest.raises(InputError, match="use HiDUALM"):
        SCA().fit(np.zeros((5, 7)))


@needs_datasets
@pytest.mark.parametrize(("given", "least"), [(True, 0.89), (False, 0.85)])
def test_mean_score_of_the_defaults(given, least):
    sets = map(load, datasets.names("shapes"))
    assert np.mean([score(classes, SCA(k if given else None).fit_predict(X)) for X, classes, k in sets]) >= least


@needs_datasets
@pytest.mark.parametrize("schedule", ["synchronous", "stochastic", "sequential"])
@pytest.mark.parametrize("name", TABLE_1)
def test_the_paper_s_settings_come_within_two_points_of_its_table_1(name, schedule):
    X, classes, k = load(f"shapes/{name}")
    seeds = range({"synchronous": 1, "stochastic": 3, "sequential": 20}[schedule])
    models = (SCA(k, shape="paper", stop="coverage", schedule=schedule, random_state=seed) for seed in seeds)
    assert np.mean([success_rate(classes, model.fit_predict(X)) for model in models]) >= TABLE_1[name][1] - 2


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("features", range(2, 7))
def test_separated_gaussians_are_found_even_in_noise(features, noise):
    X, classes = gaussians(100_000, features, 5, seed=features)
    scattered = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (int(noise * len(X)), features))
    assert score(classes + 1, SCA(5).fit_predict(np.vstack([X, scattered]))[: len(X)]) >= 0.99


@pytest.mark.parametrize("kind", ["normal", "uniform"])
@pytest.mark.parametrize("features", range(1, 7))
@pytest.mark.parametrize("points", [700, 4000, 100_000])
def test_one_blob_or_uniform_noise_is_one_cluster(kind, features, points):
    assert SCA().fit(getattr(np.random.default_rng(0), kind)(size=(points, features))).n_clusters_ == 1


def blobs(centres, sizes, spread=1.0):
    truth = np.repeat(np.arange(len(centres)), sizes)
    centres, spreads = np.asarray(centres, float), np.broadcast_to(spread, len(centres))[truth, None]
    return centres[truth] + np.random.default_rng(1).normal(0, spreads, (len(truth), centres.shape[1])), truth


def rail_and_posts(points):
    posts, truth = blobs([(90 * post, 70 * (-1) ** post) for post in range(6)], [12, 200, 15, 60, 12, 30])
    rail = np.random.default_rng(0).uniform([0, -0.1], [120, 0.1], (points, 2))
    return np.vstack([posts, rail]), np.append(truth, [6] * points)


def grid(*shape):
    return np.indices(shape).reshape(len(shape), -1).T


SEPARATE = {
    "30 beside 40,000": blobs([(0, 0), (25, 5)], [40_000, 30]),
    "25 beside 10,000, in 4-D": blobs([(0, 0, 0, 0), (14, 14, 14, 14)], [10_000, 25]),
    "two of 40 just beyond the fence": blobs([(0, 0), (16, 0), (0, -16)], [20_000, 40, 40]),
    "two rare marker values": blobs(
        [(0, 0), (12, 12), (-9999, -9999), (9999, 9999)], [9000, 9000, 40, 40], [1, 1, 0, 0]
    ),
    "a rail and posts": rail_and_posts(5000),
    "50 beside two of 9,000, in 3-D": blobs([(0, 0, 0), (10, 0, 0), (30, 40, 40)], [9000, 9000, 50]),
    "sizes over three decades": blobs(30 * grid(2, 3), [12, 40, 150, 600, 2500, 12_000]),
    "12 and 15 beside 900, in 1-D": blobs([(0,), (-10_000,), (300,)], [900, 12, 15]),
    "15 in 1-D": blobs(12 * grid(15), 300),
    "150 in 2-D": blobs(12 * grid(10, 15), 120),
    "80 in 3-D": blobs(14 * grid(4, 4, 5), 150),
    "4 in 6-D": blobs(14 * np.eye(6)[:4], 1500),
}


@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
@pytest.mark.parametrize("given", [False, True], ids=["k found", "k given"])
@pytest.mark.parametrize("name", SEPARATE)
def test_every_separate_cluster_counts_whatever_its_size(name, given, arithmetic):
    X, truth = SEPARATE[name]
    labels = SCA(truth.max() + 1 if given else None, arithmetic=arithmetic).fit_predict(X)
    own = np.array([np.bincount(labels[truth == cluster]).argmax() for cluster in range(truth.max() + 1)])
    assert sorted(own) == list(range(labels.max() + 1))
    assert (labels == own[truth]).mean() > 0.995


def test_a_handful_of_far_points_is_a_cluster_if_k_asks_for_it():
    X, truth = blobs([(0,), (-10_000,), (300,)], [900, 5, 6])
    assert score(truth + 1, SCA(3).fit_predict(X)) == 1


def test_more_clusters_than_a_core_holds_is_a_status_and_the_default_core_grows():
    X, _ = blobs(20 * grid(17, 16), 70)
    assert SCA().fit(X).core_capacity().clusters == 272
    statuses = [SCA(capacity=SCACapacity(clusters=most)).fit_quietly(X).status_ for most in (271, 272)]
    assert statuses == [Status.TABLE_FULL, Status.OK]


def test_the_border_between_overlapping_blobs_is_nearly_the_best():
    """The best is half way, and leaves 2.3% of the points on the wrong side."""
    X, truth = blobs([(0, 0), (0, 4)], 8000)
    wrong = (SCA(2).fit_predict(X) != truth).mean()
    assert min(wrong, 1 - wrong) < 0.032


def test_touching_blobs_are_parted_although_far_ones_stand_out_more():
    X, truth = blobs([*(5 * grid(2, 3)), (-15, 0), (0, 28), (25, -10), (28, 25)], 300)
    assert score(truth + 1, SCA().fit_predict(X)) > 0.95


@pytest.mark.parametrize("points", [1000, 5000, 20_000, 100_000])
@pytest.mark.parametrize("share", [0.001, 0.005, 0.02, 0.1])
@pytest.mark.parametrize("seed", range(2))
def test_scattered_noise_adds_no_cluster(points, share, seed):
    assert SCA().fit(blobs_in_noise(points, share, seed)).n_clusters_ == 2


@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
def test_far_glitches_that_pile_up_in_the_corners_are_no_clusters_but_a_stuck_value_there_is_one(arithmetic):
    X, _ = blobs([(0, 0), (12, 0)], 10_000)
    glitches = np.random.default_rng(0).uniform(-500, 500, (100, 2))
    model = SCA(input_range=(-10, 22), shape=200, arithmetic=arithmetic)
    assert [model.fit(np.vstack([X, more])).n_clusters_ for more in (glitches, np.full((100, 2), 22))] == [2, 3]
    assert model.fit(glitches).partial_fit(X).n_clusters_ == 2


@pytest.mark.parametrize("points", [300, 3000, 100_000])
@pytest.mark.parametrize("chunks", [1, 3])
def test_auto_distance_keeps_fresh_points_and_rejects_a_blob_ten_deviations_away(points, chunks):
    random, centres = np.random.default_rng(points), np.array([(0, 0), (20, 0), (10, 18)])
    X, fresh = (centres[random.integers(3, size=n)] + random.normal(size=(n, 2)) for n in (points, 10_000))
    model = SCA(3, max_distance="auto", input_range=(-15, 30) if chunks > 1 else None)
    for chunk in np.array_split(X, chunks):
        model.partial_fit(chunk)
    assert (model.predict(fresh) < 0).mean() <= 0.005
    for stranger in ((10, 0), (-10, 0), (0, -40)):
        assert (model.predict(random.normal(stranger, 1, (2000, 2))) < 0).mean() >= 0.99


def test_a_stated_distance_keeps_all_within_it_and_nothing_two_cells_further():
    random = np.random.default_rng(0)
    X, others = random.uniform(2, 8, (12, 2)), random.uniform(0, 10, (5000, 2))
    model = SCA(1, max_distance=1, shape=100, input_range=(0, 10)).fit(X)
    distances, known = np.linalg.norm(others[:, None] - X, axis=2).min(axis=1), model.predict(others) >= 0
    assert known[distances <= 1].all()
    assert not known[distances > 1 + 2 * np.hypot(0.1, 0.1)].any()
