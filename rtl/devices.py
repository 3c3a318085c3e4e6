"""What each supported board's FPGA has, and whether a core's estimate fits it. Only a build can tell for sure."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from ..reference.capacity import Capacity
from .cores import Resource, kind_of
from .cost import Memory

LUTS_PER_MULTIPLIER = 450  # where there are no DSP blocks
SPRAM_BITS = 256 * 1024

_BRIDGE_LUTS = 900
_BRIDGE_BITS = 16 * 1024
_ROUTABLE_SHARE = 0.9  # of a device's LUTs
_ICE40_SHAPES = {2: 2048, 4: 1024, 8: 512, 16: 256}  # of a block RAM, as width: depth
_MOST_BITS_IN_LOGIC = 256  # of a memory on an iCE40, which has no RAM in its LUTs


@dataclass(frozen=True)
class Resources:
    """Block RAMs are of the family's own size: 4 kbit on an iCE40, and 18 kbit on the others."""

    luts: int = 0
    flip_flops: int = 0
    brams: int = 0
    dsps: int = 0
    sprams: int = 0


@dataclass(frozen=True)
class Device:
    resources: Resources
    mhz: int  # the board's usual clock
    is_ice40: bool = False
    lut_worth: float = 1  # in an ECP5's, which have four inputs


DEVICES = {
    "ulx3s-85f": Device(Resources(83_640, 83_640, 208, 156), 100),
    "icebreaker": Device(Resources(5280, 5280, 30, 8, sprams=4), 24, is_ice40=True),
    "tangnano9k": Device(Resources(8640, 6480, 26, dsps=0), 27),  # the flow does not use its DSP blocks
    "arty-a7": Device(Resources(20_800, 41_600, 100, 90), 100, lut_worth=1.6),  # as its maker counts logic cells
}


class Need(NamedTuple):
    name: str
    needed: int
    room: int


def clock_mhz(capacity: Capacity) -> int:
    """The clock that a core's architecture is designed for."""
    return DEVICES["icebreaker" if capacity.serial else "ulx3s-85f"].mhz


def obstacles(capacity: Capacity) -> dict[str, list[str]]:
    """For each board, what this core and the serial bridge need too much of, and what to lower. With none, they fit."""
    return {board: _obstacles(capacity, device) for board, device in DEVICES.items()}


def _obstacles(capacity: Capacity, device: Device) -> list[str]:
    return [
        f"about {needed:,} of its {room:,} {name}: {kind_of(capacity).advice(capacity, resource)}"
        for resource, (name, needed, room) in needs(capacity, device).items()
        if needed > room
    ]


def needs(capacity: Capacity, device: Device) -> dict[Resource, Need]:
    """What this core and the serial bridge take of a device, by estimate."""
    kind, has = kind_of(capacity), device.resources
    estimate = kind.cost.estimate(capacity)
    luts = estimate.luts + _BRIDGE_LUTS + (0 if has.dsps else LUTS_PER_MULTIPLIER * estimate.dsps)
    brams = _ice40_brams(capacity, has) if device.is_ice40 else estimate.brams + 1
    return {
        "logic": Need("usable LUTs", round(luts / device.lut_worth), round(_ROUTABLE_SHARE * has.luts)),
        "memory": Need("block RAMs", brams, has.brams),
        "dsps": Need("multipliers", estimate.dsps if has.dsps else 0, has.dsps),
    }


def _ice40_brams(capacity: Capacity, has: Resources) -> int:
    """A serial engine's RAM, which is its largest memory, goes into the SPRAMs if they hold it."""
    memories = sorted(kind_of(capacity).cost.memories(capacity), key=lambda memory: memory.bits * memory.depth)
    if capacity.serial and memories[-1].bits * memories[-1].depth <= has.sprams * SPRAM_BITS:
        memories.pop()
    return sum(
        copies * min(ceil(bits / width) * ceil(depth / rows) for width, rows in _ICE40_SHAPES.items())
        for bits, depth, copies in (*memories, Memory(8, _BRIDGE_BITS // 8))
        if bits * depth > _MOST_BITS_IN_LOGIC
    )
