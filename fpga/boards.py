"""The boards that have a name here."""

import importlib
from dataclasses import dataclass

from amaranth.build import Platform

from ..reference.errors import ToolError
from ..rtl.devices import DEVICES, Resources
from .protocol import BAUD


@dataclass(frozen=True)
class Target:
    """A board to build for. Its platform needs a default clock and a resource `uart`; any `led` is used too.

    Parameters
    ----------
    platform
        An Amaranth platform, or the "module:class" of one.
    mhz
        The design's clock. If it is not the board's own, a PLL makes it.
    pll_on_pad
        On an iCE40, whether the clock enters at the PLL's own pin.
    limits
        What the device has, where that is known before any tool runs.
    loader
        The board's name for openFPGALoader.
    overwrites
        What loading a bitstream replaces, in words for the user.
    baud
        The fastest rate at which the board's USB bridge is known to work.
    """

    platform: Platform | str
    mhz: float | None = None
    pll_on_pad: bool = False
    limits: Resources | None = None
    loader: str | None = None
    overwrites: str = "the FPGA's configuration, until it is switched off"
    baud: int = BAUD

    def new_platform(self) -> Platform:
        if not isinstance(self.platform, str):
            return self.platform
        module, name = self.platform.split(":")
        try:
            return getattr(importlib.import_module(module), name)()
        except ImportError as error:
            raise ToolError(f"{error.name} was not found: install inkcell with its fpga extra") from None


BOARDS = {
    "ulx3s-85f": Target(
        "amaranth_boards.ulx3s:ULX3S_85F_Platform",
        DEVICES["ulx3s-85f"].mhz,
        limits=DEVICES["ulx3s-85f"].resources,
        loader="ulx3s",
    ),
    "icebreaker": Target(
        "amaranth_boards.icebreaker:ICEBreakerPlatform",
        DEVICES["icebreaker"].mhz,
        pll_on_pad=True,
        limits=DEVICES["icebreaker"].resources,
        loader="ice40_generic",
        overwrites="the bitstream in the board's flash, for good",
    ),
    "tangnano9k": Target(
        f"{__package__}.tang_nano:TangNano9kPlatform",
        limits=DEVICES["tangnano9k"].resources,
        loader="tangnano9k",
        baud=115_200,  # its BL702 is reported to garble a megabaud on Linux
    ),
    "arty-a7": Target("amaranth_boards.arty_a7:ArtyA7_35Platform", limits=DEVICES["arty-a7"].resources),
}
