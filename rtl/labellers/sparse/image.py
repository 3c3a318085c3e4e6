"""The image of sparse cells: a header, a word for each axis, and an entry for each hot block."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np
from amaranth.lib import data

from ....reference.capacity import next_power_of_two
from ....reference.errors import InputError
from ....reference.labeller_capacity import LabellerCapacity
from ....reference.tables import SparseCells
from ....reference.tables.hashing import INNER_AXES, MAX_PLACE_BITS, MAX_WAYS, Blocks, Hashing
from ....reference.tables.sparse_cells import MAX_AXES, MAX_WORD_BITS, Axes
from ...table_port import IMAGE_WORD_BITS
from ..packing import recut, take

AXIS_WORD = data.StructLayout({"last_word": MAX_WORD_BITS, "shift": range(MAX_WORD_BITS), "wraps": 1})

_LABEL_BITS = 16


class SparseHeader(IntEnum):
    """The addresses that follow those of every image."""

    INPUT_BITS = 2
    CORE_AXES = 3  # these four are the `Hashing` for which the entries' ways were chosen
    PLACE_BITS = 4
    WAYS = 5
    WAY_ROWS = 6
    BLOCKS = 7
    AXES = 8  # an `AXIS_WORD` for each
    ENTRIES = AXES + MAX_AXES


def fixed_words(hashing: Hashing, input_bits: int) -> dict[int, int]:
    """By address, the words that are the same in every image for one core."""
    return {
        SparseHeader.INPUT_BITS: input_bits,
        SparseHeader.CORE_AXES: hashing.axes,
        SparseHeader.PLACE_BITS: hashing.place_bits,
        SparseHeader.WAYS: hashing.ways,
        SparseHeader.WAY_ROWS: hashing.way_rows,
    }


def entry_layout(hashing: Hashing) -> data.StructLayout:
    """`corner` is the block's lowest cell."""
    corner = data.ArrayLayout(hashing.place_bits, hashing.axes)
    return data.StructLayout({"label": _LABEL_BITS, "mask": 2**INNER_AXES, "way": range(MAX_WAYS), "corner": corner})


def entry_words(hashing: Hashing) -> int:
    """A power of two, so that an address's low bits tell which word of its entry it is."""
    return next_power_of_two(-(-entry_layout(hashing).size // IMAGE_WORD_BITS))


def most_sparse_words(capacity: LabellerCapacity) -> int:
    hashing = capacity.hashing
    return SparseHeader.ENTRIES + hashing.colours * hashing.ways * hashing.way_rows * entry_words(hashing)


def axis_words(axes: Axes) -> list[int]:
    fields = zip(axes.last_words.tolist(), axes.shifts.tolist(), axes.wraps.tolist(), strict=True)
    return [
        AXIS_WORD.const({"last_word": last, "shift": shift, "wraps": wraps}).as_bits() for last, shift, wraps in fields
    ]


def encode_sparse(table: SparseCells, capacity: LabellerCapacity) -> list[int]:
    hashing, blocks = capacity.hashing, Blocks.of(table.cells, table.labels)
    layout = entry_layout(hashing)
    corners = blocks.corners.astype(object) @ (1 << hashing.place_bits * np.arange(table.features, dtype=object))
    fields = {"label": blocks.labels, "mask": blocks.masks, "way": hashing.ways_of(blocks), "corner": corners}
    entries = sum(values.astype(object) << layout[name].offset for name, values in fields.items())
    axes = [*axis_words(table.axes), *[0] * MAX_AXES][:MAX_AXES]
    header = [*fixed_words(hashing, capacity.input_bits).values(), len(blocks.labels), *axes]
    return header + recut(np.ravel(entries).tolist(), entry_words(hashing) * IMAGE_WORD_BITS, IMAGE_WORD_BITS)


def decode_sparse(features: int, words: Iterator[int]) -> SparseCells:
    input_bits, *shape, count = take(words, SparseHeader.AXES - SparseHeader.INPUT_BITS)
    hashing = Hashing(*shape)
    if not (features <= hashing.axes <= MAX_AXES and 0 < hashing.place_bits <= MAX_PLACE_BITS):
        raise InputError(
            f"no table of sparse cells has {features} of {hashing.axes} axes, of {hashing.place_bits} bits"
        )
    settings = [AXIS_WORD.from_bits(word % 2**AXIS_WORD.size) for word in take(words, MAX_AXES)[:features]]
    axes = Axes(input_bits, *(np.array([axis[name] for axis in settings]) for name in ("shift", "last_word", "wraps")))

    size = entry_words(hashing)
    entries = np.array(recut(take(words, count * size), IMAGE_WORD_BITS, size * IMAGE_WORD_BITS), object)
    fields = {name: entries >> field.offset & 2**field.width - 1 for name, field in entry_layout(hashing)}
    corners = fields["corner"][:, None] >> hashing.place_bits * np.arange(features, dtype=object)
    corners = (corners % 2**hashing.place_bits).astype(np.uint16)
    return SparseCells(
        axes, *Blocks(corners, fields["mask"].astype(np.int64), fields["label"].astype(np.int64)).cells()
    )
