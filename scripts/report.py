"""One self-contained HTML page about a run."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ..reference.clusterer import Clusterer
from ..sim import Run
from ..sim.agreement import match_labels
from .dataset import Dataset
from .pages import render_page
from .plots import MOST_POINTS, Plane, colours
from .report_hidualm import hidualm_sections
from .report_sca import sca_sections

_SECTIONS: dict[str, Any] = {"hidualm": hidualm_sections, "sca": sca_sections}
_LISTED = 20  # clusters


def render_report(
    data: Dataset, fixed: Clusterer, exact: Clusterer, run: Run, summary: dict[str, Any], notes: list[str]
) -> str:
    rows = np.random.default_rng(0).permutation(len(data.points))[:MOST_POINTS]
    plane = Plane.of(data, fixed, rows)
    matched = match_labels(exact.labels_, fixed.labels_)
    changed = matched != fixed.labels_
    labels, sizes = np.unique(run.labels, return_counts=True)
    largest = np.sort(np.argsort(-sizes, kind="stable")[:_LISTED])
    return render_page(
        f"{fixed.algorithm}.html",
        **_SECTIONS[fixed.algorithm](data, fixed),
        summary=summary,
        notes=notes,
        shown=len(rows),
        picture=plane.picture(run.labels[rows], (6.4, 4.6)),
        clusters=list(zip(labels[largest], sizes[largest], colours(labels[largest]), strict=True)),
        unlisted=len(labels) - len(largest),
        float_picture=plane.picture(matched[rows], (4.8, 3.6), ringed=changed[rows]),
        fixed_picture=plane.picture(fixed.labels_[rows], (4.8, 3.6), ringed=changed[rows]),
        changed=int(changed.sum()),
        arithmetics={"float": exact, "fixed point": fixed},
        parameters=asdict(fixed.settings_),
    )
