"""The occupied cells, in the order of their first points."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..block import Block, Job, Notice, assign, job, notice
from ..deep_ram import DeepRAM, look_up
from ..labellers.sparse.axes import DIGIT_BITS, Odometer
from ..pipeline import Pipeline, Scan
from ..ram import MemoryPort, writes
from .shapes import Shapes


class CellList(Block):
    """A pass gives each entry once for every setting of an `Odometer`'s digits, a *visit* in each clock."""

    scan: Job  # a pass over `count` entries from `first`
    highest: data.View  # each axis's highest digit. Steady during a pass
    advance: Signal  # low holds the pass up, though `latency` visits may still come
    draining: Signal  # the pass is not done while this is high. It may rise `LAG` clocks after the last visit
    visits: Notice  # `index`, `entry` and `digits`, and whether this is the entry's `first` visit, or its `last`
    write: MemoryPort

    LAG = 2

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, cells = shapes, shapes.capacity.cells
        self.latency = 1 + DeepRAM.latency_of(cells)
        digits = data.ArrayLayout(DIGIT_BITS, shapes.capacity.features)
        super().__init__(
            {
                "scan": In(job(first=range(cells), count=range(cells + 1))),
                "highest": In(digits),
                "advance": In(1),
                "draining": In(1),
                "visits": Out(notice(index=range(cells), entry=shapes.entry, digits=digits, first=1, last=1)),
                "write": In(writes(cells, shapes.entry)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, cells = Module(), self._shapes.capacity.cells
        m.submodules.entries = entries = DeepRAM(self._shapes.entry.size, cells)
        m.d.comb += assign(entries.write, en=self.write.en, addr=self.write.addr, data=self.write.data)

        m.submodules.scan = scan = Scan(cells)
        m.d.comb += assign(scan.job, go=self.scan.go, first=self.scan.first, count=self.scan.count)
        m.d.comb += self.scan.done.eq(scan.job.done)
        visiting = scan.valid & self.advance
        odometer = Odometer(m, visiting, list(self.highest))
        m.d.comb += scan.advance.eq(self.advance & odometer.last)

        p = Pipeline(m, "visit", visiting)
        p.ungate()
        p.step(index=scan.index, digits=odometer.digits, first=odometer.first, last=odometer.last)
        entry = look_up(p, m, entries.read, DeepRAM.latency_of(cells), p.index)
        m.d.comb += assign(self.visits, valid=p.valid, entry=entry, index=p.index, digits=p.digits)
        m.d.comb += assign(self.visits, first=p.first, last=p.last)
        for _ in range(self.LAG):
            p.step()
        m.d.sync += scan.draining.eq(scan.valid | p.busy | self.draining)
        return m
