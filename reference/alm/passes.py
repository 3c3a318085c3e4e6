"""Learns paths in passes. Each pass draws the planes of what the paths so far leave unexplained, the *residual*."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import kernel
from ..sampler import picks
from ..tables.paths import CERTAINTY_BITS, ONE, Paths, cut, list_planes, path_limits, plane_counts, plane_lists
from .plane import DROP_BITS, ROW_BITS, ROWS, Floats, read_plane
from .settings import Settings

MIDDLE_ROW = ROWS // 2  # that of a residual of 0
MOST_CERTAIN = 2**CERTAINTY_BITS - 1
LEAST_CERTAIN = 1

_HELD_OUT_SHARE = 5  # a rehearsal leaves out one point in so many
_FEWEST_REHEARSED = 200  # points. With fewer, chance would decide
_CLEARLY_WORSE = 1.05  # times the least squared error


class Pass(NamedTuple):
    table: Paths  # as the pass leaves it
    residuals: Floats  # as it found them


def picked_rows(frame_points: int, slots: int, seed: int) -> NDArray[np.int64]:
    """The row that each slot of the store holds in the end. All rows are equally likely; none counts as rare."""
    held = np.arange(min(slots, frame_points))
    if slots < frame_points:
        rows, taken = picks(frame_points, slots, seed)
        np.maximum.at(held, taken, rows)
    return held


def level_paths(targets: Floats, partitions: tuple[int, ...], peaks: Floats, settings: Settings) -> Paths:
    """The table before any pass, which gives the targets' mean everywhere."""
    mean = targets.sum() // len(targets) if settings.fixed else targets.mean()
    shape = (sum(plane_counts(partitions)), settings.bins)
    return Paths(partitions, np.full(shape, mean), np.full(shape, LEAST_CERTAIN), peaks)


def rows_of(residuals: NDArray[Any], fixed: bool) -> tuple[NDArray[np.int64], float]:
    """Each residual's row, and a row's height: the least power of two at which the planes hold them all."""
    exponent = math.frexp(abs(residuals).max())[1] - (ROW_BITS - 1)
    height = math.ldexp(1, max(exponent, 0 if fixed else -1022))
    return np.minimum(np.floor(residuals / height + 0.5) + MIDDLE_ROW, ROWS - 1).astype(np.int64), height


def drops_of(table: Paths, own: int, points: Floats, rows: NDArray[np.int64], settings: Settings) -> Floats:
    """[plane, bin, row], for the planes of input `own`. A point's drop weighs as much as its membership."""
    drops = np.zeros((plane_counts(table.partitions)[own], table.resolution, ROWS))
    places = table.places(points, settings.word_bits)
    _drip(*places, np.array(table.partitions), own, rows, settings.fixed, *plane_lists(), drops)
    return drops


def run_pass(table: Paths, points: Floats, targets: Floats, settings: Settings, first: bool) -> Pass:
    """Add the residual's narrow paths to the table's. Only the `first` pass sets certainties, so passes can add up."""
    residuals, fixed = targets - table.outputs(points, settings.word_bits), settings.fixed
    rows, height = rows_of(residuals, fixed)
    rules = (settings.reach_for(table.features), settings.path, settings.least_darkness(table.features), fixed)
    readings = [read_plane(drops_of(table, own, points, rows, settings), *rules) for own in range(table.features)]
    inked, path, spreads = (np.concatenate(part) for part in zip(*readings, strict=True))

    change = np.where(inked, (path - MIDDLE_ROW) * height, 0)
    paths = np.clip(table.paths + (np.floor(change + 0.5) if fixed else change), *path_limits(settings.word_bits))
    inverse = (np.floor_divide if fixed else np.divide)(MOST_CERTAIN, np.maximum(spreads, 1))
    certainties = np.where(spreads > 0, inverse, LEAST_CERTAIN) if first else table.certainties
    return Pass(replace(table, paths=paths, certainties=certainties), residuals)


def rehearsed_passes(table: Paths, points: Floats, targets: Floats, settings: Settings) -> int:
    """How many passes to run from this level table: the most allowed, unless late ones would only learn the noise.

    It learns without some of the points, and stops once their error is clearly past its least.
    """
    most = settings.passes_for(table.features)
    if len(points) < _FEWEST_REHEARSED:
        return most
    held = np.random.default_rng(settings.random_state).permutation(len(points)) % _HELD_OUT_SHARE == 0
    errors: list[float] = []
    for number in range(most):
        table = run_pass(table, points[~held], targets[~held], settings, first=number == 0).table
        errors.append(np.mean((targets[held] - table.outputs(points[held], settings.word_bits)) ** 2))
        if errors[-1] > _CLEARLY_WORSE * min(errors):
            return int(np.argmin(errors)) + 1
    return most


@kernel()
def _drip(
    among_bins: Floats,
    among_peaks: Floats,
    partitions: NDArray[np.int64],
    own: int,
    rows: NDArray[np.int64],
    fixed: bool,
    planes: NDArray[np.int64],
    memberships: Floats,
    drops: Floats,
) -> None:
    for point in range(len(rows)):
        nearest = int(among_bins[point, own] + 0.5)
        for listed in range(list_planes(among_peaks[point], partitions, own, fixed, planes, memberships)):
            weight = memberships[listed] / ONE * 2**DROP_BITS
            if weight >= 1:  # in float too, or a trace of ink from the next partition would widen the spread
                drops[planes[listed], nearest, rows[point]] += cut(weight, fixed)
