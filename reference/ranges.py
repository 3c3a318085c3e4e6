"""Each column's input range: the user's, or the data's own with a fence against strays and gaps for far groups."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .gaps import MAX_GAPS, find_gaps, inner_quantiles, may_have_gaps, stray_rank
from .inputs import refuse_infinite
from .kernels import in_shares
from .tails import lowest_and_highest

_FENCE_FROM_ROWS = 32
_SAMPLE_ROWS = 4096
_MOST_SORTED = 2**20  # values of a column, in the search for its gaps
_SORTED_COLUMNS = 4  # that are worth a thread

NO_GAPS = np.empty((0, 3))


class Ranges(NamedTuple):
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    gaps: NDArray[np.float64] = NO_GAPS  # rows of (column, start, end)
    hold_all: bool = False  # of the values that they were taken from
    sample: NDArray[np.float64] | None = None  # their `sorted_sample`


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
    least, inner_low, inner_high, most = lowest_and_highest(X, sample, _sample_step(X), rank)
    reach = np.where(inner_high > inner_low, inner_high / 2 - inner_low / 2, np.inf)
    with np.errstate(over="ignore"):  # a fence at infinity is no fence
        low, high = np.maximum(least, inner_low - reach), np.minimum(most, inner_high + reach)
    fenced, gaps = (low > least) | (high < most), []
    if most_gaps and rank > 1:
        # Few columns need the sort: those that the fence has cut, and those whose sample shows a wide stretch.
        glimpse = np.sort(np.column_stack([inner_low, inner_quantiles(sample), inner_high]))
        for column in np.flatnonzero(fenced | may_have_gaps(glimpse)):
            ordered = np.sort(X[:: -(-len(X) // _MOST_SORTED) | 1, column].astype(np.float64))
            if found := find_gaps(ordered, most_gaps):
                low[column], high[column], own = found
                gaps += [(column, *gap) for gap in own]
    return Ranges(low, high, checked_gaps(gaps), not gaps and not fenced.any(), sample)


def sampled_rows(X: NDArray[Any]) -> NDArray[Any]:
    """A few thousand, evenly spaced."""
    return X[:: _sample_step(X)]


def sorted_sample(X: NDArray[Any]) -> NDArray[np.float64]:
    """[column, value]"""
    rows = sampled_rows(X)
    sample = np.empty(rows.shape[::-1])

    def sort(columns: range) -> None:
        own = slice(columns.start, columns.stop)
        sample[own] = np.ascontiguousarray(rows[:, own]).T  # gathered first, since the rows lie far apart
        sample[own].sort()

    in_shares(range(len(sample)), _SORTED_COLUMNS, sort)
    refuse_infinite(sample[:, [0, -1]])
    return sample


def _sample_step(X: NDArray[Any]) -> int:
    return max(1, len(X) // _SAMPLE_ROWS) | 1  # odd, as rows often take turns in twos or fours
