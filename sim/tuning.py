"""Searches an algorithm's parameters against known classes or values, within what a core can run."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_regressor
from sklearn.metrics import r2_score

from ..reference.errors import InputError, ToolError, real_number, whole_number
from ..reference.inputs import checked_rows, refuse_masked
from ..reference.learner import Learner
from ..reference.outputs import checked_targets
from .agreement import Labels, score
from .algorithms import algorithm_of

TRIALS = 1000
HELD_OUT = 0.25
_POPULATION = 50  # trials of a generation, which run side by side
_FEWEST_GENERATIONS = 5
_FEWEST_ROWS = 8

Parameters = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    parameters: Parameters
    score: float
    clusters: int  # 0 for a regressor


@dataclass(frozen=True)
class Tuned:
    """`model` has the `parameters` that a search of all rows found, and scores `tuned_score` in that search.

    That flatters them. So the same search is first rehearsed without some rows, which its winner then labels:
    `held_out_score` is what to expect on new data, where `rehearsal_score` is that winner's own tuned score.
    The `measure` is "ARI" for a clusterer, and "R²" for a regressor.
    """

    model: Learner
    parameters: Parameters
    measure: str
    tuned_score: float
    untuned_score: float
    rehearsal_score: float
    held_out_score: float
    held_out_rows: NDArray[np.int64] = field(repr=False)
    trials: list[Trial] = field(repr=False)


class _Goal(NamedTuple):
    """What a search aims at. Its functions take the truth as `checked` gives it."""

    measure: str
    checked: Callable[[ArrayLike], NDArray[Any]]
    held_out: Callable[[NDArray[Any], float, np.random.Generator], NDArray[np.bool_]]  # this share of the rows
    classes: Callable[[NDArray[Any]], int]
    score: Callable[[NDArray[Any], NDArray[Any]], Any]  # of predictions
    trial: Callable[[Any, NDArray[np.float64], NDArray[Any]], tuple[float, int]]  # a model's score and its clusters


def tune(
    model: Learner,
    X: ArrayLike,
    truth: ArrayLike,
    *,
    keep: Collection[str] = (),
    trials: int = TRIALS,
    held_out: float = HELD_OUT,
    seed: int = 0,
    n_jobs: int | None = -1,
) -> Tuned:
    """Search from the model's parameters, leaving those named in `keep`. Trials run through joblib.

    A share of each class is `held_out` of the rehearsal, which sees neither those rows nor their classes.
    A row whose class is −1 has none: it is clustered with the others, but not scored. Of equal scores, the
    fewest clusters win. A regressor's `truth` is its target, and each trial is scored on rows that it has not seen.

    >>> from sklearn.datasets import load_iris
    >>> from inkcell.reference import HiDUALM
    >>> tuned = tune(HiDUALM(), *load_iris(return_X_y=True), trials=50, n_jobs=1)
    >>> tuned.tuned_score > 0.8
    True
    """
    goal = _goal_of(model)
    data, known = checked_rows(X).astype(np.float64, copy=False), goal.checked(truth)
    if known.shape != (len(data),):
        raise InputError(f"truth must hold one class or value for each of the {len(data)} rows")
    model = model.with_parameters(arithmetic="fixed", random_state=model.repeatable_seed)
    random = np.random.default_rng(whole_number("seed", seed, 0, 2**32 - 1))
    unseen = goal.held_out(known, real_number("held_out", held_out, 0.05, 0.9), random)
    trials = whole_number("trials", trials, 1, 10**6)
    with Parallel(n_jobs) as parallel:
        rehearsed = _best(_search(model, data[~unseen], known[~unseen], keep, trials, random, parallel))
        tried = _search(model, data, known, keep, trials, random, parallel)
    winner = _best(tried)
    understudy: Any = model.with_parameters(**rehearsed.parameters).fit_quietly(data[~unseen], known[~unseen])
    return Tuned(
        model=model.with_parameters(**winner.parameters).fit_quietly(data, known),
        parameters=winner.parameters,
        measure=goal.measure,
        tuned_score=winner.score,
        untuned_score=tried[0].score,
        rehearsal_score=rehearsed.score,
        held_out_score=goal.score(known[unseen], understudy.predict(data[unseen])),
        held_out_rows=np.flatnonzero(unseen),
        trials=tried,
    )


def _numbered(truth: ArrayLike) -> Labels:
    """The classes from 0, whatever their type. −1 stays."""
    refuse_masked(truth)
    names, classes = np.unique(np.asarray(truth), return_inverse=True)
    is_class = np.array([name not in (-1, "-1") for name in names.tolist()], bool)
    return np.where(is_class, np.cumsum(is_class) - 1, -1)[classes]


def _count_classes(known: Labels) -> int:
    return len(np.unique(known[known >= 0]))


def _search(
    model: Learner,
    points: NDArray[np.float64],
    known: Labels,
    keep: Collection[str],
    trials: int,
    random: np.random.Generator,
    parallel: Parallel,
) -> list[Trial]:
    """Every trial in order. The first has the model's own parameters, and a cluster for each class unless it says."""
    classes = _goal_of(model).classes(known)
    whole_space = algorithm_of(model).tuning_space(points, classes, model)
    space = {name: draw for name, draw in whole_space.items() if name not in keep}
    start = {name: getattr(model, name) for name in space}
    if "n_clusters" in space:
        start["n_clusters"] = start["n_clusters"] or classes
    # The start's refusal is the user's to hear.
    done: dict[str, Trial | None] = {repr(start): _trial(model, start, points, known)}
    population = int(np.clip(trials // _FEWEST_GENERATIONS, 2, _POPULATION))
    study = _new_study(population, int(random.integers(2**32)))
    for generation in batched(range(trials - 1), population, strict=False):
        asked = [study.ask() for _ in generation]
        drawn = [{name: draw(each, name) for name, draw in space.items()} for each in asked]
        fresh = {repr(each): each for each in drawn if repr(each) not in done}
        results: Any = parallel(delayed(_try)(model, each, points, known) for each in fresh.values())
        done.update(zip(fresh, results, strict=True))
        for each, parameters in zip(asked, drawn, strict=True):
            study.tell(each, trial.score if (trial := done[repr(parameters)]) else -np.inf)
    return [trial for trial in done.values() if trial]


def _new_study(population: int, seed: int) -> Any:
    """NSGA-II, as Optuna's default sampler spends more time on choosing a trial than a small fit takes."""
    try:
        import optuna
    except ImportError:
        raise ToolError("tuning needs Optuna: install inkcell with its tune extra") from None

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # or it announces the study
    sampler = optuna.samplers.NSGAIISampler(population_size=population, seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    optuna.logging.set_verbosity(verbosity)
    return study


def _rank(trial: Trial) -> tuple[float, int]:
    """Rows that have no class are not scored, so a trial could otherwise make clusters of them for nothing."""
    return -trial.score, trial.clusters


def _best(trials: list[Trial]) -> Trial:
    return min(trials, key=_rank)


def _held_out_classes(known: Labels, share: float, random: np.random.Generator) -> NDArray[np.bool_]:
    """Rows that have a class, in even shares of each."""
    classes, unseen = known[known >= 0], np.zeros(len(known), bool)
    if len(classes) < _FEWEST_ROWS or not 1 < classes.max() + 1 <= len(classes) // 2:
        raise InputError(
            f"tuning needs {_FEWEST_ROWS} rows or more, two classes or more, and two rows for each on average"
        )
    unseen[known >= 0] = _even_steps(classes, share, random)
    return unseen


def _held_out_values(known: NDArray[Any], share: float, random: np.random.Generator) -> NDArray[np.bool_]:
    if len(known) * (1 - share) < _FEWEST_ROWS or known.min() == known.max():
        raise InputError(f"tuning needs {_FEWEST_ROWS} rows beside those held out, and a target that varies")
    return _even_steps(np.zeros(len(known)), share, random)


def _even_steps(groups: NDArray[Any], share: float, random: np.random.Generator) -> NDArray[np.bool_]:
    """Even steps through the rows, shuffled within each group."""
    unseen = np.zeros(len(groups), bool)
    places = np.linspace(0, len(groups), max(2, int(share * len(groups))), endpoint=False) + 0.5 / share
    unseen[np.lexsort((random.random(len(groups)), groups))[places.astype(int) % len(groups)]] = True
    return unseen


def _clusterer_s_trial(model: Any, points: NDArray[np.float64], known: Labels) -> tuple[float, int]:
    fitted = model.refitted_for_core(points)
    return score(known, fitted.labels_), fitted.n_clusters_


def _regressor_s_trial(model: Any, points: NDArray[np.float64], known: NDArray[Any]) -> tuple[float, int]:
    """Scored on rows that it has not seen, and always the same: on its own, the finest planes would win."""
    unseen = _even_steps(np.zeros(len(known)), HELD_OUT, np.random.default_rng(0))
    model.core_for(*points.shape)
    return model.fit_quietly(points[~unseen], known[~unseen]).score(points[unseen], known[unseen]), 0


def _goal_of(model: Learner) -> _Goal:
    if is_regressor(model):
        return _Goal("R²", checked_targets, _held_out_values, lambda known: 0, r2_score, _regressor_s_trial)
    return _Goal("ARI", _numbered, _held_out_classes, _count_classes, score, _clusterer_s_trial)


def _trial(model: Learner, parameters: Parameters, points: NDArray[np.float64], known: NDArray[Any]) -> Trial:
    return Trial(parameters, *_goal_of(model).trial(model.with_parameters(**parameters), points, known))


def _try(model: Learner, parameters: Parameters, points: NDArray[np.float64], known: Labels) -> Trial | None:
    """None for parameters that a core cannot run on these points."""
    try:
        return _trial(model, parameters, points, known)
    except InputError:
        return None
