"""Bytes on a serial line: eight data bits, no parity, one stop bit."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from ..rtl.block import Block, Notice, notice

_BITS = 10  # with start and stop


class Receiver(Block):
    """Gives each byte in the middle of its stop bit."""

    line: Signal  # the pin, which need not be synchronous
    o: Notice  # each `byte` whose stop bit was high

    def __init__(self, clocks_per_bit: int) -> None:
        self._period = clocks_per_bit
        super().__init__({"line": In(1, init=1), "o": Out(notice(byte=8))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # `timer` counts down to the middle of a bit, and `left` the bits still to be sampled.
        level, timer, left = Signal(init=1), Signal(range(self._period)), Signal(range(_BITS + 1))
        m.submodules.synchroniser = FFSynchronizer(self.line, level, init=1, reset_less=False)
        m.d.sync += self.o.valid.eq(0)
        with m.If(left == 0):
            m.d.sync += timer.eq(self._period // 2 - 1)
            with m.If(~level):
                m.d.sync += left.eq(_BITS)
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [timer.eq(self._period - 1), left.eq(left - 1)]
            with m.If((left == _BITS) & level):  # a glitch, not a start bit
                m.d.sync += left.eq(0)
            with m.Elif(left == 1):
                m.d.sync += self.o.valid.eq(level)
            with m.Else():
                m.d.sync += self.o.byte.eq(Cat(self.o.byte[1:], level))
        return m


class Transmitter(Block):
    """Sends a byte, lowest bit first, and is ready for the next when its stop bit has ended."""

    i: stream.Interface  # bytes
    line: Signal  # the pin

    def __init__(self, clocks_per_bit: int) -> None:
        self._period = clocks_per_bit
        super().__init__({"i": In(stream.Signature(8)), "line": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        timer, bits = Signal(range(self._period)), Signal(_BITS)  # a one marks the end of those to come
        m.d.comb += self.i.ready.eq(bits == 0)
        with m.If(bits == 0):
            with m.If(self.i.valid):
                m.d.sync += [
                    Cat(self.line, bits).eq(Cat(Const(0), self.i.payload, Const(0b11))),
                    timer.eq(self._period - 1),
                ]
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Else():
            m.d.sync += [Cat(self.line, bits).eq(bits), timer.eq(self._period - 1)]
        return m
