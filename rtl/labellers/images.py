"""A table's image: the list of 32-bit words that passes through the table port. docs/fits.md draws the layouts.

An image describes itself, and depends on no lanes.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np

from ...reference.errors import InputError
from ...reference.labeller_capacity import KINDS, LabellerCapacity
from ...reference.tables import UNLABELLED, CellMap, Prototypes, Rules, Table
from ...reference.tables.cell_map import MAX_AXES
from ...reference.tables.guard import Guard
from ..table_port import IMAGE_WORD_BITS
from .packing import pack, take, unpack
from .paths.layout import decode_paths, encode_paths, most_path_words
from .rules import records
from .rules.layout import RulesLayout
from .sparse.image import decode_sparse, encode_sparse, most_sparse_words

KIND_CODES = {kind: code for code, kind in enumerate(KINDS, 1)}
GUARD_FLAG = 0x100  # beside the code, in an image for a core with a guard, whose layout differs
CENTRE_FIELD_BITS = 16  # two words of a centre share a word of the image


class Header(IntEnum):
    """The addresses at which every image begins."""

    KIND = 0
    FEATURES = 1


class MapHeader(IntEnum):
    """The further addresses in a cell map's image."""

    LABEL_BITS = 2
    TOP_CELL = 3  # and from bit 1, `guarded_axes`
    AXES = 4  # the size of each axis, and then its stride
    CELLS = AXES + 2 * MAX_AXES


class PrototypeHeader(IntEnum):
    """The further addresses in an image of prototypes."""

    COUNT = 2
    RECORDS = 3  # for each prototype, its label and then its centre; with a guard, its radius too


def cells_per_word(capacity: LabellerCapacity) -> int:
    return IMAGE_WORD_BITS // capacity.cell_bits


