"""Each track's box: the bounds of its latest cluster, with a margin. The model is `Box.around`."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.records import TRIPLE
from ...reference.stream.identities import MARGIN_SHIFT
from ..axi import WORD_BITS
from ..block import Block, Job, Notice, after, assign, element, finish, job, notice, register
from ..pipeline import Pipeline
from ..ram import RAM
from .shapes import Shapes


class Boxes(Block):
    """Takes the job core's records, and gives the boxes of the tracks that fall silent."""

    store: Job  # take one record. If `kept`, its box becomes that of `slot`
    give: Job  # give the box of `slot`
    slot: Signal  # steady during either job
    record: stream.Interface  # the words of records, after their packet's header
    periods: data.View  # each axis's, in words; 0 for none
    box: Notice  # for `give`: each `axis` and its `span`

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "store": In(job(kept=1)),
                "give": In(job()),
                "slot": In(shapes.slot_bits),
                "record": In(stream.Signature(WORD_BITS)),
                "periods": In(shapes.words),
                "box": Out(notice(axis=range(shapes.features), span=shapes.span)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, shapes, bits = Module(), self._shapes, self._shapes.capacity.input_bits
        axis, low, high = self.box.axis, register(bits, "low"), register(bits, "high")
        spans = RAM(m, "spans", shapes.span, shapes.capacity.tracks << len(axis))
        m.d.comb += self.box.span.eq(spans.watch(Cat(axis, self.slot)))
        widening = self._widen(m, low, high, element(self.periods, axis) if shapes.wraps else Const(0, bits))

        def take_triple(state: str, following: str) -> None:
            """States that leave a triple's last two words in `low` and `high`."""
            states = [state, *(f"{state} {word}" for word in range(1, TRIPLE)), following]
            for word in range(TRIPLE):
                with m.State(states[word]):
                    m.d.comb += self.record.ready.eq(1)
                    with m.If(self.record.valid):
                        m.d.sync += [low.eq(high), high.eq(self.record.payload)]
                        m.next = states[word + 1]

        def next_axis(again: str, at_the_end: str) -> None:
            m.d.sync += axis.eq(axis + 1)
            m.next = again
            with m.If(axis == shapes.features - 1):
                m.next = at_the_end

        with m.FSM():
            with m.State("Idle"):
                m.d.sync += axis.eq(0)
                with m.If(self.store.go):
                    m.next = "Count"
                with m.If(self.give.go):
                    m.next = "Give"
            take_triple("Count", "Axis")
            take_triple("Axis", "Widen")
            with after(m, "Widen", widening.latency):
                spans.write(Cat(axis, self.slot), Cat(widening.low, widening.high, widening.crosses), self.store.kept)
                next_axis("Axis", "Done")
            finish(m, self.store)
            with after(m, "Give", RAM.READ_LATENCY):
                m.d.comb += self.box.valid.eq(1)
                next_axis("Give", "Given")
            with m.State("Given"):
                m.d.comb += assign(self.give, done=1)
                m.next = "Idle"
        return m

    def _widen(self, m: Module, low: Signal, high: Signal, period: Any) -> Pipeline:
        """Stages that follow these registers, and end with the box's `low`, `high` and `crosses`."""
        bits = len(low)
        p = Pipeline(m, "widen", Const(1), low=low, high=high)
        p.ungate()
        p.step(period=period, width=high - low)
        p.step(width=Mux(p.width < 0, p.width + p.period, p.width)[:bits], wraps=p.period != 0)
        p.step(widened=p.width + (p.width[MARGIN_SHIFT:] << 1), margin=p.width[MARGIN_SHIFT:])
        p.step(margin=Mux(p.wraps & (p.widened >= p.period), 0, p.margin))
        p.step(low=p.low - p.margin, high=p.high + p.margin)
        p.step(low_round=p.low + p.period, high_round=p.high - p.period)
        low_end = Mux(p.low < 0, Mux(p.wraps, p.low_round, 0), p.low)
        high_end = Mux(p.wraps, Mux(p.high_round < 0, p.high, p.high_round), Mux(p.high[bits], -1, p.high))
        p.step(low=low_end[:bits], high=high_end[:bits])
        p.step(crosses=p.low > p.high)
        return p
