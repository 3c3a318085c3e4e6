"""The parts of the report that show HiDUALM's IDS vectors, levels and rules."""

from typing import Any

from ..reference import HiDUALM
from ..reference.hidualm.ids import ids_segments, ids_vector
from ..reference.hidualm.primes import max_partitions, prime_table
from .dataset import Dataset
from .plots import Plane

_RULES = 20


def hidualm_sections(data: Dataset, model: HiDUALM) -> dict[str, Any]:
    plane = Plane.of(data, model, model.stored_indices_)
    return {
        "vectors": _vectors(data, model, model.core_capacity().group_features),
        "levels": [
            {"name": name, "clusters": level.max() + 1, "picture": plane.picture(level, (3.6, 2.9))}
            for name, level in zip(_level_names(model), model.level_labels_, strict=True)
        ],
        "rules": [(rule.support, str(rule)) for rule in model.describe_leaves(data.columns, most=_RULES)],
    }


def _level_names(model: HiDUALM) -> list[str]:
    divisive = model.settings_.divisive_levels
    merges = range(len(model.level_labels_) - divisive)
    return [f"Zoom level {level + 1}" for level in range(divisive)] + [f"Merge step {step + 1}" for step in merges]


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
