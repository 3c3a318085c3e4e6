"""HiDUALM as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from ..clusterer import Clusterer
from ..errors import InputError
from ..quantiser import INPUT_BITS
from ..sampler import sample_indices
from ..status import Status
from .capacity import HiDUALMCapacity, core_neighbors
from .grouping import OUTLIER, Labels, translate
from .ids import grid
from .merge import Merge
from .nearest import Nearest
from .predict import label_points
from .rules import Rule, bin_edges, readable_rules
from .settings import MAX_FEATURES, MAX_INK_BITS, MAX_LEAVES, MIN_INK_BITS, Settings
from .zoom import Zoom


class HiDUALM(Clusterer):
    """Hierarchical clustering by ink drops, prime labels and K²-nearest-neighbour merging.

    In fixed point, the default, `labels_` and `predict` are what a `HiDUALMCore` gives.
    Distances are squared Euclidean, on columns scaled to 0 … 1.

    Parameters
    ----------
    n_clusters
        How many clusters to make. With None, `merge_distance` decides, or else the data.
    arithmetic
        "fixed" or "float".
    input_bits
        Bits of an input word, 4 to 16.
    rounding
        "nearest" or "truncate", for the input words and the ink table.
    samples
        "signed" or "unsigned": X holds raw 16-bit samples, which the core's front end scales. None: the host does.
    input_range
        (low, high), each a number or one per column. None takes a fenced range from the data.
    resolution
        Bins per feature (the paper's m).
    ink_radius
        A drop's radius as a fraction of the range (Ir).
    ink_shape
        "gaussian", "triangular" or "trapezoidal".
    ink_bits
        Bits of the ink table, 2 to 16.
    aggregation
        How drops add up: "sum", "saturating-sum" or "max".
    saturation
        The ceiling of "saturating-sum", in peaks of one drop.
    threshold
        Bins below this fraction of their vector's peak are faint (Th).
    outlier_rule
        A point is an outlier if it is faint in "every" feature, or in "any".
    divisive_levels
        The most levels of zooming.
    small_stops_zoom
        Leave clusters below `min_cluster_size` whole while zooming.
    linkage
        "k2nn", "single", "complete", "average", "centroid" or "k-centroid".
    n_neighbors
        K, for "k2nn" and "k-centroid". None covers both clusters.
    merge_distance
        Clusters this near merge (D), before any cut to `n_clusters`.
    merge_levels
        The most levels of merging by `merge_distance`. 0 keeps the leaves.
    min_cluster_size
        Last of all, clusters with fewer stored points join their nearest larger one (MinCS).
    max_points
        The most points to fit on; longer inputs are sampled. None stores all.
    capacity
        A core's sizes. The model then refuses what that core cannot run, and predicts its status.
    random_state
        Seeds the sampler.

    Attributes
    ----------
    labels_
        `predict(X)`. Clusters are numbered by their first stored point; −1 is an outlier.
    n_clusters_, n_leaves_, status_
        How many clusters there are, how many there were before merging, and a core's `Status`.
    stored_indices_, cluster_sizes_
        The rows of X that the fit used, and how many of them each cluster holds.
    level_labels_
        The stored points' labels after each divisive level, then after each merge level that ran.
    rules_
        A readable `Rule` for each leaf, largest first.
    quantiser_, n_saturated_
        The input scaling, and how many values of each column fell outside its range.
    settings_, stored_bins_, zoom_
        The checked parameters, the stored points on the grid, and the cuts of each level.

    Examples
    --------
    >>> HiDUALM(n_clusters=2).fit_predict([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]])
    array([0, 0, 0, 1, 1, 1])
    """

    algorithm = "hidualm"
    capacity_type = HiDUALMCapacity
    word_lengths: ClassVar = {"input_bits": INPUT_BITS, "ink_bits": range(MIN_INK_BITS, MAX_INK_BITS + 1)}

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        arithmetic: str = "fixed",
        input_bits: int = 16,
        rounding: str = "nearest",
        samples: str | None = None,
        input_range: tuple[ArrayLike, ArrayLike] | None = None,
        resolution: int = 128,
        ink_radius: float = 0.025,
        ink_shape: str = "gaussian",
        ink_bits: int = 12,
        aggregation: str = "sum",
        saturation: float = 1.0,
        threshold: float = 0.0,
        outlier_rule: str = "every",
        divisive_levels: int = 2,
        small_stops_zoom: bool = False,
        linkage: str = "k2nn",
        n_neighbors: int | None = 3,
        merge_distance: float | None = None,
        merge_levels: int = 4,
        min_cluster_size: int = 0,
        max_points: int | None = 2048,
        capacity: HiDUALMCapacity | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.arithmetic = arithmetic
        self.input_bits = input_bits
        self.rounding = rounding
        self.samples = samples
        self.input_range = input_range
        self.resolution = resolution
        self.ink_radius = ink_radius
        self.ink_shape = ink_shape
        self.ink_bits = ink_bits
        self.aggregation = aggregation
        self.saturation = saturation
        self.threshold = threshold
        self.outlier_rule = outlier_rule
        self.divisive_levels = divisive_levels
        self.small_stops_zoom = small_stops_zoom
        self.linkage = linkage
        self.n_neighbors = n_neighbors
        self.merge_distance = merge_distance
        self.merge_levels = merge_levels
        self.min_cluster_size = min_cluster_size
        self.max_points = max_points
        self.capacity = capacity
        self.random_state = random_state

    def checked_settings(self) -> Settings:
        """The parameters, or an `InputError` that names the first bad one."""
        return Settings.checked(self._seeded_parameters())

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the rows of X."""
        settings = self.checked_settings()
        data, quantiser, saturated = self._surveyed(X, settings)
        if self.capacity and settings.fixed:
            self.core_for(*data.shape)

        self.settings_, self.quantiser_, self.n_saturated_ = settings, quantiser, saturated
        self.stored_indices_ = sample_indices(len(data), settings.max_points, settings.random_state)
        points = self.quantiser_.scale(data[self.stored_indices_])
        self.stored_bins_ = grid(points, settings.resolution, settings.full_scale)
        self.zoom_ = zoom = Zoom(self.stored_bins_, settings)
        if (leaves := zoom.leaves.max() + 1) > MAX_LEAVES:
            raise InputError(
                f"the stored points fall into {leaves:,} leaves; the limit is {MAX_LEAVES:,}: lower max_points"
            )

        merge = Merge(points, zoom.leaves, settings)
        self._assignment = merge.assignment
        self.n_leaves_ = len(merge.assignment)
        self._nearest = Nearest(points, merge.labels, settings.fixed) if merge.count else None
        skipped = [zoom.leaves] * (settings.divisive_levels - len(zoom.levels))
        merged = [translate(zoom.leaves, assignment) for assignment in merge.levels]
        self.level_labels_ = np.array(zoom.level_labels + skipped + merged)

        status = Status.FEWER_CLUSTERS if merge.count < (settings.n_clusters or 0) else Status.OK
        if self.capacity and settings.fixed and self.capacity.rows_needed(zoom) > self.capacity.rule_rows:
            status = Status.RULES_FULL
        self._conclude(status, merge.sizes)
        self.labels_ = merge.labels if len(points) == len(data) and status.fitted else self._label(data)
        return self

    @property
    def rules_(self) -> list[Rule]:
        check_is_fitted(self)
        numbered = [f"x{index}" for index in range(self.n_features_in_)]
        return self.describe_leaves(getattr(self, "feature_names_in_", numbered))

    def describe_leaves(self, names: Sequence[str], most: int | None = None) -> list[Rule]:
        """The rules of the `most` largest leaves, largest first, with these names for the features."""
        edges = bin_edges(self.quantiser_, self.settings_.resolution)
        return list(islice(readable_rules(self.zoom_, self.stored_bins_, self._assignment, edges, names), most))

    def core_for(self, frame_points: int, features: int) -> HiDUALMCapacity:
        """`capacity`, or else the default core for data of this shape. What no core runs is refused by name."""
        settings = self.checked_settings()
        core_neighbors(settings, frame_points)
        capacity = self.capacity or HiDUALMCapacity.to_hold(settings, features, frame_points)
        capacity.admit(settings, features, frame_points)
        return capacity

    def core_without_data(self) -> HiDUALMCapacity:
        return self.core_for((self.capacity or HiDUALMCapacity).points, self.planned_features())

    def pinned(self) -> Self:
        """A K that covers the fit's points goes on covering all."""
        copy = super().pinned()
        if hasattr(self, "labels_") and not core_neighbors(self.settings_, len(self.labels_)):
            copy.n_neighbors = None
        return copy

    def _fitted_core(self) -> HiDUALMCapacity:
        capacity = self.core_for(len(self.labels_), self.n_features_in_)
        return self.capacity or replace(capacity, rule_rows=max(capacity.rule_rows, capacity.rows_needed(self.zoom_)))

    @property
    def readings_(self) -> dict[str, int]:
        """What a core's registers say of this fit."""
        return {"clusters": self.n_clusters_, "leaves": self.n_leaves_, "stored": len(self.stored_indices_)}

    def _check_features(self, features: int) -> None:
        if features > MAX_FEATURES:
            raise InputError(f"the data has {features} features; the limit is {MAX_FEATURES}")

    def _label(self, data: NDArray[Any]) -> Labels:
        if not self.status_.fitted or self._nearest is None:
            return np.full(len(data), OUTLIER)
        return label_points(data, self.quantiser_, self.settings_, self.zoom_, self._assignment, self._nearest)
