"""The compiled RTL against the model. Each core takes half a minute to build, so the quick tests share a few."""

import datasets
import numpy as np
import pytest
from datasets import load, needs_datasets, score
from inkcell.reference import HiDUALM, HiDUALMCapacity, InputError, Status
from inkcell.reference.config import load_config
from inkcell.sim import simulate
from jobs import ODD_CORE, SERIAL_CORE, WIDE_CORE, agreeing_run, random_runs
from papers import AGGREGATION, SPIRAL
from sklearn.datasets import load_iris, make_blobs, make_moons

CORE = HiDUALMCapacity(features=4, points=2048)
WIDE_INK = HiDUALMCapacity(ink_reach=20)


def test_random_jobs_on_the_default_core():
    assert random_runs(CORE, 0, 100) == {Status.OK, Status.FEWER_CLUSTERS}


def test_random_jobs_on_an_odd_core():
    assert random_runs(ODD_CORE, 1, 400) == {Status.OK, Status.FEWER_CLUSTERS, Status.RULES_FULL}


def test_random_jobs_on_a_serial_core():
    assert random_runs(SERIAL_CORE, 2, 40) == {Status.OK, Status.FEWER_CLUSTERS}


def test_random_jobs_on_a_core_with_point_lanes():
    assert random_runs(WIDE_CORE, 1, 200) == {Status.OK, Status.FEWER_CLUSTERS}


def test_the_map_learns_cells_but_not_those_that_two_clusters_share():
    X = make_blobs(6000, 2, centers=5, random_state=3)[0]
    everywhere = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (6000, 2))
    run = agreeing_run(HiDUALM(5, input_bits=9, resolution=40, max_points=100, capacity=WIDE_CORE), X, [everywhere])
    assert run.phase_cycles["load"] < len(X) / 4 + 16 * 100  # four points per clock, but for a few beats per sample


def test_clusters_beyond_the_map_s_codes_are_asked_for():
    X = np.indices((10, 10)).reshape(2, -1).T
    assert (
        agreeing_run(HiDUALM(100, input_bits=9, resolution=40, max_points=100, capacity=WIDE_CORE), X).n_clusters > 64
    )


@needs_datasets
def test_aggregation_splits_4_6_7():
    X, classes, _ = load("shapes/aggregation")
    runs = [agreeing_run(HiDUALM(**AGGREGATION | {"divisive_levels": n}, capacity=WIDE_INK), X) for n in (1, 2, 3)]
    assert [run.n_clusters for run in runs] == [4, 6, 7]
    assert score(classes, runs[-1].labels) >= 0.99


@needs_datasets
def test_spiral_is_recovered():
    X, classes, _ = load("shapes/spiral")
    assert score(classes, agreeing_run(HiDUALM(**SPIRAL, capacity=WIDE_INK), X).labels) == 1


def test_the_paper_s_preset_runs():
    assert agreeing_run(load_config("hidualm-paper").model, load_iris().data).n_clusters > 1


@needs_datasets
@pytest.mark.parametrize("name", datasets.names("shapes"))
def test_shapes_with_a_small_store(name):
    X, _, k = load(name)
    agreeing_run(HiDUALM(k, max_points=300, capacity=CORE), X[:: 1 + len(X) // 1000])


@needs_datasets
@pytest.mark.soak
@pytest.mark.parametrize("name", datasets.names())
def test_every_benchmark_file(name):
    X, _, k = load(name)
    agreeing_run(HiDUALM(k, max_points=128 if X.shape[1] >= 500 else 2048), X)


@pytest.mark.soak
def test_1024_features():
    X = make_blobs(40, 1024, centers=3, random_state=0)[0]
    X[1::2] = X[::2]  # twins share a leaf, unless the last feature parts them
    X[1::4, -1] += 3
    run = agreeing_run(HiDUALM(3, max_points=32), X)
    assert run.n_clusters == 3
    assert 20 < run.readings["leaves"] < 32


@pytest.mark.soak
@pytest.mark.parametrize("model", [HiDUALM(), load_config("hidualm-ulx3s-85f").model], ids=["default", "point lanes"])
def test_a_million_points(model):
    X, classes = make_moons(1_000_000, noise=0.05, random_state=0)
    run = agreeing_run(model.set_params(n_clusters=2), X)
    print(run.phase_cycles, run.cycles)
    assert score(classes + 1, run.labels) > 0.99


def hard_fits():
    """Data for which every leaf is one point, or the zoom or the attaching is as slow as it gets."""
    random = np.random.default_rng(0)
    yield "uniform", random.uniform(size=(2048, 4)), 5
    yield "as many clusters as points", random.uniform(size=(2048, 4)), 2048
    yield "two blobs in turn", random.uniform(size=(2048, 4)) + 2 * (np.arange(2048) % 2)[:, None], 6
    grid = np.indices((32, 32)).reshape(2, -1).T.repeat(2, axis=0)
    # Two flat features, across which the twins of each cell lie as far apart as they can.
    wide = (np.arange(2048) // 2 % 64 + 64 * (np.arange(2048) % 2))[:, None] + 0.5
    yield "1,024 wide pairs", np.hstack([grid, np.minimum(wide, 127), np.minimum(wide, 127)]), 5


@pytest.mark.parametrize(
    ("X", "k"),
    [pytest.param(X, k, id=name, marks=[pytest.mark.soak] * bool(n)) for n, (name, X, k) in enumerate(hard_fits())],
)
def test_intake_rate_and_fit_cycles(X, k):
    run = agreeing_run(HiDUALM(k, divisive_levels=3, ink_radius=0.01, capacity=CORE), X)
    print(run.phase_cycles)
    assert run.readings["leaves"] >= 2040
    assert run.phase_cycles["load"] <= len(X) + 8
    assert run.fit_cycles <= 3_000_000


def test_sampling_keeps_the_intake_at_one_point_per_clock():
    X = make_blobs(20_000, 4, centers=3, random_state=0)[0]
    assert agreeing_run(HiDUALM(3, max_points=50, capacity=CORE), X[:, :3]).phase_cycles["load"] <= len(X) + 8


def test_the_model_is_left_unfitted():
    model = HiDUALM(3)
    simulate(model, load_iris().data)
    assert not hasattr(model, "labels_")


def test_more_points_than_a_core_stores_are_refused_before_any_fit():
    with pytest.raises(InputError, match=r"max_points=None .* at most 16384"):
        simulate(HiDUALM(max_points=None), np.random.default_rng(0).uniform(size=(10**6, 8)))


def test_a_model_only_setting_is_refused_by_name():
    with pytest.raises(InputError, match="linkage='centroid' is for the model only"):
        simulate(HiDUALM(3, linkage="centroid"), load_iris().data)
