"""What both microprograms are built on: their places, the course of a job, sorting and ranking."""

from abc import ABC, abstractmethod
from typing import Any

from ...reference.logarithm import LOG_FRACTION_BITS, OCTAVE
from ..registers import Access, Register
from .instructions import CELL_BITS, Port, Slot, Table

# Ports beside the registers. Reading `job` or `word` waits for one, and writing `label` waits until it is taken.
OWN_PORTS = ("job", "done", "failure", "outcome", "usable", "word", "last", "torn", "label", "sizes")
COUNTS = range(0x10, 0x20)  # the addresses of the readings that a program sets


def bit_length(value: int) -> int:
    length = 0
    while value:
        value >>= 1
        length += 1
    return length


def logarithm(value: int) -> int:
    """As `reference.logarithm`."""
    exponent = bit_length(value) - 1
    if exponent > LOG_FRACTION_BITS:
        return (exponent - 1) * OCTAVE + (value >> exponent - LOG_FRACTION_BITS)
    return (exponent - 1) * OCTAVE + (value << LOG_FRACTION_BITS - exponent)


class Program(ABC):
    """The constructor runs in Python and declares places. Every other method is compiled for the engine.

    `ports` gives each setting, count and own port as an attribute of that name.
    """

    keys: Any  # of the items to sort
    order: Any
    starts: Any
    precedences: Any  # of links 1, 2 …: each is a score, above a tie-break that is never 0

    def __init__(self, registers: list[Register], value_bits: int, largest_size: int) -> None:
        used = (entry.name for entry in registers if entry.access == Access.SETTING or entry.address in COUNTS)
        self.ports = {name: Port(number) for number, name in enumerate([*OWN_PORTS, *used])}
        self.word_bits = value_bits + 1
        self.beyond = 2**value_bits - 1  # above every value
        self.largest_size, self.cells_used = largest_size, 0

    def __getattr__(self, name: str) -> Any:
        return self.ports[name] if name in self.ports else super().__getattribute__(name)

    def table(self, length: int, highest: int) -> Any:
        first = self.cells_used
        self.cells_used += length * -(-highest.bit_length() // CELL_BITS)
        return Table(tuple(range(first, self.cells_used, length)))

    @staticmethod
    def variable() -> Any:
        return Slot()

    @abstractmethod
    def load(self) -> None: ...

    @abstractmethod
    def analyse(self) -> None:
        """The second phase of a fit."""

    @abstractmethod
    def conclude(self) -> None:
        """The third phase, which sets `sizes` and `outcome`."""

    @abstractmethod
    def take_query(self) -> None: ...

    @abstractmethod
    def classify(self) -> int: ...

    @abstractmethod
    def height(self, precedence: int) -> int:
        """A link's score on the scale on which drops are compared. Precedence 0 is the end of the links."""

    def run(self) -> None:
        while True:
            phase = self.job
            self.failure = 0
            if phase == 0:
                self.load()
            elif phase == 1:
                self.analyse()
            elif phase == 2:
                self.conclude()
            else:
                self.predict()
            self.done = 1

    def predict(self) -> None:
        while True:
            self.take_query()
            self.label = self.classify() if self.usable and not self.torn else -1
            if self.last:
                return

    def sort(self, items: int, keys: int) -> None:
        """A stable counting sort by `keys`, into `order`. A key's run begins at its entry of `starts`."""
        for key in range(keys + 2):
            self.starts[key] = 0
        for item in range(items):
            self.starts[self.keys[item] + 2] += 1
        for key in range(keys):
            self.starts[key + 2] += self.starts[key + 1]
        for item in range(items):
            key = self.keys[item] + 1
            self.order[self.starts[key]] = item
            self.starts[key] += 1

    def next_below(self, bound: int, nodes: int) -> int:
        """The highest precedence under `bound`, or 0. There is one link fewer than `nodes`."""
        best = 0
        for link in range(1, nodes):
            precedence = self.precedences[link]
            if precedence > best and precedence < bound:
                best = precedence
        return best

    def cutoff_for(self, clusters: int, nodes: int) -> int:
        """The lowest precedence that is cut in order to make `clusters`."""
        cutoff = self.beyond
        for _ in range(1, min(clusters, nodes)):
            cutoff = self.next_below(cutoff, nodes)
        return cutoff

    def steepest_drop(self, most_clusters: int, nodes: int) -> tuple[int, int]:
        """The largest of `reference.logarithm.weighted_drops`, and the precedence just before it."""
        steepest = -1
        cutoff = self.beyond
        upper = self.next_below(cutoff, nodes)
        for rank in range(1, min(most_clusters, nodes)):
            lower = self.next_below(upper, nodes)
            drop = (self.height(upper) - self.height(lower)) * bit_length(rank)
            if drop > steepest:
                steepest, cutoff = drop, upper
            if not self.height(lower):
                break
            upper = lower
        return steepest, cutoff
