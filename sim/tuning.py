"""Searches an algorithm's parameters against known classes, within what a core can run."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray

from ..reference.clusterer import Clusterer
from ..reference.errors import InputError, real_number, whole_number
from ..reference.inputs import checked_rows, refuse_masked
from .agreement import Labels, score
from .algorithms import algorithm_of
from .tuning_spaces import Draw, brief

TRIALS = 1000
HELD_OUT = 0.25
_ROUNDS = 5  # the first draws at random; each later one varies the best so far
_PARENTS = 16
_FEWEST_ROWS = 8

Parameters = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    parameters: Parameters
    ari: float
    clusters: int


@dataclass(frozen=True)
class Tuned:
    """`model` has the `parameters` that a search of all rows found, and scores `tuned_ari` on them.

    That flatters them. So the same search is first rehearsed without some rows, which its winner then labels:
    `held_out_ari` is what to expect on new data, where `rehearsal_ari` is that winner's own tuned score.
    """

    model: Clusterer
    parameters: Parameters
    tuned_ari: float
    untuned_ari: float
    rehearsal_ari: float
    held_out_ari: float
    held_out_rows: NDArray[np.int64] = field(repr=False)
    trials: list[Trial] = field(repr=False)


def tune(
    model: Clusterer,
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
    fewest clusters win.

    >>> from sklearn.datasets import load_iris
    >>> from inkcell.reference import HiDUALM
    >>> tuned = tune(HiDUALM(), *load_iris(return_X_y=True), trials=50, n_jobs=1)
    >>> tuned.tuned_ari > 0.8
    True
    """
    data, classes = checked_rows(X).astype(np.float64, copy=False), _numbered(truth)
    if classes.shape != (len(data),):
        raise InputError(f"truth must hold one class for each of the {len(data)} rows")
    model = model.with_parameters(arithmetic="fixed", random_state=model.repeatable_seed)
    random = np.random.default_rng(whole_number("seed", seed, 0, 2**32 - 1))
    unseen = np.zeros(len(data), bool)
    unseen[classes >= 0] = _held_out(classes[classes >= 0], real_number("held_out", held_out, 0.05, 0.9), random)
    trials = whole_number("trials", trials, 1, 10**6)
    with Parallel(n_jobs) as parallel:
        rehearsed = _best(_search(model, data[~unseen], classes[~unseen], keep, trials, random, parallel))
        tried = _search(model, data, classes, keep, trials, random, parallel)
    winner, predicted = (
        _best(tried),
        model.with_parameters(**rehearsed.parameters).fit_quietly(data[~unseen]).predict(data[unseen]),
    )
    return Tuned(
        model=model.with_parameters(**winner.parameters).fit_quietly(data),
        parameters=winner.parameters,
        tuned_ari=winner.ari,
        untuned_ari=tried[0].ari,
        rehearsal_ari=rehearsed.ari,
        held_out_ari=score(classes[unseen], predicted),
        held_out_rows=np.flatnonzero(unseen),
        trials=tried,
    )


def _numbered(truth: ArrayLike) -> Labels:
    """The classes from 0, whatever their type. −1 stays."""
    refuse_masked(truth)
    names, classes = np.unique(np.asarray(truth), return_inverse=True)
    is_class = np.array([name not in (-1, "-1") for name in names.tolist()], bool)
    return np.where(is_class, np.cumsum(is_class) - 1, -1)[classes]


def _search(
    model: Clusterer,
    points: NDArray[np.float64],
    known: Labels,
    keep: Collection[str],
    trials: int,
    random: np.random.Generator,
    parallel: Parallel,
) -> list[Trial]:
    """Every trial in order. The first has the model's own parameters, and a cluster for each class unless it says."""
    classes = len(np.unique(known[known >= 0]))
    whole_space = algorithm_of(model).tuning_space(points, classes, model)
    space = {name: draw for name, draw in whole_space.items() if name not in keep}
    start = {name: getattr(model, name) for name in space}
    if "n_clusters" in space:
        start["n_clusters"] = model.n_clusters or classes
    done = {repr(start): _trial(model, start, points, known)}  # its refusal is the user's to hear
    for lap, count in enumerate(map(len, np.array_split(np.arange(trials - 1), _ROUNDS))):
        best = sorted(done.values(), key=_rank)[:_PARENTS] if lap else []
        drawn = [_vary(best, space, random) for _ in range(count)]
        fresh = {repr(each): each for each in drawn if repr(each) not in done}
        results: Any = parallel(delayed(_try)(model, each, points, known) for each in fresh.values())
        done |= {key: trial for key, trial in zip(fresh, results, strict=True) if trial}
    return list(done.values())


def _rank(trial: Trial) -> tuple[float, int]:
    """Rows that have no class are not scored, so a trial could otherwise make clusters of them for nothing."""
    return -trial.ari, trial.clusters


def _best(trials: list[Trial]) -> Trial:
    return min(trials, key=_rank)


def _held_out(classes: Labels, share: float, random: np.random.Generator) -> NDArray[np.bool_]:
    """Even steps through the rows, shuffled within each class."""
    if len(classes) < _FEWEST_ROWS or not 1 < classes.max() + 1 <= len(classes) // 2:
        raise InputError(
            f"tuning needs {_FEWEST_ROWS} rows or more, two classes or more, and two rows for each on average"
        )
    unseen = np.zeros(len(classes), bool)
    places = np.linspace(0, len(classes), max(2, int(share * len(classes))), endpoint=False) + 0.5 / share
    unseen[np.lexsort((random.random(len(classes)), classes))[places.astype(int) % len(classes)]] = True
    return unseen


def _vary(best: list[Trial], space: dict[str, Draw], random: np.random.Generator) -> Parameters:
    """All new at first. Later, one of the best with a parameter or two drawn anew or nudged."""
    if not best or not space:
        return {name: draw(random) for name, draw in space.items()}
    parameters = dict(best[random.integers(len(best))].parameters)
    for name in random.choice(list(space), min(len(space), random.integers(1, 4)), replace=False).tolist():
        nudged = isinstance(parameters[name], float) and random.random() < 0.6
        parameters[name] = brief(parameters[name] * random.lognormal(0, 0.2)) if nudged else space[name](random)
    return parameters


def _trial(model: Clusterer, parameters: Parameters, points: NDArray[np.float64], known: Labels) -> Trial:
    fitted = model.with_parameters(**parameters).refitted_for_core(points)
    return Trial(parameters, score(known, fitted.labels_), fitted.n_clusters_)


def _try(model: Clusterer, parameters: Parameters, points: NDArray[np.float64], known: Labels) -> Trial | None:
    """None for parameters that a core cannot run on these points."""
    try:
        return _trial(model, parameters, points, known)
    except InputError:
        return None
