"""Carries out a host's packets on a core's buses."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..rtl.axi import WORD_BITS, AxiLite, AxiStream, axi_lite, axi_stream
from ..rtl.block import Block, after, assign, call, finish, register
from ..rtl.ram import RAM
from .beats import Packer, Splitter
from .framing import Deframer, Framer
from .protocol import BUDGET_SHIFT, BUFFER_WORDS, MOST_WORDS, Reply, Request
from .uart import Receiver, Transmitter


class Bridge(Block):
    """Answers each sound packet with one. A repeated sequence number gets the last answer again, and does nothing.

    So the host can always ask again, and it never sends more than the buffer holds.

    `taken` counts the words of the request's body that are used up, and `given` those put in the reply's. `word` is
    the next to take, `RAM.READ_LATENCY` clocks after `taken` moves. A stream request offers a word and looks for a
    label by turns, until its words are all taken, the reply is `full`, or its `budget` of clocks is spent.
    """

    rx: Signal  # the serial line from the host
    tx: Signal  # and to it
    bus: AxiLite  # to the core's registers
    points: AxiStream  # to the core
    labels: AxiStream  # from the core
    records: AxiStream  # from a core that has them
    core_reset: Signal  # pulses when the host asks
    busy: Signal  # a request is being carried out or answered
    damaged: Signal  # pulses for a packet that is dropped

    def __init__(self, bus_words: int, label_words: int, clocks_per_bit: int, records: bool = False) -> None:
        self._bus_words, self._clocks_per_bit = bus_words, clocks_per_bit
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "bus": Out(axi_lite()),
                "points": Out(axi_stream(bus_words)),
                "labels": In(axi_stream(label_words)),
                "core_reset": Out(1, init=1),
                "busy": Out(1),
                "damaged": Out(1),
            }
            | ({"records": In(axi_stream(1))} if records else {})
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._clocks_per_bit)
        m.submodules.transmitter = transmitter = Transmitter(self._clocks_per_bit)
        m.submodules.deframer = deframer = Deframer()
        m.submodules.framer = framer = Framer()
        packer = Packer(self._bus_words)
        m.submodules.packer = ResetInserter(self.core_reset)(packer)
        wiring.connect(m, receiver.o, deframer.i)
        wiring.connect(m, framer.o, transmitter.i)
        wiring.connect(m, packer.o, wiring.flipped(self.points))
        labels = self.labels
        if len(labels.tdata) > WORD_BITS:
            splitter = Splitter(len(labels.tdata) // WORD_BITS)
            m.submodules.splitter = ResetInserter(self.core_reset)(splitter)
            wiring.connect(m, wiring.flipped(labels), splitter.i)
            labels = splitter.o
        request, reply, bus = deframer.packet, framer.packet, self.bus
        m.d.comb += [receiver.line.eq(self.rx), *assign(self, tx=transmitter.line, damaged=deframer.damaged)]
        m.d.sync += [self.busy.eq(request.go | ~transmitter.i.ready), self.core_reset.eq(0)]

        # The request's body is in the lower half, and the reply's in the upper.
        buffer, place = RAM(m, "buffer", WORD_BITS, 2 * BUFFER_WORDS), slice(BUFFER_WORDS.bit_length() - 1)
        taken, given = reply.argument[place], reply.length[place]
        word = buffer.watch(Cat(Mux(reply.go, framer.address, taken), reply.go))
        buffer.written_by(deframer.body)
        m.d.comb += framer.word.eq(word)

        def asked(flag: Request) -> Value:
            return request.flags[flag.bit_length() - 1]

        if "records" in self.signature.members:
            labels = _either(m, asked(Request.RECORDS), self.records, labels)

        def answer_with(value: Value) -> None:
            buffer.write(Cat(given, 1), value)
            m.d.sync += given.eq(given + 1)

        budget = register(WORD_BITS + BUDGET_SHIFT + 1, "budget")  # it ends by going below zero
        repeated, all_taken, final, full = (Signal(name=name) for name in ("repeated", "all_taken", "final", "full"))
        m.d.sync += [repeated.eq(request.sequence == reply.sequence), full.eq(given == MOST_WORDS)]
        m.d.sync += [all_taken.eq(taken == request.length), final.eq(taken + 1 == request.length)]
        m.d.sync += budget.eq(budget - ~budget[-1])
        m.d.comb += assign(bus, awaddr=request.argument, araddr=request.argument, wstrb=-1, bready=1)
        m.d.comb += assign(packer.i.payload, word=word, last=final & asked(Request.LAST))
        for channel in ("aw", "w", "ar"):
            with m.If(getattr(bus, f"{channel}ready")):
                m.d.sync += getattr(bus, f"{channel}valid").eq(0)

        with m.FSM():
            with m.State("Idle"), m.If(request.go):
                m.next = "Reply"
                with m.If(asked(Request.RESET) | ~repeated):
                    m.d.sync += [*assign(reply, sequence=request.sequence, flags=0), taken.eq(0), given.eq(0)]
                    m.d.sync += budget.eq(request.argument << BUDGET_SHIFT)
                    m.next = "Begin"
            with after(m, "Begin", RAM.READ_LATENCY):
                with m.If(asked(Request.RESET)):
                    m.d.sync += self.core_reset.eq(1)
                    m.next = "Reply"
                with m.Elif(asked(Request.WRITE)):
                    m.d.sync += [bus.wdata[:WORD_BITS].eq(word), taken.eq(1)]
                    m.next = "Write"
                with m.Elif(asked(Request.READ)):
                    m.d.sync += bus.arvalid.eq(1)
                    m.next = "Read"
                with m.Else():
                    m.next = "Stream"

            with after(m, "Write", RAM.READ_LATENCY):
                m.d.sync += [bus.wdata[WORD_BITS:].eq(word), *assign(bus, awvalid=1, wvalid=1)]
                m.next = "Written"
            with m.State("Written"), m.If(bus.bvalid):
                m.d.sync += reply.flags.eq(Mux(bus.bresp.any(), Reply.SLVERR, 0))
                m.next = "Reply"
            with m.State("Read"), m.If(bus.rvalid):
                answer_with(bus.rdata[:WORD_BITS])
                m.next = "Read high"
            with m.State("Read high"):
                answer_with(bus.rdata[WORD_BITS:])
                m.d.comb += bus.rready.eq(1)
                m.d.sync += reply.flags.eq(Mux(bus.rresp.any(), Reply.SLVERR, 0))
                m.next = "Reply"

            with after(m, "Stream", RAM.READ_LATENCY):
                m.d.comb += packer.i.valid.eq(~all_taken)
                m.d.sync += taken.eq(taken + (~all_taken & packer.i.ready))
                m.d.sync += labels.tready.eq(asked(Request.COLLECT) & ~full)
                m.next = "Collect"
            with m.State("Collect"):
                m.d.sync += labels.tready.eq(0)
                m.next = "Stream"
                with m.If(budget[-1] | full | (all_taken & ~asked(Request.PATIENT))):
                    m.next = "Reply"
                with m.If(labels.tvalid & labels.tready):
                    answer_with(labels.tdata)
                    with m.If(labels.tlast):
                        m.d.sync += reply.flags.eq(Reply.ENDED)
                        m.next = "Reply"
            with call(m, "Reply", reply):
                m.next = "Done"
            finish(m, request)
        return m


def _either(m: Module, choice: Value, one: AxiStream, other: AxiStream) -> AxiStream:
    """The stream `one` while `choice` is high, and else `other`."""
    chosen: Any = axi_stream(1).create(path=("collected",))
    for source, taken in ((one, choice), (other, ~choice)):
        with m.If(taken):
            m.d.comb += assign(chosen, tvalid=source.tvalid, tdata=source.tdata, tlast=source.tlast)
            m.d.comb += source.tready.eq(chosen.tready)
    return chosen
