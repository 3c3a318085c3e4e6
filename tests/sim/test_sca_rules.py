"""The compiled SCA cores against the model, on jobs that are aimed at single rules."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from inkcell.reference import SCA, SCACapacity, Status
from inkcell.rtl.driver import Driver
from inkcell.rtl.sca.job import plan_job
from inkcell.rtl.sca.registers import register_table
from inkcell.sim.compiled import CompiledLink
from jobs import ODD_LATTICE, SERIAL_LATTICE, WIDE_LATTICE, agreeing_run
from sca_jobs import FULL_LATTICE, guarded_job, islands_job


@pytest.mark.parametrize(
    ("capacity", "jobs"),
    [
        (ODD_LATTICE, 60),
        (WIDE_LATTICE, 30),
        (SERIAL_LATTICE, 5),
        pytest.param(SERIAL_LATTICE, 100, marks=pytest.mark.soak),
    ],
    ids=["pipelined", "wide", "serial", "more serial"],
)
def test_strays_piles_and_remote_islands(capacity, jobs):
    found = {agreeing_run(*islands_job(np.random.default_rng(seed), capacity)).n_clusters for seed in range(jobs)}
    assert len(found) > 2


with_every_option = pytest.mark.parametrize(
    "capacity",
    [
        pytest.param(FULL_LATTICE, marks=pytest.mark.tools),
        pytest.param(replace(WIDE_LATTICE, guard=True, records=True, fades=True), marks=pytest.mark.soak),
    ],
    ids=["odd", "wide"],
)


@with_every_option
def test_far_cells_and_records(capacity):
    shares = []
    for seed in range(120):
        random = np.random.default_rng(seed)
        model, X = guarded_job(random, capacity)
        print(seed, end=" ")  # names the job that fails
        run = agreeing_run(model, X, [random.uniform(X.min(axis=0) - 0.1, X.max(axis=0) + 0.1, (40, X.shape[1]))])
        assert run.records == model.records_
        shares += [(model.cell_labels_ < 0).mean()] * model.status_.fitted
    assert {0, 1} < set(shares)


@with_every_option
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_counts_fade_from_fit_to_fit(capacity):
    driver, carried = Driver(CompiledLink(capacity), register_table(capacity)), []
    for seed in range(60):
        random = np.random.default_rng(seed)
        model, X = [guarded_job, islands_job][seed % 2](random, capacity)
        model.fit(X)
        frame, fading = X, {"memory": 0}
        for _ in range(4):
            job = plan_job(model, capacity)
            job = replace(job, values=job.values | fading)
            words = model.input_words(frame)
            assert driver.fit(job, words, records=True) == model.status_, seed
            assert driver.read_records(job)[1] == model.records_, seed
            if not model.status_.fitted:
                break
            assert driver.read_table() == model.table_, seed
            assert driver.cluster_sizes() == model.cluster_sizes_.tolist(), seed
            assert {name: driver.read(name) for name in model.readings_} == model.readings_, seed

            frame = X[random.integers(len(X), size=random.choice([1, len(X) // 2 + 1, len(X)]))]
            fading = {"memory": int(random.choice([0, 1, 128, 200, 255])), "turn": int(random.integers(256))}
            carried.append(model.fit_fading(frame, **fading).n_carried_)
    assert min(carried) == 0 and max(carried) > 512


@pytest.mark.tools
def test_piles_on_the_rim_stay_noise_as_their_counts_fade():
    blob, piles = np.repeat([[x, 64] for x in range(40, 90)], 14, axis=0), np.repeat([[0, 0], [127, 0]], 5, axis=0)
    model = SCA(input_bits=7, temperature_bits=6, input_range=(0, 127), input_step=0, shape=(70, 3), max_steps=0)
    driver = Driver(CompiledLink(FULL_LATTICE), register_table(FULL_LATTICE))
    first = np.vstack([blob, piles])
    driver.fit(plan_job(model.set_params(capacity=FULL_LATTICE).fit(first), FULL_LATTICE), model.input_words(first))

    fading = {"memory": 255, "turn": 1}
    job = plan_job(model.fit_fading(blob[:1], **fading), FULL_LATTICE)
    assert driver.fit(replace(job, values=job.values | fading), model.input_words(blob[:1])) == Status.OK
    assert driver.read("clusters") == model.n_clusters_ == 1


@pytest.mark.soak
def test_every_order_of_wide_and_single_axes_fits_the_line_buffers():
    """Each lattice has as wide a stride as its axes of two cells allow, wherever those lie."""
    capacity = SCACapacity(features=5, cells=240, input_bits=7, temperature_bits=6, basins=120, clusters=64, lanes=2)
    for wide in product((1, 2), repeat=4):
        shape = (*wide, 2 * capacity.stride // max(2, math.prod(wide)))
        X = np.random.default_rng(shape).uniform(size=(12, 5))
        agreeing_run(SCA(3, input_bits=7, temperature_bits=6, shape=shape, capacity=capacity), X)
