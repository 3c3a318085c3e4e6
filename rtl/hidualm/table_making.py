"""The states that both makers of a table use: reading a cluster's span, and writing words of the image."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from amaranth import Module
from amaranth.hdl import ValueLike
from amaranth.lib import data

from ..block import after, assign, call, register
from ..ram import RAM, MemoryPort
from ..table_port import TablePort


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
