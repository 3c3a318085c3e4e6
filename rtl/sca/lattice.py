"""The cell lattice as a block of its own."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...reference.sca.capacity import SCACapacity
from ...reference.sca.heat import NEVER
from ..block import Block, Fields, Notice, assign, call, notice
from ..deep_ram import look_up
from ..pipeline import Pipeline, Scan
from ..ram import queue, share_writes
from .cell_store import CellStore
from .heat import Heat
from .layout import Layout
from .shapes import FLAG_LATENCY, STEP_BITS, Shapes

_QUEUE_DEPTH = 32  # results; more than the store and the queue have under way, so that one leaves per clock


def build_lattice(m: Module, shapes: Shapes, settings: Fields | CellLattice) -> tuple[CellStore, Layout, Heat]:
    """Add the memory, the layout pass and the stencil to `m`. `settings` has the registers of these names."""
    m.submodules.store = store = CellStore(shapes)
    m.submodules.layout = layout = Layout(shapes)
    m.submodules.heat = heat = Heat(shapes)
    wiring.connect(m, heat.read_row, store.read_row)
    wiring.connect(m, heat.write_row, store.write_row)
    for axis, size in enumerate(settings.shape):
        m.d.sync += layout.sizes[axis].eq(Mux(settings.features > axis, size, 1))
    m.d.sync += assign(heat, geometry=layout.geometry, axes=settings.features, seed=settings.seed)
    m.d.sync += assign(heat, stochastic=settings.stochastic, truncate=settings.truncate, max_steps=settings.max_steps)
    return store, layout, heat


class CellLattice(Block):
    """Takes which cells are occupied, spreads their heat as the paper does, and gives every cell's temperature.

    Cells go in and out in address order, the last axis fastest. Heat takes a clock per `lanes` cells
    in each step. The model is `reference.sca.heat.spread_heat`.

    Parameters
    ----------
    features, cells, temperature_bits, stride, lanes
        As in `SCACapacity`.

    Members
    -------
    i : stream of bits, one for each cell
    o : stream of (heat, step, last)
        `step` is that at which the cell turned hot: 0 for an occupied one, and 2047 for never.
    features, shape, stochastic, truncate, seed, max_steps
        Hold these from the first cell in to the last cell out. The shape must fit.
    steps, stalled
        How the heat ended.
    written
        Each row of temperatures as a step writes it; `lanes` marks the cells that fire.

    Examples
    --------
    >>> len(CellLattice(features=3, cells=512, lanes=4).shape)
    3
    """

    i: stream.Interface  # whether each cell is occupied
    o: stream.Interface  # each cell's result
    features: Signal  # the axes in use
    shape: data.View  # cells on each axis, slowest first
    stochastic: Signal  # only a random half of the cells fire in each step
    truncate: Signal  # a mean drops its fraction, and is not rounded
    seed: Signal  # of the stochastic schedule
    max_steps: Signal  # the most steps to run
    steps: Signal  # that changed a temperature
    stalled: Signal  # a cell is cold, and no step would change anything
    written: Notice  # each row, as a step writes it

    def __init__(
        self, *, features: int = 2, cells: int = 4096, temperature_bits: int = 12, stride: int = 0, lanes: int = 4
    ) -> None:
        self.capacity = SCACapacity(
            features, cells, temperature_bits=temperature_bits, count_bits=4, basins=2, stride=stride, lanes=lanes
        )
        self._result = data.StructLayout({"heat": temperature_bits, "step": STEP_BITS, "last": 1})
        row = data.ArrayLayout(temperature_bits, lanes)
        super().__init__(
            {
                "i": In(stream.Signature(1)),
                "o": Out(stream.Signature(self._result)),
                "features": In(range(features + 1)),
                "shape": In(data.ArrayLayout(range(cells + 1), features)),
                "stochastic": In(1),
                "truncate": In(1),
                "seed": In(32),
                "max_steps": In(STEP_BITS),
                "steps": Out(STEP_BITS),
                "stalled": Out(1),
                "written": Out(notice(row=range(self.capacity.rows), lanes=lanes, heat=row)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes = Shapes(self.capacity)
        store, layout, heat = build_lattice(m, shapes, self)
        m.submodules.scan = scan = Scan(shapes.padded_cells)
        row, occupy = heat.write_row, shapes.cell_writes.create()
        share_writes(m, store.write, layout.write, occupy)
        m.d.comb += assign(self, steps=heat.steps, stalled=heat.stalled)
        m.d.comb += assign(self.written, valid=row.valid, row=row.row, lanes=row.lanes)
        for lane, cell in enumerate(row.cells):
            m.d.comb += self.written.heat[lane].eq(Mux(row.lanes[lane], cell.body.warming.heat, 0))

        # One scan serves both ways. While `filling`, it marks the occupied cells; later it reads the results out.
        filling, room = Signal(), Signal()
        m.d.comb += [scan.advance.eq(Mux(filling, self.i.valid, room)), self.i.ready.eq(filling & scan.valid)]
        p = Pipeline(m, "cell", scan.valid & scan.advance, address=scan.index, last=scan.last, occupied=self.i.payload)
        p.let(cell=look_up(p, m, store.read, shapes.cell_latency, p.address))
        m.d.comb += assign(occupy, en=p.valid & filling & p.occupied, addr=p.address)
        m.d.comb += assign(occupy.data, first=p.cell.first, source=1)
        result, warming = Signal(self._result), p.cell.body.warming
        step = Mux(warming.stamp == 0, NEVER, warming.stamp)
        m.d.comb += assign(result, heat=Mux(p.cell.source, -1, warming.heat), step=Mux(p.cell.source, 0, step))
        m.d.comb += [result.last.eq(p.last), scan.draining.eq(p.busy)]
        queue(m, p.valid & ~filling, result, _QUEUE_DEPTH, self.o)
        # The reads cannot stall, so one starts only while the queue has room for all that are under way.
        under_way = Signal(range(_QUEUE_DEPTH + 1))
        m.d.sync += under_way.eq(under_way + (scan.valid & room & ~filling) - (self.o.valid & self.o.ready))
        m.d.sync += room.eq(under_way < _QUEUE_DEPTH - FLAG_LATENCY)

        with m.FSM():
            with m.State("Idle"), m.If(self.i.valid & (under_way == 0)):
                m.d.sync += filling.eq(1)
                m.next = "Lay out"
            with call(m, "Lay out", layout.job):
                m.next = "Fill"
            with call(m, "Fill", scan.job, count=layout.geometry.cells):
                m.d.sync += filling.eq(0)
                m.next = "Heat"
            with call(m, "Heat", heat.job):
                m.next = "Read out"
            with call(m, "Read out", scan.job, count=layout.geometry.cells):
                m.next = "Idle"
        return m
