"""What every kind of table can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels import kernel
from .grid import full_scale_of

UNLABELLED = -1  # the label of a point that belongs to no cluster

_BLOCK_VALUES = 256

Labels = NDArray[np.int64]
Arrays = Mapping[str, NDArray[Any]]


class Table(ABC):
    """All that is needed to label scaled points.

    A table checks itself when it is made, since it may come from a file and its kernels check no index.
    """

    kind: ClassVar[str]
    takes_words: ClassVar[bool] = False  # whether `label` takes words as uint16 too, which is quicker than float64
    guarded: Any = False  # whether it gives −1 to a point that is far from every cluster, or that has a mark

    @property
    @abstractmethod
    def features(self) -> int: ...

    @property
    @abstractmethod
    def n_clusters(self) -> int: ...

    @abstractmethod
    def label(self, points: NDArray[np.float64], input_bits: int | None, labels: Labels) -> None:
        """Fill in `labels`. The points are words of `input_bits`, or with None fractions from 0 to 1."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """The table as a saved fit holds it."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays) -> Self: ...

    def check_words(self, input_bits: int | None) -> None:  # noqa: B027
        """Refuse a word length that the table cannot have been made for. Most tables suit any."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        own, others = self.arrays(), other.arrays()
        return own.keys() == others.keys() and all(np.array_equal(own[name], others[name]) for name in own)


def reject_marked(points: NDArray[Any], input_bits: int | None, labels: Labels) -> None:
    """Give −1 to each point that has a mark of saturation: a value of 0 or of full scale."""
    _reject_marked(points, float(full_scale_of(input_bits)), labels)


@kernel()
def _reject_marked(points: NDArray[Any], top: float, labels: Labels) -> None:
    """Marks are few, so a loop with no branch looks at each block first."""
    values, mark = points.reshape(-1), points.dtype.type(top)
    for first in range(0, len(values), _BLOCK_VALUES):
        block, has_marks = values[first : first + _BLOCK_VALUES], False
        for place in range(len(block)):
            has_marks |= (block[place] == 0) | (block[place] == mark)
        for place in range(len(block) if has_marks else 0):
            if (block[place] == 0) | (block[place] == mark):
                labels[(first + place) // points.shape[1]] = UNLABELLED


def whole_numbers(name: str, values: Any, axes: int | None, low: int, high: int) -> NDArray[np.int64]:
    """A part of a table in the one form that kernels take, or an error that names it. With None, any `axes` will do."""
    array = np.asarray(values)
    if array.size and (array.dtype.kind not in "iub" or array.min() < low or array.max() > high):
        raise InputError(f"{name} must be whole numbers from {low} to {high}")
    if axes not in (None, array.ndim):
        raise InputError(f"{name} must have {axes} axes, not {array.ndim}")
    return np.array(array, np.int64, order="C")
