"""The cell of a point on a grid whose last axis is the fastest."""

import numpy as np
from numpy.typing import NDArray

from .kernels import kernel


@kernel()
def locate(
    points: NDArray[np.float64],
    sizes: tuple[int, ...],
    factors: tuple[float, ...],
    nudge: float,
    step: float,
    addresses: NDArray[np.int64],
) -> None:
    """On each axis, the cell is ⌊(value · factor + nudge) · step⌋, or the last. Tuples let the loop unroll."""
    values = points.reshape(-1)
    for point in range(len(addresses)):
        address = 0.0
        for axis in range(len(sizes)):
            place = np.floor((values[point * len(sizes) + axis] * factors[axis] + nudge) * step)
            address = address * sizes[axis] + (place if place < sizes[axis] else sizes[axis] - 1)
        addresses[point] = np.int32(address)


@kernel()
def look_up(table: NDArray[np.int64], addresses: NDArray[np.int64]) -> None:
    """Replace each address by its entry."""
    for point in range(len(addresses)):
        addresses[point] = table[np.uint64(addresses[point])]
