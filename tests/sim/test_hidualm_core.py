"""The compiled RTL against the model. Each core takes half a minute to build, so the quick tests share a few."""

from dataclasses import replace
from itertools import count

import datasets
import numpy as np
import pytest
from datasets import load, needs_datasets, score
from inkcell.reference import HiDUALM, HiDUALMCapacity, InputError, Status
from inkcell.reference.config import load_config
from inkcell.rtl.driver import Driver
from inkcell.rtl.hidualm.job import plan_job
from inkcell.rtl.hidualm.registers import AUTOMATIC_KIND, register_table
from inkcell.rtl.labellers.images import KIND_CODES, table_of
from inkcell.sim import simulate
from inkcell.sim.compiled import CompiledLink
from jobs import ODD_CORE, SERIAL_CORE, USUAL_CORE, WIDE_CORE, agreeing_run, random_runs
from papers import AGGREGATION, SPIRAL
from sklearn.datasets import load_iris, make_blobs, make_moons

WIDE_INK = HiDUALMCapacity(ink_reach=20)
TINY_CORE = HiDUALMCapacity(5, 16, 6, resolution=64, ink_reach=1, distance_lanes=16, rule_rows=2, rules=False)


@pytest.mark.parametrize(
    "core", [USUAL_CORE, pytest.param(HiDUALMCapacity(), marks=pytest.mark.soak)], ids=["no rules", "rules"]
)
def test_random_jobs_on_the_default_core(core):
    assert random_runs(core, 0, 30) == {Status.OK, Status.FEWER_CLUSTERS}


@pytest.mark.tools
def test_random_jobs_on_an_odd_core():
    assert random_runs(ODD_CORE, 1, 300) == {Status.OK, Status.FEWER_CLUSTERS, Status.RULES_FULL, Status.TABLE_FULL}


@pytest.mark.soak
def test_random_jobs_on_a_core_that_keeps_the_rules_of_one_step():
    core = replace(ODD_CORE, rules=False, rule_rows=8, distance_lanes=2)
    assert random_runs(core, 3, 300) == {Status.OK, Status.FEWER_CLUSTERS, Status.RULES_FULL, Status.TABLE_FULL}


@pytest.mark.soak
def test_a_zoom_ends_when_all_points_are_apart_and_needs_no_rows_after_that():
    model = HiDUALM(2, input_bits=6, resolution=64, max_points=16, n_prototypes=4, capacity=TINY_CORE)
    X = np.column_stack([np.indices((2,) * 4).reshape(4, -1).T, np.arange(16)])  # the last takes four rows
    assert agreeing_run(model, X).status == Status.OK
    X[0, :4] = X[1, :4]
    assert agreeing_run(model, X).status == Status.RULES_FULL
    assert Status.OK in random_runs(TINY_CORE, 4, 100)


@pytest.mark.tools
def test_random_jobs_on_a_serial_core():
    assert random_runs(SERIAL_CORE, 2, 40) >= {Status.OK, Status.FEWER_CLUSTERS}


@pytest.mark.tools
def test_random_jobs_on_a_core_with_point_lanes():
    assert random_runs(WIDE_CORE, 1, 100) == {Status.OK, Status.FEWER_CLUSTERS}


def wide_model(n_clusters, **parameters):
    return HiDUALM(n_clusters, input_bits=9, resolution=40, max_points=100, capacity=WIDE_CORE, **parameters)


def test_a_map_labels_four_points_per_clock_wherever_they_lie():
    X = make_blobs(6000, 2, centers=5, cluster_std=4, random_state=3)[0]
    run = agreeing_run(wide_model(5), X)
    assert run.phase_cycles["load"] < len(X) / 4 + 16 * 100  # but for a few beats per sample
    assert run.phase_cycles["predict"] < len(X) / 4 + 40


def test_a_map_holds_as_many_clusters_as_points():
    assert agreeing_run(wide_model(100), np.indices((10, 10)).reshape(2, -1).T).n_clusters == 100


