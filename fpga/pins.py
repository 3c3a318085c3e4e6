"""Puts the design's Verilog on a platform's pins, with its clock and its reset."""

from amaranth import ClockDomain, Const, Elaboratable, Instance, Module, Signal, Value
from amaranth.build import Platform, ResourceError
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer

from ..reference.errors import InputError
from .families import Pll
from .top import LEDS

DESIGN = "inkcell"
_RESET_BITS = 12  # long enough for an iCE40's block RAMs, which read as zero for some microseconds


class Pins(Elaboratable):
    """With `pll`, the clock comes from the module in pll.v."""

    def __init__(self, pll: Pll | None, pll_on_pad: bool) -> None:
        self._pll, self._on_pad = pll, pll_on_pad

    def elaborate(self, platform: Platform) -> Module:
        m = Module()

        def buffered(direction: str, name: str, port: io.PortLike) -> Value:
            m.submodules[name] = buffer = io.Buffer(direction, port)
            return buffer.i if direction == "i" else buffer.o

        m.domains.sync = domain = ClockDomain(reset_less=True)
        clock, locked = platform.request(platform.default_clk, dir="-"), Signal(init=1)
        source = clock.io if self._pll and self._on_pad else buffered("i", "clock", clock)
        if self._pll:
            given, made = self._pll.ports
            m.submodules.pll = Instance("pll", ("i", given, source), ("o", made, domain.clk), o_locked=locked)
        else:
            m.d.comb += domain.clk.eq(source)

        pressed = (
            buffered("i", "reset", platform.request(platform.default_rst, dir="-"))
            if platform.default_rst
            else Const(0)
        )
        # Reset ends once the clock has been steady, and the button up, for the whole of `timer`.
        steady, timer, running = Signal(), Signal(_RESET_BITS + 1), Signal()
        m.submodules.steady = FFSynchronizer(locked & ~pressed, steady)
        m.d.sync += [timer.eq((timer + ~timer[-1]) & steady.replicate(len(timer))), running.eq(timer[-1])]

        try:
            uart = platform.request("uart", 0, dir="-")
        except ResourceError:
            raise InputError("the platform has no resource named uart") from None
        rx, tx, leds = buffered("i", "rx", uart.rx), buffered("o", "tx", uart.tx), Signal(len(LEDS))
        m.submodules.design = Instance(DESIGN, i_aclk=domain.clk, i_aresetn=running, i_rx=rx, o_tx=tx, o_leds=leds)
        for number, lit in enumerate(leds):
            if ("led", number) in platform.resources:
                m.d.comb += buffered("o", f"led{number}", platform.request("led", number, dir="-")).eq(lit)
        return m
