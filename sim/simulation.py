"""Runs a model's job, or a fit's labelling, on the RTL."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..reference import Fit, Status
from ..reference.clusterer import Clusterer
from ..reference.extents import extents_of
from ..reference.front_end import FrontEnd
from ..reference.inputs import checked_rows
from ..reference.learner import Learner
from ..reference.quantiser import Quantiser
from ..reference.records import Records
from ..reference.settings import INPUT_PARAMETERS
from ..rtl.common_registers import PREDICT
from ..rtl.cores import learned_fit, learner_of
from ..rtl.driver import BusDriver, CoreError, Driver, LabellerDriver, Link, Plan
from ..rtl.record_registers import phases_of
from .compiled import CompiledLink

Progress = Callable[[str, float | None], None]
Frames = list[NDArray[np.uint16]]


@dataclass(frozen=True)
class Labelling:
    """What the RTL gave for X, and for each further frame."""

    labels: NDArray[np.int64]
    predictions: list[NDArray[np.int64]]
    status: Status
    saturated: list[int] | None  # per feature, if the core's front end scaled the samples
    phase_cycles: dict[str, int]  # a labeller alone has no counters, so only the simulator knows its clocks
    capacity: Any

    @property
    def cycles(self) -> int:
        """From the first word in to the last label of X out, if the host never keeps the core waiting."""
        return sum(self.phase_cycles.values())


@dataclass(frozen=True)
class Run(Labelling):
    """What the RTL gave in a whole job. Every field but `capacity` was read from the core."""

    readings: dict[str, int]  # the number of clusters, and the core's other counts
    cluster_sizes: list[int]
    fit: Fit | None  # the core's table with the model's scaling, if the fit was usable and it was asked for
    records: Records | None = None  # if the core has them

    def matches(self, model: Learner) -> bool:
        """Whether all of this is what the fitted model predicts."""
        return (
            np.array_equal(self.labels, model.labels_)
            and self.status == model.status_
            and self.cluster_sizes == (model.cluster_sizes_.tolist() if isinstance(model, Clusterer) else [])
            and (self.readings == model.readings_ or not self.status.fitted)
            and self.saturated in (None, model.n_saturated_.tolist())
            and (self.fit is None or self.fit.table == model.table_)
            and (self.records is None or self.records == model.records_)
        )

    @property
    def n_clusters(self) -> int:
        return self.readings["clusters"]

    @property
    def fit_cycles(self) -> int:
        """From the fit frame's last word to the end of the fit, and of its records if there are any."""
        return self.cycles - self.phase_cycles["load"] - self.phase_cycles[PREDICT]

    @property
    def records_cycles(self) -> int | None:
        """From the fit frame's first word to the last word of its records, if the core has them."""
        return None if self.records is None else self.cycles - self.phase_cycles[PREDICT]


@overload
def simulate(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    predict: Iterable[ArrayLike] = (),
    progress: Progress | None = None,
) -> Run: ...


@overload
def simulate(
    model: Fit, X: ArrayLike, *, predict: Iterable[ArrayLike] = (), progress: Progress | None = None
) -> Labelling: ...


def simulate(
    model: Learner | Fit,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    predict: Iterable[ArrayLike] = (),
    progress: Progress | None = None,
) -> Labelling:
    """Fit and label X on the RTL, with the model's parameters; or label it on a labeller alone, by a `Fit`.

    A regressor needs `y`. Its labels are output words, which its fit's `decode` turns into values.
    The core is `model.capacity`, or else one sized for the job. Its first use compiles it.
    Each array in `predict` is then labelled as one more frame. `progress` hears the name of the
    current step and, where it is known, the fraction done. The model itself is left as it is.

    >>> from inkcell.reference import HiDUALM
    >>> X = [[0, 0, 0, 0], [0, 1, 0, 0], [9, 9, 9, 9], [9, 8, 9, 9]]
    >>> simulate(HiDUALM(n_clusters=2), X).labels
    array([0, 0, 1, 1])
    """
    if isinstance(model, Learner) and not _has_fit_of(model, X):
        model = model.refitted_for_core(X, y=y)
    return simulate_fitted(model, X, y, predict=predict, progress=progress)


def simulate_fitted(
    model: Learner | Fit,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    predict: Iterable[ArrayLike] = (),
    progress: Progress | None = None,
) -> Any:
    """As `simulate`, for a caller that has just fitted the model to X."""
    capacity, frames = model.core_capacity(), [model.input_words(frame) for frame in predict]
    frames.insert(0, model.input_words(X) if isinstance(model, Fit) else model.fit_words(X, y))
    if progress:
        progress("compile", None)
    return run_on(CompiledLink(capacity), capacity, model, frames, progress, read_fit=True)


