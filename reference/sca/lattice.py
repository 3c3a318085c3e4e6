"""The lattice: its shape, the cell of each point, and each cell's neighbours."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..extents import Extents, extents_of
from ..kernels import Pieces, compiled, in_threads, kernel, share_rows
from ..quantiser import Quantiser
from ..tables.cell_map import MAX_CELLS, CellMap, locate
from .capacity import SCACapacity
from .settings import Settings

DEFAULT_CELLS = 40_000
CELLS_PER_POINT = 16

_FIRST_ROWS = 2**10  # these usually settle the shape
_CHUNK_ROWS = 2**15
_RECENT_VALUES = 2**11


def choose_shape(
    settings: Settings, data: NDArray[Any], quantiser: Quantiser, core: SCACapacity | None
) -> tuple[int, ...]:
    return given_shape(settings, data.shape[1]) or _grown_shape(data, quantiser, core)


def given_shape(settings: Settings, features: int) -> tuple[int, ...] | None:
    shape = settings.shape
    if shape is None:
        return None
    if isinstance(shape, str):
        shape = math.floor(DEFAULT_CELLS ** (1 / features) + 1e-9)
    shape = (shape,) * features if isinstance(shape, int) else shape
    if len(shape) != features:
        raise InputError(f"shape has {len(shape)} axes, but the data has {features} features")
    if math.prod(shape) > MAX_CELLS:
        raise InputError(f"shape has {math.prod(shape):,} cells; the limit is {MAX_CELLS:,}")
    return shape


def _grown_shape(data: NDArray[Any], quantiser: Quantiser, core: SCACapacity | None) -> tuple[int, ...]:
    """Grow the axes in turn. With more cells than it has values, an axis would cut clusters into slices."""
    budget = min(DEFAULT_CELLS, CELLS_PER_POINT * len(data))
    levels: list[NDArray[np.float64]] = [np.empty(0)] * data.shape[1]
    recent = np.full((data.shape[1], _RECENT_VALUES), np.nan)
    shape = ()
    for points in _scaled_chunks(data, quantiser):
        points = points[_brings_news(points, (_RECENT_VALUES - 1) / quantiser.full_scale, recent)]
        if not len(points):
            continue
        levels = [np.union1d(seen[:budget], column) for seen, column in zip(levels, points.T, strict=True)]
        shape = grow([len(seen) for seen in levels], budget, core)
        if all(cells < len(seen) for cells, seen in zip(shape, levels, strict=True)):
            break  # more values could change nothing
    return shape


@compiled(error_model="numpy")
def _brings_news(points: NDArray[np.float64], factor: float, recent: NDArray[np.float64]) -> NDArray[np.bool_]:
    """False for most rows whose values have all come before. `recent` keeps one value from each part of the range."""
    news = np.zeros(len(points), np.bool_)
    for point in range(len(points)):
        for axis in range(len(recent)):
            value = points[point, axis]
            slot = np.uint32(np.int32(value * factor))
            if recent[axis, slot] != value:
                recent[axis, slot], news[point] = value, True
    return news


def grow(limits: list[int], budget: int, core: SCACapacity | None) -> tuple[int, ...]:
    budget, stride = (min(budget, core.cells), core.stride) if core else (budget, budget)
    shape = [min(2, limit) for limit in limits]
    cells, growing = math.prod(shape), True
    while growing:
        growing = False
        for axis, limit in enumerate(limits):
            if shape[axis] < limit and cells + cells // shape[axis] <= budget:
                grown, slowest = cells + cells // shape[axis], next(size for size in shape if size > 1)
                if math.prod(shape[:axis]) == 1 or grown // slowest <= stride:
                    cells, growing = grown, True
                    shape[axis] += 1
    return tuple(shape)


def _scaled_chunks(data: NDArray[Any], quantiser: Quantiser) -> Iterator[NDArray[np.float64]]:
    edges = [0, *range(_FIRST_ROWS, len(data), _CHUNK_ROWS), len(data)]
    return (quantiser.scale(data[first:stop]) for first, stop in pairwise(edges))


def count_cells(
    data: NDArray[Any], quantiser: Quantiser, shape: tuple[int, ...]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The address of each point's cell, and the number of points in each cell."""
    addresses = np.empty(len(data), np.int64)

    def count(pieces: Pieces) -> NDArray[np.int64]:
        counts = np.zeros(math.prod(shape), np.int64)
        for rows, piece in pieces:
            locate(quantiser.scale(piece), shape, quantiser.bits, addresses[rows])
            _count(addresses[rows], counts)
        return counts

    return addresses, sum(in_threads(data, count), np.zeros(1, np.int64))


def cells_of(data: NDArray[Any], quantiser: Quantiser, shape: tuple[int, ...]) -> NDArray[np.int64]:
    return count_cells(data, quantiser, shape)[0]


def labels_of(addresses: NDArray[np.int64], table: CellMap) -> NDArray[np.int64]:
    """The labels take the addresses' place, which spares the memory."""
    share_rows(addresses, lambda places: [table.look_up(addresses[rows]) for rows in places])
    return addresses


def extents_of_cells(counts: NDArray[np.int64], table: CellMap, quantiser: Quantiser) -> Extents:
    """Where the clusters lie, to within a cell, for when their rows are gone."""
    occupied, cell = np.nonzero(counts), 2 ** (quantiser.bits or 0) / np.array(counts.shape)
    corners, labels = np.transpose(occupied) * cell, table.labels[occupied]
    rounding = 0.5 if quantiser.bits and not quantiser.truncates else 0  # a word stands for readings around it
    low, high = (
        quantiser.unscale((edge - rounding).clip(0, quantiser.full_scale)) for edge in (corners, corners + cell)
    )
    weights = counts[occupied] / np.bincount(labels, counts[occupied])[labels]
    centres = np.zeros((table.n_clusters, counts.ndim))
    np.add.at(centres, labels, (low / 2 + high / 2) * weights[:, None])
    return Extents(centres, extents_of(np.vstack([low, high]), np.tile(labels, 2), table.n_clusters).bounds)


@kernel()
def _count(addresses: NDArray[np.int64], counts: NDArray[np.int64]) -> None:
    for point in range(len(addresses)):
        counts[np.uint64(addresses[point])] += 1


def neighbours(shape: tuple[int, ...]) -> NDArray[np.int32]:
    """[cell, direction]: slowest axis first, minus before plus. Beyond a border is the cell itself.

    >>> neighbours((2, 3))[1]
    array([1, 4, 0, 2], dtype=int32)
    """
    addresses = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
    sides = [
        addresses.take(np.arange(size) + side, axis, mode="clip") for axis, size in enumerate(shape) for side in (-1, 1)
    ]
    return np.stack(sides, axis=-1).reshape(addresses.size, -1)
