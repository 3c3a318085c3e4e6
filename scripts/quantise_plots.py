"""The plots of `inkcell quantise`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator

from ..sim import ErrorReport, Sweep
from ..sim.quantisation.sweep import Choice, Recommendation, Words
from .algorithms import algorithm_of
from .plots import BLUE, GREY, MOST_MARKS, ORANGE, Plot, new_figure
from .reading.dataset import Dataset
from .scatter import Scatter

ROUNDING_COLOURS = {"nearest": BLUE, "truncate": ORANGE}
_STAR: dict[str, Any] = {"marker": "*", "markersize": 17, "color": "gold", "markeredgecolor": "black", "linestyle": ""}


def quantise_plots(
    data: Dataset, report: ErrorReport, sweep: Sweep, chosen: Recommendation | None, target: float
) -> dict[str, Plot]:
    choice, second_word = chosen and chosen.choice, algorithm_of(sweep.model).second_word
    return {
        "agreement": _agreement(sweep, choice, target),
        "pareto": _pareto(sweep, choice, target),
        "bounds": _bounds(sweep),
        "changed": _changed(data, report),
    } | ({"stage": second_word.plot(data, report.pair)} if second_word else {})


def _agreement(sweep: Sweep, chosen: Choice | None, target: float) -> Plot:
    roundings, inputs, seconds = (sorted(set(axis)) for axis in zip(*(c.words for c in sweep.choices), strict=True))
    scores = {choice.words: choice.ari for choice in sweep.choices}
    grids = [[[scores.get(Words(r, bits, s), np.nan) for bits in inputs] for s in seconds] for r in roundings]
    edges = [-1.0, *(edge for edge in (0.5, 0.9) if edge < target), *([target] if target < 1 else []), 1.0, 2.0]
    colours = (
        ["#b2182b", "#ef8a62", "#fddbc7"][-len(edges) + 2 + (target < 1) :] + ["#92c5de"] * (target < 1) + ["#2166ac"]
    )
    names = [f"below {edges[1]:g}", *(f"{low:g} or more" for low in edges[1:-2]), "identical"]
    figure = new_figure(4.2 if any(seconds) else 2)
    for axes, rounding, grid in zip(
        figure.subplots(1, len(roundings), squeeze=False)[0], roundings, grids, strict=True
    ):
        axes.pcolormesh(grid, cmap=ListedColormap(colours), norm=BoundaryNorm(edges, len(colours)), edgecolors="white")
        axes.set_xticks(np.arange(len(inputs)) + 0.5, inputs)
        axes.set_yticks(np.arange(len(seconds)) + 0.5, [bits or "" for bits in seconds])
        axes.set(
            title=f"rounding = {rounding}", **dict(zip(("xlabel", "ylabel"), sweep.model.word_lengths, strict=False))
        )
        if chosen and chosen.words.rounding == rounding:
            axes.plot(
                inputs.index(chosen.words.input_bits) + 0.5, seconds.index(chosen.words.second_bits) + 0.5, **_STAR
            )
    handles: list[Any] = [Patch(color=colour, label=name) for colour, name in zip(colours, names, strict=True)][::-1]
    handles += [Line2D([], [], label="recommended", **_STAR)] * bool(chosen)
    figure.legend(handles=handles, loc="outside right center", title="ARI against float", frameon=False)
    return Plot.of(
        "agreement", "Blue meets the target. A blue cell is safe only if all above and to its right are.", figure
    )


def _pareto(sweep: Sweep, chosen: Choice | None, target: float) -> Plot:
    costs: dict[str, Callable[[Choice], float]] = {
        "LUTs": lambda choice: choice.cost.luts,
        "block RAMs": lambda choice: choice.cost.brams,
        "DSPs": lambda choice: choice.cost.dsps,
        "cycles": lambda choice: choice.cycles,
    }
    figure = new_figure(3.7)
    for axes, (name, cost) in zip(figure.subplots(1, len(costs), sharey=True), costs.items(), strict=True):
        front = sweep.front(cost)
        axes.plot([*map(cost, sweep.choices)], [1 - c.ari for c in sweep.choices], ".", color=GREY, label="a choice")
        steps = [*map(cost, front)], [1 - sweep.floors[c.words] for c in front]
        axes.step(*steps, "o-", where="post", color=BLUE, markersize=4, label="Pareto front, safe at wider words")
        axes.axhline(1 - target, color=ORANGE, linestyle="--", linewidth=1, label=f"ARI {target:g}")
        if chosen:
            axes.plot(cost(chosen), 1 - chosen.ari, label="recommended", **_STAR)
        axes.set_yscale("symlog", linthresh=1e-3, linscale=0.5)
        axes.set(xlabel=name, ylim=(-3e-4, 1.5))
        axes.set_yticks([0, 1e-3, 1e-2, 1e-1, 1], ["0", "0.001", "0.01", "0.1", "1"])
        axes.xaxis.set(major_locator=MaxNLocator(4, integer=True, min_n_ticks=1), major_formatter=EngFormatter(sep=""))
    figure.axes[0].set_ylabel("error, 1 − ARI")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return Plot.of("pareto", "Lower left is better. The costs are estimates for an ECP5, with no synthesis.", figure)


def _bounds(sweep: Sweep) -> Plot:
    figure = new_figure(3.5)
    second_word = algorithm_of(sweep.model).second_word
    units = ["of full scale", second_word.unit] if second_word else ["of full scale"]
    panels = figure.subplots(1, len(units), squeeze=False)[0]
    for axes, word, unit in zip(panels, sweep.model.word_lengths, units, strict=True):
        for rounding, colour in ROUNDING_COLOURS.items():
            if errors := [error for error in sweep.word_errors if (error.word, error.rounding) == (word, rounding)]:
                bits = [error.bits for error in errors]
                axes.plot(bits, [error.max_error or np.nan for error in errors], "o", color=colour, label=rounding)
                axes.plot(bits, [error.bound or np.nan for error in errors], "_-", color=colour, label="its bound")
        if any(error.bound for error in sweep.word_errors if error.word == word):
            axes.set_yscale("log")
        axes.set(xlabel=word, ylabel=f"largest error, {unit}")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.axes[0].legend(frameon=False)
    return Plot.of(
        "bounds", "Each dot is measured. Its line is the worst case for any data that fills the same bins.", figure
    )


def _changed(data: Dataset, report: ErrorReport) -> Plot:
    model = report.pair.fixed
    scatter = Scatter.of(data, model.quantiser_, model.labels_, MOST_MARKS)
    figure = scatter.figure(model.labels_[rows := scatter.rows], size=(6.4, 4.2))
    scatter.ring(figure.axes[0], np.isin(rows, report.changed))
    sampled = f", on a random {len(rows):,} points" * (len(rows) < len(data.points))
    ending = "Those that float puts elsewhere are ringed." if len(report.changed) else "Float gives the same."
    return Plot.of("changed", f"The fixed-point clusters{sampled}. {ending}", figure)
