"""Between a regressor's values and the words that a core takes as targets and gives as outputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .inputs import checked_rows
from .quantiser import Quantiser
from .ranges import checked_range
from .tables.paths import output_bits_of

MAX_TARGET = 1e100  # so that sums of squared errors stay finite

_ROOM = 0.25  # of the targets' range, at each end


def checked_output_range(name: str, ends: Any) -> tuple[float, float]:
    try:
        ranges = checked_range(ends, 1)
    except InputError:
        raise InputError(f"{name} must be two finite numbers with low ≤ high, not {ends!r}") from None
    return ranges.low.item(), ranges.high.item()


def checked_targets(y: Any) -> NDArray[np.float64]:
    values = checked_rows(np.ma.reshape(y, (-1, 1)))[:, 0].astype(np.float64)
    if abs(values).max() > MAX_TARGET:
        raise InputError(f"a target is beyond ±{MAX_TARGET:g}")
    return values


def found_output_range(values: NDArray[np.float64]) -> tuple[float, float]:
    """That of the values, with some room: samples seldom fall on a function's extremes."""
    low, high = values.min().item(), values.max().item()
    room = _ROOM * (high - low)
    return low - room, high + room


def output_quantiser(output_range: tuple[float, float], inputs: Quantiser) -> Quantiser:
    """It has one column, and rounds as that of the `inputs` does."""
    low, high = np.array(output_range)[:, None]
    return Quantiser(low, high, inputs.bits and output_bits_of(inputs.bits), inputs.truncates)


def values_of(words: NDArray[Any], quantiser: Quantiser) -> NDArray[np.float64]:
    """A core that has no answer gives −1, which becomes NaN."""
    return np.where(words < 0, np.nan, quantiser.unscale(words[:, None])[:, 0])
