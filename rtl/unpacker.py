"""From the bytes of a frame to rows of input words."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..reference.capacity import BUNDLE_FEATURES
from .axi import WORD_BITS, axi_stream
from .block import Block, assign, net, register
from .pipeline import Skid


def row_layout(lanes: int, bits: int, user_bits: int, point_lanes: int = 1) -> data.StructLayout:
    """Up to `lanes` features of one point, padded with zeros.

    `end` marks a point's last row, and `last` a frame's. With `last`, `torn` says that the
    frame did not consist of whole points. `user` is the TUSER of the beat that held the row's first word.
    In a bundle, `others` are the points after the first, and `more` has a bit for each that is there.
    """
    others = data.ArrayLayout(data.ArrayLayout(bits, BUNDLE_FEATURES), point_lanes - 1)
    marks = {"more": point_lanes - 1, "end": 1, "last": 1, "torn": 1, "user": user_bits}
    return data.StructLayout({"words": data.ArrayLayout(bits, lanes), "others": others, **marks})


class Unpacker(Block):
    """Regroups beats of `bus_words` words into rows, at up to one beat and one row per clock.

    A word above `bits` bits saturates. Beats are taken only while `open` is high. While `bundled` is,
    each beat is one row of `point_lanes` points.
    """

    def __init__(
        self, *, bus_words: int, lanes: int, bits: int, features: int, user_bits: int, point_lanes: int
    ) -> None:
        self._row = row_layout(lanes, bits, user_bits, point_lanes)
        self._bus_words, self._lanes, self._bits, self._features = bus_words, lanes, bits, features
        super().__init__(
            {
                "i": In(axi_stream(bus_words, user_bits)),
                "o": Out(stream.Signature(self._row)),
                "features": In(range(features + 1)),
                "open": In(1),
                "bundled": In(1),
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
        beats = self._take_beats(m)
        m.submodules.rows = rows = Skid(self._row)
        wiring.connect(m, rows.o, wiring.flipped(self.o))
        if not self._row["more"].width:
            inside = self._regroup(m, beats, rows.i)
        else:
            ring_in, ring_out = beats.signature.create(), stream.Signature(self._row).create()
            m.d.comb += assign(ring_in, valid=beats.valid & ~self.bundled, payload=beats.payload)
            m.d.comb += [
                ring_out.ready.eq(rows.i.ready),
                beats.ready.eq(Mux(self.bundled, rows.i.ready, ring_in.ready)),
            ]
            inside, bundle = self._regroup(m, ring_in, ring_out), self._bundle(m, beats)
            m.d.comb += rows.i.valid.eq(Mux(self.bundled, beats.valid, ring_out.valid))
            m.d.comb += rows.i.payload.eq(Mux(self.bundled, bundle, ring_out.payload))
        m.d.comb += self.holding.eq(beats.valid | inside | rows.o.valid)
        return m

    def _bundle(self, m: Module, beats: Any) -> Any:
        """The beat on offer, as a row."""
        beat, row, torn, size = beats.payload, Signal(self._row), Signal(), BUNDLE_FEATURES * self._bits
        more = Cat(beat.count > words for words in range(BUNDLE_FEATURES, self._bus_words, BUNDLE_FEATURES))
        m.d.comb += assign(row, words=beat.words[:size], others=beat.words[size:], more=more, end=1, last=beat.last)
        m.d.comb += row.torn.eq(torn | beat.torn | beat.count[0] | (beat.count == 0))
        with m.If(beats.valid & beats.ready):
            m.d.sync += torn.eq((torn | beat.torn) & ~beat.last)
        return row

    def _regroup(self, m: Module, beats: Any, rows: Any) -> Any:
        """Cut rows from a ring of beats. Returns whether a frame is in it."""
        bus_words, lanes, bits = self._bus_words, self._lanes, self._bits
        size = 1 << (lanes + 3 * bus_words - 1).bit_length()
        ring = [register(bus_words * bits, f"beat{index}") for index in range(size // bus_words)]
        users = Array(register(beats.payload.user.shape(), f"user{index}") for index in range(len(ring)))
        next_beat, next_word = Signal(range(len(ring))), Signal(range(size))
        surplus = Signal(range(-2 * lanes, size + 1))  # words in the ring beyond those of the next row
        inside, closing, torn = Signal(), Signal(), Signal()  # of a frame; it has had its TLAST; it is bad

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
        moved = rows.valid & rows.ready
        with m.If(~inside | moved):
            m.d.sync += [wanted.eq(following), beyond.eq(left - lanes), end.eq(fits)]

        window = Cat(ring)
        for place in reversed(range(len(next_word))):
            window = net(m, f"window{place}", Mux(next_word[place], window.rotate_right(bits << place), window))
        padded = Cat(Mux(lane < wanted, window.word_select(lane, bits), Const(0, bits)) for lane in range(lanes))
        m.d.comb += rows.valid.eq(inside & (closing | ~short))
        m.d.comb += assign(rows.payload, words=padded, end=end, last=last, torn=torn | short)
        m.d.comb += rows.payload.user.eq(users[next_word[bus_words.bit_length() - 1 :]])

        with m.If(~inside):
            m.d.sync += [surplus.eq(arrived - following), next_word.eq(0)]
        with m.Elif(moved & ~short):
            m.d.sync += [surplus.eq(surplus + arrived - following), next_word.eq(next_word + wanted)]
        with m.Else():
            m.d.sync += surplus.eq(surplus + arrived)
        with m.If(moved & last):
            m.d.sync += Cat(next_beat, inside, closing, torn).eq(0)
        return inside