def test_rare_points_are_stored_from_bundles_that_hold_no_pick():
    X = np.random.default_rng(0).uniform(size=(6000, 2))
    X[3001::750] += 12
    model = wide_model(2, input_range=(0, 16))
    run = agreeing_run(model, X)
    assert {*range(3001, 6000, 750)} <= {*model.stored_indices_}
    assert sorted(np.bincount(run.labels)) == [4, 5996]


def test_prototypes_take_the_same_clocks_on_separate_and_on_overlapping_clusters():
    frames = [make_blobs(2000, 3, centers=3, cluster_std=spread, random_state=0)[0] for spread in (0.1, 10)]
    (clocks,) = {agreeing_run(wide_model(3), X).phase_cycles["predict"] for X in frames}
    assert clocks < 2000 * 32 / WIDE_CORE.prototype_lanes + 60


def test_rules_label_a_frame_longer_than_their_ring():
    X = make_blobs(3000, 3, centers=4, cluster_std=2, random_state=1)[0]
    run = agreeing_run(wide_model(4, threshold=0.1, outlier_rule="any", n_prototypes=4), X)
    assert set(run.labels) == {-1, 0, 1, 2, 3}


def fitted_with(model, X, **values):
    """A driver, after the model's job with some of its registers changed; and the job's status."""
    model = model.refitted_for_core(X)
    job, driver = plan_job(model, model.capacity), Driver(CompiledLink(model.capacity), register_table(model.capacity))
    return driver, driver.fit(replace(job, values=job.values | values), model.input_words(X))


@pytest.mark.parametrize(("features", "threshold"), [(1, 0), (2, 0), (3, 0), (2, 0.1)])
def test_a_core_chooses_the_table_that_the_model_does(features, threshold):
    model, X = wide_model(3, threshold=threshold), make_blobs(90, features, random_state=0)[0]
    driver, status = fitted_with(model, X, table_kind=AUTOMATIC_KIND)
    assert status.fitted
    assert driver.read_table() == model.fit_quietly(X).table_


@pytest.mark.parametrize(
    ("features", "threshold", "kind"), [(3, 0, "cells"), (2, 0.1, "cells"), (3, 0.1, "prototypes")]
)
def test_a_table_that_cannot_serve_the_settings_is_a_bad_setting(features, threshold, kind):
    model, X = wide_model(3, threshold=threshold), make_blobs(90, features, random_state=0)[0]
    assert fitted_with(model, X, table_kind=KIND_CODES[kind])[1] == Status.BAD_SETTING


def test_rules_are_read_back_whole_around_a_labelled_frame_but_only_in_order():
    model, X = wide_model(3, table="rules"), make_blobs(90, 3, random_state=0)[0]
    driver, _ = fitted_with(model, X)
    job = plan_job(model.fit_quietly(X), WIDE_CORE)

    def words():
        for address in count():
            if address % 50 == 7:
                driver.predict(job, model.input_words(X[:3]))
            yield driver.read("table_data")

    assert table_of(words()) == model.table_
    driver.write("table_address", 2)
    assert driver.read("table_data") == 0
    assert driver.read("refusal") != 0


def test_an_image_of_rules_shows_nothing_of_an_earlier_fit():
    def image_after(*frames):
        driver, image = Driver(CompiledLink(WIDE_CORE), register_table(WIDE_CORE)), []
        for X in frames:
            model = wide_model(3, table="rules", ink_radius=0.03).fit_quietly(X)
            driver.fit(plan_job(model, WIDE_CORE), model.input_words(X))

        def words():
            while True:
                image.append(driver.read("table_data"))
                yield image[-1]

        assert table_of(words()) == model.table_
        return image

    # One feature has more segments than the other, and the third lane is idle.
    X = np.column_stack([np.arange(60) % 6, np.arange(60) % 2])
    earlier = make_blobs(100, 3, centers=9, cluster_std=0.2, random_state=0)[0]
    assert image_after(earlier, X) == image_after(earlier[::-1, ::-1], X)


