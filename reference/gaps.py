"""Finds the empty stretches of a column that would squeeze everything else, so that the scaling can skip them.

A column's values fall into *spans*. The *bulk* is made of those that the column's quantiles show, so that
strays cannot hide them. A *rare group* is a tight group of values that lies beyond the bulk's reach. Between two
spans some room is kept, and the rest is a *gap*, which takes up no words.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_GAPS = 4  # in one column

_QUANTILES = 256
_WIDE = 2  # a stretch is wide if it is this many times all that is left without the wide ones
_FEWEST_RARE = 3  # values in a rare group
_RARE_SHARE = 8  # a rare group holds one in this many of the values beyond the bulk, or more
_MARGIN_SHARE = 32  # the first and the last span are widened outwards to this share of the room, if they are narrower
_ROOM_OVER_INNER = 3  # room between spans is this many times the widest stretch inside the bulk, or more

Values = NDArray[np.float64]


class Spans(NamedTuple):
    lows: Values
    highs: Values


def stray_rank(count: int) -> int:
    """Fewer values than this, at either end of a column, may be strays."""
    return max(8, count // _QUANTILES)


def inner_quantiles(ordered: Values) -> Values:
    """Some 256 to 512 evenly spaced values along the last axis, without the strays at its ends."""
    count = ordered.shape[-1]
    first, last = stray_rank(count) - 1, count - stray_rank(count)
    return ordered[..., np.append(np.arange(first, last, max(1, count // _QUANTILES)), last)]


def may_have_gaps(quantiles: Values) -> NDArray[np.bool_]:
    """A quick look at each [column, sorted value]. It misses no wide stretch."""
    stretches = np.sort(np.diff(quantiles / 2))
    return _WIDE * stretches[:, :-MAX_GAPS].sum(axis=1) < stretches[:, -1]


def _wide_stretches(quantiles: Values, most: int) -> NDArray[np.int64]:
    """The places in these sorted values after which a wide stretch begins: as many as qualify, up to `most`.

    >>> _wide_stretches(np.array([0.0, 1, 2, 50, 51, 9000]), most=4)
    array([2, 4])
    """
    stretches = np.diff(quantiles / 2)  # halved, so that none overflows
    widest_first = np.argsort(-stretches, kind="stable")
    for count in range(min(most, len(stretches)), 0, -1):
        if 0 < _WIDE * stretches[widest_first[count:]].sum() < stretches[widest_first[count - 1]]:
            return np.sort(widest_first[:count])
    return widest_first[:0]


def find_gaps(ordered: Values, most: int) -> tuple[float, float, Values] | None:
    """A sorted column's range, and its gaps as rows of (start, end); or None if its fence will do."""
    quantiles = inner_quantiles(ordered)
    cuts = _wide_stretches(quantiles, most)
    inner = Spans(quantiles[np.append(0, cuts + 1)], quantiles[np.append(cuts, -1)])
    reach = float((inner.highs / 2 - inner.lows / 2).sum())
    if not reach or not math.isfinite(float(ordered[-1]) - float(ordered[0])):
        return None

    # As in the plain fence, each span of the bulk takes in the values within half the bulk's width.
    firsts, stops = np.searchsorted(ordered, inner.lows - reach), np.searchsorted(ordered, inner.highs + reach, "right")
    beyond = np.concatenate([ordered[a:b] for a, b in zip([0, *stops], [*firsts, len(ordered)], strict=True)])
    rare = _rare_groups(beyond, reach, most - len(cuts))
    lows, highs = np.sort([*ordered[firsts], *rare.lows]), np.sort([*ordered[stops - 1], *rare.highs])

    # Spans must stay further apart than anything inside them, and a wider stretch must stay the wider.
    stretches = lows[1:] - highs[:-1]
    widest_inside = np.delete(np.diff(quantiles), cuts).max()
    room = max((highs - lows).sum() / (2 * np.sqrt(max(len(stretches), 1))), _ROOM_OVER_INNER * widest_inside)
    too_wide = stretches > _WIDE * room
    if not too_wide.any() and not len(rare.lows):
        return None
    kept = room * (1.5 - 0.5 * stretches[too_wide].min(initial=np.inf) / stretches[too_wide])
    gaps = np.column_stack([highs[:-1][too_wide] + kept / 2, lows[1:][too_wide] - kept / 2])

    # At the very end of the range, a marker value would look like the strays that saturate there.
    margin = room / _MARGIN_SHARE
    with np.errstate(over="ignore"):
        low, high = np.nan_to_num([min(lows[0], highs[0] - margin), max(highs[-1], lows[-1] + margin)])
    return low, high, gaps


def _rare_groups(beyond: Values, reach: float, most: int) -> Spans:
    """The `most` fullest. Strays that are scattered make none: their groups are too small, or too wide."""
    firsts = np.flatnonzero(np.diff(beyond, prepend=-np.inf) > reach)
    sizes = np.diff(firsts, append=len(beyond))
    lows, highs = beyond[firsts], beyond[firsts + sizes - 1]
    tight = (sizes >= max(_FEWEST_RARE, len(beyond) / _RARE_SHARE)) & (highs - lows <= _WIDE * reach)
    fullest = [group for group in np.argsort(-sizes, kind="stable") if tight[group]][:most]
    return Spans(lows[fullest], highs[fullest])
