"""Which points of a frame the learner takes, when it takes only one of each bundle."""

import numpy as np
from numpy.typing import NDArray

PHASE_BITS = 16
PHASE_STEP = 40_503  # 2¹⁶ over the golden ratio, so that sources which take turns are all heard, whatever their period


def learnt_rows(points: int, thinning: int) -> slice | NDArray[np.int64]:
    """A phase steps on with each bundle, and its highest bits choose the lane; or the first, if that one is empty.

    >>> learnt_rows(22, thinning=4)
    array([ 0,  6,  8, 15, 17, 20])
    """
    if thinning == 1:
        return slice(None)
    firsts = np.arange(0, points, thinning)
    phases = np.arange(len(firsts)) * PHASE_STEP % 2**PHASE_BITS
    rows = firsts + (phases * thinning >> PHASE_BITS)
    return np.where(rows < points, rows, firsts)
