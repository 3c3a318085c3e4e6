"""What the engine executes, and the places that a microprogram can name."""

from dataclasses import dataclass, replace
from enum import Enum

CELL_BITS = 16  # a word of the RAM


class Op(Enum):
    """An instruction is (op, a, b, c), with a slot in each field unless said otherwise.

    The engine tells the bitwise operations apart, and the branches, by the lowest two bits.
    """

    AND = 0  # c = a & b, and likewise up to MODULO
    OR = 1
    XOR = 2
    ADD = 3
    SUBTRACT = 4
    SHIFT_LEFT = 5
    SHIFT_RIGHT = 6  # from here to MODULO, neither operand may be negative
    MULTIPLY = 7  # a clock for each bit of a
    DIVIDE = 8
    MODULO = 9
    LOAD = 10  # c = RAM[a + b]
    LOAD_MORE = 11  # the same, shifted in below the last result
    READ = 12  # c = element a of port number b
    WRITE = 13  # element a of port number b = the last result
    STORE = 14  # RAM[a + b] = the last result's lowest cell, which is shifted out
    JUMP = 15  # to address c, as are all but the last below
    IF_LESS = 16
    IF_NOT_LESS = 17
    IF_EQUAL = 18
    IF_NOT_EQUAL = 19
    CALL = 20
    RETURN = 21


class Slot:
    """A variable: a whole word in the small memory beside the ALU, which also holds the constants."""


@dataclass(frozen=True)
class Table:
    """Unsigned values in the RAM. Each plane holds one cell of every value, lowest first."""

    planes: tuple[int, ...]

    def from_element(self, first: int) -> "Table":
        return replace(self, planes=tuple(plane + first for plane in self.planes))


@dataclass(frozen=True)
class Port:
    """Something outside the engine, such as a register or a stream."""

    number: int


@dataclass(frozen=True)
class Image:
    """A compiled microprogram."""

    code: list[tuple[Op, int, int, int]]
    slots: list[int]  # initial values
    call_depth: int
