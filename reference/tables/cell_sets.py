"""Fast operations on sets of cells. A cell is a row of uint16, with its place on each axis."""

from collections.abc import Iterable, Iterator, Sized
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled, kernel, unrolled

Cells = NDArray[np.uint16]
Numbers = NDArray[np.int32]

_FIRST_SLOT_BITS = 16
_PAIRS_AT_ONCE = 2**20
_SHORT_RUN = 8  # rows that are quicker to scan than to bisect


class Distinct(NamedTuple):
    """Cells with no repeats, in the order in which each first came."""

    cells: Cells
    counts: NDArray[np.int64]  # how often each came


def distinct(cells: Cells, numbers: NDArray[np.int64]) -> Distinct:
    """Also fills in `numbers`, with the place of each of `cells` in the result.

    >>> numbers = np.empty(3, np.int64)
    >>> distinct(np.array([[7, 1], [2, 2], [7, 1]], np.uint16), numbers).counts, numbers
    (array([2, 1]), array([0, 1, 0]))
    """
    firsts, counts = _distinct(np.ascontiguousarray(cells), unrolled(cells.shape[1]), numbers)
    return Distinct(cells.take(firsts, axis=0), counts)


@compiled(nogil=True)
def _distinct(cells: Cells, axes: Sized, numbers: NDArray[np.int64]) -> tuple[Numbers, NDArray[np.int64]]:
    """By a hash table of numbers, which starts small enough for the cache and is rebuilt larger when ¼ full."""
    slot_bits, done, found = _FIRST_SLOT_BITS, 0, 0
    keys, firsts, counts = np.empty((0, 2), np.uint64), np.empty(0, np.int32), np.empty(0, np.int64)
    while True:
        more, slots = 2 ** (slot_bits - 2) - found, np.full(2**slot_bits, -1, np.int32)
        keys = np.concatenate((keys, np.empty((more, 2), np.uint64)))
        firsts = np.concatenate((firsts, np.empty(more, np.int32)))
        counts = np.concatenate((counts, np.zeros(more, np.int64)))
        for number in range(found):
            slots[_slot(slots, slot_bits, keys, keys[number, 0], keys[number, 1])] = number
        while done < len(cells) and found < len(keys):
            low = high = np.uint64(0)  # together, a key of 128 bits
            for axis in range(len(axes)):
                high = high << np.uint64(16) | low >> np.uint64(48)
                low = low << np.uint64(16) | np.uint64(cells[done, axis])
            slot = _slot(slots, slot_bits, keys, low, high)
            if slots[slot] < 0:
                slots[slot], keys[found, 0], keys[found, 1], firsts[found] = found, low, high, done
                found += 1
            numbers[done] = slots[slot]
            counts[np.uint32(slots[slot])] += 1
            done += 1
        if done == len(cells):
            return firsts[:found], counts[:found]
        slot_bits += 2


@kernel(inline="always")
def _slot(slots: Numbers, slot_bits: int, keys: NDArray[np.uint64], low: np.uint64, high: np.uint64) -> np.uint64:
    """The slot that has this key, or else the empty one where it belongs."""
    mixed = (low ^ high * np.uint64(0xC2B2AE3D27D4EB4F)) * np.uint64(0x9E3779B97F4A7C15)
    slot = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - slot_bits)
    while slots[slot] >= 0 and (keys[np.uint32(slots[slot]), 0] != low or keys[np.uint32(slots[slot]), 1] != high):
        slot = slot + np.uint64(1) & np.uint64(len(slots) - 1)
    return slot


class SortedCells:
    """Distinct cells as a tree, whose branches are *runs*: rows that agree on the first few axes."""

    def __init__(self, cells: Cells) -> None:
        self.order = np.lexsort(cells.T[::-1]).astype(np.int32)
        self.places = cells.T.take(self.order, axis=1)  # [axis, row]
        self.run_ends = _run_ends(self.places)  # [n, row]: the end of the row's run on the first n axes


@compiled(nogil=True)
def _run_ends(places: Cells) -> Numbers:
    axes, rows = places.shape
    ends = np.full((axes + 1, rows + 1), rows, np.int32)
    for axis in range(axes):
        end = rows
        for row in range(rows - 2, -1, -1):
            if ends[axis, row] == row + 1 or places[axis, row] != places[axis, row + 1]:
                end = row + 1
            ends[axis + 1, row] = end
    return ends


