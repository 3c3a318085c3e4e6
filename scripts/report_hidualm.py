"""The parts of the reports that show HiDUALM's IDS vectors, levels and leaves."""

from itertools import islice
from typing import Any

import numpy as np

from ..reference import HiDUALM
from ..reference.hidualm.ids import ids_segments, ids_vector
from ..reference.tables.primes import max_partitions, prime_table
from ..sim.quantisation import hidualm as errors
from ..sim.quantisation.stage import Pair
from .plots import BLUE, GREY, ORANGE, Plot, new_figure, plain, saved
from .reading.dataset import Dataset
from .scatter import Scatter

_RULES = 20
_LEVEL = (3.6, 2.9)  # inches
_MOST_VECTORS = 300  # that are searched for one to plot


def sections(data: Dataset, model: HiDUALM) -> dict[str, Any]:
    stored = Scatter.of(data, model.quantiser_, model.labels_).at(model.stored_indices_)
    return {
        "vectors": _vectors(data, model, model.core_capacity().group_features),
        "levels": [
            {"name": name, "clusters": level.max() + 1, "picture": saved(stored.figure(level, size=_LEVEL), "png")}
            for name, level in zip(_level_names(model), model.level_labels_, strict=True)
        ],
        "rules": [(rule.support, str(rule)) for rule in model.describe_leaves(data.columns, most=_RULES)],
    }


def _level_names(model: HiDUALM) -> list[str]:
    divisive = model.settings_.divisive_levels
    merges = range(len(model.level_labels_) - divisive)
    return [f"Zoom level {level + 1}" for level in range(divisive)] + [f"Merge step {step + 1}" for step in merges]


def _vectors(data: Dataset, model: HiDUALM, group_features: int) -> list[dict[str, Any]]:
    """Each feature's IDS vector at the first level, on a canvas of 0 … 100 both ways."""
    ink = model.settings_.ink
    primes, width = prime_table(group_features, max_partitions(ink.resolution)), 100 / ink.resolution
    vectors = []
    for feature, (name, bins) in enumerate(zip(data.columns, model.stored_bins_.T, strict=True)):
        darkness, spare_primes = ids_vector(bins, ink), iter(primes[feature % group_features])
        parts, first = [], 0
        for end, lit in ids_segments(bins, ink):
            prime = int(next(spare_primes)) if lit else 1
            parts.append({"left": first * width, "right": (end + 1) * width, "prime": prime})
            first = end + 1
        heights = 100 - 100 * darkness / darkness.max()
        outline = " ".join(f"{(bin_ + 0.5) * width:.1f},{height:.0f}" for bin_, height in enumerate(heights))
        ends = (model.quantiser_.low[feature], model.quantiser_.high[feature])
        vectors.append({"name": name, "outline": outline, "parts": parts, "ends": [f"{end:.4g}" for end in ends]})
    return vectors


def ids_plot(data: Dataset, pair: Pair) -> Plot:
    """The IDS vector whose cuts differ most between float and fixed point."""
    model, (ink, ideal) = pair.fixed, errors.inks(pair.fixed)

    def both_cuts(vector: errors.Vector) -> tuple[set[int], set[int]]:
        sides = zip((pair.floating, model), (ideal, ink), strict=True)
        floating, fixed = (
            set(errors.cuts(side.stored_bins_[vector.members, vector.feature], own)) for side, own in sides
        )
        return floating, fixed

    root = errors.Vector(0, np.arange(len(model.stored_bins_)), 0)
    vector = max(
        islice(errors.vectors(model), _MOST_VECTORS),
        key=lambda v: len(set.symmetric_difference(*both_cuts(v))),
        default=root,
    )
    floating, fixed = both_cuts(vector)
    figure = new_figure(3)
    axes = figure.subplots()
    wanted = ids_vector(pair.floating.stored_bins_[vector.members, vector.feature], ideal)
    axes.fill_between(np.arange(len(wanted)), wanted, step="mid", color=GREY, linewidth=0, label="float")
    got = ids_vector(model.stored_bins_[vector.members, vector.feature], ink) / ink.table[0]
    axes.step(np.arange(len(got)), got, where="mid", color=BLUE, label="fixed point")
    for cuts, name, colour in (
        (floating & fixed, "cut in both", "#566273"),
        (fixed - floating, "only in fixed point", ORANGE),
        (floating - fixed, "only in float", "green"),
    ):
        if cuts:
            style = {"linestyle": ":", "linewidth": 0.8} if cuts <= floating & fixed else {}
            axes.vlines(
                np.array(sorted(cuts)) + 0.5, 0, 1.05 * max(got.max(), wanted.max()), colour, label=name, **style
            )
    axes.set_xlabel(f"bin of {plain(data.columns[vector.feature])}, at zoom level {vector.level + 1}", parse_math=False)
    axes.set(ylabel="drops of ink", ylim=(0, None))
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return Plot.of("ids", "The IDS vector whose cuts differ most." if floating != fixed else "An IDS vector.", figure)
