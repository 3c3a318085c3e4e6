"""ALM as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from ..errors import InputError
from ..fit import Fit
from ..inputs import refuse_masked
from ..learner import Learner
from ..outputs import checked_targets, found_output_range, output_quantiser
from ..parameters import with_parameters_in_docstring
from ..quantiser import Quantiser
from ..status import Status
from ..tables.paths import MAX_INPUTS, Paths, check_size
from .capacity import ALMCapacity
from .partitions import even_peaks, peaks_from_cuts, suited_bins
from .passes import Pass, level_paths, picked_rows, rehearsed_passes, run_pass
from .plane import Floats
from .settings import CUTS, Parameters, Settings


@with_parameters_in_docstring
class ALM(RegressorMixin, Learner, Parameters):
    """Regression by the active learning method: each input's narrow paths, weighted by how narrow they are.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    table_
        The `Paths`.
    labels_
        `output_words(X)`: the outputs for the rows of the fit, as a core gives them.
    stored_indices_, stored_points_, stored_targets_
        The rows that it learnt from, and their scaled inputs and targets.
    errors_
        The root mean square of those rows' residuals, in the target's units: before any pass, and after each.
    output_range_, output_quantiser_, n_saturated_targets_
        The range of the outputs, their scaling, and how many targets lay outside.
    quantiser_, n_saturated_, settings_, status_
        The input scaling, how many of each column's values saturate, the checked parameters, and how the fit ended.

    Notes
    -----
    docs/alm.md has the exact rules. One pass is the method of [1]_.

    References
    ----------
    .. [1] "A Novel Hierarchical High-Dimensional Unsupervised Active Learning Method", 2024, section 3.
       doi:10.1007/s44196-024-00601-w

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(0, 3, (1000, 2))
    >>> ALM().fit(X, X[:, 0] * np.sin(X[:, 1])).predict([[2, np.pi / 2]]).round(1)
    array([2.])
    """

    algorithm = "alm"
    settings_type = Settings
    capacity_type = ALMCapacity
    settings_: Settings
    table_: Paths  # pyright: ignore[reportIncompatibleVariableOverride]

    def fit(self, X: ArrayLike, y: ArrayLike | None) -> Self:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Learn y as a function of the rows of X. If that is refused or interrupted, the model stays as it was."""
        with self._all_or_nothing():
            self.settings_ = settings = self.checked_settings()
            refuse_masked(y)
            values = checked_targets(validate_data(self, y=y, y_numeric=True))  # pyright: ignore[reportArgumentType]
            data = self._surveyed(X, settings)
            check_consistent_length(data, values)
            self.output_range_ = low, high = settings.output_range or found_output_range(values)
            self.n_saturated_targets_ = int(((values < low) | (values > high)).sum())
            self._store(data, values)
            self._choose_sizes()
            self._learn()
            self.status_ = Status.OK
            self.labels_ = self.freeze().label(data)
        return self

    def _store(self, data: NDArray[Any], values: Floats) -> None:
        settings = self.settings_
        self.stored_indices_ = picked_rows(len(data), settings.stored_points(len(data)), settings.random_state)
        self.stored_points_ = self.quantiser_.scale(data[self.stored_indices_])
        self.stored_targets_ = self.output_quantiser_.scale(values[self.stored_indices_, None])[:, 0]

    def _choose_sizes(self) -> None:
        settings, points = self.settings_, self.stored_points_
        if settings.partitions is None:
            most = max(settings.partitions_for(points.shape[1]))
            settings.partitions = tuple(even_peaks(values, settings.full_scale, most) for values in points.T)
        settings.resolution = settings.resolution or suited_bins(points, settings.full_scale, settings.bins)

    def _learn(self) -> None:
        settings, points, targets = self.settings_, self.stored_points_, self.stored_targets_
        table, squares = self._level_table(), []
        settings.passes = settings.passes or rehearsed_passes(table, points, targets, settings)
        for number in range(settings.passes):
            table, residuals = run_pass(table, points, targets, settings, first=number == 0)
            squares.append(np.mean(residuals**2))
        squares.append(np.mean((targets - table.outputs(points, settings.word_bits)) ** 2))
        self.table_ = table  # pyright: ignore[reportIncompatibleVariableOverride]
        self.errors_ = np.sqrt(squares) * self.output_step_

    def _level_table(self) -> Paths:
        settings, points = self.settings_, self.stored_points_
        if settings.partitions == CUTS:
            each = [peaks_from_cuts(values, settings.full_scale) for values in points.T]
            partitions, peaks = tuple(map(len, each)), np.concatenate(each)
        else:
            partitions, peaks = settings.partitions_for(points.shape[1]), np.empty(0)
        check_size(partitions, settings.bins)
        return level_paths(self.stored_targets_, partitions, peaks, settings)

    def first_pass(self) -> Pass:
        """The paper's own method on the stored points, whose planes show the targets themselves."""
        check_is_fitted(self)
        return run_pass(self._level_table(), self.stored_points_, self.stored_targets_, self.settings_, first=True)

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """The output for each row, in the target's units."""
        return self.freeze().decode(self.output_words(X))

    def freeze(self, columns: Sequence[str] | None = None) -> Fit:
        """The fit alone, which can be saved and deployed. Without `columns`, it has the names that X had."""
        check_is_fitted(self)
        return Fit(self.quantiser_, self._column_names(columns), self.table_, output_range=self.output_range_)

    def fit_words(self, X: ArrayLike, y: ArrayLike | None = None) -> NDArray[np.uint16]:
        """The frame that a core fits: each row's words, and then its target's."""
        words, targets = self.input_words(X), checked_targets(y)[:, None]
        if len(targets) != len(words):
            raise InputError(f"there are {len(targets)} targets for {len(words)} rows")
        return np.hstack([words, self.output_quantiser_.words(targets)])

    @property
    def output_quantiser_(self) -> Quantiser:
        return output_quantiser(self.output_range_, self.quantiser_)

    @property
    def output_step_(self) -> float:
        """What one output word comes to in the target's units; in float, the whole range."""
        return self.output_quantiser_.widths.item() / self.output_quantiser_.full_scale

    @property
    def readings_(self) -> dict[str, int]:
        return {"stored": len(self.stored_indices_)}

    def repeating_parameters(self) -> dict[str, Any]:
        return super().repeating_parameters() | ({"output_range": self.output_range_} if self.is_fitted else {})

    def pinned(self) -> Self:
        """With no data to choose them by, bins and partitions are at their most."""
        copy = super().pinned()
        settings = copy.checked_settings()
        return copy.set_params(partitions=settings.partitions_for(copy.planned_features()), resolution=settings.bins)

    def planned_features(self) -> int:
        return len(self.partitions) if np.ndim(self.partitions) else super().planned_features()

    def core_for(self, frame_points: int, features: int) -> ALMCapacity:
        return self._core(self.checked_settings(), frame_points, features)

    def core_without_data(self) -> ALMCapacity:
        return self.core_for((self.capacity or ALMCapacity).points, self.planned_features())

    def _fitted_core(self) -> ALMCapacity:
        return self._core(self.settings_, len(self.labels_), self.n_features_in_)

    def _core(self, settings: Settings, frame_points: int, features: int) -> ALMCapacity:
        capacity = self.capacity or ALMCapacity.to_hold(settings, features, frame_points)
        capacity.admit(settings, features, frame_points)
        return capacity

    def _check_features(self, features: int) -> None:
        if features > MAX_INPUTS:
            raise InputError(f"the data has {features} features; the limit is {MAX_INPUTS}")
