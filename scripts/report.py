"""One self-contained HTML page about a run."""

from typing import Any

import numpy as np

from ..reference.clusterer import Clusterer
from ..sim import Run
from ..sim.agreement import match_labels
from .algorithms import algorithm_of
from .pages import render_page
from .plots import MOST_POINTS, Plane, colours
from .reading.dataset import Dataset
from .report_table import table_section

_LISTED = 20  # clusters


def render_report(
    data: Dataset, fixed: Clusterer, floating: Clusterer, run: Run, summary: dict[str, Any], notes: list[str]
) -> str:
    rows = np.random.default_rng(0).permutation(len(data.points))[:MOST_POINTS]
    plane = Plane.of(data, fixed, rows)
    matched = match_labels(floating.labels_, fixed.labels_)
    changed = matched != fixed.labels_
    labels, sizes = np.unique(run.labels, return_counts=True)
    largest = np.sort(np.argsort(-sizes, kind="stable")[:_LISTED])
    return render_page(
        algorithm_of(fixed).template,
        **algorithm_of(fixed).sections(data, fixed),
        table=table_section(data, fixed, rows),
        summary=summary,
        notes=notes,
        shown=len(rows),
        picture=plane.picture(run.labels[rows], (6.4, 4.6)),
        clusters=list(zip(labels[largest], sizes[largest], colours(labels[largest]), strict=True)),
        unlisted=len(labels) - len(largest),
        float_picture=plane.picture(matched[rows], (4.8, 3.6), ringed=changed[rows]),
        fixed_picture=plane.picture(fixed.labels_[rows], (4.8, 3.6), ringed=changed[rows]),
        changed=int(changed.sum()),
        arithmetics={"float": floating, "fixed point": fixed},
        parameters=fixed.settings_.values,
    )