def strides_of(shape: Sequence[int]) -> list[int]:
    """The cells from one place on each axis to the next."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def guarded_axes(table: CellMap) -> int:
    return (2**table.features - 1) * table.guarded


def _encode_map(table: CellMap, capacity: LabellerCapacity) -> list[int]:
    bits, shape = capacity.cell_bits, table.labels.shape
    axes = [word for axis in zip(shape, strides_of(shape), strict=True) for word in axis]
    unused_axes = [0, 0] * (MAX_AXES - table.features)
    return [bits, table.top_cell | guarded_axes(table) << 1, *axes, *unused_axes, *pack(table.labels % 2**bits, bits)]


def _decode_map(features: int, words: Iterator[int]) -> CellMap:
    bits, flags, *axes = take(words, MapHeader.CELLS - len(Header))
    if bits not in (1, 2, 4, 8, 16) or features > MAX_AXES:
        raise InputError(f"no cell map has {features} axes and labels of {bits} bits")
    shape = axes[: 2 * features : 2]
    cells = math.prod(shape)
    labels = unpack(take(words, -(-cells * bits // IMAGE_WORD_BITS)), bits)
    if guarded := flags > 1:
        labels[labels == 2**bits - 1] = UNLABELLED
    return CellMap(labels[:cells].reshape(shape), bool(flags & 1), guarded)


def _most_map_words(capacity: LabellerCapacity) -> int:
    return MapHeader.CELLS + -(-capacity.cells // cells_per_word(capacity))


def record_words(features: int, guard: bool = False) -> int:
    """A prototype's label, its pairs of features, and with a guard its radius."""
    return 1 + -(-features // 2) + guard


def encode_prototypes(table: Prototypes, capacity: LabellerCapacity) -> list[int]:
    """With a guard, one more record comes first, whose centre is the weights. They are 0 if the table has none."""
    labels, centres, radii = table.labels, table.centres, []
    if capacity.guard:
        weights, own = (
            (table.guard.weights, table.guard.radii) if table.guard else (np.zeros(table.features, int), 0 * labels)
        )
        labels, centres, radii = np.append(0, labels), np.vstack([weights, centres]), [np.append(0, own)]
    centres = np.pad(centres, ((0, 0), (0, table.features % 2)))
    pairs = np.reshape(pack(centres, CENTRE_FIELD_BITS), (len(centres), record_words(table.features) - 1))
    return [len(table.labels), *np.column_stack([labels, pairs, *radii]).astype(np.int64).ravel().tolist()]


def decode_prototypes(features: int, words: Iterator[int], guard: bool = False) -> Prototypes:
    (count,), size = take(words, 1), record_words(features, guard)
    records = np.array(take(words, (count + guard) * size), np.int64).reshape(count + guard, size)
    pairs = records[:, 1 : size - guard]
    centres = unpack(pairs.ravel().tolist(), CENTRE_FIELD_BITS).reshape(len(pairs), 2 * pairs.shape[1])[:, :features]
    found = Guard(centres[0], records[1:, -1]) if guard and centres[0].any() else None
    return Prototypes(centres[guard:], records[guard:, 0], found)


def most_prototype_words(capacity: LabellerCapacity) -> int:
    return PrototypeHeader.RECORDS + (capacity.prototypes + capacity.guard) * record_words(
        capacity.features, capacity.guard
    )


def _encode_rules(table: Rules, capacity: LabellerCapacity) -> list[int]:
    return records.encode(table, RulesLayout.of(capacity)) + image(table.prototypes, capacity)


def _decode_rules(features: int, words: Iterator[int]) -> Rules:
    lanes, contents = records.read_records(words)
    code, own_features = take(words, len(Header))
    if (code & ~GUARD_FLAG, own_features) != (KIND_CODES["prototypes"], features):
        raise InputError("an image of rules must end with that of their prototypes")
    return records.rules_of(lanes, contents, decode_prototypes(features, words, guard=bool(code & GUARD_FLAG)))


def most_rule_words(layout: RulesLayout, capacity: LabellerCapacity) -> int:
    return len(Header) + records.most_words(layout) + most_prototype_words(capacity)


@dataclass(frozen=True)
class _Layout:
    """How one kind of table is laid out after the `Header`."""

    encode: Callable[[Any, LabellerCapacity], list[int]]
    decode: Callable[[int, Iterator[int]], Table]
    most_words: Callable[[LabellerCapacity], int]


_LAYOUTS = {
    "cells": _Layout(_encode_map, _decode_map, _most_map_words),
    "prototypes": _Layout(encode_prototypes, decode_prototypes, most_prototype_words),
    "rules": _Layout(
        _encode_rules, _decode_rules, lambda capacity: most_rule_words(RulesLayout.of(capacity), capacity)
    ),
    "sparse": _Layout(encode_sparse, decode_sparse, most_sparse_words),
    "paths": _Layout(encode_paths, decode_paths, most_path_words),
}


_GUARD_DECODERS = {"cells": _decode_map, "prototypes": partial(decode_prototypes, guard=True)}


def kind_word(kind: str, capacity: LabellerCapacity) -> int:
    """The first word of an image. Rules have no flag: that of their prototypes tells."""
    return KIND_CODES[kind] | (GUARD_FLAG if capacity.guard and kind in _GUARD_DECODERS else 0)


def image(table: Table, capacity: LabellerCapacity) -> list[int]:
    """The words that put `table` in a labeller of this capacity, which must admit it.

    >>> image(Prototypes(np.array([[5, 1, 7]]), np.array([0])), LabellerCapacity(kind="prototypes", features=3))
    [2, 3, 1, 0, 65541, 7]
    """
    return [kind_word(table.kind, capacity), table.features, *_LAYOUTS[table.kind].encode(table, capacity)]


def table_of(words: Iterable[int]) -> Table:
    """The inverse of `image`. It takes no word beyond the image's end, so `words` may read them from a core."""
    words = iter(words)
    code, features = take(words, len(Header))
    decoders = {KIND_CODES[kind]: layout.decode for kind, layout in _LAYOUTS.items()}
    decoders |= {KIND_CODES[kind] | GUARD_FLAG: decode for kind, decode in _GUARD_DECODERS.items()}
    if code not in decoders:
        raise InputError(f"no kind of table has the code {code}")
    return decoders[code](features, words)


def most_words(capacity: LabellerCapacity) -> int:
    """The length of the longest image that this capacity holds."""
    return _LAYOUTS[capacity.kind].most_words(capacity)
