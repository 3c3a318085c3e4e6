"""What `max_distance` can be, and what it means for any learner: the range's headroom, and each column's tolerance."""

from dataclasses import replace
from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .quantiser import Quantiser

AUTO = "auto"

Stated = float | tuple[float, ...]  # one distance, or one for each column

_LEAST_HEADROOM = 1 / 16  # of a column's width, at each end
_STRAY_SHARE = 1 / 10_000  # of a normal cluster's fresh points may saturate


def checked_distance(name: str, value: Any) -> str | Stated:
    """`AUTO`, a float, or a tuple of floats."""
    if isinstance(value, str) and value == AUTO:
        return AUTO
    distances = np.asarray(value, object)
    numbers: list[Any] = [each for each in distances.flat if isinstance(each, Real) and not isinstance(each, bool)]
    if distances.ndim > 1 or not 0 < len(numbers) == distances.size or not all(0 < n < np.inf for n in numbers):
        raise InputError(f'{name} must be "{AUTO}", a finite distance above 0, or one for each column, not {value!r}')
    return tuple(map(float, numbers)) if distances.ndim else float(numbers[0])


def per_column(distance: Stated, columns: int) -> NDArray[np.float64]:
    if np.size(distance) not in (1, columns):
        raise InputError(f"max_distance has {np.size(distance)} distances, but the data has {columns} columns")
    return np.broadcast_to(np.asarray(distance, np.float64), columns)


def tolerances(distance: Stated, quantiser: Quantiser) -> NDArray[np.float64]:
    """Each column's distance as a share of its words; infinite where the range is a single value.

    A step is within the distance if the squares of its parts, each over its column's tolerance, add up to 1 or less.
    """
    with np.errstate(divide="ignore", over="ignore"):
        return per_column(distance, len(quantiser.low)) / quantiser.widths


def with_headroom(quantiser: Quantiser, max_distance: str | Stated, rows: int) -> Quantiser:
    """A range that was taken from so many `rows`, widened so that later points of their clusters do not saturate.

    A stated distance is kept free at each end of a column and of its gaps, but no more than the column's width, since
    the clusters would be left too few words. With `AUTO`, the room that gaps leave is enough already.
    """
    widths, largest = quantiser.widths, np.finfo(np.float64).max
    if isinstance(max_distance, str):
        room, gaps = widths * _usual_headroom(rows, len(widths)), quantiser.gaps
    else:
        room = np.minimum(per_column(max_distance, len(widths)), np.where(widths > 0, widths, np.inf))
        gaps = quantiser.gaps + np.outer(room[quantiser.gaps[:, 0].astype(int)], [0, 1, -1])
    with np.errstate(over="ignore"):
        low, high = np.clip([quantiser.low - room, quantiser.high + room], -largest, largest)
    return replace(quantiser, low=low, high=high, gaps=gaps[gaps[:, 1] < gaps[:, 2]])


def _usual_headroom(rows: int, columns: int) -> float:
    """The share of its width by which a normal column's tail goes on past the most extreme of its rows.

    >>> [round(_usual_headroom(rows, columns=2), 2) for rows in (100, 1000, 10_000)]
    [0.37, 0.16, 0.06]
    """
    quantile = NormalDist().inv_cdf
    reached, wanted = max(1.0, -quantile(1 / (rows + 1))), -quantile(_STRAY_SHARE / (2 * columns))
    return max(_LEAST_HEADROOM, (wanted - reached) / (2 * reached))
