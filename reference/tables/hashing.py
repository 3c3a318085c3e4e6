"""Where a core keeps sparse cells, so that the model can say when they do not fit, and a host can load them.

A *block* is two cells on each of the first three axes, the *inner* ones. Its cells all touch, so its hot cells share
one label. A cell and its neighbours on those axes lie in a *window* of 2 × 2 × 2 blocks.

The table has a separate memory for each of eight *colours*, and all are read at once. It is filled twice:

| it holds | whose colours differ within | so that one read gives |
| --- | --- | --- |
| counts of cells, during a fit | a block | all the cells of a block |
| labels of blocks, after it | any window | the label of a point |

Each colour has several *ways*. A key's low bits, mixed with the rest of it, the *tag*, give its row in each way. It
takes the first way whose row is free, and stays there.
"""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels import compiled
from .cell_sets import Cells, distinct

INNER_AXES = 3
MAX_WAYS = 16
MAX_WAY_ROWS = 2**20
MIN_PLACE_BITS = 3
MAX_PLACE_BITS = 15
BLOCK_RAM_ROWS = 512

_USUAL_WAYS = 8
_ROW_TAPS = 15  # with the key's own bit, two levels of four-input LUTs
_COLOUR_TAPS = 11
_CHANCE_OF_OVERFLOW = 1e-3


@cache
def taps(purpose: str, bits: int, most: int) -> tuple[int, ...]:
    """About half of so many bits, and at most `most`. They look random, and never change: bitstreams depend on them."""
    draws = sorted((hashlib.sha256(f"{purpose} {bit}".encode()).digest()[0], bit) for bit in range(bits))
    return tuple(sorted(bit for draw, bit in draws[:most] if draw < 128))


class Homes(NamedTuple):
    """All that decides where each of some cells or blocks can go."""

    colours: NDArray[np.int64]
    keys: NDArray[np.uint8]  # [item, bit]


@dataclass(frozen=True)
class Hashing:
    """The table of a core with so many `axes`, each place having `place_bits`."""

    axes: int
    place_bits: int
    ways: int
    way_rows: int

    @property
    def inner(self) -> int:
        return min(self.axes, INNER_AXES)

    @property
    def colours(self) -> int:
        """As many as a block has cells."""
        return 2**self.inner

    @property
    def row_bits(self) -> int:
        return (self.way_rows - 1).bit_length()

    @property
    def cell_key_bits(self) -> int:
        """A cell's key is its block's places, the first axis lowest."""
        return self.axes * self.place_bits - self.inner

    @property
    def block_key_bits(self) -> int:
        """A block's key is its places, less the lowest bit of each inner one."""
        return self.cell_key_bits - self.inner

    def row_taps(self, way: int, bit: int) -> tuple[int, ...]:
        """The bits of a tag that are added, modulo 2, to one bit of the key to give that bit of the row."""
        return taps(f"row {way} {bit}", max(0, self.cell_key_bits - self.row_bits), _ROW_TAPS)

    def cell_colour_taps(self, axis: int) -> tuple[int, ...]:
        """The bits of a cell's key that are added to its lowest bit on this axis, to give that bit of its colour."""
        return taps(f"cell colour {axis}", self.cell_key_bits, _COLOUR_TAPS)

    def block_colour_taps(self, axis: int) -> tuple[int, ...]:
        """Likewise for a block, but of its places on the outer axes and then on the inner ones before this.

        Those are the same for two blocks of a window that first differ on this axis, so their colours differ.
        """
        bits = (self.axes - self.inner) * self.place_bits + axis * (self.place_bits - 1)
        return taps(f"block colour {axis}", bits, _COLOUR_TAPS)

    def homes_of_cells(self, cells: Cells) -> Homes:
        places = self._bits(cells)
        keys = np.hstack([bits[:, axis < self.inner :] for axis, bits in enumerate(places)])
        twists = [_parity(keys, self.cell_colour_taps(axis)) for axis in range(self.inner)]
        return Homes(_colours(places, twists), keys)

    def homes_of_blocks(self, blocks: Cells) -> Homes:
        """Each block is given by any of its cells."""
        places = self._bits(blocks)
        inner, outer = [bits[:, 1:] for bits in places[: self.inner]], places[self.inner :]
        twists = [_parity(np.hstack([*outer, *inner]), self.block_colour_taps(axis)) for axis in range(self.inner)]
        return Homes(_colours(inner, twists), np.hstack([*(bits[:, 1:] for bits in inner), *outer]))

    def rows(self, keys: NDArray[np.uint8]) -> NDArray[np.int64]:
        """[item, way]"""
        sums = keys.astype(np.float32) @ _row_matrix(self)[: keys.shape[1]]
        return (sums.astype(np.int64) & 1).reshape(len(keys), self.ways, self.row_bits) @ (
            1 << np.arange(self.row_bits)
        )

    def ways_taken(self, homes: Homes) -> NDArray[np.int64] | None:
        """The way of each item, if they come in this order. None if one finds no room."""
        ways = _first_free(
            homes.colours, self.rows(homes.keys), np.zeros((self.colours, self.ways, self.way_rows), bool)
        )
        return None if (ways == self.ways).any() else ways

    def ways_of(self, blocks: Blocks) -> NDArray[np.int64]:
        """As `ways_taken`, for a host that loads a table."""
        ways = self.ways_taken(self.homes_of_blocks(blocks.corners))
        if ways is None:
            raise InputError(
                f"the fit's {len(blocks.labels):,} blocks do not fit the core, which has ways = {self.ways} "
                f"and way_rows = {self.way_rows}"
            )
        return ways

    def enlarged_for(self, blocks: Blocks) -> Hashing:
        """With as many ways as these blocks take, and one to spare; and more rows if that would be too many."""
        homes, roomy = self.homes_of_blocks(blocks.corners), replace(self, ways=_USUAL_WAYS - 1)
        while (ways := roomy.ways_taken(homes)) is None:
            roomy = replace(roomy, way_rows=2 * roomy.way_rows)
        return replace(roomy, ways=int(ways.max(initial=0)) + 2)

    def _bits(self, cells: Cells) -> list[NDArray[np.uint8]]:
        """For each axis, [cell, bit]. Axes that the cells lack have place 0."""
        places = np.pad(cells, ((0, 0), (0, self.axes - cells.shape[1])))
        return [(column[:, None] >> np.arange(self.place_bits) & 1).astype(np.uint8) for column in places.T]


