"""How rules lie in a core's memories.

A *step* is one group of features on one level. A point takes the steps in turn, and each step reads:

    rules[first rule of the step + node]  →  a run of rows
    rows[each of that run]                →  the segments that hold the point's bins, and so its partitions
    keys[hash, hash + 1, …]               →  the label that (step, label so far, product of primes) leads to

The rules of a step are consecutive, and the steps follow each other with no gap. The header has each level's
nodes, from which a walk works out where a step's rules begin. The last step's label is a leaf.
"""

import hashlib
import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

from amaranth import Cat, Const, Value
from amaranth.lib import data, enum

from ....reference.capacity import next_power_of_two
from ....reference.labeller_capacity import LabellerCapacity
from ....reference.tables.primes import GROUP_FEATURES, max_partitions, prime_table
from ....reference.tables.rules import ROW_SEGMENTS

# The hash sees a key's fields at these fixed places, so that it does not depend on a core's widths.
_LABEL_PLACE, _PRODUCT_PLACE, _KEY_BITS = 24, 48, 112


class Standing(enum.Enum):
    """How a point's walk has gone so far."""

    MATCHED = 0  # every key was found
    MISSING = 1  # a key of this level was not; the point walks on, since it may still prove an outlier
    UNMATCHED = 2  # a key of an earlier level was not
    OUTLIER = 3


def segment_layout(resolution: int) -> data.StructLayout:
    """A segment's last bin, and whether it is a partition."""
    return data.StructLayout({"end": range(resolution), "lit": 1})


@cache
def _hash_masks(bits: int) -> list[int]:
    """Each bit of the hash is the parity of a fixed, random-looking half of the key."""
    return [int.from_bytes(hashlib.shake_128(bytes([bit])).digest(_KEY_BITS // 8)) for bit in range(bits)]


@dataclass(frozen=True)
class KeyLayout:
    """A hash table of keys, with linear probing. `slots` is a power of two."""

    lanes: int  # primes in a product
    partitions: int
    steps: int
    labels: int  # the most that one step gives
    slots: int

    @cached_property
    def primes(self) -> list[list[int]]:
        """The prime of each [lane, partition]."""
        return prime_table(self.lanes, self.partitions)[:, : self.partitions].tolist()

    @property
    def product_bits(self) -> int:
        return math.prod(primes[-1] for primes in self.primes).bit_length()

    @property
    def slot_bits(self) -> int:
        return self.slots.bit_length() - 1

    @cached_property
    def key(self) -> data.StructLayout:
        steps = range(max(2, self.steps))
        return data.StructLayout({"step": steps, "label": range(self.labels), "product": self.product_bits})

    @cached_property
    def entry(self) -> data.StructLayout:
        """A key, and the label that it leads to. No product is 0, so that marks an empty slot."""
        return data.StructLayout({"key": self.key, "label": range(self.labels)})

    def first_slot(self, step: int, label: int, product: int) -> int:
        """Where the probing for a key begins."""
        key = step | label << _LABEL_PLACE | product << _PRODUCT_PLACE
        return sum((key & mask).bit_count() % 2 << bit for bit, mask in enumerate(_hash_masks(self.slot_bits)))

    def first_slot_logic(self, step: Value, label: Value, product: Value) -> Value:
        """`first_slot`, in gates."""
        key = step | label.shift_left(_LABEL_PLACE) | product.shift_left(_PRODUCT_PLACE)
        return Cat((key & Const(mask, len(key))).xor() for mask in _hash_masks(self.slot_bits))


def slots_to_learn(keys: int) -> int:
    """A learner seldom meets as many keys as it could, so its table may be three quarters full if it does."""
    return next_power_of_two(-(-4 * keys // 3))


@dataclass(frozen=True)
class RulesLayout:
    """The sizes of a rule memory, and the shapes of its entries."""

    features: int
    feature_lanes: int
    input_bits: int
    resolution: int
    levels: int
    nodes: int  # the most labels that one step gives
    rules: int  # one for each step and node
    rule_rows: int
    key_count: int  # the most keys of all steps
    slots: int
    label_bits: int  # of a leaf's cluster
    marks: bool = False  # whether a learner's points can have marks of saturation

    @classmethod
    def of(cls, capacity: LabellerCapacity) -> Self:
        """The layout of a labeller alone. Its keys are known beforehand, and fill at most half of the slots.

        Every depth is a power of two, so that a walk of a half-written table stays inside its memories.
        """
        groups = -(-capacity.features // GROUP_FEATURES)
        return cls(
            features=capacity.features,
            feature_lanes=capacity.feature_lanes,
            input_bits=capacity.input_bits,
            resolution=capacity.resolution,
            levels=capacity.levels,
            nodes=next_power_of_two(max(2, capacity.nodes)),
            rules=next_power_of_two(max(2, groups * (1 + (capacity.levels - 1) * capacity.nodes))),
            rule_rows=next_power_of_two(max(2, capacity.rule_rows)),
            key_count=capacity.keys,
            slots=next_power_of_two(2 * capacity.keys),
            label_bits=capacity.label_bits,
        )

    @property
    def lanes(self) -> int:
        """The features of a group, which a step handles side by side."""
        return min(self.features, GROUP_FEATURES)

    @property
    def steps(self) -> int:
        return self.levels * -(-self.features // self.lanes)

    @property
    def point_rows(self) -> int:
        return -(-self.features // self.feature_lanes)

    @property
    def rows_per_rule(self) -> int:
        """The most rows that one feature's segments can take."""
        return -(-self.resolution // ROW_SEGMENTS)

    @property
    def level(self) -> range:
        return range(max(2, self.levels))

    @cached_property
    def words(self) -> data.ArrayLayout:
        """One row of a point."""
        return data.ArrayLayout(self.input_bits, self.feature_lanes)

    @cached_property
    def header(self) -> data.StructLayout:
        """`nodes` are those that each level cuts: one for the first."""
        return data.StructLayout(
            {
                "last_bin": range(self.resolution),
                "faint_limit": range(self.features + 1),
                "last_level": self.level,
                "nodes": data.ArrayLayout(range(self.nodes + 1), self.levels),
            }
        )

    @cached_property
    def extent(self) -> data.StructLayout:
        """How many entries of each memory are in use."""
        limits = {"rules": self.rules, "rows": self.rule_rows, "leaves": self.nodes}
        return data.StructLayout({name: range(limit + 1) for name, limit in limits.items()})

    @cached_property
    def rule(self) -> data.StructLayout:
        """A run of rows. A node that is left whole has none."""
        return data.StructLayout({"first": range(self.rule_rows), "rows": range(self.rows_per_rule + 1)})

    @cached_property
    def row(self) -> data.ArrayLayout:
        """The next few segments of each lane's feature.

        A feature's last segment reaches the last bin, and is repeated to fill its row. Later rows are never looked at.
        """
        return data.ArrayLayout(data.ArrayLayout(segment_layout(self.resolution), ROW_SEGMENTS), self.lanes)

    @cached_property
    def keys(self) -> KeyLayout:
        return KeyLayout(self.lanes, max_partitions(self.resolution), self.steps, self.nodes, self.slots)

    @cached_property
    def progress(self) -> data.StructLayout:
        """A point between two steps: its node on this level, its label so far, and its faint features on this level."""
        node = range(self.nodes if self.levels > 1 else 1)
        return data.StructLayout(
            {"node": node, "label": range(self.nodes), "faint": range(self.features + 1), "standing": Standing}
        )
