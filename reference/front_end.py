"""The model of a core's front end, which scales raw 16-bit samples with an offset and a gain."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .kernels import Pieces, in_threads, tiled
from .quantiser import Quantiser

SAMPLE_RANGES = {"signed": (-(2**15), 2**15 - 1), "unsigned": (0, 2**16 - 1)}
GAIN_BITS = 32
MAX_FEATURES = 64  # each has its own registers


def unit_gain(input_bits: int) -> int:
    return 2 ** (GAIN_BITS - input_bits)


@dataclass(frozen=True, eq=False)
class FrontEnd(Quantiser):
    """word = (sample − offset − the gaps below it) · gain / 2^(32 − bits), rounded, and saturated at both ends.

    >>> ranges = Quantiser(np.array([-100.0]), np.array([50.0]), bits=4)
    >>> FrontEnd.covering(ranges, "signed").words(np.array([[-70], [999]])).ravel()
    array([ 3, 15], dtype=uint16)
    """

    samples: str = "signed"

    @classmethod
    def covering(cls, ranges: Quantiser, samples: str) -> "FrontEnd":
        """The front end whose whole-number ranges hold those of `ranges`."""
        low, high = np.clip([np.floor(ranges.low), np.ceil(ranges.high)], *SAMPLE_RANGES[samples])
        columns, starts, ends = ranges.gaps.T
        starts, ends = np.clip([np.ceil(starts), np.floor(ends)], *SAMPLE_RANGES[samples])
        gaps = np.column_stack([columns, starts, ends])[starts < ends]
        return cls(low, high, ranges.bits, ranges.truncates, samples, gaps=gaps)

    @property
    def offsets(self) -> NDArray[np.int64]:
        return self.low.astype(np.int64)

    @property
    def gains(self) -> NDArray[np.int64]:
        """Rounded so that the top of a range lands on full scale. A constant column has none."""
        spans = self.widths.astype(np.int64)
        slack = spans - 1 if self.truncates else spans // 2
        return np.where(spans > 0, (self.full_scale * self._unit + slack) // np.maximum(spans, 1), 0)

    @cached_property
    def _arithmetic(self) -> tuple[NDArray[np.float64], float, bool]:
        # A product has 48 bits, so all of this is exact.
        return tiled(*self._closed_range, 1, self._unit, self.gains), self._half / self._unit, False

    @property
    def _highest_unsaturated(self) -> NDArray[np.float64]:
        """A sample just above its range can still round to full scale, and is then not counted."""
        too_high = self.lowest_readings(np.array([self.full_scale + 1.0]))[0]
        return np.where(self.gains > 0, too_high - 1, np.inf)

    def frame(self, X: NDArray[Any]) -> NDArray[np.uint16]:
        return X.astype(np.int32).astype(np.uint16)

    def lowest_readings(self, scaled: NDArray[np.float64]) -> NDArray[np.float64]:
        products = np.ceil(scaled).astype(np.int64)[:, None] * self._unit - self._half
        return self._opened(self._closed_range[0] - (-products // np.maximum(self.gains, 1)))

    @property
    def _unit(self) -> int:
        return unit_gain(self.full_scale.bit_length())

    @property
    def _half(self) -> int:
        return 0 if self.truncates else self._unit // 2

    def check(self, X: NDArray[Any]) -> None:
        lowest, highest = SAMPLE_RANGES[self.samples]

        def refuse(pieces: Pieces) -> None:
            for _, piece in pieces:
                for row, column in np.argwhere(np.rint(piece).clip(lowest, highest) != piece)[:1]:
                    raise InputError(
                        f"samples={self.samples!r} takes whole numbers from {lowest} to {highest}, "
                        f"but column {column + 1} holds {piece[row, column]:g}"
                    )

        in_threads(X, refuse)
