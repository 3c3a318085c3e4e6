"""The part of the report that shows sparse cells."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from ..reference import SCA
from .console import Listing
from .plots import LARGEST_ON_AN_AXIS, Plane, colours, column_pairs, saved, shown_rows
from .reading.dataset import Dataset

_MOST_BOXES = 300
_VIEW = (4.8, 3.6)  # inches


def sections(data: Dataset, model: SCA) -> dict[str, Any]:
    noise, hot = model.cell_labels_ < 0, model.hot_
    kinds = {"hot": hot, "beside a hot cell": ~hot & ~noise, "noise": noise}
    counts: list[list[object]] = [[kind, f"{of.sum():,}", f"{model.counts_[of].sum():,}"] for kind, of in kinds.items()]
    if outside := len(data.points) - model.counts_.sum():
        counts.append(["outside the range", "", f"{outside:,}"])
    pictured = np.abs([model.quantiser_.low, model.quantiser_.high]).max() < LARGEST_ON_AN_AXIS
    return {
        "min_points": model.settings_.min_points,
        "cell_counts": Listing("", ["occupied cells that are", "cells", "points"], counts),
        "axes": _axes(data, model),
        "views": [_view(data, model, pair) for pair in column_pairs(model)] if pictured else [],
        "boxes": min(model.n_clusters_, _MOST_BOXES),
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


def _view(data: Dataset, model: SCA, pair: tuple[int, int]) -> dict[str, str]:
    """The points in two columns, with the bounds of the largest clusters' records."""
    rows, figure = shown_rows(data), Figure(figsize=_VIEW, dpi=150, layout="constrained")
    plane, records, quantiser = Plane.of_columns(data, model, rows, pair), model.records_, model.quantiser_
    plane.draw(figure.subplots(), model.labels_[rows], _VIEW[0], None)

    def spans(column: int, low: float, high: float) -> list[tuple[float, float]]:
        start = quantiser.low[column]
        return [(low, high)] if low <= high else [(start, high), (low, start + quantiser.periods[column])]

    bounds, boxes, labels = records.in_units(quantiser).bounds, [], []
    for label in np.argsort(-records.counts, kind="stable")[:_MOST_BOXES]:
        for (left, right), (bottom, top) in product(*(spans(column, *bounds[label, :, column]) for column in pair)):
            boxes.append([(left, bottom), (right, bottom), (right, top), (left, top)])
            labels.append(label)
    edges = colours(np.array(labels, np.int64)).tolist()
    figure.axes[0].add_collection(PolyCollection(boxes, facecolors="none", edgecolors=edges, linewidths=0.6))
    figure.axes[0].autoscale_view()
    return {"name": f"{plane.axes[1]} against {plane.axes[0]}", "picture": saved(figure, "png")}
