"""What every core shows to the design around it, whether or not it has a learner."""

from typing import Any, cast

from amaranth import Module, Signal
from amaranth.lib.wiring import In, Out

from .axi import AxiLite, AxiStream, axi_lite, axi_stream
from .block import Block
from .register_file import Controls, controls
from .registers import Register


class Core(Block):
    """A core of the given `capacity`, whose bus serves `registers`.

    Both streams have a TID of `channel_bits`. With `schedule_bits`, only the labels have one.
    """

    s_axi: AxiLite  # the registers
    s_axis: AxiStream  # frames of points
    m_axis: AxiStream  # their labels
    m_axis_records: AxiStream  # only with `records`: a packet after each fit, as `reference.records` lays out
    irq: Signal  # high while an enabled event is pending

    def __init__(self, capacity: Any, registers: list[Register], channel_bits: int = 0, schedule_bits: int = 0) -> None:
        self.capacity, self.registers = capacity, registers
        self.controls: Controls | None = None  # see `hosted`
        super().__init__(
            {
                "s_axi": In(axi_lite()),
                "s_axis": In(axi_stream(capacity.bus_words, capacity.user_bits, channel_bits)),
                "m_axis": Out(axi_stream(capacity.point_lanes, capacity.user_bits, channel_bits or schedule_bits)),
                "irq": Out(1),
            }
            | ({"m_axis_records": Out(axi_stream(1))} if capacity.records else {})
        )


def hosted(core: Core) -> Controls:
    """Make a learner's core a part of another, which then stands in for its register file. `s_axi` is left unused.

    The host drives the returned `settings`, `commands` and `table`, as a `RegisterFile` would, and sees `readings`
    and `locked`. A setting that it leaves undriven has its value after reset. Its frames must be aligned.
    """
    core.controls = cast(Controls, controls(core.registers).create(path=("controls",)))
    return core.controls


def keep_events(m: Module, registers: Controls, irq: Signal) -> Signal:
    """Build `common_registers.event_registers`. An `Event` on the returned signal stays until it is cleared."""
    events = registers.readings.events
    happened = Signal.like(events, name="happened")
    m.d.sync += events.eq(events & ~registers.commands.clear_events | happened)
    m.d.sync += irq.eq((events & registers.settings.interrupt_enable).any())
    return happened
