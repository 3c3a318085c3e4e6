"""What lets labellers that cannot stall feed a stream that can."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Member, Out

from ...reference.capacity import next_power_of_two
from ..axi import axi_stream
from ..block import Block, Fields, Job, assign, finish, job, net, register, select
from ..bundles import keep_of, label_words, present_in, unlabelled
from ..pipeline import Skid
from ..ram import queue
from .ports import Labeller, Labels, label_notice

_ROUND_TRIP = 8  # more than the clocks from a label's arrival, by way of the memory, to its credit's return


class OutputQueue(Block):
    """Passes rows to a labeller, and makes beats of its labels.

    A point takes a `credit` as it goes in, and gives it back as its label leaves. There are as many credits as the
    queue has room, so it cannot overflow. The point's `sideband` (TLAST, TUSER, TID and which lanes count) does not go
    through the labeller: it waits in a queue of its own, and meets the label here. A label that finds none
    waiting bypasses the memory, and leaves `LATENCY` clocks later.
    """

    LATENCY = Skid.LATENCY

    i: stream.Interface  # rows, from the unpacker
    usable: Signal  # with a point's last row: low makes its label −1
    o: stream.Interface  # the same rows in the same clock, to the labeller
    labels: Labels  # from the labeller
    beats: Fields  # AXI4-Stream, with a beat for each point or bundle
    beat_torn: Signal  # whether the beat on offer ends with a torn point, whose label is −1
    beat_usable: Signal  # whether it was labelled by a whole table

    def __init__(self, row: data.StructLayout, label_bits: int, under_way: int, **own_ports: Member) -> None:
        self._row, self._lanes = row, 1 + row["more"].width
        self.depth = next_power_of_two(under_way + _ROUND_TRIP)
        super().__init__(
            {
                "i": In(stream.Signature(row)),
                "usable": In(1),
                "o": Out(stream.Signature(row)),
                "labels": In(label_notice(label_bits, self._lanes)),
                "beats": Out(axi_stream(self._lanes, row["user"].width, row["channel"].width)),
                "beat_torn": Out(1),
                "beat_usable": Out(1),
                **own_ports,
            }
        )

    def serve(self, m: Module, *labellers: Labeller, chosen: Value | int = 0) -> None:
        """Join labellers that take turns. `chosen` indexes them, and may change only while the queue is empty."""
        row, turns = self.o.payload, [Value.cast(chosen) == index for index in range(len(labellers))]
        for labeller, turn in zip(labellers, turns, strict=True):
            m.d.comb += labeller.rows.valid.eq(self.o.valid & turn)
            m.d.comb += assign(labeller.rows.payload, words=row.words, others=row.others, end=row.end)
        m.d.comb += self.o.ready.eq(select(turns, [labeller.rows.ready for labeller in labellers]))
        for labeller, turn in zip(labellers, turns, strict=True):
            with m.If(turn):
                m.d.comb += assign(self.labels, valid=labeller.labels.valid, outliers=labeller.labels.outliers)
                m.d.comb += [
                    to.eq(label) for to, label in zip(self.labels.labels, labeller.labels.labels, strict=False)
                ]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._build(m, Const(1))
        return m

    def _build(self, m: Module, admitting: Value) -> None:
        held, returned = Signal(range(self.depth + 1)), Signal()  # credits: those out, and one on its way back
        passing = net(m, "passing", admitting & ~held[-1])
        m.d.comb += assign(self.o, valid=self.i.valid & passing, payload=self.i.payload)
        m.d.comb += self.i.ready.eq(self.o.ready & passing)
        entering = net(m, "entering", self.i.valid & self.i.ready & self.i.payload.end)
        m.d.sync += [held.eq(held + entering - returned), returned.eq(self.beats.tvalid & self.beats.tready)]
        self._give_beats(m, self._queue_sideband(m, entering))

    def _queue_sideband(self, m: Module, entering: Value) -> stream.Interface:
        row = self.i.payload
        fields = {name: self._row[name].shape for name in ("more", "last", "torn", "user", "channel")}
        item = Signal(data.StructLayout(fields | {"usable": 1}), name="sideband")
        m.d.comb += assign(item, **{name: row[name] for name in fields}, usable=self.usable)
        if not self._row["channel"].width:  # then `torn` tells of the whole frame, and counts only at its end
            m.d.comb += item.torn.eq(row.torn & row.last)
        # A label has the TUSER of its point's first row.
        begun, first_user = Signal(), register(len(row.user), "first_user")
        with m.If(begun):
            m.d.comb += item.user.eq(first_user)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [begun.eq(~row.end), first_user.eq(item.user)]
        sideband = stream.Signature(item.shape()).create(path=("sideband",))
        queue(m, entering, item, self.depth, sideband, "sideband")
        return sideband

    def _give_beats(self, m: Module, sideband: stream.Interface) -> None:
        found = data.StructLayout({"labels": self.labels.labels.shape(), "outliers": self._lanes})
        m.submodules.output = output = Skid({"found": found, "sideband": sideband.payload.shape()}, steady=True)
        arriving, stored = (
            Cat(self.labels.labels, self.labels.outliers),
            stream.Signature(found).create(path=("stored",)),
        )
        waiting = Signal(range(self.depth + 1))  # labels in the memory, or on their way through it
        bypassing = net(m, "bypassing", waiting == 0)

        offered = Mux(bypassing, self.labels.valid, stored.valid)
        m.d.comb += output.i.valid.eq(offered & sideband.valid)
        m.d.comb += assign(output.i.payload, found=Mux(bypassing, arriving, stored.payload), sideband=sideband.payload)
        m.d.comb += [sideband.ready.eq(offered & output.i.ready), stored.ready.eq(sideband.valid & output.i.ready)]
        storing = net(m, "storing", self.labels.valid & ~(bypassing & stored.ready))
        queue(m, storing, arriving, self.depth, stored, "labels")
        m.d.sync += waiting.eq(waiting + storing - (stored.valid & stored.ready))

        found, side = output.o.payload.found, output.o.payload.sideband
        present = present_in(side)
        # Absent lanes are filled too, since their labels come from words that are undefined.
        void = unlabelled(present, side.usable, side.torn) | found.outliers | ~present
        m.d.comb += assign(self.beats, tvalid=output.o.valid, tlast=side.last, tkeep=keep_of(present))
        m.d.comb += [self.beats.tdata.eq(label_words(found.labels, void)), output.o.ready.eq(self.beats.tready)]
        for port, value in {"tuser": side.user, "tid": side.channel}.items():
            if len(value):
                m.d.comb += getattr(self.beats, port).eq(value)
        m.d.comb += assign(self, beat_torn=side.torn, beat_usable=side.usable)


class FrameJob(OutputQueue):
    """The output queue of a core that runs jobs: it takes one frame for each job, and no row otherwise."""

    job: Job  # done once the frame's last label has left
    torn: Signal  # whether that frame was torn

    def __init__(self, row: data.StructLayout, label_bits: int, under_way: int) -> None:
        super().__init__(row, label_bits, under_way, job=In(job()), torn=Out(1))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        admitting, finished = Signal(), Signal()
        self._build(m, admitting)
        with m.If(self.i.valid & self.i.ready & self.i.payload.last):
            m.d.sync += [admitting.eq(0), self.torn.eq(self.i.payload.torn)]
        m.d.sync += finished.eq(self.beats.tvalid & self.beats.tready & self.beats.tlast)
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += admitting.eq(1)
                m.next = "Label"
            with m.State("Label"), m.If(finished):
                m.next = "Done"
            finish(m, self.job)
        return m
