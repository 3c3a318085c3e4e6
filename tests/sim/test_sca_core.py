"""The compiled SCA core against the model."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.sim import Simulator
from datasets import load, needs_datasets
from inkcell.reference import SCA, SCACapacity, Status
from inkcell.reference.config import load_config
from inkcell.rtl.deep_ram import DeepRAM
from inkcell.rtl.ram import share_writes
from inkcell.rtl.sca.basins.union_find import RootFinder
from inkcell.rtl.sca.shapes import Shapes
from inkcell.rtl.sca.worst_case import search_clocks
from inkcell.scripts.sca_tables import gaussians
from jobs import ODD_LATTICE, SERIAL_LATTICE, WIDE_LATTICE, agreeing_run, blobs_in_noise, random_runs

ISLANDS = SCACapacity(cells=300, basins=100, clusters=64, lanes=2)


def test_random_jobs_on_the_default_core():
    assert random_runs(SCACapacity(), 0, 60) >= {Status.OK, Status.FEWER_CLUSTERS}


@pytest.mark.parametrize(
    ("capacity", "seed", "jobs"),
    [(ODD_LATTICE, 1, 300), pytest.param(SERIAL_LATTICE, 3, 30, marks=pytest.mark.tools), (WIDE_LATTICE, 1, 300)],
    ids=["pipelined", "serial", "wide"],
)
def test_random_jobs_on_an_odd_core_reach_every_status(capacity, seed, jobs):
    limits = {Status.FEWER_CLUSTERS, Status.STALLED, Status.COUNTER_FULL, Status.BASINS_FULL}
    assert random_runs(capacity, seed, jobs) == {Status.OK, *limits}


def test_spread_points_are_counted_and_labelled_four_at_a_time():
    X = np.random.default_rng(0).uniform(size=(9001, 2))
    run = agreeing_run(SCA(2, input_bits=7, temperature_bits=6, shape=(13, 16), capacity=WIDE_LATTICE), X)
    assert max(run.phase_cycles["load"], run.phase_cycles["predict"]) < 0.3 * len(X)


def test_a_run_of_points_in_one_slice_waits_for_it():
    """The run changes its cell every 32 bundles, the queue's depth, so a bundle that overwrites another shows."""
    X = np.repeat([[0, 0], [1, 1], [0, 1]], [2001, 5, 3], axis=0)
    X[:2001, 0] = np.arange(2001) // (32 * WIDE_LATTICE.point_lanes) % 2
    capacity = replace(WIDE_LATTICE, count_bits=12)
    run = agreeing_run(SCA(4, input_bits=7, temperature_bits=6, shape=8, capacity=capacity), X)
    assert sum(run.cluster_sizes) == len(X), "a full counter hides a lost point"
    assert run.phase_cycles["load"] >= 2001


def test_exactly_four_fifths_of_the_points_reach_the_coverage():
    model = SCA(1, input_bits=7, temperature_bits=6, shape=4, stop="coverage", capacity=ODD_LATTICE)
    run = agreeing_run(model, np.repeat([[0], [1]], [8, 2], axis=0))
    assert run.cluster_sizes == [8]


def test_a_cold_lattice_that_fills_the_core_queues_each_cell_once():
    model = SCA(2, shape=200, max_steps=0, capacity=SCACapacity())
    agreeing_run(model, np.array([[0, 0], [1, 1]]), [np.random.default_rng(0).uniform(size=(999, 2))])


def test_a_long_chain_of_basins_is_not_walked_again_and_again():
    """Each basin's parent is the one before it, and the searches start from the far end."""
    basins, m = 128, Module()
    shapes = Shapes(SCACapacity(basins=basins))
    m.submodules.finder = finder = RootFinder(shapes)
    m.submodules.parents = parents = DeepRAM(shapes.parent_bits, basins)
    chain = shapes.parent_writes.create()
    wiring.connect(m, finder.read, parents.read)
    share_writes(m, parents.write, finder.write, chain)

    async def search(ctx):
        for basin in range(basins):
            ctx.set(chain.en, 1), ctx.set(chain.addr, basin), ctx.set(chain.data, max(basin - 1, 0))
            await ctx.tick()
        ctx.set(chain.en, 0), ctx.set(finder.job.go, 1)
        left = list(range(basins))
        for _ in range(search_clocks(shapes, basins, searches=basins)):
            ctx.set(finder.job.basin, left[-1])
            *_, done, root = await ctx.tick().sample(finder.job.done, finder.root)
            if done:
                assert root == 0
                left.pop()
                if not left:
                    break
        assert not left

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(search)
    simulator.run()


