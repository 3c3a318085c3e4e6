"""What surrounds every learner: the registers, the way in and out, and the course of a job."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import stream, wiring

from ..reference.capacity import BUNDLE_FEATURES
from ..reference.status import Status
from .axi import WORD_BITS, AxiStream
from .block import Fields, Job, assign, call, register
from .bundles import Gatherer, present_in
from .common_registers import PREDICT, Event
from .core import Core, keep_events
from .front_end import FrontEnd
from .labellers.output_queue import FrameJob
from .labellers.ports import Labeller
from .packets import PacketJoiner
from .record_registers import phases_of
from .register_file import RegisterFile
from .registers import Access, signature_of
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


class Epilogue(Protocol):
    """A phase that ends every fit, usable or not. The fit's event waits for it."""

    @property
    def states(self) -> tuple[str, ...]:
        """Its states. It begins in the first, which is the phase's name."""
        ...

    @property
    def ready(self) -> ValueLike:
        """Whether the stage after the load may begin."""
        ...

    @property
    def lingers(self) -> Value:
        """Its work goes on in the background, so its clocks are still counted."""
        ...

    def run(self, status: Value, fitted: Value) -> AbstractContextManager[None]:
        """Add the states. The body is what happens at their end."""
        ...


class Shell:
    """Builds into the module `m` of `core`, and joins its learner and its labellers without knowing either.

    The learner reads `settings`, and rows of `lanes` words by `feed`. A core then calls `label_with` (or `answer`),
    `lend_table`, and last `run_jobs`. Nothing here assumes clusters: see `ClusteringShell`.
    """

    settings: Fields  # each setting register, by name
    start: Signal  # pulses as a fit begins
    rows: stream.Interface  # of every frame, scaled if there is a front end
    bundled: Signal  # the rows hold several points each

    def __init__(self, m: Module, core: Core, lanes: int, point_words: int | None = None) -> None:
        """A point has at most `point_words` words: by default, one for each feature."""
        self._m, self._core, capacity = m, core, core.capacity
        self._readers: list[stream.Interface] = []
        self._fitted = Signal(name="fitted")
        self._epilogue: Epilogue | None = None
        self._registers = registers = core.controls or self._serve_bus()
        m.submodules.unpacker = self._unpacker = unpacker = Unpacker(
            bus_words=capacity.bus_words,
            lanes=lanes,
            bits=WORD_BITS if capacity.front_end else capacity.input_bits,
            features=point_words or capacity.features,
            user_bits=capacity.user_bits,
            point_lanes=capacity.point_lanes,
            dense=not core.controls,  # a core that hosts this one aligns its points
        )
        wiring.connect(m, wiring.flipped(core.s_axis), unpacker.i)
        m.d.comb += assign(registers.table, done=registers.table.go, refused=1)  # but see `lend_table`

        self.settings, self.start = registers.settings, registers.commands.start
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
        m.d.sync += [frames.usable.eq(self._can_label(counts)), happened.eq(0)]

        # A torn frame hides the fit's status only until the next frame.
        status, torn = Signal(readings.status.shape(), init=int(Status.NOT_FITTED)), Signal()
        m.d.comb += readings.status.eq(Mux(torn, Status.FRAME_TORN, status))
        with m.If(registers.changed | self.start):
            m.d.sync += [status.eq(Status.NOT_FITTED), fitted.eq(0), torn.eq(0)]

        phases, epilogue = phases_of(phases, self._core.capacity), self._epilogue
        closing = list(epilogue.states if epilogue else ())
        fitting = [phase for phase in phases if phase not in (PREDICT, *closing)]
        ending = register(happened.shape(), "ending")  # the fit's event, during the epilogue

        def end_fit(event: Event) -> None:
            m.d.sync += (ending if epilogue else happened).eq(event)
            m.next = closing[0] if epilogue else "idle"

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
                    m.d.comb += stage.job.go.eq(epilogue.ready if epilogue and phase == fitting[1] else 1)
                    with m.If(stage.job.done):
                        end_stage(stage, following)
            if epilogue:
                with epilogue.run(status, fitted):
                    m.d.sync += happened.eq(ending)
                    m.next = "idle"
            with call(m, PREDICT, frames.job):
                m.d.sync += torn.eq(frames.torn)
                m.d.sync += happened.eq(Event.LABELLED | Mux(frames.torn | ~fitted, Event.FAILED, 0))
                m.next = "idle"

        idle = fsm.ongoing("idle")
        m.d.comb += registers.locked.eq(~idle | self._holding)
        loading = self._fit_frame_may_enter(loading, fsm.ongoing(fitting[0]))
        # An access in progress goes first, so that a frame never starts under changing settings or a table in use.
        m.d.sync += self._unpacker.open.eq((idle & ~registers.accessing) | loading | fsm.ongoing(PREDICT))
        ongoing = {phase: fsm.ongoing(phase) for phase in phases}
        if epilogue:
            ongoing[closing[0]] = Cat(fsm.ongoing(state) for state in closing).any()
        self._time_phases(idle, ongoing)

    def _show_counts(self, counts: Mapping[str, Value]) -> None:
        """Without a usable fit, each reads 0."""
        for name, count in counts.items():
            self._m.d.comb += getattr(self._registers.readings, name).eq(Mux(self._fitted, count, 0))

    def _can_label(self, counts: Mapping[str, Value]) -> Value:
        return self._fitted

    def _fit_frame_may_enter(self, loading: Value, in_load: Value) -> Value:
        """`loading` is the learner's wish, and `in_load` is high throughout the first stage."""
        return loading

    def _time_phases(self, idle: Value, ongoing: Mapping[str, Value]) -> None:
        m, readings = self._m, self._registers.readings
        begun = Signal()  # the load is timed from its first word
        m.d.sync += begun.eq(~idle & (begun | self._holding))
        for number, (phase, current) in enumerate(ongoing.items(), 1):
            cycles, timing = getattr(readings, f"{phase}_cycles"), Signal(name=f"timing_{phase}")
            m.d.sync += timing.eq(current & (begun | self._holding))
            if self._epilogue and phase in self._epilogue.states:
                with m.If(timing & self._epilogue.lingers & ~self.start):
                    m.d.sync += timing.eq(1)
            with m.If(self.start):
                m.d.sync += cycles.eq(0)
            with m.Elif(timing):
                m.d.sync += cycles.eq(cycles + 1)
            with m.If(current):
                m.d.comb += readings.phase.eq(number)
