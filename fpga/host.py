"""Runs a model's job on a board."""

from collections.abc import Iterable
from typing import Self

from numpy.typing import ArrayLike

from ..reference.clusterer import Clusterer
from ..reference.errors import InputError
from ..rtl.common_registers import Event
from ..rtl.cores import kind_of, read_capacity
from ..rtl.driver import CoreError, Driver
from ..sim.simulation import Progress, Run, run_on
from .link import SerialLink
from .protocol import BAUD


class Board:
    """The board on a serial port, real or virtual. `capacity` is what its core says of itself."""

    def __init__(self, port: str, baud: int = BAUD) -> None:
        self.link, self._port = SerialLink(port, baud), port
        try:
            self.capacity = read_capacity(self.link)
        except CoreError:
            self.link.close()
            raise
        self.algorithm = kind_of(self.capacity).algorithm

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.link.close()

    def fitted(self, model: Clusterer, X: ArrayLike) -> Clusterer:
        """A copy of the model, fitted as this core will fit it. A job that the core cannot run is refused."""
        if model.algorithm != self.algorithm:
            raise InputError(f"the board on {self._port} runs {self.algorithm}, not {model.algorithm}")
        try:
            return model.refitted_for_core(X, self.capacity)
        except InputError as error:
            raise InputError(f"the board on {self._port} cannot run this job: {error}") from None

    def run(
        self, model: Clusterer, X: ArrayLike, *, predict: Iterable[ArrayLike] = (), progress: Progress | None = None
    ) -> Run:
        """As `simulate`, but a result that is not the model's is an error."""
        fitted, predict = self.fitted(model, X), list(predict)
        self.link.reset()
        Driver(self.link, kind_of(self.capacity).register_table(self.capacity)).write("interrupt_enable", Event.FAILED)
        run = run_on(self.link, self.capacity, fitted, [fitted.input_words(frame) for frame in (X, *predict)], progress)
        others = zip(run.predictions, predict, strict=True)
        if not run.matches(fitted) or any((labels != fitted.predict(frame)).any() for labels, frame in others):
            raise CoreError(f"the board on {self._port} disagrees with the model: was it reset during the job?")
        return run
