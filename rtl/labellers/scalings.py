"""A fit's scaling in a labeller alone: it leads the image, and swaps with the table."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from amaranth import Array, Module, Signal, Value
from amaranth.lib.wiring import In, Out

from ...reference.labeller_capacity import LabellerCapacity
from ...reference.quantiser import Quantiser
from ..block import Block, Fields, assign
from ..common_registers import front_end_values
from ..front_end import flag_names, gap_names, scaling_layout, settings_signature
from ..table_port import TablePort, table_port


def _lists(capacity: LabellerCapacity) -> list[str]:
    """The settings of which each feature has a word."""
    return ["offsets", "gains", *gap_names(capacity)]


def scaling_words(capacity: LabellerCapacity) -> int:
    return 1 + len(_lists(capacity)) * capacity.features if capacity.front_end else 0


def scaling_image(quantiser: Quantiser, capacity: LabellerCapacity) -> list[int]:
    """A word of flags, then each feature's offset, gain and gaps. A core with no front end has none."""
    values: dict[str, Any] = front_end_values(quantiser, capacity)
    if not values:
        return []
    features = zip(*(values[name] for name in _lists(capacity)), strict=True)
    return [sum(values[name] << bit for bit, name in enumerate(flag_names(capacity))), *chain(*features)]


class Scalings(Block):
    """Keeps the front end's settings for every table. Those of `quantisers` are there from power-up."""

    port: TablePort  # writes a whole image: the scaling, and then the table
    port_table: Signal  # which table that is
    rest: TablePort  # the table's own words, from address 0
    settings_of: Signal  # a table's number
    settings: Fields  # its scaling, in the same clock

    def __init__(self, capacity: LabellerCapacity, quantisers: Sequence[Quantiser]) -> None:
        self._capacity = capacity
        self._initial = capacity.in_first_banks(front_end_values(quantiser, capacity) for quantiser in quantisers)
        self._layout = scaling_layout(capacity)
        super().__init__(
            {
                "port": In(table_port()),
                "port_table": In(range(capacity.tables)),
                "rest": Out(table_port()),
                "settings_of": In(range(capacity.tables)),
                "settings": Out(settings_signature(capacity)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, port, words = self._capacity, self.port, scaling_words(self._capacity)
        scalings = [
            Signal(self._layout, name=f"scaling{number}", init=self._initial.get(number), reset_less=True)
            for number in range(capacity.tables)
        ]
        chosen = self._layout(Value.cast(Array(map(Value.cast, scalings))[self.settings_of]))
        m.d.comb += assign(
            self.settings, features=capacity.features, **{name: chosen[name] for name, _ in self._layout}
        )

        writing, written = Signal(), Signal()
        starting = port.go & ~port.done & ~writing
        m.d.sync += [writing.eq(starting & (port.address < words)), written.eq(writing)]
        m.d.sync += assign(self.rest, go=starting & (port.address >= words), address=port.address - words)
        m.d.comb += assign(self.rest, writing=1, value=port.value)
        m.d.comb += assign(port, done=written | self.rest.done, refused=self.rest.done & self.rest.refused)
        for number, scaling in enumerate(scalings):
            flags = Value.cast(scaling)[: len(flag_names(capacity))]
            fields = [flags, *chain(*zip(*(scaling[name] for name in _lists(capacity)), strict=True))]
            for address, field in enumerate(fields):
                with m.If(writing & (self.port_table == number) & (port.address == address)):
                    m.d.sync += field.eq(port.value)
        return m