@cache
def _row_matrix(hashing: Hashing) -> NDArray[np.float32]:
    """[bit of a key, bit of a way's row]: 1 where the one is added to the other."""
    bits = hashing.row_bits
    matrix = np.zeros((max(hashing.cell_key_bits, bits), hashing.ways, bits), np.float32)
    for way, bit in np.ndindex(hashing.ways, bits):
        matrix[[bit, *(bits + tap for tap in hashing.row_taps(way, bit))], way, bit] = 1
    return matrix.reshape(len(matrix), -1)


def _colours(places: list[NDArray[np.uint8]], twists: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    """A bit for each inner axis: the lowest of its place, plus its twist."""
    return np.sum([(places[axis][:, 0] ^ twist) << axis for axis, twist in enumerate(twists)], axis=0)


def _parity(bits: NDArray[np.uint8], tapped: tuple[int, ...]) -> NDArray[np.int64]:
    return np.bitwise_xor.reduce(bits[:, list(tapped)], axis=1).astype(np.int64)


@compiled()
def _first_free(colours: NDArray[np.int64], rows: NDArray[np.int64], taken: NDArray[np.bool_]) -> NDArray[np.int64]:
    ways = np.full(len(colours), rows.shape[1])
    for item in range(len(colours)):
        for way in range(rows.shape[1]):
            if not taken[colours[item], way, rows[item, way]]:
                taken[colours[item], way, rows[item, way]], ways[item] = True, way
                break
    return ways


def ways_for(items: int, rows: int) -> int:
    """The ways, of so many `rows` over all colours, that all but surely hold so many scattered items.

    >>> ways_for(16_384, 8 * 512)
    8
    """
    ways, left = 0, items / rows  # the items for each row that have found no room yet
    while left * rows > _CHANCE_OF_OVERFLOW and ways < MAX_WAYS:
        ways, left = ways + 1, left + math.expm1(-left)  # a way's rows that any item falls on each take one
    return ways


class Blocks(NamedTuple):
    """Hot cells, gathered in the order in which each block's first came."""

    corners: Cells  # each block's lowest cell
    masks: NDArray[np.int64]  # its hot cells: bit n is the cell that is higher on the axes of n's set bits
    labels: NDArray[np.int64]

    @classmethod
    def of(cls, cells: Cells, labels: NDArray[np.int64]) -> Blocks:
        inner, numbers = np.arange(cells.shape[1]) < INNER_AXES, np.empty(len(cells), np.int64)
        within = cells & inner
        corners = distinct(cells - within, numbers).cells
        masks, block_labels = np.zeros((2, len(corners)), np.int64)
        np.bitwise_or.at(masks, numbers, 1 << (within @ (1 << np.arange(cells.shape[1]))))
        block_labels[numbers] = labels
        if (block_labels[numbers] != labels).any():
            raise InputError("hot cells that touch have different labels, so no core can hold this table")
        return cls(corners, masks, block_labels)

    def cells(self) -> tuple[Cells, NDArray[np.int64]]:
        """The hot cells and their labels."""
        block, bit = np.nonzero(self.masks[:, None] >> np.arange(2**INNER_AXES) & 1)
        within = bit[:, None] >> np.arange(self.corners.shape[1]) & 1
        return (self.corners[block] + within).astype(np.uint16), self.labels[block]
