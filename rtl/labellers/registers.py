"""The registers of a labeller alone, and the image of a fit that a host loads through them."""

import zlib

import numpy as np

from ...reference.fit import Fit
from ...reference.labeller_capacity import TABLE_SIZES, LabellerCapacity
from ...reference.status import Status
from ..common_registers import bus_registers, event_registers, size_of, size_registers, table_registers
from ..registers import WORD_MASK, Access, Register, by_address, constant, reading, setting
from .banks import SWAP_COUNT_BITS, TableState, check_word
from .images import KIND_CODES, image, most_words
from .scalings import scaling_image, scaling_words

IDENTITY = "LAB1"

_SIZES = ("banks", "channels", "feature_lanes", "prototype_lanes", *TABLE_SIZES)


def fit_image(fit: Fit, capacity: LabellerCapacity) -> list[int]:
    """The words that give a labeller alone this fit: any front end's scaling, the table, and a check word."""
    fit.with_core(capacity)  # refuses a fit that does not suit it
    words = scaling_image(fit.quantiser, capacity) + image(fit.table, capacity)
    return [*words, check_word(words)]


def fit_checksum(fit: Fit, capacity: LabellerCapacity) -> int:
    """What `preloaded` reads in a core that has this fit in its bitstream."""
    return zlib.crc32(np.array(fit_image(fit, capacity), "<u4").tobytes())


def most_fit_words(capacity: LabellerCapacity) -> int:
    return scaling_words(capacity) + most_words(capacity) + 1


def register_table(capacity: LabellerCapacity) -> list[Register]:
    words = most_fit_words(capacity)
    kinds = ", ".join(f"{code} {kind}" for kind, code in KIND_CODES.items())
    states = ", ".join(f"{state} {state.name.lower()}" for state in TableState)
    registers = [
        *bus_registers(IDENTITY),
        *size_registers(capacity),
        *table_registers(words),
        reading(0x0C, "status", "whether the latest frame was torn, or `channel` has no table", max(Status)),
        *event_registers(),
        size_of(capacity, "aligned", 0xE8),
        constant(0x1C00, "table_kind", f"the kind of table: {kinds}", KIND_CODES[capacity.kind]),
        *(size_of(capacity, size, 0x1C04 + 4 * place) for place, size in enumerate(_SIZES)),
        setting(0x1D00, "channel", "the one that `load` fills", 0, capacity.channels - 1, anytime=True),
        Register(0x1D04, "load", Access.COMMAND, "begins an image of so many words", 1, words, anytime=True),
        Register(0x1D08, "swap", Access.COMMAND, "write 1: the image labels from the next frame", 1, 1, anytime=True),
        reading(0x1D0C, "table_state", f"of the latest load: {states}", max(TableState)),
        reading(0x1D10, "swaps", "those of `channel` since power-up; it wraps", 2**SWAP_COUNT_BITS - 1),
        reading(0x1D14, "preloaded", "the CRC-32 of the image that channel 0 had at power-up, or 0", WORD_MASK),
    ]
    if capacity.front_end:
        clipped = "samples clipped in the latest frame; stops at 2³¹"
        registers.append(reading(0x1A00, "saturated", clipped, 2**31, length=capacity.features))
    return by_address(registers)
