"""What is found at one stage, and the stages that all learners have."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...reference.clusterer import Clusterer
from ...reference.errors import InputError
from ...reference.front_end import FrontEnd, unit_gain
from ...reference.max_distance import AUTO
from ...reference.quantiser import Quantiser
from ...reference.tables import UNLABELLED
from ..agreement import Labels, adjusted_rand, match_labels

_MOST_VALUES = 2**21  # of the input, whose errors are looked at in one go


@dataclass(frozen=True)
class Stage:
    """A stage `diverges` if it takes another decision in fixed point than in float.

    `max_error` and `bound` are in `unit`. The bound holds for any data; it is None where none is known.
    """

    name: str
    diverges: bool
    finding: str
    max_error: float | None = None
    bound: float | None = None
    unit: str = ""
    sqnr_db: float | None = None  # None if there is no error
    counts: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Shortcut:
    """What a departure from the paper costs, with both sides in float. `chance` is the paper's ARI with itself."""

    name: str
    ari: float
    finding: str
    chance: float | None = None


class Pair(NamedTuple):
    """A model fitted to the same data in both arithmetics."""

    data: NDArray[np.float64]
    fixed: Any
    floating: Any


def require_clusterer(model: object) -> None:
    if not isinstance(model, Clusterer):
        raise InputError(f"{type(model).__name__} has no clusters to compare; for a regressor, use output_errors")


def sqnr_db(signal_energy: Any, error_energy: Any) -> float | None:
    return 10 * math.log10(signal_energy / error_energy) if signal_energy and error_energy else None


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def rounding_error(model: Clusterer) -> float:
    """The most that rounding moves a value, in units of the last place."""
    return 1.0 if model.settings_.truncates else 0.5


def word_bound(model: Clusterer) -> float:
    """The most that an input word is off, in units of the last place. A front end rounds its gains too."""
    quantiser, bound = model.quantiser_, rounding_error(model)
    if isinstance(quantiser, FrontEnd):
        bound *= 1 + float(quantiser.widths.max()) / unit_gain(model.settings_.input_bits)
    return max(bound, 1.0) if quantiser.marks_saturation else bound  # the ends of a range are held a word inside


def unrounded(model: Clusterer) -> Quantiser:
    own = model.quantiser_
    marks, periods = own.marks_saturation, own.periods * (not isinstance(own, FrontEnd))  # which does not wrap
    return Quantiser(own.low, own.high, None, gaps=own.gaps, marks_saturation=marks, periods=periods)


def on_fractions(pair: Pair, fractions: NDArray[np.float64], **changes: Any) -> Labels:
    """The float model's labels for points that are scaled already."""
    floating, quantiser = pair.floating, pair.floating.quantiser_
    scaled = {"input_range": (0, 1), "input_gaps": None, "input_step": quantiser.scale_steps(floating.input_step_)}
    if floating.max_distance not in (None, AUTO):
        scaled["max_distance"] = tuple(floating.max_distance / np.where(quantiser.widths > 0, quantiser.widths, 1))
    labels = floating.with_parameters(**scaled, **changes).fit_quietly(fractions).labels_
    # A fraction no longer shows whether its reading saturated.
    return np.where(quantiser.saturates(pair.data), UNLABELLED, labels) if quantiser.marks_saturation else labels


def word_errors(model: Clusterer, data: NDArray[Any]) -> tuple[float, float | None]:
    """The largest error of an input word in units of the last place, and the SQNR."""
    worst = signal = noise = 0.0
    ideal, quantiser = unrounded(model), model.quantiser_
    for rows in np.array_split(data, 1 + data.size // _MOST_VALUES):
        wanted = ideal.scale(rows) * quantiser.full_scale
        errors = quantiser.scale(rows) - wanted
        worst, noise = max(worst, float(np.abs(errors).max())), noise + float(np.square(errors).sum())
        signal += float(np.square(wanted - wanted.mean(axis=0)).sum())
    return worst, sqnr_db(signal, noise)


def input_stage(pair: Pair, labels_from_words: Labels, moved: int, place: str) -> Stage:
    """`labels_from_words` are the float model's on the rounded words, of which `moved` changed their `place`."""
    worst, ratio = word_errors(pair.fixed, pair.data)
    alone, saturated = adjusted_rand(pair.floating.labels_, labels_from_words), int(pair.fixed.n_saturated_.sum())
    effect = f"that alone gives ARI {alone:.4f}" if alone < 1 else "that alone changes no label"
    return Stage(
        "input",
        diverges=alone < 1,
        finding=f"{counted(saturated, 'value')} saturated; rounding moves {moved:,} to another {place}; {effect}",
        max_error=worst,
        bound=word_bound(pair.fixed),
        unit="LSB",
        sqnr_db=ratio,
        counts={"saturated": saturated, "moved": moved},
    )


def changed_rows(pair: Pair) -> NDArray[np.int64]:
    return np.flatnonzero(match_labels(pair.floating.labels_, pair.fixed.labels_) != pair.fixed.labels_)


def label_stage(pair: Pair, ari: float, changed: int) -> Stage:
    clusters = {"fixed_clusters": pair.fixed.n_clusters_, "float_clusters": pair.floating.n_clusters_}
    finding = f"ARI {ari:.4f}; {changed:,} of {len(pair.data):,} points change cluster"
    if pair.fixed.n_clusters_ != pair.floating.n_clusters_:
        finding += f"; {counted(pair.fixed.n_clusters_, 'cluster')} against {pair.floating.n_clusters_:,} in float"
    return Stage("labels", changed > 0, finding, counts={"changed": changed} | clusters)
