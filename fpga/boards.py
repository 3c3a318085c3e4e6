"""The boards that have a name here."""

import importlib
from dataclasses import dataclass
from typing import Any

from ..reference.errors import ToolError
from .families import Resources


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
    """

    platform: Any
    mhz: float | None = None
    pll_on_pad: bool = False
    limits: Resources | None = None
    loader: str | None = None

    def new_platform(self) -> Any:
        if not isinstance(self.platform, str):
            return self.platform
        module, name = self.platform.split(":")
        try:
            return getattr(importlib.import_module(module), name)()
        except ImportError:
            raise ToolError(f"{module} was not found: install inkcell with its fpga extra") from None


BOARDS = {
    "ulx3s-85f": Target(
        "amaranth_boards.ulx3s:ULX3S_85F_Platform", 100, limits=Resources(83_640, 83_640, 208, 156), loader="ulx3s"
    ),
    "icebreaker": Target(
        "amaranth_boards.icebreaker:ICEBreakerPlatform",
        24,
        pll_on_pad=True,
        limits=Resources(5280, 5280, 30, 8, sprams=4),
        loader="ice40_generic",
    ),
    "tangnano9k": Target(
        "amaranth_boards.tang_nano_9k:TangNano9kPlatform", limits=Resources(8640, 6480, 26, 20), loader="tangnano9k"
    ),
    "arty-a7": Target("amaranth_boards.arty_a7:ArtyA7_35Platform", limits=Resources(20_800, 41_600, 100, 90)),
}
