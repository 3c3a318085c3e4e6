"""What a flood needs if categorical axes part the lattice."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib.wiring import In, Out

from ..block import Block, Job, assign, call, finish, job
from ..deep_ram import look_up
from ..pipeline import Scan
from ..ram import MemoryPort
from .shapes import Shapes


class Islands(Block):
    """A flood unites all basins of one lattice. With categories it leaves a root on each *island* that has a point.

    A root never lost a merge, so its record holds sums where `LabelAssigner` expects an edge. This counts the roots,
    and zeroes their records, which then unite nothing. The model is `reference.sca.stops.by_persistence`.
    """

    job: Job  # after the flood, for its `basins`: one per clock
    parents: MemoryPort  # reads the union-find
    write: MemoryPort  # to the records
    count: Signal  # of the roots, from the end of the job on

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job(basins=shapes.basins)),
                "parents": Out(shapes.parent_reads),
                "write": Out(shapes.record_writes),
                "count": Out(shapes.basins),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, shapes = Module(), self._shapes
        m.submodules.scan = scan = Scan(shapes.capacity.basins)
        p = scan.pipeline(m, "basin")
        p.step(is_root=look_up(p, m, self.parents, shapes.basin_latency, p.index) == p.index)
        m.d.sync += assign(self.write, en=p.valid & p.is_root, addr=p.index)
        m.d.sync += [self.count.eq(self.count + self.write.en), scan.draining.eq(scan.valid | p.busy)]

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += self.count.eq(0)
                m.next = "Scan"
            with call(m, "Scan", scan.job, count=self.job.basins):
                m.next = "Done"
            finish(m, self.job)
        return m
