"""One self-contained HTML page about a run: of a learner's core, or of a labeller alone."""

from typing import Any

import numpy as np

from ..reference import Fit
from ..reference.clusterer import Clusterer
from ..reference.extents import extents_of
from ..reference.learner import Learner
from ..reference.records import Records
from ..reference.tables import SparseCells
from ..rtl.labellers.cost import bounds
from ..sim.agreement import Labels, match_labels
from ..sim.confusion import Confusion
from .algorithms import algorithm_of
from .pages import render_page
from .plots import saved
from .reading.dataset import Dataset
from .report_clusters import Classes, clusters_section, truth_section, views_section
from .report_core import boards_section
from .report_table import table_section
from .scatter import Scatter

_MOST_RINGS = 500  # beside those among the points that are shown anyway


def render_run(data: Dataset, fixed: Learner, summary: dict[str, Any], notes: list[str], **values: Any) -> str:
    """The algorithm's page. `values` are for the template that its own extends."""
    algorithm, told = algorithm_of(fixed), {"summary": summary, "notes": notes, "parameters": fixed.settings_.values}
    boards = boards_section(fixed.core_capacity())
    return render_page(algorithm.template, **algorithm.sections(data, fixed), **told, boards=boards, **values)


def render_report(
    data: Dataset,
    fixed: Clusterer,
    floating: Clusterer,
    labels: Labels,
    records: Records,
    summary: dict[str, Any],
    notes: list[str],
) -> str:
    """Of a clusterer. `labels` and `records` are the run's results."""
    scatter, extents = Scatter.of(data, fixed.quantiser_, labels), records.in_units(fixed.quantiser_)
    has_boxes = isinstance(fixed.table_, SparseCells) and len(records) > labels.max()
    return render_run(
        data,
        fixed,
        summary,
        notes,
        views=views_section(scatter, labels, extents.bounds if has_boxes else None),
        clusters=clusters_section(scatter, labels, extents),
        truth=_truth(data, labels),
        table=table_section(scatter, fixed.freeze(), fixed.labels_),
        unlabelled=algorithm_of(fixed).unlabelled,
        **_float_section(scatter, fixed, floating),
    )


def render_labeller_report(data: Dataset, fit: Fit, labels: Labels, summary: dict[str, Any], notes: list[str]) -> str:
    """`labels` are the labeller's."""
    scatter, quantiser, capacity = Scatter.of(data, fit.quantiser, labels), fit.quantiser, fit.core_capacity()
    extents = extents_of(data.points, labels, int(labels.max(initial=0)) + 1, quantiser.periods, quantiser.low)
    return render_page(
        "labeller.html",
        summary=summary,
        notes=notes,
        parameters={},
        views=views_section(scatter, labels, classes=fit.classes),
        clusters=clusters_section(scatter, labels, extents, fit.classes),
        truth=_truth(data, labels, fit.classes),
        table=table_section(scatter, fit, labels),
        unlabelled="unknown",
        classifies=fit.classes is not None,
        bounds=bounds(capacity),
        boards=boards_section(capacity),
    )


def _truth(data: Dataset, labels: Labels, classes: Classes = None) -> dict[str, Any] | None:
    if data.truth is None:
        return None
    return truth_section(Confusion().add(data.truth, labels), data.class_names or [], classes)


def _float_section(scatter: Scatter, fixed: Clusterer, floating: Clusterer) -> dict[str, Any]:
    """Both arithmetics' pictures, unless they are the same."""
    matched, views = match_labels(floating.labels_, fixed.labels_), []
    changed = matched != fixed.labels_
    if changed.any():
        scatter = scatter.at(np.union1d(scatter.rows, np.flatnonzero(changed)[:_MOST_RINGS]))
        for name, model, labels in ("Float", floating, matched), ("Fixed point", fixed, fixed.labels_):
            figure = scatter.figure(labels[scatter.rows])
            scatter.ring(figure.axes[0], changed[scatter.rows])
            views.append({"name": name, "clusters": model.n_clusters_, "picture": saved(figure, "png")})
    return {"changed": int(changed.sum()), "arithmetics": views}
