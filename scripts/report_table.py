"""The part of the report that shows the table by which a fit labels. It knows no algorithm."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..reference.clusterer import Clusterer
from ..reference.tables import CellMap, Prototypes, Rules, SparseCells
from ..reference.tables.prototypes import dropped_bits
from .plots import LARGEST_ON_AN_AXIS, Plane, colours, saved
from .reading.dataset import Dataset

_SIZE = (6.4, 4.6)  # inches
_PIXELS = 400  # of a cell map's picture, each way
_PALE = 0.3


def table_section(data: Dataset, model: Clusterer, rows: NDArray[np.int64]) -> dict[str, Any]:
    """Its sizes, and a picture over these of the data's points, where two axes can show it."""
    table, pictured = model.table_, np.abs([model.quantiser_.low, model.quantiser_.high]).max() < LARGEST_ON_AN_AXIS
    section: dict[str, Any] = {"picture": None, "guarded": model.max_distance is not None}
    if isinstance(table, CellMap):
        section["shape"] = table.labels.shape
        if pictured and table.features <= 2:
            section |= {"picture": _map_picture(data, model, rows), "caption": "The map, in pale colours."}
    elif isinstance(table, Prototypes):
        section["prototypes"] = len(table.labels)
        if pictured and table.features > 1:
            section |= {"picture": _prototype_picture(data, model, table, rows), "caption": "Prototypes are diamonds."}
    elif isinstance(table, Rules):
        section |= {"levels": len(table.levels), "leaves": len(table.leaf_labels)}
        section["prototypes"] = len(table.prototypes.labels)
    elif isinstance(table, SparseCells):
        section["hot_cells"] = len(table.labels)
    return section


def _scatter(data: Dataset, model: Clusterer, rows: NDArray[np.int64]) -> Figure:
    figure = Figure(figsize=_SIZE, dpi=150, layout="constrained")
    Plane.of(data, model, rows).draw(figure.subplots(), model.labels_[rows], _SIZE[0], None)
    return figure


def _map_picture(data: Dataset, model: Clusterer, rows: NDArray[np.int64]) -> str:
    """Each pixel has the label that a point there would get."""
    figure = _scatter(data, model, rows)
    axes = figure.axes[0]
    extent = (*axes.get_xlim(), *axes.get_ylim())
    across, up = np.meshgrid(np.linspace(*extent[:2], _PIXELS), np.linspace(*extent[2:], _PIXELS))
    points = np.column_stack([across.ravel(), up.ravel()])[:, : len(data.columns)]
    labels = model.freeze().label(np.clip(points, model.quantiser_.low, model.quantiser_.high))
    palette = to_rgba_array([*colours(np.arange(labels.max() + 1)), "white"], _PALE)  # the last is for −1
    axes.imshow(palette[labels.reshape(across.shape)], origin="lower", extent=extent, aspect="auto", zorder=0)
    return saved(figure, "png")


def _prototype_picture(data: Dataset, model: Clusterer, table: Prototypes, rows: NDArray[np.int64]) -> str:
    quantiser, figure = model.quantiser_, _scatter(data, model, rows)
    centres = quantiser.unscale(table.centres * 2 ** dropped_bits(quantiser.bits or 0))
    places = centres if table.features == 2 else Plane.projecting(data, model, centres).xy
    figure.axes[0].scatter(*places.T, s=45, marker="D", c=colours(table.labels), edgecolors="black", linewidths=1)
    return saved(figure, "png")
