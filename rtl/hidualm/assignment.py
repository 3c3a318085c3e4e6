"""The cluster of every leaf, and the step that unites clusters."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..block import Block, call, finish, job
from ..pipeline import Scan
from ..ram import RAM, reads
from .shapes import Shapes


class Assignment(Block):
    """Makes each leaf its own cluster (`fresh`), or unites the clusters whose fates have one name.

    Clusters are then numbered by their first leaf, which is the order of their first points.
    It takes two clocks per leaf.
    """

    def __init__(self, shapes: Shapes, fate_writers: list[Any], cluster_readers: list[Any]) -> None:
        self._shapes, self._fate_writers, self._cluster_readers = shapes, fate_writers, cluster_readers
        super().__init__(
            {
                "job": In(job(fresh=1)),
                "leaves": In(shapes.count),
                "kernels": In(reads(shapes.capacity.points, 1)),
                "count": Out(shapes.count),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, points = self._shapes, self._shapes.capacity.points
        clusters = RAM(m, "clusters", shapes.index, points)
        for reader in self._cluster_readers:  # they lie too far apart to share a port
            clusters.read_by(reader)
        fates, kernels = RAM(m, "fates", shapes.fate, points), RAM(m, "kernels", 1, points)
        fates.written_by(*self._fate_writers)
        kernels.read_by(self.kernels)
        m.submodules.scan = scan = Scan(points)
        fresh, numbering = Signal(), Signal()

        p = scan.pipeline(m, "number")
        p.fetch(cluster=(clusters.port(), p.index))
        p.fetch(fate=(fates.port(), p.cluster))
        p.step(name=Mux(numbering & ~fresh, p.fate.name, p.index))
        numbers = RAM(m, "numbers", data.StructLayout({"number": shapes.index, "taken": 1}), points)
        next_number = Cat(self.count[: len(p.index)], Const(1))
        old = numbers.update(p, p.name, lambda old: Mux(numbering, Mux(old.taken, old, next_number), 0))
        p.keep(numbering)
        with m.If(p.valid & ~old.taken):
            m.d.sync += self.count.eq(self.count + 1)
        p.step()
        with m.If(p.valid):
            clusters.write(p.index, p.updated.number)
            kernels.write(p.updated.number, p.fate.kernel)
        m.d.comb += scan.draining.eq(p.busy)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [fresh.eq(self.job.fresh), numbering.eq(0), self.count.eq(0)]
                m.next = "Clear"
            with call(m, "Clear", scan.job, count=self.leaves):
                m.d.sync += numbering.eq(1)
                m.next = "Number"
            with call(m, "Number", scan.job, count=self.leaves):
                m.next = "Done"
            finish(m, self.job)
        return m
