"""From a cell size in the data's units to a scaling in which every cell is a power of two of words."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite

from ..capacity import next_power_of_two
from ..errors import InputError
from ..front_end import SAMPLE_RANGES, FrontEnd
from ..kernels import Pieces, in_threads, kernel, tiled
from ..quantiser import Quantiser
from ..ranges import Ranges, checked_range
from ..sca.settings import Settings
from ..tables.sparse_cells import CIRCLE_MULTIPLE, Axes

_ROOMY_AXIS = 1024  # the fewest cells of a range that comes from the data. Empty cells cost nothing
_SHORT_OF_THE_END = 0.75  # cells, so that rounding cannot take the top of a range into one cell more
_FINEST = 2.0**-40  # of a reading: a float cannot place the borders of smaller cells
_NUDGE = 2.0**-44  # so that a reading on a border never falls just short of it


class CellScaling(NamedTuple):
    quantiser: Quantiser
    axes: Axes
    ranges: Ranges  # the readings that have cells. The quantiser's own range can go on beyond them


class _Axis(NamedTuple):
    low: float
    high: float
    cell_size: float
    shift: int
    last_word: int


def per_column(name: str, value: Any, features: int) -> NDArray[np.float64]:
    if np.ndim(value) and len(value) != features:
        raise InputError(f"{name} has {len(value)} values, but the data has {features} columns")
    return np.broadcast_to(value or 0.0, features).astype(np.float64)


def choose_cells(data: NDArray[Any], settings: Settings) -> CellScaling:
    """With no `input_range`, this is also the pass that finds any NaN or infinity."""
    features, given = data.shape[1], settings.input_range is not None
    sizes, periods = (per_column(name, getattr(settings, name), features) for name in ("cell_size", "period"))
    ranges = checked_range(settings.input_range, features) if given else _whole_range(data)
    columns = zip(ranges.low.tolist(), ranges.high.tolist(), sizes.tolist(), periods.tolist(), strict=True)
    chosen = [_axis(settings, number, *column) for number, column in enumerate(columns, 1)]
    low, high, sizes, shifts, last_words = map(np.array, zip(*chosen, strict=True))

    top = low + (2**settings.input_bits - 1) * (1 - _NUDGE) * sizes / 2**shifts
    quantiser = Quantiser(low, top, settings.word_bits, settings.truncates, marks_saturation=True, periods=periods)
    if settings.samples and settings.fixed:
        quantiser = FrontEnd.matching(quantiser, settings.samples)
    return CellScaling(quantiser, Axes(settings.input_bits, shifts, last_words, periods > 0), Ranges(low, high))


def widest_range(settings: Settings, features: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The range round zero that takes as many cells as the words and the core allow."""
    sizes, periods = (per_column(name, getattr(settings, name), features) for name in ("cell_size", "period"))
    cells = min(2 ** (settings.input_bits - 2), 2**settings.capacity.place_bits)
    low = np.array([_on_a_sample(low, settings.samples) for low in np.where(periods, 0, -cells // 2 * sizes)])
    return low, low + np.where(periods, periods, (cells - _SHORT_OF_THE_END) * sizes)


def _axis(settings: Settings, column: int, low: float, high: float, size: float, period: float) -> _Axis:
    """`low` and `high` are the given range's, or else the data's."""
    bits, given = settings.input_bits, settings.input_range is not None
    most = 2 ** (bits - 1) - 1  # a cell has two words or more, and full scale is a mark
    if period and not given:
        low = -period / 2 if low < 0 else 0.0
    low = _on_a_sample(low, settings.samples)
    high = low + period if period else max(low, high)
    spanned = high / size - low / size
    if not spanned <= most - 2 or size < _FINEST * max(abs(low), abs(high)):
        raise InputError(
            f"cell_size {size:g} is too fine for {bits}-bit words, which tell {most - 2:,} cells apart: "
            f"column {column} spans {low:g} to {high:g}. Raise cell_size, or narrow input_range"
        )
    if not math.isfinite(4 * most * size + abs(low)):
        raise InputError(f"cell_size {size:g} is too large to compute with")

    if period:
        spanned = CIRCLE_MULTIPLE * math.floor(period / size / CIRCLE_MULTIPLE + 1e-9)
        if not spanned:
            raise InputError(
                f"column {column}'s period, {period:g}, must be at least {CIRCLE_MULTIPLE} times cell_size"
            )
        size = period / spanned
    elif not given:
        core = settings.capacity
        low, high = _with_room(low, high, size, min(most, 2**core.place_bits) if core else most, settings.samples)
        spanned = high / size - low / size
    shift = next(shift for shift in range(bits - 1, 0, -1) if round(spanned * 2**shift) <= 2**bits - 2)
    return _Axis(low, high, size, shift, max(1, round(spanned * 2**shift)))


def _with_room(low: float, high: float, size: float, most: int, samples: str | None) -> tuple[float, float]:
    """A range around these readings, with room for later ones. Its cells begin at multiples of their size."""
    first, last = math.floor(low / size), math.floor(high / size)
    needed = last - first + 2  # rounding can take the highest reading into the next cell
    cells = max(needed, min(most, max(_ROOMY_AXIS, next_power_of_two(2 * needed))))
    start = _on_a_sample((first - (cells - needed) // 2) * size, samples)
    return start, max(high, start + (cells - _SHORT_OF_THE_END) * size)


def _on_a_sample(low: float, samples: str | None) -> float:
    """A front end's range begins at a sample."""
    return float(np.clip(math.floor(low), *SAMPLE_RANGES[samples])) if samples else low


def _whole_range(data: NDArray[Any]) -> Ranges:
    """Strays need no fence here, as they squeeze nothing."""

    def survey(pieces: Pieces) -> NDArray[np.float64]:
        ends = tiled(data[0], data[0], 0)
        for _, piece in pieces:
            _widen(piece.reshape(-1), ends)
        return ends.reshape(3, -1, data.shape[1])

    lows, highs, flaws = np.concatenate(in_threads(data, survey), axis=1)
    if flaws.any():
        assert_all_finite(data, input_name="X")
    return Ranges(lows.min(axis=0), highs.max(axis=0))


@kernel()
def _widen(values: NDArray[np.float64], ends: NDArray[np.float64]) -> None:
    lows, highs, flaws = ends[0], ends[1], ends[2]
    for first in range(0, len(values), len(lows)):
        tile = values[first : first + len(lows)]
        for place in range(len(tile)):
            lows[place] = tile[place] if tile[place] < lows[place] else lows[place]
            highs[place] = tile[place] if tile[place] > highs[place] else highs[place]
            flaws[place] += tile[place] * 0  # NaN, unless the value is finite
