"""What surrounds every algorithm: the ports, the registers, the way in and out, and the course of a job."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Member, Out

from ..reference.capacity import BUNDLE_FEATURES, next_power_of_two
from ..reference.status import Status
from .axi import WORD_BITS, axi_lite, axi_stream
from .block import assign, call, register
from .bundles import Gatherer, present_in
from .common_registers import PREDICT, Event
from .front_end import FrontEnd
from .ram import queue
from .register_file import RegisterFile
from .registers import Access, signature_of
from .table_port import TablePort
from .unpacker import Unpacker


@dataclass(frozen=True)
class Stage:
    """One phase of a fit. If `failed` is high when its job is done, the fit ends with `status`."""

    job: Any
    failed: Any = 0
    status: Any = 0


def core_ports(capacity: Any) -> dict[str, Member]:
    return {
        "s_axi": In(axi_lite()),
        "s_axis": In(axi_stream(capacity.bus_words, capacity.user_bits)),
        "m_axis": Out(axi_stream(capacity.point_lanes, capacity.user_bits)),
        "irq": Out(1),
    }


class Shell:
    """Builds into the module `m` of `core`, and gives the algorithm its `settings` and its `rows` of `lanes` words.

    The algorithm answers with `cluster_size`, within four clocks of `cluster`. `bundled` says that
    the rows hold several points each.
    """

    def __init__(self, m: Module, core: Any, lanes: int) -> None:
        self._m, self._core, capacity = m, core, core.capacity
        m.submodules.registers = self._registers = registers = RegisterFile(core.registers)
        m.submodules.unpacker = self._unpacker = unpacker = Unpacker(
            bus_words=capacity.bus_words,
            lanes=lanes,
            bits=WORD_BITS if capacity.front_end else capacity.input_bits,
            features=capacity.features,
            user_bits=capacity.user_bits,
            point_lanes=capacity.point_lanes,
        )
        wiring.connect(m, wiring.flipped(core.s_axi), registers.bus)
        wiring.connect(m, wiring.flipped(core.s_axis), unpacker.i)
        self.settings, self.start = registers.settings, registers.commands.start
        self.rows, self._holding = unpacker.o, unpacker.holding
        self.cluster, self.cluster_size = Signal.like(self.settings.cluster), Signal(32, name="cluster_size")
        m.d.sync += [unpacker.features.eq(self.settings.features), self.cluster.eq(self.settings.cluster)]
        m.d.sync += unpacker.aligned.eq(self.settings.aligned)
        self._fitted = Signal(name="fitted")
        m.d.comb += assign(registers.table, done=registers.table.go, refused=1)  # unless a table is lent
        self.bundled = unpacker.bundled
        if capacity.point_lanes > 1:
            m.d.sync += self.bundled.eq(self.settings.features == BUNDLE_FEATURES)
        if capacity.front_end:
            m.submodules.front_end = front = FrontEnd(capacity, lanes, signature_of(core.registers, Access.SETTING))
            wiring.connect(m, self.settings, front.settings)
            wiring.connect(m, unpacker.o, front.i)
            m.d.comb += registers.readings.saturated.eq(front.saturated)
            self.rows, self._holding = front.o, unpacker.holding | front.holding

    def feed(self, *readers: Any) -> None:
        """Offer the rows to streams that take turns."""
        for reader in readers:
            self._m.d.comb += assign(reader, valid=self.rows.valid, payload=self.rows.payload)
        self._m.d.comb += self.rows.ready.eq(Cat(reader.ready for reader in readers).any())

    def lend_table(self, port: TablePort) -> None:
        """Let the host read a usable fit's table. `port` is asked only while the core is idle, and frames wait."""
        m, host = self._m, self._registers.table
        m.d.comb += port.address.eq(host.address)
        with m.If(self._fitted & ~host.writing):
            m.d.comb += [port.go.eq(host.go), *assign(host, done=port.done, refused=port.refused)]
        m.d.comb += host.word.eq(port.word)

    def load_stage(self, job: Any, clash: Any = 0) -> Stage:
        """The stage that reads a fit frame up to TLAST, and is done three or more clocks later.

        `clash` says that settings are in range one by one, but not together.
        """
        m, row = self._m, self.rows.payload
        arrived, torn, refused, wrong = (Signal(name=name) for name in ("arrived", "torn", "refused", "wrong"))
        points = register(range(self._core.capacity.point_lanes + 1), "points")
        m.d.sync += [arrived.eq(self.rows.valid & self.rows.ready & row.end), points.eq(sum(present_in(row)))]
        m.d.sync += refused.eq(self._registers.stale | clash)
        with m.If(self.rows.valid & self.rows.ready):
            m.d.sync += torn.eq(row.torn)
        due = register(33, "due")  # once below zero, it stays there
        over = due[-1]
        with m.If(self.start):
            m.d.sync += due.eq(self.settings.frame_points)
        with m.Elif(arrived & ~over):
            m.d.sync += due.eq(due - points)
        m.d.sync += wrong.eq(due.any() | torn)
        length = Mux(over, Status.FRAME_LONG, Mux(torn, Status.FRAME_TORN, Status.FRAME_SHORT))
        return Stage(job, refused | wrong, Mux(refused, Status.BAD_SETTING, length))

    def answer(self, predict: Any, most_under_way: int) -> None:
        """Send `predict.labels` out, each with the TUSER of its point."""
        m, out, labels = self._m, self._core.m_axis, predict.labels
        if self._core.capacity.point_lanes > 1:
            m.submodules.gatherer = gatherer = Gatherer(self._core.capacity.point_lanes)
            wiring.connect(m, labels, gatherer.i)
            m.d.sync += gatherer.bundled.eq(self.bundled)
            labels = gatherer.o
        if not self._core.capacity.user_bits:
            wiring.connect(m, labels, wiring.flipped(out))
            return
        users, first_row = stream.Signature(len(out.tuser)).create(), Signal(init=1)
        taken = self.rows.valid & self.rows.ready
        with m.If(taken):
            m.d.sync += first_row.eq(self.rows.payload.end)
        queue(m, taken & first_row & predict.job.go, self.rows.payload.user, next_power_of_two(most_under_way), users)
        m.d.comb += assign(out, tdata=labels.tdata, tkeep=labels.tkeep, tlast=labels.tlast, tuser=users.payload)
        m.d.comb += out.tvalid.eq(labels.tvalid & users.valid)
        m.d.comb += [labels.tready.eq(out.tready & users.valid), users.ready.eq(out.tready & labels.tvalid)]

    def run_jobs(
        self,
        phases: Sequence[str],
        stages: list[Stage],
        outcome: Any,
        counts: dict[str, Any],
        loading: Any,
        predict: Any,
    ) -> None:
        """After `start`, run the `stages` of a fit, which then has the status `outcome`. Label any other frame.

        `counts` are the readings that a usable fit shows, and `loading` says when its frame may enter.
        """
        m, registers, readings = self._m, self._registers, self._registers.readings
        status, fitted = Signal(readings.status.shape(), init=int(Status.NOT_FITTED)), self._fitted
        torn, exists, happened = Signal(), Signal(), Signal.like(readings.events)
        m.d.sync += [predict.usable.eq(fitted & (counts["clusters"] != 0)), happened.eq(0)]
        m.d.comb += readings.status.eq(Mux(torn, Status.FRAME_TORN, status))
        for name, count in counts.items():
            m.d.comb += getattr(readings, name).eq(Mux(fitted, count, 0))
        m.d.sync += exists.eq(fitted & (self.cluster < counts["clusters"]))
        m.d.sync += readings.cluster_size.eq(Mux(exists, self.cluster_size, 0))
        m.d.sync += readings.events.eq(readings.events & ~registers.commands.clear_events | happened)
        m.d.sync += self._core.irq.eq((readings.events & self.settings.interrupt_enable).any())

        with m.If(registers.changed | self.start):
            m.d.sync += [status.eq(Status.NOT_FITTED), fitted.eq(0), torn.eq(0)]

        states = [phase.upper() for phase in phases if phase != PREDICT] + [PREDICT.upper()]
        with m.FSM() as fsm:
            with m.State("IDLE"):
                with m.If(self.start):
                    m.next = states[0]
                with m.Elif(self._holding):
                    m.next = states[-1]
            for stage, state, following in zip(stages, states, [*states[1:-1], "IDLE"], strict=False):
                with call(m, state, stage.job):
                    with m.If(stage.failed):
                        m.d.sync += [status.eq(stage.status), happened.eq(Event.FAILED)]
                        m.next = "IDLE"
                    with m.Else():
                        if stage is stages[-1]:
                            m.d.sync += [status.eq(outcome), fitted.eq(1), happened.eq(Event.FITTED)]
                        m.next = following
            with call(m, states[-1], predict.job):
                m.d.sync += torn.eq(predict.torn)
                m.d.sync += happened.eq(Event.LABELLED | Mux(predict.torn | ~fitted, Event.FAILED, 0))
                m.next = "IDLE"

        idle = fsm.ongoing("IDLE")
        m.d.comb += registers.locked.eq(~idle | self._holding)
        # An access in progress goes first, so that a frame never starts under changing settings.
        m.d.sync += self._unpacker.open.eq((idle & ~registers.accessing) | loading | fsm.ongoing(states[-1]))
        self._time_phases(idle, {phase: fsm.ongoing(phase.upper()) for phase in phases})

    def _time_phases(self, idle: Any, ongoing: dict[str, Any]) -> None:
        m, readings = self._m, self._registers.readings
        begun = Signal()  # the load is timed from its first word
        m.d.sync += begun.eq(~idle & (begun | self._holding))
        for number, (phase, current) in enumerate(ongoing.items(), 1):
            cycles, timing = getattr(readings, f"{phase}_cycles"), Signal(name=f"timing_{phase}")
            m.d.sync += timing.eq(current & (begun | self._holding))
            with m.If(self.start):
                m.d.sync += cycles.eq(0)
            with m.Elif(timing):
                m.d.sync += cycles.eq(cycles + 1)
            with m.If(current):
                m.d.comb += readings.phase.eq(number)
