"""A regressor's quantisation error, in its target's units: by stage, and at every word length."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray

from ...reference.inputs import checked_rows
from ...reference.learner import Learner
from ...reference.outputs import checked_targets
from ...reference.quantiser import INPUT_BITS, ROUNDINGS
from ...rtl.cores import estimate
from ...rtl.cost import Estimate
from ..algorithms import algorithm_of
from .alm import rms
from .stage import Pair, Stage
from .sweep import Words, with_words


class OutputChoice(NamedTuple):
    """The first two errors are against float's outputs, and `truth_rms` is against the targets."""

    words: Words
    rms: float
    worst: float
    truth_rms: float
    cost: Estimate


@dataclass(frozen=True)
class OutputErrors:
    """`stages` are at the model's own words. `float_rms` is float's own error against the targets."""

    stages: list[Stage]
    choices: list[OutputChoice]
    float_rms: float
    pair: Pair = field(repr=False)

    def recommend(self, target: float) -> OutputChoice | None:
        """The shortest words whose RMS error against float is at most `target`, as is that of all longer ones."""
        safe = (c for c in self.choices if all(o.rms <= target for o in self.choices if o.words.at_least(c.words)))
        return min(safe, key=lambda choice: (choice.words.input_bits, choice.rms), default=None)


def output_errors(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike,
    *,
    input_bits: Iterable[int] | None = None,
    roundings: Sequence[str] = ROUNDINGS,
    n_jobs: int | None = -1,
) -> OutputErrors:
    """Fit in float, and in fixed point with each of these word lengths or with all. It runs through joblib.

    >>> from inkcell.reference import ALM
    >>> X = np.linspace(0, 3, 200)[:, None]
    >>> errors = output_errors(ALM(), X, 100 * np.sin(X[:, 0]), input_bits=[6, 14], roundings=["nearest"], n_jobs=1)
    >>> errors.recommend(target=0.1).words.input_bits
    14
    """
    data, targets = checked_rows(X).astype(np.float64, copy=False), checked_targets(y)
    fixed = model.with_parameters(arithmetic="fixed", random_state=model.repeatable_seed)
    fixed = fixed.refitted_for_core(data, y=targets)
    fixed.set_params(passes=fixed.settings_.passes)  # or another choice of them would pass for an error of rounding
    floating: Any = fixed.with_parameters(arithmetic="float").fit_quietly(data, targets)
    pair, wanted = Pair(data, fixed, floating), floating.predict(data)
    every = product(dict.fromkeys(roundings), sorted(set(INPUT_BITS if input_bits is None else input_bits)))
    choices: Any = Parallel(n_jobs)(delayed(_try)(fixed, Words(*words), data, targets, wanted) for words in every)
    return OutputErrors(algorithm_of(model).error_stages(pair), choices, rms(wanted - targets), pair)


def _try(model: Learner, words: Words, data: NDArray[Any], targets: NDArray[Any], wanted: NDArray[Any]) -> OutputChoice:
    fitted = with_words(model, words).fit_quietly(data, targets)
    got = fitted.freeze().decode(fitted.labels_)
    worst = float(abs(got - wanted).max())
    return OutputChoice(words, rms(got - wanted), worst, rms(got - targets), estimate(fitted.core_capacity()))
