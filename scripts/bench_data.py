"""The data of `inkcell bench`. Each suite makes one set at a time, as they are large."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import pdist
from sklearn.datasets import make_moons

_APART = 9  # standard deviations between any two centres, so that the classes can be told apart

_OBJECTS = 100
_SIZES = ((4.3, 1.8, 1.5), (5.5, 2.0, 2.3), (1.7, 0.5, 1.6), (0.5, 0.5, 1.8))  # metres: car, van, cyclist, walker
_PLOTS, _PLOT = 12, 8.0  # on a side of the square round the sensor, and metres on a side of each
_RANGING_ERROR = 0.02  # metres
_STRAYS = 0.01  # of the returns


class Workload(NamedTuple):
    name: str
    X: Any
    classes: NDArray[np.int64]

    @property
    def k(self) -> int:
        return int(self.classes.max()) + 1

    def varied(self, how: str, X: Any) -> Workload:
        return Workload(f"{self.name}, {how}", X, self.classes)


def blobs(rows: int, features: int, k: int, shares: list[float] | None = None) -> Workload:
    random, reach = np.random.default_rng(0), 10.0
    while pdist(centres := random.uniform(-reach, reach, (k, features))).min() < _APART:
        reach *= 1.01
    classes, X = random.choice(k, rows, p=shares), random.standard_normal((rows, features))
    X += centres[classes]
    return Workload(f"{rows:,} × {features}, {k} blobs", X, classes)


def moons(rows: int) -> Workload:
    return Workload(f"{rows:,} × 2, moons", *make_moons(rows, noise=0.05, random_state=0))


def lidar_frame(rows: int) -> Workload:
    """One turn of a sensor at the origin, in metres, with the ground taken out. Strays have no class.

    Each object is a box on a plot of its own. Returns come from the two sides that face the sensor, and thin out
    with distance.
    """
    random, strays, half = np.random.default_rng(0), round(_STRAYS * rows), _PLOTS * _PLOT / 2
    plots = (np.indices((_PLOTS, _PLOTS)).reshape(2, -1).T + 0.5) * _PLOT - half
    places = random.permutation(plots @ [1, 1j])[:_OBJECTS]  # on the ground, as complex numbers
    headings = np.exp(2j * np.pi * random.random(_OBJECTS))
    sizes = np.array(_SIZES)[random.integers(len(_SIZES), size=_OBJECTS)]

    returns = sizes[:, 1::-1] * sizes[:, 2:] / np.abs(places)[:, None]  # [object, its end or its flank]
    faces = random.choice(returns.size, rows - strays, p=returns.ravel() / returns.sum())
    objects, axes = np.divmod(faces, 2)
    sensor = -places / headings  # as each object sees it
    facing = np.sign(np.column_stack([sensor.real, sensor.imag]))
    within = random.uniform(-1, 1, (len(faces), 3))
    within[np.arange(len(faces)), axes] = facing[objects, axes]
    along, across, up = (within * sizes[objects] / 2).T
    ground = places[objects] + (along + 1j * across) * headings[objects]
    X = np.column_stack([ground.real, ground.imag, up + sizes[objects, 2] / 2])

    X = np.vstack([random.normal(X, _RANGING_ERROR), random.uniform([-half, -half, 0], [half, half, 4], (strays, 3))])
    sweep = np.argsort(np.arctan2(X[:, 1], X[:, 0]))
    return Workload(f"{rows:,} × 3, {_OBJECTS} objects", X[sweep], np.append(objects, np.full(strays, -1))[sweep])


def overlapping(separate: Workload) -> Workload:
    return separate.varied("overlapping", separate.X + np.random.default_rng(1).normal(0, 4, separate.X.shape))


def _peers(rows: int) -> Iterator[Workload]:
    yield blobs(rows, 2, 4)
    yield moons(rows)
    yield blobs(rows * 5 // 4, 4, 5)
    yield blobs(rows, 16, 8)
    yield overlapping(blobs(rows, 16, 8))


def _wide(rows: int) -> Iterator[Workload]:
    yield moons(1000)
    yield blobs(2000, 500, 4)
    yield blobs(rows // 10, 128, 10)
    yield blobs(rows, 3, 100)
    skewed = blobs(rows, 2, 3, [0.9, 0.09, 0.01])
    yield skewed.varied("90 : 9 : 1", skewed.X)
    plain = blobs(rows, 3, 5)
    yield plain.varied("whole numbers", np.rint(plain.X))
    yield plain.varied("float32", plain.X.astype(np.float32))
    yield plain.varied("a DataFrame", pd.DataFrame(plain.X))
    yield overlapping(blobs(rows, 8, 4))


def _scaling(rows: int) -> Iterator[Workload]:
    for count in (rows // 10, rows, rows * 10):
        yield blobs(count, 2, 4)


SUITES = {"peers": _peers, "wide": _wide, "scaling": _scaling}
