"""Every bound that a datasheet prints, against the simulator, on inputs that are built to be the worst."""

import math

import numpy as np
import pytest
from alm_jobs import ODD_ALM
from inkcell.reference import ALM, SCA, ALMCapacity, HiDUALM, SCACapacity, SparseCapacity, Status
from inkcell.reference.config import PRESETS, load_config
from inkcell.reference.hidualm.cell_map import MAP_FEATURES
from inkcell.reference.sca.capacity import widest_stride
from inkcell.rtl.ip.example import stand_in
from jobs import (
    ODD_CORE,
    ODD_LATTICE,
    SERIAL_CORE,
    SERIAL_LATTICE,
    WIDE_CORE,
    WIDE_LATTICE,
    random_core,
    random_lattice_core,
)
from labelling import BUNDLED_MAP, ODD_MAP, ODD_PROTOTYPES, random_capacity, random_fit, random_points
from timing import longest_wait, time_job, time_labeller

PROBES = 400  # points in a frame to label: enough for a wrong rate to outgrow its wait


def frame_points(capacity):
    return PROBES // 16 if capacity.serial else PROBES


def probes_for(X, count, random):
    """The fit's own points go deepest into its rules, scattered ones match none, and equal ones meet in a memory."""
    return [np.resize(X, (count, X.shape[1])), random.uniform(size=(count, X.shape[1])), np.repeat(X[:1], count, 0)]


def fullest_shape(capacity, features, wide):
    """As many cells as the core holds: on axes of about one length or, if `wide`, with the widest stride."""
    shape = [1] * features
    for axis in reversed(range(features)):
        room = min(capacity.cells, capacity.stride if axis else capacity.cells) // math.prod(shape)
        even = math.floor((capacity.cells / math.prod(shape)) ** (1 / (axis + 1)) + 1e-9)
        shape[axis] = max(1, room if wide else min(room, even))
    assert widest_stride(tuple(shape)) <= capacity.stride
    return shape


