"""Reads a learner's rules back as their image."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ...block import Block, after, assign, call, finish, register
from ...pipeline import Pipeline
from ...ram import RAM
from ...table_port import IMAGE_WORD_BITS, TablePort, table_port
from .cursor import ImageCursor, Part
from .layout import RulesLayout
from .memory import SharedReads, WalkReads, key_latency, leaf_reads, walk_reads
from .records import MILESTONE, Section


class RulesReadback(Block):
    """Serves reads of the image in order, from word 0. It refuses any other.

    Points may be labelled between two accesses, so each access reads its entry afresh.
    """

    port: TablePort  # from the host
    prototypes: TablePort  # reads the image of the prototypes
    features: Signal  # of the table
    header: data.View  # its header
    extent: data.View  # its entries in use
    reads: WalkReads  # its rules, rows and keys
    leaves: SharedReads  # its leaves' labels

    def __init__(self, layout: RulesLayout) -> None:
        self._layout = layout
        super().__init__(
            {
                "port": In(table_port()),
                "prototypes": Out(table_port()),
                "features": In(range(layout.features + 1)),
                "header": In(layout.header),
                "extent": In(layout.extent),
                "reads": Out(walk_reads(layout)),
                "leaves": Out(leaf_reads(layout)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, port, reads = self._layout, self.port, self.reads
        cursor = ImageCursor(m, layout, self.features)
        section, address, word = cursor.section, cursor.address, register(IMAGE_WORD_BITS, "word")
        m.d.comb += [port.word.eq(word), self.prototypes.address.eq(cursor.word)]

        # While an access lasts, every memory shows its entry at the cursor's address.
        reading = Signal()
        m.d.sync += reading.eq(port.go & ~port.done)
        shared = {Section.RULES: reads.rules, Section.ROWS: reads.rows, Section.LEAVES: self.leaves}
        for memory in shared.values():
            m.d.comb += assign(memory, en=reading, advance=reading, addr=address)
        m.d.comb += assign(reads.keys, en=reading, addr=address)
        entries = {each: memory.data for each, memory in shared.items()}
        entries = dict(sorted((entries | {Section.HEADER: self.header, Section.KEYS: reads.keys.data}).items()))

        checks = Pipeline(m, "checks", Const(1))
        counts = Array([1, self.extent.rules, self.extent.rows, layout.slots, self.extent.leaves, 0])
        is_milestone = address[: (min(MILESTONE, layout.slots) - 1).bit_length()].all()
        checks.step(count=counts[section], empty=reads.keys.data.key.product == 0)
        checks.step(beyond=address >= checks.count, skipped=(section == Section.KEYS) & checks.empty & ~is_milestone)
        field = cursor.record_word(checks, entries)
        settling = max(RAM.READ_LATENCY, key_latency(layout)) + checks.latency

        with m.FSM():
            with m.State("Idle"), m.If(port.go):
                m.d.sync += port.refused.eq(1)
                with m.If(port.address == 0):
                    cursor.rewind()
                    m.d.sync += [section.eq(Section.HEADER), address.eq(0)]
                m.next = "Take"
            with m.State("Take"):
                m.d.sync += word.eq(cursor.preamble_word)
                with m.If(port.writing | (port.address != cursor.position)):
                    m.next = "Done"
                with m.Elif(cursor.part == Part.PREAMBLE):
                    m.next = "Accept"
                with m.Elif(cursor.part == Part.PROTOTYPES):
                    m.next = "Prototypes"
                with m.Else():
                    m.next = "Read"
            with after(m, "Read", settling):
                m.next = "Accept"
                with m.If(cursor.part == Part.FIELDS):
                    m.d.sync += [word.eq(field), address.eq(address + cursor.last_word)]
                with m.Elif(checks.beyond & (section != Section.END)):
                    m.d.sync += [section.eq(section + 1), address.eq(0)]
                    m.next = "Read"
                with m.Elif(checks.skipped):
                    m.d.sync += address.eq(address + 1)
                    m.next = "Read"
                with m.Else():
                    m.d.sync += word.eq(Cat(address, section))
            with call(m, "Prototypes", self.prototypes):
                m.d.sync += word.eq(self.prototypes.word)
                m.next = "Accept"
            with m.State("Accept"):
                cursor.advance()
                m.d.sync += port.refused.eq(0)
                m.next = "Done"
            finish(m, port)
        return m
