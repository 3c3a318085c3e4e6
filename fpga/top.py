"""A core behind the UART bridge: all of a board's design but its clock and its pins."""

from typing import Any

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..rtl.block import Block, assign
from ..rtl.cores import kind_of
from .bridge import Bridge

LEDS = ("alive", "working", "failed", "damaged")
_BLINK_BITS = 20  # beyond those of a bit's time: about once a second at a megabaud


class BoardTop(Block):
    """`leds` are, from the lowest: a heartbeat, work in progress, the core's interrupt, and a damaged packet.

    The last two stay lit until a host resets the core.
    """

    def __init__(self, capacity: Any, clocks_per_bit: int) -> None:
        self._capacity, self._clocks_per_bit = capacity, clocks_per_bit
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "leds": Out(len(LEDS))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        core, core_reset = kind_of(self._capacity).component(self._capacity), Signal(reset_less=True)
        m.submodules.bridge = bridge = Bridge(
            self._capacity.bus_words, self._capacity.point_lanes, self._clocks_per_bit
        )
        m.submodules.core = ResetInserter(core_reset)(core)
        m.d.sync += core_reset.eq(bridge.core_reset)
        m.d.comb += [bridge.rx.eq(self.rx), self.tx.eq(bridge.tx)]
        wiring.connect(m, bridge.bus, core.s_axi)
        # The link carries no TUSER, so these two are joined signal by signal.
        for source, sink in ((bridge.points, core.s_axis), (core.m_axis, bridge.labels)):
            m.d.comb += assign(sink, **{name: getattr(source, name) for name in ("tdata", "tkeep", "tlast", "tvalid")})
            m.d.comb += source.tready.eq(sink.tready)

        blink, damaged = Signal(_BLINK_BITS + self._clocks_per_bit.bit_length()), Signal()
        m.d.sync += [blink.eq(blink + 1), damaged.eq((damaged | bridge.damaged) & ~bridge.core_reset)]
        m.d.sync += self.leds.eq(Cat(blink[-1], bridge.busy | ~core.s_axis.tready, core.irq, damaged))
        return m
