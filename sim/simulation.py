"""Runs a model's job on the RTL."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..reference import Status
from ..reference.clusterer import Clusterer
from ..rtl.cores import kind_of
from ..rtl.driver import Driver
from .compiled import CompiledLink

Progress = Callable[[str, float | None], None]


@dataclass(frozen=True)
class Run:
    """What the RTL gave. Every field but `capacity` was read from the core."""

    labels: NDArray[np.int64]
    phase_cycles: dict[str, int]
    status: Status
    readings: dict[str, int]  # the number of clusters, and the core's other counts
    predictions: list[NDArray[np.int64]]
    capacity: Any

    @property
    def n_clusters(self) -> int:
        return self.readings["clusters"]

    @property
    def cycles(self) -> int:
        """From the first word in to the last label of X out, if the host never keeps the core waiting."""
        return sum(self.phase_cycles.values())

    @property
    def fit_cycles(self) -> int:
        """From the fit frame's last word to the end of the fit."""
        return self.cycles - self.phase_cycles["load"] - self.phase_cycles["predict"]


def simulate(
    model: Clusterer, X: ArrayLike, *, predict: Iterable[ArrayLike] = (), progress: Progress | None = None
) -> Run:
    """Fit and label X on the RTL, with the model's parameters. The model itself is left as it is.

    The core is `model.capacity`, or else one sized for the job. Its first use compiles it.
    Each array in `predict` is then labelled as one more frame. `progress` hears the name of the
    current step and, where it is known, the fraction done.

    >>> from inkcell.reference import HiDUALM
    >>> X = [[0, 0, 0, 0], [0, 1, 0, 0], [9, 9, 9, 9], [9, 8, 9, 9]]
    >>> simulate(HiDUALM(n_clusters=2), X).labels
    array([0, 0, 1, 1])
    """
    report: Any = progress or (lambda step, fraction: None)
    model = model.refitted_for_core(X)
    capacity, words = model.core_capacity(), model.input_words(X)
    frames = [model.input_words(frame) for frame in predict]
    kind = kind_of(capacity)
    job = kind.plan_job(model, capacity)

    report(step := "compile", None)
    link = CompiledLink(capacity, on_stream=lambda fraction: report(step, fraction))
    driver = Driver(link, kind.register_table(capacity), on_wait=lambda phase: report(kind.phases[phase - 1], None))
    report(step := "load", 0.0)
    status = driver.fit(job, words)
    report(step := "predict", 0.0)
    return Run(
        labels=driver.predict(job, words),
        phase_cycles={phase: driver.read(f"{phase}_cycles") for phase in kind.phases},
        status=status,
        readings={name: driver.read(name) for name in model.readings_},
        predictions=[driver.predict(job, frame) for frame in frames],
        capacity=capacity,
    )
