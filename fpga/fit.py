"""Refuses a design that its device cannot hold, and says what to lower."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ..reference.errors import InputError
from ..rtl.cores import kind_of
from .families import Resources

_NAMES = {"luts": "LUTs", "flip_flops": "flip-flops", "brams": "block RAMs", "dsps": "DSP blocks", "sprams": "SPRAMs"}
_PIPELINED = {
    "hidualm": {
        "memory": "points or distance_lanes",
        "logic": "distance_lanes or input_bits",
        "dsps": "ink_reach or distance_lanes",
    },
    "sca": {"memory": "cells or basins", "logic": "lanes", "dsps": "lanes"},
}
_SERIAL = {"hidualm": "points or features", "sca": "cells or basins"}
_LARGEST_RAM_BITS = 18 * 1024
_SPRAM_BITS = 256 * 1024
_SURELY = 1.5  # an estimate this far above a limit needs no synthesis to confirm it


def check_estimate(capacity: Any, limits: Resources) -> None:
    kind = kind_of(capacity)
    bits = sum(memory.bits * memory.depth for memory in kind.cost.memories(capacity))
    if not capacity.serial and (luts := kind.cost.estimate(capacity).luts) > _SURELY * limits.luts:
        _refuse(capacity, "logic", f"about {luts:,} LUTs", limits.luts)
    room = limits.brams * _LARGEST_RAM_BITS + limits.sprams * _SPRAM_BITS
    if bits > _SURELY * room:
        _refuse(capacity, "memory", f"{bits:,} bits of RAM", room)


def check_synthesis(capacity: Any, used: Resources, limits: Resources) -> None:
    room = asdict(limits)
    for resource, amount in asdict(used).items():
        if amount > room[resource]:
            _refuse(capacity, _sort_of(resource), f"{amount:,} {_NAMES[resource]}", room[resource])


def check_packing(capacity: Any, utilisation: Mapping[str, Mapping[str, int]]) -> None:
    for cell, counts in utilisation.items():
        if counts["used"] > counts["available"] > 0:  # a cell with no site of its own lies in another's
            _refuse(capacity, _sort_of(cell), f"{counts['used']:,} of {cell}", counts["available"])


def _sort_of(resource: str) -> str:
    name = resource.lower()
    return "memory" if "ram" in name or "16kd" in name else "dsps" if "dsp" in name or "mult" in name else "logic"


def _refuse(capacity: Any, sort: str, needed: str, room: int) -> None:
    algorithm = kind_of(capacity).algorithm
    advice = f'{_PIPELINED[algorithm][sort]} under [core], or set architecture = "serial"'
    if capacity.serial:
        advice = (
            f"{_SERIAL[algorithm] if sort == 'memory' else 'features or ink_reach, or drop front_end,'} under [core]"
        )
    raise InputError(f"the design needs {needed}, but the device has {room:,}: lower {advice}")
