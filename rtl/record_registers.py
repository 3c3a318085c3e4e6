"""The phase and the registers that a core gains with `records`."""

from collections.abc import Mapping, Sequence

from ..reference.capacity import Capacity
from ..reference.errors import InputError
from .kmeans.registers import REFINE
from .registers import Register, reading, setting

RECORDS = "records"  # the phase that ends a fit; its counter runs on until the packet's last word has left


def phases_of(phases: Sequence[str], capacity: Capacity) -> tuple[str, ...]:
    """A learner's `phases`, and after them those of this core's options. So a learner's never change their numbers."""
    return (*phases, *[REFINE] * bool(capacity.kmeans_lanes), *[RECORDS] * capacity.records)


def record_registers(capacity: Capacity) -> list[Register]:
    sends = "1: each fit sends a packet of records, and waits until the last fit's has left; 0: none does"
    registers = [
        setting(0x1F04, "send_records", sends, 0, 1, keeps_fit=True),
        reading(0x1F08, "records_pending", "1: a packet of records has not yet left whole", 1),
    ]
    return registers if capacity.records else []


def record_values(registers: Mapping[str, Register], wanted: bool) -> dict[str, int]:
    """The settings by which a host asks a core for records, or for none."""
    if "send_records" in registers:
        return {"send_records": int(wanted)}
    if wanted:
        raise InputError("this core has no records: give its capacity records = true")
    return {}
