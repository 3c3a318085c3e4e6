"""Copies a table's image from the job core to the labeller's spare bank."""

from dataclasses import replace
from typing import Any, NamedTuple

from amaranth import Module
from amaranth.lib.wiring import In, Out

from ...reference.labeller_capacity import LabellerCapacity
from ..arithmetic import times
from ..block import Block, Job, assign, call, finish, job, register
from ..labellers.images import PrototypeHeader, most_words
from ..labellers.sparse.image import SparseHeader, entry_words
from ..table_port import IMAGE_WORD_BITS, TablePort, table_port


class _Length(NamedTuple):
    """An image has `fixed` words, and `each` more for every item that its word at `count_at` counts."""

    fixed: int
    each: int = 0
    count_at: int = 0


def _length_of(table: LabellerCapacity) -> _Length:
    if table.kind == "sparse":
        return _Length(SparseHeader.ENTRIES, entry_words(table.hashing), SparseHeader.BLOCKS)
    if table.kind == "prototypes":
        one, two = (most_words(replace(table, prototypes=count)) for count in (1, 2))
        return _Length(2 * one - two, two - one, PrototypeHeader.COUNT)
    return _Length(most_words(table))  # a smaller map leaves some cells unused


class Copier(Block):
    """Moves one word at a time, and learns the image's length from its header as that passes."""

    job: Job  # one image
    source: TablePort  # only read
    target: TablePort  # only written

    def __init__(self, table: LabellerCapacity) -> None:
        self._table = table
        super().__init__({"job": In(job()), "source": Out(table_port()), "target": Out(table_port())})

    def elaborate(self, platform: Any) -> Module:
        m, length, words = Module(), _length_of(self._table), range(most_words(self._table) + 1)
        address, end = register(words, "address"), register(words, "end")
        word = register(IMAGE_WORD_BITS, "word")
        m.d.comb += [self.source.address.eq(address), *assign(self.target, writing=1, address=address, value=word)]
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [address.eq(0), end.eq(length.fixed)]
                m.next = "Read"
            with call(m, "Read", self.source):
                m.d.sync += word.eq(self.source.word)
                m.next = "Write"
            with call(m, "Write", self.target):
                m.d.sync += address.eq(address + 1)
                if length.each:
                    with m.If(address == length.count_at):
                        m.d.sync += end.eq(length.fixed + times(word[: len(end)], length.each))
                m.next = "Next"
            with m.State("Next"):
                m.next = "Read"
                with m.If(address == end):
                    m.next = "Done"
            finish(m, self.job)
        return m
