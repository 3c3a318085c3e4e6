"""The compiled SCA cores against the model, on jobs that are aimed at single rules."""

import numpy as np
import pytest
from jobs import ODD_LATTICE, SERIAL_LATTICE, WIDE_LATTICE, agreeing_run
from sca_jobs import islands_job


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
