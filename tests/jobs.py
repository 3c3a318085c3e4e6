"""Seeded random cores, parameters and awkward data."""

import math
from dataclasses import replace

import numpy as np
from inkcell.reference import SCA, HiDUALM, HiDUALMCapacity, SCACapacity
from inkcell.reference.dither import DITHERED_FEATURES
from inkcell.reference.front_end import SAMPLE_RANGES
from inkcell.reference.hidualm.cell_map import MAP_FEATURES
from inkcell.reference.sca.sources import FULL_COUNT_STEPS
from inkcell.rtl.cores import kind_of
from inkcell.sim import simulate

# Few sizes are powers of two, points span two rows, and a beat holds less than a row.
ODD_CORE = HiDUALMCapacity(
    features=7,
    points=45,
    input_bits=6,
    ink_bits=5,
    resolution=27,
    ink_reach=5,
    levels=4,
    feature_lanes=4,
    distance_lanes=1,
    bus_words=2,
    rule_rows=21,
    clusters=30,
    prototypes=35,
    prototype_lanes=3,
    front_end=True,
    user_bits=5,
)
# What Iris gets with no capacity given, so the commands' tests and the manual's examples compile it too.
USUAL_CORE = HiDUALMCapacity(rules=False, rule_rows=1024)
SERIAL_CORE = HiDUALMCapacity(
    features=3, points=45, resolution=40, ink_reach=4, clusters=30, prototypes=45, architecture="serial", user_bits=3
)
WIDE_CORE = HiDUALMCapacity(
    features=3, points=100, input_bits=9, resolution=40, ink_reach=4, distance_lanes=2, point_lanes=4
)


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def random_points(random, count, features):
    blobs = random.uniform(size=(random.integers(1, 7), features))
    points = blobs[random.integers(len(blobs), size=count)] + random.normal(0, 0.04, (count, features))
    kind = pick(random, "blobs", "blobs", "blobs", "uniform", "levels", "duplicates", "constant", "strays", "equal")
    if kind == "uniform":
        points = random.uniform(size=points.shape)
    elif kind == "levels":
        points = random.integers(pick(random, 2, 3, 6), size=points.shape).astype(float)
    elif kind == "duplicates":
        points = points[random.integers(count // 4 + 1, size=count)]
    elif kind == "constant":
        points[:, random.integers(features)] = 3
    elif kind == "strays":
        points[random.integers(count, size=2)] *= 50
    elif kind == "equal":
        points[random.integers(2) :] = points[-1]
    return points


def word_formats(random, capacity):
    return {
        "input_bits": capacity.input_bits,
        "rounding": pick(random, "nearest", "nearest", "truncate"),
        "samples": pick(random, None, "signed", "unsigned") if capacity.front_end else None,
    }


def as_samples(model, points):
    """Whole numbers in the model's format, if it has one. Strays reach the ends of that."""
    if not model.samples:
        return points
    low, high = SAMPLE_RANGES[model.samples]
    return np.clip(np.rint(points * (3 + model.random_state % 30_000) + low // 3), low, high)


def random_features(random, capacity):
    """Two come often, since only they go in bundles, and few others have a HiDUALM cell map."""
    planar = [min(2, capacity.features)] * (4 if capacity.point_lanes > 1 else 1)
    return pick(random, capacity.features, int(random.integers(1, capacity.features + 1)), *planar)


def random_table(random, capacity, features):
    """The parameters that choose one of the tables that `capacity` has. Only rules go with a threshold."""
    kind = pick(random, *(kind for kind in capacity.tables if kind != "cells" or features <= MAP_FEATURES))
    threshold = pick(random, 0, 0, 1e-9, 0.25, 0.5, 1, random.uniform()) if kind == "rules" else 0
    by_default = HiDUALM(threshold=threshold).checked_settings().table_for(features)
    most = capacity.prototypes
    return {
        "table": pick(random, kind, "auto") if kind == by_default else kind,
        "threshold": threshold,
        "n_prototypes": pick(random, 1, min(2, most), min(32, most), most, int(random.integers(1, most + 1))),
    }


def random_job(random, capacity, most_points=120):
    """A model that `capacity` can run, and data for it."""
    features = random_features(random, capacity)
    stored = min(capacity.points, most_points)
    count = pick(random, int(random.integers(1, 6)), stored, stored + 1, *random.integers(6, 3 * stored, size=5))
    resolution = pick(random, capacity.resolution, int(random.integers(2, capacity.resolution + 1)))
    model = HiDUALM(
        n_clusters=pick(random, None, None, 1, 2, 3, 5, 17, 1000, capacity.clusters + int(random.integers(2))),
        **word_formats(random, capacity),
        ink_bits=capacity.ink_bits,
        resolution=resolution,
        ink_radius=int(random.integers(min(capacity.ink_reach, resolution // 3) + 1)) / resolution,
        ink_shape=pick(random, "gaussian", "triangular", "trapezoidal"),
        **random_table(random, capacity, features),
        outlier_rule=pick(random, "every", "any"),
        divisive_levels=int(random.integers(1, capacity.levels + 1)),
        small_stops_zoom=pick(random, False, True),
        n_neighbors=pick(random, 1, 2, 3, 4, None),
        merge_distance=pick(random, None, None, None, 0, 1e9, *(features * 10 ** random.uniform(-3, -1, 2))),
        merge_levels=pick(random, 0, 1, 2, 4),
        min_cluster_size=pick(random, 0, 0, 2, 4, 9, 10**6),
        max_points=pick(random, stored, stored, stored, int(random.integers(1, stored + 1))),
        capacity=capacity,
        random_state=int(random.integers(2**32)),
    )
    return model, random_points(random, int(count), features)


def random_options(random, features):
    if features > 1 and random.integers(3) == 0:
        return {"point_lanes": pick(random, 2, 4, 8), "bus_words": 0}
    return {
        "architecture": pick(random, "pipelined", "pipelined", "serial"),
        "front_end": pick(random, False, True),
        "gaps": int(random.integers(5)),
    }


def random_core(random):
    features, clusters = pick(random, 1, 2, 3, 4, 5, 9, 22), pick(random, 0, 0, 1, 4, 5, 17)
    return HiDUALMCapacity(
        features=features,
        points=pick(random, 16, 17, 50, 64, 300),
        input_bits=pick(random, 4, 7, 12, 16),
        ink_bits=pick(random, 2, 4, 12, 16),
        resolution=pick(random, 4, 17, 64, 100, 300),
        ink_reach=pick(random, 1, 3, 12),
        levels=pick(random, 1, 2, 3, 5),
        feature_lanes=min(features, 4) * pick(random, 0, 1, 2),
        distance_lanes=pick(random, 1, 1, 2, 4),
        rule_rows=pick(random, 0, 0, 37),
        clusters=clusters,
        prototypes=clusters and clusters + pick(random, 0, 1, 40),
        prototype_lanes=pick(random, 1, 2, 3, 5),
        cell_map=pick(random, True, True, False),
        rules=pick(random, True, True, False),
        **{"bus_words": pick(random, 0, 1, 2, 16)} | random_options(random, features),
    )


# A narrow counter, a small table and coarse heat, so that every status can be reached.
ODD_LATTICE = SCACapacity(
    features=3,
    cells=211,
    input_bits=7,
    temperature_bits=6,
    count_bits=5,
    basins=30,
    clusters=64,
    lanes=4,
    bus_words=2,
    user_bits=2,
)
SERIAL_LATTICE = replace(ODD_LATTICE, architecture="serial", front_end=True, gaps=3)
WIDE_LATTICE = replace(ODD_LATTICE, lanes=8, point_lanes=4, bus_words=0, user_bits=0)


def random_lattice_job(random, capacity, most_cells=300):
    """An SCA model that `capacity` can run, and data for it."""
    features = random_features(random, capacity)
    cells, shape = min(capacity.cells, most_cells), [1] * features
    for axis in random.permutation(features):
        room = cells // math.prod(shape)
        shape[axis] = pick(random, 1, min(2, room), room, *random.integers(1, 2 + int(room**0.5), size=5).clip(1, room))
    stop = "persistence" if capacity.serial else pick(random, "persistence", "persistence", "coverage")
    model = SCA(
        n_clusters=pick(random, *[None] * 3 * (stop == "persistence"), 1, 2, 3, 5, 17, 64),
        **word_formats(random, capacity),
        temperature_bits=capacity.temperature_bits,
        shape=[int(size) for size in shape],
        schedule=pick(random, "synchronous", "stochastic"),
        stop=stop,
        max_steps=pick(random, 0, 1, 7, 40, 255),
        capacity=capacity,
        random_state=int(random.integers(2**32)),
    )
    # The rules change at each step of the full count. A serial core is too slow for the last.
    many = pick(random, *FULL_COUNT_STEPS[: 2 if capacity.serial else None]) - pick(random, 0, 0, 0, 1)
    count = pick(random, 1, 2, *random.integers(3, 200, size=7), *[many] * (1 if capacity.serial else 5))
    return model, random_points(random, int(count), features)


def random_lattice_core(random):
    features = pick(random, 2, int(random.integers(1, 7)))
    options = {"bus_words": pick(random, 0, 1, 8)} | random_options(random, features)
    return SCACapacity(
        features=features,
        cells=pick(random, 4, 17, 64, 300, 5000),
        input_bits=pick(random, 4, 12, 16),
        temperature_bits=pick(random, 4, 8, 14, 16),
        count_bits=pick(random, 4, 24),
        basins=pick(random, 16, 100, 3000),
        clusters=pick(random, 64, 127),
        lanes=max(pick(random, 1, 2, 8, 32), options.get("point_lanes", 1)),
        **options,
    )


def with_steps_and_gaps(model, X):
    """Give some jobs a dither, and some a marker value or stated gaps. Returns the data, which can change."""
    random, features, widths = np.random.default_rng(model.random_state), X.shape[1], np.ptp(X, axis=0)
    if features <= DITHERED_FEATURES and random.integers(3) == 0:
        model.input_step = widths * random.choice([0, 0.02, 0.3, 5], features)
    way = pick(random, "plain", "marker", "stated") if model.samples else "plain"
    if way == "marker":
        X[:: pick(random, 2, 5), random.integers(features)] = pick(random, *SAMPLE_RANGES[model.samples])
    elif way == "stated":
        model.input_range, model.input_gaps = (X.min(axis=0), X.max(axis=0)), []
        for column, values in enumerate(X.T):
            ends = np.unique(random.choice(values, 2 * random.integers(model.capacity.gaps + 1)))
            model.input_gaps += [(column, *gap) for gap in zip(ends[::2], ends[1::2], strict=False)]
    return X


def any_job(random, capacity, **limits):
    model, points = (random_lattice_job if isinstance(capacity, SCACapacity) else random_job)(
        random, capacity, **limits
    )
    return model, with_steps_and_gaps(model, as_samples(model, points))


def agreeing_run(model, X, unseen=()):
    """Run the RTL, and require all that it gives to equal the model's."""
    run = simulate(model, X, predict=unseen)
    model.fit_quietly(X)
    assert run.status == model.status_
    assert run.labels.tolist() == model.labels_.tolist()
    assert [labels.tolist() for labels in run.predictions] == [model.predict(frame).tolist() for frame in unseen]
    assert run.cluster_sizes == model.cluster_sizes_.tolist()
    assert (run.fit and run.fit.table) == (model.table_ if model.status_.fitted else None)
    assert run.matches(model)
    bounds = kind_of(run.capacity).cost.bounds(model.settings_, run.capacity)
    assert (
        run.cycles - run.phase_cycles["predict"] <= bounds.setup + bounds.load_wait + bounds.fit + len(X) * bounds.load
    )
    assert run.phase_cycles["predict"] <= bounds.label_wait + bounds.latency + len(X) * bounds.label
    return run


def random_runs(capacity, seed, count):
    """The statuses that `count` agreeing random jobs ended with."""
    statuses = set()
    for job in range(count):
        random = np.random.default_rng([seed, job])
        model, X = any_job(random, capacity)
        unseen = random.uniform(X.min() - 0.1, X.max() + 0.1, (int(random.integers(1, 70)), X.shape[1]))
        if model.samples:
            unseen = np.clip(np.rint(unseen), *SAMPLE_RANGES[model.samples])
        print(job, end=" ")  # names the job that fails
        statuses.add(agreeing_run(model, X, [unseen]).status)
    return statuses


def blobs_in_noise(points, share, seed):
    """Two blobs, and that share as many points again, scattered thinly around them."""
    random = np.random.default_rng(seed)
    blobs = random.normal(size=(points, 2)) + np.array([[-5, 2], [7, -1]])[np.arange(points) % 2]
    return np.vstack([blobs, random.uniform(-22, 22, (round(share * points), 2))])
