"""Gives −1 to a point that is beyond the radius of its nearest prototype. The model is `reference.tables.guard`."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...reference.capacity import next_power_of_two
from ...reference.labeller_capacity import LabellerCapacity
from ...reference.tables import Prototypes
from ...reference.tables.guard import RADIUS_BITS, WEIGHED_BITS, WEIGHT_BITS, weighing_shift
from ...reference.tables.prototypes import PROTOTYPE_BITS, prototype_bits
from ..arithmetic import add_up
from ..block import Block, Job, Notice, assign, finish, job, notice, register
from ..deep_ram import choose
from ..pipeline import Pipeline, latency_of
from ..ram import RAM, MemoryPort, reads
from ..table_port import IMAGE_WORD_BITS
from .images import CENTRE_FIELD_BITS
from .ports import is_mark

_ADDENDS = 3  # per stage of a product with a weight
_RING_MARGIN = 4  # rows in the registers on either side of the ring


def weigh(p: Pipeline, words: list[Value], centres: list[Value], weights: list[Value]) -> None:
    """Add stages to `p` that give `weighed`: each word's distance from its centre, times its weight.

    The products are made of adders, which leaves the DSP blocks to the comparison with the prototypes.
    """
    shift = weighing_shift(len(words[0]))
    half = Const(2 ** (shift - 1))
    p.step(apart=[word - centre for word, centre in zip(words, centres, strict=True)], weights=weights)
    p.step(apart=[abs(apart)[:-1] for apart in p.apart])
    products = {
        f"product{lane}": [Mux(bit, apart, 0).shift_left(place) for place, bit in enumerate(weight)] + [half]
        for lane, (apart, weight) in enumerate(zip(p.apart, p.weights, strict=True))
    }
    add_up(p, _ADDENDS, **products)
    p.let(weighed=[getattr(p, name)[shift:][:WEIGHED_BITS] for name in products])


def distance_range(features: int) -> range:
    """Of a sum of squared weighed differences."""
    return range(features << 2 * WEIGHED_BITS)


class GuardShapes:
    """The layouts that the guard and its memory share. A memory's address is a `place` without the fields it lacks."""

    def __init__(self, capacity: LabellerCapacity) -> None:
        self.word_bits = prototype_bits(capacity.input_bits)
        self.place = {
            "table": range(capacity.tables),
            "row": range(capacity.rows),
            "number": range(capacity.prototypes),
        }
        self.memories = {
            "centres": (data.ArrayLayout(self.word_bits, capacity.feature_lanes), ("table", "row", "number")),
            "weights": (data.ArrayLayout(WEIGHT_BITS, capacity.feature_lanes), ("table", "row")),
            "radii": (RADIUS_BITS, ("table", "number")),
        }
        self.reads = wiring.Signature(
            {name: Out(reads(self.depth(name), shape)) for name, (shape, _) in self.memories.items()}
        )

    def address(self, memory: str, **place: Value) -> Value:
        return Cat(place[name] for name in self.memories[memory][1])

    def index(self, memory: str, **place: int) -> int:
        """`address`, of numbers."""
        fields = {name: Const(value, self.place[name]) for name, value in place.items()}
        return Const.cast(self.address(memory, **fields)).value

    def depth(self, memory: str) -> int:
        return max(2, 1 + self.index(memory, **{name: values[-1] for name, values in self.place.items()}))


class GuardReads(Protocol):
    """The ports of `GuardShapes.reads`."""

    centres: MemoryPort  # a row of a prototype
    weights: MemoryPort  # those of a row's features; 0 for one that is absent, or in a table with no guard
    radii: MemoryPort  # a prototype's


