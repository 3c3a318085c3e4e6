"""The engine's instruction set, and a microprogram once it is compiled.

A *word* is what the ALU works on: a two's complement number, as wide as the program asks.
A *slot* holds one word, in a small memory beside the ALU. Variables and constants live in slots.
A *halfword* is 16 bits of the RAM, where arrays live.
A *port* is anything outside the engine, such as a register or a stream.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

HALFWORD_BITS = 16


class Op(Enum):
    """The engine tells the bitwise operations apart, and the branches, by the lowest two bits."""

    AND = 0  # c = a & b, and likewise up to MODULO
    OR = 1
    XOR = 2
    ADD = 3
    SUBTRACT = 4
    SHIFT_LEFT = 5
    SHIFT_RIGHT = 6
    MULTIPLY = 7
    DIVIDE = 8
    MODULO = 9
    LOAD = 10  # c = RAM[a + b]
    LOAD_MORE = 11  # the same, shifted in below the last result
    READ = 12  # c = element a of port number b
    WRITE = 13  # element a of port number b = the last result
    STORE = 14  # RAM[a + b] = the last result's lowest halfword, which is shifted out
    JUMP = 15  # to address c, as are all but the last below
    IF_LESS = 16
    IF_NOT_LESS = 17
    IF_EQUAL = 18
    IF_NOT_EQUAL = 19
    CALL = 20
    RETURN = 21


ARITHMETIC: dict[Op, Callable[[int, int], int]] = {
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.SHIFT_LEFT: operator.lshift,
    Op.SHIFT_RIGHT: operator.rshift,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: operator.floordiv,
    Op.MODULO: operator.mod,
}
SHIFTS = (Op.SHIFT_LEFT, Op.SHIFT_RIGHT)
DIVISIONS = (Op.DIVIDE, Op.MODULO)
BRANCHES = (Op.IF_LESS, Op.IF_NOT_LESS, Op.IF_EQUAL, Op.IF_NOT_EQUAL)


def check_word(value: int, bits: int) -> None:
    if not -(1 << bits - 1) <= value < 1 << bits - 1:
        raise OverflowError(f"{value} does not fit a word of {bits} bits")


def check_operands(op: Op, a: int, b: int, bits: int) -> None:
    """Refuse the operands for which the ALU does not give what Python gives."""
    if op in SHIFTS and not 0 <= b <= bits:
        raise ArithmeticError(f"the engine cannot shift by {b}")
    if op in DIVISIONS and (a < 0 or b <= 0):
        raise ArithmeticError(f"the engine cannot divide {a} by {b}")


class Instruction(NamedTuple):
    """Each field is the number of a slot, unless `Op` says otherwise."""

    op: Op
    a: int
    b: int
    c: int


class Loop(NamedTuple):
    """Addresses. A loop is entered by a jump to its test, which follows its body."""

    body: int
    test: int
    end: int
    trips: int | None  # if the compiler can tell


class Listing(NamedTuple):
    """Where one routine lies in the code."""

    addresses: range
    loops: list[Loop]  # in the order of the source


@dataclass(frozen=True)
class Microcode:
    word_bits: int
    halfwords: int  # the size of the RAM
    instructions: list[Instruction]
    slots: list[int]  # initial values
    first_constant: int  # from this slot on, none is ever written
    ports: list[str]  # by number
    call_depth: int
    routines: dict[Callable, Listing]
