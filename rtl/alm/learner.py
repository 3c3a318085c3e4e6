"""ALM's learner, which draws one plane after another on the same IDS plane. The model is `reference.alm.passes`."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...reference.alm.passes import LEAST_CERTAIN, MIDDLE_ROW, MOST_CERTAIN
from ...reference.alm.plane import PATH_FRACTION_BITS
from ...reference.tables.paths import CERTAINTY_BITS
from ..arithmetic import Divider
from ..block import Block, Fields, Job, Notice, assign, call, finish, job, notice, register
from ..labellers.images import Header
from ..labellers.paths.layout import PathHeader
from ..table_port import TablePort, table_port
from .dripper import Dripper, of_others
from .plane import IDSPlane
from .shapes import Shapes
from .store import Store


class Learner(Block):
    """Writes a level table, and then in each pass adds the residual's narrow paths to it.

    rows ─► store ─► dripper ─► IDS plane ─► table ─► evaluator ─┐
             │ ▲ └───────────── points ─────────────────►┘       │
             └─┴──────────────── outputs ◄───────────────────────┘
    """

    settings: Fields  # the core's registers
    load: Job  # store one frame
    rows: stream.Interface  # that frame
    open: Signal  # ready for its first row, and until its last
    stored: Signal  # how many points it left
    learn: Job  # make the table. Meanwhile, the table and the evaluator are the learner's alone
    table: TablePort
    points: stream.Interface  # to the evaluator: each stored point's words
    outputs: Notice  # from it

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "settings": In(shapes.settings),
                "load": In(job()),
                "rows": In(shapes.rows),
                "open": Out(1),
                "stored": Out(shapes.count),
                "learn": In(job()),
                "table": Out(table_port()),
                "points": Out(stream.Signature(shapes.sample["words"].shape)),
                "outputs": In(notice(word=shapes.layout.output_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, settings, layout = self._shapes, self.settings, self._shapes.layout
        capacity = shapes.capacity
        m.submodules.store = store = Store(shapes)
        m.submodules.dripper = dripper = Dripper(shapes)
        m.submodules.plane = plane = IDSPlane(capacity.resolution, capacity.ink_reach, capacity.points)
        m.submodules.averager = averager = Divider(len(store.target_sum), len(store.stored), layout.output_bits)
        m.submodules.inverter = inverter = Divider(CERTAINTY_BITS, len(plane.o.payload.spread))
        for name in ("settings", "load", "rows"):
            wiring.connect(m, wiring.flipped(getattr(self, name)), getattr(store, name))
        wiring.connect(m, dripper.o, plane.i)
        m.d.comb += assign(self, open=store.open, stored=store.stored)

        # An input beyond `features` has one partition, and its nodes no certainty, so it changes no output.
        sizes, node = register(layout.sizes, "sizes"), register(layout.address, "node")
        m.d.sync += sizes.last_bin.eq(settings.last_bin)
        for number, last in enumerate(sizes.last_partitions):
            m.d.sync += last.eq(Mux(number < settings.features, settings.last_partitions[number], 0))
        m.d.sync += assign(plane, last_bin=settings.last_bin, reach=settings.ink_reach, rule=settings.path)
        m.d.sync += assign(dripper, plane=node, sizes=sizes, shift=store.shift)
        m.d.comb += plane.threshold.eq(settings.threshold)

        passes, first = register(len(settings.passes), "passes"), register(1, "first")
        column, old = register(plane.o.payload.shape(), "column"), register(layout.node, "old")
        path, value = self._corrected(m, old.path, column, store.shift), self.table.value
        with m.FSM() as fsm:
            with m.State("Idle"), m.If(self.learn.go):
                m.d.sync += [passes.eq(settings.passes), first.eq(1), self.table.address.eq(Header.FEATURES)]
                m.next = "Sum"
            with call(m, "Sum", store.replay):
                m.next = "Await sum"
            with m.State("Await sum"), m.If(store.compared):
                m.next = "Average"
            with call(m, "Average", averager.job, dividend=store.target_sum, divisor=store.stored):
                m.next = "Choose level"
            with m.State("Choose level"):
                m.d.sync += value.eq(self._level_word(m, sizes, averager.quotient))
                m.next = "Level"
            with call(m, "Level", self.table, writing=1):
                m.d.sync += self.table.address.eq(self.table.address + 1)
                m.next = "Choose level"
                with m.If(self.table.address == PathHeader.NODES + layout.nodes - 1):
                    m.next = "Begin pass"

            with m.State("Begin pass"):
                m.d.sync += [node.eq(0), passes.eq(passes - 1)]
                m.next = "Evaluate"
            with call(m, "Evaluate", store.replay):
                m.next = "Await residuals"
            with m.State("Await residuals"), m.If(store.compared):
                m.next = "Drip"
            with call(m, "Drip", store.replay):
                m.next = "Take column"
            with m.State("Take column"):
                m.d.comb += plane.o.ready.eq(1)
                m.d.sync += [column.eq(plane.o.payload), self.table.address.eq(PathHeader.NODES + Value.cast(node))]
                with m.If(plane.o.valid):
                    m.next = "Read"
            with call(m, "Read", self.table):
                m.d.sync += old.eq(self.table.word)
                m.next = "Invert"
            with call(m, "Invert", inverter.job, dividend=MOST_CERTAIN, divisor=column.spread):  # `path` settles too
                certainty = Mux(column.spread.any(), inverter.quotient, LEAST_CERTAIN)
                m.d.sync += value.eq(Cat(path, Mux(first, certainty, old.certainty)))
                m.next = "Write"
            with call(m, "Write", self.table, writing=1):
                m.d.sync += node.bin.eq(Mux(column.last, 0, node.bin + 1))
                m.next = "Take column"
                with m.If(column.last):
                    m.next = "Next plane"
            with m.State("Next plane"):
                m.next = "Drip"
                with m.If(self._count_plane(m, node, sizes)):
                    m.d.sync += first.eq(0)
                    m.next = "Begin pass"
                    with m.If(passes == 0):
                        m.next = "Done"
            finish(m, self.learn)

        # The stored points go to the evaluator, or to the dripper, or just count out the targets for their sum.
        samples, evaluating, dripping, summing = store.samples, Signal(), Signal(), Signal()
        m.d.sync += [evaluating.eq(fsm.ongoing("Evaluate")), dripping.eq(fsm.ongoing("Drip"))]
        m.d.sync += [summing.eq(fsm.ongoing("Sum")), store.rewind.eq(fsm.ongoing("Idle") | fsm.ongoing("Begin pass"))]
        m.d.comb += assign(self.points, valid=samples.valid & evaluating, payload=samples.payload.words)
        m.d.comb += assign(dripper.i, valid=samples.valid & dripping, payload=samples.payload)
        m.d.comb += samples.ready.eq(summing | (evaluating & self.points.ready) | (dripping & dripper.i.ready))
        m.d.comb += assign(store.outputs, valid=self.outputs.valid | (samples.valid & summing), word=self.outputs.word)
        return m

    def _level_word(self, m: Module, sizes: Any, mean: Value) -> Value:
        """The word at the table's address, in the image of a table that gives `mean` everywhere."""
        layout, address, features = self._shapes.layout, self.table.address, self.settings.features
        header = {Header.FEATURES: features, PathHeader.LAST_BIN: sizes.last_bin}
        header |= dict(enumerate(sizes.last_partitions, PathHeader.LAST_PARTITIONS))
        words = Array(header.get(place, 0) for place in range(PathHeader.NODES))
        used = layout.address((address - PathHeader.NODES)[: layout.address.size]).input < features
        level = Cat((mean + layout.path_offset)[: layout.node["path"].width], Mux(used, LEAST_CERTAIN, 0))
        return Mux(address < PathHeader.NODES, words[address[: (PathHeader.NODES - 1).bit_length()]], level)

    def _corrected(self, m: Module, old: Value, column: Any, shift: Value) -> Value:
        """A path with the column's added to it, four clocks after any of them changes. It saturates."""
        rows = register(signed(len(column.path)), "rows")  # from the middle one
        halves = register(signed(len(rows) + self._shapes.shift.stop - PATH_FRACTION_BITS + 1), "halves")
        total, path = register(signed(len(old) + 2), "total"), register(len(old), "path")
        m.d.sync += rows.eq(Mux(column.inked, column.path - (MIDDLE_ROW << PATH_FRACTION_BITS), 0))
        m.d.sync += halves.eq((rows << shift).shift_right(PATH_FRACTION_BITS - 1))
        m.d.sync += total.eq(old + halves.shift_right(1) + halves[0])
        m.d.sync += path.eq(Mux(total[-1], 0, Mux(total[-2], -1, total)))
        return path

    def _count_plane(self, m: Module, node: Any, sizes: Any) -> Value:
        """Move `node` on to the next plane, like an odometer. Returns whether there was none."""
        carry: Any = 1
        for partition, last in zip(node.partitions, of_others(sizes.last_partitions, node.input)[::-1], strict=True):
            with m.If(carry):
                m.d.sync += partition.eq(Mux(partition == last, 0, partition + 1))
            carry &= partition == last
        with m.If(carry):
            m.d.sync += node.input.eq(node.input + 1)
        return carry & (node.input + 1 == self.settings.features)
