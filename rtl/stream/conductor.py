"""The course of a stream, as its learner sees it."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib.wiring import In, Out

from ...reference.fading import MEMORY_BITS
from ...reference.status import Status
from ..axi import AxiStream, axi_stream
from ..block import Block, Job, Notice, after, assign, call, job, notice, register
from ..register_file import SETTLING_CLOCKS
from .shapes import Shapes

_ROUND_TRIP = 2  # clocks that `start` and `loading` spend in registers, to and from the job core


class Conductor(Block):
    """The job core's host. The model is `Tracker._learn`.

    Over and over, it starts a fit, offers the learner to the scheduler, and makes of the result a table and a roster
    in the spare bank. The job core tells how a fit ended in the header of its records.
    """

    run: Signal  # the register
    running: Signal  # to the scheduler, as are the next three
    restart: Signal
    offer: Signal
    finished: Signal
    free: Signal  # from the scheduler
    spare_in_use: Signal  # the reporter still needs the spare bank's roster
    in_use: Signal  # a counted frame or its records are under way
    stopped: Signal  # the settings can change
    heard: Notice  # the last point of the frame that is learnt from has had its identity. Was it `alone`?

    start: Signal  # to the job core: a pulse
    busy: Signal  # from the job core
    loading: Signal  # its TREADY
    aborting: Signal  # a pulse: send it a beat with no word, to end a fit that will get no frame
    packet: AxiStream  # its records. Those of a usable fit are left for `follow`
    remembers: Signal  # its next fit can start from the counts of its last
    turn: Signal  # its fits so far

    wipe: Job  # of the tracks
    follow: Job  # likewise, but for the `bank`
    doubted: Signal  # with `follow.done`: the tracks have dropped the fit
    copy: Job
    status: Signal  # of the latest fit
    failed: Signal  # a pulse: it gave no table

    def __init__(self, shapes: Shapes) -> None:
        inputs = ("run", "free", "spare_in_use", "in_use", "busy", "loading", "doubted")
        outputs = ("running", "restart", "offer", "finished", "stopped", "start", "aborting", "remembers", "failed")
        super().__init__(
            {
                **dict.fromkeys(inputs, In(1)),
                **dict.fromkeys(outputs, Out(1)),
                "heard": In(notice(alone=1)),
                "packet": In(axi_stream(1)),
                "turn": Out(MEMORY_BITS),
                "wipe": Out(job()),
                "follow": Out(job(usable=1, clusters=range(shapes.table.clusters + 1))),
                "copy": Out(job()),
                "status": Out(range(max(Status) + 1), init=int(Status.NOT_FITTED)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, packet, follow = Module(), self.packet, self.follow
        heard, alone, records_follow = (register(1, name) for name in ("heard", "alone", "records_follow"))
        aborted, fitted = register(1, "aborted"), register(1, "fitted")
        m.d.sync += assign(self, offer=0, finished=0, start=0, aborting=0, failed=0)
        m.d.sync += fitted.eq(Cat(self.status == status for status in Status if status.fitted).any())
        with m.If(self.heard.valid):
            m.d.sync += [heard.eq(1), alone.eq(self.heard.alone)]
        with m.If(~self.run):
            m.d.sync += self.running.eq(0)

        with m.FSM() as fsm:
            with m.State("Stopped"), m.If(self.run):
                m.d.comb += self.restart.eq(1)
                m.d.sync += assign(self, running=1, remembers=0, turn=0, status=Status.NOT_FITTED)
                m.next = "Wipe"
            with call(m, "Wipe", self.wipe):
                m.next = "Start"
            with m.State("Start"):
                with m.If(~self.running):
                    m.next = "Stopping"
                with m.Elif(~self.busy):
                    m.d.sync += [self.start.eq(1), heard.eq(0), aborted.eq(0)]
                    m.next = "Set up"
            with after(m, "Set up", SETTLING_CLOCKS + _ROUND_TRIP), m.If(self.loading):
                m.d.sync += self.offer.eq(1)
                m.next = "Offer"
            with after(m, "Offer", 1):
                with m.If(~self.free):
                    m.next = "Status"
                with m.Elif(~self.running):
                    m.next = "Abort"
            with m.State("Abort"):
                m.d.sync += [self.aborting.eq(1), heard.eq(1), aborted.eq(1)]
                m.next = "Status"

            for state, following in (("Status", "Features"), ("Features", "Clusters"), ("Clusters", "Wait")):
                with m.State(state):
                    m.d.comb += packet.tready.eq(1)
                    with m.If(packet.tvalid):
                        m.d.sync += [follow.clusters.eq(packet.tdata), records_follow.eq(~packet.tlast)]
                        if state == "Status":
                            with m.If(~aborted):
                                m.d.sync += self.status.eq(packet.tdata)
                        m.next = following
            with m.State("Wait"), m.If(heard & ~self.spare_in_use & ~self.busy):
                m.d.sync += follow.usable.eq(fitted & ~alone & ~aborted)
                m.d.sync += assign(self, remembers=fitted, turn=self.turn + 1)
                m.next = "Follow"
            with call(m, "Follow", follow):
                is_kept = follow.usable & ~self.doubted
                m.d.sync += self.failed.eq(~is_kept & ~aborted)
                m.next = "Start"
                with m.If(is_kept):
                    m.next = "Rest"
                with m.Elif(records_follow):
                    m.next = "Discard"
            with m.State("Discard"):
                m.d.comb += packet.tready.eq(1)
                with m.If(packet.tvalid & packet.tlast):
                    m.next = "Start"
            with m.State("Rest"), m.If(~self.busy):
                m.next = "Copy"
            with call(m, "Copy", self.copy):
                m.d.sync += self.finished.eq(1)
                m.next = "Start"
            with m.State("Stopping"), m.If(~self.in_use):
                m.next = "Stopped"
        m.d.comb += self.stopped.eq(fsm.ongoing("Stopped") & ~self.run)
        return m
