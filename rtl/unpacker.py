"""From the bytes of a frame to rows of input words."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .axi import WORD_BITS, axi_stream
from .block import Block, assign, net, register
from .pipeline import Skid


def row_layout(lanes: int, bits: int, user_bits: int) -> data.StructLayout:
    """Up to `lanes` features of one point, padded with zeros.

    `end` marks a point's last row, and `last` a frame's. With `last`, `torn` says that the
    frame did not consist of whole points. `user` is the TUSER of the beat that held the row's first word.
    """
    return data.StructLayout(
        {"words": data.ArrayLayout(bits, lanes), "end": 1, "last": 1, "torn": 1, "user": user_bits}
    )


class Unpacker(Block):
    """Regroups beats of `bus_words` words into rows, at up to one beat and one row per clock.

    A word above `bits` bits saturates. Beats are taken only while `open` is high.
    """

    def __init__(self, *, bus_words: int, lanes: int, bits: int, features: int, user_bits: int) -> None:
        self._row = row_layout(lanes, bits, user_bits)
        self._bus_words, self._lanes, self._bits, self._features = bus_words, lanes, bits, features
        super().__init__(
            {
                "i": In(axi_stream(bus_words, user_bits)),
                "o": Out(stream.Signature(self._row)),
                "features": In(range(features + 1)),
                "open": In(1),
                "holding": Out(1),
            }
        )

    def _take_beats(self, m: Module) -> Any:
        """A stream of beats with their words saturated and counted."""
        bus_words, bits, keep = self._bus_words, self._bits, self.i.tkeep
        fields = {"words": bus_words * bits, "count": range(bus_words + 1), "last": 1, "torn": 1}
        m.submodules.beats = beats = Skid(fields | {"user": self._row["user"].shape})
        m.d.comb += [beats.i.valid.eq(self.i.tvalid & self.open), self.i.tready.eq(beats.i.ready & self.open)]
        words = [self.i.tdata.word_select(index, WORD_BITS) for index in range(bus_words)]
        saturated = Cat(Mux(word[bits:].any(), 2**bits - 1, word[:bits]) for word in words)
        # TKEEP must mark whole words from the lowest up, and all of them unless the beat is the last.
        kept = keep[::2]
        torn = (kept != keep[1::2]) | (kept & ~Cat(Const(1), kept)).any() | (~self.i.tlast & ~kept[-1])
        m.d.comb += assign(beats.i.payload, words=saturated, last=self.i.tlast, torn=torn)
        m.d.comb += beats.i.payload.user.eq(getattr(self.i, "tuser", 0))
        m.d.comb += beats.i.payload.count.eq(Mux(self.i.tlast, sum(kept), bus_words))
        return beats.o

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus_words, lanes, bits = self._bus_words, self._lanes, self._bits
        size = 1 << (lanes + 3 * bus_words - 1).bit_length()
        beats = self._take_beats(m)
        m.submodules.rows = rows = Skid(self._row)
        wiring.connect(m, rows.o, wiring.flipped(self.o))

        ring = [register(bus_words * bits, f"beat{index}") for index in range(size // bus_words)]
        users = Array(register(beats.payload.user.shape(), f"user{index}") for index in range(len(ring)))
        next_beat, next_word = Signal(range(len(ring))), Signal(range(size))
        surplus = Signal(range(-2 * lanes, size + 1))  # words in the ring beyond those of the next row
        inside, closing, torn = Signal(), Signal(), Signal()  # of a frame; it has had its TLAST; it is bad
        m.d.comb += self.holding.eq(beats.valid | inside | rows.o.valid)

        arriving = beats.valid & beats.ready
        arrived = Mux(arriving, beats.payload.count, 0)
        # `ready` is a clock out of date, so it leaves room for two beats.
        room = surplus <= size - lanes - 2 * bus_words
        m.d.sync += beats.ready.eq(room & ~closing & ~(arriving & beats.payload.last))
        with m.If(arriving):
            m.d.sync += [Array(ring)[next_beat].eq(beats.payload.words), next_beat.eq(next_beat + 1)]
            m.d.sync += users[next_beat].eq(beats.payload.user)
            m.d.sync += [inside.eq(1), closing.eq(beats.payload.last), torn.eq(torn | beats.payload.torn)]

        # How many words the next row takes, and how many its point has left after that.
        wanted, beyond, end = Signal(range(lanes + 1)), Signal.like(self.features), Signal()
        left = Mux(inside & ~end, beyond, self.features)
        fits = Const(1) if self._features <= lanes else left <= lanes
        following = Mux(fits, left, lanes)[: len(wanted)]
        short = surplus[-1]
        last = closing & end & (short | (surplus == 0))
        moved = rows.i.valid & rows.i.ready
        with m.If(~inside | moved):
            m.d.sync += [wanted.eq(following), beyond.eq(left - lanes), end.eq(fits)]

        window = Cat(ring)
        for place in reversed(range(len(next_word))):
            window = net(m, f"window{place}", Mux(next_word[place], window.rotate_right(bits << place), window))
        padded = Cat(Mux(lane < wanted, window.word_select(lane, bits), Const(0, bits)) for lane in range(lanes))
        m.d.comb += rows.i.valid.eq(inside & (closing | ~short))
        m.d.comb += assign(rows.i.payload, words=padded, end=end, last=last, torn=torn | short)
        m.d.comb += rows.i.payload.user.eq(users[next_word[bus_words.bit_length() - 1 :]])

        with m.If(~inside):
            m.d.sync += [surplus.eq(arrived - following), next_word.eq(0)]
        with m.Elif(moved & ~short):
            m.d.sync += [surplus.eq(surplus + arrived - following), next_word.eq(next_word + wanted)]
        with m.Else():
            m.d.sync += surplus.eq(surplus + arrived)
        with m.If(moved & last):
            m.d.sync += Cat(next_beat, inside, closing, torn).eq(0)
        return m
