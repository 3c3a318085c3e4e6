"""A core's register table: the one list from which its hardware, its drivers and its pages are made."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum
from itertools import pairwise
from typing import Any

from amaranth.lib import data, wiring
from amaranth.lib.wiring import Out

from .axi import ADDRESS_BITS

WORD_MASK = 2**32 - 1
REASON_SHIFT = 16  # the register `refusal` holds an address, and above it a `Refusal`


class Access(Enum):
    CONSTANT = "constant"
    READING = "read"
    SETTING = "read, write"
    COMMAND = "write"
    WINDOW = "window"  # onto the table port


class Refusal(IntEnum):
    """Why a core did not take a write."""

    NO_REGISTER = 1
    PART_OF_A_WORD = 2
    OUT_OF_RANGE = 3
    BUSY = 4
    TABLE = 5

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Refusal.NO_REGISTER: "nothing can be written there",
    Refusal.PART_OF_A_WORD: "WSTRB left out a byte",
    Refusal.OUT_OF_RANGE: "the value is out of range",
    Refusal.BUSY: "a frame or a fit was under way",
    Refusal.TABLE: "the table cannot serve that word now",
}


@dataclass(frozen=True)
class Register:
    """`words` of 32 bits, lowest first; or, with `length`, that many one-word values.

    `reset` is a constant's value, or a setting's after reset: one for all of a list, or a list. A write outside
    `low` … `high` is refused. With `keeps_fit`, a write does not end a fit. With `anytime`, it is also taken while
    the core is busy. `size` names the capacity's field that a constant tells.
    """

    address: int
    name: str
    access: Access
    doc: str
    low: int = 0
    high: int = WORD_MASK
    reset: Any = 0
    words: int = 1
    length: int | None = None
    keeps_fit: bool = False
    anytime: bool = False
    size: str | None = None

    @property
    def addresses(self) -> range:
        return range(self.address, self.address + 4 * (self.length or self.words), 4)

    @property
    def ends_fit(self) -> bool:
        return self.access == Access.SETTING and not (self.keeps_fit or self.anytime)

    def split(self, value: int | list[int]) -> list[tuple[int, int]]:
        """The (address, word) pairs that hold a value."""
        words = value if isinstance(value, list) else [value >> 32 * n & WORD_MASK for n in range(self.words)]
        return list(zip(self.addresses, words, strict=True))

    @property
    def port(self) -> wiring.Member:
        bits = max(1, self.high.bit_length())
        if self.length is None:
            return Out(bits, init=self.reset)
        each = self.reset if isinstance(self.reset, list) else [self.reset] * self.length
        return Out(data.ArrayLayout(bits, self.length), init=each)


def constant(address: int, name: str, doc: str, value: int) -> Register:
    return Register(address, name, Access.CONSTANT, doc, reset=value)


def reading(address: int, name: str, doc: str, high: int, **more: Any) -> Register:
    return Register(address, name, Access.READING, doc, high=high, **more)


def setting(address: int, name: str, doc: str, low: int, high: int, **more: Any) -> Register:
    return Register(address, name, Access.SETTING, doc, low, high, **dict[str, Any]({"reset": low} | more))


def by_address(registers: Iterable[Register]) -> list[Register]:
    """The registers in order. No two may share a name or an address, and the bus must reach them all."""
    ordered = sorted(registers, key=lambda entry: entry.address)
    names = [entry.name for entry in ordered]
    for entry in ordered:
        if entry.address % 4 or not 0 <= entry.address <= entry.addresses[-1] < 2**ADDRESS_BITS:
            raise ValueError(f"the bus cannot reach the register {entry.name} at {entry.address:#x}")
        if names.count(entry.name) > 1:
            raise ValueError(f"two registers are named {entry.name}")
    for earlier, later in pairwise(ordered):
        if later.address in earlier.addresses:
            raise ValueError(f"the registers {earlier.name} and {later.name} overlap at {later.address:#x}")
    return ordered


def by_name(registers: Iterable[Register]) -> dict[str, Register]:
    return {entry.name: entry for entry in registers}


def signature_of(registers: Iterable[Register], access: Access) -> wiring.Signature:
    return wiring.Signature({entry.name: entry.port for entry in registers if entry.access == access})
