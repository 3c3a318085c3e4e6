"""Prints the tables of docs/alm.md: `python -m inkcell.scripts.alm_studies [accuracy] [cuts] [speed]`."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor

from ..reference import ALM
from .results import print_table

Floats = NDArray[np.float64]
Split = tuple[Floats, Floats, Floats, Floats]  # rows and values to learn from, and unseen ones

# Each with the range of both its inputs.
FUNCTIONS: dict[str, tuple[Callable[[Floats, Floats], Any], float, float]] = {
    "(1 + x⁻² + y⁻¹·⁵)²": (lambda x, y: (1 + x**-2 + y**-1.5) ** 2, 1, 10),
    "√(2 sinc² x + 3 sinc² y)": (lambda x, y: np.sqrt(2 * (np.sin(x) / x) ** 2 + 3 * (np.sin(y) / y) ** 2), 1, 10),
    "Re (x − ½ + i (y − ½))⁵ + (x + 1.5) / 20": (
        lambda x, y: ((x - 0.5 + 1j * (y - 0.5)) ** 5).real + (x + 1.5) / 20,
        0,
        1,
    ),
    "exp(x − y) sin(13 (x − 0.6)²) sin 7y": (
        lambda x, y: np.exp(x - y) * np.sin(13 * (x - 0.6) ** 2) * np.sin(7 * y),
        0,
        1,
    ),
}

_SEEDS = range(10)
_UNSEEN = 10_000
_OPERATING_POINTS = (0, 0.1, 0.2, 0.35, 1)  # as fractions of a range
_TIMED_ROWS = 1_000_000
_TIMINGS = 3


def samples_of(name: str, seed: int, rows: int = 1000, noise: float = 0, levels: tuple[float, ...] = ()) -> Split:
    """Uniform samples of a function, or with the second input at a few `levels`. `noise` is in standard deviations."""
    random, (function, low, high) = np.random.default_rng(seed), FUNCTIONS[name]
    fractions = random.uniform(0, 1, (rows + _UNSEEN, 2))
    if levels:
        fractions[:, 1] = random.choice(levels, len(fractions))
    X = low + (high - low) * fractions
    y = function(*X.T)
    return X[:rows], y[:rows] + random.normal(0, noise * y.std(), rows), X[rows:], y[rows:]


def friedman(seed: int, rows: int = 2000) -> Split:
    X, y = make_friedman1(rows + _UNSEEN, noise=1, random_state=seed)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def unexplained(model: Any, X: Floats, y: Floats, unseen: Floats, truth: Floats) -> float:
    """The fraction of the variance of unseen values."""
    return 1 - model.fit(X, y).score(unseen, truth)


def _print_errors(models: dict[str, Any], tasks: dict[str, Callable[[int], Split]]) -> None:
    def cell(model: Any, task: Callable[[int], Split]) -> str:
        errors = [unexplained(model, *task(seed)) for seed in _SEEDS]
        return f"{np.mean(errors):.4f} ({max(errors):.4f})"

    rows = ([name, *(cell(model, task) for model in models.values())] for name, task in tasks.items())
    print_table(["function", *models], rows)


def _tasks(**options: Any) -> dict[str, Callable[[int], Split]]:
    return {name: lambda seed, name=name: samples_of(name, seed, **options) for name in FUNCTIONS}


def accuracy() -> None:
    models = {"1 pass": ALM(passes=1), "3 passes": ALM(passes=3), "default": ALM(), "in float": ALM(arithmetic="float")}
    models["boosting"] = HistGradientBoostingRegressor()  # pyright: ignore[reportArgumentType]
    noisy = {f"{name}, with noise": task for name, task in list(_tasks(noise=0.5).items())[-1:]}
    _print_errors(models, _tasks() | noisy | {"`make_friedman1`": friedman})


def cuts() -> None:
    for tasks in (_tasks(), _tasks(levels=_OPERATING_POINTS)):
        models = {
            f"{name}, {passes} pass(es)": ALM(partitions, passes=passes)
            for passes in (1, 16)
            for name, partitions in (("8 even", 8), ("cuts", "cuts"))
        }
        _print_errors(models, tasks)


def speed() -> None:
    X, y, unseen, truth = samples_of(list(FUNCTIONS)[-1], seed=0, rows=_TIMED_ROWS, noise=0.1)

    def timed(model: Any) -> list[Any]:
        wall, cpu = time.perf_counter(), time.process_time()
        model.fit(X, y).predict(X)
        return [time.perf_counter() - wall, time.process_time() - cpu, f"{1 - model.score(unseen, truth):.5f}"]

    models = (ALM(), ALM(max_points=None), HistGradientBoostingRegressor())
    rows = [[f"`{model}`", *min(timed(model) for _ in range(_TIMINGS))] for model in models]
    print_table(["model", "seconds", "CPU seconds", "unexplained"], rows)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (accuracy, cuts, speed)}
    for chosen in sys.argv[1:] or studies:
        studies[chosen]()
