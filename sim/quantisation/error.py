"""One model's quantisation error on one data set."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...reference.clusterer import Clusterer
from ...reference.inputs import checked_rows
from ..agreement import adjusted_rand
from ..algorithms import algorithm_of
from .stage import Pair, Shortcut, Stage, changed_rows, label_stage, require_clusterer


@dataclass(frozen=True)
class ErrorReport:
    """`ari` is between the fixed-point and the float labels. `changed` lists the rows that they differ on."""

    ari: float
    changed: NDArray[np.int64]
    stages: dict[str, Stage]
    shortcuts: list[Shortcut]
    pair: Pair = field(repr=False)

    @property
    def first_divergence(self) -> str | None:
        """The name of the first stage that decides otherwise than float, if any does."""
        return next((name for name, stage in self.stages.items() if stage.diverges), None)

    def as_dict(self) -> dict[str, Any]:
        return {
            "ari_fixed_vs_float": self.ari,
            "first_divergence": self.first_divergence,
            "stages": [asdict(stage) for stage in self.stages.values()],
            "shortcuts": [asdict(shortcut) for shortcut in self.shortcuts],
            "changed_rows": self.changed.tolist(),
        }

    def __str__(self) -> str:
        lines = [f"{name}: {stage.finding}" for name, stage in self.stages.items()]
        lines += [f"{cost.name}: ARI {cost.ari:.4f}; {cost.finding}" for cost in self.shortcuts]
        return "\n".join([*lines, f"first stage to diverge: {self.first_divergence or 'none'}"])


def quantisation_error(model: Clusterer, X: ArrayLike) -> ErrorReport:
    """Fit X in fixed point and in float, with the model's parameters and one seed, and compare every stage.

    The model itself is left as it is.

    >>> from sklearn.datasets import load_iris
    >>> from inkcell.reference import HiDUALM
    >>> report = quantisation_error(HiDUALM(3, ink_radius=0.2, ink_bits=4), load_iris().data)
    >>> report.first_divergence, report.stages["ids"].counts["false_minima"] > 0
    ('ids', True)
    """
    require_clusterer(model)
    data, algorithm = checked_rows(X).astype(np.float64, copy=False), algorithm_of(model)
    fixed = model.with_parameters(arithmetic="fixed", random_state=model.repeatable_seed).fit_quietly(data)
    pair = Pair(data, fixed, fixed.with_parameters(arithmetic="float").fit_quietly(data))
    ari, changed = adjusted_rand(pair.floating.labels_, fixed.labels_), changed_rows(pair)
    stages = [*algorithm.error_stages(pair), label_stage(pair, ari, len(changed))]
    return ErrorReport(ari, changed, {stage.name: stage for stage in stages}, algorithm.shortcuts(pair), pair)