@pytest.mark.parametrize("capacity", [ISLANDS, replace(ISLANDS, architecture="serial")], ids=["pipelined", "serial"])
@pytest.mark.soak
def test_separate_clusters_fill_the_labels_to_their_limit_and_one_past(capacity):
    islands = np.indices((9, 9)).reshape(2, -1).T * 2
    model = SCA(shape=17, max_steps=0, input_range=(0, 16), input_step=0, capacity=capacity)
    runs = [agreeing_run(model, islands[:count].repeat(10, axis=0)) for count in (64, 65)]
    assert [(run.status, run.n_clusters) for run in runs] == [(Status.OK, 64), (Status.TABLE_FULL, 0)]


@pytest.mark.parametrize("points", [600, 3000, 9000])
@pytest.mark.parametrize("features", [1, 2])
def test_noise_is_one_cluster_and_blobs_in_it_are_more(points, features):
    random = np.random.default_rng(0)
    noise = random.uniform(size=(points, features))
    blobs = np.vstack(
        [noise[: points // 5], random.normal([[[0.3]], [[0.7]]], 0.03, (2, points, features)).reshape(-1, features)]
    )
    model = SCA(shape=60, capacity=SCACapacity())
    assert [agreeing_run(model, X).n_clusters for X in (noise, blobs)] == [1, 2]


def test_blobs_with_no_clear_gap_are_parted_if_the_lattice_has_voids():
    X = np.random.default_rng(0).normal(size=(1500, 2))
    X[::2, 0] += 5
    assert agreeing_run(SCA(input_bits=7, temperature_bits=6, shape=14, capacity=ODD_LATTICE), X).n_clusters == 2


def test_chance_clumps_of_scattered_noise_are_no_clusters():
    assert agreeing_run(SCA(capacity=SCACapacity()), blobs_in_noise(5000, 0.1, seed=0)).n_clusters == 2


def test_the_default_shape_keeps_to_the_core_s_stride():
    X = np.column_stack([np.arange(900) % 3, np.arange(900)])
    assert SCA(3, capacity=SCACapacity(stride=100)).fit_quietly(X).counts_.shape == (16 * 900 // 100, 100)


def test_a_checkerboard_fills_the_table_to_its_limit_and_one_past():
    board = np.argwhere(np.indices((8, 8)).sum(axis=0) % 2 == 0)
    model = SCA(2, input_bits=7, temperature_bits=6, shape=8, input_range=(0, 7), capacity=ODD_LATTICE)
    assert [agreeing_run(model, board[:count]).status.fitted for count in (30, 31)] == [True, False]


@needs_datasets
def test_a_spiral_on_the_default_core():
    X, _, k = load("shapes/spiral")
    assert agreeing_run(SCA(k), X).n_clusters == k


@needs_datasets
@pytest.mark.soak
def test_the_paper_s_preset_runs():
    X, _, k = load("shapes/aggregation")
    assert agreeing_run(load_config("sca-paper").model.set_params(n_clusters=k), X).status == Status.OK


@pytest.mark.soak
@pytest.mark.parametrize(("points", "features"), [(400_000, 3), (1_250_000, 4), (170_000, 5), (100_000, 6)])
def test_large_gaussian_sets(points, features):
    assert agreeing_run(SCA(5), gaussians(points, features, 5, seed=0)[0]).n_clusters == 5


@pytest.mark.parametrize(
    "noise",
    [
        pytest.param(0, marks=pytest.mark.tools),
        *(pytest.param(noise, marks=pytest.mark.soak) for noise in (0.002, 0.1)),
    ],
)
def test_a_million_points_take_one_clock_each_way_and_four_million_in_all(noise):
    X = gaussians(1_000_000, 2, 4, seed=0)[0]
    scattered = int(noise * len(X))
    X[:scattered] = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (scattered, 2))
    run = agreeing_run(SCA(4, capacity=SCACapacity(features=2, cells=40_000)), X)
    print(run.phase_cycles, run.cycles, run.readings)
    assert max(run.phase_cycles["load"], run.phase_cycles["predict"]) <= len(X) + 64
    assert run.cycles <= 4_000_000
