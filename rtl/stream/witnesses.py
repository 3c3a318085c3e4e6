"""Keeps a few of each track's points, from a frame that is being learnt from. The model is `Tracks.hear`."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ...reference.stream.identities import HEARD_BITS, WITNESSES
from ..block import Block, Job, Notice, job, lowest, notice, select
from ..pipeline import Pipeline
from ..ram import RAM
from .shapes import Shapes

_PLACE_BITS = (WITNESSES - 1).bit_length()


class Witnesses(Block):
    """Counts each track's points, at one per clock, and stores each at the `witness_place` of that count."""

    point: Notice  # its `slot` and its `words`
    take: Job  # after the frame: give the count of this `slot`, and make it 0
    heard: Signal  # that count, from `take.done` on
    place: Signal  # selects one of the witnesses of `take.slot`
    words: data.View  # that witness, `RAM.READ_LATENCY` clocks later

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "point": In(notice(slot=shapes.slot_bits, words=shapes.words)),
                "take": In(job(slot=shapes.slot_bits)),
                "heard": Out(HEARD_BITS),
                "place": In(_PLACE_BITS),
                "words": Out(shapes.words),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, shapes = Module(), self._shapes
        taking, asked = Signal(name="taking"), Signal(name="asked")
        m.d.sync += [taking.eq(self.take.go & ~asked), asked.eq(self.take.go & ~self.take.done)]

        p = Pipeline(m, "hear", self.point.valid | taking)
        p.ungate()
        p.step(slot=Mux(taking, self.take.slot, self.point.slot), words=self.point.words, takes=taking)
        counts = RAM(m, "counts", HEARD_BITS, shapes.capacity.tracks)
        counts.update(p, p.slot, lambda count: Mux(p.takes, 0, Mux(count.all(), count, count + 1)))
        p.only("slot", "words", "takes", "old")

        # The place is the count's lowest bit of exponent, above the two bits that follow its leading one.
        exponents = range(HEARD_BITS - 1, _PLACE_BITS - 1, -1)
        p.step(leading=lowest(Cat(p.old[exponent] for exponent in exponents)), is_early=p.old < WITNESSES)
        places = [Cat(p.old[exponent - 2 : exponent], Const(exponent % 2, 1)) for exponent in exponents]
        p.step(place=select([p.is_early, *p.leading], [p.old[:_PLACE_BITS], *places]))

        witnesses = RAM(m, "witnesses", shapes.words, shapes.capacity.tracks * WITNESSES)
        witnesses.write(Cat(p.place, p.slot), p.words, when=p.valid & ~p.takes)
        m.d.comb += self.words.eq(witnesses.watch(Cat(self.place, self.take.slot)))
        m.d.sync += self.take.done.eq(p.valid & p.takes)
        with m.If(p.valid):
            m.d.sync += self.heard.eq(p.old)
        return m
