"""SCA as a scikit-learn estimator."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..capacity import next_power_of_two
from ..clusterer import Clusterer
from ..errors import InputError
from ..extents import Extents, extents_of
from ..parameters import with_parameters_in_docstring
from ..status import Status
from ..tables import UNLABELLED, CellMap
from .capacity import SCACapacity
from .lattice import (
    DEFAULT_CELLS,
    LINE_CELLS,
    choose_shape,
    count_cells,
    extents_of_cells,
    given_shape,
    grow,
    labels_of,
    neighbours,
)
from .sequential import as_published
from .settings import MAX_COUNT_BITS, MAX_FEATURES, Parameters, Settings
from .stops import Clustering, by_coverage, by_persistence

_MOST_SATURATED = 0.01  # of the rows of a later chunk, where the first chunk set the range


@with_parameters_in_docstring
class SCA(Clusterer, Parameters):
    """Clustering by heat transfer on a lattice of cells, for one to six features.

    Its time and memory, beyond one pass over the points, depend only on the lattice.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    labels_
        `predict(X)`. Clusters are numbered in the order of their oldest basins.
    n_clusters_, status_
        How many clusters there are, and how the fit ended.
    cluster_sizes_
        The points in each cluster. With the coverage stop: those that it held at the stop, before the enlargement.
    cluster_centers_, cluster_bounds_
        Each cluster's mean, and its lowest and highest values. After several chunks, they are those of its cells.
    counts_, cell_labels_, table_
        The points in each cell and each cell's cluster, in the lattice's shape; and those clusters as a `CellMap`.
    n_steps_, n_basins_, scores_
        The steps of heat until the stop, the basins started, and the score of every merge, highest first.
    quantiser_, input_step_, n_saturated_, settings_
        The input scaling, each column's step, how many of its values saturate, and the checked parameters.

    References
    ----------
    *Data clustering with stochastic cellular automata*. docs/sca.md has the exact rules.

    Examples
    --------
    >>> SCA(n_clusters=2).fit_predict([[0, 0], [0, 1], [1, 0], [2, 2], [9, 9], [9, 8], [8, 9], [7, 7]])
    array([0, 0, 0, 0, 1, 1, 1, 1])
    """

    algorithm = "sca"
    settings_type = Settings
    capacity_type = SCACapacity
    settings_: Settings

    def _learn(self, data: NDArray[Any]) -> None:
        shape = choose_shape(self.settings_, data, self.quantiser_, self.capacity)
        if self.capacity and self.settings_.fixed:
            self.capacity.admit(self.settings_, shape)
        self.counts_ = np.zeros(shape, np.int64)
        self._add(data)

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Add these rows to those seen so far, and cluster them all. `labels_` covers these rows.

        The first call fixes the parameters, the range and the shape. Without `input_range`, a chunk is refused
        if over 1% of its rows lie outside the first one's range.
        """
        if not self.is_fitted:
            return self.fit(X)
        with self._all_or_nothing():
            data = self._validated(X)
            saturated = self.quantiser_.count_saturated(data)
            if self.settings_.input_range is None and saturated.any():
                self._refuse_drift(data)
            self.n_saturated_ = self.n_saturated_ + saturated
            self._add(data)
        return self

    def _refuse_drift(self, data: NDArray[Any]) -> None:
        share = self.quantiser_.saturates(data).mean()
        if share > _MOST_SATURATED:
            raise InputError(
                f"{share:.1%} of this chunk's rows lie outside the range that the first chunk set, and would saturate: "
                "start again with an input_range that holds all chunks"
            )

    def _add(self, data: NDArray[Any]) -> None:
        settings, shape, earlier = self.settings_, self.counts_.shape, int(self.counts_.sum())
        cells, added = count_cells(data, self.quantiser_, shape, self.input_step_, earlier)
        self.counts_ = self.counts_ + added.reshape(shape)
        core = settings.capacity if settings.fixed else None
        most = 2 ** (core.count_bits if core else MAX_COUNT_BITS) - 1
        counts = np.minimum(self.counts_.ravel(), most)
        states, self.n_steps_, cut_short, self.n_basins_, self.scores_, held = self._cluster(counts, neighbours(shape))

        # Only the sequential schedule can leave a state with no point; its cells go to cluster 0.
        found, label_of = np.flatnonzero(np.bincount(states[counts > 0])), np.zeros(states.max() + 1, np.int64)
        label_of[found] = np.arange(len(found))
        self.table_ = table = CellMap(label_of[states].reshape(shape))
        self.labels_ = labels_of(cells, table)

        status = Status.STALLED if cut_short else Status.OK
        if len(found) < (settings.n_clusters or 0):
            status = Status.FEWER_CLUSTERS
        if self.counts_.max() > most:
            status = Status.COUNTER_FULL
        if core and len(found) > core.clusters:
            status = Status.TABLE_FULL
        if core and self.n_basins_ > core.basins:
            status = Status.BASINS_FULL
        self.cell_labels_ = table.labels if status.fitted else np.full(shape, UNLABELLED)
        sizes = np.bincount(table.labels.ravel(), counts * held, len(found)).astype(np.int64)
        self._conclude(status, sizes, self._extents(None if earlier else data, table))

    def _extents(self, data: NDArray[Any] | None, table: CellMap) -> Extents:
        """Cells stand in where the rows are gone, or where only the dither put any in a cluster."""
        if data is None:
            return extents_of_cells(self.counts_, table, self.quantiser_)
        return extents_of(data, self.labels_, table.n_clusters).filled_from(lambda: self._extents(None, table))

    @property
    def readings_(self) -> dict[str, int]:
        return {"clusters": self.n_clusters_, "basins": self.n_basins_, "steps": self.n_steps_}

    def core_for(self, frame_points: int, features: int) -> SCACapacity:
        settings = self.checked_settings()
        self._check_features(features)
        shape = given_shape(settings, features) or (1,) * features
        capacity = self.capacity or SCACapacity.to_hold(settings, shape)
        capacity.admit(settings, shape)
        return capacity

    def core_without_data(self) -> SCACapacity:
        # The coverage stop needs k, but a core's sizes do not.
        return self.with_parameters(n_clusters=self.n_clusters or 1).core_for(1, self.planned_features())

    def planned_features(self) -> int:
        return len(self.shape) if isinstance(self.shape, list | tuple) else super().planned_features()

    def repeating_parameters(self) -> dict[str, Any]:
        return super().repeating_parameters() | ({"shape": self.counts_.shape} if self.is_fitted else {})

    def pinned(self) -> Self:
        """With no fit and no shape, the lattice is the largest that data could grow."""
        copy = super().pinned()
        if copy.shape is None:
            features, core = self.planned_features(), copy.capacity
            side = math.floor(core.stride ** (1 / (features - 1)) + 1e-9) if features > 1 else LINE_CELLS
            copy.shape = grow([side] * features, DEFAULT_CELLS, core)
        return copy

    def _fitted_core(self) -> SCACapacity:
        capacity = self.capacity or SCACapacity.to_hold(self.settings_, self.counts_.shape)
        capacity.admit(self.settings_, self.counts_.shape)
        basins, clusters = (
            max(capacity.basins, next_power_of_two(self.n_basins_)),
            max(capacity.clusters, self.n_clusters_),
        )
        return self.capacity or replace(capacity, basins=basins, clusters=clusters)

    def _cluster(self, counts: NDArray[np.int64], around: NDArray[np.int32]) -> Clustering:
        settings = self.settings_
        if settings.stop == "persistence":
            return by_persistence(counts, around, settings, int(self.counts_.sum()))
        if settings.schedule != "sequential":
            return by_coverage(counts, around, settings)
        states, steps, reached, held = as_published(counts, around, settings)
        return Clustering(states, steps, not reached, int(np.count_nonzero(counts)), np.empty(0, np.int64), held)

    def _check_features(self, features: int) -> None:
        if features > MAX_FEATURES:
            raise InputError(
                f"a lattice serves at most {MAX_FEATURES} features, not {features}: use HiDUALM (-a hidualm)"
            )
