"""SCA on sparse cells. These are the functions of the estimator's `Lattice`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..capacity import next_power_of_two
from ..errors import InputError
from ..extents import Extents, extents_of
from ..fading import faded
from ..front_end import FrontEnd
from ..kernels import Pieces, in_threads
from ..labeller_capacity import MAX_CLUSTERS
from ..records import Records, records_of
from ..sca.settings import MAX_COUNT_BITS, Settings
from ..scaling import Scaling
from ..status import Status
from ..tables import UNLABELLED, SparseCells
from ..tables.cell_sets import Distinct, distinct
from ..tables.hashing import Blocks
from ..tables.sparse_cells import MAX_AXES, OUTSIDE
from ..tails import count_outside
from .capacity import MAX_CELLS, SparseCapacity
from .scaling import choose_cells, per_column, widest_range
from .states import states_of

if TYPE_CHECKING:
    from ..sca.estimator import SCA

LEARNER = "sparse"
CAPACITY = SparseCapacity


def check_features(features: int) -> None:
    if features > MAX_AXES:
        raise InputError(f"sparse cells serve at most {MAX_AXES} features, not {features}: use HiDUALM (-a hidualm)")


def scaling(model: SCA, data: NDArray[Any]) -> Scaling:
    settings, features = model.settings_, data.shape[1]
    model.quantiser_, model.axes_, model.range_ = choose_cells(data, settings)
    if settings.capacity and settings.fixed:
        settings.capacity.admit(settings, features, model.axes_)
    model.quantiser_.check(data)
    held = settings.input_range is None and not settings.samples
    return Scaling(
        model.quantiser_, np.zeros(features), np.zeros(features, np.int64) if held else _outside(model, data)
    )


def begin(model: SCA, data: NDArray[Any]) -> None:
    model.cells_, model.counts_ = np.empty((0, data.shape[1]), np.uint16), np.empty(0, np.int64)
    model.n_points_ = 0


def outside(model: SCA, data: NDArray[Any]) -> tuple[NDArray[np.int64], float]:
    counts = _outside(model, data)
    if not counts.any() and not model.settings_.samples:
        return counts, 0.0
    cells = model.axes_.cells_of(model.quantiser_.scale(data), model.quantiser_.bits)
    return counts, float(np.mean(cells[:, 0] == OUTSIDE))


def _outside(model: SCA, data: NDArray[Any]) -> NDArray[np.int64]:
    """How many values of each column lie beyond its cells; or, as a core counts them, saturate in its front end."""
    if isinstance(model.quantiser_, FrontEnd):
        return model.quantiser_.count_saturated(data)
    wraps = model.axes_.wraps
    return count_outside(data, np.where(wraps, -np.inf, model.range_.low), np.where(wraps, np.inf, model.range_.high))


def add(model: SCA, data: NDArray[Any]) -> tuple[Status, NDArray[np.int64], Extents]:
    settings, axes, labels = model.settings_, model.axes_, np.empty(len(data), np.int64)
    occupied, pieces = _count(model, data, labels)
    inside = occupied.cells[:, 0] != OUTSIDE
    model.cells_, model.counts_ = occupied.cells.compress(inside, axis=0), occupied.counts[inside]
    model.n_points_ += len(data)

    model.hot_, model.cell_labels_ = states_of(model.cells_, model.counts_, axes.circles, settings.min_points)
    model.table_ = SparseCells(axes, model.cells_.compress(model.hot_, axis=0), model.cell_labels_[model.hot_])
    label_of = np.full(len(inside), UNLABELLED)
    label_of[inside] = model.cell_labels_
    for rows, numbers in pieces:
        labels[rows] = label_of[numbers][labels[rows]]
    model.labels_, clusters = labels, model.table_.n_clusters

    sizes = np.bincount(model.cell_labels_ + 1, _held(model), clusters + 1)[1:].astype(np.int64)
    if model.n_points_ > len(data):  # the earlier rows are gone
        extents = records(model).in_units(model.quantiser_)
    else:
        extents = extents_of(data, labels, clusters, model.quantiser_.periods, model.quantiser_.low)
    return _status(model), sizes, extents


def fade(model: SCA, memory: int, turn: int) -> None:
    counts = faded(_held(model), memory, np.bitwise_xor.reduce(model.cells_, axis=1).astype(np.int64) + turn)
    model.cells_, model.counts_ = model.cells_[counts > 0], counts[counts > 0]


def _count(model: SCA, data: NDArray[Any], numbers: NDArray[np.int64]) -> tuple[Distinct, list[tuple[slice, Any]]]:
    """The cells of these rows and of all earlier ones.

    Each piece of the rows first finds its own cells, and `numbers` gets each row's place among those. Beside each
    piece's rows comes the place of each of its cells among all.
    """
    quantiser, axes = model.quantiser_, model.axes_

    def count_pieces(pieces: Pieces) -> list[tuple[slice, Distinct]]:
        return [
            (rows, distinct(axes.cells_of(quantiser.scale(piece), quantiser.bits), numbers[rows]))
            for rows, piece in pieces
        ]

    slices, found = zip(*(piece for share in in_threads(data, count_pieces) for piece in share), strict=True)
    parts = [Distinct(model.cells_, model.counts_), *found]
    cells, counts = map(np.concatenate, zip(*parts, strict=True))
    among_all = np.empty(len(cells), np.int64)
    occupied = Distinct(distinct(cells, among_all).cells, np.bincount(among_all, counts).astype(np.int64))
    _, *of_pieces = np.split(among_all, np.cumsum([len(part.cells) for part in parts[:-1]]))
    return occupied, list(zip(slices, of_pieces, strict=True))


def _core(model: SCA) -> SparseCapacity | None:
    """The one whose limits the model predicts."""
    return model.settings_.capacity if model.settings_.fixed else None


def _held(model: SCA) -> NDArray[np.int64]:
    """What the cells' counters hold."""
    core = _core(model)
    return np.minimum(model.counts_, core.most_count if core else 2**MAX_COUNT_BITS - 1)


