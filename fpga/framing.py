"""From bytes to checked packets and back. `protocol.py` has the format."""

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from ..rtl.block import Block, Job, Notice, after, assign, finish, job, notice, register
from ..rtl.pipeline import Pipeline
from ..rtl.ram import RAM, MemoryPort, writes
from .protocol import BUFFER_WORDS, CRC_WORDS, ESCAPE, FLAG, FLIP, HEADER

PACKET = job(**dict.fromkeys(HEADER, 16))


class Deframer(Block):
    """Writes a packet's body to a buffer and, if its length and CRC are right, offers it as a job.

    It ignores the line until that job is done.

    It is *listening* from a FLAG on, and *closing* for the clock after the next. A packet is *whole* if it is as long
    as its header says, and *sound* if its CRC is right too.
    """

    i: Notice  # each `byte` from the line
    body: MemoryPort  # writes the body's words, from address 0
    packet: Job  # a sound packet's header
    damaged: Signal  # pulses for a packet that is dropped

    def __init__(self) -> None:
        super().__init__(
            {"i": In(notice(byte=8)), "body": Out(writes(BUFFER_WORDS, 16)), "packet": Out(PACKET), "damaged": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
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
    """Sends the packet of its job.

    `count` is the byte that it is at and `left` the bytes to come: first of header and body, then, while `checking`,
    of the CRC. A *special* byte is one that must be escaped.
    """

    packet: Job  # the header
    address: Signal  # of a word of the body
    word: Signal  # that word, `RAM.READ_LATENCY` clocks later
    o: stream.Interface  # bytes for the line

    def __init__(self) -> None:
        super().__init__(
            {"packet": In(PACKET), "address": Out(range(BUFFER_WORDS)), "word": In(16), "o": Out(stream.Signature(8))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC32_ISO_HDLC(8).create()
        header = Array(getattr(self.packet, name) for name in HEADER)
        count, left = register(range(2 * BUFFER_WORDS), "count"), register(range(2 * BUFFER_WORDS), "left")
        byte, checking = register(8, "byte"), Signal()
        # Both run all the time. The states below wait for them to catch up with `count` and `byte`.
        fetch, check = Pipeline(m, "fetch", Const(1)), Pipeline(m, "check", Const(1))
        fetch.step(address=(count >> 1) - len(HEADER))
        m.d.comb += self.address.eq(fetch.address)
        for _ in range(RAM.READ_LATENCY):
            fetch.step()
        fetch.step(word=Mux(count < 2 * len(HEADER), Value.cast(header[count[1:3]]), self.word))
        check.step(special=(byte == FLAG) | (byte == ESCAPE))
        m.d.comb += crc.data.eq(byte)

        def send(state: str, value: Value | int, following: str) -> None:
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
            with after(m, "Fetch", fetch.latency):
                checked = crc.crc.word_select(count[:2], 8)
                m.d.sync += byte.eq(Mux(checking, checked, fetch.word.word_select(count[0], 8)))
                m.d.sync += left.eq(left - 1)
                m.next = "Choose"
            with after(m, "Choose", check.latency):
                m.d.comb += crc.valid.eq(~checking)
                m.next = "Byte"
                with m.If(check.special):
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