class Guard(Block):
    """Keeps each point's rows in a ring until its nearest prototype is known, and then takes a clock for each row.

    A mark counts only in a feature that has a weight. So a table whose weights are 0 rejects nothing.
    """

    rows: Notice  # each row of `words` as the labeller takes it, with its `table` and whether it is a point's `end`
    nearest: Notice  # each point's prototype: its `number` and its `label`; they come a point's rows apart or more
    reads: GuardReads  # to a `GuardMemory`
    verdict: Notice  # each point's `label`, and whether it is `unknown` instead

    latency: int  # the clocks from `nearest` to `verdict`, for a point of one row

    def __init__(self, capacity: LabellerCapacity, wait: int) -> None:
        """`wait` is the clocks from a point's last comparison to its `nearest`."""
        self._capacity, self._shapes = capacity, GuardShapes(capacity)
        self._ring_rows = next_power_of_two(wait + capacity.rows + _RING_MARGIN)
        words, place = data.ArrayLayout(capacity.input_bits, capacity.feature_lanes), self._shapes.place
        super().__init__(
            {
                "rows": In(notice(words=words, table=place["table"], end=1)),
                "nearest": In(notice(number=place["number"], label=capacity.label_bits)),
                "reads": Out(self._shapes.reads),
                "verdict": Out(notice(label=capacity.label_bits, unknown=1)),
            }
        )
        self.latency = 1 + latency_of(self._build)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p = self._build(m)
        m.d.comb += assign(self.verdict, valid=p.valid, label=p.label, unknown=p.unknown)
        return m

    def _build(self, m: Module) -> Pipeline:
        p = self._replay(m)
        place = {"table": p.kept.table, "row": p.row, "number": p.number}
        p.fetch(
            **{name: (getattr(self.reads, name), self._shapes.address(name, **place)) for name in self._shapes.memories}
        )
        p.let(marked=(p.kept.marks & Cat(weight.any() for weight in p.weights)).any(), first_row=p.row == 0)
        words, centres, weights = list(p.kept.words), list(p.centres), list(p.weights)
        p.only("marked", "first_row", "end", "label", "radii")
        weigh(p, words, centres, weights)
        p.step_beside_block(squares=[part * part for part in p.weighed])
        add_up(p, squares=p.squares)

        distance, marked = register(distance_range(self._capacity.features), "distance"), register(1, "marked")
        with m.If(p.valid):
            m.d.sync += distance.eq(Mux(p.first_row, 0, distance) + p.squares)
            m.d.sync += marked.eq(p.marked | (marked & ~p.first_row))
        p.keep(p.end)
        p.step()
        p.step(unknown=marked | (distance > p.radii))
        return p

    def _replay(self, m: Module) -> Pipeline:
        """A pipeline of the rows that were `kept`, each with the `number` and the `label` of its point's prototype."""
        shapes, rows, place = self._shapes, self.rows, self._shapes.place
        kept = {"words": shapes.memories["centres"][0], "marks": len(rows.words), "table": place["table"]}
        ring = RAM(m, "ring", data.StructLayout(kept), self._ring_rows)
        tail, head = (Signal(range(self._ring_rows), name=name) for name in ("tail", "head"))
        arriving, last_row = Signal(place["row"], name="arriving"), register(place["row"], "last_row")
        with m.If(rows.valid):
            words = Cat(word[-shapes.word_bits :] for word in rows.words)
            ring.write_fields(tail, words=words, marks=Cat(map(is_mark, rows.words)), table=rows.table)
            m.d.sync += [tail.eq(tail + 1), arriving.eq(Mux(rows.end, 0, arriving + 1))]
            with m.If(rows.end):  # all points that are under way have as many rows
                m.d.sync += last_row.eq(arriving)

        active, row = Signal(name="active"), register(place["row"], "row")
        number, label = register(place["number"], "number"), register(self._capacity.label_bits, "label")
        end = row == last_row
        m.d.sync += [active.eq(active & ~end), row.eq(row + 1), head.eq(head + active)]
        with m.If(self.nearest.valid):
            m.d.sync += [active.eq(1), row.eq(0), number.eq(self.nearest.number), label.eq(self.nearest.label)]
        p = Pipeline(m, "guard", active, row=row, end=end, number=number, label=label)
        p.ungate()
        p.fetch(kept=(ring.port(), head))
        return p


