"""The widths and layouts that follow from a capacity."""

from dataclasses import dataclass

from amaranth.lib import data

from ...reference.labeller_capacity import LabellerCapacity
from ...reference.records import MAX_COUNT_BITS
from ...reference.sparse.capacity import SparseCapacity
from ..labellers.sparse.layout import SparseLayout
from ..statistics import TallySizes


@dataclass(frozen=True)
class Shapes:
    capacity: SparseCapacity

    @property
    def table(self) -> LabellerCapacity:
        """The table that the core can learn."""
        names = ("features", "input_bits", "clusters", "place_bits", "ways", "way_rows", "guard")
        return LabellerCapacity(kind="sparse", banks=1, **{name: getattr(self.capacity, name) for name in names})

    @property
    def layout(self) -> SparseLayout:
        capacity = self.capacity
        number_bits = max(self.table.label_bits, (capacity.blocks - 1).bit_length())
        return SparseLayout(capacity.hashing, capacity.input_bits, number_bits, capacity.count_bits)

    @property
    def entry(self) -> data.StructLayout:
        """What the list holds of an occupied cell. One that `leads` is the first hot cell of its block."""
        return data.StructLayout({"cell": self.layout.cell, "count": self.capacity.count_bits, "hot": 1, "leads": 1})

    @property
    def size_bits(self) -> int:
        """Enough for the points of any cluster."""
        return min(MAX_COUNT_BITS, (self.capacity.cells * self.capacity.most_count).bit_length())

    @property
    def tallies(self) -> TallySizes:
        capacity = self.capacity
        return TallySizes(
            clusters=capacity.clusters,
            features=capacity.features,
            lanes=capacity.features,
            coordinate_bits=capacity.place_bits,
            count_bits=self.size_bits,
            weight_bits=capacity.count_bits,
            max_shift=capacity.input_bits - 1,
            wraps=capacity.wraps,
        )
