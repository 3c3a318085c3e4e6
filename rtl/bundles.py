"""Several points per clock: rows that hold a bundle of points, and beats that hold their labels."""

from collections.abc import Iterable
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from .axi import WORD_BITS, AxiStream, axi_stream
from .block import Block, assign, register
from .pipeline import Skid


def points_of(row: data.View) -> list[list[Value]]:
    """The words of each lane's point. Lanes after the first have two."""
    return [list(row.words), *map(list, row.others)]


def present_in(row: data.View) -> Value:
    """A bit for each lane that holds a point. Those are the lowest lanes."""
    return Cat(Const(1), row.more)


def highest(present: Value) -> Value:
    """Only the bit of the last lane that holds a point."""
    return present & ~(present >> 1)


def unlabelled(present: Value, usable: ValueLike, torn: ValueLike) -> Value:
    """The lanes whose label is −1: all unless `usable`, and that of the last point if it is `torn`."""
    return Mux(usable, Mux(torn, highest(present), 0), -1)[: len(present)]


def label_words(labels: Iterable[Value], void: Value) -> Value:
    """TDATA for a beat of labels, with −1 in each lane that is `void`."""
    return Cat((Mux(void[lane], -1, label) | Const(0, WORD_BITS))[:WORD_BITS] for lane, label in enumerate(labels))


def keep_of(present: Value) -> Value:
    """TKEEP for a beat of labels."""
    return Cat(bit.replicate(WORD_BITS // 8) for bit in present)


class Gatherer(Block):
    """Fills every beat but a frame's last. Unless `bundled`, each beat that comes holds one label.

    A frame's last beat is taken only once it has left, so that its job ends no earlier.
    """

    i: AxiStream  # a beat for each point or bundle
    o: AxiStream  # full beats
    bundled: Signal  # the beats that come are full already

    def __init__(self, lanes: int) -> None:
        self._lanes = lanes
        super().__init__({"i": In(axi_stream(lanes)), "o": Out(axi_stream(lanes)), "bundled": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes, i, o = range(self._lanes), self.i, self.o
        m.submodules.beats = beats = Skid({"data": len(i.tdata), "present": len(lanes), "last": 1}, steady=True)
        earlier = [register(WORD_BITS, f"earlier{lane}") for lane in lanes]
        # `filled` marks the lanes up to the next label's. `closing`: the last beat is inside. `gone`: it has left.
        filled, closing, gone = Signal(len(lanes), init=1), Signal(), Signal()
        place, present = highest(filled), Mux(self.bundled, i.tkeep[:: WORD_BITS // 8], filled)
        single = [Mux(place[lane], i.tdata[:WORD_BITS], earlier[lane]) for lane in lanes]
        words = [Mux(self.bundled, i.tdata.word_select(lane, WORD_BITS), single[lane]) for lane in lanes]
        offered, complete = i.tvalid & ~closing, self.bundled | filled[-1] | i.tlast
        m.d.comb += [beats.i.valid.eq(offered & complete), i.tready.eq(Mux(i.tlast, gone, beats.i.ready))]
        kept = Cat(Mux(present[lane], words[lane], 0) for lane in lanes)
        m.d.comb += assign(beats.i.payload, data=kept, present=present, last=i.tlast)
        with m.If(offered & beats.i.ready):
            m.d.sync += [Cat(earlier).eq(Cat(single)), filled.eq(Mux(complete, 1, Cat(1, filled))), closing.eq(i.tlast)]
        m.d.sync += gone.eq(o.tvalid & o.tready & o.tlast)
        with m.If(gone):
            m.d.sync += closing.eq(0)

        beat = beats.o.payload
        m.d.comb += assign(o, tvalid=beats.o.valid, tdata=beat.data, tkeep=keep_of(beat.present), tlast=beat.last)
        m.d.comb += beats.o.ready.eq(o.tready)
        return m
