"""Runs a model's job on the RTL."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..reference import Status
from ..reference.clusterer import Clusterer
from ..rtl.cores import kind_of
from ..rtl.driver import Driver, Link
from .compiled import CompiledLink

Progress = Callable[[str, float | None], None]


@dataclass(frozen=True)
class Run:
    """What the RTL gave. Every field but `capacity` was read from the core."""

    labels: NDArray[np.int64]
    phase_cycles: dict[str, int]
    status: Status
    readings: dict[str, int]  # the number of clusters, and the core's other counts
    cluster_sizes: list[int]
    saturated: list[int] | None  # per feature, if the core's front end scaled the samples
    predictions: list[NDArray[np.int64]]
    capacity: Any

    def matches(self, model: Clusterer) -> bool:
        """Whether all of this is what the fitted model predicts."""
        return (
            np.array_equal(self.labels, model.labels_)
            and (self.status, self.cluster_sizes) == (model.status_, model.cluster_sizes_.tolist())
            and (self.readings == model.readings_ or not self.status.fitted)
            and self.saturated in (None, model.n_saturated_.tolist())
        )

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
    model = model.refitted_for_core(X)
    capacity, frames = model.core_capacity(), [model.input_words(frame) for frame in (X, *predict)]
    if progress:
        progress("compile", None)
    return run_on(CompiledLink(capacity), capacity, model, frames, progress)


def run_on(
    link: Link, capacity: Any, model: Clusterer, frames: list[NDArray[np.uint16]], progress: Progress | None = None
) -> Run:
    """Repeat a model's fit of the first frame on the core behind `link`, and label every frame."""
    report: Any = progress or (lambda step, fraction: None)
    kind, (words, *others) = kind_of(capacity), frames
    job = kind.plan_job(model, capacity)
    link.on_stream = lambda fraction: report(step, fraction)
    driver = Driver(link, kind.register_table(capacity), on_wait=lambda phase: report(kind.phases[phase - 1], None))
    report(step := "load", 0.0)
    status = driver.fit(job, words)
    sizes = driver.cluster_sizes()
    report(step := "predict", 0.0)
    return Run(
        labels=driver.predict(job, words),
        phase_cycles={phase: driver.read(f"{phase}_cycles") for phase in kind.phases},
        status=status,
        readings={name: driver.read(name) for name in model.readings_},
        cluster_sizes=sizes,
        saturated=driver.read_list("saturated")[: words.shape[1]] if model.settings_.samples else None,
        predictions=[driver.predict(job, frame) for frame in others],
        capacity=capacity,
    )
