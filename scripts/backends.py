"""Where a command's work is done: in the model, on the simulated RTL, or on a board."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..reference import Fit, InputError
from ..reference.errors import one_of
from ..reference.learner import Learner
from ..reference.records import Records
from .console import note, progress
from .reading.dataset import Dataset
from .request import Request, remarks, sending_records, with_names

if TYPE_CHECKING:  # the simulator is slow to import, and the model's backends do without it
    from ..sim import Run


class Learnt(NamedTuple):
    """Where a core has done the job, the results are what it gave."""

    data: Dataset
    model: Any
    run: Run | None = None

    @property
    def labels(self) -> NDArray[np.int64]:
        return self.run.labels if self.run else self.model.labels_

    @property
    def records(self) -> Records:
        """The model's, unless a core has sent its own."""
        return self.model.records_ if self.run is None or self.run.records is None else self.run.records

    @property
    def fit(self) -> Fit:
        if self.run is None:
            return with_names(self.model, self.data).freeze(self.data.given_names)
        if self.run.fit is None:
            status = self.run.status
            raise InputError("this core cannot give its table back" if status.fitted else status.meaning)
        return replace(self.run.fit, columns=self.data.given_names, categories=self.data.categories)


@dataclass(frozen=True)
class Backend:
    """With no `name`, the model works in the arithmetic that it was given."""

    name: str | None
    port: str | None
    baud: int | None

    def __post_init__(self) -> None:
        one_of("--backend", self.name or "fixed", ("fixed", "float", "rtl", "board"))
        if (self.name == "board") != (self.port is not None):
            raise InputError("--backend board and --port go together")

    def learn(self, request: Request, source: str, *, read_fit: bool = False, records: bool = False) -> Learnt:
        """A board's table takes seconds to read back, so that waits for `read_fit`. `records` must come from a core."""
        if self.port is not None:
            from .board import learn_on_board

            return Learnt(*learn_on_board(request, source, self.port, self.baud, read_fit, records))
        model, data = request.load(source)
        if self.name:
            model.set_params(arithmetic="float" if self.name == "float" else "fixed")
        if records and data.targets is not None:
            raise InputError(f"--records are of clusters, and {model.algorithm} has none")
        if records and model.arithmetic == "float":
            raise InputError("--records are a core's, so they need fixed point")
        model = self._fitted(model, data)
        if self.name != "rtl":
            return Learnt(data, model)
        from ..sim.simulation import simulate_fitted

        with progress() as step:
            run = simulate_fitted(
                sending_records(model) if records else model, data.points, data.targets, progress=step
            )
        return Learnt(data, model, run)

    def label(self, fit: Fit, data: Dataset) -> NDArray[np.int64]:
        if self.port is not None:
            from .board import label_on_board

            return label_on_board(fit, data, self.port, self.baud)
        if self.name == "rtl":
            from ..sim import simulate

            with progress() as step:
                return simulate(fit, data.points, progress=step).labels
        arithmetic = "float" if fit.quantiser.bits is None else "fixed"
        if self.name not in (None, arithmetic):
            raise InputError(f"--backend is {self.name}, but the fit was made with arithmetic = {arithmetic}")
        return fit.output_words(data.points)

    def _fitted(self, model: Learner, data: Dataset) -> Learner:
        with progress() as step:
            step("model", None)
            learn = model.refitted_for_core if self.name == "rtl" else model.fit_quietly
            model = learn(data.points, y=data.targets)
        for text in remarks(model, data):
            note(text)
        return model
