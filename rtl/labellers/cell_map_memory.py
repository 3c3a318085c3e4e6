"""Where a cell map is kept, and how its image is read back from any memory of cells."""

from collections.abc import Sequence
from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...reference.labeller_capacity import LabellerCapacity
from ...reference.tables import CellMap
from ..arithmetic import times
from ..block import Block, assign, call, finish, net, register
from ..deep_ram import DeepRAM, look_up
from ..pipeline import Pipeline, Scan
from ..ram import MemoryPort, reads
from ..table_port import IMAGE_WORD_BITS, TablePort, table_port
from .binner import lattice_layout
from .cell_map import CellMapLabeller, MapReads, map_reads
from .images import Header, MapHeader, cells_per_word, guarded_axes, image, kind_word, most_words, strides_of
from .ports import TableMemory


def _header_words(features: Value, lattice: data.View) -> dict[int, Value]:
    """The words of the image's header that vary, by address."""
    return (
        {Header.FEATURES: features, MapHeader.TOP_CELL: Cat(lattice.top_cell, lattice.guarded)}
        | {MapHeader.AXES + 2 * axis: size for axis, size in enumerate(lattice.sizes)}
        | {MapHeader.AXES + 2 * axis + 1: stride for axis, stride in enumerate(lattice.strides)}
    )


