"""How a table of paths lies in memory and in its image.

Every axis is padded to a power of two, so that a node's address is just its coordinates side by side:

    | input | partition of the first other input | … | partition of the last other input | bin |

A point lies between an even and an odd node on every axis. So each input's nodes are dealt to *lanes* by the lowest
bits of the last two coordinates, and a point needs one node from each lane at a time. With more than two inputs, the
other coordinates take *turns*.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np
from amaranth import Cat, Value
from amaranth.lib import data

from ....reference.errors import InputError
from ....reference.labeller_capacity import LabellerCapacity
from ....reference.tables.paths import (
    CERTAINTY_BITS,
    HEADROOM_BITS,
    MAX_CORE_INPUTS,
    MAX_OUTPUT_BITS,
    MAX_PADDED_NODES,
    RANGES_BELOW,
    Paths,
    axis_bits,
    output_bits_of,
)
from ..packing import take


class PathHeader(IntEnum):
    """The addresses in an image of paths, after its kind and its features."""

    LAYOUT = 2  # a `PathLayout`, with a byte for each field
    LAST_BIN = 3
    LAST_PARTITIONS = 4  # of each input
    NODES = LAST_PARTITIONS + MAX_CORE_INPUTS  # a word each, by address


@dataclass(frozen=True)
class PathLayout:
    inputs: int
    bin_bits: int
    partition_bits: int
    output_bits: int

    @classmethod
    def of(cls, capacity: LabellerCapacity) -> Self:
        bits = (axis_bits(capacity.resolution), axis_bits(capacity.partitions), output_bits_of(capacity.input_bits))
        return cls(capacity.features, *bits)

    @property
    def word(self) -> int:
        return int.from_bytes([self.inputs, self.bin_bits, self.partition_bits, self.output_bits], "little")

    @property
    def node(self) -> data.StructLayout:
        """A path is kept with `path_offset` added, so that all arithmetic is unsigned."""
        return data.StructLayout({"path": self.output_bits + HEADROOM_BITS, "certainty": CERTAINTY_BITS})

    @property
    def path_offset(self) -> int:
        return RANGES_BELOW << self.output_bits

    @property
    def address(self) -> data.StructLayout:
        """`partitions` are those of the other inputs, from the last to the first."""
        partitions = data.ArrayLayout(self.partition_bits, self.inputs - 1)
        return data.StructLayout({"bin": self.bin_bits, "partitions": partitions, "input": range(self.inputs)})

    @property
    def sizes(self) -> data.StructLayout:
        """What a table uses of each axis."""
        partitions = data.ArrayLayout(self.partition_bits, self.inputs)
        return data.StructLayout({"last_bin": self.bin_bits, "last_partitions": partitions})

    @property
    def shape(self) -> tuple[int, ...]:
        """Of all nodes, padding included, as an array in the order of their addresses."""
        return (self.inputs, *[2**self.partition_bits] * (self.inputs - 1), 2**self.bin_bits)

    @property
    def nodes(self) -> int:
        return math.prod(self.shape)

    @property
    def lane_axes(self) -> int:
        return min(self.inputs, 2)

    @property
    def lanes(self) -> int:
        return self.inputs << self.lane_axes

    @property
    def turns(self) -> int:
        return 2 ** (self.inputs - self.lane_axes)

    @property
    def lane_depth(self) -> int:
        return self.nodes // self.lanes

    def split(self, address: Any) -> tuple[Value, Value]:
        """A node's lane, and its row there."""
        axes = [address.bin, *address.partitions]
        dealt, whole = axes[: self.lane_axes], axes[self.lane_axes :]
        return Cat(*(axis[0] for axis in dealt), address.input), Cat(*(axis[1:] for axis in dealt), *whole)

    def by_lane(self, nodes: list[int]) -> list[list[int]]:
        """As `split`, for all nodes at once."""
        halves = [size for axis in self.shape[-self.lane_axes :] for size in (axis // 2, 2)]
        array = np.reshape(nodes, (self.inputs, -1, *halves))
        parities = list(range(3, array.ndim, 2))
        return np.moveaxis(array, parities, range(1, 1 + self.lane_axes)).reshape(self.lanes, -1).tolist()

    def used_by(self, partitions: tuple[int, ...], bins: int) -> list[tuple[Any, ...]]:
        """For each input of a table, the index of its nodes in an array of `shape`. It may have fewer inputs."""
        counts = [*partitions, *[1] * (self.inputs - len(partitions))]
        return [(own, *map(slice, counts[:own] + counts[own + 1 :]), slice(bins)) for own in range(len(partitions))]


def node_words(table: Paths, layout: PathLayout) -> list[int]:
    """Padding has no certainty, and so no weight."""
    used = table.paths + layout.path_offset + table.certainties * 2 ** layout.node["path"].width
    words = np.zeros(layout.shape, np.int64)
    for place, own in zip(
        layout.used_by(table.partitions, table.resolution), np.split(used, table.first_planes[1:-1]), strict=True
    ):
        words[place] = own.reshape(words[place].shape)
    return words.ravel().tolist()


def encode_paths(table: Paths, capacity: LabellerCapacity) -> list[int]:
    layout, lasts = PathLayout.of(capacity), [count - 1 for count in table.partitions]
    unused = [0] * (MAX_CORE_INPUTS - table.features)
    return [layout.word, table.resolution - 1, *lasts, *unused, *node_words(table, layout)]


def decode_paths(features: int, words: Iterator[int]) -> Paths:
    code, last_bin, *lasts = take(words, PathHeader.NODES - PathHeader.LAYOUT)
    layout, partitions = PathLayout(*code.to_bytes(4, "little")), tuple(last + 1 for last in lasts[:features])
    sound = 1 <= features <= layout.inputs <= MAX_CORE_INPUTS and layout.output_bits <= MAX_OUTPUT_BITS
    if not sound or layout.nodes > MAX_PADDED_NODES or last_bin >> layout.bin_bits:
        raise InputError(f"no table of paths has {features} inputs, {last_bin + 1} bins and the layout {code:#x}")
    nodes = np.reshape(take(words, layout.nodes), layout.shape)
    used = np.vstack([nodes[place].reshape(-1, last_bin + 1) for place in layout.used_by(partitions, last_bin + 1)])
    certainties, paths = np.divmod(used, 2 ** layout.node["path"].width)
    return Paths(partitions, paths - layout.path_offset, certainties)


def most_path_words(capacity: LabellerCapacity) -> int:
    return PathHeader.NODES + PathLayout.of(capacity).nodes


def path_header(capacity: LabellerCapacity) -> dict[int, range]:
    """By address, the values that a core can take."""
    word = PathLayout.of(capacity).word
    lasts = {PathHeader.LAST_PARTITIONS + axis: range(capacity.partitions) for axis in range(capacity.features)}
    return {PathHeader.LAYOUT: range(word, word + 1), PathHeader.LAST_BIN: range(1, capacity.resolution), **lasts}
