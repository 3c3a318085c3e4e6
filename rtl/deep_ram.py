"""A memory that spans many block RAMs, with the choice among them pipelined."""

from collections.abc import Sequence
from typing import Any

from amaranth import Array, Cat, Module, Value
from amaranth.hdl import ShapeLike, ValueLike
from amaranth.lib.wiring import In

from .block import Block, assign
from .pipeline import Pipeline
from .ram import RAM, MemoryPort, reads, writes

_CHUNK_BITS = 11  # the depth at which a block RAM wastes none of its bits
_MOST_CHUNK_BITS = 5  # a deeper memory has larger chunks, not more, so its latency is bounded


def choose(p: Pipeline, options: Sequence[ValueLike], index: Value) -> None:
    """Add stages to `p` that give `chosen`, one of `options`: a four-way choice per stage, and at least one stage."""
    p.let(options=[Value.cast(option) for option in options], choice=index)
    while True:
        fours = [p.options[first : first + 4] for first in range(0, len(p.options), 4)]
        p.step(
            options=[Value.cast(Array(four)[p.choice[:2]]) if len(four) > 1 else four[0] for four in fours],
            choice=Cat(p.choice[2:], 0),
        )
        if len(fours) == 1:
            p.let(chosen=p.options[0])
            return


def choice_latency(options: int) -> int:
    """The stages that `choose` adds."""
    return max(1, -(-(options - 1).bit_length() // 2))


def look_up(p: Pipeline, m: Module, port: MemoryPort, latency: int, address: ValueLike) -> Any:
    """Read through a port of fixed `latency`, with as many stages added to `p`, which must not stall."""
    m.d.comb += assign(port, en=p.valid, addr=address)
    for _ in range(latency):
        p.step()
    return port.data


def _row_bits(depth: int) -> int:
    return max(_CHUNK_BITS, (depth - 1).bit_length() - _MOST_CHUNK_BITS)


def chunk_depths(depth: int) -> list[int]:
    rows = 2 ** _row_bits(depth)
    return [max(2, min(rows, depth - first)) for first in range(0, depth, rows)]


class DeepRAM(Block):
    """`read.data` follows `read.en` by `latency_of(depth)` clocks, and then holds. A read sees every earlier write.

    It is cut by address into `chunks`. All are read at once, and the address's high bits then choose among them.
    """

    read: MemoryPort  # one word per clock
    write: MemoryPort  # one word per clock, whatever is read

    def __init__(self, shape: ShapeLike, depth: int, init: Sequence[int] | None = None) -> None:
        self._shape, self._depth, self._init = shape, depth, init
        super().__init__({"read": In(reads(depth, shape)), "write": In(writes(depth, shape))})

    @staticmethod
    def latency_of(depth: int) -> int:
        return RAM.WRITE_LATENCY - 1 + RAM.READ_LATENCY + choice_latency(len(chunk_depths(depth)))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        row_bits = _row_bits(self._depth)
        depths = chunk_depths(self._depth)
        chunks = [
            RAM(m, f"chunk{number}", self._shape, depth, self._init and self._init[number << row_bits :][:depth])
            for number, depth in enumerate(depths)
        ]
        with m.If(self.write.en):
            for number, chunk in enumerate(chunks):
                chunk.write(self.write.addr, self.write.data, when=self.write.addr >> row_bits == number)

        p = Pipeline(m, "read", self.read.en)
        p.step(address=self.read.addr)  # a write of the clock before lands meanwhile
        p.fetch(**{f"chunk{number}": (chunk.port(), p.address) for number, chunk in enumerate(chunks)})
        choose(p, [getattr(p, f"chunk{number}") for number in range(len(chunks))], Cat(p.address[row_bits:], 0))
        m.d.comb += self.read.data.eq(p.chosen)
        return m
