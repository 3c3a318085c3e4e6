"""From readings to input words."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .kernels import kernel, plain, tiled
from .ranges import count_outside
from .tables.grid import full_scale_of

MIN_INPUT_BITS = 4
MAX_INPUT_BITS = 16
INPUT_BITS = range(MIN_INPUT_BITS, MAX_INPUT_BITS + 1)
ROUNDINGS = ("nearest", "truncate")

_LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True, eq=False)
class Quantiser:
    """Maps each column's `low` … `high` onto 0 … `full_scale`; values outside saturate.

    With `bits`, the results are the whole numbers that a core takes. Without, they are
    the unrounded fractions that the float models take.

    >>> Quantiser(np.array([0.0]), np.array([10.0]), bits=4).words(np.array([[2.0], [99.0]])).ravel()
    array([ 3, 15], dtype=uint16)
    """

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    bits: int | None
    truncates: bool = False

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            np.array_equal(getattr(self, entry.name), getattr(other, entry.name)) for entry in fields(self)
        )

    @property
    def full_scale(self) -> int:
        return full_scale_of(self.bits)

    def scale(self, X: NDArray[Any]) -> NDArray[np.float64]:
        """Scaled points. Words come as float64, which holds them and their distances exactly."""
        scaled = np.empty(X.shape)
        _scale(plain(X).reshape(-1), *self._arithmetic, scaled.reshape(-1))
        return scaled

    @cached_property
    def _arithmetic(self) -> tuple[NDArray[np.float64], float, bool]:
        """Each column's terms; what is added before the fraction is dropped, or NaN; and whether ties go to even."""
        # Halving first keeps a range such as ±1e308 finite.
        shrink = np.where(self.high / 2 - self.low / 2 > _LARGEST / 4, 0.5, 1.0)
        span = self.high * shrink - self.low * shrink
        terms = tiled(self.low, self.high, shrink, np.where(span == 0, 1, span), self.full_scale)
        return terms, np.nan if self.bits is None else 0.0, not self.truncates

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

    def check(self, X: NDArray[Any]) -> None:
        """Refuse readings that cannot be scaled. Any finite one can."""

    def count_saturated(self, X: NDArray[Any]) -> NDArray[np.int64]:
        """How many values of each column lie outside its range."""
        return count_outside(X, self.low, self.high)


@kernel()
def _scale(
    values: NDArray[np.float64], terms: NDArray[np.float64], bias: float, to_even: bool, scaled: NDArray[np.float64]
) -> None:
    low, high, shrink, span, factor = terms[0], terms[1], terms[2], terms[3], terms[4]
    for first in range(0, len(values), len(low)):
        tile, results = values[first : first + len(low)], scaled[first:]
        for place in range(len(tile)):
            value = tile[place] if tile[place] > low[place] else low[place]
            value = value if value < high[place] else high[place]
            value = (value * shrink[place] - low[place] * shrink[place]) / span[place] * factor[place]
            results[place] = value if np.isnan(bias) else np.rint(value) if to_even else np.floor(value + bias)
