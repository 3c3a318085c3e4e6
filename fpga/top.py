"""A core behind the UART bridge: all of a board's design but its clock and its pins."""

from amaranth import Cat, ClockDomain, ClockSignal, DomainRenamer, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..rtl.axi import WORD_BITS
from ..rtl.block import Block, assign
from ..rtl.core import Core
from .bridge import Bridge
from .protocol import tag_words

LEDS = ("alive", "working", "failed", "damaged")
_BLINK_BITS = 25  # about one to three blinks a second at the boards' clocks


class BoardTop(Block):
    """The link carries no TID, and TUSER only to a stream's core, whose records have it. Any other sees both as 0."""

    rx: Signal  # the serial line from the host
    tx: Signal  # and to it
    leds: Signal  # as `LEDS` names them, from the lowest. The last two stay lit until a host resets the core

    def __init__(self, core: Core, clocks_per_bit: int) -> None:
        self._core, self._clocks_per_bit = core, clocks_per_bit
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "leds": Out(len(LEDS))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core = self._core
        capacity, tag = core.capacity, tag_words(core.capacity)
        bridge = Bridge(tag + capacity.bus_words, capacity.point_lanes, self._clocks_per_bit, capacity.records)
        m.submodules.bridge = bridge
        # The core's reset reaches across the chip, so it comes straight from one register, with no gate on the way.
        # `bridge.core_reset` is high during the board's own reset too.
        m.domains.core = domain = ClockDomain(local=True)
        core_reset = Signal(init=1, reset_less=True)
        m.d.sync += core_reset.eq(bridge.core_reset)
        m.d.comb += [domain.clk.eq(ClockSignal()), domain.rst.eq(core_reset)]
        m.submodules.core = DomainRenamer("core")(core)
        m.d.comb += [bridge.rx.eq(self.rx), self.tx.eq(bridge.tx)]
        wiring.connect(m, bridge.bus, core.s_axi)
        if capacity.records:
            wiring.connect(m, core.m_axis_records, bridge.records)
        for source, sink, skipped in ((bridge.points, core.s_axis, tag * WORD_BITS), (core.m_axis, bridge.labels, 0)):
            m.d.comb += assign(sink, tdata=source.tdata[skipped:], tkeep=source.tkeep[skipped // 8 :])
            m.d.comb += [*assign(sink, tlast=source.tlast, tvalid=source.tvalid), source.tready.eq(sink.tready)]
        if tag and capacity.user_bits:
            m.d.comb += core.s_axis.tuser.eq(bridge.points.tdata)

        blink, damaged = Signal(_BLINK_BITS), Signal()
        m.d.sync += [blink.eq(blink + 1), damaged.eq((damaged | bridge.damaged) & ~bridge.core_reset)]
        m.d.sync += self.leds.eq(Cat(blink[-1], bridge.busy | ~core.s_axis.tready, core.irq, damaged))
        return m
