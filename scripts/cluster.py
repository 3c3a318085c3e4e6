"""`inkcell cluster`: labels, and nothing else."""

import re
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..reference.clusterer import Clusterer
from ..reference.errors import InputError, one_of
from ..rtl.ip.output import write_folder
from .console import note, progress
from .dataset import Dataset
from .request import Request, fit, label_lines, remarks


def cluster_job(
    request: Request, source: str, backend: str | None, output: Path | None, port: str | None, baud: int
) -> None:
    one_of("--backend", backend or "fixed", ("fixed", "float", "rtl", "board"))
    if (backend == "board") != (port is not None):
        raise InputError("--backend board and --port go together")
    model, data = request.load(source)
    if output and output.is_dir():
        raise InputError(f"{output} is a folder; -o takes a file")
    inputs = (Path(name) for name in (source, request.config) if name)
    if output and output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input of this command; choose another file for the labels")
    if output and output.is_file() and not _holds_labels(output):
        raise InputError(f"{output} exists and holds something other than labels: move it, or choose another file")

    if backend:
        model.arithmetic = "float" if backend == "float" else "fixed"
    if port is None:
        labels = _local_labels(model, data, backend == "rtl")
    else:
        from .board import board_labels

        labels = board_labels(request, model, data, port, baud)
    if request.truth and data.truth is not None:
        from ..sim.agreement import adjusted_rand

        note(f"ARI against {request.truth}: {adjusted_rand(data.truth, labels):.3f}")

    if output is None:
        sys.stdout.write(label_lines(labels))
    elif output.exists() and not output.is_file():  # a device or pipe must not be replaced
        output.write_text(label_lines(labels))
    else:
        write_folder(output.resolve().parent, {output.resolve().name: label_lines(labels)})


def _holds_labels(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.fullmatch(rb"(?:(?:-1|\d{1,7})\r?\n)*-?\d*", file.read(2**16)))


def _local_labels(model: Clusterer, data: Dataset, on_rtl: bool) -> NDArray[np.int64]:
    with progress() as step:
        step("model", None)
        model = model.refitted_for_core(data.points) if on_rtl else fit(model, data)
    for text in remarks(model, data):
        note(text)
    if not on_rtl:
        return model.labels_
    from ..sim import simulate

    with progress() as step:
        return simulate(model, data.points, progress=step).labels
