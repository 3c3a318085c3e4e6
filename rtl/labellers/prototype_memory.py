"""Where prototypes are kept: a memory for each lane, filled and read back through the table port."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...reference.labeller_capacity import LabellerCapacity
from ...reference.tables import Prototypes
from ..arithmetic import Squarer
from ..block import Block, Job, assign, call, finish, job, register
from ..deep_ram import choose
from ..pipeline import Pipeline
from ..ram import RAM
from ..table_port import IMAGE_WORD_BITS
from .guard import GuardMemory
from .images import CENTRE_FIELD_BITS, Header, PrototypeHeader, kind_word, most_prototype_words
from .ports import TableMemory
from .prototypes import PrototypeLabeller, PrototypeReads, PrototypeShapes, address_of


class Cursor(Block):
    """Finds where a word of the image is kept, by stepping there from the word that it found last.

    That needs no division by the length of a record, and in ascending order it takes one step for each word.
    For an earlier word, such as the first of a new table, it rewinds to the first record.
    """

    job: Job  # move to `address`, which must be that of a record's word
    features: Signal  # of each prototype
    turn: Signal  # in which the word's prototype is compared
    lane: Signal  # that compares it
    on_label: Signal  # whether the word is its label, and not a pair of features
    row: Signal  # of the pair
    pair: Signal  # its place in that row
    number: Signal  # of the prototype. Only a core with a guard has this and the next two
    on_radius: Signal  # whether the word is its radius
    on_weights: Signal  # whether the record is the first, which holds the weights and no prototype

    def __init__(self, capacity: LabellerCapacity) -> None:
        self._capacity, self._addresses = capacity, range(most_prototype_words(capacity))
        super().__init__(
            {
                "job": In(job(address=self._addresses)),
                "features": In(range(capacity.features + 1)),
                "turn": Out(range(PrototypeShapes(capacity).turns)),
                "lane": Out(range(capacity.prototype_lanes)),
                "on_label": Out(1, init=1),
                "row": Out(range(capacity.rows)),
                "pair": Out(range(capacity.pair_lanes)),
                "number": Out(PrototypeShapes(capacity).number),
                "on_radius": Out(int(capacity.guard)),
                "on_weights": Out(int(capacity.guard), init=int(capacity.guard)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        address = Signal(self._addresses, init=int(PrototypeHeader.RECORDS))
        left = register(len(self.features), "left")  # the features of this pair and of those after it
        overshot = Signal()
        m.d.sync += overshot.eq(0)
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += overshot.eq(address > self.job.address)
                m.next = "Rewind"
            with m.State("Rewind"):
                m.next = "Compare"
            with m.State("Compare"):
                m.next = "Step"
                with m.If(address == self.job.address):
                    m.next = "Done"
            with m.State("Step"):
                m.d.sync += address.eq(address + 1)
                self._step(m, left)
                m.next = "Compare"
            finish(m, self.job)
        with m.If(overshot):
            m.d.sync += [address.eq(address.init), self.on_label.eq(1), self.turn.eq(0), self.lane.eq(0)]
            m.d.sync += assign(self, number=0, on_radius=0, on_weights=1)
        return m

    def _step(self, m: Module, left: Signal) -> None:
        with m.If(self.on_label):
            m.d.sync += [self.on_label.eq(0), self.row.eq(0), self.pair.eq(0), left.eq(self.features)]
        if self._capacity.guard:
            with m.Elif(self.on_radius & self.on_weights):
                m.d.sync += assign(self, on_label=1, on_radius=0, on_weights=0)
            with m.Elif((left <= 2) & ~self.on_radius):
                m.d.sync += self.on_radius.eq(1)
        with m.Elif(left <= 2):
            m.d.sync += assign(self, on_label=1, on_radius=0, lane=self.lane + 1, number=self.number + 1)
            with m.If(self.lane == self._capacity.prototype_lanes - 1):
                m.d.sync += [self.lane.eq(0), self.turn.eq(self.turn + 1)]
        with m.Else():
            m.d.sync += [left.eq(left - 2), self.pair.eq(self.pair + 1)]
            with m.If(self.pair == self._capacity.pair_lanes - 1):
                m.d.sync += [self.pair.eq(0), self.row.eq(self.row + 1)]


class PrototypeMemory(TableMemory):
    """For each lane, a memory of centres, row by row, and one of summaries: each prototype's bias and label.

    Write the features first, and each record's words in order. A row and a summary are built up in registers and
    stored after every pair, so that a centre of fewer features than the capacity's is padded with zeros.
    `tables` are there from power-up, each in the first bank of its channel.
    """

    reads: PrototypeReads  # from the labeller

    def __init__(self, capacity: LabellerCapacity, tables: Sequence[Prototypes] = ()) -> None:
        self._shapes = PrototypeShapes(capacity)
        self._initial = capacity.in_first_banks(tables)
        super().__init__(capacity, reads=In(self._shapes.reads))

    def _initial_words(self, lane: int) -> tuple[list[Any] | None, list[Any] | None]:
        """What a lane's two memories hold from power-up."""
        if not self._initial:
            return None, None
        capacity, shapes = self.capacity, self._shapes
        rows: list[Any] = [None] * shapes.row_depth
        summaries: list[Any] = [None] * shapes.summary_depth
        for number, table in self._initial.items():
            centres = np.pad(table.centres, ((0, 0), (0, 2 * capacity.pair_lanes * capacity.rows - table.features)))
            for turn, prototype in enumerate(range(lane, len(centres), capacity.prototype_lanes)):
                pairs, place = centres[prototype].reshape(capacity.rows, -1, 2), {"table": number, "turn": turn}
                summary = {"bias": int((pairs.sum(axis=2) ** 2).sum()), "label": int(table.labels[prototype])}
                summary["number"] = prototype * capacity.guard
                summaries[shapes.summary_address.const(place).as_bits()] = summary
                for row, words in enumerate(pairs.tolist()):
                    rows[shapes.row_address.const(place | {"row": row}).as_bits()] = words
        return rows, summaries

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, shapes, port = self.capacity, self._shapes, self.port
        m.submodules.cursor = cursor = Cursor(capacity)
        m.submodules.squarer = squarer = Squarer(shapes.word_bits + 1)
        counts = Array(
            Signal(shapes.count, name=f"count{number}", init=self._initial_count(number), reset_less=True)
            for number in range(capacity.tables)
        )
        m.d.comb += self.reads.count.eq(counts[self.reads.count_of])

        row, summary = register(shapes.row, "row"), register(shapes.summary, "summary")
        starting, place = Signal(), {"table": self.port_table, "turn": cursor.turn}
        m.d.sync += starting.eq(0)
        access = Pipeline(m, "access", starting, writing=port.writing, lane=cursor.lane)
        steady = Pipeline(m, "steady", Const(1), row=row, summary=summary)
        steady.let(row_address=address_of(m, shapes.row_address, **place, row=cursor.row))
        steady.let(summary_address=address_of(m, shapes.summary_address, **place))
        self._build_lanes(m, access, steady)
        self._pick_word(access, cursor)
        word = register(IMAGE_WORD_BITS, "word")
        m.d.comb += port.word.eq(word)

        pair = [port.value.word_select(half, CENTRE_FIELD_BITS)[: shapes.word_bits] for half in range(2)]
        header = {
            Header.KIND: Const(kind_word("prototypes", capacity)),
            Header.FEATURES: cursor.features,
            PrototypeHeader.COUNT: counts[self.port_table],
        }

        def access_lanes() -> None:
            with m.If(~port.writing):
                m.d.sync += starting.eq(1)
                m.next = "Access"
            with m.Elif(cursor.on_label):
                m.d.sync += assign(summary, label=port.value, number=cursor.number, bias=0)
                m.next = "Done"
            with m.Else():
                with m.If(cursor.pair == 0):
                    m.d.sync += row.eq(0)
                m.next = "Square"

        guard = self._build_guard(m, cursor) if capacity.guard else None
        with m.FSM():
            with m.State("Idle"), m.If(port.go):
                m.next = "Seek"
                with m.If((port.address < PrototypeHeader.RECORDS) | (port.address >= most_prototype_words(capacity))):
                    m.next = "Header"
            with m.State("Header"):
                m.d.sync += word.eq(0)
                for address, value in header.items():
                    with m.If(port.address == address):
                        m.d.sync += word.eq(value)
                with m.If(port.writing & (port.address == Header.FEATURES)):
                    m.d.sync += cursor.features.eq(port.value)
                with m.If(port.writing & (port.address == PrototypeHeader.COUNT)):
                    m.d.sync += counts[self.port_table].eq(port.value)
                m.next = "Done"
            with call(m, "Seek", cursor.job, address=port.address):
                if guard:
                    m.next = "Guard"
                else:
                    access_lanes()
            if guard:
                with call(m, "Guard", guard.job):
                    m.d.sync += word.eq(guard.word)
                    m.next = "Done"
                    with m.If(~cursor.on_weights & ~cursor.on_radius):
                        access_lanes()
            with call(m, "Square", squarer.job, value=pair[0] + pair[1]):
                m.d.sync += [summary.bias.eq(summary.bias + squarer.square), starting.eq(1)]
                for place, held in enumerate(row):
                    with m.If(cursor.pair == place):
                        m.d.sync += held.eq(Cat(pair))
                m.next = "Access"
            with m.State("Access"), m.If(access.valid):
                m.d.sync += word.eq(access.word)
                m.next = "Done"
            finish(m, port)
        return m

    def _build_guard(self, m: Module, cursor: Cursor) -> GuardMemory:
        m.submodules.guard = guard = GuardMemory(self.capacity, self._initial)
        wiring.connect(m, wiring.flipped(self.reads.guard), guard.reads)
        place = {
            name: getattr(cursor, name) for name in ("number", "row", "pair", "on_weights", "on_label", "on_radius")
        }
        m.d.comb += assign(guard.job, writing=self.port.writing, value=self.port.value, table=self.port_table, **place)
        return guard

    def _initial_count(self, number: int) -> int:
        return len(self._initial[number].labels) if number in self._initial else 0

    def _build_lanes(self, m: Module, access: Pipeline, steady: Pipeline) -> None:
        """The memories, and the chains that take each access from lane to lane.

        `access` is the table port's. If `writing`, it stores a `row` and a `summary` in its `lane`; if not, it reads.
        Those and their addresses are `steady` throughout, so two lanes can share each stage of their chain.
        """
        shapes, fetching = self._shapes, access.valid & ~access.writing
        parts = {
            "row": (self.reads.rows, shapes.row, shapes.row_depth),
            "summary": (self.reads.summaries, shapes.summary, shapes.summary_depth),
        }
        chains = {}
        access.ungate()
        steady.ungate()
        for part, (reader, _, _) in parts.items():
            address = Mux(fetching, getattr(steady, f"{part}_address"), reader.addr)
            chains[part] = Pipeline(m, f"{part}_read", reader.en | fetching, address=address)
            chains[part].ungate()
        for lane in range(self.capacity.prototype_lanes):
            storing = access.valid & access.writing & (access.lane == lane)
            for (part, (reader, shape, depth)), initial in zip(parts.items(), self._initial_words(lane), strict=True):
                ram, chain = RAM(m, f"{part}{lane}", shape, depth, initial), chains[part]
                ram.write_directly(getattr(steady, f"{part}_address"), getattr(steady, part), when=storing)
                read = ram.port()
                m.d.comb += [*assign(read, en=chain.valid, addr=chain.address), reader.data[lane].eq(read.data)]
                chain.step()
            access.step()
            if lane % 2:
                steady.step()

    def _pick_word(self, p: Pipeline, cursor: Cursor) -> None:
        """Add stages that give the `word` at the cursor. Each memory still shows what it read as the access passed.

        Each lane picks its own pair first, so that no whole row has to cross the chip.
        """
        capacity, bits = self.capacity, self._shapes.word_bits
        p.only()
        p.step(rows=self.reads.rows.data, labels=[summary.label for summary in self.reads.summaries.data])
        choose(p, [Cat(row[pair] for row in p.rows) for pair in range(capacity.pair_lanes)], cursor.pair)
        choose(
            p, [Cat(p.chosen.word_select(lane, 2 * bits), label) for lane, label in enumerate(p.labels)], cursor.lane
        )
        first, second, label = p.chosen[:bits], p.chosen[bits : 2 * bits], p.chosen[2 * bits :]
        p.let(word=Mux(cursor.on_label, label, first | second.shift_left(CENTRE_FIELD_BITS)))


def build_prototypes(
    m: Module, capacity: LabellerCapacity, tables: Sequence[Prototypes] = ()
) -> tuple[PrototypeLabeller, PrototypeMemory]:
    """Add to `m` a prototype labeller and its memory, joined."""
    m.submodules.prototypes = memory = PrototypeMemory(capacity, tables)
    m.submodules.prototype_labeller = labeller = PrototypeLabeller(capacity)
    wiring.connect(m, labeller.reads, memory.reads)
    return labeller, memory
