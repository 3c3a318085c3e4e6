"""The part of the report that shows the table by which a fit labels. It knows no algorithm."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array

from ..reference import Fit
from ..reference.tables import CellMap, Prototypes, Rules, SparseCells
from ..reference.tables.prototypes import dropped_bits
from ..sim.agreement import Labels
from .plots import LARGEST_ON_AN_AXIS, colours, saved
from .scatter import Scatter

_PIXELS = 400  # of a cell map's picture, each way
_PALE = 0.3


def table_section(scatter: Scatter, fit: Fit, labels: Labels) -> dict[str, Any]:
    """Its sizes, and a picture of it among the points, where two axes can show it."""
    table, quantiser = fit.table, fit.quantiser
    section: dict[str, Any] = {"picture": None, "guarded": table.guarded}
    if isinstance(table, CellMap):
        section["shape"] = table.labels.shape
        if table.features <= 2 and np.abs([quantiser.low, quantiser.high]).max() < LARGEST_ON_AN_AXIS:
            section |= {"picture": _map_picture(scatter, fit, labels), "caption": "The map, in pale colours"}
    elif isinstance(table, Prototypes):
        section["prototypes"] = len(table.labels)
        if table.features > 1:
            section |= {"picture": _prototype_picture(scatter, table, labels), "caption": "The prototypes, as diamonds"}
    elif isinstance(table, Rules):
        section |= {"levels": len(table.levels), "leaves": len(table.leaf_labels)}
        section["prototypes"] = len(table.prototypes.labels)
    elif isinstance(table, SparseCells):
        section |= {"hot_cells": len(table.labels), "guarded": False}  # it has no distance to tell of
    return section


def _map_picture(scatter: Scatter, fit: Fit, labels: Labels) -> str:
    """Each pixel has the label that a point there would get."""
    figure = scatter.figure(labels[scatter.rows])
    axes = figure.axes[0]
    extent = (*axes.get_xlim(), *axes.get_ylim())
    across, up = np.meshgrid(np.linspace(*extent[:2], _PIXELS), np.linspace(*extent[2:], _PIXELS))
    points = np.column_stack([across.ravel(), up.ravel()])[:, : fit.features]
    pixels = fit.label(np.clip(points, fit.quantiser.low, fit.quantiser.high))
    palette = to_rgba_array([*colours(np.arange(pixels.max() + 1)), "white"], _PALE)  # the last is for −1
    axes.imshow(palette[pixels.reshape(across.shape)], origin="lower", extent=extent, aspect="auto", zorder=0)
    return saved(figure, "png")


def _prototype_picture(scatter: Scatter, table: Prototypes, labels: Labels) -> str:
    quantiser, figure = scatter.quantiser, scatter.figure(labels[scatter.rows])
    centres = quantiser.unscale(table.centres * 2 ** dropped_bits(quantiser.bits or 0))
    places = (scatter.placed(column, centres[:, column]) for column in sorted(scatter.columns[:2]))
    figure.axes[0].scatter(*places, s=30, marker="D", c=colours(table.labels), edgecolors="black", linewidths=0.8)
    return saved(figure, "png")
