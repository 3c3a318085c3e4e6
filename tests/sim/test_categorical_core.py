"""Categorical columns on the SCA core."""

from dataclasses import replace

import numpy as np
import pytest
from inkcell.reference import SCA, Status
from inkcell.rtl.cores import learner_of, read_capacity
from inkcell.rtl.driver import Driver
from inkcell.sim.compiled import CompiledLink
from inkcell.sim.verification import verify
from jobs import WIDE_LATTICE, agreeing_run
from sca_jobs import CATEGORICAL_LATTICE, categorical_job

WORDS = {"input_bits": 7, "temperature_bits": 6, "capacity": CATEGORICAL_LATTICE}
ROWS = [[x, name] for name, places in {"a": (0, 1, 8, 9), "b": (0, 1)}.items() for x in places] * 5


def test_the_islands_bench():
    model = SCA(categorical=1, shape=12, **WORDS)
    assert [outcome.failure for outcome in verify(model, ROWS, benches=["islands"])] == [None]


@pytest.mark.tools
def test_the_core_bench_of_a_model_and_of_its_fit():
    model = SCA(3, categorical=1, categories=[["a", "empty", "b"]], shape=8, max_steps=3, **WORDS).fit(ROWS)
    for design in (model, model.freeze()):
        assert [outcome.failure for outcome in verify(design, [*ROWS, [0, "c"]], benches=["core"])] == [None]


@pytest.mark.soak
@pytest.mark.parametrize("name", ["narrow", "wide"])
def test_random_jobs_agree_with_the_model(name):
    wide = replace(WIDE_LATTICE, guard=True, categories=True, kmeans_lanes=1, records=True)
    capacity, statuses = {"narrow": CATEGORICAL_LATTICE, "wide": wide}[name], set()
    for job in range(300):
        model, X = categorical_job(random := np.random.default_rng([2, job]), capacity)
        statuses.add(agreeing_run(model, X, [random.permuted(X[:50], axis=0)]).status)
    assert statuses >= {Status.OK, Status.FEWER_CLUSTERS, Status.STALLED}
    assert read_capacity(CompiledLink(capacity)) == capacity


@pytest.mark.soak
@pytest.mark.parametrize("spoilt", [{"coverage": 1}, {"marks_saturation": 0}])
def test_categories_with_no_marks_or_with_the_paper_s_stop_are_a_bad_setting(spoilt):
    model = SCA(3, categorical=1, shape=12, **WORDS).fit_quietly(ROWS)
    assert agreeing_run(model, ROWS, [[[0, "c"], [0, "b"]]]).predictions[0].tolist() == [-1, model.labels_[4]]
    kind = learner_of(model)
    job = kind.plan_job(model, CATEGORICAL_LATTICE)
    driver = Driver(CompiledLink(CATEGORICAL_LATTICE), kind.register_table(CATEGORICAL_LATTICE))
    assert driver.fit(replace(job, values={**job.values, **spoilt}), model.input_words(ROWS)) == Status.BAD_SETTING
