"""What this layer knows of each algorithm. A new one needs an entry here, and no other change in `scripts`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..reference.capacity import Capacity
from ..reference.clusterer import Clusterer
from ..sim.quantisation.stage import Pair
from . import report_hidualm, report_sca
from .plots import Plot
from .reading.dataset import Dataset


@dataclass(frozen=True)
class Algorithm:
    """Where a function takes a model, it is of the algorithm's own class."""

    template: str  # of the report of `run`
    sections: Callable[[Dataset, Any], dict[str, Any]]  # the values that the template shows
    animation: Callable[[Any], bytes] | None  # a GIF, for `--animate`
    second_stage: str  # for `quantise`: the stage that the second word length decides,
    second_unit: str  # the unit of its error,
    second_plot: Callable[[Dataset, Pair], Plot]  # and its picture
    scales: tuple[str, ...]  # the parameters that `tune` plots the score against
    limited_by: Mapping[str, str]  # each parameter that a board's core lowers to fit, and that core's size

    def suited_to(self, model: Clusterer, capacity: Capacity) -> dict[str, int]:
        """The word lengths of this core, and the model's `limited_by` parameters, lowered to its sizes."""
        words = {name: getattr(capacity, name) for name in model.word_lengths}
        limits = {name: getattr(capacity, size) for name, size in self.limited_by.items()}
        return words | {name: min(getattr(model, name) or limit, limit) for name, limit in limits.items()}


_ALGORITHMS = {
    "hidualm": Algorithm(
        template="hidualm.html",
        sections=report_hidualm.sections,
        animation=None,
        second_stage="The IDS stage",
        second_unit="in drops of ink",
        second_plot=report_hidualm.ids_plot,
        scales=("ink_radius", "merge_distance"),
        limited_by={"max_points": "points", "divisive_levels": "levels"},
    ),
    "sca": Algorithm(
        template="sca.html",
        sections=report_sca.sections,
        animation=report_sca.animation,
        second_stage="The temperatures",
        second_unit="of full scale",
        second_plot=report_sca.hot_steps_plot,
        scales=("shape",),
        limited_by={},
    ),
}


def algorithm_of(model: Clusterer) -> Algorithm:
    return _ALGORITHMS[model.algorithm]


def animated_algorithms() -> list[str]:
    return [name for name, algorithm in _ALGORITHMS.items() if algorithm.animation]
