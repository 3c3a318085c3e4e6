"""Refuses a design that its device cannot hold, and says what to lower."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import NoReturn

from ..reference.capacity import Capacity
from ..reference.errors import InputError
from ..rtl.cores import Resource, kind_of
from ..rtl.devices import SPRAM_BITS, Resources
from .families import Family

_NAMES = {"luts": "LUTs", "flip_flops": "flip-flops", "brams": "block RAMs", "dsps": "DSP blocks", "sprams": "SPRAMs"}
# This far above a limit, a need takes no synthesis to confirm it.
_SURELY_LUTS = 1.5  # they are an estimate
_SURELY_BITS = 1.25  # some memories may be made of LUTs


class NoRoom(InputError):
    """The device cannot hold the design."""


def check_estimate(capacity: Capacity, family: Family, limits: Resources) -> None:
    cost = kind_of(capacity).cost
    if not capacity.serial and (luts := cost.estimate(capacity).luts) > _SURELY_LUTS * limits.luts:
        _refuse(capacity, "logic", f"about {luts:,} LUTs", limits.luts)
    bits = sum(memory.bits * memory.depth for memory in cost.memories(capacity))
    # An SPRAM has one port and no initial contents, which suits only the serial engine's RAM.
    room = limits.brams * family.bram_bits + limits.sprams * SPRAM_BITS * capacity.serial
    if bits > _SURELY_BITS * room:
        _refuse(capacity, "memory", f"{bits:,} bits of RAM", room)


def check_synthesis(capacity: Capacity, used: Resources, limits: Resources) -> None:
    room = asdict(limits)
    for resource, amount in asdict(used).items():
        if amount > room[resource]:
            _refuse(capacity, _sort_of(resource), f"{amount:,} {_NAMES[resource]}", room[resource])


def check_packing(capacity: Capacity, utilisation: Mapping[str, Mapping[str, int]]) -> None:
    """`utilisation` is from nextpnr's report."""
    for cell, counts in utilisation.items():
        if counts["used"] > counts["available"] > 0:  # a cell with no site of its own lies in another's
            _refuse(capacity, _sort_of(cell), f"{counts['used']:,} of {cell}", counts["available"])


def _sort_of(resource: str) -> Resource:
    name = resource.lower()
    return "memory" if "ram" in name or "16kd" in name else "dsps" if "dsp" in name or "mult" in name else "logic"


def _refuse(capacity: Capacity, sort: Resource, needed: str, room: int) -> NoReturn:
    raise NoRoom(f"the design needs {needed}, but the device has {room:,}: {kind_of(capacity).advice(capacity, sort)}")
