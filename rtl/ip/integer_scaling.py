"""A scaling of whole readings as straight pieces, with which a CPU makes the model's words with no floating point.

The model rounds three times on the way to a word, so no one gain and offset gives every word. But its words are a
staircase over the readings. So we find each stair by asking the model, and draw lines through the stairs, beginning
a new line wherever the last would miss one.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...reference.quantiser import Quantiser

LOWEST, HIGHEST = -(2**31), 2**31 - 1  # readings
FRACTION_BITS = 48
# A sum this little above an odd word counts as the even word below. Or each tie would begin a piece.
TIE = 2**20

_EXACT_BITS = 16  # a double holds any difference of readings with so many fraction bits


class Piece(NamedTuple):
    """From `first` up to the next piece, a word is the whole part of start + (reading − first) · gain. See `TIE`."""

    first: int
    saturates: bool
    start: int
    gain: int


class IntegerScaling(NamedTuple):
    """Of one column. With a `period`, the pieces cover only one, into which each reading is first taken."""

    pieces: list[Piece]
    period: int


class _Stair(NamedTuple):
    first: int
    last: int
    word: int
    saturates: bool


def integer_scalings(quantiser: Quantiser) -> list[IntegerScaling]:
    """One for each column; or none, if some column wraps in a way that whole numbers cannot follow.

    >>> (scaling,) = integer_scalings(Quantiser(np.array([-100.0]), np.array([50.0]), bits=4))
    >>> [(piece.first, piece.saturates) for piece in scaling.pieces]
    [(-2147483648, True), (-100, False), (51, True)]
    """
    if not all(_wraps_exactly(low, period) for low, period in zip(quantiser.low, quantiser.periods, strict=True)):
        return []
    return [_scaling(_column(quantiser, column)) for column in range(len(quantiser.low))]


def _wraps_exactly(low: float, period: float) -> bool:
    fits = LOWEST <= low <= HIGHEST - period
    return not period or (fits and period.is_integer() and (low * 2**_EXACT_BITS).is_integer())


def _column(quantiser: Quantiser, column: int) -> Quantiser:
    own = {name: getattr(quantiser, name)[[column]] for name in ("low", "high", "periods")}
    return replace(quantiser, **own, gaps=np.insert(quantiser.gaps_of(column), 0, 0, axis=1))


def _scaling(column: Quantiser) -> IntegerScaling:
    period, width = int(column.periods.item()), column.widths.item()
    first = int(np.ceil(column.low.item())) if period else LOWEST
    stairs = _stairs(column, first, first + period - 1 if period else HIGHEST)
    gain = round((column.full_scale << FRACTION_BITS) / Fraction(width)) if 1 <= width < np.inf else 0
    return IntegerScaling(list(_pieces(stairs, gain)), period)


def _stairs(column: Quantiser, first: int, last: int) -> list[_Stair]:
    """Between two ends of a range or a gap, words never fall. So equal words have no step between them."""

    def outcomes_of(readings: NDArray[np.int64]) -> NDArray[np.int64]:
        rows = readings[:, None].astype(np.float64)
        return column.words(rows)[:, 0].astype(np.int64) << 1 | column.saturates(rows)

    ends = np.floor([first, last, *column.low, *column.high, *column.gaps[:, 1:].ravel()])
    readings = np.unique((ends[:, None] + [-1, 0, 1]).clip(first, last).astype(np.int64))
    outcomes = outcomes_of(readings)
    while len(unsure := np.flatnonzero((np.diff(outcomes) != 0) & (np.diff(readings) > 1)) + 1):
        middles = (readings[unsure - 1] + readings[unsure]) // 2
        readings, outcomes = np.insert(readings, unsure, middles), np.insert(outcomes, unsure, outcomes_of(middles))
    steps = np.flatnonzero(np.diff(outcomes, prepend=-1))
    firsts, (words, flags) = readings[steps], np.divmod(outcomes[steps], 2)
    fields = firsts, np.append(firsts[1:] - 1, last), words, flags.astype(bool)
    return list(map(_Stair, *(field.tolist() for field in fields), strict=True))


def _pieces(stairs: Iterable[_Stair], gain: int) -> Iterator[Piece]:
    """Each piece takes stairs for as long as some start suits them all. A stair too long for `gain` is a level one."""
    piece, starts = None, range(0)
    for stair in stairs:
        if piece:
            suiting = _starts_for(stair, piece)
            shared = range(max(starts.start, suiting.start), min(starts.stop, suiting.stop))
            if shared and stair.saturates == piece.saturates:
                starts = shared
                continue
            yield piece._replace(start=starts.start)
        piece = Piece(stair.first, stair.saturates, 0, gain)
        if not _starts_for(stair, piece):
            piece = piece._replace(gain=0)
        starts = _starts_for(stair, piece)
    if piece:
        yield piece._replace(start=starts.start)


def _starts_for(stair: _Stair, piece: Piece) -> range:
    """Those with which the piece gives the stair's word at both of its ends."""
    return range(
        _least_sum(stair.word) - (stair.first - piece.first) * piece.gain,
        _least_sum(stair.word + 1) - (stair.last - piece.first) * piece.gain,
    )


def _least_sum(word: int) -> int:
    return (word << FRACTION_BITS) + word % 2 * TIE
