"""What an ALM core costs in resources and in clocks."""

from functools import cache
from typing import Any

from amaranth import Fragment

from ...reference import ALM, ALMCapacity
from ...reference.alm.plane import ROWS
from ...reference.alm.settings import Settings
from ...reference.tables.paths import plane_counts
from ..cost import SHELL_CLOCKS, Bounds, Estimate, Intake, Memory, memories_of, shell_bounds, total
from ..labellers.paths.evaluator import Evaluator
from ..labellers.paths.layout import PathLayout, most_path_words
from ..labellers.paths.memory import path_logic
from .core import ALMCore

_PICKER_CLOCKS = 24  # more than the sampler takes to make its first pick
_LEVEL_CLOCKS = 4  # for each word of the level table
_SCAN_CLOCKS = 20  # more than a scan of a column takes beyond its rows
_COLUMN_CLOCKS = 22  # more than a column takes beyond its scans
_REPLAY_CLOCKS = 64  # more than a replay takes beyond its points, with the division or the column that it waits for


def memories(capacity: ALMCapacity) -> tuple[Memory, ...]:
    return memories_of(ALMCore, capacity)


def estimate(capacity: ALMCapacity) -> Estimate:
    inputs, (luts, dsps) = capacity.features, path_logic(capacity.table)
    dripper, picker = inputs + max(inputs - 2, 0), 2
    lanes = inputs + capacity.target_words
    return total(capacity, lanes, memories(capacity), 3600 + luts, dsps + dripper + picker, dither=False)


@cache
def _evaluator_latency(capacity: ALMCapacity) -> int:
    evaluator = Evaluator(capacity.table)
    Fragment.get(evaluator, None)  # or Amaranth warns of an unused block
    return evaluator.latency


def _learning_clocks(settings: Settings, capacity: ALMCapacity, features: int, stored: int) -> int:
    """The most that a fit takes, once the IDS plane has been cleared."""
    partitions = [min(count, capacity.partitions) for count in settings.partitions_for(features)]
    reach, scans = settings.reach_for(features), 1 + (settings.path == "median")
    column = scans * (ROWS + 2 * reach + _SCAN_CLOCKS) + _COLUMN_CLOCKS
    plane = stored + _REPLAY_CLOCKS + settings.bins * column
    drops = stored * sum(plane_counts([min(count, 2) for count in partitions]))  # a point is in two partitions
    evaluation = stored * PathLayout.of(capacity.table).turns + _evaluator_latency(capacity) + _REPLAY_CLOCKS
    one_pass = evaluation + sum(plane_counts(partitions)) * plane + drops * (2 * reach + 2)
    level = stored + _REPLAY_CLOCKS + most_path_words(capacity.table) * _LEVEL_CLOCKS
    return level + settings.passes_for(features) * one_pass


def bounds(settings: Settings, capacity: ALMCapacity) -> Bounds:
    intake = Intake.of(capacity, capacity.features + capacity.target_words)
    listed = isinstance(settings.partitions, tuple)
    inputs = [len(settings.partitions)] if listed else range(1, capacity.features + 1)
    stored = settings.stored_points(capacity.points)
    learning = max(_learning_clocks(settings, capacity, features, stored) for features in inputs)
    setup, fit = _PICKER_CLOCKS + SHELL_CLOCKS, capacity.resolution * ROWS + learning
    return shell_bounds(capacity, intake, PathLayout.of(capacity.table).turns, _evaluator_latency(capacity), setup, fit)


def cycles(model: ALM, data: Any, capacity: ALMCapacity) -> int:
    """An estimate of `Run.cycles` for the data that `model` was fitted to."""
    learning = _learning_clocks(model.settings_, capacity, data.shape[1], len(model.stored_indices_))
    return learning + len(data) * (1 + PathLayout.of(capacity.table).turns)
