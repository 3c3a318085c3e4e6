"""The places that a microprogram can name: variables, ports and arrays.

The compiler turns each use of one into instructions. Each also works as it stands, so a microprogram
runs as plain Python, where a debugger and `print` work. That run raises an error wherever the engine
would go wrong in silence: a value wider than the word, an index outside its array, a read before any write.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Protocol

from .instructions import ARITHMETIC, HALFWORD_BITS, Op, check_operands, check_word


class Outside(Protocol):
    """What answers the ports in a plain run."""

    def read(self, port: str, element: int) -> int: ...

    def write(self, port: str, element: int, value: int) -> None: ...


@cache
def word_type(bits: int) -> type[int]:
    """An `int` that checks all arithmetic in which it takes part. Every place gives its values as these."""

    class Word(int):
        def __new__(cls, value: int) -> Word:
            check_word(value, bits)
            return super().__new__(cls, value)

        def __neg__(self) -> Word:
            return Word(-int(self))

        def __abs__(self) -> Word:
            return Word(abs(int(self)))

        def __invert__(self) -> Word:
            return Word(~int(self))

    def checked(op: Op, reflected: bool) -> Callable[[int, int], int]:
        def method(own: int, other: int) -> int:
            a, b = (int(other), int(own)) if reflected else (int(own), int(other))
            check_operands(op, a, b, bits)
            return Word(ARITHMETIC[op](a, b))

        return method

    for op, function in ARITHMETIC.items():
        name = function.__name__.rstrip("_")
        setattr(Word, f"__{name}__", checked(op, reflected=False))
        setattr(Word, f"__r{name}__", checked(op, reflected=True))
    return Word


class Machine:
    """What the parts of one microprogram share: the width of a word, and the RAM. It holds a plain run's state."""

    outside: Outside  # set it before a plain run

    def __init__(self, word_bits: int) -> None:
        self.word_bits, self.word = word_bits, word_type(word_bits)
        self.beyond = 2 ** (word_bits - 1) - 1  # the highest word, which programs keep above all their values
        self.halfwords = 0  # the size of the RAM
        self._free = 0
        self.variables: dict[tuple[Routines, str], int] = {}
        self.ram: dict[int, tuple[Array, int]] = {}  # by address: the array that wrote there last, and what

    def array(self, length: int, highest: int) -> Array:
        """Room for `length` values from 0 to `highest`."""
        first, planes = self._free, max(-(-highest.bit_length() // HALFWORD_BITS), 1)
        self._free += length * planes
        self.halfwords = max(self.halfwords, self._free)
        return Array(self, length, tuple(range(first, self._free, length)))

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """Arrays declared inside share their room with all that are declared later."""
        mark = self._free
        yield
        self._free = mark


@dataclass(frozen=True, eq=False)
class Array:
    """Unsigned values in the RAM. Each plane holds one halfword of every value, so an index needs no product."""

    machine: Machine
    length: int
    planes: tuple[int, ...]  # their addresses, lowest halfword first

    def from_element(self, first: int) -> Array:
        """Another array, in the room of this one's later elements."""
        return replace(self, length=self.length - first, planes=tuple(plane + first for plane in self.planes))

    def __getitem__(self, index: int) -> int:
        value = 0
        for address in reversed(self._addresses(index)):
            writer, halfword = self.machine.ram.get(address, (None, 0))
            if writer is not self:
                raise LookupError(f"element {index} was never written, or another array has taken its room")
            value = value << HALFWORD_BITS | halfword
        return self.machine.word(value)

    def __setitem__(self, index: int, value: int) -> None:
        rest = int(self.machine.word(value))
        if rest >> HALFWORD_BITS * len(self.planes):
            raise OverflowError(f"{value} does not fit {len(self.planes)} halfwords")
        for address in self._addresses(index):
            rest, halfword = divmod(rest, 2**HALFWORD_BITS)
            self.machine.ram[address] = (self, halfword)

    def _addresses(self, index: int) -> list[int]:
        if not 0 <= index < self.length:
            raise IndexError(f"an array of {self.length} has no element {index}")
        return [plane + int(index) for plane in self.planes]


class Routines:
    """A part of a microprogram. Its constructor declares arrays and constants; its class body, the other places."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine


class _Declared:
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name


class Variable(_Declared):
    """A word that outlives a call."""

    def __get__(self, part: Routines, owner: Any = None) -> int:
        return part.machine.variables[part, self.name]

    def __set__(self, part: Routines, value: int) -> None:
        part.machine.variables[part, self.name] = part.machine.word(value)


class Port(_Declared):
    """The core's port or register of this name. An access may wait, and may have an effect."""

    def __get__(self, part: Routines, owner: Any = None) -> int:
        return _Elements(part.machine, self.name)[0]

    def __set__(self, part: Routines, value: int) -> None:
        _Elements(part.machine, self.name)[0] = value


class PortArray(_Declared):
    """A port that takes an index."""

    def __get__(self, part: Routines, owner: Any = None) -> _Elements:
        return _Elements(part.machine, self.name)


@dataclass(frozen=True)
class _Elements:
    machine: Machine
    port: str

    def __getitem__(self, element: int) -> int:
        return self.machine.word(self.machine.outside.read(self.port, int(element)))

    def __setitem__(self, element: int, value: int) -> None:
        self.machine.outside.write(self.port, int(element), int(self.machine.word(value)))
