"""What a core takes in time and of each board: its part of summary.json, and of a report."""

from dataclasses import asdict
from typing import Any

from ..reference.capacity import Capacity
from ..rtl.cores import estimate
from ..rtl.devices import DEVICES, needs, obstacles


def core_summary(capacity: Capacity, mhz: int) -> dict[str, Any]:
    sizes = {"core": asdict(capacity), "estimate": asdict(estimate(capacity))}
    return {"clock_mhz": mhz, **sizes, "boards": obstacles(capacity)}


def job_summary(capacity: Capacity, mhz: int, cycles: int) -> dict[str, Any]:
    return {"cycles": cycles, "milliseconds": cycles / mhz / 1000} | core_summary(capacity, mhz)


def boards_section(capacity: Capacity) -> list[dict[str, Any]]:
    return [
        {"name": board, "mhz": device.mhz, "needs": [*needs(capacity, device).values()]}
        for board, device in DEVICES.items()
    ]


def duration(cycles: float, mhz: float) -> str:
    """
    >>> duration(123_456_789, 100), duration(30_000, 24), duration(23, 100)
    ('1,230 ms', '1.25 ms', '0.23 µs')
    """
    microseconds = float(f"{cycles / mhz:.3g}")
    return f"{microseconds:g} µs" if microseconds < 100 else f"{microseconds / 1000:,g} ms"
