"""From bytes to checked packets and back. `protocol.py` has the format."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from ..rtl.block import Block, after, assign, finish, job, notice, register
from ..rtl.ram import writes
from .protocol import BUFFER_WORDS, CRC_WORDS, ESCAPE, FLAG, FLIP, HEADER

PACKET = job(**dict.fromkeys(HEADER, 16))


class Deframer(Block):
    """Writes a packet's body to a buffer and, if its length and CRC are right, offers it as a job.

    It ignores the line until that job is done. `damaged` pulses for a packet that it drops.
    """

    def __init__(self) -> None:
        super().__init__(
            {"i": In(notice(byte=8)), "body": Out(writes(BUFFER_WORDS, 16)), "packet": Out(PACKET), "damaged": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC32_ISO_HDLC(8).create()
        header = Cat(getattr(self.packet, name) for name in HEADER)
        count = Signal(range(4 * BUFFER_WORDS))  # of bytes; it stops beyond the buffer's end
        listening, escaped, closing, whole, sound = (Signal() for _ in range(5))
        m.d.sync += [crc.valid.eq(0), crc.start.eq(0), closing.eq(0), self.body.en.eq(0), self.damaged.eq(0)]
        m.d.sync += whole.eq(count == (self.packet.length + len(HEADER) + CRC_WORDS) << 1)
        m.d.sync += sound.eq(whole & crc.match_detected & ~escaped & ~count[-1])

        with m.If(self.i.valid & ~self.packet.go):
            with m.If(self.i.byte == FLAG):
                m.d.sync += closing.eq(1)
            with m.Elif(self.i.byte == ESCAPE):
                m.d.sync += escaped.eq(1)
            with m.Elif(listening & ~count[-1]):
                m.d.sync += [crc.data.eq(self.i.byte ^ Mux(escaped, FLIP, 0)), crc.valid.eq(1), escaped.eq(0)]
        with m.If(crc.valid):
            m.d.sync += [count.eq(count + 1), self.body.data.eq(Cat(self.body.data[8:], crc.data))]
            m.d.sync += self.body.addr.eq((count >> 1) - len(HEADER))
            with m.If(count < len(header) // 8):
                m.d.sync += header.eq(Cat(header[8:], crc.data))
            with m.Else():
                m.d.sync += self.body.en.eq(count[0])
        with m.If(closing):
            m.d.sync += [self.packet.go.eq(sound), listening.eq(~sound), self.damaged.eq(~sound & count.any())]
            m.d.sync += [count.eq(0), escaped.eq(0), crc.start.eq(1)]
        with m.If(self.packet.done):
            m.d.sync += self.packet.go.eq(0)
        return m


class Framer(Block):
    """Sends the packet of its job. `word` must follow `address` within two clocks."""

    def __init__(self) -> None:
        super().__init__(
            {"packet": In(PACKET), "address": Out(range(BUFFER_WORDS)), "word": In(16), "o": Out(stream.Signature(8))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC32_ISO_HDLC(8).create()
        header = Array(getattr(self.packet, name) for name in HEADER)
        count, left = register(range(2 * BUFFER_WORDS), "count"), register(range(2 * BUFFER_WORDS), "left")
        word, byte, checking, special = register(16, "word"), register(8, "byte"), Signal(), Signal()
        m.d.sync += [self.address.eq((count >> 1) - len(HEADER)), special.eq((byte == FLAG) | (byte == ESCAPE))]
        m.d.sync += word.eq(Mux(count < 2 * len(HEADER), Value.cast(header[count[1:3]]), self.word))
        m.d.comb += crc.data.eq(byte)

        def send(state: str, value: Any, following: str) -> None:
            with m.State(state):
                m.d.comb += assign(self.o, valid=1, payload=value)
                with m.If(self.o.ready):
                    m.next = following

        with m.FSM():
            with m.State("Idle"), m.If(self.packet.go):
                m.d.comb += crc.start.eq(1)
                m.d.sync += [count.eq(0), left.eq((self.packet.length + len(HEADER)) << 1), checking.eq(0)]
                m.next = "Open"
            send("Open", FLAG, "Fetch")
            with after(m, "Fetch", 4):
                checked = crc.crc.word_select(count[:2], 8)
                m.d.sync += [byte.eq(Mux(checking, checked, word.word_select(count[0], 8))), left.eq(left - 1)]
                m.next = "Choose"
            with after(m, "Choose", 1):
                m.d.comb += crc.valid.eq(~checking)
                m.next = "Byte"
                with m.If(special):
                    m.d.sync += byte.eq(byte ^ FLIP)
                    m.next = "Escape"
            send("Escape", ESCAPE, "Byte")
            send("Byte", byte, "Next")
            with m.State("Next"):
                m.d.sync += count.eq(count + 1)
                m.next = "Fetch"
                with m.If((left == 0) & checking):
                    m.next = "Close"
                with m.Elif(left == 0):
                    m.d.sync += [count.eq(0), left.eq(2 * CRC_WORDS), checking.eq(1)]
            send("Close", FLAG, "Done")
            finish(m, self.packet)
        return m
