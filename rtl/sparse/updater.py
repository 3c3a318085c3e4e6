"""Changes a key's payload in the hash table, or finds the key a slot, in every clock and whatever the keys."""

from enum import IntEnum
from itertools import pairwise
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..block import Block, Notice, assign, lowest, net, notice, register, select
from ..deep_ram import choice_latency, choose
from ..labellers.sparse.hash_table import HashTable, Probes, probe, probes, slot_writes
from ..labellers.sparse.window import home_of_block, home_of_cell
from ..pipeline import Pipeline
from .shapes import Shapes


class Change(IntEnum):
    COUNT = 0  # add a point to the cell. In a core that fades, a new cell first gets the entry's count
    PLACE = 1  # the cell is hot: set its bit in its block, which takes the next number if it is new
    RELABEL = 2  # replace the number of the cell's block by a label
    NONE = 3  # only read the cell's block


class Updater(Block):
    """The model is `Hashing.ways_taken`.

    A probe cannot see the writes of the requests just `ahead` of it. So each request compares itself with those: one
    with the `same` key hands on its way and its payload, and any other that `shares` a row blocks the way that it took.
    """

    change: Signal  # a `Change`. Steady while any request is under way
    restart: Signal  # a pulse, for an empty table: no key has been made, and nothing has overflowed
    request: Notice  # an `entry` of the list and its `index`, which are passed on; and for RELABEL a `label`
    result: Notice  # those two; whether the key is `fresh`, and the `number` made before it; its `way` and `payload`
    made: Signal  # the keys that were fresh, up to the capacity's limit
    overflowed: Signal  # a key found no way, or was one too many
    saturated: Signal  # a count would have passed its highest
    busy: Signal  # a clock late: a request's write is yet to land
    probes: Probes
    write: Notice

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, layout, cells = shapes, shapes.layout, shapes.capacity.cells
        passed = {"entry": shapes.entry, "index": range(cells)}
        found = {"fresh": 1, "number": range(cells), "way": layout.hashing.ways, "payload": layout.payload_bits}
        super().__init__(
            {
                "change": In(range(len(Change))),
                "restart": In(1),
                "request": In(notice(**passed, label=layout.number_bits)),
                "result": Out(notice(**passed, **found)),
                "made": Out(range(cells + 1)),
                "overflowed": Out(1),
                "saturated": Out(1),
                "busy": Out(1),
                "probes": Out(probes(layout)),
                "write": Out(slot_writes(layout)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, layout, request = Module(), self._shapes.layout, self.request
        hashing = layout.hashing
        changes = register(len(Change), "changes")  # a bit for each
        m.d.sync += changes.eq(1 << self.change)
        doing = {change: changes[change] for change in Change}

        p = Pipeline(m, "update", request.valid)
        p.ungate()
        p.step(entry=request.entry, index=request.index, label=request.label)
        homes = zip(*(home(hashing, list(p.entry.cell)) for home in (home_of_cell, home_of_block)), strict=True)
        colour, key = (Mux(doing[Change.COUNT], of_cell, of_block) for of_cell, of_block in homes)
        p.step(colour=colour, key=key)
        probed_at = p.latency
        comparing = p.branch("compare")
        probe(m, p, self.probes, [p.key] * hashing.colours)
        choose(p, [Cat(*answer) for answer in zip(self.probes.blocked, self.probes.payloads, strict=True)], p.colour)
        p.let(blocked=p.chosen[: hashing.ways], payload=p.chosen[hashing.ways :])
        p.drop("options", "choice", "chosen")

        # Two more stages follow, and then the write. `ahead` requests come too soon before a probe for it to see them.
        ahead = HashTable.READ_LATENCY + choice_latency(hashing.colours) + 2 + HashTable.WRITE_LATENCY - 1
        decision = data.StructLayout({"way": hashing.ways, "payload": layout.payload_bits})
        decisions = [register(decision, f"decision{age}") for age in range(ahead - 1)]  # the latest first
        m.d.sync += [older.eq(newer) for newer, older in pairwise(decisions)]
        self._compare(m, comparing, ahead, p.latency)
        self._merge(p, comparing, decisions, doing[Change.COUNT])
        self._decide(m, p, decisions[0], doing)
        assert ahead == p.latency - probed_at + HashTable.WRITE_LATENCY - 1

        slot = layout.slot_of(p.key, decisions[0].payload)
        m.d.comb += assign(self.write, valid=p.valid, colours=p.colours, ways=decisions[0].way, rows=p.rows, slot=slot)
        m.d.comb += assign(self.result, valid=p.valid, entry=p.entry, index=p.index, fresh=p.fresh, number=p.number)
        m.d.comb += assign(self.result, way=decisions[0].way, payload=decisions[0].payload)
        with m.If(p.valid & (decisions[0].way == 0)):
            m.d.sync += self.overflowed.eq(1)
        with m.If(self.restart):
            m.d.sync += assign(self, made=0, overflowed=0, saturated=0)
        p.only()
        for _ in range(HashTable.WRITE_LATENCY):
            p.step()
        m.d.sync += self.busy.eq(request.valid | p.busy)
        return m

    def _compare(self, m: Module, p: Pipeline, ahead: int, latency: int) -> None:
        """Take `p` to this `latency`, with its `rows`, and with `shares` and `nearest_same` for the requests ahead."""
        p.only("colour", "key")
        while p.latency < latency - 3:
            p.step()
        p.step(rows=self._shapes.layout.rows_of(p.key))
        earlier, same, shares = p.branch("ahead"), [], []
        for _ in range(ahead):
            earlier.step()
            same_colour = earlier.valid & (earlier.colour == p.colour)
            same.append(same_colour & (earlier.key == p.key))
            shares.append(Cat(same_colour & (own == other) for own, other in zip(p.rows, earlier.rows, strict=True)))
        p.only("rows")
        p.step(same=Cat(same), shares=shares)
        p.step(same_as_last=p.same[0], nearest_same=lowest(p.same[1:]), known=p.same[1:].any())

    def _merge(self, p: Pipeline, compared: Pipeline, decisions: list[Any], counting: Value) -> None:
        """A stage that takes in what has been decided for all the requests ahead but the nearest."""
        shares_last, *shares = compared.shares
        handed = decisions[0].shape()(select(list(compared.nearest_same), decisions))
        blocked, stored = p.blocked, p.payload
        if self._shapes.capacity.fades:
            stored |= Mux(counting, p.entry.count, 0)
        for shared, decision in zip(shares, decisions, strict=True):
            blocked |= shared & decision.way
        p.step(
            blocked=Mux(compared.known, ~handed.way, blocked),
            payload=Mux(compared.known, handed.payload, stored),
            fresh=~compared.same_as_last & ~compared.known & (p.payload == 0),
            same_as_last=compared.same_as_last,
            shares_last=shares_last,
            rows=Cat(compared.rows),
            hot_bit=(1 << Cat(place[0] for place in list(p.entry.cell)[: self._shapes.layout.hashing.inner])),
        )

    def _decide(self, m: Module, p: Pipeline, decision: Any, doing: dict[Change, Value]) -> None:
        """The last stage. `decision` is still that of the request one ahead, and becomes this one's."""
        layout, capacity = self._shapes.layout, self._shapes.capacity
        way = Mux(p.same_as_last, decision.way, lowest(~(p.blocked | p.shares_last & decision.way)))
        old = net(m, "old", Mux(p.same_as_last, decision.payload, p.payload))
        count, block = old[: layout.count_bits], layout.block_in(old)
        number = Mux(doing[Change.RELABEL], p.label, Mux(p.fresh, self.made, block.number))[: layout.number_bits]
        counted = Mux(count.all(), count, count + 1)[: layout.count_bits]
        payload = Mux(doing[Change.COUNT], counted, Cat(block.mask | p.hot_bit, number))
        m.d.sync += assign(decision, way=way, payload=payload)

        with m.If(p.valid & doing[Change.COUNT] & count.all()):
            m.d.sync += self.saturated.eq(1)
        with m.If(p.valid & p.fresh):
            with m.If(self.made == Mux(doing[Change.COUNT], Const(capacity.cells), capacity.blocks)):
                m.d.sync += self.overflowed.eq(1)
            with m.Else():
                m.d.sync += self.made.eq(self.made + 1)
        p.only("entry", "index", "fresh", "key", "rows", "colour")
        p.step(number=self.made, colours=1 << p.colour)
