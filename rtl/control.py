"""What both cores have in common: their ports, their first registers, and the course of a job."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib.wiring import In, Member, Out

from ..reference.status import Status
from .axi import axi_lite, axi_stream
from .block import call
from .registers import Access, Register, RegisterFile, constant, reading
from .unpacker import Unpacker

_CYCLE_BITS = 48


@dataclass(frozen=True)
class Stage:
    """One phase of a fit. If `failed` is high when its job is done, the fit ends with `status`."""

    job: Any
    failed: Any = None
    status: Any = None


def core_ports(bus_words: int) -> dict[str, Member]:
    return {"s_axi": In(axi_lite()), "s_axis": In(axi_stream(bus_words)), "m_axis": Out(axi_stream(1))}


def common_registers(identity: str, phases: Sequence[str], last_status: int, counts: list[Register]) -> list[Register]:
    """The registers below 0x40. `phases` names the four after idle."""
    numbered = ", ".join(f"{number} {phase}" for number, phase in enumerate(["idle", *phases]))
    return [
        constant(0x00, "identity", f'"{identity}" in ASCII', int.from_bytes(identity.encode())),
        Register(0x04, "start", Access.COMMAND, "write 1: the next frame is a fit", low=1, high=1),
        reading(0x08, "phase", numbered, len(phases)),
        reading(0x0C, "status", "how the last job ended", last_status),
        *counts,
        *(
            reading(0x20 + 8 * number, f"{phase}_cycles", "clocks in this phase since `start`", 2**_CYCLE_BITS - 1, 2)
            for number, phase in enumerate(phases)
        ),
    ]


def run_jobs(
    m: Module,
    registers: RegisterFile,
    unpacker: Unpacker,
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
    readings, start = registers.readings, registers.commands.start
    status, fitted = Signal(readings.status.shape(), init=int(Status.NOT_FITTED)), Signal()
    torn = Signal()
    m.d.sync += predict.usable.eq(fitted & (counts["clusters"] != 0))
    m.d.comb += readings.status.eq(Mux(torn, Status.FRAME_TORN, status))
    for name, count in counts.items():
        m.d.comb += getattr(readings, name).eq(Mux(fitted, count, 0))

    with m.If(registers.changed | start):
        m.d.sync += [status.eq(Status.NOT_FITTED), fitted.eq(0), torn.eq(0)]

    states = [phase.upper() for phase in phases]
    with m.FSM() as fsm:
        with m.State("IDLE"):
            with m.If(start):
                m.next = states[0]
            with m.Elif(unpacker.holding):
                m.next = states[-1]
        for stage, state, following in zip(stages, states, [*states[1:-1], "IDLE"], strict=False):
            with call(m, state, stage.job):
                if stage is stages[-1]:
                    m.d.sync += [status.eq(outcome), fitted.eq(1)]
                m.next = following
                if stage.failed is not None:
                    with m.If(stage.failed):
                        m.d.sync += status.eq(stage.status)
                        if stage is stages[-1]:
                            m.d.sync += fitted.eq(0)
                        m.next = "IDLE"
        with call(m, states[-1], predict.job):
            m.d.sync += torn.eq(predict.torn)
            m.next = "IDLE"

    idle = fsm.ongoing("IDLE")
    m.d.comb += registers.locked.eq(~idle | unpacker.holding)
    # A write in progress goes first, so that a frame never starts under changing settings.
    m.d.sync += unpacker.open.eq((idle & ~registers.writing) | loading | fsm.ongoing(states[-1]))

    arrived = Signal()  # the load is timed from its first word
    m.d.sync += arrived.eq(~idle & (arrived | unpacker.holding))
    for number, (phase, state) in enumerate(zip(phases, states, strict=True), 1):
        cycles = getattr(readings, f"{phase}_cycles")
        timing = Signal(name=f"timing_{phase}")
        m.d.sync += timing.eq(fsm.ongoing(state) & (arrived | unpacker.holding))
        with m.If(start):
            m.d.sync += cycles.eq(0)
        with m.Elif(timing):
            m.d.sync += cycles.eq(cycles + 1)
        with m.If(fsm.ongoing(state)):
            m.d.comb += readings.phase.eq(number)
