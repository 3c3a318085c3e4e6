"""Error and cost at every word length that a core can be built with, and the cheapest that is safe."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray

from ...reference.clusterer import Clusterer
from ...reference.errors import InputError, real_number
from ...reference.inputs import checked_rows
from ...reference.learner import Learner
from ...reference.quantiser import ROUNDINGS
from ...rtl.cores import kind_of
from ...rtl.cost import Estimate, estimate_word_by_word
from ..agreement import Labels, adjusted_rand
from ..algorithms import algorithm_of
from .stage import require_clusterer, word_bound, word_errors

RESAMPLES = 5
RESAMPLED_SHARE = 0.8


class Words(NamedTuple):
    """`second_bits` are those of HiDUALM's ink, or of SCA's temperatures. Other learners have no such word, and 0."""

    rounding: str
    input_bits: int
    second_bits: int = 0

    @classmethod
    def of(cls, model: Learner) -> Words:
        return cls(model.rounding, *(getattr(model, name) for name in model.word_lengths))

    def parameters(self, model: Learner) -> dict[str, Any]:
        """By the names that this model has for them."""
        return dict(zip(model.word_lengths, self[1:], strict=False)) | {"rounding": self.rounding}

    def at_least(self, other: Words) -> bool:
        return (
            self.rounding == other.rounding
            and self.input_bits >= other.input_bits
            and self.second_bits >= other.second_bits
        )


class Choice(NamedTuple):
    """`ari` is against float. `cost` and `cycles` are estimates."""

    words: Words
    ari: float
    cost: Estimate
    cycles: int


@dataclass(frozen=True)
class Recommendation:
    """`model` is fitted with the chosen words. The two ARIs are the lowest at those or any wider words."""

    choice: Choice
    wider_ari: float
    resampled_ari: float
    model: Clusterer = field(repr=False)


@dataclass(frozen=True)
class WordError:
    """One word's largest error and its bound, as fractions of its full scale or in drops of ink."""

    word: str
    rounding: str
    bits: int
    max_error: float | None
    bound: float | None
    sqnr_db: float | None
    finding: str = ""


@dataclass
class Sweep:
    model: Clusterer = field(repr=False)
    data: NDArray[np.float64] = field(repr=False)
    choices: list[Choice]
    word_errors: list[WordError]
    n_jobs: int | None

    @cached_property
    def floors(self) -> dict[Words, float]:
        """The lowest ARI at each choice of words or any wider."""
        return {own.words: min(c.ari for c in self.choices if c.words.at_least(own.words)) for own in self.choices}

    def front(self, cost: Callable[[Choice], float] = lambda choice: choice.cost.share) -> list[Choice]:
        """The Pareto front, cheapest first. A choice counts for the lowest ARI at its words or any wider."""
        front: list[Choice] = []
        for choice in sorted(self.choices, key=lambda c: (cost(c), -self.floors[c.words], c.words[1:])):
            if not front or self.floors[choice.words] > self.floors[front[-1].words]:
                front.append(choice)
        return front

    def recommend(self, target_ari: float = 0.99) -> Recommendation | None:
        """The cheapest choice that meets the target, as does every wider one; or None.

        Agreement is not monotonic, and can be luck. So the choice must also meet the target on five random
        subsets of the rows, and so must its wider input words.
        """
        target = real_number("the target ARI", target_ari, 0, 1)
        ranked = sorted(self.choices, key=lambda c: (c.cost.share, c.words.input_bits, c.words.second_bits, -c.ari))
        candidates = [choice for choice in ranked if self.floors[choice.words] >= target]
        random, size = np.random.default_rng(0), max(1, round(RESAMPLED_SHARE * len(self.data)))
        subsets = [
            self.data[np.sort(random.permutation(len(self.data))[:size])] for _ in range(RESAMPLES if candidates else 0)
        ]
        resampled: dict[Words, float] = {}
        with Parallel(self.n_jobs) as parallel:
            floating: Any = parallel(delayed(_float_labels)(self.model, subset) for subset in subsets)
            for choice in candidates:
                wider = [
                    c.words for c in self.choices if c.words.at_least(choice.words) and c.words[2] == choice.words[2]
                ]
                for words in wider:
                    if words not in resampled:
                        tasks = (
                            delayed(_agreement)(self.model, words, *pair)
                            for pair in zip(subsets, floating, strict=True)
                        )
                        resampled[words] = min(parallel(tasks))
                    if resampled[words] < target:
                        break
                else:
                    lowest = min(resampled[words] for words in wider)
                    fitted = _fitted(self.model, choice.words, self.data)
                    return Recommendation(choice, self.floors[choice.words], lowest, fitted)
        return None


