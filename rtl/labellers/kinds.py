"""The kinds of table, side by side: all that a labeller alone needs to know of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Module

from ...reference.labeller_capacity import LabellerCapacity
from ..cost import dsps_for
from .cell_map_memory import build_cell_map
from .images import MapHeader, PrototypeHeader
from .paths.layout import PathLayout, path_header
from .paths.memory import build_paths, path_logic
from .ports import Labeller, TableMemory
from .prototype_memory import build_prototypes
from .prototypes import PrototypeShapes
from .rules.cost import rules_clocks, walk_logic
from .rules.layout import RulesLayout
from .rules.loader import build_rules
from .sparse.cost import sparse_logic
from .sparse.image import fixed_words
from .sparse.labeller import windows_of
from .sparse.memory import build_sparse


@dataclass(frozen=True)
class Kind:
    # Adds a labeller and its memory to a module, with a table from power-up for each of the first channels.
    build: Callable[[Module, LabellerCapacity, Sequence[Any]], tuple[Labeller, TableMemory]]
    header: Callable[[LabellerCapacity], dict[int, range]]  # by address, the values that a core can take
    clocks: Callable[[LabellerCapacity], int]  # the most that a point or a bundle takes
    logic: Callable[[LabellerCapacity], tuple[float, int]]  # an estimate of its ECP5 LUTs, and its DSP blocks


def exactly(value: int) -> range:
    return range(value, value + 1)


def prototype_header(capacity: LabellerCapacity) -> dict[int, range]:
    return {PrototypeHeader.COUNT: range(1, capacity.prototypes + 1)}


def prototype_clocks(capacity: LabellerCapacity) -> int:
    return capacity.rows * PrototypeShapes(capacity).turns


def cell_map_logic(capacity: LabellerCapacity) -> tuple[float, int]:
    """Of the labeller and its memory's registers, but not of the memories themselves."""
    bits, axes, lanes = capacity.cells.bit_length(), capacity.features, capacity.point_lanes
    dsps = axes * dsps_for(capacity.input_bits, bits) + (axes - 1) * dsps_for(bits, bits)
    return lanes * (60 + 75 * axes) + axes * bits * capacity.tables, lanes * dsps


def prototype_logic(capacity: LabellerCapacity) -> tuple[float, int]:
    """Of the labeller and its memory's writer, but not of the memories themselves."""
    bits = PrototypeShapes(capacity).word_bits
    luts = 300 + capacity.multipliers * (4 * bits + 8) + capacity.prototype_lanes * (6 * bits + 20)
    if capacity.guard:
        return luts + 400 + capacity.feature_lanes * (16 * bits + 90), capacity.multipliers + capacity.feature_lanes
    return luts, capacity.multipliers


def rules_logic(capacity: LabellerCapacity) -> tuple[float, int]:
    """Of the walk, the image's loader and the prototypes."""
    (walk_luts, walk_dsps), (luts, dsps) = walk_logic(RulesLayout.of(capacity)), prototype_logic(capacity)
    return 900 + walk_luts + luts, walk_dsps + dsps


KINDS = {
    "cells": Kind(
        build_cell_map,
        lambda capacity: {MapHeader.LABEL_BITS: exactly(capacity.cell_bits)},
        lambda capacity: 1,
        cell_map_logic,
    ),
    "prototypes": Kind(build_prototypes, prototype_header, prototype_clocks, prototype_logic),
    "rules": Kind(
        build_rules,
        lambda capacity: {},  # their loader checks every word itself
        lambda capacity: prototype_clocks(capacity) + sum(rules_clocks(RulesLayout.of(capacity), capacity.tables)),
        rules_logic,
    ),
    "sparse": Kind(
        build_sparse,
        lambda capacity: {at: exactly(word) for at, word in fixed_words(capacity.hashing, capacity.input_bits).items()},
        lambda capacity: windows_of(capacity.features),
        sparse_logic,
    ),
    "paths": Kind(build_paths, path_header, lambda capacity: PathLayout.of(capacity).turns, path_logic),
}