def worst_lattice_jobs(model, capacity, features, random):
    for wide in (False, True):
        shape = fullest_shape(capacity, features, wide)
        cells = np.indices(shape).reshape(features, -1).T
        centres = (cells + 0.5) / shape
        model = model.with_parameters(shape=shape)
        if wide:
            # The heat takes every step, and all points but one queue for the same slice.
            yield model, np.repeat(centres[[0, -1]], [3 * PROBES, 1], axis=0)
            continue
        # A checkerboard has the most basins. Later ones are fuller, so that each merge enters the chooser's heap.
        islands = centres[cells.sum(axis=1) % 2 == 0][: capacity.basins]
        yield model, np.repeat(islands, 1 + 6 * np.arange(len(islands)) // len(islands), axis=0)
        # Every cell is a source, which has the slowest key and keeps the tally busy.
        crowd = np.repeat(centres, 1 + (cells.sum(axis=1) % 2 == 0) * (np.arange(len(cells)) < capacity.basins), axis=0)
        yield model, random.permutation(crowd)


def worst_hidualm_jobs(model, capacity, features, random):
    stored = min(model.max_points or capacity.points, capacity.points)
    # Every stored point is a leaf, and the sampler has to choose. Then the same with a frame that just fills the store.
    yield model, random.uniform(size=(3 * stored + 1, features))
    # Pairs in separate bins give the zoom the most nodes to sweep at its second level.
    pairs = random.uniform(size=(-(-stored // 2), features)).repeat(2, axis=0)[:stored]
    yield model, np.clip(pairs + random.normal(0, 0.5 / model.resolution, pairs.shape), 0, 1)


def worst_sparse_jobs(model, capacity, features, random):
    """As many cells as the core holds, all hot. They come in no order, so that a cluster's pieces meet late."""
    side = 2 ** (capacity.place_bits - 1)
    model = model.with_parameters(cell_size=1 / side, min_points=1, period=None)
    # In a solid, each cell has the most neighbours to be linked to.
    solid = np.indices([math.ceil(capacity.cells ** (1 / features))] * features).reshape(features, -1).T
    # Chains side by side make the deepest trees, and have the most blocks: one for every two cells.
    chains = np.zeros((min(capacity.cells, 2 * capacity.blocks), features), int)
    chains[:, 1], chains[:, 0] = np.divmod(np.arange(len(chains)), side)
    chains[:, 1] *= 2
    for cells in (solid[: capacity.cells], chains):
        X = (random.permutation(cells) + 0.5) / side
        assert model.fit_quietly(X).status_ == Status.OK and model.hot_.sum() == len(cells)
        yield model, X


def worst_alm_jobs(model, capacity, features, random):
    """The store is full, and each point inks every plane around it: it lies half way between two partitions."""
    gaps = np.array(model.checked_settings().partitions_for(features)) - 1
    yield model, (random.integers(gaps.clip(1), size=(capacity.points + 3, features)) + 0.5) / gaps.clip(1)


WORST_JOBS = {
    "sca": worst_lattice_jobs,
    "hidualm": worst_hidualm_jobs,
    "sparse": worst_sparse_jobs,
    "alm": worst_alm_jobs,
}


def slowest_models(capacity):
    """The settings that cost the most, for each stop or each kind of table. Each comes with the most features."""
    words = {"input_bits": capacity.input_bits, "capacity": capacity}
    if isinstance(capacity, ALMCapacity):
        sizes = {"resolution": capacity.resolution, "max_points": capacity.points, "passes": 2}
        for path, reach in (("mean", 0), ("median", capacity.ink_reach)):
            model = ALM(capacity.partitions, path=path, ink_radius=reach / capacity.resolution, **sizes, **words)
            yield model, capacity.features
        return
    if isinstance(capacity, SparseCapacity):
        yield SCA(cell_size=0.25, min_points=1, **words), capacity.features
        return
    if isinstance(capacity, SCACapacity):
        for stop in ["persistence"] + ["coverage"] * (not capacity.serial):
            model = SCA(capacity.clusters, stop=stop, temperature_bits=capacity.temperature_bits, **words)
            yield model.set_params(max_steps=20 if capacity.serial else None), capacity.features
        return
    for number, kind in enumerate(capacity.tables):
        model = HiDUALM(
            (capacity.clusters, 1)[number % 2],
            table=kind,
            n_prototypes=capacity.prototypes,
            ink_bits=capacity.ink_bits,
            resolution=capacity.resolution,
            ink_radius=(0, min(1, capacity.ink_reach / capacity.resolution))[kind == "cells"],
            divisive_levels=capacity.levels,
            n_neighbors=4,
            merge_distance=1e-6,
            min_cluster_size=2 * (kind == "cells"),
            max_points=capacity.points,
            **words,
        )
        yield model, min(capacity.features, MAP_FEATURES) if kind == "cells" else capacity.features


def check_jobs(model, features):
    """Prints how near each bound was approached, as a share of it."""
    random, capacity, shares = np.random.default_rng(0), model.capacity, {}
    model = model.with_parameters(input_range=(0, 1))
    for job, X in WORST_JOBS[model.learner](model, capacity, features, random):
        watch = time_job(job, X, probes_for(X, frame_points(capacity), random))
        assert not watch.exceeded(), (job, features)
        for name, bound in watch.bounds._asdict().items():
            shares[name] = max(shares.get(name, 0), watch.worst[name] / max(bound, 1))
    print(features, {name: round(float(share), 3) for name, share in shares.items()})
    assert shares["fit"] > 0 and shares["latency"] > 0


def check_way_in(capacity):
    """Its pace depends on how points lie in their beats, so a quick job tries other widths, dense and aligned."""
    model, _ = next(slowest_models(capacity))
    if model.learner == "sca":
        model.set_params(max_steps=0, shape=1)
    elif model.learner == "hidualm":
        model.set_params(max_points=3, resolution=4, table="auto" if capacity.cell_map else "prototypes")
    for features in sorted({1, 2, 3, capacity.features - 1, capacity.features} & {*range(1, capacity.features + 1)}):
        X = np.random.default_rng(features).uniform(size=(frame_points(capacity), features))
        for aligned in (False, True):
            assert not time_job(model, X, [X], aligned).exceeded(), (features, aligned)


def check_core(capacity):
    for model, features in slowest_models(capacity):
        check_jobs(model, features)
    check_way_in(capacity)


def check_labeller(fit, points):
    watch = time_labeller(fit, [points])
    assert not watch.exceeded()
    assert watch.worst["latency"] > 0


def test_a_wait_is_the_worst_of_any_run_of_points():
    assert longest_wait(np.arange(50), rate=1) == 0
    assert longest_wait([7, 8, 9], rate=1) == 7
    assert longest_wait([0, 0, 0, 0, 9], rate=3) == 6  # a quick start earns no credit
    assert longest_wait(3 * np.arange(50), rate=2) == 49


@pytest.mark.tools
@pytest.mark.parametrize(
    "capacity",
    [ODD_CORE, WIDE_CORE, SERIAL_CORE, ODD_LATTICE, WIDE_LATTICE, SERIAL_LATTICE, ODD_ALM],
    ids=["hidualm", "wide hidualm", "serial hidualm", "sca", "wide sca", "serial sca", "alm"],
)
def test_small_cores(capacity):
    check_core(capacity)


@pytest.mark.parametrize("capacity", [ODD_MAP, BUNDLED_MAP, ODD_PROTOTYPES], ids=["cells", "bundled", "prototypes"])
def test_small_labellers(capacity):
    random = np.random.default_rng(0)
    for _ in range(6):
        fit = random_fit(capacity, random)
        check_labeller(fit, random_points(fit, PROBES, random))


@pytest.mark.soak
@pytest.mark.parametrize("name", [name for name in PRESETS if load_config(name).model.capacity])
def test_every_preset(name):
    """With the settings of its datasheet."""
    example = stand_in(load_config(name).model)
    model = load_config(name).model.set_params(capacity=example.core_capacity())
    if model.learner != "alm":
        model.set_params(n_clusters=example.n_clusters)
    check_jobs(model, model.capacity.features)
    has_map = model.learner != "sparse" and getattr(model.capacity, "cell_map", True)
    if has_map and model.capacity.features > MAP_FEATURES:
        check_jobs(model, MAP_FEATURES)
    check_way_in(model.capacity)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(12))
def test_generated_cores(seed):
    """The same cores as the differential soak's."""
    check_core((random_lattice_core if seed % 2 else random_core)(np.random.default_rng(seed)))


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["cells", "prototypes", "rules"])
def test_generated_labellers(kind, seed):
    random = np.random.default_rng(seed)
    capacity = random_capacity(kind, random)
    for _ in range(6):
        fit = random_fit(capacity, random)
        check_labeller(fit, random_points(fit, PROBES, random))


@pytest.mark.soak
def test_the_longest_walk_of_a_labeller_s_rules():
    """With no ink, scattered points cut every feature into the most segments, at every level."""
    random = np.random.default_rng(0)
    X = random.uniform(size=(100, 6)).repeat(3, axis=0) + random.normal(0, 0.01, (300, 6))
    fit = HiDUALM(5, table="rules", ink_radius=0.01, divisive_levels=3, input_range=(0, 1)).fit_quietly(X).freeze()
    for points in probes_for(X, PROBES, random):
        check_labeller(fit, points)
