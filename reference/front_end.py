"""The model of a core's front end, which scales raw 16-bit samples with an offset and a gain."""

from dataclasses import dataclass, fields, replace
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

    `low` and the gaps are whole samples. `high` only sets the gain, so it may be a fraction, or beyond any sample.
    A front end keeps `periods` for others to read, but does not wrap: such a column saturates like any other.

    >>> ranges = Quantiser(np.array([-100.0]), np.array([50.0]), bits=4)
    >>> FrontEnd.covering(ranges, "signed").words(np.array([[-70], [999]])).ravel()
    array([ 3, 15], dtype=uint16)
    """

    samples: str = "signed"

    @classmethod
    def covering(cls, ranges: Quantiser, samples: str) -> FrontEnd:
        """The front end whose whole-number ranges hold those of `ranges`."""
        low, high = np.clip([np.floor(ranges.low), np.ceil(ranges.high)], *SAMPLE_RANGES[samples])
        columns, starts, ends = ranges.gaps.T
        starts, ends = np.clip([np.ceil(starts), np.floor(ends)], *SAMPLE_RANGES[samples])
        gaps = np.column_stack([columns, starts, ends])[starts < ends]
        return cls.matching(replace(ranges, low=low, high=high, gaps=gaps), samples)

    @classmethod
    def matching(cls, ranges: Quantiser, samples: str) -> FrontEnd:
        """The front end with the very ranges of `ranges`, and so with the same words per sample."""
        lowest, highest = SAMPLE_RANGES[samples]
        starts = np.append(ranges.low, ranges.gaps[:, 1:])
        if (np.rint(starts).clip(lowest, highest) != starts).any() or ((ranges.widths > 0) & (ranges.widths < 1)).any():
            raise InputError(
                f"with samples={samples!r}, a range starts at a whole number from {lowest} to {highest}, "
                "as do its gaps, and spans a sample or more"
            )
        return cls(**{entry.name: getattr(ranges, entry.name) for entry in fields(Quantiser)}, samples=samples)

    @property
    def offsets(self) -> NDArray[np.int64]:
        return self.low.astype(np.int64)

    @property
    def gains(self) -> NDArray[np.int64]:
        """Rounded so that the top of a range lands on full scale.

        A constant column has none, unless it marks: only a gain can take a higher sample past full scale.
        """
        exact = self.full_scale * self._unit / np.maximum(self.widths, 1)
        gains = np.ceil(exact) if self.truncates else np.floor(exact + 0.5)
        return np.where((self.widths > 0) | self.marks_saturation, gains, 0).astype(np.int64)

    @cached_property
    def _wrapping(self) -> list[int]:
        return []

    @cached_property
    def _arithmetic(self) -> tuple[NDArray[np.float64], float, bool]:
        # A product has 48 bits, so all of this is exact.
        low, high = self._closed_range
        return tiled(low, np.maximum(high, low + 1), 1, self._unit, self.gains), self._half / self._unit, False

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
