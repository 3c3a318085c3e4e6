"""From the beats of a frame to rows of input words."""

from collections.abc import Iterable
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..reference.capacity import BUNDLE_FEATURES
from .axi import WORD_BITS, AxiStream, axi_stream
from .block import Block, assign, select
from .pipeline import Skid
from .row_makers import AlignedRows, BundledRows, DenseRows, RowMaker, piece_words


def row_layout(lanes: int, bits: int, user_bits: int, point_lanes: int = 1, channel_bits: int = 0) -> data.StructLayout:
    """Up to `lanes` features of one point, padded with zeros.

    `end` marks a point's last row, and `last` a frame's. With `last`, `torn` says that the frame did not consist
    of whole points; but with channels, aligned or bundled points each tell of themselves, with `end`.
    `user` and `channel` are the TUSER and TID of the beat that held the row's first word.
    In a bundle, `others` are the points after the first, and `more` has a bit for each that is there.
    """
    others = data.ArrayLayout(data.ArrayLayout(bits, BUNDLE_FEATURES), point_lanes - 1)
    sideband = {"more": point_lanes - 1, "end": 1, "last": 1, "torn": 1, "user": user_bits, "channel": channel_bits}
    return data.StructLayout({"words": data.ArrayLayout(bits, lanes), "others": others, **sideband})


class RowCursor:
    """Builds into `m` a count of which of its point's rows the stream `rows` has on offer."""

    def __init__(self, m: Module, rows: stream.Interface, features: int) -> None:
        self._lanes = len(rows.payload.words)
        self.row = Signal(range(-(-features // self._lanes)), name="row")
        with m.If(rows.valid & rows.ready):
            m.d.sync += self.row.eq(Mux(rows.payload.end, 0, self.row + 1))

    def choose(self, per_feature: Iterable[Value]) -> list[Value]:
        """For each lane that has any, the value of the feature that it now holds; 0 for one beyond the list."""
        values = list(per_feature)
        of_lanes = [values[lane :: self._lanes] for lane in range(min(self._lanes, len(values)))]
        return [select([self.row == row for row in range(len(column))], column) for column in of_lanes]


def beat_layout(bus_words: int, bits: int, user_bits: int, channel_bits: int) -> data.StructLayout:
    """A beat, with its words saturated. `kept` has a bit for each word that TKEEP marks whole.

    `count` and `torn` are for dense frames: the words that the beat adds, and whether its TKEEP breaks their rule.
    """
    sideband = {"count": range(bus_words + 1), "last": 1, "torn": 1, "user": user_bits, "channel": channel_bits}
    return data.StructLayout({"words": bus_words * bits, "kept": bus_words, **sideband})


class Unpacker(Block):
    """Regroups beats of `bus_words` words into rows, at up to one beat and one row per clock.

    A word above `bits` bits saturates. Unless `dense`, it has no ring, and takes all frames as aligned or bundled.
    """

    LATENCY = 2  # clocks from a beat to the row that it completes, unless that passes through the ring

    i: AxiStream  # frames
    o: stream.Interface  # rows
    features: Signal  # words per point; like `aligned` and `bundled`, it changes only while no frame is near
    aligned: Signal  # each point starts a beat
    bundled: Signal  # each beat is one row of `point_lanes` points
    open: Signal  # beats may be taken
    holding: Signal  # it has taken words that have not left

    def __init__(
        self,
        *,
        bus_words: int,
        lanes: int,
        bits: int,
        features: int,
        user_bits: int,
        point_lanes: int,
        channel_bits: int = 0,
        dense: bool = True,
    ) -> None:
        self._row = row_layout(lanes, bits, user_bits, point_lanes, channel_bits)
        self._beat = beat_layout(bus_words, bits, user_bits, channel_bits)
        self._bus_words, self._lanes, self._bits, self._features = bus_words, lanes, bits, features
        self._has_ring, self._has_bundles = dense and bus_words > 1, point_lanes > 1
        super().__init__(
            {
                "i": In(axi_stream(bus_words, user_bits, channel_bits)),
                "o": Out(stream.Signature(self._row)),
                "features": In(range(features + 1)),
                "aligned": In(1),
                "bundled": In(1),
                "open": In(1),
                "holding": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        beats = self._take_beats(m)
        m.submodules.rows = rows = Skid(self._row)
        wiring.connect(m, rows.o, wiring.flipped(self.o))
        makers: list[RowMaker] = []
        choices = self._choose_maker(m)
        for name, (kind, chosen) in choices.items():
            m.submodules[name] = maker = kind(self._beat, self._row, self._features)
            m.d.comb += assign(maker.i, valid=beats.valid & chosen, payload=beats.payload)
            m.d.comb += [maker.features.eq(self.features), maker.o.ready.eq(rows.i.ready)]
            makers.append(maker)
        chosen = [chosen for _, chosen in choices.values()]
        m.d.comb += beats.ready.eq(select(chosen, [maker.i.ready for maker in makers]))
        m.d.comb += rows.i.valid.eq(Cat(maker.o.valid for maker in makers).any())
        m.d.comb += rows.i.payload.eq(select(chosen, [Value.cast(maker.o.payload) for maker in makers]))
        m.d.comb += self.holding.eq(Cat(beats.valid, rows.o.valid, *(maker.holding for maker in makers)).any())
        return m

    def _choose_maker(self, m: Module) -> dict[str, tuple[type[RowMaker], Value]]:
        """The row makers that this unpacker has, each with when it is in use."""
        bundled, dense = self.bundled if self._has_bundles else Const(0), Const(0)
        if self._has_ring:
            # Points that fill their beats are aligned anyway. They stay with the ring only where it is faster.
            piece = piece_words(self._bus_words, self._lanes, self._features)
            fills_beats = (self.features & (self._bus_words - 1)) == 0
            dense = Signal(name="dense")
            m.d.sync += dense.eq(
                ~(bundled | self.aligned | (fills_beats & (piece >= min(self._bus_words, self._lanes))))
            )
        makers: dict[str, tuple[type[RowMaker], Value]] = {"aligned": (AlignedRows, ~(bundled | dense))}
        if self._has_ring:
            makers["dense"] = DenseRows, dense
        if self._has_bundles:
            makers["bundled"] = BundledRows, bundled
        return makers

    def _take_beats(self, m: Module) -> stream.Interface:
        bus_words, bits, keep = self._bus_words, self._bits, self.i.tkeep
        m.submodules.beats = beats = Skid(self._beat)
        m.d.comb += [beats.i.valid.eq(self.i.tvalid & self.open), self.i.tready.eq(beats.i.ready & self.open)]
        words = [self.i.tdata.word_select(index, WORD_BITS) for index in range(bus_words)]
        saturated = Cat(Mux(word[bits:].any(), 2**bits - 1, word[:bits]) for word in words)
        # In a dense frame, TKEEP must mark whole words from the lowest up, and all of them unless the beat is the last.
        lows, highs = keep[::2], keep[1::2]
        torn = (lows != highs) | (lows & ~Cat(Const(1), lows)).any() | (~self.i.tlast & ~lows[-1])
        beat = beats.i.payload
        m.d.comb += assign(beat, words=saturated, kept=lows & highs, last=self.i.tlast, torn=torn)
        m.d.comb += assign(beat, user=getattr(self.i, "tuser", 0), channel=getattr(self.i, "tid", 0))
        m.d.comb += beat.count.eq(Mux(self.i.tlast, sum(lows), bus_words))
        return beats.o
