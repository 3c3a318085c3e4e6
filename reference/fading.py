"""How counts fade from one frame to the next."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

MEMORY_BITS = 8  # `memory` is in 256ths
PHASE_STEP = 159  # near 256 over the golden ratio, so that the phases of successive turns spread evenly


def faded(counts: NDArray[np.int64], memory: int, turns: ArrayLike) -> NDArray[np.int64]:
    """Each count times `memory`, rounded up or down by its turn, so that on average nothing is lost to rounding.

    A cell's turn is the number of the fit plus a number of its own. So lone points do not all vanish in one frame.

    >>> faded(np.ones(8, np.int64), 192, np.arange(8))
    array([0, 1, 0, 1, 1, 0, 1, 1])
    """
    return (counts * memory + np.asarray(turns, np.int64) * PHASE_STEP % 2**MEMORY_BITS) >> MEMORY_BITS
