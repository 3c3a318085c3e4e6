"""Follows the cells of a lattice in address order."""

from amaranth import Cat, Module, Signal
from amaranth.lib import data

from ..block import register


class CellCursor:
    """Builds into `m` a counter for each axis, which turn as an odometer's wheels do: the last axis fastest.

    `first` and `last` have a bit for each axis on which the current cell is at that end. Hold `sizes` from a clock
    before `rewind`.
    """

    def __init__(self, m: Module, sizes: data.View) -> None:
        self._m, self._sizes = m, sizes
        self.first, self.last, self._single = (register(len(sizes), name) for name in ("first", "last", "single"))
        self._left: list[Signal] = [register(size.shape(), f"left{axis}") for axis, size in enumerate(sizes)]
        m.d.sync += self._single.eq(Cat(size == 1 for size in sizes))

    def rewind(self) -> None:
        for axis in range(len(self._sizes)):
            self._restart(axis)

    def advance(self) -> None:
        m = self._m
        for axis, left in enumerate(self._left):  # the cells that are left on the axis, with the current one
            with m.If(self.last[axis:].all()):
                self._restart(axis)
            with m.Elif(self.last[axis + 1 :].all()):
                m.d.sync += [left.eq(left - 1), self.first[axis].eq(0), self.last[axis].eq(left == 2)]

    def _restart(self, axis: int) -> None:
        self._m.d.sync += self._left[axis].eq(self._sizes[axis])
        self._m.d.sync += [self.first[axis].eq(1), self.last[axis].eq(self._single[axis])]