class Neighbours:
    """Each pair of one of `cells` and one of `others` that is the same cell or beside it, diagonals included.

    Iterating gives the pairs' numbers a batch at a time, since in eight dimensions a cell has up to 6,561.
    `circles` has the number of cells round each axis that wraps, and else 0. With no `others`, the pairs are among
    `cells`: each comes once, in either order, and no cell is paired with itself.

    >>> line = SortedCells(np.array([[0], [3], [5], [7]], np.uint16))
    >>> [pair for batch in Neighbours(line, None, np.array([8])) for pair in zip(*batch)]
    [(np.int32(0), np.int32(3))]
    """

    def __init__(self, cells: SortedCells, others: SortedCells | None, circles: NDArray[np.int64]) -> None:
        self._cells, self._others, self._circles = cells, others, circles
        self._first_batch = self._batch(0)  # usually the only one, so it is kept

    def __iter__(self) -> Iterator[tuple[Numbers, Numbers]]:
        own, other, done = self._first_batch
        yield own, other
        while done < len(self._cells.order):
            own, other, done = self._batch(done)
            yield own, other

    def _batch(self, first: int) -> tuple[Numbers, Numbers, int]:
        cells, others, most = self._cells, self._others or self._cells, 3 ** len(self._circles)
        own, other = np.empty((2, min(_PAIRS_AT_ONCE, most * len(cells.order))), np.int32)
        runs = np.zeros((len(self._circles) + 1, most + 1), np.int32)
        tree = others.order, others.places, others.run_ends
        once = self._others is None
        pairs, done = _pairs(cells.order, cells.places, first, *tree, self._circles, once, runs, own, other)
        return own[:pairs], other[:pairs], done


@kernel()
def _pairs(
    numbers: Numbers,
    places: Cells,
    first: int,
    other_numbers: Numbers,
    other_places: Cells,
    run_ends: Numbers,
    circles: NDArray[np.int64],
    once: bool,
    runs: Numbers,
    own: Numbers,
    other: Numbers,
) -> tuple[int, int]:
    """Descends the others' tree an axis at a time. Returns how many pairs there are, and the first row left over.

    `runs[n]` lists the runs that are beside the cell on the first n axes, and ends with their number. Sorted cells
    mostly share their first axes with the cell before, and so share those lists. With `once`, a cell is paired only
    with later rows.
    """
    axes, most, pairs = len(places), runs.shape[1] - 1, 0
    runs[0, most] = 1
    for row in range(first, len(numbers)):
        if pairs + most > len(own):
            return pairs, row
        shared, earliest = 0, row + 1 if once else 0
        while row > first and shared < axes - 1 and places[shared, row] == places[shared, row - 1]:
            shared += 1
        for axis in range(shared, axes):
            place, circle, found = np.int64(places[axis, row]), circles[axis], 0
            for run in range(runs[axis, most]):
                start, end = max(runs[axis, run], earliest), run_ends[axis, runs[axis, run]]
                branch = other_places[axis], run_ends[axis + 1], start, end, runs[axis + 1]
                found = _list_runs(branch, place - 1, place + 1, found)
                if circle and (place == 0 or place == circle - 1):
                    found = _list_runs(branch, circle - 1 - place, circle - 1 - place, found)
            runs[axis + 1, most] = found
        for run in range(runs[axes, most]):
            own[pairs], other[pairs] = numbers[row], other_numbers[np.uint32(runs[axes, run])]
            pairs += 1
    return pairs, len(numbers)


@kernel(inline="always")
def _list_runs(branch: tuple[Cells, Numbers, int, int, Numbers], low: int, high: int, found: int) -> int:
    """Add to a list the runs of one branch whose place is `low` … `high`, and return the list's new length."""
    places, ends, start, end, listed = branch
    row, left = np.int64(start), np.int64(end - start)
    while left > _SHORT_RUN:
        row += left // 2 * (places[np.uint64(row + left // 2)] < low)
        left -= left // 2
    while row < end and places[np.uint64(row)] <= high:
        if places[np.uint64(row)] >= low:
            listed[np.uint64(found)] = row
            found += 1
        row = np.int64(ends[np.uint64(row)])
    return found


def lowest_beside(
    neighbours: Iterable[tuple[Numbers, Numbers]], labels: NDArray[np.int64], count: int
) -> NDArray[np.int64]:
    """For each of `count` cells, the lowest of its neighbours' `labels` that is not −1; or else −1."""
    lowest = np.full(count, -1)
    for own, other in neighbours:
        _lower(lowest.view(np.uint64), labels.view(np.uint64), own, other)  # unsigned, −1 is the highest
    return lowest


@kernel()
def _lower(lowest: NDArray[np.uint64], labels: NDArray[np.uint64], own: Numbers, other: Numbers) -> None:
    for pair in range(len(own)):
        cell = np.uint32(own[pair])
        lowest[cell] = min(lowest[cell], labels[np.uint32(other[pair])])
