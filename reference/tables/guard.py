"""A radius for each prototype, beyond which a point is unknown.

Every column is stretched to its own range, so a distance in words means nothing to a user. A guard has its own
measure: each difference is *weighed* by its feature, and the squares of the results are added.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels import kernel
from .table import UNLABELLED, Labels, whole_numbers

WEIGHT_BITS = 10
MAX_WEIGHT = 2**WEIGHT_BITS - 1
WEIGHED_BITS = 12  # a whole range at the most weight is just below 2^12, whatever the word length
RADIUS_BITS = 32
MAX_RADIUS = 2**RADIUS_BITS - 1


def weighing_shift(word_bits: int) -> int:
    """The bits that the product of a difference and a weight loses. In float, a word has no bits."""
    return word_bits + WEIGHT_BITS - WEIGHED_BITS


@dataclass(frozen=True, eq=False)
class Guard:
    """Both arrays hold integers, or for prototypes in float, floats."""

    weights: NDArray[Any]  # of each feature
    radii: NDArray[Any]  # of each prototype: the highest sum of squares that is still known

    def __post_init__(self) -> None:
        for name, low, high in (("weights", 1, MAX_WEIGHT), ("radii", 0, MAX_RADIUS)):
            values = np.array(getattr(self, name))
            if values.dtype != np.float64:
                values = whole_numbers(f"a guard's {name}", values, 1, low, high)
            elif values.ndim != 1 or not ((values >= low) & (values <= high)).all():
                raise InputError(f"a guard's {name} must be a list of numbers from {low} to {high}")
            object.__setattr__(self, name, values)

    def reject(self, points: NDArray[Any], centres: NDArray[Any], word_bits: int, nearest: Labels) -> None:
        """Replace the number of each point's `nearest` prototype by −1, if the point is beyond its radius.

        The points have the centres' `word_bits`, or 0 in float.
        """
        factors = self.weights * 2.0 ** -weighing_shift(word_bits)
        _reject(points, centres.astype(float), factors, self.radii.astype(float), word_bits > 0, nearest)


def weighed(differences: NDArray[np.float64], weights: Any, word_bits: int) -> NDArray[np.float64]:
    """Fixed point rounds half up.

    >>> weighed(np.array([-15.0, 3.0]), np.array([1023, 10]), word_bits=4)
    array([3836.,    8.])
    """
    products = np.abs(differences) * weights * 2.0 ** -weighing_shift(word_bits)
    return np.floor(products + 0.5) if word_bits else products


@kernel(fastmath={"nnan", "nsz"})
def _reject(
    points: NDArray[Any],
    centres: NDArray[np.float64],
    factors: NDArray[np.float64],
    radii: NDArray[np.float64],
    fixed: bool,
    nearest: Labels,
) -> None:
    for point in range(len(points)):
        prototype, whole, fraction = np.uint64(nearest[point]), 0, 0.0
        for feature in range(len(factors)):
            product = abs(points[point, feature] - centres[prototype, feature]) * factors[feature]
            if fixed:  # integers can be added in any order, and so in vectors
                whole += np.int32(product + 0.5) * np.int32(product + 0.5)
            else:
                fraction += product**2
        if whole + fraction > radii[prototype]:
            nearest[point] = UNLABELLED
