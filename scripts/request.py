"""What a command line asks for: a model and its data."""

import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..reference import InputError, Status
from ..reference.clusterer import Clusterer
from ..reference.config import ALGORITHMS, Config, load_config, set_parameters
from ..reference.errors import one_of
from .console import note
from .dataset import Dataset, load_dataset


@dataclass(frozen=True)
class Request:
    """The options that every command with DATA shares."""

    algorithm: str | None = None
    config: str | None = None
    k: int | None = None
    assignments: list[str] | None = None
    truth: str | None = None
    columns: str | None = None
    ignored: str | None = None
    header: bool | None = None

    @property
    def given(self) -> dict[str, Any]:
        """The parameters that the command line itself sets."""
        values = dict(_parse(assignment) for assignment in self.assignments or [])
        return values | ({} if self.k is None else {"n_clusters": self.k})

    @property
    def config_file(self) -> Path | None:
        return Path(self.config) if self.config else None

    def configured(self) -> Config:
        """The file or preset, with the command line's parameters on top."""
        kind = ALGORITHMS[one_of("-a", self.algorithm or "hidualm", ALGORITHMS)]
        config = load_config(self.config) if self.config else Config(kind())
        if self.algorithm and not isinstance(config.model, kind):
            raise InputError(f"-a is {self.algorithm}, but {self.config} is for {config.model.algorithm}")
        set_parameters(config.model, self.given)
        return config

    def load(self, source: str) -> tuple[Clusterer, Dataset]:
        config = self.configured()
        columns, ignored = (
            [name.strip() for name in text.split(",")] if text else [] for text in (self.columns, self.ignored)
        )
        data = load_dataset(source, truth=self.truth, columns=columns, ignored=ignored, header=self.header, note=note)
        if config.columns and data.named and data.columns != config.columns:
            # Scaling by another column's range would be wrong without a sign.
            if not set(config.columns) <= set(data.columns):
                missing = next(name for name in config.columns if name not in data.columns)
                raise InputError(f"{source} has no column {missing!r}, which the [input] table of {self.config} lists")
            note(f"clustering the columns that {self.config} lists, in its order")
            places = [data.columns.index(name) for name in config.columns]
            data = replace(data, points=data.points[:, places], columns=config.columns)
        return config.model, data


def _parse(assignment: str) -> tuple[str, Any]:
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {assignment!r}")
    try:
        return name, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return name, text  # a word needs no quotes here


def with_core(model: Clusterer) -> Clusterer:
    """Give a model that has no data, and no [core] table, the default core for its parameters."""
    model.capacity = model.core_without_data()
    return model


def fit(model: Clusterer, data: Dataset, **parameters: Any) -> Clusterer:
    """A fitted copy. Its status is for `remarks` to tell."""
    return model.with_parameters(**parameters).fit_quietly(data.points)


def remarks(model: Clusterer, data: Dataset) -> list[str]:
    """What the user should know about a fit. A fit that can label nothing is refused."""
    if not model.status_.fitted:
        raise InputError(model.status_.meaning)
    texts = []
    if model.status_ != Status.OK:
        texts.append(f"{model.status_.meaning} ({model.n_clusters_} found)")
    if saturated := int(model.n_saturated_.sum()):
        worst = data.columns[int(np.argmax(model.n_saturated_))]
        texts.append(f"{saturated} value(s) lie outside the input range and saturate, most in column {worst}")
    return texts


def label_lines(labels: NDArray[np.int64]) -> str:
    return "\n".join(map(str, labels.tolist())) + "\n"
