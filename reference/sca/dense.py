"""SCA on a dense lattice, as the paper has it. These are the functions of the estimator's `Lattice`."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..capacity import next_power_of_two
from ..categories import as_parameters
from ..errors import InputError
from ..extents import Extents, labels_and_extents
from ..fading import faded
from ..fit import Fit
from ..max_distance import AUTO
from ..quantiser import Quantiser
from ..records import Records
from ..sampler import MAX_FRAME_POINTS
from ..scaling import Scaling, choose_scaling
from ..status import Status
from ..tables import UNLABELLED, CellMap
from .capacity import SCACapacity, side_of
from .categorical import parted, scaled_by_category, shape_by_category
from .lattice import (
    DEFAULT_CELLS,
    LINE_CELLS,
    choose_shape,
    count_cells,
    extents_of_cells,
    given_shape,
    grow,
    items_of_cells,
    neighbours,
)
from .reach import cell_costs, within_distance, within_own_spacing
from .sequential import as_published
from .settings import MAX_COUNT_BITS, MAX_FEATURES, Settings
from .stops import Clustering, by_coverage, by_persistence

if TYPE_CHECKING:
    from .estimator import SCA

LEARNER = "sca"
CAPACITY = SCACapacity


def check_features(features: int) -> None:
    if features > MAX_FEATURES:
        raise InputError(f"a lattice serves at most {MAX_FEATURES} features, not {features}: use HiDUALM (-a hidualm)")


def scaling(model: SCA, data: NDArray[Any]) -> Scaling:
    found = choose_scaling(data, model.settings_)
    return scaled_by_category(found, data, model.categories_) if model.categories_ else found


def begin(model: SCA, data: NDArray[Any]) -> None:
    if model.categories_:
        shape = shape_by_category(model.settings_, len(data), model.quantiser_, model.categories_, model.capacity)
    else:
        shape = choose_shape(model.settings_, data, model.quantiser_, model.capacity)
    if model.capacity and model.settings_.fixed:
        model.capacity.admit(model.settings_, shape)
    model.counts_ = np.zeros(shape, np.int64)
    model.n_points_ = model.n_carried_ = model.n_on_rim_ = 0


def fade(model: SCA, memory: int, turn: int) -> None:
    """The faded counts are *carried* into the next fit, whose own points are numbered from 0."""
    held = _held_counts(model)
    model.counts_ = faded(held, memory, np.arange(held.size).reshape(held.shape) + turn)
    model.n_points_, model.n_carried_ = 0, int(model.counts_.sum())
    model.n_on_rim_ = int(faded(np.array(model.n_on_rim_), memory, turn))


def _points(model: SCA) -> int:
    """The N of the rules."""
    return model.n_carried_ + model.n_points_


def outside(model: SCA, data: NDArray[Any]) -> tuple[NDArray[np.int64], float]:
    saturated = model.quantiser_.count_saturated(data)
    return saturated, float(model.quantiser_.saturates(data).mean()) if saturated.any() else 0.0


def add(model: SCA, data: NDArray[Any]) -> tuple[Status, NDArray[np.int64], Extents]:
    settings, quantiser, shape, earlier = model.settings_, model.quantiser_, model.counts_.shape, model.n_points_
    cells, added, on_rim = count_cells(data, quantiser, shape, model.input_step_, earlier)
    model.counts_ = model.counts_ + added.reshape(shape)
    model.n_points_, model.n_on_rim_ = earlier + len(data), model.n_on_rim_ + on_rim
    counts, around = _held_counts(model).ravel(), parted(neighbours(shape), model.categories_)
    states, model.n_steps_, cut_short, model.n_basins_, model.scores_, held = _cluster(model, counts, around)

    # Only the sequential schedule can leave a state with no point; its cells go to cluster 0.
    occupied = np.flatnonzero(counts > 0)
    found, label_of = np.flatnonzero(np.bincount(states[occupied])), np.zeros(states.max() + 1, np.int64)
    label_of[found] = np.arange(len(found))
    labels = label_of[states].reshape(shape)
    sizes = np.bincount(labels.take(occupied), (counts * held)[occupied]).astype(np.int64)
    known = np.where(_known(model), labels, UNLABELLED) if settings.guarded else labels
    model.table_ = table = CellMap(known, guarded=settings.guarded)
    if settings.refine:
        sizes = model._refine(items_of_cells(counts.reshape(shape), labels, settings.word_bits), len(found))
    by_cell_alone = not (settings.guarded or settings.refine)
    label = (lambda _, own: table.look_up(own)) if by_cell_alone else Fit(quantiser, None, model.table_).label_piece
    model.labels_, extents = labels_and_extents(data, label, table.n_clusters, cells)

    core = settings.capacity if settings.fixed else None
    status = Status.STALLED if cut_short else Status.OK
    if len(found) < (settings.n_clusters or 0):
        status = Status.FEWER_CLUSTERS
    if model.counts_.max() > counts.max():
        status = Status.COUNTER_FULL
    if core and len(found) > core.clusters:
        status = Status.TABLE_FULL
    if core and model.n_basins_ > core.basins:
        status = Status.BASINS_FULL
    model.cell_labels_ = table.labels if status.fitted else np.full(shape, UNLABELLED)
    # Cells stand in where earlier rows are gone, or where only the dither put any in a cluster.
    of_cells = partial(_extents_of_cells, model, table)
    return status, sizes, of_cells() if earlier or model.n_carried_ else extents.filled_from(of_cells)


def _held_counts(model: SCA) -> NDArray[np.int64]:
    """As the cells' counters hold them."""
    core = model.settings_.capacity if model.settings_.fixed else None
    return np.minimum(model.counts_, 2 ** (core.count_bits if core else MAX_COUNT_BITS) - 1)


