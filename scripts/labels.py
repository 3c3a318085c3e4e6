"""`inkcell cluster`, `fit` and `predict`: labels or a fit, and nothing else."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..reference import InputError
from ..reference.tables import SparseCells
from .backends import Backend
from .classes import class_lines, note_accuracy, spelt_classes
from .console import note, say
from .destination import FIT, LABELS, RECORDS, Destination, labels_spelt
from .options import DataOptions
from .reading.dataset import Dataset
from .records import records_csv
from .request import Request, data_for, load_fit, saturation_remarks


def cluster_job(request: Request, source: str, backend: Backend, output: Path | None, records: Path | None) -> None:
    destination = Destination(output, LABELS, inputs=[source, request.config])
    for_records = records and Destination(records, RECORDS, inputs=[source, request.config])
    if output and records and output.resolve() == records.resolve():
        raise InputError("-o and --records name the same file")
    learnt = backend.learn(request, source, records=records is not None)
    _note_score(learnt.data, learnt.labels, request.reading)
    if for_records:
        for_records.write(records_csv(learnt.records, learnt.model.quantiser_, learnt.data.columns))
    destination.write(label_lines(learnt.data, learnt.labels))


def fit_job(request: Request, source: str, backend: Backend, output: Path) -> None:
    destination = Destination(output, FIT, inputs=[source, request.config])
    learnt = backend.learn(request, source, read_fit=True)
    _note_score(learnt.data, learnt.labels, request.reading)
    fit = learnt.fit
    destination.write(fit.to_bytes())
    table = "sparse cells" if isinstance(fit.table, SparseCells) else fit.table.kind
    say(f"{fit.n_clusters} cluster(s) in {fit.features} feature(s), labelled by {table}: {output}")


def predict_job(
    name: str, sizes: list[str] | None, source: str, reading: DataOptions, backend: Backend, output: Path | None
) -> None:
    if sizes and backend.name != "rtl":
        raise InputError("--core sizes a simulated labeller, so it needs --backend rtl")
    fit = load_fit(name, sizes)
    destination = Destination(output, labels_spelt(spelt_classes(fit)) if fit.classes else LABELS, [source, name])
    data = data_for(fit, name, source, reading)
    labels = backend.label(fit, data)
    for text in saturation_remarks(fit.quantiser, fit.quantiser.count_saturated(data.points), data):
        note(text)
    if fit.classes:
        note_accuracy(fit, data, labels, "the rows")
    else:
        _note_score(data, labels, reading)
    destination.write(class_lines(fit, data, labels) if fit.classes else label_lines(data, labels))


def label_lines(data: Dataset, labels: NDArray[np.int64], prefix: str = "") -> str:
    """A line for each row of the file, from a label for each point."""
    rows = data.by_row(labels) + 1
    lines = np.empty(rows.max() + 1, object)
    used = np.flatnonzero(np.bincount(rows))
    lines[used] = [f"{prefix}{label}\n" for label in used - 1]  # each is spelt only once
    return "".join(lines[rows].tolist())


def _note_score(data: Dataset, labels: NDArray[np.int64], reading: DataOptions) -> None:
    if reading.truth and data.truth is not None:
        from ..sim.agreement import score

        note(f"ARI against {reading.truth}: {score(data.truth, labels):.3f}")
