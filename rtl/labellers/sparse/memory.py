"""Where a labeller alone keeps sparse cells, and how it takes in their image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Array, Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ....reference.labeller_capacity import LabellerCapacity
from ....reference.tables import SparseCells
from ....reference.tables.hashing import Blocks
from ...block import after, assign, call, finish, register
from ...pipeline import Pipeline
from ...table_port import IMAGE_WORD_BITS
from ..ports import TableMemory
from .axes import SETTLING_CLOCKS, axes_layout, settle_axis
from .hash_table import Contents, HashTable
from .image import AXIS_WORD, SparseHeader, axis_words, entry_layout, entry_words
from .labeller import SparseLabeller, SparseReads, sparse_reads
from .layout import SparseLayout
from .window import home_of_block


class SparseMemory(TableMemory):
    """An image's count of blocks empties the table, and each entry then goes to the way that it names.

    It cannot be read back. `tables` are there from power-up, each in the first bank of its channel.
    """

    reads: SparseReads  # from the labeller

    def __init__(self, capacity: LabellerCapacity, tables: Sequence[SparseCells] = ()) -> None:
        self.layout = SparseLayout.of(capacity)
        super().__init__(capacity, reads=In(sparse_reads(self.layout)))
        self._initial = capacity.in_first_banks(tables)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        port, hashing = self.port, self.layout.hashing
        m.submodules.table = table = HashTable(self.layout, self._initial_contents())
        wiring.connect(m, wiring.flipped(self.reads.probes), table.probes)

        address, value = register(len(port.address), "address"), register(IMAGE_WORD_BITS, "value")
        taken = Signal(name="taken")  # they hold a word that has just been written
        m.d.sync += [address.eq(port.address), value.eq(port.value), taken.eq(0)]
        every_axes = [self._axes_register(m, number, taken, address, value) for number in range(self.layout.tables)]
        m.d.comb += self.reads.axes.eq(Array(map(Value.cast, every_axes))[self.reads.axes_of])

        words, ends_entry = entry_words(hashing), Signal(name="ends_entry")
        gathered = register(words * IMAGE_WORD_BITS, "gathered")
        with m.If(taken):
            m.d.sync += gathered.eq(Cat(gathered[IMAGE_WORD_BITS:], value))
        m.d.sync += ends_entry.eq(taken & (address >= SparseHeader.ENTRIES) & address[: words.bit_length() - 1].all())
        placing = self._place(m, table, ends_entry, entry_layout(hashing)(gathered[: entry_layout(hashing).size]))

        m.d.comb += port.refused.eq(~port.writing)
        with m.FSM():
            with m.State("Idle"), m.If(port.go):
                m.d.sync += taken.eq(port.writing)
                m.next = "Write"
                with m.If(port.writing & (port.address == SparseHeader.BLOCKS)):
                    m.next = "Clear"
            with call(m, "Clear", table.clear, table=self.port_table):
                m.next = "Write"
            with after(m, "Write", max(SETTLING_CLOCKS, 1 + placing.latency + HashTable.WRITE_LATENCY)):
                m.next = "Done"
            finish(m, port)
        return m

    def _axes_register(self, m: Module, number: int, taken: Value, address: Value, value: Value) -> Any:
        axes = register(axes_layout(self.layout), f"axes{number}")
        initial = axis_words(self._initial[number].axes) if number in self._initial else [0] * len(axes)
        for place, (axis, word) in enumerate(zip(axes, initial, strict=True)):
            stored = Signal(AXIS_WORD.size, name=f"axis{number}_{place}", init=word, reset_less=True)
            with m.If(taken & (self.port_table == number) & (address == SparseHeader.AXES + place)):
                m.d.sync += stored.eq(value)
            fields = AXIS_WORD(stored)
            settle_axis(m, axis, fields.last_word[: self.layout.input_bits], fields.shift, fields.wraps, used=1)
        return axes

    def _place(self, m: Module, table: HashTable, valid: Value, entry: Any) -> Pipeline:
        layout = self.layout
        p = Pipeline(m, "place", valid)
        colour, key = home_of_block(layout.hashing, list(entry.corner))
        p.step(colour=colour, key=key, way=entry.way)
        payload = Cat(entry.mask[: layout.hashing.colours], entry.label[: layout.number_bits])
        p.step(rows=Cat(layout.rows_of(p.key)), slot=layout.slot_of(p.key, payload))
        m.d.comb += assign(table.write, valid=p.valid, table=self.port_table, rows=p.rows, slot=p.slot)
        m.d.comb += assign(table.write, colours=1 << p.colour, ways=1 << p.way)
        return p

    def _initial_contents(self) -> Contents | None:
        if not self._initial:
            return None
        layout, hashing = self.layout, self.layout.hashing
        slots = np.zeros((hashing.colours, hashing.ways, layout.tables, hashing.way_rows), object)
        for number, table in self._initial.items():
            blocks = Blocks.of(table.cells, table.labels)
            homes, ways = hashing.homes_of_blocks(blocks.corners), hashing.ways_of(blocks)
            rows = hashing.rows(homes.keys)[np.arange(len(ways)), ways]
            tags = homes.keys[:, hashing.row_bits :].astype(object) @ (1 << np.arange(layout.tag_bits, dtype=object))
            payloads = (blocks.masks | blocks.labels << hashing.colours).astype(object)
            slots[homes.colours, ways, number, rows] = payloads | tags << layout.payload_bits
        return {(colour, way): slots[colour, way].ravel().tolist() for colour, way in np.ndindex(*slots.shape[:2])}


def build_sparse(
    m: Module, capacity: LabellerCapacity, tables: Sequence[SparseCells] = ()
) -> tuple[SparseLabeller, SparseMemory]:
    """Add to `m` a labeller of sparse cells and its memory, joined."""
    m.submodules.sparse_cells = memory = SparseMemory(capacity, tables)
    m.submodules.sparse_labeller = labeller = SparseLabeller(capacity, memory.layout)
    wiring.connect(m, labeller.reads, memory.reads)
    return labeller, memory
