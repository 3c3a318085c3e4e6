"""What a serial core costs."""

from typing import Any

from ..cost import Estimate, Memory, total, user_queue
from .compiler import compile_program
from .engine import instruction_layout
from .instructions import CELL_BITS
from .program import Program

LABELS_UNDER_WAY = 2
SLOWDOWN = 100  # it takes fewer clocks than this for each of a pipelined core with one lane, per feature


def memories(program: Program, capacity: Any, clusters: int) -> list[Memory]:
    image = compile_program(program.run)
    return [
        Memory(instruction_layout(image).size, len(image.code)),
        Memory(program.word_bits, len(image.slots), 2),
        Memory(CELL_BITS, program.cells_used),
        Memory(program.largest_size.bit_length(), 1 << (clusters - 1).bit_length()),
        *user_queue(capacity, LABELS_UNDER_WAY),
    ]


def estimate(program: Program, capacity: Any, clusters: int) -> Estimate:
    return total(capacity, 1, memories(program, capacity, clusters), 900 + 28 * program.word_bits, dsps=0)
