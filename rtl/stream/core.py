"""A core that labels every frame at once, and learns from those that find its learner free."""

from dataclasses import replace
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring

from ...reference.stream.identities import IDENTITY_BITS
from ..axi import WORD_BITS
from ..block import Notice, assign, register, relay_job, select
from ..bundles import points_of, present_in, unlabelled
from ..common_registers import Event
from ..core import Core, hosted, keep_events
from ..front_end import FrontEnd
from ..labellers.kinds import KINDS
from ..labellers.output_queue import OutputQueue
from ..labellers.ports import Labeller
from ..pipeline import Skid
from ..ram import RAM
from ..register_file import RegisterFile
from ..registers import Access, signature_of
from ..reporter import ROSTER_ENTRY, Reporter
from ..unpacker import Unpacker
from .conductor import Conductor
from .copier import Copier
from .feed import Feed
from .identifier import Identifier
from .registers import Values, register_table
from .scheduler import Scheduler
from .shapes import TID, Shapes
from .thinner import Thinner
from .tracks import Tracks


class StreamCore(Core):
    """The model is `reference.Tracker`. With `settings`, those are the registers' values after a reset.

    s_axis ─► unpacker ─► front end ─► scheduler ─► labeller ─► identifier ─► output queue ─► m_axis
                                           │           ▲          ▲     │ └─► reporter ─► m_axis_records
                                     thinner, feed     │          │     │
                                           ▼           │          │     ▼
                           conductor ─► job core ─► copier        tracks

    These lie all over the device, so whatever passes between the conductor, the job core, the copier and the tracks
    goes through a register.
    """

    def __init__(self, shapes: Shapes, settings: Values | None = None) -> None:
        self._shapes, built_in = shapes, settings or {}
        registers = [replace(entry, reset=built_in.get(entry.name, entry.reset)) for entry in register_table(shapes)]
        super().__init__(shapes.capacity, registers, schedule_bits=TID.size)

    def elaborate(self, platform: Any) -> Module:
        self._m = m = Module()
        shapes = self._shapes
        m.submodules.registers = self._registers = registers = RegisterFile(self.registers)
        m.submodules.scheduler = self._scheduler = scheduler = Scheduler(shapes.row(1), shapes.row(TID.size))
        m.submodules.conductor = self._conductor = Conductor(shapes)
        m.submodules.tracks = self._tracks = Tracks(shapes)
        m.submodules.reporter = self._reporter = Reporter(shapes.reporter)
        m.submodules.copier = self._copier = Copier(shapes.table)
        m.submodules.thinner = self._thinner = Thinner(shapes.capacity.point_lanes)
        m.submodules.feed = self._feed = Feed(shapes)
        wiring.connect(m, wiring.flipped(self.s_axi), registers.bus)
        m.d.comb += assign(registers.table, done=registers.table.go, refused=1)

        wiring.connect(m, self._take_rows(), scheduler.i)
        lanes = self._label()
        self._teach()
        self._host_job_core()
        self._follow(lanes)
        self._report(lanes)
        self._conduct()
        return m

    def _take_rows(self) -> stream.Interface:
        """Rows of words. Each one's channel is `run`, as it was when the row entered, and so before it was scaled."""
        m, capacity, beats, settings = self._m, self.capacity, self.s_axis, self._registers.settings
        m.submodules.unpacker = unpacker = Unpacker(
            bus_words=capacity.bus_words,
            lanes=capacity.features,
            bits=WORD_BITS if capacity.front_end else capacity.input_bits,
            features=capacity.features,
            user_bits=1 + capacity.user_bits,
            point_lanes=capacity.point_lanes,
            dense=False,
        )
        m.d.comb += assign(unpacker, features=capacity.features, bundled=1, open=1)
        m.d.comb += assign(unpacker.i, **{name: getattr(beats, name) for name in ("tdata", "tkeep", "tlast", "tvalid")})
        m.d.comb += unpacker.i.tuser.eq(Cat(settings.run, getattr(beats, "tuser", Const(0, 0))))
        m.d.comb += beats.tready.eq(unpacker.i.tready)

        if capacity.front_end:
            front = FrontEnd(capacity, capacity.features, signature_of(self.registers, Access.SETTING), channel_bits=1)
            m.submodules.front_end = front
            wiring.connect(m, settings, front.settings)
            m.d.comb += self._registers.readings.saturated.eq(front.saturated)
            unscaled, rows = front.i, front.o
        else:
            unscaled = rows = stream.Signature(self._shapes.row(1)).create(path=("rows",))
        row = unpacker.o.payload
        m.d.comb += assign(unscaled.payload, words=row.words, others=row.others, more=row.more, end=row.end)
        m.d.comb += assign(unscaled.payload, last=row.last, torn=row.torn, channel=row.user[0], user=row.user[1:])
        m.d.comb += [unscaled.valid.eq(unpacker.o.valid), unpacker.o.ready.eq(unscaled.ready)]
        return rows

    def _label(self) -> list[Notice]:
        """From the scheduler to `m_axis`. Returns each lane's points with their identities."""
        m, shapes, scheduled = self._m, self._shapes, self._scheduler.o
        labeller, memory = KINDS[shapes.table.kind].build(m, shapes.table, [])
        relay_job(m, memory.port, self._copier.target)
        m.d.sync += memory.port_table.eq(~self._scheduler.live)

        m.submodules.output = output = _output_queue(shapes, labeller)
        wiring.connect(m, output.beats, wiring.flipped(self.m_axis))
        row, turn = scheduled.payload.row, scheduled.payload.turn
        m.d.comb += [*assign(output.i, valid=scheduled.valid, payload=row), scheduled.ready.eq(output.i.ready)]
        m.d.comb += [labeller.rows.valid.eq(output.o.valid), output.o.ready.eq(labeller.rows.ready)]
        m.d.comb += [Value.cast(labeller.rows.payload.words).eq(row.words), labeller.table.eq(turn.bank)]
        m.d.comb += [*assign(labeller.rows.payload, others=row.others, end=1), output.usable.eq(1)]

        void = unlabelled(present_in(row), 1, row.torn) | ~present_in(row)
        self._identifiers = [Identifier(shapes, output.depth) for _ in void]
        for lane, (identifier, words) in enumerate(zip(self._identifiers, points_of(row), strict=True)):
            m.submodules[f"identifier{lane}"] = identifier
            entering, found = identifier.entering, labeller.labels
            m.d.sync += assign(entering, valid=scheduled.valid & scheduled.ready, turn=turn, words=Cat(words))
            m.d.sync += assign(entering, user=row.user, void=void[lane])
            if len(void) > 1:
                m.d.sync += entering.chosen.eq(self._thinner.chosen[lane])
            m.d.comb += assign(identifier.labels, valid=found.valid, labels=found.labels[lane])
            m.d.comb += identifier.labels.outliers.eq(found.outliers[lane])
        lanes = [identifier.points for identifier in self._identifiers]
        m.d.comb += assign(output.labels, valid=lanes[0].valid, labels=Cat(lane.identity for lane in lanes))
        m.d.comb += output.labels.outliers.eq(Cat(~lane.tracked for lane in lanes))
        return lanes

    def _teach(self) -> None:
        """Give the feed one point of each bundle, in the frames that are learnt from."""
        m, scheduled, thinner, feed = self._m, self._scheduler.o, self._thinner, self._feed
        row, turn, moving = scheduled.payload.row, scheduled.payload.turn, scheduled.valid & scheduled.ready
        m.d.comb += assign(thinner.bundle, valid=moving, present=present_in(row), last=turn.last)
        m.d.comb += thinner.frame_points.eq(self._registers.settings.frame_points)
        m.d.sync += assign(feed.point, valid=moving & turn.learnt, last=turn.last, torn=row.torn | thinner.misfit)
        m.d.comb += feed.point.words.eq(_of_chosen([identifier.entering for identifier in self._identifiers], "words"))
        m.d.comb += [self._scheduler.room.eq(feed.room), feed.aborting.eq(self._conductor.aborting)]
        wiring.connect(m, self._tracks.frame, feed.witnesses)

    def _host_job_core(self) -> None:
        """Its settings are this core's, its frames are those to be learnt from and the witnesses."""
        m, shapes, conductor, tracks = self._m, self._shapes, self._conductor, self._tracks
        m.submodules.job_core = core = shapes.learner.component(shapes.job_core)
        controls, settings = hosted(core), self._registers.settings
        fixed = {"aligned": 1, "send_records": 1, "frame_packets": 1}  # as constants, they let synthesis prune
        m.d.comb += assign(controls.settings, **fixed)
        own = {"turn": conductor.turn, "frame_points": self._thinner.frame_bundles}
        if hasattr(settings, "memory"):
            own["memory"] = Mux(conductor.remembers, settings.memory, 0)
        for entry in core.registers:
            if entry.access == Access.SETTING and entry.name in own:
                m.d.sync += getattr(controls.settings, entry.name).eq(own[entry.name])
            elif entry.ends_fit and entry.name not in fixed:
                m.d.sync += getattr(controls.settings, entry.name).eq(getattr(settings, entry.name))
        m.d.sync += [controls.commands.start.eq(conductor.start), controls.stale.eq(self._registers.stale)]
        m.d.sync += [conductor.busy.eq(controls.locked), conductor.loading.eq(core.s_axis.tready)]
        relay_job(m, controls.table, self._copier.source)
        wiring.connect(m, self._feed.beats, core.s_axis)

        labels = core.m_axis
        m.d.sync += assign(tracks.label, valid=labels.tvalid, word=labels.tdata, last=labels.tlast)
        m.d.comb += labels.tready.eq(1)

        m.submodules.fit_records = records = Skid({"word": WORD_BITS, "last": 1})
        sent, record = core.m_axis_records, records.o.payload
        m.d.comb += [records.i.valid.eq(sent.tvalid), sent.tready.eq(records.i.ready)]
        m.d.comb += assign(records.i.payload, word=sent.tdata, last=sent.tlast)
        m.d.comb += assign(conductor.packet, tvalid=records.o.valid, tdata=record.word, tlast=record.last)
        m.d.comb += assign(tracks.record, valid=records.o.valid, payload=record.word)
        m.d.comb += records.o.ready.eq(conductor.packet.tready | tracks.record.ready)

    def _follow(self, lanes: list[Notice]) -> None:
        m, tracks, conductor, turn = self._m, self._tracks, self._conductor, lanes[0].turn
        settings, learnt = self._registers.settings, lanes[0].valid & turn.learnt
        m.d.sync += assign(tracks.point, slot=_of_chosen(lanes, "identity"), words=_of_chosen(lanes, "words"))
        m.d.sync += tracks.point.valid.eq(learnt & _of_chosen(lanes, "tracked"))
        m.d.sync += assign(conductor.heard, valid=learnt & turn.last, alone=turn.first)
        relay_job(m, tracks.wipe, conductor.wipe)
        relay_job(m, tracks.follow, conductor.follow)
        m.d.sync += [tracks.follow.bank.eq(~self._scheduler.live), conductor.doubted.eq(tracks.doubted)]
        m.d.sync += assign(tracks, patience=settings.patience, doubts=settings.doubts)
        if self._shapes.wraps:
            m.d.sync += tracks.periods.eq(settings.periods)
            m.d.sync += [own.eq(period) for own, period in zip(self._reporter.periods, settings.periods, strict=True)]
        wiring.connect(m, tracks.names, *(identifier.names for identifier in self._identifiers))
        wiring.connect(m, tracks.box, *(identifier.box for identifier in self._identifiers))
        m.d.comb += [identifier.forget_boxes.eq(tracks.forget_boxes) for identifier in self._identifiers]

    def _report(self, lanes: list[Notice]) -> None:
        """Frames are numbered here, as their first points pass."""
        m, reporter, readings = self._m, self._reporter, self._registers.readings
        points, turn = lanes[0], lanes[0].turn
        wiring.connect(m, reporter.packet, wiring.flipped(self.m_axis_records))
        roster = RAM(m, "roster", ROSTER_ENTRY, 2 * self.capacity.tracks)
        roster.written_by(self._tracks.roster)
        m.d.comb += reporter.roster.data.eq(roster.watch(reporter.roster.addr))
        m.d.sync += reporter.restart.eq(self._conductor.restart)
        m.d.comb += reporter.send.eq(self._registers.settings.send_records)

        told, learnt_frame = reporter.points, register(len(readings.frames), "learnt_frame")
        for point, lane in zip([told, *told.others], lanes, strict=True):
            m.d.sync += assign(point, tracked=lane.tracked, slot=lane.identity, words=lane.words)
        m.d.sync += assign(told, valid=points.valid & turn.counted, user=points.user, ends_frame=turn.last)
        m.d.sync += assign(told, bank=turn.bank, learnt=turn.learnt, has_fit=turn.has_fit)
        with m.If(points.valid & turn.counted & turn.first):
            m.d.sync += [told.frame.eq(readings.frames), readings.frames.eq(readings.frames + 1)]
            with m.If(turn.swapped):
                m.d.sync += assign(told, fit=told.fit + 1, fit_frame=learnt_frame)
            with m.If(turn.learnt):
                m.d.sync += learnt_frame.eq(readings.frames)
            with m.Else():
                m.d.sync += told.unlearnt.eq(told.unlearnt + 1)
        with m.If(self._conductor.failed):
            m.d.sync += readings.failed_fits.eq(readings.failed_fits + 1)
        with m.If(reporter.restart):
            m.d.sync += [*assign(told, fit=0, fit_frame=0, unlearnt=0), *assign(readings, frames=0, failed_fits=0)]
        m.d.comb += assign(readings, fits=told.fit, fit_frame=told.fit_frame, unlearnt_frames=told.unlearnt)
        m.d.comb += assign(readings, skipped_sets=reporter.skipped, untracked=self._tracks.untracked)

    def _conduct(self) -> None:
        m, conductor, scheduler, reporter = self._m, self._conductor, self._scheduler, self._reporter
        registers, settings = self._registers, self._registers.settings
        relay_job(m, self._copier.job, conductor.copy)
        m.d.comb += assign(scheduler, **{name: getattr(conductor, name) for name in ("running", "restart", "offer")})
        m.d.comb += assign(scheduler, finished=conductor.finished, frame_packets=settings.frame_packets)
        m.d.sync += assign(scheduler, patient=settings.lockstep & settings.run, quiet=reporter.idle)
        m.d.comb += assign(conductor, run=settings.run, free=scheduler.free)
        m.d.sync += conductor.spare_in_use.eq(reporter.reads_bank.bit_select(~scheduler.live, 1))
        m.d.sync += conductor.in_use.eq(self._frames_under_way() | reporter.reads_bank.any())
        m.d.sync += [registers.locked.eq(~conductor.stopped), registers.readings.phase.eq(~conductor.stopped)]
        m.d.comb += registers.readings.status.eq(conductor.status)

        labelled = self.m_axis.tvalid & self.m_axis.tready & self.m_axis.tlast
        events = {Event.FITTED: conductor.finished, Event.LABELLED: labelled, Event.FAILED: conductor.failed}
        m.d.sync += keep_events(m, registers, self.irq).eq(select(list(events.values()), list(events)))

    def _frames_under_way(self) -> Value:
        """Whether a counted frame has passed the scheduler, and has not yet reached the reporter whole."""
        m, begins, told = self._m, self._scheduler.begins, self._reporter.points
        frames = Signal(range(2 * self._identifiers[0].under_way), name="frames_under_way")
        m.d.sync += frames.eq(frames + begins - (told.valid & told.ends_frame))
        return begins | frames.any()


def _of_chosen(lanes: list[Notice], name: str) -> Value:
    """A field of the one lane that is `chosen`."""
    values = [Value.cast(getattr(lane, name)) for lane in lanes]
    return select([lane.chosen for lane in lanes], values) if len(lanes) > 1 else values[0]


def _output_queue(shapes: Shapes, labeller: Labeller) -> OutputQueue:
    return OutputQueue(shapes.row(TID.size), IDENTITY_BITS, labeller.under_way + Identifier.latency_of(shapes))
