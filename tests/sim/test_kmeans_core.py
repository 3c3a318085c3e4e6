"""`refine="kmeans"` on both cores."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from inkcell.reference import SCA, HiDUALM, Status
from inkcell.reference.config import ALGORITHMS
from inkcell.rtl.cores import learner_of, read_capacity
from inkcell.rtl.driver import Driver
from inkcell.sim.compiled import CompiledLink
from inkcell.sim.verification import verify
from jobs import ODD_CORE, ODD_LATTICE, WIDE_CORE, WIDE_LATTICE, agreeing_run, any_job, pick, random_points
from sklearn.datasets import load_sample_image, make_blobs

CORES = {
    "sca": replace(ODD_LATTICE, kmeans_lanes=3, records=True),
    "hidualm": replace(ODD_CORE, kmeans_lanes=2, records=True, guard=True),
    "wide sca": replace(WIDE_LATTICE, kmeans_lanes=1, input_bits=16, guard=True, fades=True),
    "wide hidualm": replace(WIDE_CORE, kmeans_lanes=16, input_bits=16, rules=False),
}


BLOCKS = [("sca", "walker"), *product(("sca", "hidualm"), ("assigner", "mover", "refiner"))]


@pytest.mark.parametrize(
    ("core", "block"), [pytest.param(*key, marks=[pytest.mark.tools] * (key != ("sca", "refiner"))) for key in BLOCKS]
)
def test_the_block_follows_the_model(core, block):
    capacity = replace(CORES[core], input_bits=14)  # wide enough for the prototypes to drop bits
    points = make_blobs(60, 3 if core == "sca" else 7, cluster_std=3, random_state=0)[0]
    words = {"temperature_bits": 6} if core == "sca" else {"ink_bits": 5, "resolution": 27, "max_points": 45}
    model = ALGORITHMS[core](3, input_bits=14, refine="kmeans", capacity=capacity, **words)
    assert [outcome.failure for outcome in verify(model, points, benches=[block])] == [None]


@pytest.mark.soak
def test_the_core_bench_meets_no_undefined_bit():
    points = make_blobs(30, cluster_std=4, random_state=0)[0]
    small = {"input_bits": 7, "temperature_bits": 6, "shape": (4, 5), "max_steps": 2, "refine_steps": 2}
    model = SCA(3, refine="kmeans", capacity=CORES["sca"], **small)
    assert [outcome.failure for outcome in verify(model, points, benches=["core"])] == [None]


@pytest.mark.soak
@pytest.mark.parametrize("name", CORES)
def test_random_jobs_agree_with_the_model(name):
    """A quarter of them are not refined."""
    steps = set()
    for job in range(120):
        model, X = any_job(random := np.random.default_rng([1, job]), CORES[name])
        if job % 4:
            model.set_params(refine="kmeans", refine_steps=pick(random, 1, 2, 100, 100))
            model.set_params(**{"threshold": 0, "table": "prototypes"} if isinstance(model, HiDUALM) else {})
        unseen = random.permuted(X[:50], axis=0)
        steps.add(agreeing_run(model, X, [unseen]).readings.get("refinements"))
    assert steps >= {None, 0, 1, 2, 3}
    assert read_capacity(CompiledLink(CORES[name])) == CORES[name]


@pytest.mark.soak
@pytest.mark.parametrize("register", ["threshold", "marks_saturation"])
def test_a_fit_that_can_leave_points_out_is_a_bad_setting(register):
    capacity, points = CORES["hidualm"], random_points(np.random.default_rng(0), 40, 3)
    words = {"input_bits": 6, "ink_bits": 5, "resolution": 27}
    model = HiDUALM(2, refine="kmeans", capacity=capacity, **words).fit_quietly(points)
    kind = learner_of(model)
    job, driver = kind.plan_job(model, capacity), Driver(CompiledLink(capacity), kind.register_table(capacity))
    spoilt = replace(job, values={**job.values, register: 1, "table_kind": 0})
    assert driver.fit(spoilt, model.input_words(points)) == Status.BAD_SETTING
    assert driver.fit(job, model.input_words(points)).fitted


@pytest.mark.soak
@pytest.mark.parametrize("kind", [HiDUALM, SCA])
def test_a_palette_on_the_default_core(kind):
    model = kind(16, refine="kmeans")
    run = agreeing_run(model, load_sample_image("china.jpg").reshape(-1, 3))
    print(f"{kind.__name__}: {run.readings}, {run.phase_cycles}")
    assert run.readings["refinements"] > 10
