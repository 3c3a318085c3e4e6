"""The stored points, dealt out among banks so that every distance lane can read one in each clock."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ..block import Block, Notice, assign, notice, register
from ..deep_ram import choose
from ..labellers.rules.points import address_rows, read_row, split_address
from ..pipeline import FAR_READ_LATENCY, Pipeline
from ..ram import RAM, MemoryPort, share_reads
from .distances import add_products
from .shapes import Shapes


def locate(shapes: Shapes, point: Value) -> dict[str, Value]:
    """A point's `bank`, and its `slot` there.

    The bank is the point's number with its bits folded. That deals as evenly as dealing in turn does, and periodic
    data cannot defeat it.
    """
    bits = shapes.capacity.distance_lanes.bit_length() - 1
    return {"bank": Cat(point[place::bits].xor() for place in range(bits)), "slot": point[bits:]}


def read_stored(m: Module, p: Pipeline, shapes: Shapes, port: MemoryPort, row: Value | int) -> Any:
    """Add stages to `p`, which must not stall, and return this row of its `point`."""
    return read_row(m, p, port, shapes.store_latency, p.point, row)


class Store(Block):
    """Holds each row of a point with its norm. There is one copy, so all who read it must take turns.

    The `readers` reach every bank, through `read_stored`. One whose port is too narrow for the norm gets only the
    words. The lanes read the `banks` all at once.
    """

    seek: Notice  # the next point is to be this `point`; it may come with the last row of the one before
    put: Notice  # its next row of `words`
    last_row: Signal  # the number of the latest point's last row
    banks: list[MemoryPort]  # row r of a slot is at slot · point_rows + r, and comes `FAR_READ_LATENCY` clocks later

    def __init__(self, shapes: Shapes, readers: Sequence[MemoryPort]) -> None:
        self._shapes, self._readers = shapes, readers
        super().__init__(
            {
                "seek": In(notice(point=shapes.index)),
                "put": In(notice(words=shapes.words)),
                "last_row": Out(shapes.row_number),
                "banks": In(shapes.bank_reads).array(shapes.capacity.distance_lanes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, depth = self._shapes, self._shapes.slots * self._shapes.capacity.point_rows
        words, norms = (
            [RAM(m, f"{part}{bank}", shapes.normed[part].shape, depth) for bank in range(len(self.banks))]
            for part in ("words", "norm")
        )
        self._write(m, words, norms)
        self._read(m, words, norms)
        return m

    def _write(self, m: Module, words: list[RAM], norms: list[RAM]) -> None:
        shapes, put = self._shapes, self.put
        point, row = register(shapes.index, "point"), register(shapes.row_number, "row")
        with m.If(put.valid):
            m.d.sync += [row.eq(row + 1), self.last_row.eq(row)]
        with m.If(self.seek.valid):
            m.d.sync += [point.eq(self.seek.point), row.eq(0)]

        p = Pipeline(m, "write", put.valid, words=put.words, row=row)
        p.step(**locate(shapes, point))
        address_rows(p, shapes.capacity.point_rows, p.row, address=p.slot)
        for bank, memory in enumerate(words):
            memory.write_directly(p.address, p.words, p.valid & (p.bank == bank))
        add_products(p, p.words, p.words)
        for bank, memory in enumerate(norms):
            memory.write_directly(p.address, p.products, p.valid & (p.bank == bank))

    def _read(self, m: Module, words: list[RAM], norms: list[RAM]) -> None:
        shapes, shared = self._shapes, self._shapes.normed_reads.create(path=("shared",))
        share_reads(m, shared, *self._readers)
        p = Pipeline(m, "read", shared.en)
        p.step(address=shared.addr)
        point, row = split_address(p.address, shapes.capacity.points)
        p.let(**locate(shapes, point))
        address_rows(p, shapes.capacity.point_rows, row, address=p.slot)

        for number, (lane, *memories) in enumerate(zip(self.banks, words, norms, strict=True)):
            bank = Pipeline(m, f"bank{number}_", p.valid | lane.en)
            bank.step(address=Mux(p.valid, p.address, lane.addr))
            bank.fetch(words=(memories[0].port(), bank.address), norm=(memories[1].port(), bank.address))
            m.d.comb += assign(lane.data, words=bank.words, norm=bank.norm)
        for _ in range(FAR_READ_LATENCY):
            p.step()
        choose(p, [lane.data for lane in self.banks], p.bank)
        m.d.comb += shared.data.eq(p.chosen)
        assert p.latency == shapes.store_latency
