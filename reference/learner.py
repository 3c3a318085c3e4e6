"""What the estimators that can learn on a core share: a seed, the table, the status and that core."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted

from .categories import Categories
from .errors import InputError
from .estimator import Estimator
from .fit import Fit
from .parameters import declared
from .settings import LearnerParameters
from .status import Status
from .tables import UNLABELLED, Table


class Learner(Estimator, LearnerParameters):
    """An algorithm gives its name, the types of its settings and its capacity, and the abstract methods.

    All that a fitted model tells, of its labels, its core and its file, follows `settings_`: the parameters
    as they were at the fit. A *label* is whatever word a core answers a point with: a cluster, or an output.
    """

    capacity_type: Any  # a property, where the parameters choose among several learners

    status_: Status
    table_: Table
    labels_: NDArray[np.int64]
    output_range_: Any = None  # a regressor's

    @property
    def learner(self) -> str:
        """The name by which each layer finds its entry for this model."""
        return self.algorithm

    @property
    def word_lengths(self) -> dict[str, range]:
        """The parameters that a core fixes, and what each can be."""
        fixed = {name: entry.fixed_by_core for name, entry in declared(self).items()}
        return {name: lengths for name, lengths in fixed.items() if lengths and hasattr(self.capacity_type, name)}

    @abstractmethod
    def fit(self, X: ArrayLike, y: Any = None) -> Self: ...

    @abstractmethod
    def freeze(self, columns: Sequence[str] | None = None) -> Fit: ...

    @property
    @abstractmethod
    def readings_(self) -> dict[str, int]:
        """What a core's registers say of this fit."""

    @abstractmethod
    def core_for(self, frame_points: int, features: int) -> Any:
        """`capacity`, or else the default core for data of this shape. What no core runs is refused by name."""

    @abstractmethod
    def core_without_data(self) -> Any:
        """`capacity`, or else the default core for these parameters."""

    @abstractmethod
    def _fitted_core(self) -> Any:
        """`capacity` if it can run this fit, or else the default core, grown until it holds all its tables."""

    def checked_settings(self) -> Any:
        """The parameters, or an `InputError` that names the first bad one."""
        if self.capacity is not None and not isinstance(self.capacity, wanted := self.with_parameters().capacity_type):
            raise InputError(f"capacity must be a {wanted.__name__} or None, not {self.capacity!r}")
        return self.settings_type.checked(self.get_params() | {"random_state": self._seed()})

    def fit_quietly(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """`fit`, for a caller that looks at `status_` itself."""
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return self.fit(X, y)

    def fit_words(self, X: ArrayLike, y: ArrayLike | None = None) -> NDArray[np.uint16]:
        """The frame that a core fits."""
        return self.input_words(X)

    def output_words(self, X: ArrayLike) -> NDArray[np.int64]:
        """What a core gives for each row."""
        data = self._validated(X)
        return self.freeze().label(data) if self.status_.fitted else np.full(len(data), UNLABELLED)

    @property
    def is_fitted(self) -> bool:
        return hasattr(self, "labels_")

    def core_capacity(self) -> Any:
        """`capacity`, or else a core that runs this fit and holds all its tables."""
        if self.capacity and not self.is_fitted:
            return self.core_without_data()
        check_is_fitted(self, msg="Fit the model, or give it a capacity, so that a core can be sized.")
        capacity = self._fitted_core()
        capacity.admit_scaling(self.quantiser_)
        return capacity

    def refitted_for_core(self, X: ArrayLike, capacity: Any = None, *, y: ArrayLike | None = None) -> Self:
        """A copy fitted to X, with the seed that this model drew. What the core cannot run is refused first."""
        copy = self.with_parameters(random_state=self.repeatable_seed, capacity=capacity or self.capacity)
        copy.core_for(*check_array(X, dtype=None, ensure_all_finite=False).shape)
        return copy.fit_quietly(X, y)

    @property
    def repeatable_seed(self) -> int:
        """`random_state` if that is a seed; else the one that the last fit drew, or a new one."""
        if isinstance(self.random_state, Integral) or not self.is_fitted:
            return self._seed()
        return self.settings_.random_state

    def repeating_parameters(self) -> dict[str, Any]:
        """The parameters, with all that the last fit took from its data or from chance."""
        if not self.is_fitted:
            return self.get_params() | {"random_state": self.repeatable_seed}
        quantiser = self.quantiser_
        scaling = {"input_range": (quantiser.low, quantiser.high), "input_gaps": quantiser.gaps}
        found = self.settings_.values | scaling | {"input_step": self.input_step_, "capacity": self.capacity}
        return {name: found[name] for name in declared(self)}

    def pinned(self) -> Self:
        """An unfitted copy that leaves nothing to its data or to chance, and has its core, as a board would."""
        return type(self)(**self.repeating_parameters() | {"capacity": self.core_capacity()})

    def implied_sizes(self) -> dict[str, Any]:
        """The sizes that these parameters need of a core, for a file that leaves them out."""
        return {name: getattr(self, name) for name in self.word_lengths} | {"front_end": bool(self.samples)}

    def planned_features(self) -> int:
        """The columns that the parameters list; else as many as the core has."""
        ends = () if self.input_range is None else self.input_range
        return max((len(end) for end in ends if np.ndim(end)), default=(self.capacity or self.capacity_type).features)

    def planned_categories(self) -> Categories:
        """Those of the fit, or else those that the parameters list. Only SCA has any."""
        return {}

    def by_number(self) -> Self:
        """An unfitted copy, for data in which each category has been replaced by its number."""
        return self.with_parameters()

    def _seed(self) -> Any:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return int(check_random_state(self.random_state).randint(2**32, dtype=np.int64))
        return self.random_state
