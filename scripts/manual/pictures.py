"""The manual's pictures, as SVG. The ink comes from the model. The timing is to no scale."""

import io
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ...reference import HiDUALM
from ...reference.hidualm.ids import ids_segments, ids_vector
from ...rtl.ip import timing
from ...rtl.ip.timing import lane
from ...rtl.ip.waves import timing_svg


def pictures() -> dict[str, str]:
    """By file name."""
    return {f"{name}.svg": timing_svg(lanes) for name, lanes in _TIMING.items()} | {"ink.svg": _ink_and_cuts()}


_TIMING = {
    "job": timing.job(),
    "stream": timing.stream(),
    "swap": timing.swap(),
    # Colour 3, yellow, writes a memory. Colour 5, blue, only reads it.
    "hidualm-memories": [
        lane("phase", "2...2....2....2....2...", "load", "zoom", "merge", "tabulate", "predict"),
        lane("stored points", "3...5....5....5....z...", "Loader", "Segmenter, Walker", "Lanes, Linkage", "Tabulator"),
        lane("order, spans", "z...3....3....5....z...", "Sorter", "Sorter", "Tabulator"),
        lane("rules", "z...3....3....z....5...", "Segmenter, Walker", "Assignment", "labeller"),
        lane("prototypes, map", "z.............3....5...", "Tabulator", "labeller"),
    ],
    "sca-memories": [
        lane("phase", "2...2...2...........2...", "load", "heat", "flood", "predict"),
        lane("cell's word", "3...3...4.......5.......", "count", "temperature", "basin and key", "label"),
        lane("queue", "z.......4....z..........", "cells, by key"),
        lane("basin's record", "z.......4.4.....z.......", "sums", "the basins that touched"),
        lane("basin's parent", "z.......4.....5....z....", "parent", "label"),
    ],
}


def _ink_and_cuts() -> str:
    """The right cluster hides the valley between the left two until the second level. The first cuts the bar in two."""
    centres = np.repeat([(2, 2), (2, 4.6), (7, 3.3), (4.5, 9)], 200, axis=0)
    deviations = np.repeat([(0.5, 0.4), (0.5, 0.4), (0.5, 0.6), (1.5, 0.3)], 200, axis=0)
    X = np.random.default_rng(0).normal(centres, deviations)
    model = HiDUALM(4, ink_radius=0.25, divisive_levels=2).fit(X)
    bins, ink = model.stored_bins_, model.settings_.ink

    figure = Figure(figsize=(9.5, 3.6), layout="constrained")
    layout: Any = [["top", ".", ".", "."], ["first", "side", "second", "merged"]]
    axes = figure.subplot_mosaic(layout, width_ratios=[4, 1, 4, 4], height_ratios=[1, 4])
    places = np.arange(ink.resolution)
    axes["top"].fill_between(places, ids_vector(bins[:, 0], ink), color="0.3")
    axes["side"].fill_betweenx(places, ids_vector(bins[:, 1], ink), color="0.3")
    for name in ("top", "side"):
        axes[name].set_axis_off()
    axes["top"].sharex(axes["first"])
    axes["side"].sharey(axes["first"])

    first, leaves = model.level_labels_[:2]
    panels = {
        "first": (first, "level 1: cut at the ink's minima"),
        "second": (leaves, f"level 2: {model.n_leaves_} leaves"),
        "merged": (model.labels_, f"merged into {model.n_clusters_} clusters"),
    }
    for name, (labels, caption) in panels.items():
        axes[name].scatter(*bins.T, c=labels, cmap="tab10", vmin=0, vmax=10, s=8, linewidths=0, rasterized=True)
        axes[name].set(xlabel=caption, xticks=[], yticks=[], xlim=places[[0, -1]], ylim=places[[0, -1]])
    for name in ("first", "second"):
        _draw_cuts(axes[name], bins, model, "solid")
    for node in np.unique(first):
        _draw_cuts(axes["second"], bins[first == node], model, "dashed")

    text = io.StringIO()
    with mpl.rc_context({"svg.hashsalt": "inkcell", "svg.fonttype": "none"}):
        figure.savefig(text, format="svg", dpi=110, metadata={"Date": None, "Creator": None})
    return text.getvalue()


def _draw_cuts(axes: Axes, bins: NDArray[np.int16], model: HiDUALM, style: Literal["solid", "dashed"]) -> None:
    """Where the IDS unit cuts these points, drawn across the box that they fill."""
    for feature, lines in enumerate((axes.vlines, axes.hlines)):
        ends = [segment.end + 0.5 for segment in ids_segments(bins[:, feature], model.settings_.ink)[:-1]]
        across = bins[:, 1 - feature]
        lines(ends, across.min(), across.max(), color="black", linestyles=style, linewidth=1)
