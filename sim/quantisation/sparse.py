"""Sparse cells, stage by stage. Only the input is rounded: all that follows it is counting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reference import SCA
from .stage import Pair, Stage, counted, input_stage


def stages(pair: Pair) -> list[Stage]:
    moved = int((_cells(pair.fixed, pair.data) != _cells(pair.floating, pair.data)).sum())
    return [input_stage(pair, pair.fixed.labels_, moved, "cell"), _hot_stage(pair)]


def _cells(model: SCA, data: NDArray[Any]) -> NDArray[np.uint16]:
    return model.axes_.cells_of(model.quantiser_.scale(data), model.quantiser_.bits)


def _hot_stage(pair: Pair) -> Stage:
    got, wanted = ({*map(bytes, model.cells_[model.hot_])} for model in (pair.fixed, pair.floating))
    counts = {"gained": len(got - wanted), "lost": len(wanted - got)}
    finding = f"of float's {counted(len(wanted), 'hot cell')}, {counts['lost']:,} are lost; {counts['gained']:,} gained"
    return Stage("hot cells", got != wanted, finding, counts=counts)
