"""The cells' memory."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib.wiring import In

from ..block import Block, Notice, assign
from ..deep_ram import DeepRAM, choose
from ..pipeline import Pipeline
from ..ram import MemoryPort
from .shapes import Shapes


class CellStore(Block):
    """A memory for each lane, used a cell at a time, a cell of each slice at a time, or a row at a time.

    Only one kind of read, and one kind of write, may come in a clock. A read sees every earlier write.
    `Shapes` has the latency of each kind. From the lowest bit up, an address is:

        slice | lane within the slice | row
              |<--------- place -------->|
    """

    read: MemoryPort  # any one cell
    write: MemoryPort  # likewise
    slice_reads: list[MemoryPort]  # a word of each slice, by its place
    slice_writes: list[MemoryPort]  # likewise
    read_row: MemoryPort  # a cell of every lane
    write_row: Notice  # `lanes` marks the cells to write

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, slices = shapes, shapes.capacity.point_lanes
        super().__init__(
            {
                "read": In(shapes.cell_reads),
                "write": In(shapes.cell_writes),
                "slice_reads": In(shapes.slice_reads).array(slices),
                "slice_writes": In(shapes.slice_writes).array(slices),
                "read_row": In(shapes.row_reads),
                "write_row": In(shapes.row_writes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, bits = self._shapes, self._shapes.slice_bits
        for number in range(shapes.capacity.point_lanes):
            self._build_slice(m, number)

        # A single cell comes out through the port of its slice.
        p = Pipeline(m, "single", self.read.en, slice=self.read.addr[:bits], chosen=self.slice_reads[0].data)
        if bits:
            for _ in range(shapes.slice_latency):
                p.step()
            choose(p, [port.data for port in self.slice_reads], p.slice)
        m.d.comb += self.read.data.eq(p.chosen)
        return m

    def _build_slice(self, m: Module, number: int) -> None:
        shapes, bits = self._shapes, self._shapes.slice_bits
        read, write = self.slice_reads[number], self.slice_writes[number]
        lanes = range(number, shapes.capacity.lanes, shapes.capacity.point_lanes)
        lane_bits = len(lanes).bit_length() - 1

        def place_of(own: MemoryPort, single: MemoryPort) -> Value:
            return Mux(own.en, own.addr, single.addr[bits:])

        def claims_of(own: MemoryPort, single: MemoryPort, of_row: Value) -> list[Value]:
            """The lanes that each kind of user wants. The users lie far apart, so these meet only after a register."""
            return [
                Cat(own.en & (own.addr[:lane_bits] == index) for index in range(len(lanes))),
                Cat(single.en & (single.addr[: bits + lane_bits] == lane) for lane in lanes),
                of_row,
            ]

        def claimed(p: Pipeline, index: int) -> Value:
            return p.valid & Cat(claim[index] for claim in p.claims).any()

        # These stages load on every clock, which keeps the users' enables off their many flip-flops.
        reading = Pipeline(m, f"slice{number}_read", Const(1), place=place_of(read, self.read))
        reading.step(
            one_word=read.en | (self.read.en & (self.read.addr[:bits] == number)),
            row=Mux(self.read_row.en, self.read_row.addr, reading.place[lane_bits:]),
            claims=claims_of(read, self.read, self.read_row.en.replicate(len(lanes))),
        )
        whole = self.write_row
        writing = Pipeline(m, f"slice{number}_write", Const(1), whole=whole.valid)
        writing.step(
            row=Mux(whole.valid, whole.row, place_of(write, self.write)[lane_bits:]),
            claims=claims_of(write, self.write, Cat(whole.valid & whole.lanes[lane] for lane in lanes)),
            word=Mux(write.en, write.data, self.write.data),
            cells=[whole.cells[lane] for lane in lanes],
        )
        memories = [DeepRAM(shapes.word, shapes.capacity.rows) for _ in lanes]
        for index, (lane, memory) in enumerate(zip(lanes, memories, strict=True)):
            m.submodules[f"lane{lane}"] = memory
            m.d.comb += assign(memory.read, en=claimed(reading, index), addr=reading.row)
            m.d.comb += assign(memory.write, en=claimed(writing, index), addr=writing.row)
            m.d.comb += memory.write.data.eq(Mux(writing.whole, writing.cells[index], writing.word))
            m.d.comb += self.read_row.data[lane].eq(memory.read.data.cell)

        reading.keep(reading.one_word)
        while reading.latency < shapes.row_latency:
            reading.step()
        choose(reading, [memory.read.data for memory in memories], Cat(reading.place[:lane_bits], 0))
        m.d.comb += read.data.eq(reading.chosen)
