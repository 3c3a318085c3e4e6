"""What surrounds every learner: the registers, the way in and out, and the course of a job."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import stream, wiring

from ..reference.capacity import BUNDLE_FEATURES
from ..reference.errors import InputError
from ..reference.status import Status
from .axi import WORD_BITS, AxiStream
from .block import Fields, Job, assign, call, register
from .bundles import Gatherer, present_in
from .common_registers import PREDICT, Event
from .core import Core, keep_events
from .dither import Dither
from .front_end import FrontEnd
from .labellers.output_queue import FrameJob
from .labellers.ports import Labeller
from .packets import PacketJoiner
from .record_registers import RECORDS, phases_of
from .register_file import RegisterFile
from .registers import Access, signature_of
from .statistics import Statistics, TallySizes
from .table_port import TablePort
from .unpacker import Unpacker


@dataclass(frozen=True)
class Stage:
    """One phase of a fit. If `failed` is high when its job is done, the fit ends with `status`."""

    job: Job
    failed: ValueLike = 0
    status: ValueLike = 0


class FrameLabeller(Protocol):
    """Whatever labels a core's frames, one for each job."""

    job: Job  # done once the frame's last label has left
    usable: Signal  # from the shell: unless this is high, every label is −1
    torn: Signal  # with `job.done`: the frame was torn
    beats: AxiStream  # a beat for each point or bundle, with its TUSER


@dataclass(frozen=True)
class _Records:
    """The part that records have in the course of a fit."""

    m: Module
    statistics: Statistics
    job: Job | None  # the learner's pass over its items
    wanted: Value  # by the host

    STATES = (RECORDS, "tally", "close")

    @property
    def ready(self) -> ValueLike:
        """Whether the stage after the load may begin."""
        return 1 if self.job else self.statistics.open | ~self.wanted

    @contextmanager
    def states(self, status: Value, fitted: Value, clusters: Value) -> Iterator[None]:
        """The states that every fit ends with. The body is what happens then; the packet leaves by itself."""
        m, (waiting, tallying, closing) = self.m, self.STATES
        with m.State(waiting):
            with m.If(~self.wanted | self.statistics.open):
                m.next = closing
            with m.If(self.statistics.open & fitted):
                m.next = tallying
        with m.State(tallying):
            if self.job:
                m.d.comb += self.job.go.eq(1)
            with m.If(self.job.done if self.job else 1):
                m.next = closing
        close = self.statistics.close
        m.d.comb += assign(close, status=status, clusters=Mux(fitted, clusters, 0))
        with m.State(closing):
            m.d.comb += close.go.eq(self.wanted)
            with m.If(close.done | ~self.wanted):
                yield


