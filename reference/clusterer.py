"""What the clusterers share: dither, records, and the sizes and extents of their clusters."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .capacity import USUAL_KMEANS_LANES
from .dither import dither
from .errors import InputError
from .extents import Extents
from .fit import Fit
from .kmeans import Items, Refined, refine
from .learner import Learner
from .records import Records
from .settings import CommonParameters
from .status import Status
from .tables import UNLABELLED


class Clusterer(ClusterMixin, Learner, CommonParameters):
    """A learner whose labels are clusters."""

    n_clusters: int | None
    refined_: Refined  # only with `refine`

    @abstractmethod
    def _learn(self, data: NDArray[Any]) -> None:
        """Given `settings_` and `quantiser_`, set `table_` and `labels_`, and `_conclude`."""

    @abstractmethod
    def _records(self) -> Records:
        """Of a usable fit in fixed point, from the cells or the stored points that it kept."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the rows of X. If that is refused or interrupted, the model stays as it was."""
        with self._all_or_nothing():
            self.settings_ = self.checked_settings()
            self.__dict__.pop("refined_", None)
            self._learn(self._surveyed(X, self.settings_))
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """The cluster of each row."""
        return self.output_words(X)

    def freeze(self, columns: Sequence[str] | None = None) -> Fit:
        """The fit alone, which can be saved and deployed. Without `columns`, it has the names that X had."""
        check_is_fitted(self)
        if not self.status_.fitted:
            raise InputError(f"the fit failed: {self.status_.meaning}")
        return Fit(self.quantiser_, self._column_names(columns), self.table_)

    def learner_points(self, rows: NDArray[Any], numbers: NDArray[np.int64]) -> NDArray[np.float64]:
        """Rows as the learner sees them: scaled, and dithered by their `numbers`, their places in the frame.

        The rows may have only their first few columns.
        """
        quantiser, steps = self.quantiser_.first_columns(rows.shape[1]), self.input_step_[: rows.shape[1]]
        points = quantiser.scale(rows)
        if steps.any():
            dither(points, numbers, quantiser.scale_steps(steps), quantiser.bits)
        return points

    @property
    def records_(self) -> Records:
        """What a core sends of each cluster after this fit, in input words. A fit in float has none."""
        check_is_fitted(self)
        if not self.settings_.fixed:
            raise AttributeError("records_ are in words, and arithmetic='float' has none: see cluster_bounds_")
        if not self.status_.fitted:
            return Records.none(self.n_features_in_)
        return self.refined_.items.records(self.n_clusters_) if self.settings_.refine else self._records()

    def implied_sizes(self) -> dict[str, Any]:
        loop = {"kmeans_lanes": USUAL_KMEANS_LANES} if self.refine else {}
        return super().implied_sizes() | {"guard": self.max_distance is not None} | loop

    def _refine(self, items: Items, clusters: int) -> NDArray[np.int64]:
        """Replace `table_` by that of k-means. Returns the clusters' new sizes."""
        self.refined_ = refine(items, clusters, self.settings_.refine_steps, self.settings_.word_bits)
        self.table_ = self.refined_.table
        return self.refined_.items.sizes(clusters)

    @property
    def _refinement_readings(self) -> dict[str, int]:
        return {"refinements": self.refined_.steps} if self.settings_.refine else {}

    def _conclude(self, status: Status, sizes: NDArray[np.int64], extents: Extents) -> None:
        """A fit that failed has no clusters, and labels nothing."""
        kept = slice(None if status.fitted else 0)
        self.status_, self.cluster_sizes_ = status, sizes[kept]
        self.cluster_centers_, self.cluster_bounds_ = extents.centres[kept], extents.bounds[kept]
        self.n_clusters_ = len(self.cluster_sizes_)
        if not status.fitted:
            self.labels_ = np.full(len(self.labels_), UNLABELLED)
        if status != Status.OK:
            warnings.warn(f"{status.meaning} ({self.n_clusters_} found)", ConvergenceWarning, stacklevel=4)
