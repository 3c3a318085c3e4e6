"""What this layer knows of each learner. A new one needs an entry here, and no other change in `scripts`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..reference.capacity import Capacity
from ..reference.learner import Learner
from ..sim.quantisation.stage import Pair
from . import report_alm, report_hidualm, report_sca, report_sparse
from .plots import Plot
from .reading.dataset import Dataset


class SecondWord(NamedTuple):
    """What `quantise` shows of the word length that a learner has beside its input's."""

    stage: str  # that it decides
    unit: str  # of that stage's error
    plot: Callable[[Dataset, Pair], Plot]


@dataclass(frozen=True)
class Algorithm:
    """Where a function takes a model, it is of the algorithm's own class."""

    name: str  # in a message
    estimator: str  # as -a takes it
    unlabelled: str  # what a report calls the points that have −1
    template: str  # of the report of `run`
    sections: Callable[[Dataset, Any], dict[str, Any]]  # the values that the template shows
    animation: Callable[[Any], bytes] | None  # a GIF, for `--animate`
    second_word: SecondWord | None
    scales: tuple[str, ...]  # the parameters that `tune` plots the score against
    limited_by: Mapping[str, str]  # each parameter that a board's core lowers to fit, and that core's size
    for_share: Callable[[Any, float], dict[str, Any]] = lambda model, share: {}  # parameters for that share of the rows

    def suited_to(self, model: Learner, capacity: Capacity) -> dict[str, int]:
        """The word lengths of this core, and the model's `limited_by` parameters, lowered to its sizes."""
        words = {name: getattr(capacity, name) for name in model.word_lengths}
        limits = {name: getattr(capacity, size) for name, size in self.limited_by.items()}
        return words | {name: min(getattr(model, name) or limit, limit) for name, limit in limits.items()}


_ALGORITHMS = {
    "hidualm": Algorithm(
        name="hidualm",
        estimator="hidualm",
        unlabelled="outliers",
        template="hidualm.html",
        sections=report_hidualm.sections,
        animation=None,
        second_word=SecondWord("The IDS stage", "in drops of ink", report_hidualm.ids_plot),
        scales=("ink_radius", "merge_distance"),
        limited_by={"max_points": "points", "divisive_levels": "levels"},
    ),
    "sca": Algorithm(
        name="sca",
        estimator="sca",
        unlabelled="outliers",
        template="sca.html",
        sections=report_sca.sections,
        animation=report_sca.animation,
        second_word=SecondWord("The temperatures", "of full scale", report_sca.hot_steps_plot),
        scales=("shape",),
        limited_by={},
    ),
    "sparse": Algorithm(
        name="sparse cells",
        estimator="sca",
        unlabelled="noise",
        template="sparse.html",
        sections=report_sparse.sections,
        animation=None,
        second_word=None,
        scales=("cell_size", "min_points"),
        limited_by={},
        # Or else all would be noise, which shows little of a core.
        for_share=lambda model, share: {"min_points": min(model.min_points, max(2, round(model.min_points * share)))},
    ),
    "alm": Algorithm(
        name="alm",
        estimator="alm",
        unlabelled="",
        template="alm.html",
        sections=report_alm.sections,
        animation=None,
        second_word=None,
        scales=("partitions", "passes", "ink_radius"),
        limited_by={"max_points": "points"},
    ),
}


def algorithm_of(model: Learner) -> Algorithm:
    return algorithm_named(model.learner)


def algorithm_named(learner: str) -> Algorithm:
    return _ALGORITHMS[learner]
