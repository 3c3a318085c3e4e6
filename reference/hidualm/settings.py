"""HiDUALM's parameters, and the words that they become in fixed point."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..parameters import FLAG, choice, parameter, real, whole, word_length
from ..sampler import MAX_FRAME_POINTS
from ..settings import CommonParameters, CommonSettings
from ..tables.grid import MAX_RESOLUTION
from ..tables.prototypes import MAX_PROTOTYPES
from ..tables.rules import MAX_LEVELS
from .cell_map import MAP_FEATURES
from .ids import AGGREGATIONS, INK_SHAPES, THRESHOLD_BITS, Ink, ink_table
from .linkage import LINKAGES

MAX_LEAVES = MAX_PROTOTYPES  # merging takes time in their square, and this many take minutes
MIN_INK_BITS = 2
MAX_INK_BITS = 16
MAX_MERGE_LEVELS = 255
TABLE_KINDS = ("cells", "prototypes", "rules")  # those that HiDUALM makes


@dataclass(eq=False, repr=False)
class Parameters(CommonParameters):
    n_clusters: int | None = parameter(
        None, whole(1, MAX_FRAME_POINTS), "k. With None, `merge_distance` decides, or else the data", none_word="auto"
    )
    _: KW_ONLY

    # Dividing
    resolution: int = parameter(128, whole(2, MAX_RESOLUTION), "bins per feature: the paper's m")
    ink_radius: float = parameter(0.016, real(0, 1), "a drop's radius, as a fraction of the range: the paper's Ir")
    ink_shape: str = parameter("gaussian", choice(INK_SHAPES), "the shape of a drop")
    ink_bits: int = word_length(12, range(MIN_INK_BITS, MAX_INK_BITS + 1), "coarse ink tables make false minima")
    aggregation: str = parameter("sum", choice(AGGREGATIONS), "how drops add up", on_a_core="sum")
    saturation: float = parameter(1.0, real(1), "the saturating sum's ceiling, in peaks of one drop", on_a_core="no")
    threshold: float = parameter(
        0.0, real(0, 1), "bins below this fraction of the peak are faint: the paper's Th", on_a_core="with `rules`"
    )
    outlier_rule: str = parameter(
        "every", choice(("every", "any")), "an outlier is faint in every feature, as in the paper, or in any"
    )
    divisive_levels: int = parameter(3, whole(1, MAX_LEVELS), "the most levels of zooming")
    small_stops_zoom: bool = parameter(False, FLAG, "leave clusters below `min_cluster_size` whole")

    # Merging
    linkage: str = parameter("k2nn", choice(LINKAGES), "the distance between two clusters", on_a_core="k2nn")
    n_neighbors: int | None = parameter(
        3,
        whole(1, MAX_FRAME_POINTS),
        "K, for k2nn and k-centroid. None covers both clusters",
        on_a_core="1 to 4, or covering",
        none_word="all",
    )
    merge_distance: float | None = parameter(
        None, real(0), "clusters this near merge, before any cut to k: the paper's D", none_word="none"
    )
    merge_levels: int = parameter(4, whole(0, MAX_MERGE_LEVELS), "the most levels of merging by D; 0 keeps the leaves")
    min_cluster_size: int = parameter(
        0, whole(0, MAX_FRAME_POINTS), "clusters with fewer stored points join a larger one: the paper's MinCS"
    )

    # What is stored, and what is kept
    max_points: int | None = parameter(
        2048,
        whole(1, MAX_FRAME_POINTS),
        "the most points to fit on; longer inputs are sampled. None stores all",
        on_a_core="up to 16,384",
        none_word="all",
    )
    table: str = parameter(
        "auto",
        choice(("auto", *TABLE_KINDS)),
        "what labels points. Auto: rules with a threshold, else cells up to two features, else prototypes",
        on_a_core="serial: not rules",
    )
    n_prototypes: int = parameter(32, whole(1, MAX_PROTOTYPES), "the most prototypes, unless there are more clusters")


class Settings(Parameters, CommonSettings):
    def table_for(self, features: int) -> str:
        """The kind of table that a fit makes, before any refinement."""
        if self.refine and (self.threshold or self.table in ("cells", "rules")):
            raise InputError("refine labels every point by prototypes, so it takes no threshold and no other table")
        if self.table == "auto":
            return "rules" if self.threshold else "cells" if features <= MAP_FEATURES else "prototypes"
        if self.threshold and self.table != "rules":
            raise InputError(f"a threshold needs table='rules' to mark its outliers, not {self.table!r}")
        if self.table == "cells" and features > MAP_FEATURES:
            raise InputError(f"table='cells' serves at most {MAP_FEATURES} features, not {features}")
        return self.table

    def faint_limit(self, features: int) -> int:
        """How many faint features make an outlier, or 0 if there can be none."""
        return 0 if not self.threshold else 1 if self.outlier_rule == "any" else features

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
            fixed=self.fixed,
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
