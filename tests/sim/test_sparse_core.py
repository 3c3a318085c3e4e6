"""The core for sparse cells against the model, compiled and in cocotb."""

from dataclasses import replace

import datasets
import numpy as np
import pytest
from field import pulses
from inkcell.reference import SCA, SparseCapacity, Status
from inkcell.reference.config import load_config
from inkcell.rtl.cores import read_capacity
from inkcell.sim.compiled import CompiledLink
from inkcell.sim.verification import benches_for
from jobs import agreeing_run
from sparse_jobs import ODD_SPARSE, random_sparse_core, random_sparse_runs
from timing import time_job

PLAIN = SCA(cell_size=1, min_points=1, input_range=(0, 31), input_bits=9, capacity=ODD_SPARSE)
BENCHED = replace(ODD_SPARSE, features=3, front_end=False)


def bench_for(name):
    """A coil, with its points out of order so that pieces of it meet late; a ring round the wrap; and noise."""
    random, turns = np.random.default_rng(0), np.linspace(0, 12, 70)
    coil = np.column_stack([8 + 4 * np.cos(turns), 8 + 4 * np.sin(turns), turns / 2])
    ring = np.column_stack([np.full(12, 25), np.full(12, 20), np.arange(12)])
    X = random.permutation(np.vstack([coil, ring, random.uniform(0, 31, (6, 3))]))
    model = PLAIN.with_parameters(min_points=2, period=[0, 0, 12], capacity=BENCHED).fit(X)
    assert model.n_clusters_ >= 2
    return benches_for(model)[name](model, X)


def test_random_jobs_agree_and_reach_every_status():
    statuses = random_sparse_runs(ODD_SPARSE, 0, 150)
    assert statuses == {Status.OK, Status.COUNTER_FULL, Status.TABLE_FULL, Status.CELLS_FULL}


@pytest.mark.parametrize("gap", range(1, 16))
def test_a_cell_is_counted_however_soon_its_next_point_follows(gap):
    cells = np.random.default_rng(gap).integers(31, size=(gap, 3))
    agreeing_run(PLAIN.with_parameters(min_points=9), np.tile(cells, (9, 1)))


@pytest.mark.parametrize("extra", [0, 1])
def test_each_limit_can_be_reached_and_one_more_is_a_status(extra):
    def status(X, **parameters):
        return agreeing_run(PLAIN.with_parameters(**parameters), X).status

    block = np.indices((6, 6, 6)).reshape(3, -1).T
    assert status(block[: ODD_SPARSE.cells + extra]) == (Status.OK, Status.CELLS_FULL)[extra]
    assert status(3 * block[: ODD_SPARSE.clusters + extra]) == (Status.OK, Status.TABLE_FULL)[extra]
    assert status(np.ones((ODD_SPARSE.most_count + extra, 2))) == (Status.OK, Status.COUNTER_FULL)[extra]
    # A block is one cell thick on the fourth axis.
    sheets = np.array([[a, b, 0, depth] for depth in range(30) for a in (1, 2) for b in (1, 2)])
    assert status(sheets[: ODD_SPARSE.blocks + extra]) == (Status.OK, Status.CELLS_FULL)[extra]


def test_the_datasheet_s_bounds_hold_and_a_narrow_point_takes_one_clock_each_way():
    random = np.random.default_rng(0)
    for features in (1, 3, 4):
        X = random.permutation(
            np.indices([(31, 0, 5, 3)[features - 1]] * features).reshape(features, -1).T.repeat(5, 0)
        )
        for aligned in (False, True):
            assert not time_job(PLAIN, X, [X], aligned).exceeded()
    X = random.uniform(0, 5, (2000, 3))
    cycles = agreeing_run(PLAIN, X).phase_cycles
    assert max(cycles["load"], cycles["predict"]) < len(X) + 60


def test_a_host_can_read_the_capacity():
    assert read_capacity(CompiledLink(ODD_SPARSE)) == ODD_SPARSE


@pytest.mark.parametrize(
    "name",
    [
        "updater",
        "union-find",
        pytest.param("core", marks=pytest.mark.tools),
        pytest.param("protocol", marks=pytest.mark.soak),
    ],
)
def test_the_benches_pass(name):
    assert bench_for(name).run().failure is None


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(8))
def test_generated_cores(seed):
    assert random_sparse_runs(random_sparse_core(np.random.default_rng(seed)), seed, 40)


@pytest.mark.soak
def test_eight_features():
    capacity = SparseCapacity(8, cells=300, clusters=40, place_bits=6, ways=3, way_rows=32)
    assert Status.OK in random_sparse_runs(capacity, 0, 12)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(3))
def test_the_radar_preset(seed):
    assert agreeing_run(load_config("radar").model, pulses(seed)[0], [pulses(seed + 10)[0]]).n_clusters == 5


@pytest.mark.soak
@datasets.needs_datasets
def test_the_lidar_preset_gives_a_real_sweep_s_records_within_300_000_clocks():
    run = agreeing_run(load_config("lidar").model, np.load(datasets.ROOT / "field" / "kitti.npy"))
    assert run.status == Status.OK and run.records_cycles < 300_000
