"""Small jobs that any core can run, made the same way on every machine."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reference import ALM, SCA, Fit, HiDUALM, InputError, Tracker
from ...reference.dither import DITHERED_FEATURES
from ...reference.front_end import SAMPLE_RANGES, FrontEnd
from ...reference.learner import Learner
from ...reference.quantiser import Quantiser
from ...reference.ranges import checked_range
from ...reference.sampler import HASH_BITS, hash_words
from ...reference.tables.paths import plane_counts

BLOBS = 3

_STAND_IN_POINTS = 16
_CANDIDATES = 1024
_SMALL_RESOLUTION = 24
_BLOB_CELLS = 2.5  # sparse cells across a blob
_FEW_POINTS = 3
_COLUMN_CELLS = 4
_FRAME_POINTS = 30  # different ones
_LONGEST_FRAME = 2**16


def fractions_of(count: int, features: int) -> NDArray[np.float64]:
    rows, columns = np.indices((count, features))
    return hash_words(rows, columns, seed=0)[0] / 2**HASH_BITS


def example_points(model: Learner, count: int) -> NDArray[np.float64]:
    """Blobs across the model's input range, or else across 0 … 1 or the range of its samples."""
    features = model.planned_features()
    ends = SAMPLE_RANGES.get(model.samples or "", (0, 1)) if model.input_range is None else model.input_range
    low, high, *_ = checked_range(ends, features)
    centres, noise = np.split(fractions_of(BLOBS + count, features), [BLOBS])
    width = 0.2  # of a blob, as a share of the range
    if isinstance(model, SCA) and model.cell_size is not None:  # or no two points would be neighbours
        width = 1 / np.maximum(1 / width, (high - low) / model.cell_size / _BLOB_CELLS)
    fractions = (1 - width) * centres[np.arange(count) % BLOBS] + width * noise
    points = low * (1 - fractions) + high * fractions
    for column, own in model.planned_categories().items():
        points[:, column] = np.arange(count) % min(BLOBS, len(own))  # their numbers
    return np.clip(np.rint(points), *SAMPLE_RANGES[model.samples]) if model.samples else points


def example_targets(model: Learner, points: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """For a regressor, a smooth function of the points, across its output range or else across 0 … 1."""
    if not isinstance(model, ALM):
        return None
    fractions = Quantiser(points.min(axis=0), points.max(axis=0), None).scale(points)
    share = fractions[:, 0] * (1 - fractions[:, -1] / 2) * (1 - fractions[:, len(fractions.T) // 2] / 4)
    low, high = model.output_range or (0, 1)
    return low * (1 - share) + high * share


def fitted_to_example(model: Learner, points: NDArray[np.float64]) -> Learner:
    return model.fit_quietly(points, example_targets(model, points))


def example_frame(tracker: Tracker) -> NDArray[np.float64]:
    """A frame in which a tracker's own settings find blobs, unless those ask for a very long one."""
    settings, model = tracker.settings, tracker.example
    repeats = model.min_points if model.learner == "sparse" else 1  # so that every point's cell is hot
    count = min(settings.frame_points or _FRAME_POINTS * repeats * settings.thinning, _LONGEST_FRAME)
    points = example_points(model, -(-count // repeats))
    return np.resize(points, (max(count, settings.fewest_points), points.shape[1]))


def telling_points(fit: Fit, count: int) -> NDArray[np.float64]:
    """Points across a fit's range, chosen so that they show as many of its labels as they can."""
    quantiser = fit.quantiser
    points = quantiser.unscale(fractions_of(max(count, _CANDIDATES), fit.features) * quantiser.full_scale)
    if isinstance(quantiser, FrontEnd):
        points = np.rint(points)
    _, firsts = np.unique(fit.output_words(points), return_index=True)
    return points[np.concatenate([firsts, np.setdiff1d(np.arange(len(points)), firsts)])[:count]]


def stand_in(model: Learner) -> Learner:
    """A pinned copy, fitted to example points. Its settings and its scaling depend on no data."""
    pinned = model.pinned().by_number()
    if pinned.input_range is None and pinned.samples:
        pinned.input_range = SAMPLE_RANGES[pinned.samples]  # or the gains would be the example's
    if pinned.get_params().get("input_step", 0) is None:
        pinned.input_step = int(bool(pinned.samples) and pinned.planned_features() <= DITHERED_FEATURES)
    elif pinned.input_range is None and np.any(pinned.input_step):
        raise InputError("a core takes input_step in words, so without data it needs the input_range too")
    return fitted_to_example(pinned, example_points(pinned, _STAND_IN_POINTS))


def small_lattice(model: SCA, cells: int, steps: int) -> dict[str, Any]:
    """The parameters that give a fitted model's lattice about `cells` cells, and at most `steps` steps of heat."""
    shape = np.array(model.counts_.shape)
    smaller = np.ceil(shape * min(1, cells / shape.prod()) ** (1 / len(shape))).astype(int).tolist()
    return {"shape": smaller, "max_steps": min(model.settings_.max_steps, steps)}


def few_points(model: SCA, cells: int, steps: int) -> dict[str, Any]:
    """The parameters with which a small job heats some sparse cells."""
    return {"min_points": min(model.settings_.min_points, _FEW_POINTS)}


def few_planes(model: ALM, cells: int, steps: int) -> dict[str, Any]:
    """The parameters that give at most two passes, each over planes that take about as long as `cells` cells."""
    settings, inputs = model.settings_, model.n_features_in_
    partitions = [min(count, 2) for count in model.table_.partitions]
    bins = min(max(2, cells // _COLUMN_CELLS // sum(plane_counts(partitions))), settings.bins)
    sizes = {"partitions": partitions, "resolution": bins, "ink_radius": min(settings.reach_for(inputs), 1) / bins}
    return sizes | {"passes": min(settings.passes_for(inputs), 2)}


def small_grid(model: HiDUALM, cells: int, steps: int) -> dict[str, Any]:
    """The parameters that spare a serial core the million clocks in which it draws a fine cell map."""
    draws_slowly = model.table_.kind == "cells" and model.core_capacity().serial
    return {"resolution": min(model.settings_.resolution, _SMALL_RESOLUTION)} if draws_slowly else {}
