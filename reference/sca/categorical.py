"""Categorical columns on a dense lattice. Each has a cell for every category, and no cell has a neighbour along it.

So the lattice falls into *islands*: one for each category, or for each combination if there are several such columns.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..categories import Categories, as_data_frame, column_numbers, find_categories, range_of
from ..errors import InputError
from ..quantiser import Quantiser
from ..scaling import Scaling
from ..tables.cell_map import MAX_CELLS
from .capacity import SCACapacity, side_of, widest_stride
from .lattice import DEFAULT_CELLS, given_shape, grown_shape
from .settings import Settings

_WORDS_PER_CATEGORY = 4  # with so many, no rounding takes a cell's middle word into another cell, or to a mark


def categories_of(X: Any, settings: Settings) -> Categories:
    """Those that the parameters list, or else those that X has."""
    if not settings.categorical:
        return {}
    table = as_data_frame(X)
    columns = column_numbers(settings.categorical, list(table.columns))
    lists = settings.categories or [find_categories(table.iloc[:, column]) for column in columns]
    most = 2**settings.input_bits // _WORDS_PER_CATEGORY
    if settings.fixed and max(map(len, lists)) > most:
        raise InputError(f"with input_bits = {settings.input_bits}, a column can have {most} categories")
    return dict(zip(columns, lists, strict=True))


def scaled_by_category(scaling: Scaling, data: NDArray[Any], categories: Categories) -> Scaling:
    """Whatever was found or given for those columns is replaced."""
    quantiser, columns = scaling.quantiser, list(categories)
    low, high, steps = quantiser.low.copy(), quantiser.high.copy(), scaling.steps.copy()
    for column, own in categories.items():
        (low[column], high[column]), steps[column] = range_of(own), 0
    quantiser = replace(quantiser, low=low, high=high, gaps=quantiser.gaps[~np.isin(quantiser.gaps[:, 0], columns)])
    return Scaling(quantiser, steps, quantiser.count_saturated(data))


def shape_by_category(
    settings: Settings, points: int, quantiser: Quantiser, categories: Categories, core: SCACapacity | None
) -> tuple[int, ...]:
    """The islands share the cells that one lattice would have. What `shape` gives a categorical axis is ignored."""
    features, islands = len(quantiser.low), math.prod(map(len, categories.values()))

    def with_categories(shape: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(len(categories[axis]) if axis in categories else size for axis, size in enumerate(shape))

    cells = max(1, min(DEFAULT_CELLS, core.cells if core else MAX_CELLS) // islands)
    if settings.shape is None:
        constant = [axis in categories for axis in range(features)]  # within an island
        one_island = replace(quantiser, high=np.where(constant, quantiser.low, quantiser.high))
        while True:
            shape = with_categories(grown_shape(-(-points // islands), one_island, None, cells))
            if not core or widest_stride(shape) <= core.stride or cells == 1:
                break
            cells = cells * 7 // 8  # until the core's line buffers hold a stride
    else:
        side = side_of(cells, max(1, features - len(categories))) if settings.shape == "paper" else settings.shape
        shape = with_categories((side,) * features if isinstance(side, int) else side)
    return given_shape(replace(settings, shape=shape), features) or shape  # for its checks


def parted(around: NDArray[np.int32], categories: Categories) -> NDArray[np.int32]:
    """`neighbours`, in place, with a border on both sides of every cell along each categorical axis."""
    for axis in categories:
        around[:, 2 * axis : 2 * axis + 2] = np.arange(len(around))[:, None]
    return around
