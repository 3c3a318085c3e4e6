"""The two-dimensional IDS plane: ink, the narrow path and the spread. These are the paper's equations 1 to 3.

A plane has a column for each bin of one input, and `ROWS` rows. A *drop* is a weight at one cell, and its ink spreads
over `reach` cells each way. Every function here takes any number of planes at once, as [..., bin, row].
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ROW_BITS = 6
ROWS = 2**ROW_BITS
DROP_BITS = 6  # a whole drop weighs 2⁶
PATH_FRACTION_BITS = 10  # of a row
PATH_RULES = ("mean", "median", "maximum")

Floats = NDArray[np.float64]


class Reading(NamedTuple):
    """What a plane shows in each column. One that has no ink is all zeros."""

    inked: NDArray[np.bool_]
    path: Floats  # a row and its fraction
    spread: NDArray[np.int64]  # rows from the lowest that is darker than the threshold to the highest, or 0


def _triangle(centres: int, cells: NDArray[np.int64], reach: int) -> Floats:
    """[centre, cell]: the ink that a drop leaves along one axis."""
    return np.maximum(reach + 1.0 - abs(np.arange(centres)[:, None] - cells), 0)


def _across_columns(drops: Floats, reach: int) -> Floats:
    bins = drops.shape[-2]
    return _triangle(bins, np.arange(bins), reach) @ drops


def rows_with_margins(reach: int) -> NDArray[np.int64]:
    """Ink that runs over the top or the bottom is kept, or it would pull paths towards the middle."""
    return np.arange(-reach, ROWS + reach)


def darkness(drops: Floats, reach: int) -> Floats:
    """Of every cell, in the `rows_with_margins`. A drop's ink is the product of a triangle along each axis."""
    return _across_columns(drops, reach) @ _triangle(ROWS, rows_with_margins(reach), reach)


def drop_darkness(reach: int) -> int:
    """At the centre of a whole drop."""
    return 2**DROP_BITS * (reach + 1) ** 2


def read_plane(drops: Floats, reach: int, rule: str = "mean", threshold: float = 0, fixed: bool = True) -> Reading:
    """What the `IDSPlane` block gives for these drops. Of equal rows, the median and the maximum are the highest.

    >>> drops = np.zeros((3, ROWS))
    >>> drops[0, [10, 20]] = 48, 16
    >>> read_plane(drops, reach=1)
    Reading(inked=array([ True,  True, False]), path=array([12.5, 12.5,  0. ]), spread=array([13, 13,  0]))
    """
    ink, rows = darkness(drops, reach), rows_with_margins(reach)
    total, downwards, dark = ink.sum(axis=-1), ink[..., ::-1], ink > threshold
    spread = np.where(dark.any(axis=-1), len(rows) - dark.argmax(axis=-1) - dark[..., ::-1].argmax(axis=-1), 0)
    if rule == "mean":
        path = _mean_row(_across_columns(drops, reach), fixed)
    elif rule == "median":
        path = rows[-1] - (2 * downwards.cumsum(axis=-1) >= total[..., None]).argmax(axis=-1)
    else:
        path = rows[-1] - downwards.argmax(axis=-1)
    return Reading(total > 0, np.where(total > 0, path, 0.0), spread)


def _mean_row(columns: Floats, fixed: bool) -> Floats:
    """Ink is symmetrical, so a mean need not wait for it to spread across the rows. The sums are then smaller."""
    moment, total = columns @ np.arange(ROWS), np.maximum(columns.sum(axis=-1), 1)
    return moment * 2**PATH_FRACTION_BITS // total / 2**PATH_FRACTION_BITS if fixed else moment / total
