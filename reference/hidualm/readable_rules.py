"""The fitted cuts as the readable rules of the paper's Appendix 1."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..quantiser import Quantiser
from ..tables.primes import FAINT
from ..tables.rules import partition_of
from ..tables.table import Labels
from .zoom import Zoom


@dataclass(frozen=True)
class Condition:
    """A feature lies in one of these intervals, each `low ≤ x < high` in the data's own units."""

    feature: int
    name: str
    intervals: tuple[tuple[float, float], ...]

    def holds(self, value: float) -> bool:
        return any(low <= value < high for low, high in self.intervals)

    def __str__(self) -> str:
        parts = [
            (f"{low:.6g} ≤ " if low > -math.inf else "") + self.name + (f" < {high:.6g}" if high < math.inf else "")
            for low, high in self.intervals
        ]
        return parts[0] if len(parts) == 1 else f"({' or '.join(parts)})"


@dataclass(frozen=True)
class Rule:
    """One leaf of the divisive phase. A cluster is the union of its rules (Eq. 23 and 24)."""

    conditions: tuple[Condition, ...]
    cluster: int
    support: int  # stored points

    def matches(self, point: Sequence[float]) -> bool:
        return all(condition.holds(point[condition.feature]) for condition in self.conditions)

    def __str__(self) -> str:
        return f"if {' and '.join(map(str, self.conditions)) or 'true'} then cluster {self.cluster}"

    __repr__ = __str__


def bin_edges(quantiser: Quantiser, resolution: int) -> NDArray[np.float64]:
    """The reading at which each [bin, feature] starts, with one more row for the end."""
    starts = np.arange(resolution + 1) * quantiser.full_scale / (resolution - 1)
    starts[-1] = 0
    edges = quantiser.lowest_readings(starts)
    edges[:, quantiser.low == quantiser.high] = math.inf  # a constant column is all in bin 0
    edges[0], edges[-1] = -math.inf, math.inf
    return edges


def readable_rules(
    zoom: Zoom, bins: NDArray[np.int16], assignment: Labels, edges: NDArray[np.float64], names: Sequence[str]
) -> Iterator[Rule]:
    """A rule for each leaf, largest first."""
    leaves, members, supports = np.unique(zoom.leaves, return_index=True, return_counts=True)
    nodes = [np.zeros(len(bins), np.int64), *zoom.level_labels]
    levels = [(level.cuts, level.cuts.first_segments, node) for level, node in zip(zoom.levels, nodes, strict=False)]
    for leaf, member, support in sorted(zip(leaves, members, supports, strict=True), key=lambda row: -row[2]):
        if leaf < 0:
            continue
        conditions = []
        for feature, name in enumerate(names):
            spans = [(0, len(edges) - 1)]
            for cuts, firsts, node in levels:
                first, count = firsts[node[member], feature], cuts.segment_counts[node[member], feature]
                if count > 1:
                    segments = slice(first, first + count)
                    own = _own_spans(int(bins[member, feature]), cuts.ends[segments], cuts.lit[segments])
                    spans = [(max(a, c), min(b, d)) for a, b in spans for c, d in own if max(a, c) < min(b, d)]
            intervals = tuple((float(edges[a, feature]), float(edges[b, feature])) for a, b in spans)
            intervals = tuple((low, high) for low, high in intervals if low < high) or intervals
            if intervals != ((-math.inf, math.inf),):
                conditions.append(Condition(feature, name, intervals))
        yield Rule(tuple(conditions), int(assignment[leaf]), int(support))


def _own_spans(bin_: int, ends: NDArray[np.int64], lit: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The (first, stop) spans of bins that share this bin's prime. All faint bins share the label 1."""
    stops = [0, *(end + 1 for end in ends.tolist())]
    partition = partition_of(bin_, ends, lit, 0)
    own = np.flatnonzero(~lit) if partition == FAINT else [np.flatnonzero(lit)[partition]]
    return [(stops[index], stops[index + 1]) for index in own]
