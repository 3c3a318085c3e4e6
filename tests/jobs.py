"""Seeded random cores, parameters and awkward data."""

import warnings

from inkcell.reference import HiDUALM, HiDUALMCapacity
from sklearn.exceptions import ConvergenceWarning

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


def random_job(random, capacity, most_points=120):
    """A model that `capacity` can run, and data for it."""
    features = pick(random, capacity.features, int(random.integers(1, capacity.features + 1)))
    stored = min(capacity.points, most_points)
    count = pick(random, int(random.integers(1, 6)), stored, stored + 1, *random.integers(6, 3 * stored, size=5))
    resolution = pick(random, capacity.resolution, int(random.integers(2, capacity.resolution + 1)))
    model = HiDUALM(
        n_clusters=pick(random, None, None, 1, 2, 3, 5, 17, 1000),
        input_bits=capacity.input_bits,
        ink_bits=capacity.ink_bits,
        resolution=resolution,
        ink_radius=int(random.integers(min(capacity.ink_reach, resolution // 3) + 1)) / resolution,
        ink_shape=pick(random, "gaussian", "triangular", "trapezoidal"),
        threshold=pick(random, 0, 0, 0, 1e-9, 0.25, 0.5, 1, random.uniform()),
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


def random_core(random):
    features = pick(random, 1, 2, 3, 4, 5, 9, 22)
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
        bus_words=pick(random, 0, 1, 2, 16),
        rule_rows=pick(random, 0, 0, 37),
    )


def fit_quietly(model, points):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(points)
