"""Each column's input range: the user's, or the data's own with a fence against strays and gaps for far groups."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite

from .errors import InputError
from .gaps import MAX_GAPS, find_gaps, may_have_gaps, stray_rank, thin
from .kernels import Pieces, compiled, in_threads, kernel, tiled

_FENCE_FROM_ROWS = 32
_SAMPLE_ROWS = 4096
_MOST_SORTED = 2**20  # values of a column, in the search for its gaps
_WORD_BITS = 64

NO_GAPS = np.empty((0, 3))


class Ranges(NamedTuple):
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    gaps: NDArray[np.float64] = NO_GAPS  # rows of (column, start, end)
    hold_all: bool = False  # of the values that they were taken from


def checked_range(input_range: Any, columns: int | None = None) -> Ranges:
    """A user's (low, high), each one number or one per column. With no `columns`, it may have any number."""
    try:
        ends = [np.asarray(end, np.float64) for end in input_range]
        low, high = (np.broadcast_to(end, columns or max(end.size for end in ends)).copy() for end in ends)
    except TypeError, ValueError:
        each = f"each of {columns} columns" if columns else "each column"
        raise InputError(f"input_range must be a pair (low, high), each one number or one for {each}") from None
    wrong = np.flatnonzero(~(np.isfinite(low) & np.isfinite(high) & (low <= high)))
    if len(wrong):
        raise InputError(f"input_range must be finite with low ≤ high; column {wrong[0] + 1} is not")
    return Ranges(low, high)


def checked_gaps(input_gaps: Any, ranges: Ranges | None = None) -> NDArray[np.float64]:
    """A user's rows of (column, start, end), in order. They must lie inside `ranges`, if those are known."""
    try:
        gaps = np.array(sorted((float(column), float(start), float(end)) for column, start, end in input_gaps))
    except TypeError, ValueError:
        raise InputError("input_gaps must be a list of (column, start, end)") from None
    columns, starts, ends = (gaps := gaps.reshape(-1, 3)).T
    if not np.isfinite(gaps).all() or (columns % 1).any() or (columns < 0).any() or (starts >= ends).any():
        raise InputError("input_gaps must have columns numbered from 0, and finite starts below their ends")
    if ((np.diff(columns) == 0) & (starts[1:] < ends[:-1])).any() or (columns[MAX_GAPS:] == columns[:-MAX_GAPS]).any():
        raise InputError(f"input_gaps must not overlap, and a column can have at most {MAX_GAPS}")
    if ranges is None:
        return gaps
    for column, start, end in gaps:
        if column >= len(ranges.low) or start < ranges.low[int(column)] or end > ranges.high[int(column)]:
            raise InputError(f"input_gaps must lie inside input_range, and ({column:g}, {start:g}, {end:g}) does not")
    return gaps


