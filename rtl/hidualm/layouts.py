"""The sizes of a HiDUALM core's tables, in the terms of the labellers that read them."""

from ...reference.capacity import next_power_of_two
from ...reference.hidualm.capacity import HiDUALMCapacity
from ...reference.hidualm.cell_map import MAP_FEATURES
from ...reference.labeller_capacity import LabellerCapacity
from ..labellers.images import most_rule_words, most_words
from ..labellers.rules.layout import RulesLayout, slots_to_learn
from ..statistics import TallySizes
from ..table_port import IMAGE_ADDRESS_BITS


def map_capacity(core: HiDUALMCapacity) -> LabellerCapacity:
    axes = min(core.features, MAP_FEATURES)
    return LabellerCapacity(
        kind="cells",
        features=axes,
        input_bits=core.input_bits,
        clusters=core.clusters,
        cells=core.resolution**axes,
        banks=1,
        point_lanes=core.point_lanes,
        guard=core.guard,
    )


def prototype_capacity(core: HiDUALMCapacity) -> LabellerCapacity:
    return LabellerCapacity(
        kind="prototypes",
        features=core.features,
        input_bits=core.input_bits,
        clusters=core.clusters,
        prototypes=core.prototypes,
        prototype_lanes=min(core.prototype_lanes, core.prototypes),
        feature_lanes=core.feature_lanes,
        banks=1,
        guard=core.guard,
    )


def rules_layout(core: HiDUALMCapacity) -> RulesLayout:
    """Every pipelined core has rules, since the zoom walks them. Each stored point may have a node of its own.

    With no rules labeller, they need last only for a step. Their addresses then wrap, at a power of two.
    """
    keys = core.points * (core.steps if core.rules else 1)
    return RulesLayout(
        features=core.features,
        feature_lanes=core.feature_lanes,
        input_bits=core.input_bits,
        resolution=core.resolution,
        levels=core.levels,
        nodes=core.points,
        rules=max(2, core.rule_entries) if core.rules else next_power_of_two(core.points),
        rule_rows=core.rule_rows,
        key_count=keys,
        slots=slots_to_learn(keys),
        label_bits=prototype_capacity(core).label_bits,
        marks=core.guard,
    )


def tally_sizes(core: HiDUALMCapacity) -> TallySizes:
    """The items of a core's records are its stored points."""
    return TallySizes(
        clusters=core.clusters,
        features=core.features,
        lanes=core.feature_lanes,
        coordinate_bits=core.input_bits,
        count_bits=core.points.bit_length(),
    )


def image_words(core: HiDUALMCapacity) -> int:
    """The length of the longest image that the core can give."""
    lengths = {
        "cells": most_words(map_capacity(core)),
        "prototypes": most_words(prototype_capacity(core)),
        "rules": most_rule_words(rules_layout(core), prototype_capacity(core)),
    }
    return min(max(lengths[kind] for kind in core.tables), 2**IMAGE_ADDRESS_BITS - 1)
