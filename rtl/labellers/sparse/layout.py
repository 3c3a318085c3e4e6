"""The widths of a hash table's words, and of all that reaches it."""

from dataclasses import dataclass

from amaranth import Cat, Const, Value
from amaranth.lib import data

from ....reference.labeller_capacity import LabellerCapacity
from ....reference.tables.hashing import Hashing


def parity(value: Value, taps: tuple[int, ...]) -> Value:
    """Of the tapped bits. Those beyond the value are 0."""
    return Cat(value[tap] for tap in taps if tap < len(value)).xor()


@dataclass(frozen=True)
class SparseLayout:
    """A *slot* is a payload under a tag, and is empty if its payload is 0.

    A cell's key is longer than a block's, but its count is shorter than a block's payload. So while a learner keeps
    cells, the top of each tag is *lent* room in the payload:

        a block   │ tag │ number      │ mask │
        a cell    │ tag │ lent │ count       │
    """

    hashing: Hashing
    input_bits: int
    number_bits: int  # of a block's label; or, while a learner works, of the block's own number
    count_bits: int = 0  # 0 if the table only ever holds blocks
    tables: int = 1

    @classmethod
    def of(cls, capacity: LabellerCapacity) -> SparseLayout:
        """That of a labeller alone."""
        return cls(capacity.hashing, capacity.input_bits, capacity.label_bits, tables=capacity.tables)

    @property
    def cell(self) -> data.ArrayLayout:
        return data.ArrayLayout(self.hashing.place_bits, self.hashing.axes)

    @property
    def key_bits(self) -> int:
        return self.hashing.cell_key_bits if self.count_bits else self.hashing.block_key_bits

    @property
    def tag_bits(self) -> int:
        return max(0, self.hashing.block_key_bits - self.hashing.row_bits)

    @property
    def lent_bits(self) -> int:
        return max(0, self.key_bits - self.hashing.row_bits - self.tag_bits)

    @property
    def block(self) -> data.StructLayout:
        """A block's payload. `mask` has a bit for each hot cell."""
        return data.StructLayout({"mask": self.hashing.colours, "number": self.number_bits})

    @property
    def payload_bits(self) -> int:
        return max(self.block.size, self.count_bits + self.lent_bits)

    @property
    def slot(self) -> data.StructLayout:
        return data.StructLayout({"payload": self.payload_bits, "tag": self.tag_bits})

    def block_in(self, payload: Value) -> data.View:
        return self.block(payload[: self.block.size])

    def rows_of(self, key: Value) -> list[Value]:
        """A key's row in each way."""
        hashing, bits = self.hashing, self.hashing.row_bits
        low, rest = Cat(key, Const(0, bits)), key[bits:]
        return [
            Cat(low[bit] ^ parity(rest, hashing.row_taps(way, bit)) for bit in range(bits))
            for way in range(hashing.ways)
        ]

    def tag_of(self, key: Value) -> Value:
        return key[self.hashing.row_bits :][: self.tag_bits]

    def lent_of(self, key: Value) -> Value:
        """0 for a block's key."""
        return key[self.hashing.row_bits + self.tag_bits :]

    def slot_of(self, key: Value, payload: Value) -> Value:
        wide = Cat(payload, Const(0, self.payload_bits))[: self.payload_bits]
        lent = self.lent_of(key).shift_left(self.payload_bits - self.lent_bits)
        return Cat((wide | lent)[: self.payload_bits], self.tag_of(key))
