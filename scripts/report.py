"""One self-contained HTML page about a run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..reference.clusterer import Clusterer
from ..reference.learner import Learner
from ..reference.records import Records
from ..sim.agreement import match_labels
from .algorithms import algorithm_of
from .console import Listing
from .pages import render_page
from .plots import Plane, colours, shown_rows
from .reading.dataset import Dataset
from .records import place_text
from .report_table import table_section

_LISTED = 20  # clusters
_LISTED_COLUMNS = 8


def render_run(data: Dataset, fixed: Learner, summary: dict[str, Any], notes: list[str], **values: Any) -> str:
    """The algorithm's page. `values` are for the template that its own extends."""
    algorithm, told = algorithm_of(fixed), {"summary": summary, "notes": notes, "parameters": fixed.settings_.values}
    return render_page(algorithm.template, **algorithm.sections(data, fixed), **told, **values)


def render_report(
    data: Dataset,
    fixed: Clusterer,
    floating: Clusterer,
    labels: NDArray[np.int64],
    records: Records,
    summary: dict[str, Any],
    notes: list[str],
) -> str:
    """Of a clusterer. `labels` and `records` are the run's results."""
    rows, algorithm = shown_rows(data), algorithm_of(fixed)
    plane = Plane.of(data, fixed, rows)
    matched = match_labels(floating.labels_, fixed.labels_)
    changed = matched != fixed.labels_
    sizes = np.bincount(labels[labels >= 0])
    largest = _largest(sizes)
    return render_run(
        data,
        fixed,
        summary,
        notes,
        table=table_section(data, fixed, rows),
        shown=len(rows),
        picture=plane.picture(labels[rows], (6.4, 4.6), numbered=largest),
        clusters=list(zip(largest, sizes[largest], colours(largest), strict=True)),
        unlisted=len(sizes) - len(largest),
        unlabelled=algorithm.unlabelled,
        records=_records_listing(data, fixed, records),
        float_picture=plane.picture(matched[rows], (4.8, 3.6), ringed=changed[rows]),
        fixed_picture=plane.picture(fixed.labels_[rows], (4.8, 3.6), ringed=changed[rows]),
        changed=int(changed.sum()),
        arithmetics={"float": floating, "fixed point": fixed},
    )


def _largest(sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.sort(np.argsort(-sizes, kind="stable")[:_LISTED])


def _records_listing(data: Dataset, model: Clusterer, records: Records) -> Listing:
    (centres, bounds), names = records.in_units(model.quantiser_), data.columns[:_LISTED_COLUMNS]

    def place(label: int, column: int) -> str:
        return place_text(model.quantiser_, column, [centres[label, column], *bounds[label, :, column]])

    rows: list[list[object]] = [
        [label, f"{records.counts[label]:,}", *(place(label, column) for column in range(len(names)))]
        for label in _largest(records.counts)
    ]
    return Listing("Records", ["cluster", "count", *names], rows)
