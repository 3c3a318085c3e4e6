"""The logarithm that both cores use to compare scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

LOG_FRACTION_BITS = 8
OCTAVE = 2**LOG_FRACTION_BITS


def logarithm(values: Any, fixed: bool = True) -> NDArray[np.float64]:
    """OCTAVE · log₂, straight between powers of two; with `fixed`, rounded down.

    >>> logarithm([1, 2, 3])
    array([  0., 256., 384.])
    """
    mantissa, exponent = np.frexp(np.asarray(values, np.float64))
    result = (exponent + 2 * mantissa - 2) * OCTAVE
    return np.floor(result) if fixed else result


def weighted_drops(logs: NDArray[np.float64], extra_weight: int = 0) -> NDArray[np.float64]:
    """The fall after each rank of descending scores, times the rank's bit length and `extra_weight`.

    Chance spaces high ranks closely, so a fall there means more.
    """
    return -np.diff(logs) * (np.frexp(np.arange(1, len(logs)))[1] + extra_weight)
