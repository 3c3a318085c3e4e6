"""Where tables of paths are kept."""

from collections.abc import Sequence
from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ....reference.labeller_capacity import LabellerCapacity
from ....reference.tables import Paths
from ...block import assign, register, select
from ...pipeline import Pipeline
from ...ram import RAM
from ..images import Header, kind_word
from ..ports import TableMemory
from .evaluator import Evaluator, PathReads, lane_ports, path_reads
from .layout import PathHeader, PathLayout, node_words


class PathMemory(TableMemory):
    """A RAM for each lane, and each table's sizes in registers.

    `tables` are there from power-up, each in the first bank of its channel.
    """

    reads: PathReads  # from the evaluator

    def __init__(self, capacity: LabellerCapacity, tables: Sequence[Paths] = ()) -> None:
        super().__init__(capacity, reads=In(path_reads(capacity)))
        self._layout = PathLayout.of(capacity)
        self._initial = capacity.in_first_banks(tables)

    def _build_lanes(self, m: Module) -> list[RAM]:
        layout, tables = self._layout, self.capacity.tables
        contents: list[Any] = [None] * layout.lanes
        if self._initial:
            words = [
                node_words(self._initial[n], layout) if n in self._initial else [0] * layout.nodes
                for n in range(tables)
            ]
            contents = [sum(lane, []) for lane in zip(*map(layout.by_lane, words), strict=True)]  # noqa: RUF017
        depth = layout.lane_depth * tables
        return [RAM(m, f"lane{lane}", layout.node.size, depth, init) for lane, init in enumerate(contents)]

    def _sizes_register(self, number: int) -> Any:
        table = self._initial.get(number)
        initial = table and {"last_bin": table.resolution - 1, "last_partitions": [n - 1 for n in table.partitions]}
        return Signal(self._layout.sizes, name=f"sizes{number}", init=initial, reset_less=True)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, port = self._layout, self.port
        sizes = [self._sizes_register(number) for number in range(self.capacity.tables)]
        m.d.comb += self.reads.sizes.eq(Array(map(Value.cast, sizes))[self.reads.sizes_of])
        features = register(range(layout.inputs + 1), "features")  # only to be read back

        serving = Signal()
        m.d.sync += serving.eq(port.go & ~port.done)
        lane, row = layout.split(layout.address((port.address - PathHeader.NODES)[: layout.address.size]))
        p = Pipeline(m, "access", port.go & ~serving, writing=port.writing, value=port.value)
        p.step(lane=lane, row=Cat(row, self.port_table), header=port.address < PathHeader.NODES)
        place, writing = port.address[: (PathHeader.NODES - 1).bit_length()], p.valid & p.writing

        def header_of(own: Any) -> dict[int, Value]:
            lasts = dict(enumerate(own.last_partitions, PathHeader.LAST_PARTITIONS))
            return {Header.FEATURES: features, PathHeader.LAST_BIN: own.last_bin, **lasts}

        for number, own in enumerate(sizes):
            for address, field in header_of(own).items():
                with m.If(writing & p.header & (self.port_table == number) & (place == address)):
                    m.d.sync += field.eq(p.value)
        shown = header_of(layout.sizes(Value.cast(Array(map(Value.cast, sizes))[self.port_table])))
        shown |= {Header.KIND: kind_word("paths", self.capacity), PathHeader.LAYOUT: layout.word}

        # The port reads by way of the evaluator's own read ports, which are idle then.
        reading, words = p.valid & ~p.writing, []
        for number, (ram, user) in enumerate(zip(self._build_lanes(m), lane_ports(self.reads), strict=True)):
            ram.write_directly(p.row, p.value, writing & ~p.header & (p.lane == number))
            shared = ram.port()
            m.d.comb += assign(shared, en=user.en | reading, addr=Mux(reading, p.row, user.addr))
            m.d.comb += user.data.eq(shared.data)
            words.append(shared.data)
        p.keep(reading)
        p.only("lane", "header")
        p.step()
        p.step_beside_block(words=words)
        node = select([p.lane == number for number in range(layout.lanes)], p.words)
        p.drop("words")
        p.step(node=node, shown=Value.cast(Array(shown.get(at, 0) for at in range(PathHeader.NODES))[place]))
        m.d.comb += assign(port, done=writing | p.valid, word=Mux(p.header, p.shown, p.node))
        return m


def build_paths(m: Module, capacity: LabellerCapacity, tables: Sequence[Paths]) -> tuple[Evaluator, PathMemory]:
    m.submodules.labeller = evaluator = Evaluator(capacity)
    m.submodules.table = memory = PathMemory(capacity, tables)
    wiring.connect(m, evaluator.reads, memory.reads)
    return evaluator, memory


def path_logic(capacity: LabellerCapacity) -> tuple[float, int]:
    """An estimate of the LUTs of the evaluator and of its memory's port, and its DSP blocks."""
    layout = PathLayout.of(capacity)
    inputs, path_bits = layout.inputs, layout.node["path"].width
    placing = inputs * (1 + (inputs > 1))
    memberships = {1: 0, 2: 4, 3: 6, 4: 7}[inputs] * inputs
    return 45 * path_bits + layout.lanes * (70 + path_bits) + 110 * inputs**2, placing + memberships + 2 * layout.lanes
