"""SCA as a scikit-learn estimator."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from ..categories import Categories, as_parameters, column_numbers, numbered, numbers_for
from ..clusterer import Clusterer
from ..errors import InputError
from ..extents import Extents
from ..fit import Fit
from ..parameters import with_parameters_in_docstring
from ..ranges import Ranges
from ..records import Records
from ..scaling import Scaling
from ..settings import ScalingSettings
from ..sparse import learner as sparse
from ..status import Status
from ..tables.cell_sets import Cells
from ..tables.sparse_cells import Axes
from . import dense
from .categorical import categories_of
from .settings import Parameters, Settings

_OF_ONE_LATTICE = ("n_steps_", "n_basins_", "n_on_rim_", "n_carried_", "scores_", "cells_", "hot_", "axes_", "range_")
_MOST_SATURATED = 0.01  # of the rows of a later chunk, where the first chunk set the range


class Lattice(Protocol):
    """A module that learns on one kind of lattice, and keeps what it has learnt in the model's attributes."""

    LEARNER: Any  # the model's `learner`
    CAPACITY: Any

    def check_features(self, features: int) -> None: ...

    def scaling(self, model: SCA, data: NDArray[Any]) -> Scaling: ...

    def begin(self, model: SCA, data: NDArray[Any]) -> None:
        """Make an empty lattice that suits the first chunk."""

    def outside(self, model: SCA, data: NDArray[Any]) -> tuple[NDArray[np.int64], float]:
        """How many values of each column lie outside the range, and what share of the rows has one."""
        ...

    def add(self, model: SCA, data: NDArray[Any]) -> tuple[Status, NDArray[np.int64], Extents]:
        """Count a chunk, and cluster all so far. Returns the status, and the clusters' sizes and extents."""
        ...

    def fade(self, model: SCA, memory: int, turn: int) -> None:
        """Replace each count by what `reference.fading` leaves of it."""

    def records(self, model: SCA) -> Records: ...

    def readings(self, model: SCA) -> dict[str, int]: ...

    def repeating_parameters(self, model: SCA) -> dict[str, Any]: ...

    def pin(self, model: SCA) -> None:
        """Give an unfitted model that has a capacity whatever else it would take from its data."""

    def core_for(self, settings: Settings, features: int) -> Any: ...

    def fitted_core(self, model: SCA) -> Any: ...


def _lattice_of(parameters: Parameters) -> Lattice:
    return dense if parameters.cell_size is None else sparse


