"""The loop of `refine="kmeans"`."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...reference.kmeans import MAX_STEPS
from ..block import Job, Notice, assign, call, finish, job
from ..labellers.ports import Labeller
from ..labellers.prototype_memory import PrototypeMemory
from ..labellers.prototypes import PrototypeLabeller
from ..statistics import Statistics, TallySizes
from ..table_port import TablePort, table_port
from .assigner import Assigner
from .mover import Mover
from .shapes import Walk, copy_item, item_notice, table_capacity, walk


class Refiner(Labeller):
    """Runs Lloyd's steps from a learner's clusters, and is then the labeller of the result.

    The last round moves nothing, so the sizes are always those that the table gives. The model is `kmeans.refine`.
    """

    most_steps: Signal  # with 0, the learner's clusters stand, and there is no table
    features: Signal  # in use
    clusters: Signal  # that the learner found; each has an item
    job: Job  # all the rounds of a fit
    report: Job  # one more walk, for records
    walk: Walk  # to the learner
    items: Notice  # during `report`: each item, with its final cluster
    steps: Signal  # that moved a centre
    cluster: Signal  # selects one
    size: Signal  # the weight of its items, `RAM.READ_LATENCY` clocks later
    port: TablePort  # reads the table's image

    def __init__(self, sizes: TallySizes, lanes: int) -> None:
        self._sizes, self._labeller = sizes, PrototypeLabeller(table_capacity(sizes, lanes))
        self.latency, self.under_way = self._labeller.latency, self._labeller.under_way
        super().__init__(
            self._labeller.capacity,
            most_steps=In(range(MAX_STEPS + 1)),
            features=In(range(sizes.features + 1)),
            clusters=In(range(sizes.clusters + 1)),
            job=In(job()),
            report=In(job()),
            walk=Out(walk(sizes)),
            items=Out(item_notice(sizes)),
            steps=Out(range(MAX_STEPS + 1)),
            cluster=In(range(sizes.clusters)),
            size=Out(sizes.count_bits),
            port=In(table_port()),
        )

    def elaborate(self, platform: Any) -> Module:
        m, sizes = Module(), self._sizes
        m.submodules.assigner = assigner = Assigner(sizes, self.under_way)
        m.submodules.statistics = statistics = Statistics(sizes)
        m.submodules.mover = mover = Mover(sizes)
        self._share_the_table(m, assigner, mover)
        m.d.comb += [self.walk.room.eq(assigner.room), assigner.asking.eq(self.walk.asking)]
        m.d.comb += [*copy_item(assigner.i, self.walk.items), *copy_item(statistics.items, assigner.o)]
        m.d.comb += [*copy_item(self.items, assigner.o), self.items.valid.eq(assigner.o.valid & self.report.go)]
        wiring.connect(m, statistics.packet, mover.packet)
        m.d.comb += [statistics.features.eq(self.features), statistics.close.clusters.eq(self.clusters)]
        m.d.comb += [mover.cluster.eq(self.cluster), self.size.eq(mover.size)]
        m.d.sync += mover.job.moving.eq(self.steps != self.most_steps)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [self.steps.eq(0), assigner.relabels.eq(0)]
                m.next = "Begin"
                with m.If(self.most_steps == 0):
                    m.next = "Done"
            with m.State("Begin"):
                m.d.comb += statistics.begin.eq(1)
                m.next = "Clear"
            with m.State("Clear"), m.If(statistics.open):
                m.next = "Walk"
            with call(m, "Walk", self.walk):
                m.next = "Drain"
            with m.State("Drain"), m.If(~assigner.busy):
                m.next = "Close"
            with call(m, "Close", statistics.close):
                m.next = "Move"
            with call(m, "Move", mover.job):
                m.d.sync += assigner.relabels.eq(1)
                m.next = "Begin"
                with m.If(assigner.relabels & ~mover.moved):
                    m.next = "Done"
                with m.Elif(assigner.relabels):
                    m.d.sync += self.steps.eq(self.steps + 1)
            finish(m, self.job)

        # `relabels` stays as the fit left it.
        with m.FSM():
            with m.State("Idle"), m.If(self.report.go):
                m.next = "Walk"
            with call(m, "Walk", self.walk):
                m.next = "Drain"
            with m.State("Drain"), m.If(~assigner.busy):
                m.next = "Done"
            finish(m, self.report)
        return m

    def _share_the_table(self, m: Module, assigner: Assigner, mover: Mover) -> None:
        """The loop has the labeller and the memory's port during a job, and frames and the host have them after it."""
        m.submodules.labeller = labeller = self._labeller
        m.submodules.memory = memory = PrototypeMemory(self.capacity)
        wiring.connect(m, labeller.reads, memory.reads)

        looping, points, label = Signal(), assigner.points, labeller.labels.labels[0]
        m.d.sync += looping.eq(self.job.go | self.report.go)
        m.d.comb += labeller.rows.valid.eq(points.valid | self.rows.valid)
        for name in ("words", "end"):
            m.d.comb += labeller.rows.payload[name].eq(Mux(looping, points.payload[name], self.rows.payload[name]))
        m.d.comb += [points.ready.eq(labeller.rows.ready), self.rows.ready.eq(labeller.rows.ready)]
        m.d.comb += assign(assigner.nearest, valid=labeller.labels.valid & looping, label=label)
        m.d.comb += assign(self.labels, valid=labeller.labels.valid & ~looping, labels=label)

        port, write = memory.port, mover.write
        m.d.sync += assign(port, go=(write.go | self.port.go) & ~port.done, writing=write.go, value=write.value)
        m.d.sync += port.address.eq(Mux(write.go, write.address, self.port.address))
        m.d.comb += [write.done.eq(port.done), *assign(self.port, done=port.done & self.port.go, word=port.word)]
