"""Seeded random cores, parameters and awkward data for sparse cells."""

import numpy as np
from inkcell.reference import SCA, SparseCapacity
from inkcell.reference.front_end import SAMPLE_RANGES
from jobs import agreeing_run, pick

# So small a table that keys keep meeting in it, and every status can be reached. The fourth axis is an outer one.
ODD_SPARSE = SparseCapacity(
    features=4,
    cells=150,
    blocks=90,
    clusters=11,
    place_bits=5,
    input_bits=9,
    count_bits=6,
    ways=3,
    way_rows=16,
    front_end=True,
    gaps=0,
    user_bits=3,
)


def random_cells(random, count, sizes):
    """Positions in units of cells, a few of them beyond the axes."""
    shape = (count, len(sizes))
    kind = pick(random, "blobs", "blobs", "walk", "walk", "uniform", "seam", "few")
    if kind == "walk":  # points that follow each other share cells, as a LiDAR's do, and clusters are long and thin
        return (random.uniform(0, sizes) + np.cumsum(random.normal(0, pick(random, 0.2, 0.7), shape), axis=0)) % sizes
    if kind == "uniform":
        return random.uniform(-0.5, np.minimum(sizes + 0.5, pick(random, 6, 12, 1000)), shape)
    if kind == "seam":
        return random.choice([0, 1], shape) * sizes + random.normal(0, 1, shape).round(pick(random, 0, 3))
    centres = random.uniform(0, sizes, (random.integers(1, 30 if kind == "blobs" else 12), len(sizes)))
    return centres[random.integers(len(centres), size=count)] + random.normal(0, 0.6 * (kind == "blobs"), shape)


def random_sparse_job(random, capacity, most_points=400):
    """A model that `capacity` can run, data for it, and other points."""
    features = pick(
        random, capacity.features, min(3, capacity.features), int(random.integers(1, capacity.features + 1))
    )
    most = min(2**capacity.place_bits - 1, 2 ** (capacity.input_bits - 1) - 4)
    sizes = np.array([pick(random, most, int(random.integers(4, min(most, 40) + 1))) for _ in range(features)])
    wraps = (random.random(features) < 0.4) & capacity.wraps
    samples = pick(random, None, "signed", "unsigned") if capacity.front_end else None
    cell_size = random.integers(1, 2 + 20_000 // most, features) if samples else 10 ** random.uniform(-3, 3, features)
    low = np.rint(random.uniform(0 if samples == "unsigned" else -100, 100, features))
    model = SCA(
        cell_size=cell_size.tolist(),
        min_points=min(pick(random, 1, 2, 3, 5, 12, 60), capacity.most_count),
        period=(wraps * sizes * cell_size).tolist(),
        input_range=(low, low + sizes * cell_size),
        input_bits=capacity.input_bits,
        rounding=pick(random, "nearest", "truncate"),
        samples=samples,
        capacity=capacity,
    )
    positions = random_cells(random, pick(random, 1, 2, *random.integers(3, most_points, size=8)), sizes)
    nearby = positions[random.integers(len(positions), size=60)] + random.normal(0, 1, (60, features))
    X, unseen = (low + each * cell_size for each in (positions, nearby))
    if samples:
        X, unseen = (np.rint(each).clip(*SAMPLE_RANGES[samples]) for each in (X, unseen))
    return model, X, unseen


def random_sparse_core(random):
    cells = pick(random, 2, 40, 300, 5000)
    return SparseCapacity(
        features=pick(random, 1, 2, 3, 3, 5),
        cells=cells,
        blocks=pick(random, 0, max(2, cells // 3)),
        clusters=pick(random, 2, 16, 100),
        place_bits=pick(random, 3, 6, 10, 15),
        input_bits=pick(random, 5, 12, 16),
        count_bits=pick(random, 4, 18, 24),
        ways=pick(random, 1, 2, 5),
        way_rows=pick(random, 2, 32, 512),
        wraps=pick(random, True, True, False),
        front_end=pick(random, False, True),
        records=pick(random, True, True, False),
        bus_words=pick(random, 0, 1, 8),
    )


def random_sparse_runs(capacity, seed, count):
    """The statuses that `count` agreeing random jobs ended with."""
    statuses = set()
    for job in range(count):
        model, X, unseen = random_sparse_job(np.random.default_rng([seed, job]), capacity)
        print(job, end=" ")  # names the job that fails
        statuses.add(agreeing_run(model, X, [unseen]).status)
    return statuses