def _has_fit_of(model: Learner, X: ArrayLike) -> bool:
    """Whether fitting X with the model's present parameters would repeat the fit that it holds.

    A model keeps no data, but other data would almost surely give its clusters other means or bounds. Nothing
    tells of the rows that are in no cluster, so a fit that has any is never trusted.
    """
    if not (isinstance(model, Clusterer) and model.is_fitted) or model.planned_categories():
        return False
    now, then = model.with_parameters(random_state=model.repeatable_seed).checked_settings(), model.settings_
    same_inputs = all(np.array_equal(getattr(now, name), getattr(then, name)) for name in INPUT_PARAMETERS)
    if now != then or now.capacity != then.capacity or not same_inputs:
        return False
    rows = checked_rows(X)
    if rows.shape != (len(model.labels_), model.n_features_in_) or (model.labels_ < 0).any():
        return False
    if list(getattr(X, "columns", ())) != list(getattr(model, "feature_names_in_", ())):
        return False
    centres, bounds = extents_of(rows, model.labels_, model.n_clusters_, model.quantiser_.periods, model.quantiser_.low)
    return np.array_equal(centres, model.cluster_centers_) and np.array_equal(bounds, model.cluster_bounds_)


@overload
def run_on(
    link: Link,
    capacity: Any,
    model: Learner,
    frames: Frames,
    progress: Progress | None = None,
    read_fit: bool = ...,
    load_fit: bool = ...,
) -> Run: ...


@overload
def run_on(
    link: Link,
    capacity: Any,
    model: Fit,
    frames: Frames,
    progress: Progress | None = None,
    read_fit: bool = ...,
    load_fit: bool = ...,
) -> Labelling: ...


def run_on(
    link: Link,
    capacity: Any,
    model: Learner | Fit,
    frames: Frames,
    progress: Progress | None = None,
    read_fit: bool = False,
    load_fit: bool = True,
) -> Labelling:
    """Label each frame on the core behind `link`, once it has repeated a model's fit of the first or loaded a `Fit`.

    For a model, that first frame is its `fit_words`.
    A table takes an access for each word, so two options serve slow links. Only with `read_fit=True` is a learnt
    table read back, and `load_fit=False` says that the labeller already has the `Fit`.
    """
    steps = _Steps(link, progress)
    if isinstance(model, Fit):
        return _label_on(link, capacity, model, frames, steps, load_fit)
    kind, (words, *others) = learner_of(model), frames
    job, phases = kind.plan_job(model, capacity), phases_of(kind.phases, capacity)
    driver = Driver(link, kind.register_table(capacity), on_wait=lambda phase: steps.report(phases[phase - 1], None))
    steps.begin("load")
    status = driver.fit(job, words, capacity.records)
    records = _records_after(driver, job, status) if capacity.records else None
    sizes = driver.cluster_sizes()
    fit = learned_fit(model, driver.read_table()) if read_fit and status.fitted else None
    in_order = [*(phase for phase in phases if phase != PREDICT), PREDICT]
    steps.begin(PREDICT)
    return Run(
        labels=driver.predict(job, words[:, : model.n_features_in_]),
        phase_cycles={phase: driver.read(f"{phase}_cycles") for phase in in_order},
        status=status,
        readings={name: driver.read(name) for name in model.readings_},
        cluster_sizes=sizes,
        saturated=_saturated(driver, model.quantiser_),
        predictions=[driver.predict(job, frame) for frame in others],
        capacity=capacity,
        fit=fit,
        records=records,
    )


def _records_after(driver: Driver, job: Plan, status: Status) -> Records:
    told, records = driver.read_records(job)
    if told != status:
        raise CoreError(f"the core's status is {status.name}, but its records say {told.name}")
    return records


class _Steps:
    """Tells `progress` which step the link's transfers belong to."""

    def __init__(self, link: Link, progress: Progress | None) -> None:
        self._link = link
        self.report: Progress = progress or (lambda step, fraction: None)

    def begin(self, step: str) -> None:
        self._link.on_stream = lambda fraction: self.report(step, fraction)
        self.report(step, 0.0)


def _label_on(link: Link, capacity: Any, fit: Fit, frames: Frames, steps: _Steps, load_fit: bool) -> Labelling:
    driver, (words, *others) = LabellerDriver(link, capacity), frames
    if load_fit:
        steps.report("load", None)
        driver.load(fit)
    steps.begin(PREDICT)
    return Labelling(
        labels=driver.predict(words),
        phase_cycles={PREDICT: link.clock} if isinstance(link, CompiledLink) else {},
        status=driver.status,
        saturated=_saturated(driver, fit.quantiser),
        predictions=[driver.predict(frame) for frame in others],
        capacity=capacity,
    )


def _saturated(driver: BusDriver, quantiser: Quantiser) -> list[int] | None:
    return driver.read_list("saturated")[: len(quantiser.low)] if isinstance(quantiser, FrontEnd) else None