@with_parameters_in_docstring
class SCA(Clusterer, Parameters):
    """Clustering by heat transfer on a lattice of cells, for one to six features.

    Its time and memory, beyond one pass over the points, depend only on the lattice. With a `cell_size` it keeps only
    the occupied cells, takes up to eight features, and labels noise −1.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    labels_
        `predict(X)`. Clusters are numbered in the order of their oldest basins, or of their first hot cells.
    n_clusters_, status_
        How many clusters there are, and how the fit ended.
    cluster_sizes_
        The points in each cluster. With the coverage stop: those that it held at the stop, before the enlargement.
    cluster_centers_, cluster_bounds_
        Each cluster's mean, and its lowest and highest values. After several chunks, they are those of its cells.
    counts_, cell_labels_, table_
        The points in each cell and each cell's cluster, in the lattice's shape; and those clusters as a `CellMap`.
        With `refine`, the cells' clusters are the seeds, and the table is `Prototypes`.
    categories_
        The categories of each `categorical` column, by its number. Centres and bounds are places in those lists.
    n_steps_, n_basins_, scores_
        The steps of heat until the stop, the basins started, and the score of every merge, highest first.
    cells_, hot_, axes_, range_, n_points_
        With `cell_size`: the occupied cells as [cell, axis], in the order of their first points; which are hot; how
        words become cells; the readings that have cells; and the rows so far. `counts_` and `cell_labels_` then
        follow `cells_`, `table_` is a `SparseCells`, and there are no steps, basins or scores.
    quantiser_, input_step_, n_saturated_, settings_
        The input scaling, each column's step, how many of its values saturate, and the checked parameters.

    Notes
    -----
    docs/sca.md and docs/sparse.md have the exact rules, which go beyond those of [1]_.

    References
    ----------
    .. [1] E. B. Dündar and E. E. Korkmaz, "Data clustering with stochastic cellular automata", Intelligent Data
       Analysis 22(4), 2018. doi:10.3233/IDA-173488

    Examples
    --------
    >>> SCA(n_clusters=2).fit_predict([[0, 0], [0, 1], [1, 0], [2, 2], [9, 9], [9, 8], [8, 9], [7, 7]])
    array([0, 0, 0, 0, 1, 1, 1, 1])
    >>> SCA(cell_size=5, min_points=2, period=360).fit_predict([[358], [3], [90], [180], [182]])
    array([ 0,  0, -1,  1,  1])
    """

    algorithm = "sca"
    settings_type = Settings
    settings_: Settings

    categories_: Categories
    counts_: NDArray[np.int64]
    cell_labels_: NDArray[np.int64]
    n_steps_: int
    n_basins_: int
    n_on_rim_: int
    n_carried_: int
    scores_: NDArray[Any]
    cells_: Cells
    hot_: NDArray[np.bool_]
    axes_: Axes
    range_: Ranges
    n_points_: int

    @property
    def _lattice(self) -> Lattice:
        """That of the fit, if there is one."""
        return _lattice_of(self.settings_ if hasattr(self, "settings_") else self)

    @property
    def learner(self) -> str:
        return self._lattice.LEARNER

    @property
    def capacity_type(self) -> Any:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self._lattice.CAPACITY

    def _check_features(self, features: int) -> None:
        self._lattice.check_features(features)

    def _surveyed(self, X: Any, settings: ScalingSettings) -> NDArray[Any]:
        self.categories_ = categories_of(X, self.settings_)
        return super()._surveyed(numbered(X, self.categories_), settings)

    def _validated(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return super()._validated(numbered(X, self.categories_))

    def freeze(self, columns: Sequence[str] | None = None) -> Fit:
        fit = super().freeze(columns)
        return replace(fit, categories=self.categories_) if self.categories_ else fit

    def planned_categories(self) -> Categories:
        if self.is_fitted:
            return self.categories_
        if self.categorical is None or not (settings := self.checked_settings()).categorical:
            return {}
        if settings.categories is None:
            raise InputError("without data, categorical needs its categories listed")
        columns = column_numbers(settings.categorical, range(self.planned_features()))
        return dict(zip(columns, settings.categories, strict=True))

    def by_number(self) -> Self:
        return self.with_parameters(**as_parameters(numbers_for(self.planned_categories())))

    def renamed(self, categories: Categories) -> Self:
        """A copy of this fitted model, whose categories have other names."""
        other = copy(self)
        other.categories_ = categories
        return other

    def _scaling(self, data: NDArray[Any], settings: Settings) -> Scaling:
        for name in _OF_ONE_LATTICE:
            self.__dict__.pop(name, None)  # the last fit may have had the other
        return self._lattice.scaling(self, data)

    def _learn(self, data: NDArray[Any]) -> None:
        self._lattice.begin(self, data)
        self._conclude(*self._lattice.add(self, data))

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Add these rows to those seen so far, and cluster them all. `labels_` covers these rows.

        The first call fixes the parameters, the range and the shape. Without `input_range`, a chunk is refused
        if over 1% of its rows lie outside the first one's range.
        """
        if not self.is_fitted:
            return self.fit(X)
        with self._all_or_nothing():
            data = self._validated(X)
            saturated, share = self._lattice.outside(self, data)
            if self.settings_.input_range is None and share > _MOST_SATURATED:
                raise InputError(
                    f"{share:.1%} of this chunk's rows lie outside the range that the first chunk set, and would "
                    "saturate: start again with an input_range that holds all chunks"
                )
            self.n_saturated_ = self.n_saturated_ + saturated
            self._conclude(*self._lattice.add(self, data))
        return self

    def fit_fading(self, X: ArrayLike, memory: int, turn: int) -> Self:
        """As `partial_fit`, after the counts so far have faded to `memory` 256ths. `turn` decides how they round."""
        with self._all_or_nothing():
            data = self._validated(X)
            self._lattice.fade(self, memory, turn)
            self.n_saturated_, _ = self._lattice.outside(self, data)
            self._conclude(*self._lattice.add(self, data))
        return self

    def count_outside(self, X: ArrayLike) -> int:
        """How many rows lie outside the fit's range."""
        data = self._validated(X)
        return round(self._lattice.outside(self, data)[1] * len(data))

    @property
    def readings_(self) -> dict[str, int]:
        return self._lattice.readings(self) | self._refinement_readings

    def _records(self) -> Records:
        return self._lattice.records(self)

    def core_for(self, frame_points: int, features: int) -> Any:
        settings, lattice = self.checked_settings(), _lattice_of(self)
        lattice.check_features(features)
        return lattice.core_for(settings, features)

    def core_without_data(self) -> Any:
        # The coverage stop needs k, but a core's sizes do not.
        model = self.with_parameters(n_clusters=self.n_clusters or 1) if self.stop == "coverage" else self
        return model.core_for(1, self.planned_features())

    def implied_sizes(self) -> dict[str, Any]:
        options = {} if self.categorical is None else {"guard": True, "categories": True}
        return super().implied_sizes() | (options if self.cell_size is None else {"guard": True})

    def planned_features(self) -> int:
        listed = (given for given in (self.shape, self.cell_size, self.period) if np.ndim(given))
        return next(map(len, listed), super().planned_features())

    def repeating_parameters(self) -> dict[str, Any]:
        return super().repeating_parameters() | (self._lattice.repeating_parameters(self) if self.is_fitted else {})

    def pinned(self) -> Self:
        model = super().pinned()
        self._lattice.pin(model)
        return model

    def _fitted_core(self) -> Any:
        return self._lattice.fitted_core(self)
