"""`inkcell fit --classify`, and the classes that `predict` prints by such a fit."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..reference import Fit, InputError
from ..reference.classifier import Classifier
from ..reference.config import CLASSIFIERS, DEFAULT_ALGORITHM, set_parameters
from ..reference.errors import one_of
from .backends import Backend
from .console import note, progress, say
from .destination import FIT, Destination
from .reading.dataset import Dataset, load_dataset
from .reading.values import NO_CLASS, class_name, typed
from .records import as_text, csv_lines
from .request import Request, saturation_remarks

_FEW_ROWS = 20  # among so few, most classes may have one row each
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")


def classify_job(request: Request, source: str, backend: Backend, output: Path) -> None:
    destination, model = Destination(output, FIT, inputs=[source]), _classifier(request, backend)
    data = load_dataset(source, request.reading, None, note, class_names=True)
    if data.truth is None or data.class_names is None:
        raise InputError("--classify needs --truth, the column of classes")
    known = data.truth != NO_CLASS
    classes, count = typed(data.class_names)[data.truth[known]], len(data.class_names)
    if count > len(classes) / 2 and len(classes) > _FEW_ROWS:
        raise InputError(f"--truth has {count:,} values in {len(classes):,} rows, so it is no column of classes")
    with progress() as step:
        step("model", None)
        fit = model.fit(data.points[known], classes).freeze(data.given_names)
    for text in saturation_remarks(fit.quantiser, model.n_saturated_, data):
        note(text)
    note_accuracy(fit, data, fit.output_words(data.points), "the rows that it learnt from")
    destination.write(fit.to_bytes())
    say(f"{len(model.classes_)} class(es) in {fit.features} feature(s), labelled by {fit.table.kind}: {output}")


def _classifier(request: Request, backend: Backend) -> Classifier:
    if request.config:
        raise InputError("--config is for clustering: a classifier takes its parameters from --set")
    if backend.name in ("rtl", "board"):
        raise InputError(f"a classifier learns on the host: use --backend {backend.name} with `predict`")
    model = CLASSIFIERS[one_of("with --classify, -a", request.model.algorithm or DEFAULT_ALGORITHM, CLASSIFIERS)]()
    try:
        set_parameters(model, request.model.given | ({"arithmetic": backend.name} if backend.name else {}))
    except InputError as error:
        raise InputError(f"{type(model).__name__}: {error}") from None
    return model


def note_accuracy(fit: Fit, data: Dataset, labels: NDArray[np.int64], rows: str) -> None:
    """If the data has classes."""
    if data.truth is not None:
        note(f"accuracy on {rows}: {accuracy(fit, data, labels):.1%}")


def accuracy(fit: Fit, data: Dataset, labels: NDArray[np.int64]) -> float:
    assert fit.classes and data.truth is not None and data.class_names is not None
    wanted = labels_of_classes(fit.classes, data.class_names)[data.truth]
    return float(((wanted == labels) & (wanted != NO_CLASS))[data.truth != NO_CLASS].mean())


def labels_of_classes(classes: Sequence[Any], names: list[str]) -> NDArray[np.int64]:
    """The label that a classifier with these `classes` has for each of a file's, by its name."""
    label_of = {class_name(name): label for label, name in enumerate(classes)}
    return np.array([label_of.get(class_name(name), NO_CLASS) for name in names])


def spelt_classes(fit: Fit) -> list[str]:
    """The line of CSV for each label, and last an empty cell, for −1."""
    names = [*map(str, fit.classes or ()), ""]
    return [csv_lines([[name if _NUMBER.fullmatch(name) else as_text(name)]]) for name in names]


def class_lines(fit: Fit, data: Dataset, labels: NDArray[np.int64]) -> str:
    """A line for each row of the file, from a label for each point."""
    return "".join(np.array(spelt_classes(fit), object)[data.by_row(labels)].tolist())
