"""HiDUALM's parameters once checked, and the words that they become in fixed point."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, one_of, real_number, whole_number
from ..sampler import MAX_FRAME_POINTS
from ..settings import CommonSettings
from .ids import AGGREGATIONS, INK_SHAPES, THRESHOLD_BITS, Ink, ink_table
from .linkage import LINKAGES

MAX_FEATURES = 4096  # keeps every squared distance exact in a float64
MAX_LEAVES = 2**18  # merging takes time in their square, and this many take minutes
MAX_RESOLUTION = 1024  # keeps the product of a group's primes inside 63 bits
MIN_INK_BITS = 2
MAX_INK_BITS = 16
MAX_DIVISIVE_LEVELS = 16
MAX_MERGE_LEVELS = 255


@dataclass(frozen=True)
class Settings(CommonSettings):
    """The fields are `HiDUALM`'s parameters, which documents them."""

    resolution: int
    ink_radius: float
    ink_shape: str
    ink_bits: int
    aggregation: str
    saturation: float
    threshold: float
    outlier_rule: str
    divisive_levels: int
    small_stops_zoom: bool
    linkage: str
    n_neighbors: int | None
    merge_distance: float | None
    merge_levels: int
    min_cluster_size: int
    max_points: int | None

    @classmethod
    def checked(cls, given: dict[str, Any]) -> "Settings":
        def whole(name: str, low: int, high: int = MAX_FRAME_POINTS) -> int:
            return whole_number(name, given[name], low, high)

        def count_or_none(name: str) -> int | None:
            return None if given[name] is None else whole(name, 1)

        if not isinstance(given["small_stops_zoom"], bool | np.bool_):
            raise InputError(f"small_stops_zoom must be true or false, not {given['small_stops_zoom']!r}")
        distance = given["merge_distance"]
        return cls(
            **cls._checked_fields(given, MAX_FRAME_POINTS),
            resolution=whole("resolution", 2, MAX_RESOLUTION),
            ink_radius=real_number("ink_radius", given["ink_radius"], 0, 1),
            ink_shape=one_of("ink_shape", given["ink_shape"], INK_SHAPES),
            ink_bits=whole("ink_bits", MIN_INK_BITS, MAX_INK_BITS),
            aggregation=one_of("aggregation", given["aggregation"], AGGREGATIONS),
            saturation=real_number("saturation", given["saturation"], 1),
            threshold=real_number("threshold", given["threshold"], 0, 1),
            outlier_rule=one_of("outlier_rule", given["outlier_rule"], ("every", "any")),
            divisive_levels=whole("divisive_levels", 1, MAX_DIVISIVE_LEVELS),
            small_stops_zoom=bool(given["small_stops_zoom"]),
            linkage=one_of("linkage", given["linkage"], LINKAGES),
            n_neighbors=count_or_none("n_neighbors"),
            merge_distance=None if distance is None else real_number("merge_distance", distance, 0),
            merge_levels=whole("merge_levels", 0, MAX_MERGE_LEVELS),
            min_cluster_size=whole("min_cluster_size", 0),
            max_points=count_or_none("max_points"),
        )

    @property
    def full_scale(self) -> int:
        """The scaled value of the top of a column's range."""
        return 2**self.input_bits - 1 if self.fixed else 1

    @property
    def ink_reach(self) -> int:
        """The ink's radius in bins."""
        return math.floor(self.ink_radius * self.resolution + 0.5)

    @property
    def ink_table(self) -> NDArray[np.float64]:
        return ink_table(self.ink_shape, self.ink_reach, self.ink_bits if self.fixed else None, self.truncates)

    @property
    def threshold_word(self) -> int:
        # Rounded up, so that a tiny threshold still makes empty bins faint.
        return math.ceil(self.threshold * 2**THRESHOLD_BITS)

    @property
    def ink(self) -> Ink:
        table = self.ink_table
        ceiling = self.saturation * float(table[0]) if self.aggregation == "saturating-sum" else math.inf
        return Ink(
            table=table,
            resolution=self.resolution,
            threshold=self.threshold_word / 2**THRESHOLD_BITS if self.fixed else self.threshold,
            ceiling=float(np.floor(ceiling)) if self.fixed else ceiling,
            darkest_wins=self.aggregation == "max",
            exact=self.fixed,
        )

    @property
    def smallest_zoomed(self) -> int:
        """The fewest points that a cluster needs to be divided again."""
        return max(2, self.min_cluster_size if self.small_stops_zoom else 0)

    @property
    def distance_levels(self) -> int:
        """How many levels of merging by `merge_distance` may run."""
        return 0 if self.merge_distance is None else self.merge_levels

    def distance_limit(self, features: int) -> float:
        """`merge_distance` in squared scaled units, no higher than any distance can be."""
        limit = min(self.merge_distance or 0, features) * self.full_scale**2
        return math.floor(limit) if self.fixed else limit

    @property
    def automatic(self) -> bool:
        """Whether the number of clusters comes from the data."""
        return self.n_clusters is None and self.merge_distance is None

    def stored_points(self, frame_points: int) -> int:
        return min(frame_points, self.max_points or frame_points)
