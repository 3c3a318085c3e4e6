"""HiDUALM, stage by stage. After the input, each stage gets the same points or leaves in both arithmetics."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...reference import HiDUALM
from ...reference.hidualm.capacity import MAX_POINTS
from ...reference.hidualm.chain import chain
from ...reference.hidualm.grouping import group_by
from ...reference.hidualm.ids import Ink, ids_segments, ids_vector
from ...reference.hidualm.linkage import arrange
from ...reference.hidualm.merge import Merge
from ...reference.tables.grid import grid
from ..agreement import adjusted_rand
from .stage import (
    Pair,
    Shortcut,
    Stage,
    counted,
    input_stage,
    on_fractions,
    rounding_error,
    sqnr_db,
    unrounded,
    word_bound,
)

_NUDGE = 1e-6  # of the last place: keeps a word that lies on a bin's edge in that bin


class Vector(NamedTuple):
    """One run of the IDS unit: a node's stored points, on one feature."""

    level: int
    members: NDArray[np.int64]
    feature: int


def stages(pair: Pair) -> list[Stage]:
    fixed, floating = pair.fixed, pair.floating
    fractions = (fixed.quantiser_.scale(pair.data) + _NUDGE) / fixed.quantiser_.full_scale
    from_words = on_fractions(pair, fractions)
    rows = fixed.stored_indices_  # rounding can make other rows rare, so the two samples may differ a little
    bins = grid(floating.learner_points(pair.data[rows], rows), fixed.settings_.resolution, full_scale=1)
    moved = int((fixed.stored_bins_ != bins).sum())
    return [
        input_stage(pair, from_words, moved, "bin"),
        second_word_stage(fixed),
        _cut_stage(pair),
        _distance_stage(pair),
    ]


def vectors(model: HiDUALM) -> Iterator[Vector]:
    nodes = [np.zeros(len(model.stored_bins_), np.int64), *model.zoom_.level_labels[:-1]]
    for level, labels in enumerate(nodes):
        order, starts = group_by(labels)
        for node in np.flatnonzero(np.diff(starts) >= model.settings_.smallest_zoomed):
            for feature in range(model.n_features_in_):
                yield Vector(level, order[starts[node] : starts[node + 1]], feature)


def cuts(bins: NDArray[np.int16], ink: Ink) -> list[int]:
    return [segment.end for segment in ids_segments(bins, ink)[:-1]]


def compare_cuts(floating: list[int], fixed: list[int], reach: int) -> Counter[str]:
    """A cut has moved if the other side has one left over within the ink's reach.

    >>> sorted(compare_cuts([10, 30, 50], [10, 31, 70], reach=3).items())
    [('gained', 1), ('lost', 1), ('moved', 1)]
    """
    lost, gained = sorted(set(floating) - set(fixed)), sorted(set(fixed) - set(floating))
    moved = 0
    for cut in lost:
        nearest = min(gained, key=lambda other: abs(other - cut), default=None)
        if nearest is not None and abs(nearest - cut) <= max(1, reach):
            gained.remove(nearest)
            moved += 1
    return Counter(gained=len(gained), lost=len(lost) - moved, moved=moved)


def inks(model: HiDUALM) -> tuple[Ink, Ink]:
    """The model's ink, and the same in float."""
    return model.settings_.ink, replace(model.settings_, arithmetic="float").ink


def second_word_stage(model: HiDUALM) -> Stage:
    """The ink table's share of the error: both vectors come from the same bins."""
    settings, (ink, ideal) = model.settings_, inks(model)
    peak, window = float(ink.table[0]), Ink(np.ones(len(ink.table)), ink.resolution)
    changes, worst, fullest, signal, noise = Counter(gained=0, lost=0, moved=0), 0.0, 0.0, 0.0, 0.0
    for vector in vectors(model):
        bins = model.stored_bins_[vector.members, vector.feature]
        wanted = ids_vector(bins, ideal)
        errors = ids_vector(bins, ink) / peak - wanted
        worst, signal, noise = max(worst, np.abs(errors).max()), signal + wanted @ wanted, noise + errors @ errors
        fullest = max(fullest, ids_vector(bins, window).max() if vector.level == 0 else 0)
        changes.update(compare_cuts(cuts(bins, ideal), cuts(bins, ink), settings.ink_reach))
    finding = f"the {settings.ink_bits}-bit ink table "
    if changes.total():
        false_minima = counted(changes["gained"], "false minimum", "false minima")
        finding += f"makes {false_minima}, hides {changes['lost']:,} and moves {changes['moved']:,}"
    else:
        finding += "leaves every minimum in place"
    return Stage(
        "ids",
        diverges=changes.total() > 0,
        finding=finding,
        max_error=float(worst),
        # Every drop within reach of a bin can be off by a rounding, and so can a ceiling.
        bound=float(fullest * rounding_error(model) + math.isfinite(ink.ceiling)) / peak,
        unit="drops",
        sqnr_db=sqnr_db(signal, noise),
        counts={"false_minima": changes["gained"], "hidden_minima": changes["lost"], "moved_minima": changes["moved"]},
    )


