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
from .front_end import FrontEnd
from .quantiser import Quantiser
from .ranges import checked_range, fenced_range
from .settings import CommonSettings
from .status import Status

# Others are converted to the first. These are converted piece by piece, so a large array is never copied.
_KEPT_TYPES = [np.float64, np.float32, np.int64, np.int32, np.int16, np.uint16, np.int8, np.uint8]


class Clusterer(ClusterMixin, BaseEstimator, ABC):
    algorithm: ClassVar[str]
    capacity_type: ClassVar[Any]
    word_lengths: ClassVar[dict[str, range]]  # the parameters that a core fixes, and what each can be
    capacity: Any
    n_clusters: int | None
    input_range: Any
    samples: str | None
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
    def core_without_data(self) -> Any:
        """`capacity`, or else the default core for these parameters."""

    @abstractmethod
    def _fitted_core(self) -> Any: ...

    @abstractmethod
    def _check_features(self, features: int) -> None: ...

    @abstractmethod
    def _label(self, data: NDArray[Any]) -> NDArray[np.int64]: ...

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """The cluster of each row."""
        check_is_fitted(self)
        return self._label(self._validated(X))

    def input_words(self, X: ArrayLike) -> NDArray[np.uint16]:
        """X as the words that a core takes: scaled, or with `samples` as they are."""
        check_is_fitted(self)
        return self.quantiser_.frame(self._validated(X))

    def core_capacity(self) -> Any:
        """`capacity`, or else a core that runs this fit and holds all its tables."""
        if self.capacity and not hasattr(self, "labels_"):
            return self.core_without_data()
        check_is_fitted(self, msg="Fit the model, or give it a capacity, so that a core can be sized.")
        return self._fitted_core()

    def refitted_for_core(self, X: ArrayLike, capacity: Any = None) -> Self:
        """A copy fitted to X, with the seed that this model drew. What the core cannot run is refused first."""
        copy = self.with_parameters(random_state=self.repeatable_seed, capacity=capacity or self.capacity)
        copy.core_for(*check_array(X, ensure_all_finite=False).shape)
        return copy.fit_quietly(X)

    @property
    def repeatable_seed(self) -> int:
        """`random_state` if that is a seed; else the one that the last fit drew, or a new one."""
        if isinstance(self.random_state, Integral) or not hasattr(self, "settings_"):
            return self._seeded_parameters()["random_state"]
        return self.settings_.random_state

    def pinned(self) -> Self:
        """An unfitted copy that holds all that a fit takes from its data or from chance, as a board would."""
        ranges = (self.quantiser_.low, self.quantiser_.high) if hasattr(self, "quantiser_") else self.input_range
        return self.with_parameters(
            capacity=self.core_capacity(), input_range=ranges, random_state=self.repeatable_seed
        )

    def planned_features(self) -> int:
        """The columns that the parameters list; else as many as the core has."""
        ends = () if self.input_range is None else self.input_range
        return max((len(end) for end in ends if np.ndim(end)), default=(self.capacity or self.capacity_type).features)

    def with_parameters(self, **changes: Any) -> Self:
        """An unfitted copy."""
        return type(self)(**self.get_params() | changes)

    def fit_quietly(self, X: ArrayLike) -> Self:
        """`fit`, for a caller that looks at `status_` itself."""
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return self.fit(X)

    def _validated(self, X: Any) -> NDArray[Any]:
        """Data for a model that is fitted."""
        data = validate_data(self, X, reset=False, dtype=_KEPT_TYPES)
        self.quantiser_.check(data)
        return data

    def _surveyed(self, X: Any, settings: CommonSettings) -> tuple[NDArray[Any], Quantiser, NDArray[np.int64]]:
        """Data for a fit, its quantiser, and how many values of each column saturate."""
        # The pass that finds the range finds any NaN or infinity too.
        data = validate_data(self, X, dtype=_KEPT_TYPES, ensure_all_finite=self.input_range is not None)
        self._check_features(data.shape[1])
        ranges = fenced_range(data) if self.input_range is None else checked_range(self.input_range, data.shape[1])
        quantiser = Quantiser(
            ranges.low, ranges.high, settings.input_bits if settings.fixed else None, settings.truncates
        )
        if settings.samples and settings.fixed:
            quantiser = FrontEnd.covering(quantiser, settings.samples)
        quantiser.check(data)
        return (
            data,
            quantiser,
            np.zeros(data.shape[1], np.int64) if ranges.hold_all else quantiser.count_saturated(data),
        )

    def _seeded_parameters(self) -> dict[str, Any]:
        """The parameters, with a seed drawn where `random_state` is not one."""
        if self.capacity is not None and not isinstance(self.capacity, self.capacity_type):
            raise InputError(f"capacity must be a {self.capacity_type.__name__} or None, not {self.capacity!r}")
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = (seed or np.random.RandomState()).randint(2**32, dtype=np.int64)
        return self.get_params() | {"random_state": seed}

    def _conclude(self, status: Status, sizes: NDArray[np.int64]) -> None:
        self.status_, self.cluster_sizes_ = status, sizes if status.fitted else sizes[:0]
        self.n_clusters_ = len(self.cluster_sizes_)
        if status != Status.OK:
            warnings.warn(f"{status.meaning} ({self.n_clusters_} found)", ConvergenceWarning, stacklevel=3)
