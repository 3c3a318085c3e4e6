"""Runs a model's job, a fit's labelling, or a tracker's stream, on a board."""

from collections.abc import Iterable
from typing import Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..reference import Fit, Status, Tracker
from ..reference.errors import InputError
from ..reference.labeller_capacity import LabellerCapacity
from ..reference.learner import Learner
from ..rtl.common_registers import Event
from ..rtl.cores import kind_of, read_capacity
from ..rtl.driver import BusDriver, CoreError
from ..rtl.labellers.registers import fit_checksum
from ..sim.simulation import Labelling, Progress, Run, run_on
from .link import SerialLink
from .streaming import BoardStream


class Board:
    """The board on a serial port, real or virtual. `capacity` is what its core says of itself.

    With no `baud`, it is found at any rate that `build` chooses.
    """

    def __init__(self, port: str, baud: int | None = None) -> None:
        self.link, self._port = SerialLink(port, baud), port
        try:
            self.capacity = read_capacity(self.link)
        except CoreError:
            self.link.close()
            raise
        kind = kind_of(self.capacity)
        self.algorithm = kind.algorithm
        self._driver = BusDriver(self.link, kind.register_table(self.capacity))
        self._loaded: tuple[int, int] | None = None  # the checksum of the fit that we last loaded, and `swaps` then

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.link.close()

    def fitted(self, model: Learner, X: ArrayLike, y: ArrayLike | None = None) -> Learner:
        """A copy of the model, fitted as this core will fit it. A job that the core cannot run is refused."""
        if isinstance(self.capacity, LabellerCapacity):
            raise InputError(f"the board on {self._port} holds a labeller alone, which takes a fit and cannot learn")
        if self.capacity.tracks:
            raise InputError(f"the board on {self._port} runs streams, not jobs: build one with no [stream]")
        if model.learner != self.algorithm:
            raise InputError(f"the board on {self._port} runs {self.algorithm}, not {model.learner}")
        try:
            return model.refitted_for_core(X, self.capacity, y=y)
        except InputError as error:
            raise InputError(f"the board on {self._port} cannot run this job: {error}") from None

    def holds(self, fit: Fit) -> bool:
        """Whether the labeller is known to have this fit: from its bitstream, or from our last load.

        A fit that it cannot hold is refused.
        """
        return self._holds(self._checksum(fit))

    def _holds(self, checksum: int) -> bool:
        present = checksum, self._driver.read("swaps")
        is_known = present in ((self._driver.read("preloaded"), 0), self._loaded)
        return is_known and self._driver.status != Status.NOT_FITTED  # as it is after half a load into a single bank

    @overload
    def run(
        self,
        model: Learner,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        predict: Iterable[ArrayLike] = (),
        progress: Progress | None = None,
        read_fit: bool = False,
    ) -> Run: ...

    @overload
    def run(
        self, model: Fit, X: ArrayLike, *, predict: Iterable[ArrayLike] = (), progress: Progress | None = None
    ) -> Labelling: ...

    def run(
        self,
        model: Learner | Fit,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        predict: Iterable[ArrayLike] = (),
        progress: Progress | None = None,
        read_fit: bool = False,
    ) -> Labelling:
        """As `simulate`, but a result that is not the model's is an error.

        A `Fit` needs a labeller alone, and is loaded unless the board holds it.
        After a model's job, `read_fit` reads what the core learnt into `Run.fit`.
        """
        if isinstance(model, Fit):
            return self._label(model, [X, *predict], progress)
        return self.run_fitted(self.fitted(model, X, y), X, y, predict=predict, progress=progress, read_fit=read_fit)

    def run_fitted(
        self,
        fitted: Learner,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        predict: Iterable[ArrayLike] = (),
        progress: Progress | None = None,
        read_fit: bool = False,
    ) -> Run:
        """As `run`, for a model that `fitted` has just given for X."""
        arrays = list(predict)
        frames = [fitted.fit_words(X, y), *map(fitted.input_words, arrays)]
        self._reset()
        run = run_on(self.link, self.capacity, fitted, frames, progress, read_fit=read_fit)
        self._require(run.matches(fitted) and _agree(run.predictions, fitted, arrays))
        return run

    def stream(self, tracker: Tracker, lockstep: bool = True) -> BoardStream:
        """Begin a stream with this tracker's parameters. The tracker itself is left as it is.

        In `lockstep`, the result's `update` gives what a tracker's does. Without, the core runs free.
        """
        if not self.capacity.tracks:
            raise InputError(f"the board on {self._port} runs no streams: build one with [stream]")
        if not isinstance(self.capacity, tracker.model.capacity_type):
            raise InputError(f"the board on {self._port} holds another learner than {tracker.model.learner}")
        self._reset()
        return BoardStream(self.link, self.capacity, tracker, lockstep)

    def _label(self, fit: Fit, arrays: list[ArrayLike], progress: Progress | None) -> Labelling:
        checksum, frames = self._checksum(fit), [fit.input_words(array) for array in arrays]
        self._reset()
        held, self._loaded = self._holds(checksum), None
        run = run_on(self.link, self.capacity, fit, frames, progress, load_fit=not held)
        self._require(_agree([run.labels, *run.predictions], fit, arrays))
        self._loaded = checksum, self._driver.read("swaps")
        return run

    def _checksum(self, fit: Fit) -> int:
        if not isinstance(self.capacity, LabellerCapacity):
            raise InputError(f"the board on {self._port} learns {self.algorithm}, and takes no fit: build one for it")
        try:
            return fit_checksum(fit, self.capacity)
        except InputError as error:
            raise InputError(f"the board on {self._port} cannot hold this fit: {error}") from None

    def _reset(self) -> None:
        """Forget any unfinished job, and let a failure light its LED. A labeller keeps its table."""
        self.link.reset()
        self._driver.write("interrupt_enable", Event.FAILED)

    def _require(self, agreement: bool) -> None:
        if not agreement:
            raise CoreError(f"the board on {self._port} disagrees with the model: was it reset during the job?")


def _agree(labels: list[NDArray[np.int64]], model: Learner | Fit, arrays: list[ArrayLike]) -> bool:
    return all(map(np.array_equal, labels, map(model.output_words, arrays), strict=True))