def found_range(X: NDArray[Any], most_gaps: int = MAX_GAPS) -> Ranges:
    """Each column's minimum and maximum, drawn in where a few strays would stretch them; and its gaps."""
    sample, rank = sorted_sample(X), stray_rank(len(X)) if len(X) >= _FENCE_FROM_ROWS else 1
    least, inner_low, inner_high, most = _extremes(X, sample, rank)
    reach = np.where(inner_high > inner_low, inner_high / 2 - inner_low / 2, np.inf)
    with np.errstate(over="ignore"):  # a fence at infinity is no fence
        low, high = np.maximum(least, inner_low - reach), np.minimum(most, inner_high + reach)
    fenced, gaps = (low > least) | (high < most), []
    if most_gaps and rank > 1:
        # Few columns need the sort: those that the fence has cut, and those whose sample shows a wide stretch.
        glimpse = np.sort(np.column_stack([inner_low, thin(sample), inner_high]))
        for column in np.flatnonzero(fenced | may_have_gaps(glimpse)):
            ordered = np.sort(X[:: -(-len(X) // _MOST_SORTED) | 1, column].astype(np.float64))
            if found := find_gaps(ordered, most_gaps):
                low[column], high[column], own = found
                gaps += [(column, *gap) for gap in own]
    return Ranges(low, high, checked_gaps(gaps), not gaps and not fenced.any())


def sampled_rows(X: NDArray[Any]) -> NDArray[Any]:
    """A few thousand, evenly spaced."""
    return X[:: _sample_step(X)]


def sorted_sample(X: NDArray[Any]) -> NDArray[np.float64]:
    """[column, value]"""
    sample = np.array(sampled_rows(X).T, np.float64, order="C")
    sample.sort()
    assert_all_finite(sample[:, [0, -1]], input_name="X")
    return sample


def _sample_step(X: NDArray[Any]) -> int:
    return max(1, len(X) // _SAMPLE_ROWS) | 1  # odd, as rows often take turns in twos or fours


def _extremes(X: NDArray[Any], sample: NDArray[np.float64], rank: int) -> NDArray[np.float64]:
    """Four rows: each column's lowest value, its `rank`-th lowest, its `rank`-th highest and its highest.

    The sample gives limits that lie somewhat further in, and one pass gathers the few values beyond them.
    It also finds any NaN or infinity.
    """
    step = _sample_step(X)
    if step == 1:
        return sample[:, [0, rank - 1, -rank, -1]].T
    depth = 3 * rank // (2 * step) + 12
    limits = tiled(sample[:, depth], sample[:, -1 - depth])
    ties, values, sides = zip(*in_threads(X, lambda pieces: _gather(pieces, limits)), strict=True)
    values, features = np.concatenate(values), X.shape[1]
    assert_all_finite(values, input_name="X")
    ties = np.sum(ties, axis=0).reshape(2, -1, features).sum(axis=1)
    extremes = np.empty((4, features))
    for number, tail in enumerate(np.split(*_grouped(values, np.concatenate(sides), 2 * features))):
        side, column = divmod(number, features)
        sign = (1, -1)[side]
        if len(tail) + ties[side, column] < rank:  # the sample was unlike the whole
            tail = sign * X[:, column].astype(np.float64)
        elif len(tail) < rank:
            tail = np.append(tail, np.full(rank - len(tail), sign * limits[side, column]))
        tail.partition(rank - 1)
        extremes[3 * side, column], extremes[1 + side, column] = sign * tail[:rank].min(), sign * tail[rank - 1]
    return extremes


def _gather(
    pieces: Pieces, limits: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.uint16]]:
    """How many values equal each limit, and those outside the limits with their sides."""
    ties = np.zeros(limits.shape, np.int64)
    values, sides = zip(*(_outside(piece, limits, ties) for _, piece in pieces), strict=True)
    return ties, np.concatenate(values), np.concatenate(sides)


def count_outside(X: NDArray[Any], low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.int64]:
    limits = tiled(low, high)

    def count(pieces: Pieces) -> Any:
        return sum(np.bincount(_gather(iter([piece]), limits)[2], minlength=2 * len(low)) for piece in pieces)

    return np.sum(in_threads(X, count), axis=0, dtype=np.int64).reshape(2, -1).sum(axis=0)


@compiled(nogil=True, error_model="numpy")
def _outside(
    piece: NDArray[np.float64], limits: NDArray[np.float64], ties: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.uint16]]:
    """A value that is too low has its column as its side. One that is too high is negated, and its side comes after."""
    flat, features, places = piece.reshape(-1), piece.shape[1], np.empty(piece.size, np.uint32)
    count = _list_outside(flat, limits, ties, places)
    values, sides = np.empty(count), np.empty(count, np.uint16)
    for index, place in enumerate(places[:count]):
        column = place % np.uint32(features)
        high = flat[place] > limits[1, column]
        values[index], sides[index] = flat[place] * (1 - 2 * high), column + features * high
    return values, sides


@kernel()
def _list_outside(
    values: NDArray[np.float64], limits: NDArray[np.float64], ties: NDArray[np.int64], places: NDArray[np.uint32]
) -> int:
    """Returns how many places it filled in. They are few, so a loop with no branch marks them in a word first."""
    first, count, tile = 0, 0, limits.shape[1]
    while first < len(values):
        offset = first % tile
        block = values[first : first + min(_WORD_BITS, tile - offset)]
        low, high, on_low, on_high = limits[0, offset:], limits[1, offset:], ties[0, offset:], ties[1, offset:]
        marks = 0
        for place in range(len(block)):
            value, least, most = block[place], low[place], high[place]
            marks |= (not (value >= least) & (value <= most)) << place  # NaN is outside too
            on_low[place] += value == least
            on_high[place] += value == most
        while marks:
            places[count] = first + trailing_zeros(marks)  # pyright: ignore[reportCallIssue]
            marks &= marks - 1
            count += 1
        first += len(block)
    return count


@compiled()
def _grouped(
    values: NDArray[np.float64], keys: NDArray[np.uint16], groups: int
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The values in the order of their keys, and where one key's give way to the next's."""
    ends, ordered = np.zeros(groups + 1, np.int64), np.empty_like(values)
    for key in keys:
        ends[key + 1] += 1
    ends = np.cumsum(ends)
    for index, key in enumerate(keys):
        ordered[ends[key]] = values[index]
        ends[key] += 1
    return ordered, ends[: groups - 1]