class Shell:
    """Builds into the module `m` of `core`, and joins its learner and its labellers without knowing either.

    The learner reads `settings`, and rows of `lanes` words by `feed`. A core then calls `label_with` (or `answer`),
    `lend_table`, `keep_records` if its capacity has them, and last `run_jobs`.
    """

    settings: Fields  # each setting register, by name
    start: Signal  # pulses as a fit begins
    rows: stream.Interface  # of every frame, scaled if there is a front end; a fit frame's are dithered
    bundled: Signal  # the rows hold several points each
    cluster: Signal  # of a clusterer: the cluster that the host has selected
    cluster_size: Signal  # from the learner, within four clocks of `cluster`

    def __init__(self, m: Module, core: Core, lanes: int) -> None:
        self._m, self._core, capacity = m, core, core.capacity
        self._readers: list[stream.Interface] = []
        self._fitted = Signal(name="fitted")
        self._records: _Records | None = None
        self._registers = registers = core.controls or self._serve_bus()
        m.submodules.unpacker = self._unpacker = unpacker = Unpacker(
            bus_words=capacity.bus_words,
            lanes=lanes,
            bits=WORD_BITS if capacity.front_end else capacity.input_bits,
            features=capacity.features + capacity.target_words,
            user_bits=capacity.user_bits,
            point_lanes=capacity.point_lanes,
            dense=not core.controls,  # a core that hosts this one aligns its points
        )
        wiring.connect(m, wiring.flipped(core.s_axis), unpacker.i)
        m.d.comb += assign(registers.table, done=registers.table.go, refused=1)  # but see `lend_table`

        self.settings, self.start = registers.settings, registers.commands.start
        if hasattr(self.settings, "cluster"):
            self.cluster, self.cluster_size = Signal.like(self.settings.cluster), Signal(32, name="cluster_size")
            m.d.sync += self.cluster.eq(self.settings.cluster)
        m.d.sync += assign(unpacker, features=self.settings.features, aligned=self.settings.aligned)
        self.bundled = unpacker.bundled
        if capacity.point_lanes > 1:
            m.d.sync += self.bundled.eq(self.settings.features == BUNDLE_FEATURES)

        m.submodules.joiner = joiner = PacketJoiner(unpacker.o.payload.shape())
        wiring.connect(m, unpacker.o, joiner.i)
        m.d.comb += assign(joiner, start=self.start, packets=self.settings.frame_packets, bundled=self.bundled)

        self.rows, self._holding = joiner.o, unpacker.holding  # the latter: a frame has begun to come in
        if capacity.front_end:
            m.submodules.front_end = front = FrontEnd(capacity, lanes, signature_of(core.registers, Access.SETTING))
            wiring.connect(m, self.settings, front.settings)
            wiring.connect(m, self.rows, front.i)
            m.d.comb += registers.readings.saturated.eq(front.saturated)
            self.rows, self._holding = front.o, unpacker.holding | front.holding
        if hasattr(self.settings, "dither_steps"):
            self._dither()

    def _dither(self) -> None:
        m = self._m
        m.submodules.dither = dither = Dither(self._core.capacity, self.rows.payload.shape())
        wiring.connect(m, self.rows, dither.i)
        m.d.comb += assign(dither, start=self.start, features=self._unpacker.features, bundled=self.bundled)
        m.d.comb += dither.steps.eq(self.settings.dither_steps)
        self.rows, self._holding = dither.o, self._holding | dither.holding

    def _serve_bus(self) -> RegisterFile:
        self._m.submodules.registers = registers = RegisterFile(self._core.registers)
        wiring.connect(self._m, wiring.flipped(self._core.s_axi), registers.bus)
        return registers

    def feed(self, *readers: stream.Interface) -> None:
        """Offer the rows to more streams. All take turns: each is ready only during its own job."""
        self._readers += readers
        for reader in readers:
            self._m.d.comb += assign(reader, valid=self.rows.valid, payload=self.rows.payload)
        self._m.d.comb += self.rows.ready.eq(Cat(reader.ready for reader in self._readers).any())

    def label_with(self, *labellers: Labeller, chosen: Value | int = 0) -> FrameJob:
        """Label frames by the `chosen` one of `labellers`. Returns what `run_jobs` needs."""
        label_bits = max(labeller.capacity.label_bits for labeller in labellers)
        under_way = max(labeller.under_way for labeller in labellers)
        self._m.submodules.frames = frames = FrameJob(self.rows.payload.shape(), label_bits, under_way)
        frames.serve(self._m, *labellers, chosen=chosen)
        self.feed(frames.i)
        self.answer(frames)
        return frames

    def answer(self, frames: FrameLabeller) -> None:
        """Send the labels of `frames` to m_axis, in full beats. `label_with` does this itself."""
        m, lanes, beats = self._m, self._core.capacity.point_lanes, frames.beats
        if lanes > 1:
            m.submodules.gatherer = gatherer = Gatherer(lanes)
            wiring.connect(m, beats, gatherer.i)
            m.d.sync += gatherer.bundled.eq(self.bundled)
            beats = gatherer.o
        wiring.connect(m, beats, wiring.flipped(self._core.m_axis))

    def lend_table(self, port: TablePort) -> None:
        """Let the host read a usable fit's table. `port` is asked only while the core is idle, and frames wait."""
        m, host = self._m, self._registers.table
        m.d.comb += port.address.eq(host.address)
        with m.If(self._fitted & ~host.writing):
            m.d.comb += [port.go.eq(host.go), *assign(host, done=port.done, refused=port.refused)]
        m.d.comb += host.word.eq(port.word)

    def keep_records(self, sizes: TallySizes, job: Job | None = None) -> Statistics:
        """Send records after each fit. The learner drives the `items` of the result, and its `periods` and `shifts`.

        `job` is its pass over the items, which runs after the last stage of a usable fit, if the host wants records.
        With no job, items may come in any stage after the load: those stages wait until the tallies are clear.
        """
        m, wanted = self._m, self.settings.send_records
        m.submodules.statistics = statistics = Statistics(sizes)
        wiring.connect(m, statistics.packet, wiring.flipped(self._core.m_axis_records))
        m.d.comb += assign(statistics, begin=self.start & wanted, features=self.settings.features)
        m.d.comb += self._registers.readings.records_pending.eq(statistics.sending)
        self._records = _Records(m, statistics, job, wanted)
        return statistics

    def load_stage(self, job: Job, clash: ValueLike = 0) -> Stage:
        """The stage that reads a fit frame to its end. `job` must be done three or more clocks after that.

        `clash` says that settings are in range one by one, but not together.
        """
        m, row, taken = self._m, self.rows.payload, self.rows.valid & self.rows.ready
        arrived, torn, bad_setting, bad_frame = (
            Signal(name=name) for name in ("arrived", "torn", "bad_setting", "bad_frame")
        )
        points = register(range(self._core.capacity.point_lanes + 1), "points")
        m.d.sync += [arrived.eq(taken & row.end), points.eq(sum(present_in(row)))]
        with m.If(taken):
            m.d.sync += torn.eq(row.torn)

        # A frame of no stated length may have as many points as the register could state, and no more.
        stated, is_stated = self.settings.frame_points, register(1, "is_stated")
        due = register(len(stated) + 1, "due")  # points still to come; once below zero, it stays
        over = due[-1]
        with m.If(self.start):
            m.d.sync += [due.eq(Mux(stated, stated, 2 ** len(stated) - 1)), is_stated.eq(stated != 0)]
        with m.Elif(arrived & ~over):
            m.d.sync += due.eq(due - points)
        m.d.sync += bad_setting.eq(self._registers.stale | clash)
        m.d.sync += bad_frame.eq(over | (is_stated & due.any()) | torn)
        frame_status = Mux(over, Status.FRAME_LONG, Mux(torn, Status.FRAME_TORN, Status.FRAME_SHORT))
        return Stage(job, bad_setting | bad_frame, Mux(bad_setting, Status.BAD_SETTING, frame_status))

    def run_jobs(
        self,
        phases: Sequence[str],
        stages: Sequence[Stage],
        outcome: ValueLike,
        counts: Mapping[str, Value],
        loading: Value,
        frames: FrameLabeller,
    ) -> None:
        """After `start`, run the `stages` of a fit, which then has the status `outcome`. Label any other frame.

        `stages` has one for each of `phases` but `PREDICT`. `counts` are the readings that a usable fit shows,
        and `loading` says when its frame may enter.
        """
        m, registers, readings, fitted = self._m, self._registers, self._registers.readings, self._fitted
        self._show_counts(counts)
        happened = keep_events(m, registers, self._core.irq)
        m.d.sync += [frames.usable.eq(fitted & (counts.get("clusters", 1) != 0)), happened.eq(0)]

        # A torn frame hides the fit's status only until the next frame.
        status, torn = Signal(readings.status.shape(), init=int(Status.NOT_FITTED)), Signal()
        m.d.comb += readings.status.eq(Mux(torn, Status.FRAME_TORN, status))
        with m.If(registers.changed | self.start):
            m.d.sync += [status.eq(Status.NOT_FITTED), fitted.eq(0), torn.eq(0)]

        phases, records = phases_of(phases, self._core.capacity), self._records
        fitting = [phase for phase in phases if phase not in (PREDICT, RECORDS)]
        if self._core.capacity.records and not records:
            raise InputError("this learner has no records")
        ending = register(happened.shape(), "ending")  # the fit's event, while its records are tallied

        def end_fit(event: Event) -> None:
            m.d.sync += (ending if records else happened).eq(event)
            m.next = RECORDS if records else "idle"

        def end_stage(stage: Stage, following: str | None) -> None:
            with m.If(stage.failed):
                m.d.sync += status.eq(stage.status)
                end_fit(Event.FAILED)
            with m.Else():
                if following:
                    m.next = following
                else:
                    m.d.sync += [status.eq(outcome), fitted.eq(1)]
                    end_fit(Event.FITTED)

        with m.FSM() as fsm:
            with m.State("idle"):
                with m.If(self.start):
                    m.next = fitting[0]
                with m.Elif(self._holding):
                    m.next = PREDICT
            for stage, phase, following in zip(stages, fitting, [*fitting[1:], None], strict=True):
                with m.State(phase):
                    m.d.comb += stage.job.go.eq(records.ready if records and phase == fitting[1] else 1)
                    with m.If(stage.job.done):
                        end_stage(stage, following)
            if records:
                with records.states(status, fitted, counts["clusters"]):
                    m.d.sync += happened.eq(ending)
                    m.next = "idle"
            with call(m, PREDICT, frames.job):
                m.d.sync += torn.eq(frames.torn)
                m.d.sync += happened.eq(Event.LABELLED | Mux(frames.torn | ~fitted, Event.FAILED, 0))
                m.next = "idle"

        idle = fsm.ongoing("idle")
        m.d.comb += registers.locked.eq(~idle | self._holding)
        # An access in progress goes first, so that a frame never starts under changing settings or a table in use.
        if self._core.capacity.target_words:
            loading = self._take_targets(fsm.ongoing(fitting[0]), loading)
        m.d.sync += self._unpacker.open.eq((idle & ~registers.accessing) | loading | fsm.ongoing(PREDICT))
        ongoing = {phase: fsm.ongoing(phase) for phase in phases}
        if records:
            ongoing[RECORDS] = Cat(fsm.ongoing(state) for state in records.STATES).any()
        self._time_phases(idle, ongoing)

    def _take_targets(self, in_load: Value, loading: Value) -> Value:
        """Let the points of a fit frame be longer by their targets. Returns when that frame may enter.

        The next frame's points are shorter, so none of it may slip in: after each TLAST, beats wait until all is out.
        """
        m, beats, waiting = self._m, self._core.s_axis, Signal(name="waiting")
        with m.If(in_load):
            m.d.sync += self._unpacker.features.eq(self.settings.features + self._core.capacity.target_words)
        ending = beats.tvalid & beats.tready & beats.tlast
        m.d.sync += waiting.eq(ending | (waiting & self._holding))
        return loading & ~ending & ~waiting

    def _show_counts(self, counts: Mapping[str, Value]) -> None:
        """Without a usable fit, each count and each cluster's size reads 0."""
        m, readings, exists = self._m, self._registers.readings, Signal(name="exists")
        for name, count in counts.items():
            m.d.comb += getattr(readings, name).eq(Mux(self._fitted, count, 0))
        if "clusters" in counts:
            m.d.sync += exists.eq(self._fitted & (self.cluster < counts["clusters"]))
            m.d.sync += readings.cluster_size.eq(Mux(exists, self.cluster_size, 0))

    def _time_phases(self, idle: Value, ongoing: Mapping[str, Value]) -> None:
        m, readings = self._m, self._registers.readings
        begun = Signal()  # the load is timed from its first word
        m.d.sync += begun.eq(~idle & (begun | self._holding))
        for number, (phase, current) in enumerate(ongoing.items(), 1):
            cycles, timing = getattr(readings, f"{phase}_cycles"), Signal(name=f"timing_{phase}")
            m.d.sync += timing.eq(current & (begun | self._holding))
            if phase == RECORDS:
                with m.If(timing & readings.records_pending & self.settings.send_records & ~self.start):
                    m.d.sync += timing.eq(1)
            with m.If(self.start):
                m.d.sync += cycles.eq(0)
            with m.Elif(timing):
                m.d.sync += cycles.eq(cycles + 1)
            with m.If(current):
                m.d.comb += readings.phase.eq(number)
