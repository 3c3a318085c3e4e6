"""The shapes that the blocks of one ALM core share."""

from dataclasses import dataclass
from functools import cached_property

from amaranth import signed
from amaranth.lib import data, stream, wiring

from ...reference.alm.capacity import ALMCapacity
from ...reference.alm.plane import ROW_BITS
from ..labellers.paths.layout import PathLayout
from ..registers import Access, signature_of
from ..unpacker import row_layout
from .registers import register_table


@dataclass(frozen=True)
class Shapes:
    capacity: ALMCapacity

    @cached_property
    def layout(self) -> PathLayout:
        return PathLayout.of(self.capacity.table)

    @property
    def settings(self) -> wiring.Signature:
        return signature_of(register_table(self.capacity), Access.SETTING)

    @property
    def rows(self) -> stream.Signature:
        """A row of the fit frame has a point's words, and then its target."""
        capacity = self.capacity
        return stream.Signature(
            row_layout(capacity.features + capacity.target_words, capacity.input_bits, capacity.user_bits)
        )

    @property
    def count(self) -> range:
        return range(self.capacity.points + 1)

    @property
    def target_sum(self) -> range:
        return range(self.capacity.points << self.layout.output_bits)

    @property
    def shift(self) -> range:
        """A plane's row is 2^shift output words high."""
        return range(max(2, self.layout.output_bits - ROW_BITS + 2))

    @property
    def sample(self) -> data.StructLayout:
        """A stored point, what the paths leave unexplained of its target, and whether it is the last."""
        words = data.ArrayLayout(self.capacity.input_bits, self.capacity.features)
        return data.StructLayout({"words": words, "residual": signed(self.layout.output_bits + 1), "last": 1})
