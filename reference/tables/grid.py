"""The grid whose last bin holds full scale alone: bin = ⌊value · (resolution − 1) / full scale⌋."""

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled

MAX_RESOLUTION = 1024  # keeps the product of a group's primes inside 63 bits


def full_scale_of(input_bits: int | None) -> int:
    """The scaled value of the top of a column's range."""
    return 1 if input_bits is None else 2**input_bits - 1


@compiled()
def grid_terms(full_scale: int) -> tuple[float, float]:
    """A nudge and a reciprocal, which replace the division.

    A rounded reciprocal could put a word that lies on a bin's edge just below it. Half a unit more cannot.
    """
    return 0.5 if full_scale > 1 else 0.0, 1 / full_scale


@compiled(nogil=True)
def grid(points: NDArray[np.float64], resolution: int, full_scale: int) -> NDArray[np.int16]:
    """The bin of every scaled value."""
    nudge, reciprocal = grid_terms(full_scale)
    values = points.reshape(-1)
    bins = np.empty(len(values), np.int16)
    for index in range(len(values)):
        bins[index] = np.int32((values[index] * (resolution - 1) + nudge) * reciprocal)
    return bins.reshape(points.shape)
