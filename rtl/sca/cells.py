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
    """A bank for each lane, used a cell at a time or a row at a time. A read sees every earlier write."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, capacity = shapes, shapes.capacity
        row = data.ArrayLayout(shapes.cell, capacity.lanes)
        super().__init__(
            {
                "read": In(shapes.cell_reads),
                "write": In(shapes.cell_writes),
                "read_row": In(reads(capacity.rows, row)),
                "write_row": In(notice(row=range(capacity.rows), lanes=capacity.lanes, cells=row)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, lanes = self._shapes, self._shapes.capacity.lanes
        lane_bits = lanes.bit_length() - 1

        def lane_of(port: Any) -> Any:
            return Cat(port.en & (port.addr[:lane_bits] == lane) for lane in range(lanes))

        # These stages load on every clock, which keeps the users' enables off their many flip-flops.
        reading = Pipeline(m, "read", Const(1), single=self.read.en, lane=self.read.addr)
        reading.step(
            row=Mux(self.read_row.en, self.read_row.addr, self.read.addr[lane_bits:]),
            lanes=Mux(self.read_row.en, -1, lane_of(self.read))[:lanes],
        )
        writing = Pipeline(m, "write", Const(1), whole=self.write_row.valid)
        writing.step(
            row=Mux(self.write_row.valid, self.write_row.row, self.write.addr[lane_bits:]),
            lanes=Mux(self.write_row.valid, self.write_row.lanes, lane_of(self.write)),
            cell=self.write.data,
            cells=self.write_row.cells,
        )
        for lane in range(lanes):
            m.submodules[f"bank{lane}"] = bank = DeepRAM(shapes.cell, shapes.capacity.rows)
            m.d.comb += assign(bank.read, en=reading.valid & reading.lanes[lane], addr=reading.row)
            m.d.comb += assign(bank.write, en=writing.valid & writing.lanes[lane], addr=writing.row)
            m.d.comb += bank.write.data.eq(Mux(writing.whole, writing.cells[lane], writing.cell))
            m.d.comb += self.read_row.data[lane].eq(bank.read.data)

        reading.keep(reading.single)
        for _ in range(shapes.row_latency - 1):
            reading.step()
        choose(reading, list(self.read_row.data), Cat(reading.lane[:lane_bits], 0))
        m.d.comb += self.read.data.eq(reading.chosen)
        return m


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
