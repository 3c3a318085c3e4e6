"""Serves the host's reads of the table that was learnt."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..block import Block, Job, Notice, assign, call, finish, job, notice, register, select
from ..labellers.images import KIND_CODES, Header
from ..labellers.sparse.axes import axes_layout
from ..labellers.sparse.image import AXIS_WORD, SparseHeader, entry_layout, entry_words, fixed_words
from ..table_port import IMAGE_WORD_BITS, TablePort, table_port
from .shapes import Shapes


class Readback(Block):
    """For each word of an entry, it has the learner look that block up. Words past the image's end read 0."""

    port: TablePort  # reads only
    features: Signal  # the axes in use
    axes: data.View
    blocks: Signal  # how many are hot
    fetch: Job  # look up the `block` of this number
    found: Notice  # meanwhile: one `cell` of it, its `payload`, and a bit for its `way`

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, capacity, layout = shapes, shapes.capacity, shapes.layout
        super().__init__(
            {
                "port": In(table_port()),
                "features": In(range(capacity.features + 1)),
                "axes": In(axes_layout(layout)),
                "blocks": In(range(capacity.blocks + 1)),
                "fetch": Out(job(block=range(capacity.blocks))),
                "found": In(notice(cell=layout.cell, payload=layout.payload_bits, way=capacity.ways)),
            }
        )

    def _header(self, m: Module) -> list[Value | int]:
        layout = self._shapes.layout
        words: dict[int, Any] = {Header.KIND: KIND_CODES["sparse"], Header.FEATURES: self.features}
        words |= fixed_words(layout.hashing, layout.input_bits) | {SparseHeader.BLOCKS: self.blocks}
        for place, axis in enumerate(self.axes):
            word = Signal(AXIS_WORD, name=f"axis{place}")
            with m.If(axis.used):
                m.d.comb += assign(word, last_word=axis.last_word, shift=axis.shift, wraps=axis.wraps)
            words[SparseHeader.AXES + place] = Value.cast(word)
        return [words.get(address, 0) for address in range(SparseHeader.ENTRIES)]

    def elaborate(self, platform: Any) -> Module:
        m, port, layout = Module(), self.port, self._shapes.layout
        hashing, words = layout.hashing, entry_words(layout.hashing)
        entry, block = register(entry_layout(hashing), "entry"), layout.block_in(self.found.payload)
        with m.If(self.found.valid):
            corner = Cat(
                Cat(Const(0, 1), place[1:]) if axis < hashing.inner else place
                for axis, place in enumerate(self.found.cell)
            )
            way = select(list(self.found.way), range(hashing.ways))
            m.d.sync += assign(entry, label=block.number, mask=block.mask, way=way, corner=corner)

        header, part_bits = self._header(m), words.bit_length() - 1
        address, number = register(range(SparseHeader.ENTRIES), "address"), register(len(port.address), "number")
        word = register(IMAGE_WORD_BITS, "word")
        m.d.comb += port.word.eq(word)
        with m.FSM():
            with m.State("Idle"), m.If(port.go):
                m.d.sync += [address.eq(port.address), number.eq((port.address - SparseHeader.ENTRIES) >> part_bits)]
                m.next = "Check"
                with m.If(port.address < SparseHeader.ENTRIES):
                    m.next = "Header"
            with m.State("Header"):
                m.d.sync += word.eq(Array(header)[address])
                m.next = "Done"
            with m.State("Check"):
                m.d.sync += word.eq(0)
                m.next = "Done"
                with m.If(number < self.blocks):
                    m.next = "Fetch"
            with call(m, "Fetch", self.fetch, block=number):
                m.d.sync += word.eq(Value.cast(entry).word_select(address[:part_bits], IMAGE_WORD_BITS))
                m.next = "Done"
            finish(m, port)
        return m
