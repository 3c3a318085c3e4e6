"""Squared distances from one point to many, in vector instructions."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .kernels import kernel
from .lanes import as_floats, load, pair_products, repeated, store

RUN = (0,) * 16  # lanes: the points that are measured at once

_PAIR, _RUN_OF_PAIRS = (0, 0), RUN * 2
_MIDDLE_WORD = 2**15
_MOST_PAIRS = 128  # of features, whose products with bytes an int32 can sum


class Columns(NamedTuple):
    """Points, laid out for `distances_from`. Either the first field is empty, or the others are."""

    floats: NDArray[np.float64]  # [feature, point]
    pairs: NDArray[np.int16]  # [pair of features, point, first or second]: the words, less `_MIDDLE_WORD`
    norms: NDArray[np.float64]  # ‖point‖², of those
    own: NDArray[np.int16]  # scratch: [upper or lower byte, feature] of the point that is measured from

    @staticmethod
    def of(points: NDArray[np.float64], are_words: bool) -> Columns:
        words = points - _MIDDLE_WORD if are_words else np.empty((0, 0))
        words = np.pad(words, [(0, len(RUN) * are_words), (0, words.shape[1] % 2)])  # a run can pass the last point
        pairs = words.reshape(len(words), words.shape[1] // 2, 2).transpose(1, 0, 2).astype(np.int16, order="C")
        floats = np.empty((0, 0)) if are_words else points.T.copy()
        return Columns(floats, pairs, np.square(words).sum(axis=1), np.empty((2, words.shape[1]), np.int16))


@kernel()
def distances_from(columns: Columns, point: int, first: int, count: int, out: NDArray[np.float64]) -> None:
    """To `count` points from `first` on. `out` must have room for a `RUN` more, in which it may get anything.

    Between words they are exact: ‖a‖² + ‖b‖² − 2 · a · b, with a in two bytes so that no sum overflows.
    """
    floats, pairs, norms, own = columns
    if len(floats):
        squared_distances(floats[:, point], floats, first, out[:count])
        return
    for pair in range(len(pairs)):
        for half in range(2):
            word = pairs[pair, point, half]
            own[0, 2 * pair + half], own[1, 2 * pair + half] = word >> 8, word & 255
    for place in range(0, count, len(RUN)):
        total = load(norms, first + place, RUN) + repeated(norms[point], RUN)
        for start in range(0, len(pairs), _MOST_PAIRS):
            upper = lower = repeated(np.int32(0), RUN)
            for pair in range(start, min(start + _MOST_PAIRS, len(pairs))):
                others = load(pairs, 2 * (pair * pairs.shape[1] + first + place), _RUN_OF_PAIRS)
                upper = upper + pair_products(load(own, 2 * pair, _PAIR), others)
                lower = lower + pair_products(load(own, own.shape[1] + 2 * pair, _PAIR), others)
            total = total + as_floats(upper) * repeated(-2.0 * 256, RUN) + as_floats(lower) * repeated(-2.0, RUN)
        store(out, place, total)


@kernel()
def swap_points(columns: Columns, one: int, other: int) -> None:
    floats, pairs, norms, _ = columns
    for feature in range(len(floats)):
        floats[feature, one], floats[feature, other] = floats[feature, other], floats[feature, one]
    if len(pairs):
        norms[one], norms[other] = norms[other], norms[one]
    for pair in range(len(pairs)):
        for half in range(2):
            pairs[pair, one, half], pairs[pair, other, half] = pairs[pair, other, half], pairs[pair, one, half]


@kernel(fastmath={"contract", "nnan", "nsz"})
def squared_distances(point: NDArray[Any], columns: NDArray[Any], first: int, out: NDArray[Any]) -> None:
    """From a point to those of `columns`, [feature, point], from `first` on. The sums have the type of `out`."""
    number, whole = out.dtype.type, len(point) // 4 * 4
    out[:] = 0
    for feature in range(0, whole, 4):  # four at a time spares most of the loads and stores of `out`
        a, b, c, d = point[feature], point[feature + 1], point[feature + 2], point[feature + 3]
        for index in range(len(out)):
            place, total = np.uint64(first + index), out[index]
            total = _plus_square(total, number(columns[feature, place] - a))
            total = _plus_square(total, number(columns[feature + 1, place] - b))
            total = _plus_square(total, number(columns[feature + 2, place] - c))
            out[index] = _plus_square(total, number(columns[feature + 3, place] - d))
    for feature in range(whole, len(point)):
        column, value = columns[feature, first:], point[feature]
        for index in range(len(out)):
            out[index] = _plus_square(out[index], number(column[index] - value))


@kernel(inline="always")
def _plus_square(total: Any, difference: Any) -> Any:
    return total + difference * difference