def sweep_word_lengths(
    model: Clusterer,
    X: ArrayLike,
    *,
    input_bits: Iterable[int] | None = None,
    second_bits: Iterable[int] | None = None,
    roundings: Sequence[str] = ROUNDINGS,
    n_jobs: int | None = -1,
) -> Sweep:
    """Try every combination of these word lengths, or of all that a core can have. It runs through joblib.

    Input words that are too short for the data, as they can be for sparse cells, are left out.

    >>> from sklearn.datasets import load_iris
    >>> from inkcell.reference import HiDUALM
    >>> sweep = sweep_word_lengths(HiDUALM(3), load_iris().data, input_bits=[4, 16], second_bits=[12], n_jobs=1)
    >>> sweep.recommend(target_ari=0.99).choice.words.input_bits
    16
    """
    require_clusterer(model)
    data = checked_rows(X).astype(np.float64, copy=False)
    model = model.with_parameters(arithmetic="fixed", random_state=model.repeatable_seed)
    every_input, *every_second = model.word_lengths.values()
    if second_bits is not None and not every_second:
        raise InputError("this model has no second word length for second_bits to sweep")
    inputs = sorted(set(every_input if input_bits is None else input_bits))
    seconds = sorted(set(chain(*every_second) if second_bits is None else second_bits)) if every_second else [0]
    for words in product(roundings, inputs, seconds):
        with_words(model, Words(*words)).core_for(*data.shape)  # refuses what no core runs
    floating = _float_labels(model, data)
    tasks = (
        delayed(_try_row)(
            model, data, floating, [Words(rounding, bits, second) for second in seconds], bits == inputs[-1]
        )
        for bits, rounding in product(reversed(inputs), dict.fromkeys(roundings))
    )
    rows: Any = Parallel(n_jobs)(tasks)
    choices = sorted((choice for row, _ in rows for choice in row), key=lambda choice: choice.words)
    errors = sorted((error for _, row in rows for error in row), key=lambda e: (e.word, e.rounding, e.bits))
    return Sweep(model, data, choices, errors, n_jobs)


def with_words[Model: Learner](model: Model, words: Words) -> Model:
    parameters = words.parameters(model)
    lengths = {name: parameters[name] for name in model.word_lengths}
    return model.with_parameters(**parameters, capacity=model.capacity and replace(model.capacity, **lengths))


def _fitted(model: Clusterer, words: Words, data: NDArray[np.float64]) -> Clusterer:
    return with_words(model, words).fit_quietly(data)


def _float_labels(model: Clusterer, data: NDArray[np.float64]) -> Labels:
    return model.with_parameters(arithmetic="float").fit_quietly(data).labels_


def _agreement(model: Clusterer, words: Words, data: NDArray[np.float64], floating: Labels) -> float:
    return adjusted_rand(floating, _fitted(model, words, data).labels_)


def _try_row(
    model: Clusterer, data: NDArray[np.float64], floating: Labels, row: list[Words], widest: bool
) -> tuple[list[Choice], list[WordError]]:
    """The choices of one rounding and one input length. The `widest` row also measures the second word's errors."""
    choices, errors, names = [], [], [*model.word_lengths]
    second_word_stage = algorithm_of(model).second_word_stage
    for words in row:
        try:
            fitted = _fitted(model, words, data)
        except InputError:
            if widest:
                raise
            break
        capacity = fitted.core_capacity()
        cost = kind_of(capacity).cost
        ari = adjusted_rand(floating, fitted.labels_)
        if words.second_bits:
            resources = estimate_word_by_word(cost.estimate, capacity, (names[0], names[1]))
        else:
            resources = cost.estimate(capacity)
        choices.append(Choice(words, ari, resources, cost.cycles(fitted, data, capacity)))
        if widest and second_word_stage:
            stage = second_word_stage(fitted)
            scale = 2**words.second_bits - 1 if stage.unit == "LSB" else 1
            worst, bound = (size and size / scale for size in (stage.max_error, stage.bound))
            errors.append(
                WordError(names[1], words.rounding, words.second_bits, worst, bound, stage.sqnr_db, stage.finding)
            )
        if words == row[0]:
            (worst, ratio), scale = word_errors(fitted, data), fitted.quantiser_.full_scale
            errors.append(
                WordError(names[0], words.rounding, words.input_bits, worst / scale, word_bound(fitted) / scale, ratio)
            )
    return choices, errors