class CellMapReadback(Block):
    """Serves the table port's reads. It gathers each word of the image from its cells, one per clock."""

    port: TablePort  # a write is answered too, and changes nothing
    features: Signal  # the axes in use
    lattice: data.View  # their sizes and strides
    cell: MemoryPort  # gives a label `read_latency` clocks after its address; may ask for a word's worth past the end

    def __init__(self, capacity: LabellerCapacity, read_latency: int) -> None:
        self._capacity, self._read_latency = capacity, read_latency
        super().__init__(
            {
                "port": In(table_port()),
                "features": In(range(capacity.features + 1)),
                "lattice": In(lattice_layout(capacity.features, capacity.cells, capacity.guard)),
                "cell": Out(reads(capacity.cells, capacity.label_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, port = self._capacity, self.port
        per_word, bits = cells_per_word(capacity), capacity.cell_bits
        word = register(IMAGE_WORD_BITS, "word")
        m.d.comb += port.word.eq(word)

        m.submodules.scan = scan = Scan(max(capacity.cells, per_word))
        p = scan.pipeline(m, "gather")
        label = look_up(p, m, self.cell, self._read_latency, p.index)
        if capacity.guard:  # −1 is all ones in the image too, where a cell may be wider
            label = Cat(label, label.all().replicate(bits - len(label)))
        with m.If(p.valid):
            m.d.sync += word.eq(Cat(word[bits:], label))
        m.d.sync += scan.draining.eq(scan.valid | p.busy)

        last_stride = MapHeader.AXES + 2 * capacity.features - 1
        constants = {Header.KIND: kind_word("cells", capacity), MapHeader.LABEL_BITS: bits, last_stride: 1}
        header = constants | _header_words(self.features, self.lattice)
        address, first_cell = register(range(MapHeader.CELLS), "address"), register(len(scan.index), "first_cell")
        with m.FSM():
            with m.State("Idle"), m.If(port.go):
                m.d.sync += [address.eq(port.address), first_cell.eq(times(port.address - MapHeader.CELLS, per_word))]
                m.next = "Gather"
                with m.If(port.address < MapHeader.CELLS):
                    m.next = "Header"
            with m.State("Header"):
                m.d.sync += word.eq(Array(header.get(place, 0) for place in range(MapHeader.CELLS))[address])
                m.next = "Done"
            with call(m, "Gather", scan.job, first=first_cell, count=per_word):
                m.next = "Done"
            finish(m, port)
        return m


class CellMapMemory(TableMemory):
    """The cells as the image packs them, once for each point lane, and each table's lattice in registers.

    The tables are interleaved word by word, so that none is padded to a power of two. `tables` are there from
    power-up, each in the first bank of its channel.
    """

    reads: MapReads  # from the labeller

    def __init__(self, capacity: LabellerCapacity, tables: Sequence[CellMap] = ()) -> None:
        super().__init__(capacity, reads=In(map_reads(capacity)))
        self._initial = capacity.in_first_banks(tables)
        self._words = most_words(capacity) - MapHeader.CELLS
        self._depth = self._words * capacity.tables
        self.read_latency = DeepRAM.latency_of(self._depth) + 1  # and a stage picks the cell from its word

    def _address(self, table: Value, word: Value) -> Value:
        return times(word, self.capacity.tables) + table

    def _initial_words(self) -> list[int] | None:
        if not self._initial:
            return None
        words, tables = [0] * self._depth, self.capacity.tables
        for number, table in self._initial.items():
            cells = image(table, self.capacity)[MapHeader.CELLS :]
            words[number : number + len(cells) * tables : tables] = cells
        return words

    def _lattice_register(self, number: int) -> data.View:
        initial = None
        if number in self._initial:
            table = self._initial[number]
            shape = table.labels.shape
            initial = {"top_cell": table.top_cell, "sizes": shape, "strides": strides_of(shape)[:-1]}
            initial["guarded"] = guarded_axes(table)
        return Signal(self.reads.lattice.shape(), name=f"lattice{number}", init=initial, reset_less=True)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, port, labeller = self.capacity, self.port, self.reads
        lattices = [self._lattice_register(number) for number in range(capacity.tables)]
        features = register(range(capacity.features + 1), "features")  # only to be read back

        m.submodules.readback = readback = CellMapReadback(capacity, self.read_latency)
        m.d.comb += assign(readback.port, go=port.go & ~port.writing, address=port.address)
        m.d.comb += assign(readback, features=features, lattice=Array(map(Value.cast, lattices))[self.port_table])
        m.d.comb += labeller.lattice.eq(Array(map(Value.cast, lattices))[labeller.lattice_of])

        written, writing = Signal(), port.go & port.writing & ~port.done
        m.d.sync += written.eq(writing)
        m.d.comb += assign(port, done=written | readback.port.done, word=readback.port.word)
        for number, lattice in enumerate(lattices):
            for address, field in _header_words(features, lattice).items():
                with m.If(writing & (self.port_table == number) & (port.address == address)):
                    m.d.sync += field.eq(port.value)
        word = register(range(self._words), "written_word")
        writing_cells = Signal()
        m.d.sync += word.eq(port.address - MapHeader.CELLS)
        m.d.sync += writing_cells.eq(
            writing & (port.address >= MapHeader.CELLS) & (port.address < most_words(capacity))
        )

        # The labeller is idle while the port reads, so the two share the first lane.
        reading_back = readback.cell.en
        table = net(m, "read_table", Mux(reading_back, self.port_table, labeller.cells_of))
        first_cell = Mux(reading_back, readback.cell.addr, labeller.cells.addr[0])
        initial, address = self._initial_words(), self._address(self.port_table, word)
        for lane, cell in enumerate([first_cell, *labeller.cells.addr[1:]]):
            m.submodules[f"cells{lane}"] = ram = DeepRAM(IMAGE_WORD_BITS, self._depth, initial)
            m.d.comb += assign(ram.write, en=writing_cells, addr=address, data=port.value)
            p = Pipeline(m, f"lane{lane}_", labeller.cells.en | reading_back)
            m.d.comb += labeller.cells.data[lane].eq(self._read_cell(m, p, ram, table, cell))
        m.d.comb += readback.cell.data.eq(labeller.cells.data[0])
        return m

    def _read_cell(self, m: Module, p: Pipeline, ram: DeepRAM, table: Value, cell: Value) -> Value:
        """Add stages to `p` that read the word that holds a cell, and pick the cell's label from it."""
        place_bits = (cells_per_word(self.capacity) - 1).bit_length()
        p.let(place=cell[:place_bits])
        word = look_up(p, m, ram.read, DeepRAM.latency_of(self._depth), self._address(table, cell[place_bits:]))
        p.step(label=word.word_select(p.place, self.capacity.cell_bits))
        return p.label


def build_cell_map(
    m: Module, capacity: LabellerCapacity, tables: Sequence[CellMap] = ()
) -> tuple[CellMapLabeller, CellMapMemory]:
    """Add to `m` a cell map labeller and its memory, joined."""
    m.submodules.cell_map = memory = CellMapMemory(capacity, tables)
    m.submodules.cell_map_labeller = labeller = CellMapLabeller(capacity, memory.read_latency)
    wiring.connect(m, labeller.reads, memory.reads)
    return labeller, memory
