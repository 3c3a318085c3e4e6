"""The part of the report that shows ALM's planes and passes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..reference import ALM
from ..reference.alm.passes import MIDDLE_ROW, drops_of, rows_of
from ..reference.alm.plane import darkness, rows_with_margins
from .plots import BLUE, GREY, LARGEST_ON_AN_AXIS, ORANGE, plain, saved, shown_rows
from .reading.dataset import Dataset

_MOST_INPUTS = 10
_MOST_PLANES = 16  # in all
_PLANE = (3.3, 2.5)  # inches
_VIEW = (4.8, 3.4)


def sections(data: Dataset, model: ALM) -> dict[str, Any]:
    table, ends = model.table_, [*model.quantiser_.low, *model.quantiser_.high, *model.output_range_]
    values = {"planes": len(table.paths), "partitions": table.partitions, "passes": len(model.errors_) - 1}
    if np.abs(ends).max() > LARGEST_ON_AN_AXIS:
        return values | {"inputs": [], "views": []}
    inputs = range(min(table.features, _MOST_INPUTS))
    return values | {
        "inputs": [
            {"name": data.columns[own], "planes": _planes(data, model, own, _MOST_PLANES // len(inputs))}
            for own in inputs
        ],
        "views": [_fit_view(data, model), _pass_view(data, model)],
    }


def _axes(size: tuple[float, float], across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=size, dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.set_xlabel(plain(across), parse_math=False, fontsize=8)
    axes.set_ylabel(plain(up), parse_math=False, fontsize=8)
    axes.tick_params(labelsize=7)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _planes(data: Dataset, model: ALM, own: int, most: int) -> list[dict[str, str]]:
    """A few of one input's planes, as the first pass draws them."""
    first, table, quantiser, outputs = model.first_pass(), model.table_, model.quantiser_, model.output_quantiser_
    reach, (rows, height) = model.settings_.reach_for(table.features), rows_of(first.residuals, fixed=True)
    drops = drops_of(table, own, model.stored_points_, rows, model.settings_)
    level = model.stored_targets_[0] - first.residuals[0]

    def in_units(words: NDArray[Any]) -> NDArray[np.float64]:
        return outputs.unscale(words[:, None])[:, 0]

    across = np.linspace(quantiser.low[own], quantiser.high[own], table.resolution)
    up, pictures = in_units(level + (rows_with_margins(reach) - MIDDLE_ROW) * height), []
    for plane in np.unique(np.linspace(0, len(drops) - 1, most).round().astype(int)):
        figure, axes = _axes(_PLANE, data.columns[own], str(data.target_name))
        number, ink = table.first_planes[own] + plane, darkness(drops[plane], reach)
        axes.pcolormesh(across, up, np.sqrt(ink.T), cmap="Greys", vmin=0, vmax=1.3 * np.sqrt(ink.max()) or 1)
        dark = np.ma.masked_where(ink <= model.settings_.least_darkness(table.features), np.tile(up, (len(ink), 1)))
        for edge in (dark.min(axis=1), dark.max(axis=1)):
            axes.plot(across, edge, color=BLUE, linewidth=0.7)
        axes.plot(across, np.where(ink.any(axis=1), in_units(first.table.paths[number]), np.nan), color=ORANGE)
        if np.ptp(up):
            axes.set_ylim(*in_units(np.array([0, outputs.full_scale])))
        pictures.append({"caption": _where(data, model, own, plane), "picture": saved(figure, "png")})
    return pictures


def _where(data: Dataset, model: ALM, own: int, plane: int) -> str:
    """At which values of the other inputs a plane's partitions peak."""
    quantiser, counts = model.quantiser_, model.table_.partitions
    others = [axis for axis, count in enumerate(counts) if axis != own and count > 1]
    chosen = np.unravel_index(plane, [1, *(counts[axis] for axis in others)])[1:]
    peaks = [
        f"{data.columns[axis]} ≈ {np.linspace(quantiser.low[axis], quantiser.high[axis], counts[axis])[place]:.4g}"
        for axis, place in zip(others, chosen, strict=True)
    ]
    return ", ".join(peaks) or "all points"


def _fit_view(data: Dataset, model: ALM) -> dict[str, str]:
    assert data.targets is not None
    rows = shown_rows(np.zeros(len(data.points), np.int64))
    figure, axes = _axes(_VIEW, "output", f"{data.target_name} − output")
    outputs = model.freeze().decode(model.labels_[rows])
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.scatter(outputs, data.targets[rows] - outputs, s=4, color=BLUE, linewidths=0)
    return {"caption": "What is left unexplained", "picture": saved(figure, "png")}


def _pass_view(data: Dataset, model: ALM) -> dict[str, str]:
    figure, axes = _axes(_VIEW, "passes", f"RMS error in {data.target_name}")
    axes.plot(model.errors_, "o-", color=BLUE, markersize=3)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if model.errors_.all():
        axes.set_yscale("log")
    return {"caption": "The stored points' error, pass by pass", "picture": saved(figure, "png")}
