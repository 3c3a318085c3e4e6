"""The plots of `inkcell quantise`."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator

from ..reference.hidualm.ids import ids_vector
from ..reference.sca.heat import NEVER
from ..sim import ErrorReport, Sweep
from ..sim.quantisation import hidualm, sca
from ..sim.quantisation.stage import Pair
from ..sim.quantisation.sweep import Choice, Recommendation
from .dataset import Dataset
from .plots import Plane, Plot

_BLUE, _ORANGE, _GREY = "#3b6ea5", "#c2410c", "#b6bfcb"
_ROUNDING_COLOURS = {"nearest": _BLUE, "truncate": _ORANGE}
_STAR: dict[str, Any] = {"marker": "*", "markersize": 17, "color": "gold", "markeredgecolor": "black", "linestyle": ""}
_MOST_POINTS = 3000  # each is an element of the SVG
_MOST_VECTORS = 300


def quantise_plots(
    data: Dataset, report: ErrorReport, sweep: Sweep, chosen: Recommendation | None, target: float
) -> dict[str, Plot]:
    choice = chosen and chosen.choice
    return {
        "agreement": _agreement(sweep, choice, target),
        "pareto": _pareto(sweep, choice, target),
        "bounds": _bounds(sweep),
        "stage": (_ids if sweep.model.algorithm == "hidualm" else _hot_steps)(data, report.pair),
        "changed": _changed(data, report),
    }


def _figure(height: float, width: float = 10.5) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def _agreement(sweep: Sweep, chosen: Choice | None, target: float) -> Plot:
    roundings, inputs, seconds = (sorted(set(axis)) for axis in zip(*(c.words for c in sweep.choices), strict=True))
    grids = np.reshape([choice.ari for choice in sweep.choices], (len(roundings), len(inputs), len(seconds)))
    edges = [-1.0, *(edge for edge in (0.5, 0.9) if edge < target), *([target] if target < 1 else []), 1.0, 2.0]
    colours = (
        ["#b2182b", "#ef8a62", "#fddbc7"][-len(edges) + 2 + (target < 1) :] + ["#92c5de"] * (target < 1) + ["#2166ac"]
    )
    names = [f"below {edges[1]:g}", *(f"{low:g} or more" for low in edges[1:-2]), "identical"]
    figure = _figure(4.2)
    for axes, rounding, grid in zip(
        figure.subplots(1, len(roundings), squeeze=False)[0], roundings, grids, strict=True
    ):
        axes.pcolormesh(
            grid.T, cmap=ListedColormap(colours), norm=BoundaryNorm(edges, len(colours)), edgecolors="white"
        )
        axes.set_xticks(np.arange(len(inputs)) + 0.5, inputs)
        axes.set_yticks(np.arange(len(seconds)) + 0.5, seconds)
        axes.set(
            title=f"rounding = {rounding}", **dict(zip(("xlabel", "ylabel"), sweep.model.word_lengths, strict=True))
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
    figure = _figure(3.7)
    for axes, (name, cost) in zip(figure.subplots(1, len(costs), sharey=True), costs.items(), strict=True):
        front = sweep.front(cost)
        axes.plot([*map(cost, sweep.choices)], [1 - c.ari for c in sweep.choices], ".", color=_GREY, label="a choice")
        steps = [*map(cost, front)], [1 - sweep.floors[c.words] for c in front]
        axes.step(*steps, "o-", where="post", color=_BLUE, markersize=4, label="Pareto front, safe at wider words")
        axes.axhline(1 - target, color=_ORANGE, linestyle="--", linewidth=1, label=f"ARI {target:g}")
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
    figure = _figure(3.5)
    for axes, word in zip(figure.subplots(1, 2), sweep.model.word_lengths, strict=True):
        for rounding, colour in _ROUNDING_COLOURS.items():
            if errors := [error for error in sweep.word_errors if (error.word, error.rounding) == (word, rounding)]:
                bits = [error.bits for error in errors]
                axes.plot(bits, [error.max_error or np.nan for error in errors], "o", color=colour, label=rounding)
                axes.plot(bits, [error.bound or np.nan for error in errors], "_-", color=colour, label="its bound")
        if any(error.bound for error in sweep.word_errors if error.word == word):
            axes.set_yscale("log")
        axes.set(xlabel=word, ylabel=f"largest error, {'in drops of ink' if word == 'ink_bits' else 'of full scale'}")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.axes[0].legend(frameon=False)
    return Plot.of(
        "bounds", "Each dot is measured. Its line is the worst case for any data that fills the same bins.", figure
    )


def _ids(data: Dataset, pair: Pair) -> Plot:
    model, (ink, ideal) = pair.fixed, hidualm.inks(pair.fixed)

    def both_cuts(vector: hidualm.Vector) -> tuple[set[int], set[int]]:
        sides = zip((pair.exact, model), (ideal, ink), strict=True)
        exact, fixed = (
            set(hidualm.cuts(side.stored_bins_[vector.members, vector.feature], own)) for side, own in sides
        )
        return exact, fixed

    root = hidualm.Vector(0, np.arange(len(model.stored_bins_)), 0)
    vector = max(
        islice(hidualm.vectors(model), _MOST_VECTORS),
        key=lambda v: len(set.symmetric_difference(*both_cuts(v))),
        default=root,
    )
    exact, fixed = both_cuts(vector)
    figure = _figure(3)
    axes = figure.subplots()
    wanted = ids_vector(pair.exact.stored_bins_[vector.members, vector.feature], ideal)
    axes.fill_between(np.arange(len(wanted)), wanted, step="mid", color=_GREY, linewidth=0, label="float")
    got = ids_vector(model.stored_bins_[vector.members, vector.feature], ink) / ink.table[0]
    axes.step(np.arange(len(got)), got, where="mid", color=_BLUE, label="fixed point")
    for cuts, name, colour in (
        (exact & fixed, "cut in both", "#566273"),
        (fixed - exact, "only in fixed point", _ORANGE),
        (exact - fixed, "only in float", "green"),
    ):
        if cuts:
            style = {"linestyle": ":", "linewidth": 0.8} if cuts <= exact & fixed else {}
            axes.vlines(
                np.array(sorted(cuts)) + 0.5, 0, 1.05 * max(got.max(), wanted.max()), colour, label=name, **style
            )
    axes.set_xlabel(f"bin of {data.columns[vector.feature][:60]}, at zoom level {vector.level + 1}", parse_math=False)
    axes.set(ylabel="drops of ink", ylim=(0, None))
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return Plot.of("ids", "The IDS vector whose cuts differ most." if exact != fixed else "An IDS vector.", figure)


def _hot_steps(data: Dataset, pair: Pair) -> Plot:
    got, wanted = sca.hot_steps(pair.fixed)
    heated = (wanted > 0) & (wanted != NEVER) & (got != NEVER)
    points, cells = np.unique(np.column_stack([wanted, got - wanted])[heated], axis=0, return_counts=True)
    figure = _figure(3)
    axes = figure.subplots()
    axes.axhline(0, color=_GREY, zorder=0)
    stride = 1 + len(cells) // _MOST_POINTS
    axes.scatter(*points[::stride].T, s=4 + 6 * np.log2(cells[::stride]), color=_BLUE, linewidths=0)
    axes.set(xlabel="step at which a cell turns hot in float", ylabel="steps later in fixed point")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return Plot.of("hot-steps", "A larger dot stands for more cells.", figure)


def _changed(data: Dataset, report: ErrorReport) -> Plot:
    rows = np.random.default_rng(0).permutation(len(data.points))[:_MOST_POINTS]
    figure = _figure(4.2, 6.4)
    model = report.pair.fixed
    Plane.of(data, model, rows).draw(figure.subplots(), model.labels_[rows], 6.4, np.isin(rows, report.changed))
    sampled = f", on a random {len(rows):,} points" * (len(rows) < len(data.points))
    ending = "Those that float puts elsewhere are ringed." if len(report.changed) else "Float gives the same."
    return Plot.of("changed", f"The fixed-point clusters{sampled}. {ending}", figure)
