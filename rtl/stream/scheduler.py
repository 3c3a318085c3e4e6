"""Decides, as each frame begins, which table labels it and whether the learner takes it."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...reference.capacity import MAX_FRAME_PACKETS
from ..block import Block, assign, net, register
from ..pipeline import Skid
from .shapes import TID, TURN


class Scheduler(Block):
    """Passes rows on, each with its frame's `TURN`. The model is the schedule that `Tracker.follow` is given.

    The `live` bank changes only as a frame's first row passes, so no frame sees two tables. The other, the spare,
    is the learner's from the moment that it takes a frame until it has `finished`.
    """

    LATENCY = Skid.LATENCY

    i: stream.Interface  # rows. Their channel says whether `run` was high as they entered the core
    o: stream.Interface  # each `row`, with its `TID` as its channel, and its `turn`
    frame_packets: Signal  # the TLASTs of a frame
    patient: Signal  # lockstep: a frame waits until the learner is free and the reporter is `quiet`
    quiet: Signal
    room: Signal  # low holds up the rows; the learner's queue is deep enough that this never happens
    running: Signal  # frames that begin now are counted
    restart: Signal  # a pulse, while no counted frame is under way: there is no fit
    offer: Signal  # a pulse: the learner can take a frame
    free: Signal  # from then until it has one
    finished: Signal  # a pulse: the spare bank holds a new fit
    live: Signal
    begins: Signal  # a pulse, a clock after a counted frame's first row has come in

    def __init__(self, row: data.StructLayout, scheduled_row: data.StructLayout) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(row)),
                "o": Out(stream.Signature(data.StructLayout({"row": scheduled_row, "turn": TURN}))),
                "frame_packets": In(range(MAX_FRAME_PACKETS + 1), init=1),
                **dict.fromkeys(("patient", "quiet", "room", "running", "restart", "offer", "finished"), In(1)),
                **dict.fromkeys(("free", "live", "begins"), Out(1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, row = Module(), self.i.payload
        m.submodules.scheduled = scheduled = Skid(self.o.payload.shape())
        wiring.connect(m, scheduled.o, wiring.flipped(self.o))
        in_frame, waiting_fit, has_fit = Signal(name="in_frame"), Signal(name="waiting_fit"), Signal(name="has_fit")
        fits = Signal(TID["fit"].shape, name="fits")

        held_back = ~in_frame & row.channel & self.patient & ~(self.running & self.free & self.quiet)
        passing = net(m, "passing", self.room & ~held_back)
        m.d.comb += [scheduled.i.valid.eq(self.i.valid & passing), self.i.ready.eq(scheduled.i.ready & passing)]
        moving = net(m, "moving", self.i.valid & self.i.ready)

        # A frame's first row decides its turn, and the others repeat it.
        was_counted, was_learnt = register(1, "was_counted"), register(1, "was_learnt")
        counted = net(m, "counted", Mux(in_frame, was_counted, row.channel & self.running))
        learnt = net(m, "learnt", Mux(in_frame, was_learnt, counted & self.free))
        swapping = net(m, "swapping", ~in_frame & counted & waiting_fit)
        is_last_packet = register(1, "is_last_packet")
        last = net(m, "last", row.last & (~counted | is_last_packet))
        self._count_packets(m, is_last_packet, moving & row.last, last, in_frame)

        turn, given = scheduled.i.payload.turn, scheduled.i.payload.row
        m.d.comb += assign(turn, counted=counted, learnt=learnt, first=~in_frame, last=last)
        m.d.comb += assign(turn, swapped=swapping, bank=self.live ^ swapping, has_fit=counted & (has_fit | swapping))
        m.d.comb += assign(given, words=row.words, others=row.others, more=row.more, user=row.user)
        m.d.comb += assign(given, end=1, last=row.last, torn=row.torn & row.last)
        m.d.comb += assign(TID(given.channel), learnt=learnt, fit=Mux(counted, Mux(swapping, fits + 1, fits), 0))

        m.d.sync += self.begins.eq(moving & ~in_frame & counted)
        with m.If(moving):
            m.d.sync += [in_frame.eq(~last), was_counted.eq(counted), was_learnt.eq(learnt)]
        with m.If(moving & swapping):
            m.d.sync += [self.live.eq(~self.live), has_fit.eq(1), waiting_fit.eq(0), fits.eq(fits + 1)]
        with m.If(moving & ~in_frame & learnt):
            m.d.sync += self.free.eq(0)
        with m.If(self.offer):
            m.d.sync += self.free.eq(1)
        with m.If(self.finished):
            m.d.sync += waiting_fit.eq(1)
        with m.If(self.restart):
            m.d.sync += [self.free.eq(0), has_fit.eq(0), waiting_fit.eq(0), fits.eq(0)]
        return m

    def _count_packets(
        self, m: Module, is_last: Signal, packet_ends: Value, frame_ends: Value, in_frame: Value
    ) -> None:
        left = register(len(self.frame_packets), "packets_left")
        with m.If(packet_ends & ~frame_ends):
            m.d.sync += [left.eq(left - 1), is_last.eq(left == 2)]
        with m.Elif(packet_ends | ~in_frame):
            m.d.sync += [left.eq(self.frame_packets), is_last.eq(self.frame_packets == 1)]
