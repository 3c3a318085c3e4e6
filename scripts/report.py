"""One self-contained HTML page about a run."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array

from ..reference.clusterer import Clusterer
from ..sim import Run
from .dataset import Dataset
from .plots import MOST_POINTS, Plane, colours
from .report_hidualm import hidualm_sections
from .report_sca import sca_sections

_SECTIONS: dict[str, Any] = {"hidualm": hidualm_sections, "sca": sca_sections}
_LISTED = 20  # clusters
_MATCHED_CLUSTERS = 1024


def render_report(
    data: Dataset, fixed: Clusterer, exact: Clusterer, run: Run, summary: dict[str, Any], notes: list[str]
) -> str:
    rows = np.random.default_rng(0).permutation(len(data.points))[:MOST_POINTS]
    plane = Plane.of(data, fixed, rows)
    matched = _match_labels(exact.labels_, fixed.labels_)
    changed = matched != fixed.labels_
    labels, sizes = np.unique(run.labels, return_counts=True)
    largest = np.sort(np.argsort(-sizes, kind="stable")[:_LISTED])
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["count"] = "{:,}".format
    return environment.get_template(f"{fixed.algorithm}.html").render(
        _SECTIONS[fixed.algorithm](data, fixed),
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


def _match_labels(labels: NDArray[np.int64], reference: NDArray[np.int64]) -> NDArray[np.int64]:
    """Rename `labels` so that the most points agree with `reference`. Outliers stay outliers."""
    both = (labels >= 0) & (reference >= 0)
    count = int(max(labels.max(), reference.max())) + 1
    overlap = coo_array((np.ones(both.sum()), (labels[both], reference[both])), shape=(count, count))
    if count <= _MATCHED_CLUSTERS:
        names = linear_sum_assignment(overlap.toarray(), maximize=True)[1]
    else:
        names = overlap.argmax(axis=1)
    return np.append(names, -1)[labels]
