"""The pass that lays an empty lattice out in the cell store."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..block import Block, Job, after, assign, finish, job, register
from ..ram import MemoryPort
from .cell_cursor import CellCursor
from .shapes import FLAG_LATENCY, Shapes, warming_cell


class Layout(Block):
    """Writes every cell as empty and cold, at one per clock, and counts off the lattice's `geometry`.

    It needs no multiplier: an axis's stride is the address at which that axis first leaves its first cell. An axis of
    one cell keeps the stride 1.
    The rest of the last row becomes sources on every border, which no cell sees.
    """

    job: Job  # one pass over the cells
    sizes: data.View  # cells on each axis, slowest first
    categorical: Signal  # the axes on which every cell is marked as the first, so that it has no neighbours
    write: MemoryPort  # to the cell store
    geometry: data.View  # from the end of the job on
    too_large: Signal  # the shape has more cells, or a wider stride, than the capacity

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "sizes": In(shapes.sizes),
                "categorical": In(shapes.capacity.features * shapes.capacity.categories),
                "write": Out(shapes.cell_writes),
                "geometry": Out(shapes.geometry),
                "too_large": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, axes = self._shapes.capacity, range(self._shapes.capacity.features)
        address = register(self._shapes.cells, "address")
        cursor = CellCursor(m, self.sizes)
        first, last = cursor.first, cursor.last
        measured = Signal(len(axes))  # the axes whose strides are known
        at_capacity = Signal()  # this is the last cell that the core has room for
        m.d.sync += assign(self.write, en=0, addr=address)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.next = "Start"
            with after(m, "Start", FLAG_LATENCY):
                m.d.sync += [address.eq(0), measured.eq(0), self.too_large.eq(0), at_capacity.eq(0)]
                m.d.sync += [stride.eq(1) for stride in self.geometry.strides]
                cursor.rewind()
                m.next = "Cell"
            with m.State("Cell"):
                m.d.sync += assign(self.write, en=1, data=warming_cell(first | self.categorical))
                m.d.sync += [address.eq(address + 1), at_capacity.eq(address == capacity.cells - 2)]
                cursor.advance()
                for axis in axes:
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
                    m.d.sync += assign(self.write, en=1, data=0)
                    m.d.sync += assign(self.write.data, first=-1, source=1)
                with m.Else():
                    m.next = "Done"
            finish(m, self.job)
        return m
