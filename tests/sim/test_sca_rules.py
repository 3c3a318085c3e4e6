"""The compiled SCA cores against the model, on jobs that are aimed at single rules."""

from dataclasses import replace

import numpy as np
import pytest
from jobs import ODD_LATTICE, SERIAL_LATTICE, WIDE_LATTICE, agreeing_run
from sca_jobs import GUARDED_LATTICE, guarded_job, islands_job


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


@pytest.mark.parametrize(
    "capacity",
    [GUARDED_LATTICE, pytest.param(replace(WIDE_LATTICE, guard=True, records=True), marks=pytest.mark.soak)],
    ids=["odd", "wide"],
)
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
