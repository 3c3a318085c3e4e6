"""The prime labeller as a block on its own: the walk's multiplier and search, with a table of keys."""

from typing import Any

from amaranth import Module, Signal
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In

from ...reference.errors import whole_number
from ...reference.hidualm.capacity import MAX_TABLE_ENTRIES
from ...reference.tables.grid import MAX_RESOLUTION
from ...reference.tables.primes import GROUP_FEATURES, max_partitions
from ..block import Block
from ..deep_ram import DeepRAM
from ..labellers.rules.keys import KeyFinder, key_streams
from ..labellers.rules.layout import KeyLayout, slots_to_learn


class PrimeLabeller(Block):
    """Gives each distinct (step, label so far, product of the partitions' primes) a dense label.

    It answers in order, one request per clock; a new key or a hash collision costs seven to nine more.
    The table holds whole keys, so two keys never share a label. The model is
    `reference.hidualm.primes.LabelTable`.

    Parameters
    ----------
    features, partitions
        Primes in a product (1 to 4), and the most partitions of a feature.
    steps, labels
        How many look-ups a point needs, and the most labels that each can issue.
    tag
        The shape of a field that passes from request to answer.

    Members
    -------
    i : stream of (step, label, partitions, lit, learn, tag)
        A feature whose `lit` bit is low contributes 1. With `learn`, a new key gets its step's
        next label. Learn the steps in rising order.
    o : stream of (label, found, tag)
        `found` is low, and `label` 0, for a key that is not in the table.
    clear
        Empties the table, as reset does, at a clock per slot. Raise it only between requests.

    Examples
    --------
    >>> PrimeLabeller(features=2, partitions=2, steps=1, labels=4).product_bits
    6
    """

    i: stream.Interface  # requests
    o: stream.Interface  # their answers, in order
    clear: Signal  # forgets every key

    def __init__(
        self, *, features: int = 4, partitions: int = 64, steps: int = 1, labels: int = 2048, tag: ShapeLike = 1
    ) -> None:
        self.features = whole_number("features", features, 1, GROUP_FEATURES)
        self.partitions = whole_number("partitions", partitions, 2, max_partitions(MAX_RESOLUTION))
        self.labels = whole_number("labels", labels, 2, MAX_TABLE_ENTRIES)
        self.steps = whole_number("steps", steps, 1, MAX_TABLE_ENTRIES // labels)
        self.slots = slots_to_learn(self.steps * self.labels)
        self._layout, self._tag = KeyLayout(self.features, self.partitions, self.steps, self.labels, self.slots), tag
        self.product_bits = self._layout.product_bits
        super().__init__(key_streams(self._layout, tag) | {"clear": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.table = table = DeepRAM(self._layout.entry, self.slots)
        m.submodules.finder = finder = KeyFinder(self._layout, self._tag, DeepRAM.latency_of(self.slots), learns=True)
        wiring.connect(m, wiring.flipped(self.i), finder.i)
        wiring.connect(m, finder.o, wiring.flipped(self.o))
        wiring.connect(m, finder.read, table.read)
        wiring.connect(m, finder.write, table.write)
        m.d.comb += finder.clear.eq(self.clear)
        return m
