"""The part of the report that shows sparse cells."""

from typing import Any

from ..reference import SCA
from .console import Listing
from .reading.dataset import Dataset


def sections(data: Dataset, model: SCA) -> dict[str, Any]:
    noise, hot = model.cell_labels_ < 0, model.hot_
    kinds = {"hot": hot, "beside a hot cell": ~hot & ~noise, "noise": noise}
    counts: list[list[object]] = [[kind, f"{of.sum():,}", f"{model.counts_[of].sum():,}"] for kind, of in kinds.items()]
    if outside := len(data.points) - model.counts_.sum():
        counts.append(["outside the range", "", f"{outside:,}"])
    return {
        "min_points": model.settings_.min_points,
        "cell_counts": Listing("", ["occupied cells that are", "cells", "points"], counts),
        "axes": _axes(data, model),
    }


def _axes(data: Dataset, model: SCA) -> Listing:
    quantiser, ranges, words = model.quantiser_, model.range_, 2**model.axes_.shifts
    sizes = quantiser.widths / quantiser.full_scale * words
    rows: list[list[object]] = [
        [name, f"{size:.6g}", f"{low:.6g} to {high:.6g}" + ", wraps" * bool(period), f"{count:,}"]
        for name, size, low, high, period, count in zip(
            data.columns, sizes, ranges.low, ranges.high, quantiser.periods, words, strict=True
        )
    ]
    return Listing("", ["column", "cell size", "range", "words in a cell"], rows)
