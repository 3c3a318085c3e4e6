"""The cluster of every leaf, and the step that unites clusters."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..block import Block, Job, assign, call, finish, job
from ..labellers.rules.memory import rule_writes
from ..pipeline import Scan
from ..ram import RAM, MemoryPort, reads
from .shapes import Shapes


class Assignment(Block):
    """Makes each leaf its own cluster (`fresh`), or unites the clusters whose fates have one name.

    Clusters are then numbered by their first leaf, which is the order of their first points.
    It takes two clocks per leaf. `fate_writers` take turns to write the fates.
    """

    job: Job  # renumbers every leaf's cluster
    leaves: Signal  # how many there are
    clusters: MemoryPort  # serves reads of a leaf's cluster
    kernels: MemoryPort  # serves reads of whether a cluster is a kernel
    count: Signal  # the clusters after the job
    leaf_labels: MemoryPort  # repeats every write of a leaf's cluster, for a table to keep

    def __init__(self, shapes: Shapes, fate_writers: Sequence[MemoryPort]) -> None:
        self._shapes, self._fate_writers = shapes, fate_writers
        super().__init__(
            {
                "job": In(job(fresh=1)),
                "leaves": In(shapes.count),
                "clusters": In(shapes.index_reads),
                "kernels": In(reads(shapes.capacity.points, 1)),
                "count": Out(shapes.count),
                "leaf_labels": rule_writes(shapes.rules).members["leaves"],
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, points = self._shapes, self._shapes.capacity.points
        clusters = RAM(m, "clusters", shapes.index, points)
        clusters.read_by(self.clusters)
        fates, kernels = RAM(m, "fates", shapes.fate, points), RAM(m, "kernels", 1, points)
        fates.written_by(*self._fate_writers)
        kernels.read_by(self.kernels)
        m.submodules.scan = scan = Scan(points)
        fresh, numbering = Signal(), Signal()

        # The first pass frees every name. In the second, the first leaf with a name takes the next number for it.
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
        m.d.comb += assign(self.leaf_labels, en=p.valid, addr=p.index, data=p.updated.number)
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