def _cut_stage(pair: Pair) -> Stage:
    fixed, floating, (ink, ideal) = pair.fixed, pair.floating, inks(pair.fixed)
    changes, total = Counter(gained=0, lost=0, moved=0), 0
    for _, members, feature in vectors(fixed):
        wanted = cuts(floating.stored_bins_[members, feature], ideal)
        changes.update(compare_cuts(wanted, cuts(fixed.stored_bins_[members, feature], ink), fixed.settings_.ink_reach))
        total += len(wanted)
    finding = f"of {counted(total, 'cut')}, " + ", ".join(f"{count:,} {change}" for change, count in changes.items())
    finding += f"; {counted(fixed.n_leaves_, 'leaf', 'leaves')} against {floating.n_leaves_:,} in float"
    diverges = changes.total() > 0 or not np.array_equal(fixed.zoom_.leaves, floating.zoom_.leaves)
    leaves = {"fixed_leaves": fixed.n_leaves_, "float_leaves": floating.n_leaves_}
    return Stage("cuts", diverges, finding, counts={"cuts": total, **changes, **leaves})


def _distance_stage(pair: Pair) -> Stage:
    """The gaps of the chain through the fixed-point leaves. In sorted order, they move no more than any distance."""
    fixed, settings, leaves = pair.fixed, pair.fixed.settings_, pair.fixed.zoom_.leaves
    if fixed.n_leaves_ < 2:
        return Stage("distances", False, "there are no two leaves to measure between")
    stored, full_scale = pair.data[fixed.stored_indices_], fixed.quantiser_.full_scale
    words = fixed.learner_points(stored, fixed.stored_indices_)
    # The same dither on both sides, so that only the rounding of the readings tells them apart.
    rounding = fixed.quantiser_.scale(stored) / full_scale - unrounded(fixed).scale(stored)
    fractions = words / full_scale - rounding
    got, wanted = (
        np.sort(chain(arrange(points, leaves, settings.linkage, settings.n_neighbors, in_words))[1][1:])
        for points, in_words in ((words, True), (fractions, False))
    )
    errors = got / full_scale**2 - wanted
    # How far the difference of two points can be off, over all features. Truncation errs one way, so it cancels.
    apart = (2 * word_bound(fixed) - settings.truncates + (settings.linkage == "centroid")) / full_scale
    apart *= math.sqrt(stored.shape[1])
    bound = 2 * apart * math.sqrt(wanted[-1]) + apart**2 + full_scale**-2
    alone = adjusted_rand(Merge(fractions, leaves, pair.floating.settings_).labels, fixed.level_labels_[-1])
    return Stage(
        "distances",
        diverges=alone < 1,
        finding="the same leaves merge " + ("alike" if alone == 1 else f"differently, at ARI {alone:.4f}"),
        max_error=float(np.abs(errors).max()),
        bound=None if settings.linkage == "k-centroid" else bound,  # rounding can choose other points there
        unit="range²",
        sqnr_db=sqnr_db(wanted @ wanted, errors @ errors),
    )


def shortcuts(pair: Pair) -> list[Shortcut]:
    """The paper fits on every point."""
    floating, stored = pair.floating, len(pair.floating.stored_indices_)
    if stored == len(pair.data):
        return [Shortcut("sampling", 1.0, "none: every point is stored")]
    most = max(MAX_POINTS, 2 * stored)  # the time of a fit grows with the square of this
    labels = floating.with_parameters(max_points=most).fit_quietly(pair.data).labels_
    whole = "all points" if most >= len(pair.data) else f"{most:,}, which stands in for all"
    return [
        Shortcut(
            "sampling", adjusted_rand(labels, floating.labels_), f"a fit on {stored:,} points against one on {whole}"
        )
    ]
