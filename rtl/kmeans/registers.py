"""The phase and the registers that a core gains with `kmeans_lanes`."""

from typing import Any

from ...reference.kmeans import MAX_STEPS
from ..labellers.images import PrototypeHeader, record_words
from ..registers import Access, Register, reading, setting
from ..table_port import IMAGE_ADDRESS_BITS

REFINE = "refine"  # the phase after the learner's own
LANES_ADDRESS = 0x1F20  # which reads 0 in a core with no such loop


def refined_words(capacity: Any) -> int:
    """The length of the longest image that the loop can make."""
    if not capacity.kmeans_lanes:
        return 0
    return min(PrototypeHeader.RECORDS + capacity.clusters * record_words(capacity.features), 2**IMAGE_ADDRESS_BITS - 1)


def kmeans_registers(capacity: Any) -> list[Register]:
    lanes = capacity.kmeans_lanes
    registers = [
        Register(LANES_ADDRESS, "kmeans_lanes", Access.CONSTANT, "capacity `kmeans_lanes`", reset=lanes),
        setting(0x1F24, "refine_steps", "the most of Lloyd's steps; 0 keeps the learner's clusters", 0, MAX_STEPS),
        reading(0x1F28, "refinements", "the steps that moved a centre", MAX_STEPS),
    ]
    return registers if lanes else []
