"""From readings to input words: a fenced range for each column, then rounding."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from .errors import InputError

MIN_INPUT_BITS = 4
MAX_INPUT_BITS = 16
INPUT_BITS = range(MIN_INPUT_BITS, MAX_INPUT_BITS + 1)
ROUNDINGS = ("nearest", "truncate")

_FENCE_FROM_ROWS = 32
_LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True, eq=False)
class Quantiser:
    """Maps each column's `low` … `high` onto 0 … `full_scale`; values outside saturate.

    With `bits`, the results are the whole numbers that a core takes. Without, they are
    the unrounded fractions that the float models take.

    >>> Quantiser.fit(np.array([[0.0], [10.0]]), bits=4).words(np.array([[2.0], [99.0]])).ravel()
    array([ 3, 15], dtype=uint16)
    """

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    bits: int | None
    truncates: bool = False

    @staticmethod
    def fit(X: NDArray[Any], bits: int | None, input_range: Any = None, truncates: bool = False) -> "Quantiser":
        """Take the range from `input_range`, a (low, high) pair, or else from the data."""
        low, high = fenced_range(X) if input_range is None else checked_range(input_range, X.shape[1])
        return Quantiser(low, high, bits, truncates)

    @property
    def full_scale(self) -> int:
        return 1 if self.bits is None else 2**self.bits - 1

    def scale(self, X: NDArray[Any]) -> NDArray[np.float64]:
        """Scaled points. Words come as float64, which holds them and their distances exactly."""
        # Halving first keeps a range such as ±1e308 finite.
        shrink = np.where(self.high / 2 - self.low / 2 > _LARGEST / 4, 0.5, 1.0)
        span = self.high * shrink - self.low * shrink
        span[span == 0] = 1
        rounded = self.bits is not None
        return _scale(X, self.low, self.high, shrink, span, float(self.full_scale), rounded, self.truncates)

    def words(self, X: NDArray[Any]) -> NDArray[np.uint16]:
        return self.scale(X).astype(np.uint16)

    def frame(self, X: NDArray[Any]) -> NDArray[np.uint16]:
        """What goes on the core's bus."""
        return self.words(X)

    def lowest_readings(self, scaled: NDArray[np.float64]) -> NDArray[np.float64]:
        """The reading of each [value, column] from which the scaled value is reached."""
        if self.bits is not None:
            scaled = np.maximum(np.ceil(scaled) - (0 if self.truncates else 0.5), 0)
        return self.unscale(scaled[:, None])

    def unscale(self, scaled: NDArray[Any], column: int | slice = slice(None)) -> NDArray[np.float64]:
        """The readings that scaled values stand for."""
        fraction = scaled / self.full_scale
        return self.low[column] * (1 - fraction) + self.high[column] * fraction

    def count_saturated(self, X: NDArray[Any]) -> NDArray[np.int64]:
        """How many values of each column lie outside its range."""
        return _count_outside(X, self.low, self.high)


def checked_range(input_range: Any, columns: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A user's (low, high), each one number or one per column, as two arrays."""
    try:
        low, high = (np.broadcast_to(np.asarray(end, np.float64), columns).copy() for end in input_range)
    except (TypeError, ValueError):
        raise InputError(
            f"input_range must be a pair (low, high), each one number or one for each of {columns} columns"
        ) from None
    wrong = np.flatnonzero(~(np.isfinite(low) & np.isfinite(high) & (low <= high)))
    if len(wrong):
        raise InputError(f"input_range must be finite with low ≤ high; column {wrong[0] + 1} is not")
    return low, high


def fenced_range(X: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each column's minimum and maximum, drawn in where a few strays would stretch them."""
    if len(X) < _FENCE_FROM_ROWS:
        return X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
    lowest, highest = _tails(X, max(8, len(X) // 256))
    inner_low, inner_high = lowest.max(axis=1), highest.min(axis=1)
    reach = np.where(inner_high > inner_low, inner_high / 2 - inner_low / 2, np.inf)
    with np.errstate(over="ignore"):  # a fence at infinity is no fence
        return (
            np.maximum(lowest.min(axis=1), inner_low - reach),
            np.minimum(highest.max(axis=1), inner_high + reach),
        )


def _tails(X: NDArray[Any], length: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each column's `length` lowest and highest values, in one pass and with no copy of X."""
    # The high tails are kept negated, so that both kinds are "the lowest so far".
    tails = np.full((2, X.shape[1], 2 * length + 256), np.inf)
    row = 0
    while row < len(X):
        row = _gather_tails(X, row, tails, length)
        tails.partition(length - 1, axis=2)
    return tails[0, :, :length], -tails[1, :, :length]


@njit(cache=True)
def _gather_tails(X: NDArray[Any], row: int, tails: NDArray[np.float64], length: int) -> int:
    """Append the values that beat a tail's worst, until one tail is full. Returns the next row."""
    below, above = tails[0, :, length - 1].copy(), -tails[1, :, length - 1]
    used = np.full((2, X.shape[1]), length)
    fullest = 0
    while row < len(X) and fullest < tails.shape[2]:
        for column in range(X.shape[1]):
            value = X[row, column]
            if value < below[column]:
                tails[0, column, used[0, column]] = value
                used[0, column] += 1
                fullest = max(fullest, used[0, column])
            if value > above[column]:
                tails[1, column, used[1, column]] = -value
                used[1, column] += 1
                fullest = max(fullest, used[1, column])
        row += 1
    return row


@njit(cache=True, error_model="numpy")
def _scale(
    X: NDArray[Any],
    low: NDArray[np.float64],
    high: NDArray[np.float64],
    shrink: NDArray[np.float64],
    span: NDArray[np.float64],
    full_scale: float,
    rounded: bool,
    truncates: bool,
) -> NDArray[np.float64]:
    scaled = np.empty(X.shape)
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            value = min(max(np.float64(X[row, column]), low[column]), high[column])
            value = (value * shrink[column] - low[column] * shrink[column]) / span[column] * full_scale
            scaled[row, column] = (np.floor(value) if truncates else np.rint(value)) if rounded else value
    return scaled


@njit(cache=True)
def _count_outside(X: NDArray[Any], low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.int64]:
    counts = np.zeros(X.shape[1], np.int64)
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            if not low[column] <= X[row, column] <= high[column]:
                counts[column] += 1
    return counts
