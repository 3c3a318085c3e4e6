"""SCA's learner: from a frame of points to a cell map."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...reference.sca.capacity import SCACapacity
from ...reference.sca.settings import PERSISTENCE_STEPS
from ...reference.status import Status
from ..block import Block, Fields, Job, Notice, assign, job
from ..kmeans.shapes import Walk, walk
from ..labellers.cell_map import MapReads, map_reads
from ..ram import MemoryPort, share_reads, share_writes
from ..table_port import TablePort, table_port
from .cell_walker import CellWalker
from .counter import Counter
from .heat import Heat
from .lattice import build_lattice
from .layout import Layout
from .lent_map import LentMap
from .registers import table_capacity
from .shapes import POINTS_BITS, STEP_BITS, Shapes
from .stops.clustering import Clustering


class Learner(Block):
    """A fit is its three jobs in turn. It leaves the cell map in the cell store, and lends that as the table's memory.

    So the table costs no memory of its own, and lasts until the next `load`. The model is `reference.SCA.fit`.
    """

    settings: Fields  # the core's; they must hold from `load` for as long as the table is used
    load: Job  # lay the lattice out, and count a frame into it
    rows: stream.Interface  # the fit frame
    open: Signal  # the frame may come
    clash: Signal  # after `load`: the settings do not suit each other, or the capacity
    heat: Job  # run every step
    flood: Job  # from the heat to the table
    failed: Signal  # after `flood`: there is no table
    failure: Signal  # the status that says why
    outcome: Signal  # otherwise, the fit's status
    clusters: Signal  # how many were found
    basins: Signal  # that the flood started
    steps: Signal  # of heat, until the stop
    cluster: Signal  # selects one
    cluster_size: Signal  # the points of `cluster`, `RAM.READ_LATENCY` clocks later
    items: Notice  # in a core with records: each cell, during `flood`
    walk: Walk  # in a core that refines: each cell, once there is a table
    reads: MapReads  # the table, for a labeller
    port: TablePort  # and for the host to read back

    def __init__(self, capacity: SCACapacity) -> None:
        self._shapes = shapes = Shapes(capacity)
        super().__init__(
            {
                "settings": In(shapes.settings),
                "load": In(job()),
                "rows": In(shapes.rows),
                "open": Out(1),
                "clash": Out(1),
                "heat": In(job()),
                "flood": In(job()),
                "failed": Out(1),
                "failure": Out(range(len(Status))),
                "outcome": Out(range(len(Status))),
                "clusters": Out(shapes.clusters),
                "basins": Out(shapes.basins),
                "steps": Out(STEP_BITS),
                "cluster": In(shapes.label),
                "cluster_size": Out(POINTS_BITS),
                "items": Out(shapes.items),
                "walk": In(walk(shapes.tallies)),
                "reads": In(map_reads(table_capacity(capacity))),
                "port": In(table_port()),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, settings = self._shapes, self.settings
        store, layout, heat = build_lattice(m, shapes, settings)
        m.submodules.counter = counter = Counter(shapes)
        m.submodules.clustering = clustering = Clustering(shapes)
        m.submodules.table = table = LentMap(shapes)
        for own, worker in ((self.load, counter.job), (self.heat, heat.job), (self.flood, clustering.job)):
            wiring.connect(m, wiring.flipped(own), worker)

        lattice = Signal(shapes.lattice)
        m.d.comb += lattice.sizes.eq(layout.sizes)
        m.d.comb += [stride.eq(layout.geometry.strides[axis]) for axis, stride in enumerate(lattice.strides)]
        if shapes.capacity.guard:
            in_use = Cat(settings.features > axis for axis in range(shapes.capacity.features))
            guarded = Signal.like(lattice.guarded)
            m.d.sync += guarded.eq(Mux(settings.marks_saturation, in_use, 0))
            m.d.comb += lattice.guarded.eq(guarded)

        m.d.sync += [block.persisting.eq(~settings.coverage) for block in (counter, heat)]
        m.d.sync += [block.full_count.eq(counter.full_count) for block in (heat, clustering)]

        wiring.connect(m, wiring.flipped(self.rows), counter.rows)
        wiring.connect(m, counter.lay_out, layout.job)
        if shapes.capacity.fades:
            m.d.sync += assign(counter, memory=settings.memory, turn=settings.turn)
        m.d.comb += [*assign(counter, lattice=lattice, cells=layout.geometry.cells), self.open.eq(counter.open)]
        m.d.comb += assign(clustering, points=counter.points, pile=counter.pile, sizes=layout.sizes)
        wiring.connect(m, clustering.items, wiring.flipped(self.items))

        wiring.connect(m, wiring.flipped(settings), clustering.settings)
        m.d.comb += assign(clustering, geometry=layout.geometry, heat_steps=heat.steps, cluster=self.cluster)
        m.d.comb += assign(self, clusters=clustering.clusters, basins=clustering.basins)
        m.d.comb += self.failed.eq(clustering.basins_full | clustering.table_full)
        m.d.comb += self.failure.eq(Mux(clustering.basins_full, Status.BASINS_FULL, Status.TABLE_FULL))
        m.d.comb += self.cluster_size.eq(clustering.size)

        wiring.connect(m, wiring.flipped(self.reads), table.reads)
        wiring.connect(m, wiring.flipped(self.port), table.port)
        m.d.comb += assign(table, features=settings.features, lattice=lattice, cells=layout.geometry.cells)

        if shapes.capacity.kmeans_lanes:
            self._add_walker(m, layout, table, clustering.kept, counter.kept)
        else:
            wiring.connect(m, counter.kept, clustering.kept)

        # The users of the cell store take turns.
        share_reads(m, store.read, clustering.read)
        share_writes(m, store.write, layout.write, clustering.write)
        for number in range(shapes.capacity.point_lanes):
            share_reads(m, store.slice_reads[number], counter.reads[number], table.slices[number])
            share_writes(m, store.slice_writes[number], counter.writes[number], clustering.write_map)

        unsuited = Mux(settings.coverage, settings.wanted_clusters == 0, settings.max_steps > PERSISTENCE_STEPS)
        if shapes.capacity.categories:
            m.d.sync += layout.categorical.eq(settings.categorical)
            unsuited |= layout.categorical.any() & (settings.coverage | ~settings.marks_saturation)
        m.d.comb += self.clash.eq(layout.too_large | unsuited)
        self._report(m, counter, heat, clustering)
        return m

    def _add_walker(self, m: Module, layout: Layout, table: LentMap, counts: MemoryPort, fader: MemoryPort) -> None:
        """It borrows the labeller's first lane, and takes turns with the `fader` at the kept `counts`."""
        m.submodules.walker = walker = CellWalker(self._shapes)
        wiring.connect(m, wiring.flipped(self.walk), walker.walk)
        m.d.comb += assign(walker, sizes=layout.sizes, cells=layout.geometry.cells)
        share_reads(m, counts, fader, walker.counts)
        cells = table.reads.cells
        with m.If(walker.labels.en):
            m.d.comb += [cells.en.eq(1), cells.addr[0].eq(walker.labels.addr)]
        m.d.comb += walker.labels.data.eq(cells.data[0])

    def _report(self, m: Module, counter: Counter, heat: Heat, clustering: Clustering) -> None:
        coverage = self.settings.coverage
        stalled = heat.stalled & ~clustering.empty_island if self._shapes.capacity.categories else heat.stalled
        m.d.sync += self.steps.eq(Mux(coverage & clustering.reached, clustering.step, heat.steps))
        with m.If(counter.full):
            m.d.sync += self.outcome.eq(Status.COUNTER_FULL)
        with m.Elif(clustering.clusters < self.settings.wanted_clusters):
            m.d.sync += self.outcome.eq(Status.FEWER_CLUSTERS)
        with m.Elif(Mux(coverage, ~clustering.reached, stalled)):
            m.d.sync += self.outcome.eq(Status.STALLED)
        with m.Else():
            m.d.sync += self.outcome.eq(Status.OK)
