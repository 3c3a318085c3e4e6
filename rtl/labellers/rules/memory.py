"""The memories that hold rules, and the ports by which walks take turns on them."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from amaranth import Cat, Module, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...block import Block, assign, register
from ...deep_ram import DeepRAM
from ...pipeline import Pipeline
from ...ram import RAM, MemoryPort, reads, share_reads, writes
from .layout import RulesLayout
from .records import Contents, Section, depth_of, entry_of, shape_of


class SharedReads(MemoryPort, Protocol):
    """The ports of `shared_reads`."""

    advance: Signal


class WalkReads(Protocol):
    """The ports of `walk_reads`."""

    rules: SharedReads
    rows: SharedReads
    keys: MemoryPort  # its data comes `key_latency` clocks after its address


class RuleWrites(Protocol):
    """The ports of `rule_writes`."""

    rules: MemoryPort
    rows: MemoryPort  # its `en` has a bit for each lane
    keys: MemoryPort
    leaves: MemoryPort


def shared_reads(depth: int, shape: ShapeLike) -> wiring.Signature:
    """A read port with its output register: `en` reads the memory, and a later `advance` moves the word to `data`.

    A block RAM has one such register built in, and is much faster with it. So those who take turns share that too.
    """
    return wiring.Signature({**reads(depth, shape).members, "advance": Out(1)})


def fetch_shared(m: Module, p: Pipeline, port: SharedReads, address: Value) -> Any:
    """As `Pipeline.fetch`. Returns the word, which belongs to the newest stage."""
    m.d.comb += assign(port, en=p.moving, addr=address)
    p.step()
    m.d.comb += port.advance.eq(p.moving)
    p.step()
    return port.data


def walk_reads(layout: RulesLayout) -> wiring.Signature:
    return wiring.Signature(
        {
            "rules": Out(shared_reads(layout.rules, layout.rule)),
            "rows": Out(shared_reads(layout.rule_rows, layout.row)),
            "keys": Out(reads(layout.slots, layout.keys.entry)),
        }
    )


def leaf_reads(layout: RulesLayout) -> wiring.Signature:
    return shared_reads(layout.nodes, layout.label_bits)


def rule_writes(layout: RulesLayout) -> wiring.Signature:
    return wiring.Signature(
        {
            "rules": Out(writes(layout.rules, layout.rule)),
            "rows": Out(wiring.Signature({**writes(layout.rule_rows, layout.row).members, "en": Out(layout.lanes)})),
            "keys": Out(writes(layout.slots, layout.keys.entry)),
            "leaves": Out(writes(layout.nodes, layout.label_bits)),
        }
    )


def key_latency(layout: RulesLayout, tables: int = 1) -> int:
    return DeepRAM.latency_of(layout.slots << (tables - 1).bit_length())


class RuleMemory(Block):
    """The rules, rows, keys and leaves of `tables` tables. Its readers must take turns.

    The tables are interleaved: a table's number is the low bits of every address. `initial` gives what some of
    them hold from power-up. With no `leaf_readers`, it keeps no leaves.
    """

    walks: list[WalkReads]  # from each walker, or from a readback
    leaves: list[SharedReads]  # from each that reads the leaves' labels
    table: Signal  # the table that they read
    writes: RuleWrites  # from a learner, or from a loader
    written_table: Signal  # the table that it writes

    def __init__(
        self,
        layout: RulesLayout,
        walks: int,
        leaf_readers: int,
        tables: int = 1,
        initial: Mapping[int, Contents] | None = None,
    ) -> None:
        self._layout, self._initial = layout, initial
        super().__init__(
            {
                "walks": In(walk_reads(layout)).array(walks),
                "leaves": In(leaf_reads(layout)).array(leaf_readers),
                "table": In(range(tables)),
                "writes": In(rule_writes(layout)),
                "written_table": In(range(tables)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout = self._layout
        rules = self._memory(m, Section.RULES, self.writes.rules)
        self._serve(m, "rule", [rules], [walk.rules for walk in self.walks])

        # A learner cuts one feature at a time, so each lane of a row is a memory of its own.
        rows, write, lanes = self._init(Section.ROWS), self.writes.rows, []
        for lane in range(layout.lanes):
            init = rows and [row[lane] for row in rows]
            lanes.append(RAM(m, f"rows{lane}", layout.row.elem_shape, self._depth(Section.ROWS), init))
            with m.If(write.en[lane]):
                lanes[lane].write(Cat(self.written_table, write.addr), write.data[lane])
        self._serve(m, "row", lanes, [walk.rows for walk in self.walks])

        if self.leaves:
            leaves = self._memory(m, Section.LEAVES, self.writes.leaves)
            self._serve(m, "leaf", [leaves], self.leaves)

        m.submodules.keys = keys = DeepRAM(layout.keys.entry, self._depth(Section.KEYS), self._init(Section.KEYS))
        read, write = reads(layout.slots, layout.keys.entry).create(), self.writes.keys
        share_reads(m, read, *(walk.keys for walk in self.walks))
        m.d.comb += [*assign(keys.read, en=read.en, addr=Cat(self.table, read.addr)), read.data.eq(keys.read.data)]
        m.d.comb += assign(keys.write, en=write.en, addr=Cat(self.written_table, write.addr), data=write.data)
        return m

    def _depth(self, section: Section) -> int:
        return depth_of(section, self._layout) << len(self.table)

    def _init(self, section: Section) -> list[Any] | None:
        """Every word of a section's memory at power-up."""
        if not self._initial:
            return None
        shape = shape_of(section, self._layout)
        words = [entry_of(shape, [])] * self._depth(section)
        for table, contents in self._initial.items():
            for address, fields in contents[section].items():
                words[address << len(self.table) | table] = entry_of(shape, fields)
        return words

    def _memory(self, m: Module, section: Section, write: MemoryPort) -> RAM:
        ram = RAM(m, section.name.lower(), shape_of(section, self._layout), self._depth(section), self._init(section))
        with m.If(write.en):
            ram.write(Cat(self.written_table, write.addr), write.data)
        return ram

    def _serve(self, m: Module, name: str, memories: list[RAM], users: Sequence[SharedReads]) -> None:
        """Read `memories` side by side, for whichever of `users` asks."""
        shape = users[0].data.shape()
        shared = reads(2 ** len(users[0].addr), shape).create(path=(name,))
        share_reads(m, shared, *users)
        ports, word = [ram.port() for ram in memories], register(shape, name)
        for port in ports:
            m.d.comb += assign(port, en=shared.en, addr=Cat(self.table, shared.addr))
        with m.If(Cat(user.advance for user in users).any()):
            m.d.sync += word.eq(Cat(port.data for port in ports))
        m.d.comb += shared.data.eq(word)
