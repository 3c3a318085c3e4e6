"""Where a labeller alone keeps its rules, and how their image gets there."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ....reference.labeller_capacity import LabellerCapacity
from ....reference.tables import Rules
from ...block import Block, after, assign, call, finish, register
from ...pipeline import Pipeline
from ...ram import RAM, MemoryPort, writes
from ...table_port import IMAGE_WORD_BITS, TablePort, table_port
from ..images import Header, PrototypeHeader, kind_word
from ..ports import TableMemory
from ..prototype_memory import PrototypeMemory
from .cursor import ImageCursor, Part
from .labeller import RulesLabeller
from .layout import RulesLayout
from .memory import RuleMemory, RuleWrites, SharedReads, WalkReads, leaf_reads, rule_writes, walk_reads
from .records import (
    RECORD_WORDS,
    TAG_ADDRESS_BITS,
    Section,
    contents_of,
    depth_of,
    entry_of,
    pieces_of,
    shape_of,
)


class RulesLoader(Block):
    """Takes an image of rules word by word, in order, and writes its entries.

    It refuses a word that is out of order or does not fit the layout, and stays where it was. It refuses the end
    of the records unless they reached the last slot, so that no key of an earlier table is left.
    """

    port: TablePort  # from the host; reads are refused
    prototypes: TablePort  # passes on the image of the prototypes
    header: MemoryPort  # writes the table's header
    writes: RuleWrites  # writes the other sections

    def __init__(self, layout: RulesLayout, capacity: LabellerCapacity) -> None:
        self._layout, self._capacity = layout, capacity
        super().__init__(
            {
                "port": In(table_port()),
                "prototypes": Out(table_port()),
                "header": Out(writes(1, layout.header)),
                "writes": Out(rule_writes(layout)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, port = self._layout, self.port
        cursor = ImageCursor(m, layout, Const(layout.features))
        entries = {section: register(shape_of(section, layout), section.name.lower()) for section in RECORD_WORDS}
        value, section, address = register(IMAGE_WORD_BITS, "value"), cursor.section, cursor.address
        next_slot = register(range(layout.slots + 1), "next_slot")  # those before it have been written

        checks = Pipeline(m, "checks", Const(1))
        checks.step(
            in_section=[address < depth_of(each, layout) for each in RECORD_WORDS],
            onward=(section != Section.KEYS) | (address >= next_slot),
            complete=next_slot == layout.slots,
        )
        checks.step(tag_fits=Cat(*checks.in_section, checks.complete).bit_select(section, 1) & checks.onward)
        # A word of a record fits if it reads back from the entry as it was written.
        read_back = cursor.record_word(checks, entries)
        misfits = {
            Header.KIND: value != kind_word("prototypes", self._capacity),
            Header.FEATURES: value != layout.features,
            PrototypeHeader.COUNT: value > self._capacity.prototypes,
        }
        checks.step(
            word_fits=read_back == value,
            prototypes_fit=~Cat((cursor.word == place) & misfit for place, misfit in misfits.items()).any(),
        )

        storing, emptying = Signal(), Signal()
        self._write(m, entries, cursor, storing)
        with m.If(emptying):
            m.d.comb += assign(self.writes.keys, en=1, addr=next_slot, data=0)

        with m.FSM():
            with m.State("Idle"), m.If(port.go):
                m.d.sync += [value.eq(port.value), port.refused.eq(1)]
                with m.If(port.writing & (port.address == 0)):
                    cursor.rewind()
                    m.d.sync += next_slot.eq(0)
                m.next = "Take"
            with m.State("Take"):
                with m.If(~port.writing | (port.address != cursor.position)):
                    m.next = "Done"
                with m.Elif(cursor.part == Part.PREAMBLE):
                    m.next = "Preamble"
                with m.Elif(cursor.part == Part.TAG):
                    m.d.sync += Cat(address, section).eq(value)
                    m.next = "Tag"
                with m.Elif(cursor.part == Part.FIELDS):
                    m.next = "Field"
                with m.Else():
                    m.next = "Prototypes"
            with m.State("Preamble"):
                m.next = "Done"
                with m.If(value == cursor.preamble_word):
                    m.next = "Accept"
            with after(m, "Tag", checks.latency):
                m.next = "Done"
                with m.If(checks.tag_fits & (value[TAG_ADDRESS_BITS + len(section) :] == 0)):
                    m.next = "Accept"
            with m.State("Field"):
                for each, entry in entries.items():
                    for number, pieces in enumerate(pieces_of(each, entry)):
                        with m.If((section == each) & (cursor.word == number)):
                            m.d.sync += [piece.eq(value[place:]) for place, piece in pieces]
                m.next = "Check"
            with after(m, "Check", checks.latency):
                with m.If(~checks.word_fits):
                    m.next = "Done"
                with m.Elif(cursor.last_word):
                    m.next = "Empty"
                with m.Else():
                    m.next = "Accept"
            with m.State("Empty"):  # the slots between the last key and this one
                with m.If((section == Section.KEYS) & (next_slot != address)):
                    m.d.comb += emptying.eq(1)
                    m.d.sync += next_slot.eq(next_slot + 1)
                with m.Else():
                    m.next = "Store"
            with m.State("Store"):
                m.d.comb += storing.eq(1)
                with m.If(section == Section.KEYS):
                    m.d.sync += next_slot.eq(next_slot + 1)
                m.next = "Accept"
            with after(m, "Prototypes", checks.latency):
                m.next = "Done"
                with m.If(checks.prototypes_fit):
                    m.next = "Pass on"
            with call(m, "Pass on", self.prototypes):
                m.next = "Accept"
                with m.If(self.prototypes.refused):
                    m.next = "Done"
            with m.State("Accept"):
                cursor.advance()
                m.d.sync += port.refused.eq(0)
                m.next = "Done"
            finish(m, port)
        m.d.comb += assign(self.prototypes, writing=1, address=cursor.word, value=value)
        return m

    def _write(self, m: Module, entries: dict[Section, Any], cursor: ImageCursor, storing: Signal) -> None:
        """While `storing`, write the entry of the cursor's section."""
        ports = [self.header, self.writes.rules, self.writes.rows, self.writes.keys, self.writes.leaves]
        for port, (section, entry) in zip(ports, entries.items(), strict=True):
            enable = storing & (cursor.section == section)
            m.d.comb += assign(port, en=enable.replicate(len(port.en)), addr=cursor.address, data=entry)


