"""What the blocks that make a table share: reading a cluster's span and its points' words, and writing the image."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import batched

from amaranth import Cat, Module, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data
from amaranth.lib.wiring import In, Member, Out
from amaranth.utils import exact_log2

from ...reference.tables.primes import GROUP_FEATURES
from ..block import after, assign, call, register
from ..deep_ram import choose
from ..pipeline import Pipeline
from ..ram import RAM, MemoryPort
from ..table_port import TablePort
from .shapes import Shapes
from .store import read_stored

_PLACE_BITS = exact_log2(GROUP_FEATURES)  # of a feature in its group


def feature_layout(shapes: Shapes) -> data.StructLayout:
    """Where a feature lies in a stored point."""
    return data.StructLayout({"row": shapes.row_number, "lane": range(max(2, shapes.capacity.feature_lanes))})


def next_feature(m: Module, shapes: Shapes, feature: data.View) -> None:
    m.d.sync += feature.lane.eq(feature.lane + 1)
    with m.If(feature.lane == shapes.capacity.feature_lanes - 1):
        m.d.sync += assign(feature, lane=0, row=feature.row + 1)


def pick_word(m: Module, p: Pipeline, shapes: Shapes, stored: MemoryPort, feature: data.View) -> None:
    """Add stages to `p` that give `chosen`, this feature of each `point`, and the `group` of features that it is in.

    Each has as many bits as a prototype has.
    """
    bits, size = shapes.prototype_bits, shapes.capacity.group_features
    words = [word[-bits:] for word in read_stored(m, p, shapes, stored, feature.row)]
    choose(p, [Cat(group) for group in batched(words, size, strict=True)], feature.lane >> _PLACE_BITS)
    p.let(group=data.ArrayLayout(bits, size)(p.chosen))
    choose(p, list(p.group), feature.lane[:_PLACE_BITS])


def ends_group(feature: data.View) -> Value:
    return feature.lane[:_PLACE_BITS] == GROUP_FEATURES - 1


def gauge_ports(shapes: Shapes) -> dict[str, Member]:
    """A maker's ports to the gauge, in a core that has a guard."""
    return {"question": Out(shapes.question), "answer": In(shapes.answer)} if shapes.capacity.guard else {}


def latest_span(m: Module, spans: MemoryPort) -> data.View:
    """The register behind the port."""
    span = register(spans.data.shape(), "latest_span")
    m.d.sync += span.eq(spans.data)
    return span


@contextmanager
def read_span(m: Module, state: str, spans: MemoryPort, cluster: ValueLike) -> Iterator[None]:
    """States that read a cluster's run in the order. In the body, `latest_span` holds it."""
    with m.State(state):
        m.d.comb += assign(spans, en=1, addr=cluster)
        m.next = f"{state}, read"
    with after(m, f"{state}, read", RAM.READ_LATENCY - 1):
        yield


def write_words(
    m: Module, state: str, table: TablePort, words: Sequence[tuple[int, ValueLike]], following: str
) -> None:
    """States that write each (address, value) in turn, and then go on to `following`."""
    states = [state, *(f"{state} {address}" for address, _ in words[1:]), following]
    for number, (address, value) in enumerate(words):
        with call(m, states[number], table, writing=1, address=address, value=value):
            m.next = states[number + 1]
