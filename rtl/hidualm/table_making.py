"""The states that both makers of a table use: reading a cluster's span, and writing words of the image."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from amaranth import Module
from amaranth.hdl import ValueLike

from ..block import assign, call
from ..ram import MemoryPort
from ..table_port import TablePort


@contextmanager
def read_span(m: Module, state: str, spans: MemoryPort, cluster: ValueLike) -> Iterator[None]:
    """States that read a cluster's run in the order. In the body, `spans.data` is ready to be registered."""
    with m.State(state):
        m.d.comb += assign(spans, en=1, addr=cluster)
        m.next = f"{state}, read"
    with m.State(f"{state}, read"):
        yield


def write_words(
    m: Module, state: str, table: TablePort, words: Sequence[tuple[int, ValueLike]], following: str
) -> None:
    """States that write each (address, value) in turn, and then go on to `following`."""
    states = [state, *(f"{state} {address}" for address, _ in words[1:]), following]
    for number, (address, value) in enumerate(words):
        with call(m, states[number], table, writing=1, address=address, value=value):
            m.next = states[number + 1]
