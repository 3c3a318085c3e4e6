"""What a command line asks for: a model or a saved fit, and its data."""

from dataclasses import dataclass, field, fields, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor

from ..reference import Fit, InputError, Status, Tracker
from ..reference.categories import as_parameters, numbers_for
from ..reference.config import ALGORITHMS, DEFAULT_ALGORITHM, PRESETS, Config, load_config, set_parameters
from ..reference.errors import one_of
from ..reference.labeller_capacity import LabellerCapacity
from ..reference.learner import Learner
from ..reference.quantiser import Quantiser
from ..reference.tables import SparseCells
from .console import note
from .options import DataOptions, ModelOptions, assigned
from .reading.columns import Expected
from .reading.dataset import Categorical, Dataset, load_dataset

type Design = Learner | Fit | Tracker


@dataclass(frozen=True)
class Request:
    """A job for a learner."""

    config: str | None = None
    model: ModelOptions = field(default_factory=ModelOptions)
    reading: DataOptions = field(default_factory=DataOptions)

    @property
    def config_file(self) -> Path | None:
        return Path(self.config) if self.config else None

    def configured(self, default_algorithm: str = DEFAULT_ALGORITHM) -> Config:
        """The file or preset, with the command line's parameters on top."""
        asked, implied = self.model.algorithm, self.model.implied_algorithm
        estimator = ALGORITHMS[one_of("-a", asked or implied or default_algorithm, ALGORITHMS)]
        if self.config and is_fit(self.config):
            raise InputError(f"{self.config} is a fit, not a configuration: `inkcell predict` labels by a fit")
        config = load_config(self.config) if self.config else Config(estimator())
        if asked and asked != config.model.algorithm:
            raise InputError(f"-a is {asked}, but {self.config} is for {config.model.algorithm}")
        if implied and implied != config.model.algorithm:
            chosen = f"-a is {asked}" if asked else f"{self.config} is for {config.model.algorithm}"
            raise InputError(f"categorical, cell_size, min_points and period are for {implied}, but {chosen}")
        set_parameters(config.model, self.model.given)
        return config

    def load(
        self, source: str, without_categories: str | None = None, class_names: bool = False
    ) -> tuple[Learner, Dataset]:
        """A command that takes no categorical column gives its name as `without_categories`."""
        config = self.configured()
        if without_categories and _categorical(config.model):
            raise InputError(f"{without_categories} takes no categorical column: give it one category's rows")
        return config.model, self.data(source, config, class_names)

    def data(self, source: str, config: Config, class_names: bool = False) -> Dataset:
        """The data has its categories' numbers, and the configuration's model is changed to take those."""
        regressing, wanted = is_regressor(config.model), _categorical(config.model)
        data = load_dataset(
            source,
            self.reading,
            self.expected(config),
            note,
            class_names=class_names,
            targets=regressing,
            categorical=wanted,
        )
        config.model.set_params(**as_parameters(numbers_for(data.categories)))
        if regressing and data.targets is None:
            raise InputError(f"{config.model.algorithm} needs --truth, the column to learn")
        return data

    def expected(self, config: Config) -> Expected | None:
        return Expected(str(self.config), config.columns, len(config.columns)) if config.columns else None


def _categorical(model: Learner) -> Categorical:
    if getattr(model, "categorical", None) is None:
        return {}
    settings = model.checked_settings()
    return dict(zip_longest(settings.categorical, settings.categories or ()))


def with_names(model: Any, data: Dataset) -> Any:
    """A model that has been fitted to the data, as its files are to show it."""
    return model.renamed(data.categories) if data.categories else model


def is_fit(design: str) -> bool:
    """Whether a CONFIG|FIT argument is the latter. A fit is a ZIP archive, under any name."""
    path = Path(design)
    if path.suffix.lower() == ".npz":
        return True
    if design in PRESETS or not path.is_file():  # a pipe cannot be read twice
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def load_fit(name: str, sizes: list[str] | None) -> Fit:
    fit, chosen = Fit.load(name), assigned("--core", sizes)
    for size in chosen:
        one_of("a size for --core", size, [each.name for each in fields(LabellerCapacity)])
    return fit.with_core(**chosen) if chosen else fit


def load_design(design: str, sizes: list[str] | None, options: ModelOptions, records: bool = False) -> Design:
    """What a core is made for, when there is no data to size it by."""
    if is_fit(design):
        if options != ModelOptions():
            raise InputError(f"{design} is a fit, which has no parameters for -a, -k, --set or the like to change")
        if records:
            raise InputError(f"{design} is a fit, whose core learns nothing and so has no records to send")
        return load_fit(design, sizes)
    refuse_sizes(sizes)
    config = Request(design, options).configured()
    if tracker := config.tracker:  # its core always sends records
        return tracker.pinned()
    model = config.model
    model.capacity = model.core_without_data()
    return sending_records(model) if records else model


def sending_records(model: Learner) -> Learner:
    """Give the model's core the stream of records. That changes no fit, so a fitted model stays so."""
    return model.set_params(capacity=replace(model.core_capacity(), records=True))


def refuse_sizes(sizes: list[str] | None) -> None:
    if sizes:
        raise InputError("--core is for a fit; a configuration has its sizes under [core]")


def data_for(fit: Fit, name: str, source: str, reading: DataOptions, class_names: bool = False) -> Dataset:
    """The columns that the fit of this `name` was made from. They suit `fit.by_number()`."""
    expected = Expected(name, list(fit.columns) if fit.columns else None, fit.features)
    return load_dataset(
        source,
        reading,
        expected,
        note,
        class_names=class_names or fit.classes is not None,
        targets=fit.output_range is not None,
        categorical=fit.categories,
    )


def remarks(model: Learner, data: Dataset) -> list[str]:
    """What the user should know about a fit. A fit that can label nothing is refused."""
    if not model.status_.fitted:
        raise InputError(model.status_.meaning)
    status = [] if model.status_ == Status.OK else [f"{model.status_.meaning} ({model.readings_['clusters']} found)"]
    if saturated := getattr(model, "n_saturated_targets_", 0):
        status.append(f"{saturated} value(s) of {data.target_name} lie outside the output range and saturate")
    if isinstance(model.table_, SparseCells) and not model.readings_["clusters"]:
        status.append("every point is noise: raise cell_size, or lower min_points")
    return status + saturation_remarks(model.quantiser_, model.n_saturated_, data)


def saturation_remarks(quantiser: Quantiser, counts: NDArray[np.int64], data: Dataset) -> list[str]:
    if not counts.any():
        return []
    worst = data.columns[int(np.argmax(counts))]
    fate = "give their points the label −1" if quantiser.marks_saturation else "saturate"
    return [f"{counts.sum()} value(s) lie outside the input range and {fate}, most in column {worst}"]
