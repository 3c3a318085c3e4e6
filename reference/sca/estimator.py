"""SCA as a scikit-learn estimator."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..capacity import next_power_of_two
from ..clusterer import Clusterer
from ..errors import InputError
from ..quantiser import INPUT_BITS
from ..status import Status
from .capacity import SCACapacity
from .lattice import DEFAULT_CELLS, cells_of, choose_shape, count_cells, given_shape, grow, labels_of, neighbours
from .sequential import as_published
from .settings import MAX_CELLS, MAX_COUNT_BITS, MAX_FEATURES, MAX_TEMPERATURE_BITS, MIN_TEMPERATURE_BITS, Settings
from .stops import Clustering, by_coverage, by_persistence


class SCA(Clusterer):
    """Clustering by heat transfer on a lattice of cells, for one to six features.

    Its time and memory, beyond one pass over the points, depend only on the lattice.

    Parameters
    ----------
    n_clusters
        How many clusters to make. None finds it from the data, up to 64.
    arithmetic
        "fixed" or "float".
    input_bits
        Bits of an input word, 4 to 16.
    rounding
        "nearest" or "truncate", for the input words and the temperatures.
    samples
        "signed" or "unsigned": X holds raw 16-bit samples, which the core's front end scales. None: the host does.
    input_range
        (low, high), each a number or one per column. None takes a fenced range from the data.
    shape
        Cells on each axis: one number, one per axis, or "paper" for about 40,000 in all.
        None grows a lattice to suit the data.
    temperature_bits
        Bits of a temperature, 4 to 16.
    schedule
        "synchronous" updates all cells at once, "stochastic" a random half of them, and
        "sequential" one random cell at a time, as in the paper.
    stop
        "persistence" keeps the splits that lasted longest. "coverage", the paper's rule, ends when
        the `n_clusters` largest clusters hold 80% of the points.
    max_steps
        The most steps of heat. None allows all: 255 for persistence and 1,950 for coverage.
    capacity
        A core's sizes. The model then refuses what that core cannot run, and predicts its status.
    random_state
        Seeds the two random schedules.

    Attributes
    ----------
    labels_
        `predict(X)`. Clusters are numbered in the order of their oldest basins.
    n_clusters_, status_
        How many clusters there are, and how the fit ended.
    cluster_sizes_
        The points in each cluster. With the coverage stop: those that it held at the stop, before the enlargement.
    counts_, cell_labels_
        The points in each cell, and each cell's cluster, in the lattice's shape.
    n_steps_, n_basins_, scores_
        The steps of heat until the stop, the basins started, and the persistence of every merge, highest first.
    quantiser_, n_saturated_, settings_
        The input scaling, how many values of each column fell outside it, and the checked parameters.

    Examples
    --------
    >>> SCA(n_clusters=2).fit_predict([[0, 0], [0, 1], [1, 0], [2, 2], [9, 9], [9, 8], [8, 9], [7, 7]])
    array([0, 0, 0, 0, 1, 1, 1, 1])
    """

    algorithm = "sca"
    capacity_type = SCACapacity
    word_lengths: ClassVar = {
        "input_bits": INPUT_BITS,
        "temperature_bits": range(MIN_TEMPERATURE_BITS, MAX_TEMPERATURE_BITS + 1),
    }

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        arithmetic: str = "fixed",
        input_bits: int = 16,
        rounding: str = "nearest",
        samples: str | None = None,
        input_range: tuple[ArrayLike, ArrayLike] | None = None,
        shape: Sequence[int] | int | str | None = None,
        temperature_bits: int = 12,
        schedule: str = "synchronous",
        stop: str = "persistence",
        max_steps: int | None = None,
        capacity: SCACapacity | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.arithmetic = arithmetic
        self.input_bits = input_bits
        self.rounding = rounding
        self.samples = samples
        self.input_range = input_range
        self.shape = shape
        self.temperature_bits = temperature_bits
        self.schedule = schedule
        self.stop = stop
        self.max_steps = max_steps
        self.capacity = capacity
        self.random_state = random_state

    def checked_settings(self) -> Settings:
        """The parameters, or an `InputError` that names the first bad one."""
        return Settings.checked(self._seeded_parameters())

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the rows of X."""
        settings = self.checked_settings()
        data, quantiser, saturated = self._surveyed(X, settings)
        shape = choose_shape(settings, data, quantiser, self.capacity)
        if self.capacity and settings.fixed:
            self.capacity.admit(settings, shape)
        self.counts_ = np.zeros(shape, np.int64)
        self.settings_, self.quantiser_, self.n_saturated_ = settings, quantiser, saturated
        return self._add(data)

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Add these rows to those seen so far, and cluster them all. `labels_` covers these rows.

        The first call fixes the parameters, the range and the shape. Give `input_range` and
        `shape` unless its rows are like the whole.
        """
        if not hasattr(self, "labels_"):
            return self.fit(X)
        data = self._validated(X)
        self.n_saturated_ = self.n_saturated_ + self.quantiser_.count_saturated(data)
        return self._add(data)

    def _add(self, data: NDArray[Any]) -> Self:
        settings, shape = self.settings_, self.counts_.shape
        cells, added = count_cells(data, self.quantiser_, shape)
        self.counts_ = self.counts_ + added.reshape(shape)
        capacity = self.capacity if settings.fixed else None
        most = 2 ** (capacity.count_bits if capacity else MAX_COUNT_BITS) - 1
        counts = np.minimum(self.counts_.ravel(), most)
        states, self.n_steps_, cut_short, self.n_basins_, self.scores_, held = self._cluster(counts, neighbours(shape))

        # Only the sequential schedule can leave a state with no point; its cells go to cluster 0.
        found, label_of = np.flatnonzero(np.bincount(states[counts > 0])), np.zeros(states.max() + 1, np.int64)
        label_of[found] = np.arange(len(found))
        status = Status.STALLED if cut_short else Status.OK
        if len(found) < (settings.n_clusters or 0):
            status = Status.FEWER_CLUSTERS
        if self.counts_.max() > most:
            status = Status.COUNTER_FULL
        if capacity and self.n_basins_ > capacity.basins:
            status = Status.BASINS_FULL
        self._conclude(status, np.bincount(label_of[states], counts * held, len(found)).astype(np.int64))
        self.cell_labels_ = (label_of[states] if status.fitted else np.full(len(states), -1)).reshape(shape)
        self.labels_ = labels_of(cells, self.cell_labels_)
        return self

    @property
    def readings_(self) -> dict[str, int]:
        """What a core's registers say of this fit."""
        return {"clusters": self.n_clusters_, "basins": self.n_basins_, "steps": self.n_steps_}

    def core_for(self, frame_points: int, features: int) -> SCACapacity:
        """`capacity`, or else the default core for data of this shape. What no core runs is refused by name."""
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

    def pinned(self) -> Self:
        """With no fit and no shape, the lattice is the largest that data could grow."""
        copy = super().pinned()
        if hasattr(self, "counts_"):
            copy.shape = self.counts_.shape
        elif self.shape is None:
            features, core = self.planned_features(), copy.capacity
            side = math.floor(core.stride ** (1 / (features - 1)) + 1e-9) if features > 1 else MAX_CELLS
            copy.shape = grow([side] * features, DEFAULT_CELLS, core)
        return copy

    def _fitted_core(self) -> SCACapacity:
        capacity = self.capacity or SCACapacity.to_hold(self.settings_, self.counts_.shape)
        capacity.admit(self.checked_settings(), self.counts_.shape)
        return self.capacity or replace(capacity, basins=max(capacity.basins, next_power_of_two(self.n_basins_)))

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

    def _label(self, data: NDArray[Any]) -> NDArray[np.int64]:
        return labels_of(cells_of(data, self.quantiser_, self.counts_.shape), self.cell_labels_)
