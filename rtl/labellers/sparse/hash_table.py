"""The memories of a hash table: one for each colour and way, all read in every clock."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...block import Block, Job, Notice, assign, job, notice, select
from ...pipeline import Pipeline, Scan
from ...ram import RAM
from .layout import SparseLayout

Contents = Mapping[tuple[int, int], Sequence[int]]  # the slots of each (colour, way), one table after another


class Probes(Protocol):
    """The ports of `probes`."""

    valid: Signal  # only tells whose turn it is
    table: Signal
    keys: data.View  # one for each colour
    payloads: data.View  # `HashTable.READ_LATENCY` clocks later: each key's, or 0 if it is not there
    blocked: data.View  # with them: for each colour, the ways whose row holds another key


def probes(layout: SparseLayout) -> wiring.Signature:
    """Looking keys up, as the user sees it."""
    colours = layout.hashing.colours
    return wiring.Signature(
        {
            "valid": Out(1),
            "table": Out(range(layout.tables)),
            "keys": Out(data.ArrayLayout(layout.key_bits, colours)),
            "payloads": In(data.ArrayLayout(layout.payload_bits, colours)),
            "blocked": In(data.ArrayLayout(layout.hashing.ways, colours)),
        }
    )


def slot_writes(layout: SparseLayout) -> wiring.Signature:
    """`slot` goes into each of `colours` and `ways`, which have a bit for each, at that way's row."""
    hashing = layout.hashing
    rows = data.ArrayLayout(hashing.row_bits, hashing.ways)
    return notice(table=range(layout.tables), colours=hashing.colours, ways=hashing.ways, rows=rows, slot=layout.slot)


def share_probes(m: Module, port: Probes, *users: Probes) -> None:
    """Give a table to users that take turns. Each sees the answers of all."""
    turns = [user.valid for user in users]
    m.d.comb += port.keys.eq(select(turns, [user.keys for user in users]))
    for user in users:
        m.d.comb += assign(user, payloads=port.payloads, blocked=port.blocked)


def probe(m: Module, p: Pipeline, port: Probes, keys: Sequence[Value]) -> None:
    """Add stages to `p`, at whose end `port` has its answers for `keys`."""
    m.d.comb += port.valid.eq(p.valid)
    m.d.comb += [to.eq(key) for to, key in zip(port.keys, keys, strict=True)]
    for _ in range(HashTable.READ_LATENCY):
        p.step()


class HashTable(Block):
    """Looks up a key of each colour, and writes a slot, in every clock. No reset changes what it holds.

    The memories lie all over the chip, so each trip to or from them has a stage to itself.
    """

    _TO_THE_MEMORIES = 2  # stages: the keys, and their rows
    READ_LATENCY = _TO_THE_MEMORIES + RAM.READ_LATENCY + 2
    WRITE_LATENCY = 1 + RAM.WRITE_LATENCY - _TO_THE_MEMORIES  # from a write to the first probe that sees it

    probes: Probes
    write: Notice  # see `slot_writes`. A probe a clock too early to see it finds that way blocked
    clear: Job  # empties `table`, in a clock for each row
    holds_cells: Signal  # whether the keys are those of cells, not of blocks

    def __init__(self, layout: SparseLayout, contents: Contents | None = None) -> None:
        self._layout, self._contents = layout, contents
        super().__init__(
            {
                "probes": In(probes(layout)),
                "write": In(slot_writes(layout)),
                "clear": In(job(table=range(layout.tables))),
                "holds_cells": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, hashing = self._layout, self._layout.hashing
        write = self._next_write(m)
        for colour in range(hashing.colours):
            ways = []
            for way in range(hashing.ways):
                initial = self._contents[colour, way] if self._contents else None
                ram = RAM(m, f"colour{colour}_way{way}", layout.slot.size, hashing.way_rows * layout.tables, initial)
                with m.If(write.colours[colour]):
                    ram.write(Cat(write.rows[way], write.table), write.slot, when=write.ways[way])
                ways.append(ram)
            self._look_up(m, colour, ways)
        return m

    def _next_write(self, m: Module) -> Any:
        """A register that holds the user's write, or the clearing's."""
        m.submodules.scan = scan = Scan(self._layout.hashing.way_rows)
        m.d.comb += assign(scan.job, go=self.clear.go, count=self._layout.hashing.way_rows)
        m.d.comb += self.clear.done.eq(scan.job.done)

        write = slot_writes(self._layout).create(path=("next_write",))
        m.d.sync += assign(write, **{name: getattr(self.write, name) for name in ("table", "ways", "rows", "slot")})
        m.d.sync += write.colours.eq(select([self.write.valid], [self.write.colours]))
        with m.If(scan.valid):
            m.d.sync += assign(write, table=self.clear.table, colours=-1, ways=-1, slot=0)
            m.d.sync += [row.eq(scan.index) for row in write.rows]
        return write

    def _look_up(self, m: Module, colour: int, ways: list[RAM]) -> None:
        layout = self._layout
        p = Pipeline(m, f"colour{colour}_", Const(1), key=self.probes.keys[colour], table=self.probes.table)
        p.ungate()
        p.step()
        key, lent = p.key, layout.lent_of(p.key)
        p.only("table")
        # Two masks stand for the lent bits, so that `holds_cells` need not reach every memory.
        p.step(rows=layout.rows_of(key), tag=layout.tag_of(key), ones=lent, zeros=select([self.holds_cells], [~lent]))
        addresses = [Cat(row, p.table) for row in p.rows]
        slots = [layout.slot(ram.watch(address)) for ram, address in zip(ways, addresses, strict=True)]
        # Only a learner reads the table that it writes.
        spoilt = [ram.spoils(at) if layout.count_bits else Const(0) for ram, at in zip(ways, addresses, strict=True)]
        p.only("tag", "ones", "zeros")
        p.let(spoilt=Cat(spoilt))
        for _ in range(RAM.READ_LATENCY):
            p.step()

        def matches(slot: data.View) -> Value:
            lent = slot.payload[layout.payload_bits - layout.lent_bits :]
            return (slot.tag == p.tag) & ~(lent & p.zeros | ~lent & p.ones).any()

        found = Cat(map(matches, slots)) & ~p.spoilt
        taken = Cat(slot.payload.any() for slot in slots) | p.spoilt
        p.only()
        p.step(found=found, taken=taken, payloads=[slot.payload for slot in slots])
        payload, blocked = select(list(p.found), p.payloads), p.taken & ~p.found
        p.only()
        p.step(payload=payload, blocked=blocked)
        m.d.comb += [self.probes.payloads[colour].eq(p.payload), self.probes.blocked[colour].eq(p.blocked)]
        assert p.latency == self.READ_LATENCY
