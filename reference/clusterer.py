"""What the two estimators share: checked input, a seed, the quantiser and the status."""

import warnings
from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .errors import InputError
from .quantiser import Quantiser
from .status import Status


class Clusterer(ClusterMixin, BaseEstimator, ABC):
    algorithm: ClassVar[str]
    capacity_type: ClassVar[Any]
    capacity: Any
    n_clusters: int | None
    input_range: Any
    random_state: int | np.random.RandomState | None
    n_features_in_: int
    quantiser_: Quantiser
    settings_: Any
    labels_: NDArray[np.int64]
    n_saturated_: NDArray[np.int64]

    @abstractmethod
    def checked_settings(self) -> Any: ...

    @property
    @abstractmethod
    def readings_(self) -> dict[str, int]: ...

    @abstractmethod
    def fit(self, X: ArrayLike, y: object = None) -> Self: ...

    @abstractmethod
    def core_for(self, frame_points: int, features: int) -> Any: ...

    @abstractmethod
    def _fitted_core(self) -> Any: ...

    @abstractmethod
    def _label(self, data: NDArray[Any]) -> NDArray[np.int64]: ...

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """The cluster of each row."""
        check_is_fitted(self)
        return self._label(self._validated(X, reset=False))

    def input_words(self, X: ArrayLike) -> NDArray[np.uint16]:
        """X as the words that a core takes."""
        check_is_fitted(self)
        return self.quantiser_.words(self._validated(X, reset=False))

    def core_capacity(self) -> Any:
        """`capacity`, or else a core that runs this fit and holds all its tables."""
        if self.capacity and not hasattr(self, "labels_"):
            return self.core_for(getattr(self.capacity, "points", 1), self.capacity.features)
        check_is_fitted(self, msg="Fit the model, or give it a capacity, so that a core can be sized.")
        return self._fitted_core()

    def refitted_for_core(self, X: ArrayLike) -> Self:
        """A copy fitted to X, with the seed that this model drew. What no core runs is refused first."""
        self.core_for(*check_array(X, ensure_all_finite=False).shape)
        settings = self.checked_settings()
        if not isinstance(self.random_state, Integral):
            settings = getattr(self, "settings_", settings)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return type(self)(**self.get_params() | {"random_state": settings.random_state}).fit(X)

    def _validated(self, X: Any, reset: bool) -> NDArray[Any]:
        return validate_data(self, X, reset=reset, dtype=[np.float64, np.float32])

    def _seeded_parameters(self) -> dict[str, Any]:
        """The parameters, with a seed drawn where `random_state` is not one."""
        if self.capacity is not None and not isinstance(self.capacity, self.capacity_type):
            raise InputError(f"capacity must be a {self.capacity_type.__name__} or None, not {self.capacity!r}")
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = (seed or np.random.RandomState()).randint(2**32, dtype=np.int64)
        return self.get_params() | {"random_state": seed}

    def _conclude(self, status: Status, clusters: int) -> None:
        self.status_, self.n_clusters_ = status, clusters if status.fitted else 0
        if status != Status.OK:
            warnings.warn(f"{status.meaning} ({self.n_clusters_} found)", ConvergenceWarning, stacklevel=3)
