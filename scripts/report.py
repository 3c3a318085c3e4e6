"""One self-contained HTML page about a run."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array

from ..reference import HiDUALM
from ..reference.hidualm.ids import ids_segments, ids_vector
from ..reference.hidualm.primes import max_partitions, prime_table
from ..sim import Run
from .dataset import Dataset
from .plots import MOST_POINTS, Plane, colours

_LISTED = 20  # clusters and rules
_RULE_CHARACTERS = 400
_MATCHED_CLUSTERS = 1024


def render_report(
    data: Dataset, fixed: HiDUALM, exact: HiDUALM, run: Run, summary: dict[str, Any], notes: list[str]
) -> str:
    rows = np.random.default_rng(0).permutation(len(data.points))[:MOST_POINTS]
    plane, stored_plane = Plane.of(data, fixed, rows), Plane.of(data, fixed, fixed.stored_indices_)
    matched = _match_labels(exact.labels_, fixed.labels_)
    changed = matched != fixed.labels_
    labels, sizes = np.unique(run.labels, return_counts=True)
    largest = np.sort(np.argsort(-sizes, kind="stable")[:_LISTED])
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["count"] = "{:,}".format
    return environment.from_string(Path(__file__).with_name("report.html.jinja").read_text("utf-8")).render(
        summary=summary,
        notes=notes,
        shown=len(rows),
        picture=plane.picture(run.labels[rows], (6.4, 4.6)),
        clusters=list(zip(labels[largest], sizes[largest], colours(labels[largest]), strict=True)),
        unlisted=len(labels) - len(largest),
        vectors=_vectors(data, fixed, run.capacity.group_features),
        levels=[
            {"name": name, "clusters": level.max() + 1, "picture": stored_plane.picture(level, (3.6, 2.9))}
            for name, level in list(zip(_level_names(fixed), fixed.level_labels_, strict=True))
        ],
        float_picture=plane.picture(matched[rows], (4.8, 3.6), ringed=changed[rows]),
        fixed_picture=plane.picture(fixed.labels_[rows], (4.8, 3.6), ringed=changed[rows]),
        changed=int(changed.sum()),
        arithmetics={"float": exact, "fixed point": fixed},
        rules=[(rule.support, str(rule)) for rule in fixed.describe_leaves(data.columns, most=_LISTED)],
        rule_characters=_RULE_CHARACTERS,
        parameters=asdict(fixed.settings_),
    )


def _level_names(model: HiDUALM) -> list[str]:
    divisive = model.settings_.divisive_levels
    merges = range(len(model.level_labels_) - divisive)
    return [f"Zoom level {level + 1}" for level in range(divisive)] + [f"Merge step {step + 1}" for step in merges]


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


def _vectors(data: Dataset, model: HiDUALM, group_features: int) -> list[dict[str, Any]]:
    """Each feature's IDS vector at the first level, on a canvas of 0 … 100 both ways."""
    ink = model.settings_.ink
    primes, width = prime_table(group_features, max_partitions(ink.resolution)), 100 / ink.resolution
    vectors = []
    for feature, (name, bins) in enumerate(zip(data.columns, model.stored_bins_.T, strict=True)):
        darkness, spare_primes = ids_vector(bins, ink), iter(primes[feature % group_features])
        parts, first = [], 0
        for end, lit in ids_segments(bins, ink):
            prime = int(next(spare_primes)) if lit else 1
            parts.append({"left": first * width, "right": (end + 1) * width, "prime": prime})
            first = end + 1
        heights = 100 - 100 * darkness / darkness.max()
        outline = " ".join(f"{(bin_ + 0.5) * width:.1f},{height:.0f}" for bin_, height in enumerate(heights))
        ends = (model.quantiser_.low[feature], model.quantiser_.high[feature])
        vectors.append({"name": name, "outline": outline, "parts": parts, "ends": [f"{end:.4g}" for end in ends]})
    return vectors