def _status(model: SCA) -> Status:
    core = _core(model)
    if core and not _cells_fit(model, core):
        return Status.CELLS_FULL
    if core and model.table_.n_clusters > core.clusters:
        return Status.TABLE_FULL
    return Status.COUNTER_FULL if (_held(model) < model.counts_).any() else Status.OK


def _cells_fit(model: SCA, core: SparseCapacity) -> bool:
    """Whether the occupied cells, and then the hot blocks, each find a place in the core's hash table."""
    hashing = core.hashing
    if len(model.cells_) > core.cells or hashing.ways_taken(hashing.homes_of_cells(model.cells_)) is None:
        return False
    blocks = Blocks.of(model.cells_[model.hot_], model.cell_labels_[model.hot_]).corners
    return len(blocks) <= core.blocks and hashing.ways_taken(hashing.homes_of_blocks(blocks)) is not None


def records(model: SCA) -> Records:
    axes = model.axes_
    lows = model.cells_.astype(np.int64) << axes.shifts
    highs, periods = lows + (1 << axes.shifts) - 1, axes.last_words * axes.wraps
    clusters = model.table_.n_clusters
    return records_of(model.cell_labels_, lows, clusters, highs=highs, weights=_held(model), periods=periods)


def readings(model: SCA) -> dict[str, int]:
    counts = {"clusters": model.n_clusters_, "cells": len(model.cells_), "hot_cells": int(model.hot_.sum())}
    return counts if model.status_.fitted else dict.fromkeys(counts, 0)


def repeating_parameters(model: SCA) -> dict[str, Any]:
    return {"input_range": (model.range_.low, model.range_.high), "input_gaps": None, "input_step": None}


def pin(model: SCA) -> None:
    """With no range, the cells lie round zero, as far as the core can number them."""
    if model.input_range is None:
        model.input_range = widest_range(model.checked_settings(), model.planned_features())
    model.input_step = 0


def core_for(settings: Settings, features: int) -> SparseCapacity:
    for name in ("cell_size", "period"):
        per_column(name, getattr(settings, name), features)
    capacity = settings.capacity or _default_core(settings, features)
    capacity.admit(settings, features)
    return capacity


def _default_core(settings: Settings, features: int) -> SparseCapacity:
    return SparseCapacity(
        features, input_bits=settings.input_bits, wraps=settings.wraps, front_end=bool(settings.samples)
    )


def fitted_core(model: SCA) -> SparseCapacity:
    features = model.n_features_in_
    capacity = model.capacity or _grown(model, _default_core(model.settings_, features))
    capacity.admit(model.settings_, features, model.axes_)
    return capacity


def _grown(model: SCA, core: SparseCapacity) -> SparseCapacity:
    if model.n_clusters_ >= MAX_CLUSTERS:
        raise InputError(f"the fit has {model.n_clusters_:,} clusters, but a core has at most {MAX_CLUSTERS - 1:,}")
    clusters = min(max(core.clusters, next_power_of_two(model.n_clusters_)), MAX_CLUSTERS - 1)
    core = replace(core, clusters=clusters, place_bits=max(core.place_bits, model.axes_.place_bits))
    while not _cells_fit(model, core):
        if core.cells == MAX_CELLS:
            raise InputError(f"the fit's {len(model.cells_):,} occupied cells fit no core: raise cell_size")
        core = replace(core, cells=2 * core.cells, blocks=0, ways=0, way_rows=0)
    return core
