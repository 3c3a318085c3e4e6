"""The ALM core and the evaluator against the model, compiled and in cocotb."""

import numpy as np
import pytest
from alm_jobs import ODD_ALM, SMALL_ALM, agreeing_run, random_job
from inkcell.reference import ALM, ALMCapacity, Status
from inkcell.reference.config import load_config
from inkcell.reference.tables.paths import path_limits
from inkcell.rtl.cores import kind_of, read_capacity
from inkcell.rtl.driver import Driver
from inkcell.scripts.alm_studies import FUNCTIONS, samples_of
from inkcell.sim import simulate
from inkcell.sim.compiled import CompiledLink
from inkcell.sim.verification import benches_for


def bench_for(name, capacity=SMALL_ALM):
    X = np.random.default_rng(0).uniform(0, 1, (24, capacity.features))
    y = np.sin(5 * X[:, 0]) * X[:, -1]
    model = ALM(2, resolution=4, ink_radius=0.25, passes=2, input_bits=capacity.input_bits, capacity=capacity)
    return benches_for(model, y)[name](model.fit(X, y), X)


@pytest.mark.parametrize("seed", range(4))
def test_random_jobs_agree(seed):
    random = np.random.default_rng(seed)
    for _ in range(10):
        agreeing_run(*random_job(random, ODD_ALM))


@pytest.mark.parametrize("rising", [True, False])
def test_a_path_saturates_as_the_model_s(rising):
    X = np.random.default_rng(1).uniform(0, 1, (37, 3))
    model = ALM(1, resolution=2, ink_radius=0, passes=255, max_points=37, output_range=(0, 1), capacity=ODD_ALM)
    agreeing_run(model, X, (X[:, 0] > 0.5) == rising)
    assert np.isin(path_limits(16), model.table_.paths).any()


def test_a_fit_frame_can_span_packets():
    model, X, y = random_job(np.random.default_rng(4), ODD_ALM)
    link, kind = CompiledLink(ODD_ALM), kind_of(ODD_ALM)
    driver, job = Driver(link, kind.register_table(ODD_ALM)), kind.plan_job(model.fit(X, y), ODD_ALM)
    assert driver.fit(job, model.fit_words(X, y), packet_points=3) == Status.OK
    assert driver.read_table() == model.table_
    assert read_capacity(link) == ODD_ALM


@pytest.mark.parametrize("name", ["store", "dripper", "plane", "paths"])
def test_the_block_benches_pass(name):
    assert bench_for(name).run().failure is None


@pytest.mark.tools
@pytest.mark.parametrize("name", ["core", "protocol"])
def test_the_core_s_benches_pass(name):
    assert bench_for(name).run().failure is None


@pytest.mark.tools
@pytest.mark.parametrize("name", ["core", "swaps"])
def test_an_evaluator_s_benches_pass(name):
    model, X, y = random_job(np.random.default_rng(4), SMALL_ALM)
    fit = model.fit(X, y).freeze().with_core(channels=2)
    assert benches_for(fit)[name](fit, X).run().failure is None


@pytest.mark.soak
@pytest.mark.parametrize(
    "capacity",
    [
        ALMCapacity(features=1, points=2, input_bits=4, resolution=2, partitions=1, ink_reach=1, bus_words=1),
        ALMCapacity(features=4, points=64, input_bits=12, resolution=8, partitions=4, ink_reach=4),
    ],
)
def test_random_jobs_agree_on_other_cores(capacity):
    random = np.random.default_rng(0)
    for _ in range(40):
        agreeing_run(*random_job(random, capacity))


@pytest.mark.soak
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_preset_learns_the_known_functions_and_gives_an_output_per_clock(name):
    X, y, *_ = samples_of(name, seed=0)
    run = agreeing_run(load_config("alm-ulx3s-85f").model, X, y)
    assert run.phase_cycles["predict"] < len(X) + 64


@pytest.mark.soak
@pytest.mark.parametrize(("inputs", "clocks"), [(1, 1), (2, 1), (3, 2), (4, 4)])
def test_an_evaluator_alone_keeps_its_rate_on_raw_samples(inputs, clocks):
    X = np.random.default_rng(0).integers(-900, 900, (2000, inputs))
    fit = ALM(passes=2, resolution=20, samples="signed").fit(X, np.sin(X / 300).prod(axis=1)).freeze()
    run = simulate(fit, X, predict=[X[:1]])
    assert (run.labels == fit.output_words(X)).all()
    assert run.cycles < clocks * len(X) + 100
