"""A label for each hot cell of a lattice that is too large to list."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, whole_number
from ..kernels import kernel
from .cell_sets import Cells, Neighbours, SortedCells, distinct, lowest_beside
from .table import UNLABELLED, Arrays, Labels, Table, whole_numbers

MAX_AXES = 8
MAX_WORD_BITS = 16
OUTSIDE = 2**16 - 1  # stands for the place, on every axis, of a point that has no cell
CIRCLE_MULTIPLE = 4  # the cells round an axis that wraps: a core's table needs an even number of pairs

_MOST_CLUSTERS = 2**31 - 1

Terms = tuple[float, ...]  # one for each axis


@dataclass(frozen=True, eq=False)
class Axes:
    """How words become cells. On each axis, a word from 1 to `last_words` has the place word >> shift.

    Other words are outside, as are the marks of saturation. On an axis that `wraps`, the last word is a whole period,
    and so is in cell 0.

    >>> Axes(8, np.array([4]), np.array([64]), np.array([True])).cells_of(np.array([[17.0], [64.0], [65.0]]), 8).ravel()
    array([    1,     0, 65535], dtype=uint16)
    """

    input_bits: int
    shifts: NDArray[np.int64]
    last_words: NDArray[np.int64]
    wraps: NDArray[np.bool_]

    def __post_init__(self) -> None:
        bits = whole_number("the axes' word length", self.input_bits, 2, MAX_WORD_BITS)
        object.__setattr__(self, "shifts", whole_numbers("the axes' shifts", self.shifts, 1, 1, bits - 1))
        object.__setattr__(
            self, "last_words", whole_numbers("the axes' last words", self.last_words, 1, 1, 2**bits - 2)
        )
        object.__setattr__(self, "wraps", whole_numbers("the axes' wraps", self.wraps, 1, 0, 1).astype(bool))
        if not 1 <= len(self.shifts) == len(self.last_words) == len(self.wraps) <= MAX_AXES:
            raise InputError(f"sparse cells have 1 to {MAX_AXES} axes, each with a shift, a last word and a wrap")
        if (self.last_words % (CIRCLE_MULTIPLE << self.shifts))[self.wraps].any():
            raise InputError(f"an axis that wraps must have a multiple of {CIRCLE_MULTIPLE} cells")

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The cells on each axis."""
        return (self.last_words >> self.shifts) + ~self.wraps

    @property
    def circles(self) -> NDArray[np.int64]:
        """The cells round each axis that wraps, and else 0."""
        return self.sizes * self.wraps

    @property
    def place_bits(self) -> int:
        """Enough for a place on any axis."""
        return int(self.sizes.max() - 1).bit_length()

    def cells_of(self, points: NDArray[np.float64], input_bits: int | None) -> Cells:
        """The cell of each point. With no `input_bits` they are fractions, and their words are not rounded."""
        word = 1 if input_bits else 2**self.input_bits - 1
        last = self.last_words + (0 if input_bits else 0.5)  # which may have been rounded down
        cells = np.empty(points.shape, np.uint16)
        _locate(points, *(tuple(map(float, row)) for row in (word * 0.5**self.shifts, last / word, self.sizes)), cells)
        return cells


@kernel()
def _locate(points: NDArray[np.float64], factors: Terms, lasts: Terms, sizes: Terms, cells: Cells) -> None:
    """Tuples let the loop over the axes unroll, and the one over the points vectorise."""
    values, places, axes = points.reshape(-1), cells.reshape(-1), len(factors)
    for point in range(len(points)):
        inside = True
        for axis in range(axes):
            inside &= (values[point * axes + axis] > 0) & (values[point * axes + axis] <= lasts[axis])
        for axis in range(axes):
            place = values[point * axes + axis] * factors[axis]
            places[point * axes + axis] = np.int32(place if place < sizes[axis] else 0.0) if inside else OUTSIDE


@dataclass(frozen=True, eq=False)
class SparseCells(Table):
    """A point takes the lowest label among the hot cells that it is in or beside. Any other point gets −1.

    Parameters
    ----------
    axes
        How words become cells.
    cells, labels
        The hot cells, as [cell, axis], and the cluster of each. The table sorts them.

    >>> axes, labels = Axes(8, np.array([4]), np.array([254]), np.array([False])), np.empty(3, np.int64)
    >>> SparseCells(axes, np.array([[2], [9]]), np.array([0, 1])).label(np.array([[20.0], [99.0], [150.0]]), 8, labels)
    >>> labels
    array([ 0, -1,  1])
    """

    kind = "sparse"
    guarded = True

    axes: Axes
    cells: Cells
    labels: Labels

    def __post_init__(self) -> None:
        cells = whole_numbers("the hot cells", self.cells, 2, 0, OUTSIDE - 1).astype(np.uint16)
        labels = whole_numbers("the hot cells' labels", self.labels, 1, 0, _MOST_CLUSTERS - 1)
        if cells.shape != (len(labels), self.features) or (cells >= self.axes.sizes).any():
            raise InputError("each hot cell must lie on the axes, and have a label")
        order = np.lexsort(cells.T[::-1])
        object.__setattr__(self, "cells", cells.take(order, axis=0))
        object.__setattr__(self, "labels", labels[order])
        if not np.diff(cells.T.take(order, axis=1)).any(axis=0).all():
            raise InputError("a hot cell is listed twice")

    @property
    def features(self) -> int:
        return len(self.axes.shifts)

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max(initial=UNLABELLED)) + 1

    def check_words(self, input_bits: int | None) -> None:
        if input_bits not in (None, self.axes.input_bits):
            raise InputError(f"the cells are for words of {self.axes.input_bits} bits, not {input_bits}")

    def label(self, points: NDArray[np.float64], input_bits: int | None, labels: Labels) -> None:
        cells = distinct(self.axes.cells_of(points, input_bits), labels).cells
        # No place is within one of OUTSIDE, so such a point has no neighbour.
        neighbours = Neighbours(SortedCells(cells), self._sorted, self.axes.circles)
        labels[:] = lowest_beside(neighbours, self.labels, len(cells))[labels]

    @cached_property
    def _sorted(self) -> SortedCells:
        return SortedCells(self.cells)

    def arrays(self) -> Arrays:
        axes = self.axes
        return {
            "axis_input_bits": np.array(axes.input_bits),
            "axis_shifts": axes.shifts,
            "axis_last_words": axes.last_words,
            "axis_wraps": axes.wraps,
            "hot_cells": self.cells,
            "hot_labels": self.labels,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        axes = Axes(
            arrays["axis_input_bits"].item(), *(arrays[f"axis_{name}"] for name in ("shifts", "last_words", "wraps"))
        )
        return cls(axes, arrays["hot_cells"], arrays["hot_labels"])