@pytest.mark.soak
@needs_datasets
def test_aggregation_splits_4_6_7():
    X, classes, _ = load("shapes/aggregation")
    runs = [
        agreeing_run(HiDUALM(**AGGREGATION | {"divisive_levels": n}, table="rules", capacity=WIDE_INK), X)
        for n in (1, 2, 3)
    ]
    assert [run.n_clusters for run in runs] == [4, 6, 7]
    assert score(classes, runs[-1].labels) >= 0.99


@pytest.mark.soak
@needs_datasets
@pytest.mark.parametrize("table", ["rules", "cells"])
def test_spiral_is_recovered(table):
    X, classes, _ = load("shapes/spiral")
    assert score(classes, agreeing_run(HiDUALM(**SPIRAL, table=table, capacity=WIDE_INK), X).labels) == 1


@pytest.mark.soak
def test_the_paper_s_preset_runs():
    run = agreeing_run(load_config("hidualm-paper").model.set_params(capacity=WIDE_INK), load_iris().data)
    assert run.n_clusters > 1
    assert run.fit.table.kind == "rules"


@needs_datasets
@pytest.mark.parametrize("name", datasets.names("shapes"))
def test_shapes_with_a_small_store(name):
    X, _, k = load(name)
    agreeing_run(HiDUALM(k, max_points=300, capacity=USUAL_CORE), X[:: 1 + len(X) // 1000])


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
    yield "as many clusters as a table holds", random.uniform(size=(2048, 4)), USUAL_CORE.clusters
    yield "two blobs in turn", random.uniform(size=(2048, 4)) + 2 * (np.arange(2048) % 2)[:, None], 6
    grid = np.indices((32, 32)).reshape(2, -1).T.repeat(2, axis=0)
    # Two flat features, across which the twins of each cell lie as far apart as they can.
    wide = (np.arange(2048) // 2 % 64 + 64 * (np.arange(2048) % 2))[:, None] + 0.5
    yield "1,024 wide pairs", np.hstack([grid, np.minimum(wide, 127), np.minimum(wide, 127)]), 5


@pytest.mark.parametrize(
    ("X", "k"),
    [
        pytest.param(X, k, id=name, marks=pytest.mark.soak if n else pytest.mark.tools)
        for n, (name, X, k) in enumerate(hard_fits())
    ],
)
def test_intake_rate_and_fit_cycles(X, k):
    run = agreeing_run(HiDUALM(k, divisive_levels=3, ink_radius=0.01, capacity=USUAL_CORE), X)
    print(run.phase_cycles)
    assert run.readings["leaves"] >= 2040
    assert run.phase_cycles["load"] <= len(X) + 16
    assert run.fit_cycles <= 5_000_000


def test_sampling_keeps_the_intake_at_one_point_per_clock():
    X = make_blobs(20_000, 4, centers=3, random_state=0)[0]
    assert agreeing_run(HiDUALM(3, max_points=50, capacity=USUAL_CORE), X[:, :3]).phase_cycles["load"] <= len(X) + 16


def test_the_model_is_left_unfitted():
    model = HiDUALM(3)
    assert simulate(model, load_iris().data).capacity == USUAL_CORE
    assert not hasattr(model, "labels_")


def test_more_points_than_a_core_stores_are_refused_before_any_fit():
    with pytest.raises(InputError, match=r"max_points=None .* at most 16384"):
        simulate(HiDUALM(max_points=None), np.random.default_rng(0).uniform(size=(10**6, 8)))


def test_a_model_only_setting_is_refused_by_name():
    with pytest.raises(InputError, match="linkage='centroid' is for the model only"):
        simulate(HiDUALM(3, linkage="centroid"), load_iris().data)
