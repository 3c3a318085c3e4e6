"""A label for each cell of a dense lattice."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels import kernel
from .grid import MAX_RESOLUTION, full_scale_of
from .table import UNLABELLED, Arrays, Labels, Table, reject_marked, whole_numbers

MAX_AXES = 6
MAX_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class CellMap(Table):
    """A point takes the label of its cell.

    Parameters
    ----------
    labels
        In the lattice's shape, with an axis for each feature.
    top_cell
        False: an axis is cut into equal cells, so cell = word · size >> input_bits.
        True: full scale has a cell of its own, so cell = word · (size − 1) // full scale.
    guarded
        Whether a cell can be −1, and a mark of saturation gives −1. If not, every cell has a cluster.

    >>> labels = np.empty(2, np.int64)
    >>> CellMap(np.array([0, 1])).label(np.array([[7.0], [8.0]]), 4, labels)
    >>> labels
    array([0, 1])
    """

    kind = "cells"
    takes_words = True

    labels: Labels
    top_cell: bool = False
    guarded: bool = False

    def __post_init__(self) -> None:
        labels = whole_numbers(
            "a cell map's labels", self.labels, None, UNLABELLED if self.guarded else 0, MAX_CELLS - 1
        )
        if not (1 <= labels.ndim <= MAX_AXES and 1 <= labels.size <= MAX_CELLS):
            raise InputError(f"a cell map has 1 to {MAX_AXES} axes and 1 to {MAX_CELLS:,} cells, not {labels.shape}")
        if self.top_cell and max(labels.shape) > MAX_RESOLUTION:
            raise InputError(f"a map with a top cell has at most {MAX_RESOLUTION} cells on an axis")
        object.__setattr__(self, "labels", labels)

    @property
    def features(self) -> int:
        return self.labels.ndim

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    def label(self, points: NDArray[Any], input_bits: int | None, labels: Labels) -> None:
        locate(points, self.labels.shape, input_bits, labels, self.top_cell)
        self.look_up(labels)
        if self.guarded:
            reject_marked(points, input_bits, labels)

    def look_up(self, addresses: NDArray[np.int64]) -> None:
        """Replace each cell's address by its label."""
        _look_up(self.labels.reshape(-1), addresses)

    def arrays(self) -> Arrays:
        return {"cell_labels": self.labels, "top_cell": np.array(self.top_cell), "guarded": np.array(self.guarded)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["cell_labels"], bool(arrays["top_cell"]), bool(arrays.get("guarded", False)))


def locate(
    points: NDArray[Any],
    shape: tuple[int, ...],
    input_bits: int | None,
    addresses: NDArray[np.int64],
    top_cell: bool = False,
) -> None:
    """Fill in the address of each point's cell. The last axis is the fastest."""
    if input_bits is None:
        _locate_fractions(points, shape, top_cell, addresses)
        return
    # A factor that is rounded up, with twice the word's bits below its point, divides every word exactly.
    divisor = full_scale_of(input_bits) if top_cell else 2**input_bits
    shift = input_bits * (1 + top_cell)
    factors = tuple(-(-(size - top_cell << shift) // divisor) for size in shape)
    _locate_words(np.asarray(points, np.uint16), shape, factors, shift, addresses)


@kernel()
def _locate_words(
    words: NDArray[np.uint16],
    sizes: tuple[int, ...],
    factors: tuple[int, ...],
    shift: int,
    addresses: NDArray[np.int64],
) -> None:
    """Tuples let the loop unroll. The casts show that a product's factors have 32 bits, which a vector can multiply."""
    values = words.reshape(-1)
    for point in range(len(addresses)):
        address = np.uint64(0)
        for axis in range(len(sizes)):
            place = values[point * len(sizes) + axis] * np.uint32(factors[axis]) >> np.uint64(shift)
            address = np.uint32(address) * np.uint32(sizes[axis]) + place
        addresses[point] = address


@kernel()
def _locate_fractions(
    points: NDArray[np.float64], sizes: tuple[int, ...], top_cell: bool, addresses: NDArray[np.int64]
) -> None:
    values = points.reshape(-1)
    for point in range(len(addresses)):
        address = 0.0
        for axis in range(len(sizes)):
            place = np.floor(values[point * len(sizes) + axis] * (sizes[axis] - top_cell))
            address = address * sizes[axis] + (place if place < sizes[axis] else sizes[axis] - 1)
        addresses[point] = np.int32(address)


@kernel()
def _look_up(labels: Labels, addresses: NDArray[np.int64]) -> None:
    for point in range(len(addresses)):
        addresses[point] = labels[np.uint64(addresses[point])]