class GuardMemory(Block):
    """Each table's weights and radii, and one more copy of its centres, since any lane's may be the nearest.

    Like `PrototypeMemory`, whose part it is, it builds a row up in a register and stores it after every pair.
    """

    job: Job  # an access to a record's word, `writing` a `value` or not, where `PrototypeMemory`'s cursor is
    word: Signal  # with `job.done`: the weights or the radius that was read; 0 for the first record's other words
    reads: GuardReads  # from the guard, which is idle while a job reads

    def __init__(self, capacity: LabellerCapacity, initial: Mapping[int, Prototypes]) -> None:
        self._capacity, self._shapes, self._initial = capacity, GuardShapes(capacity), initial
        cursor = {
            **self._shapes.place,
            "pair": range(capacity.pair_lanes),
            "on_weights": 1,
            "on_label": 1,
            "on_radius": 1,
        }
        super().__init__(
            {
                "job": In(job(writing=1, value=IMAGE_WORD_BITS, **cursor)),
                "word": Out(IMAGE_WORD_BITS),
                "reads": In(self._shapes.reads),
            }
        )

    def _initial_words(self, memory: str) -> list[Any] | None:
        if not self._initial:
            return None
        capacity, shapes = self._capacity, self._shapes
        words: list[Any] = [0 if memory == "radii" else [0] * capacity.feature_lanes] * shapes.depth(memory)

        def rows_of(values: Any) -> list[list[int]]:
            padding = capacity.rows * capacity.feature_lanes - len(values)
            return np.pad(values, (0, padding)).reshape(capacity.rows, -1).tolist()

        for table, prototypes in self._initial.items():
            if guard := prototypes.guard:
                for number, (centre, radius) in enumerate(zip(prototypes.centres, guard.radii.tolist(), strict=True)):
                    for row, entries in enumerate(zip(rows_of(centre), rows_of(guard.weights), strict=True)):
                        entry = dict(zip(shapes.memories, (*entries, radius), strict=True))[memory]
                        words[shapes.index(memory, table=table, row=row, number=number)] = entry
        return words

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, request, lanes = self._shapes, self.job, self._capacity.feature_lanes
        rams = {
            name: RAM(m, name, shape, shapes.depth(name), self._initial_words(name))
            for name, (shape, _) in shapes.memories.items()
        }
        addresses = {name: register(range(shapes.depth(name)), f"{name}_place") for name in rams}
        place = {name: getattr(request, name) for name in shapes.place}
        m.d.sync += [address.eq(shapes.address(name, **place)) for name, address in addresses.items()]

        # Weights and centres come in the same fields, so one register gathers either.
        held = register(data.ArrayLayout(PROTOTYPE_BITS, 2 * self._capacity.pair_lanes), "held")
        radius, storing = register(RADIUS_BITS, "radius"), {name: Signal(name=f"storing_{name}") for name in rams}
        values = {"centres": Cat(word[: shapes.word_bits] for word in held), "radii": radius}
        values["weights"] = Cat(word[:WEIGHT_BITS] for word in held)
        for name, ram in rams.items():
            ram.write_directly(addresses[name], values[name], when=storing[name])
            m.d.sync += storing[name].eq(0)

        own, reading = shapes.reads.create(path=("own",)), Signal(name="reading")
        rams["centres"].read_by(self.reads.centres)
        rams["weights"].read_by(self.reads.weights, own.weights)
        rams["radii"].read_by(self.reads.radii, own.radii)
        m.d.sync += reading.eq(0)
        p = Pipeline(m, "read", reading)
        p.fetch(weights=(own.weights, addresses["weights"]), radius=(own.radii, addresses["radii"]))
        fields = [Cat(weight, Const(0, CENTRE_FIELD_BITS - WEIGHT_BITS)) for weight in p.weights]
        choose(p, [Cat(fields[first : first + 2]) for first in range(0, lanes, 2)], request.pair)
        on_pair = ~request.on_label & ~request.on_radius
        p.step(word=Mux(request.on_weights, Mux(on_pair, p.chosen, 0), p.radius))
        m.d.comb += self.word.eq(p.word)

        with m.FSM():
            with m.State("Idle"), m.If(request.go):
                m.d.sync += reading.eq(~request.writing)
                m.next = "Read"
                with m.If(request.writing):
                    m.next = "Write"
            with m.State("Read"), m.If(p.valid):
                m.next = "Done"
            with m.State("Write"):
                for lane, word in enumerate(held):
                    with m.If(request.pair == lane // 2):
                        m.d.sync += word.eq(request.value.word_select(lane % 2, CENTRE_FIELD_BITS))
                    with m.Elif(request.pair == 0):
                        m.d.sync += word.eq(0)
                m.d.sync += [radius.eq(request.value), storing["radii"].eq(request.on_radius)]
                m.d.sync += storing["weights"].eq(on_pair & request.on_weights)
                m.d.sync += storing["centres"].eq(on_pair & ~request.on_weights)
                m.next = "Done"
            finish(m, request)
        return m