class RulesMemory(TableMemory):
    """All that rules are made of, for a labeller alone. Its port only writes.

    `tables` are there from power-up, each in the first bank of its channel.
    """

    walked_table: Signal  # the table that the three ports below show
    header: data.View  # its header, `RAM.READ_LATENCY` clocks later
    reads: WalkReads  # its rules, rows and keys
    leaves: SharedReads  # its leaves' labels

    def __init__(self, capacity: LabellerCapacity, tables: Sequence[Rules] = ()) -> None:
        self._layout = layout = RulesLayout.of(capacity)
        self._initial = capacity.in_first_banks(contents_of(table, layout) for table in tables)
        self.prototypes = PrototypeMemory(capacity, [table.prototypes for table in tables])
        super().__init__(
            capacity,
            walked_table=In(range(capacity.tables)),
            header=Out(layout.header),
            reads=In(walk_reads(layout)),
            leaves=In(leaf_reads(layout)),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, tables = self._layout, self.capacity.tables
        m.submodules.loader = loader = RulesLoader(layout, self.capacity)
        m.submodules.prototypes = prototypes = self.prototypes
        m.submodules.rules = rules = RuleMemory(layout, walks=1, leaf_readers=1, tables=tables, initial=self._initial)
        wiring.connect(m, wiring.flipped(self.port), loader.port)
        wiring.connect(m, loader.prototypes, prototypes.port)
        wiring.connect(m, loader.writes, rules.writes)
        wiring.connect(m, wiring.flipped(self.reads), rules.walks[0])
        wiring.connect(m, wiring.flipped(self.leaves), rules.leaves[0])
        m.d.comb += assign(rules, table=self.walked_table, written_table=self.port_table)
        m.d.comb += prototypes.port_table.eq(self.port_table)

        initial = [entry_of(layout.header, [])] * max(2, tables)
        for table, contents in self._initial.items():
            initial[table] = entry_of(layout.header, contents[Section.HEADER][0])
        headers = RAM(m, "headers", layout.header, len(initial), initial)
        with m.If(loader.header.en):
            headers.write(self.port_table, loader.header.data)
        m.d.comb += self.header.eq(headers.watch(self.walked_table))
        return m


def build_rules(
    m: Module, capacity: LabellerCapacity, tables: Sequence[Rules] = ()
) -> tuple[RulesLabeller, RulesMemory]:
    """Add to `m` a rules labeller and its memory, joined."""
    m.submodules.rules = memory = RulesMemory(capacity, tables)
    m.submodules.rules_labeller = labeller = RulesLabeller(capacity, RulesLayout.of(capacity))
    wiring.connect(m, labeller.reads, memory.reads)
    wiring.connect(m, labeller.leaves, memory.leaves)
    wiring.connect(m, labeller.fallback.reads, memory.prototypes.reads)
    m.d.comb += [memory.walked_table.eq(labeller.walked_table), labeller.header.eq(memory.header)]
    return labeller, memory