def _known(model: SCA) -> NDArray[np.bool_]:
    distance, counts = model.settings_.max_distance, model.counts_
    if distance == AUTO:
        return within_own_spacing(counts, _points(model), model.categories_)
    return within_distance(counts, cell_costs(distance, model.quantiser_, counts.shape), model.categories_)


def _cluster(model: SCA, counts: NDArray[np.int64], around: NDArray[np.int32]) -> Clustering:
    settings = model.settings_
    if not counts.any():  # every point has a mark, so any heat stalls at once
        stalled = settings.stop == "persistence" and settings.max_steps > 0 and not settings.categorical
        return Clustering(np.zeros_like(counts), 0, stalled, 0, np.empty(0, np.int64))
    if settings.stop == "persistence":
        return by_persistence(counts, around, settings, _points(model), model.n_on_rim_)
    if settings.schedule != "sequential":
        return by_coverage(counts, around, settings)
    states, steps, reached, held = as_published(counts, around, settings)
    return Clustering(states, steps, not reached, int(np.count_nonzero(counts)), np.empty(0, np.int64), held)


def _extents_of_cells(model: SCA, table: CellMap) -> Extents:
    seeds = extents_of_cells(model.counts_, table.labels, table.n_clusters, model.quantiser_)
    if not model.settings_.refine:
        return seeds
    labels = np.zeros_like(table.labels)
    labels[model.counts_ > 0] = model.refined_.items.labels
    return extents_of_cells(model.counts_, labels, table.n_clusters, model.quantiser_).filled_from(lambda: seeds)


def records(model: SCA) -> Records:
    return items_of_cells(_held_counts(model), model.cell_labels_, model.settings_.input_bits).records(
        model.n_clusters_
    )


def readings(model: SCA) -> dict[str, int]:
    return {"clusters": model.n_clusters_, "basins": model.n_basins_, "steps": model.n_steps_}


def repeating_parameters(model: SCA) -> dict[str, Any]:
    return {"shape": model.counts_.shape} | as_parameters(model.categories_)


def pin(model: SCA) -> None:
    """With no fit and no shape, the lattice is the largest that data could grow."""
    features, core = model.planned_features(), model.capacity
    if categories := model.planned_categories():
        any_range = Quantiser(np.zeros(features), np.ones(features), model.input_bits)
        model.shape = shape_by_category(model.checked_settings(), MAX_FRAME_POINTS, any_range, categories, core)
    elif model.shape is None:
        side = side_of(core.stride, features - 1) if features > 1 else LINE_CELLS
        model.shape = grow((side,) * features, DEFAULT_CELLS, core)


def core_for(settings: Settings, features: int) -> SCACapacity:
    shape = (not settings.categorical and given_shape(settings, features)) or (1,) * features  # or the data decides
    capacity = settings.capacity or SCACapacity.to_hold(settings, shape)
    capacity.admit(settings, shape)
    return capacity


def fitted_core(model: SCA) -> SCACapacity:
    capacity = model.capacity or SCACapacity.to_hold(model.settings_, model.counts_.shape)
    capacity.admit(model.settings_, model.counts_.shape)
    basins = capacity.basins if model.n_basins_ <= capacity.basins else next_power_of_two(model.n_basins_)
    return model.capacity or replace(capacity, basins=basins, clusters=max(capacity.clusters, model.n_clusters_))
