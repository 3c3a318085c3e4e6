"""`inkcell cluster`, `fit` and `predict`: labels or a fit, and nothing else."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..reference import Fit, InputError
from ..reference.tables import Paths, SparseCells
from .backends import Backend
from .classes import class_lines, note_accuracy, spelt_classes
from .console import note, say
from .destination import FIT, LABELS, LABELS_OR_VALUES, RECORDS, VALUES, Destination, labels_spelt
from .options import DataOptions
from .reading.dataset import Dataset
from .records import records_csv
from .request import Request, data_for, load_fit, saturation_remarks
from .values import note_errors, value_lines


def cluster_job(request: Request, source: str, backend: Backend, output: Path | None, records: Path | None) -> None:
    inputs = [source, request.config]
    Destination(output, LABELS_OR_VALUES, inputs)  # a board may yet decide which
    for_records = records and Destination(records, RECORDS, inputs)
    if output and records and output.resolve() == records.resolve():
        raise InputError("-o and --records name the same file")
    learnt = backend.learn(request, source, records=records is not None)
    fit = learnt.model.freeze()
    destination = Destination(output, VALUES if fit.output_range else LABELS, inputs)
    _note_score(fit, learnt.data, learnt.labels, request.reading)
    if for_records:
        for_records.write(
            records_csv(learnt.records, learnt.model.quantiser_, learnt.data.columns, learnt.data.categories)
        )
    destination.write(result_lines(fit, learnt.data, learnt.labels))


def fit_job(request: Request, source: str, backend: Backend, output: Path) -> None:
    destination = Destination(output, FIT, inputs=[source, request.config])
    learnt = backend.learn(request, source, read_fit=True)
    fit = learnt.fit
    _note_score(fit, learnt.data, learnt.labels, request.reading)
    destination.write(fit.to_bytes())
    if isinstance(fit.table, Paths):
        say(f"a function of {fit.features} input(s), in {len(fit.table.paths):,} plane(s): {output}")
        return
    table = "sparse cells" if isinstance(fit.table, SparseCells) else fit.table.kind
    say(f"{fit.n_clusters} cluster(s) in {fit.features} feature(s), labelled by {table}: {output}")


def predict_job(
    name: str, sizes: list[str] | None, source: str, reading: DataOptions, backend: Backend, output: Path | None
) -> None:
    if sizes and backend.name != "rtl":
        raise InputError("--core sizes a simulated labeller, so it needs --backend rtl")
    fit = load_fit(name, sizes)
    content = labels_spelt(spelt_classes(fit)) if fit.classes else VALUES if fit.output_range else LABELS
    destination = Destination(output, content, [source, name])
    data = data_for(fit, name, source, reading)
    labels = backend.label(fit.by_number(), data)
    for text in saturation_remarks(fit.quantiser, fit.quantiser.count_saturated(data.points), data):
        note(text)
    _note_score(fit, data, labels, reading)
    destination.write(result_lines(fit, data, labels))


def result_lines(fit: Fit, data: Dataset, labels: NDArray[np.int64]) -> str:
    """What the labels stand for."""
    if fit.output_range:
        return value_lines(fit, data, labels)
    return class_lines(fit, data, labels) if fit.classes else label_lines(data, labels)


def label_lines(data: Dataset, labels: NDArray[np.int64], prefix: str = "") -> str:
    """A line for each row of the file, from a label for each point."""
    rows = data.by_row(labels) + 1
    lines = np.empty(rows.max() + 1, object)
    used = np.flatnonzero(np.bincount(rows))
    lines[used] = [f"{prefix}{label}\n" for label in used - 1]  # each is spelt only once
    return "".join(lines[rows].tolist())


def _note_score(fit: Fit, data: Dataset, labels: NDArray[np.int64], reading: DataOptions) -> None:
    if fit.output_range:
        note_errors(fit, data, labels)
    elif fit.classes:
        note_accuracy(fit, data, labels, "the rows")
    elif reading.truth and data.truth is not None:
        from ..sim.agreement import score

        note(f"ARI against {reading.truth}: {score(data.truth, labels):.3f}")
