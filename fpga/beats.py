"""Between the link's single words and a core's wider beats."""

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..rtl.axi import WORD_BITS, AxiStream, axi_stream
from ..rtl.block import Block, assign, register


class Packer(Block):
    """Gathers words into beats."""

    i: stream.Interface  # each `word`, and whether it is the `last` of its frame
    o: AxiStream  # full beats, but for a frame's last

    def __init__(self, bus_words: int) -> None:
        self._bus_words = bus_words
        word = data.StructLayout({"word": WORD_BITS, "last": 1})
        super().__init__({"i": In(stream.Signature(word)), "o": Out(axi_stream(bus_words))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        place, item = Signal(self._bus_words, init=1), self.i.payload  # `place` is one-hot: where the next word goes
        m.d.comb += self.i.ready.eq(~self.o.tvalid)
        with m.If(self.i.valid & self.i.ready):
            for number, chosen in enumerate(place):
                with m.If(chosen):
                    m.d.sync += self.o.tdata.word_select(number, WORD_BITS).eq(item.word)
            m.d.sync += [place.eq(place << 1), self.o.tkeep.eq(Cat(1, 1, self.o.tkeep))]
            m.d.sync += assign(self.o, tvalid=place[-1] | item.last, tlast=item.last)
        with m.If(self.o.tvalid & self.o.tready):
            m.d.sync += [place.eq(1), *assign(self.o, tvalid=0, tkeep=0)]
        return m


class Splitter(Block):
    """Takes beats apart into words."""

    i: AxiStream  # beats, whose kept words are the lowest
    o: AxiStream  # one word to a beat

    def __init__(self, bus_words: int) -> None:
        super().__init__({"i": In(axi_stream(bus_words)), "o": Out(axi_stream(1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        words, last = register(len(self.i.tdata), "words"), register(1, "last")
        kept = Signal(len(words) // WORD_BITS)  # a bit for each word that is still to go
        m.d.comb += [self.i.tready.eq(~kept[0]), *assign(self.o, tvalid=kept[0], tdata=words, tlast=last & ~kept[1])]
        with m.If(self.i.tvalid & self.i.tready):
            m.d.sync += [words.eq(self.i.tdata), kept.eq(self.i.tkeep[:: WORD_BITS // 8]), last.eq(self.i.tlast)]
        with m.Elif(self.o.tready):
            m.d.sync += [words.eq(words >> WORD_BITS), kept.eq(kept >> 1)]
        return m
