"""The model of a core's front end, which scales raw 16-bit samples with an offset and a gain."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .quantiser import Quantiser

SAMPLE_RANGES = {"signed": (-(2**15), 2**15 - 1), "unsigned": (0, 2**16 - 1)}
GAIN_BITS = 32
MAX_FEATURES = 64  # each has its own registers


def unit_gain(input_bits: int) -> int:
    return 2 ** (GAIN_BITS - input_bits)


@dataclass(frozen=True, eq=False)
class FrontEnd(Quantiser):
    """word = (sample − offset) · gain / 2^(32 − bits), rounded, and saturated at both ends.

    >>> ranges = Quantiser.fit(np.array([[-100.0], [50.0]]), bits=4)
    >>> FrontEnd.covering(ranges, "signed").words(np.array([[-70], [999]])).ravel()
    array([ 3, 15], dtype=uint16)
    """

    samples: str = "signed"

    @classmethod
    def covering(cls, ranges: Quantiser, samples: str) -> "FrontEnd":
        """The front end whose whole-number ranges hold those of `ranges`."""
        low, high = np.clip([np.floor(ranges.low), np.ceil(ranges.high)], *SAMPLE_RANGES[samples])
        return cls(low, high, ranges.bits, ranges.truncates, samples)

    @property
    def offsets(self) -> NDArray[np.int64]:
        return self.low.astype(np.int64)

    @property
    def gains(self) -> NDArray[np.int64]:
        """Rounded so that the top of a range lands on full scale. A constant column has none."""
        spans = (self.high - self.low).astype(np.int64)
        slack = spans - 1 if self.truncates else spans // 2
        return np.where(spans > 0, (self.full_scale * self._unit + slack) // np.maximum(spans, 1), 0)

    def scale(self, X: NDArray[Any]) -> NDArray[np.float64]:
        return np.clip(self._unclipped(X), 0, self.full_scale).astype(np.float64)

    def count_saturated(self, X: NDArray[Any]) -> NDArray[np.int64]:
        return ((self.low > X) | (self._unclipped(X) > self.full_scale)).sum(axis=0)

    def frame(self, X: NDArray[Any]) -> NDArray[np.uint16]:
        return self._whole(X).astype(np.uint16)

    def lowest_readings(self, scaled: NDArray[np.float64]) -> NDArray[np.float64]:
        products = np.ceil(scaled).astype(np.int64)[:, None] * self._unit - self._half
        return self.low - (-products // np.maximum(self.gains, 1))

    @property
    def _unit(self) -> int:
        return unit_gain(self.full_scale.bit_length())

    @property
    def _half(self) -> int:
        return 0 if self.truncates else self._unit // 2

    def _unclipped(self, X: NDArray[Any]) -> NDArray[np.int64]:
        return ((self._whole(X) - self.offsets) * self.gains + self._half) // self._unit

    def _whole(self, X: NDArray[Any]) -> NDArray[np.int64]:
        lowest, highest = SAMPLE_RANGES[self.samples]
        whole = np.clip(X, lowest, highest).astype(np.int64)
        for row, column in np.argwhere(whole != X)[:1]:
            raise InputError(
                f"samples={self.samples!r} takes whole numbers from {lowest} to {highest}, "
                f"but column {column + 1} holds {X[row, column]:g}"
            )
        return whole
