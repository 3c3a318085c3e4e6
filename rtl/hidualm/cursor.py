"""Steps through a point's features, one group at a time."""

from typing import Any

from amaranth import Array, Cat, Module, Signal, Value

from ..block import register
from .shapes import Shapes


class GroupCursor:
    """`row` holds the current group. `first`, `last` and `present` settle a clock after a move."""

    def __init__(self, m: Module, shapes: Shapes, features: Any) -> None:
        capacity = shapes.capacity
        self._m, self._features, self._size = m, features, capacity.group_features
        self._slices = capacity.feature_lanes // self._size
        self._slice = register(range(max(2, self._slices)), "slice")
        self._left = register(features.shape(), "features_left")
        self.row = register(shapes.row_number, "row")
        self.first, self.last = Signal(name="first_group"), Signal(name="last_group")
        self.present = Signal(self._size)  # which features of the group exist
        m.d.sync += [self.first.eq(self._left == features), self.last.eq(self._left <= self._size)]
        m.d.sync += self.present.eq(Cat(self._left > lane for lane in range(self._size)))

    def rewind(self) -> None:
        self._m.d.sync += [self.row.eq(0), self._slice.eq(0), self._left.eq(self._features)]

    def advance(self) -> None:
        m = self._m
        m.d.sync += [self._left.eq(self._left - self._size), self._slice.eq(self._slice + 1)]
        with m.If(self._slice == self._slices - 1):
            m.d.sync += [self._slice.eq(0), self.row.eq(self.row + 1)]

    def pick(self, words: Any) -> list[Any]:
        """The current group's words, out of their row."""
        choices = [[words[part * self._size + lane] for part in range(self._slices)] for lane in range(self._size)]
        return [lane[0] if self._slices == 1 else Value.cast(Array(lane)[self._slice]) for lane in choices]
