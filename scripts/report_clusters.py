"""The parts of a report that show labelled points: their pictures, a table of clusters, and the truth beside them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..reference.extents import Extents
from ..reference.quantiser import Quantiser
from ..sim.agreement import Labels
from ..sim.confusion import RECOVERED_SHARE, Confusion
from .classes import labels_of_classes
from .plots import colours, largest, saved
from .reading.dataset import Dataset
from .reading.values import NO_CLASS, typed
from .records import place_text
from .scatter import Scatter

_NAMED = 20  # clusters in a picture
_BOXED = 300
_LISTED = 200
_MATRIX_CLASSES = 16
_MATRIX_LABELS = 20

type Classes = Sequence[Any] | None  # for which a classifier's labels stand


def views_section(
    scatter: Scatter, labels: Labels, boxes: NDArray[np.float64] | None = None, classes: Classes = None
) -> dict[str, Any]:
    """A picture of each pair of columns. `boxes` are the bounds of every cluster."""
    sizes, shown = np.bincount(labels[labels >= 0]), labels[scatter.rows]
    names, pictures = {label: _name(label, classes) for label in largest(sizes, _NAMED).tolist()}, []
    for pair in scatter.pairs:
        figure = scatter.figure(shown, pair)
        scatter.name(figure.axes[0], pair, shown, names)
        if boxes is not None:
            scatter.box(figure.axes[0], pair, largest(sizes, _BOXED), boxes)
        pictures.append({"caption": scatter.caption(pair), "picture": saved(figure, "png")})
    return {
        "pictures": pictures,
        "points": len(shown),
        "all_points": len(labels),
        "columns": len(scatter.columns),
        "all_columns": len(scatter.data.columns),
        "noise": bool((shown < 0).any()),
        "boxes": 0 if boxes is None else min(len(boxes), _BOXED),
        "jittered": any(map(scatter.jitters, scatter.columns)),
        "clipped": bool(scatter.quantiser.saturates(scatter.data.points[scatter.rows]).any()),
    }


def clusters_section(scatter: Scatter, labels: Labels, extents: Extents, classes: Classes = None) -> dict[str, Any]:
    """The largest clusters, in the columns that the pictures show."""
    data, columns, sizes = scatter.data, sorted(scatter.columns), np.bincount(labels[labels >= 0])
    listed = largest(sizes, _LISTED)
    rows = [
        {
            "name": _name(label, classes),
            "colour": colour,
            "points": int(sizes[label]),
            "places": places(data, scatter.quantiser, columns, extents.centres[label], extents.bounds[label]),
        }
        for label, colour in zip(listed.tolist(), colours(listed), strict=True)
        if label < len(extents.centres)  # a faulty core can give any label
    ]
    names = [data.columns[column] for column in columns]
    return {"columns": names, "rows": rows, "unlisted": int(np.count_nonzero(sizes)) - len(rows)}


def places(data: Dataset, quantiser: Quantiser, columns: Iterable[int], centre: Any, bounds: Any) -> list[list[str]]:
    """For each of these columns, one cluster's centre and its bounds in words, or its category."""

    def place(column: int) -> list[str]:
        if np.isnan(centre[column]):
            return ["", ""]
        if column in data.categories:
            return [str(data.categories[column][round(centre[column])]), ""]
        middle, low, high = (place_text(quantiser, column, each[column]) for each in (centre, *bounds))
        return [middle, f"{low} to {high}"]

    return [*map(place, columns)]


def truth_section(confusion: Confusion, names: list[str], classes: Classes = None) -> dict[str, Any] | None:
    """The confusion matrix, with each class's own label on its diagonal. Of many classes, it has the worst."""
    matches, counts = confusion.matches(), confusion.counts
    if not matches:
        return None
    # Of classes that share a cluster, it is right only for one that has most of its points.
    own = {NO_CLASS: -1} | {known: match.label for known, match in matches.items() if match.of_cluster > 0.5}
    diagonal = {known: match.label for known, match in matches.items()}
    if classes:
        diagonal = dict(enumerate(labels_of_classes(classes, names).tolist()))
        own = {NO_CLASS: -1} | {known: label for known, label in diagonal.items() if label >= 0}
    shares = {known: counts[known][own[known]] / counts[known].total() if known in own else 0 for known in matches}
    worst = sorted(matches, key=lambda known: (matches[known].recovered, shares[known]))[:_MATRIX_CLASSES]
    shown = sorted(worst, key=typed(names).__getitem__) + [NO_CLASS] * (NO_CLASS in counts)

    totals = sum((counts[known] for known in shown), Counter())
    ranked = [diagonal.get(known, -1) for known in shown] + [label for label, _ in totals.most_common()]
    labels = [label for label in dict.fromkeys(ranked) if label >= 0][:_MATRIX_LABELS]
    groups = [(_name(label, classes), [label]) for label in labels]
    groups += [("others", list(totals.keys() - {-1, *labels})), ("−1", [-1] * (-1 in totals))]
    groups = [(name, group) for name, group in groups if group]
    rows = [
        {
            "name": None if known == NO_CLASS else names[known],
            "points": counts[known].total(),
            "share": shares.get(known),
            "recovered": known != NO_CLASS and matches[known].recovered,
            "cells": [(sum(counts[known][label] for label in group), group == [own.get(known)]) for _, group in groups],
        }
        for known in shown
    ]
    header = [name for name, _ in groups]
    return {"header": header, "rows": rows, "unlisted": len(matches) - len(worst), "least": RECOVERED_SHARE}


def recovered_text(summary: dict[str, Any]) -> str:
    return f"{summary['n_recovered']:,} of {summary['n_classes']:,} classes recovered"


def _name(label: int, classes: Classes) -> str:
    return str(classes[label] if classes and label < len(classes) else label)
