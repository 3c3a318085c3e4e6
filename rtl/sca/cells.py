"""The cells' memory, and the pass that lays a lattice out in it."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..block import Block, after, assign, finish, job, notice, register
from ..deep_ram import DeepRAM, choose
from ..pipeline import Pipeline
from ..ram import reads
from .shapes import COLD, Shapes, empty_cell


class CellStore(Block):
    """A bank for each lane, used a cell at a time, a cell of each group at a time, or a row at a time.

    A read sees every earlier write.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, capacity = shapes, shapes.capacity
        row = data.ArrayLayout(shapes.cell, capacity.lanes)
        super().__init__(
            {
                "read": In(shapes.cell_reads),
                "write": In(shapes.cell_writes),
                "group_reads": In(shapes.group_reads).array(capacity.point_lanes),
                "group_writes": In(shapes.group_writes).array(capacity.point_lanes),
                "read_row": In(reads(capacity.rows, row)),
                "write_row": In(notice(row=range(capacity.rows), lanes=capacity.lanes, cells=row)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, bits = self._shapes, self._shapes.group_bits
        for group in range(shapes.capacity.point_lanes):
            self._build_group(m, group)

        p = Pipeline(m, "single", self.read.en, group=self.read.addr[:bits], chosen=self.group_reads[0].data)
        if bits:
            for _ in range(shapes.group_latency):
                p.step()
            choose(p, [port.data for port in self.group_reads], p.group)
        m.d.comb += self.read.data.eq(p.chosen)
        return m

    def _build_group(self, m: Module, group: int) -> None:
        shapes, bits, read, write = (
            self._shapes,
            self._shapes.group_bits,
            self.group_reads[group],
            self.group_writes[group],
        )
        lanes = range(group, shapes.capacity.lanes, shapes.capacity.point_lanes)
        bank_bits = len(lanes).bit_length() - 1

        def place_of(own: Any, single: Any) -> Any:
            return Mux(own.en, own.addr, single.addr[bits:])

        def banks_of(own: Any, single: Any, of_row: Any) -> list[Any]:
            """The banks that each kind of user wants. The users lie far apart, so these meet only after a register."""
            return [
                Cat(own.en & (own.addr[:bank_bits] == number) for number in range(len(lanes))),
                Cat(single.en & (single.addr[: bits + bank_bits] == lane) for lane in lanes),
                of_row,
            ]

        def wanted(p: Pipeline, number: int) -> Any:
            return p.valid & Cat(banks[number] for banks in p.banks).any()

        # These stages load on every clock, which keeps the users' enables off their many flip-flops.
        reading = Pipeline(m, f"group{group}_read", Const(1), bank=place_of(read, self.read))
        reading.step(
            single=read.en | (self.read.en & (self.read.addr[:bits] == group)),
            row=Mux(self.read_row.en, self.read_row.addr, reading.bank[bank_bits:]),
            banks=banks_of(read, self.read, self.read_row.en.replicate(len(lanes))),
        )
        writing = Pipeline(m, f"group{group}_write", Const(1), whole=self.write_row.valid)
        writing.step(
            row=Mux(self.write_row.valid, self.write_row.row, place_of(write, self.write)[bank_bits:]),
            banks=banks_of(write, self.write, Cat(self.write_row.valid & self.write_row.lanes[lane] for lane in lanes)),
            word=Mux(write.en, write.data, self.write.data),
            cells=[self.write_row.cells[lane] for lane in lanes],
        )
        banks = [DeepRAM(shapes.word, shapes.capacity.rows) for _ in lanes]
        for number, (lane, bank) in enumerate(zip(lanes, banks, strict=True)):
            m.submodules[f"bank{lane}"] = bank
            m.d.comb += assign(bank.read, en=wanted(reading, number), addr=reading.row)
            m.d.comb += assign(bank.write, en=wanted(writing, number), addr=writing.row)
            m.d.comb += bank.write.data.eq(Mux(writing.whole, writing.cells[number], writing.word))
            m.d.comb += self.read_row.data[lane].eq(bank.read.data.cell)

        reading.keep(reading.single)
        for _ in range(shapes.row_latency - 1):
            reading.step()
        choose(reading, [bank.read.data for bank in banks], Cat(reading.bank[:bank_bits], 0))
        m.d.comb += read.data.eq(reading.chosen)


class Layout(Block):
    """Writes every cell as empty and cold, at one per clock, and counts off the lattice's `geometry`.

    An axis of one cell has the stride 1. The rest of the last row becomes sources on every border,
    which no cell sees. `too_large` says that the shape does not fit.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, capacity = shapes, shapes.capacity
        super().__init__(
            {
                "job": In(job()),
                "sizes": In(data.ArrayLayout(range(capacity.cells + 1), capacity.features)),
                "write": Out(shapes.cell_writes),
                "geometry": Out(shapes.geometry),
                "too_large": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, axes = self._shapes.capacity, range(self._shapes.capacity.features)
        address = register(self._shapes.cells, "address")
        left = [register(size.shape(), f"left{axis}") for axis, size in enumerate(self.sizes)]
        first, last, single, measured = (
            Signal(len(axes), name=name) for name in ("first", "last", "single", "measured")
        )
        at_capacity = Signal()
        m.d.sync += single.eq(Cat(size == 1 for size in self.sizes))
        m.d.sync += assign(self.write, en=0, addr=address)

        def rewind(axis: int) -> None:
            m.d.sync += [left[axis].eq(self.sizes[axis]), first[axis].eq(1), last[axis].eq(single[axis])]

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.next = "Start"
            with after(m, "Start", 1):
                m.d.sync += [address.eq(0), measured.eq(0), self.too_large.eq(0), at_capacity.eq(0)]
                for axis in axes:
                    m.d.sync += self.geometry.strides[axis].eq(1)
                    rewind(axis)
                m.next = "Cell"
            with m.State("Cell"):
                m.d.sync += assign(self.write, en=1, data=empty_cell(first, COLD))
                m.d.sync += [address.eq(address + 1), at_capacity.eq(address == capacity.cells - 2)]
                for axis in axes:
                    with m.If(last[axis:].all()):
                        rewind(axis)
                    with m.Elif(last[axis + 1 :].all()):
                        m.d.sync += [left[axis].eq(left[axis] - 1), first[axis].eq(0), last[axis].eq(left[axis] == 2)]
                    with m.If(~first[axis] & ~measured[axis]):
                        m.d.sync += [self.geometry.strides[axis].eq(address), measured[axis].eq(1)]
                with m.If(last.all() | at_capacity):
                    m.d.sync += self.too_large.eq(~last.all())
                    m.next = "Measure"
            with m.State("Measure"):
                too_wide = Cat(stride > capacity.stride for stride in self.geometry.strides).any()
                m.d.sync += [self.geometry.cells.eq(address), self.too_large.eq(self.too_large | too_wide)]
                m.next = "Pad"
            with m.State("Pad"):
                m.d.sync += address.eq(address + 1)
                with m.If(address[: capacity.lanes.bit_length() - 1].any()):
                    m.d.sync += [
                        self.write.en.eq(1),
                        self.write.data.eq(0),
                        *assign(self.write.data, first=-1, source=1),
                    ]
                with m.Else():
                    m.next = "Done"
            finish(m, self.job)
        return m
