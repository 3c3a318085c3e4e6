"""From a table's labels to identities. The model is `Roster.identities`."""

from typing import Any

from amaranth import Cat, Fragment, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.stream.identities import IDENTITY_BITS
from ..block import Block, Notice, assign, lowest, notice, register, select
from ..labellers.ports import Labels, is_mark, label_notice
from ..pipeline import Pipeline, latency_of
from ..ram import RAM, MemoryPort, queue
from .shapes import NAME, TURN, Shapes


class Identifier(Block):
    """Gives each point its cluster's identity, or else that of the first silent track whose box holds it.

    A point's words do not go through the labeller. They wait in a queue, and meet its label here. Each point
    lane has an identifier of its own.
    """

    # A point goes into the labeller: its `words`, `user` and `turn`; whether it is `void`, as a torn point or an empty
    # lane is; and with several lanes, whether it is `chosen` from its bundle, to be learnt from.
    entering: Notice
    labels: Labels  # from the labeller
    points: Notice  # `latency_of` clocks after each label: the same fields, its `identity`, and whether it is `tracked`
    names: MemoryPort  # writes the `NAME` of a cluster, at Cat(label, bank)
    box: Notice  # for the spare bank: the `span` on this `axis` of the box of this `number`, and its `name`
    forget_boxes: Signal  # a pulse: the spare bank has none

    def __init__(self, shapes: Shapes, under_way: int) -> None:
        """At most `under_way` points, a power of two, are between `entering` and `points`."""
        self._shapes, self.under_way, capacity = shapes, under_way, shapes.capacity
        self._point = {"words": shapes.words, "user": capacity.user_bits, "turn": TURN, "void": 1}
        if capacity.point_lanes > 1:
            self._point["chosen"] = 1
        super().__init__(
            {
                "entering": In(notice(**self._point)),
                "labels": In(label_notice(shapes.table.label_bits, 1)),
                "points": Out(notice(**self._point, identity=IDENTITY_BITS, tracked=1)),
                "names": In(shapes.names),
                "box": In(shapes.box),
                "forget_boxes": In(1),
            }
        )

    @classmethod
    def latency_of(cls, shapes: Shapes) -> int:
        identifier = cls(shapes, under_way=2)
        Fragment.get(identifier, None)  # or Amaranth warns of an unused block
        return latency_of(identifier._build)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p = self._build(m)
        m.d.comb += assign(self.points, valid=p.valid, identity=p.identity, tracked=p.tracked)
        m.d.comb += assign(self.points, **{name: p.point[name] for name in self._point})
        return m

    def _build(self, m: Module) -> Pipeline:
        waiting = stream.Signature(data.StructLayout(self._point)).create(path=("waiting",))
        queue(
            m, self.entering.valid, Cat(getattr(self.entering, name) for name in self._point), self.under_way, waiting
        )
        names = RAM(m, "names", NAME, 2 ** len(self.names.addr))
        names.written_by(self.names)

        p = Pipeline(m, "identify", self.labels.valid)
        p.ungate()
        p.step(label=self.labels.labels[0], outlier=self.labels.outliers)
        m.d.comb += waiting.ready.eq(p.valid)
        p.step(point=waiting.payload, swaps=p.valid & waiting.payload.turn.swapped)
        in_boxes = p.branch("boxes")
        boxed = self._search_boxes(m, in_boxes)

        name = names.watch(Cat(p.label, p.point.turn.bank))
        p.drop("label", "swaps")
        for _ in range(RAM.READ_LATENCY):
            p.step()
        p.let(name=name)
        while p.latency < in_boxes.latency:
            p.step()
        name = NAME(Mux(p.outlier, boxed, p.name))
        p.step(identity=name.identity, tracked=p.point.turn.has_fit & ~p.point.void & name.tracked)
        return p

    def _search_boxes(self, m: Module, p: Pipeline) -> Any:
        """Add stages to `p`, and return the name of the first box that holds its point."""
        shapes, box, numbers = self._shapes, self.box, range(self._shapes.capacity.silent_tracks)
        if not numbers:
            return NAME.const({})
        spans = [[register(shapes.span, f"box{n}_span{axis}") for axis in range(shapes.features)] for n in numbers]
        names = [register(NAME, f"box{n}_name") for n in numbers]
        for number in numbers:
            with m.If(box.valid & (box.number == number)):
                m.d.sync += names[number].eq(box.name)
                for axis, span in enumerate(spans[number]):
                    with m.If(box.axis == axis):
                        m.d.sync += span.eq(box.span)
            with m.If(self.forget_boxes):
                m.d.sync += names[number].tracked.eq(0)

        def live_copy(spare: list[Value]) -> list[Value]:
            """For the next stage. It changes just as the first point of a swap gets there."""
            live = [register(len(value), f"live{p.latency}_{n}") for n, value in enumerate(spare)]
            with m.If(p.swaps):
                m.d.sync += [copy.eq(value) for copy, value in zip(live, spare, strict=True)]
            return live

        every_span = [span for own in spans for span in own]
        lows, highs = live_copy([span.low for span in every_span]), live_copy([span.high for span in every_span])
        p.step(words=list(p.point.words))
        p.only("words", "swaps")

        crosses = live_copy([span.crosses & shapes.wraps for span in every_span])
        used = live_copy([name.tracked for name in names])
        words = p.words * len(numbers)
        above = Cat(word >= low for word, low in zip(words, lows, strict=True))
        below = Cat(word <= high for word, high in zip(words, highs, strict=True))
        marked = Cat(map(is_mark, p.words)).any()
        p.only("swaps")
        p.step(above=above, below=below, marked=marked)

        within = p.above & p.below | Cat(crosses) & (p.above | p.below)
        p.step(holds=Cat(used[n] & ~p.marked & within.word_select(n, shapes.features).all() for n in numbers))
        identities = live_copy([name.identity for name in names])
        p.step(first=lowest(p.holds), held=p.holds.any())
        p.step(name=Cat(select(list(p.first), identities), p.held))
        return p.name
