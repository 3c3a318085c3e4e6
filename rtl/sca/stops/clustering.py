"""From a heated lattice to a cell map, under either stop."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ....reference.sca.settings import RANKED_MERGES
from ...block import Block, Fields, Job, Notice, assign, call, finish, job, lowest, share_job
from ...deep_ram import DeepRAM
from ...ram import MemoryPort, share_reads, share_writes
from ..basins.flooder import Flood, Flooder
from ..basins.sorter import Sorter
from ..basins.tally import Tally
from ..basins.union_find import Merger, RootFinder
from ..cell_items import CellItems
from ..islands import Islands
from ..kept_counts import KeptCounts
from ..reach import Reach
from ..shapes import POINTS_BITS, ROOT_BITS, STEP_BITS, Shapes
from .chooser import Chooser
from .coverage import CoverageCheck
from .judge import Judge
from .label_assigner import LabelAssigner
from .map_writer import MapWriter
from .voids import VoidTest


def _rough_root(points: Value) -> Value:
    """2 to the half of their bit length. The model is `reference.sca.splits.rough_root`."""
    return Cat(points[max(0, 2 * n - 1) :].any() & ~points[2 * n + 1 :].any() for n in range(ROOT_BITS))


class Clustering(Block):
    """The model is `by_persistence` and `by_coverage` in `reference.sca.stops`, from the end of the heat on.

    Both sort the hot cells, flood them, choose among the offers and assign the labels. Persistence offers each merge
    as it happens. Coverage offers the roots after each step, ends the flood early, and then enlarges the kept clusters.
    """

    job: Job  # from the sort to the cell map
    settings: Fields  # the core's
    geometry: data.View  # the lattice's cells and strides
    sizes: data.View  # the cells on each of its axes
    points: Signal  # in the fit
    full_count: Signal  # the fit's
    pile: Signal  # the most points that could be a pile on the rim
    heat_steps: Signal  # that the heat ran for
    read: MemoryPort  # to the cell store
    write: MemoryPort  # to the same memory as `read`
    write_map: MemoryPort  # to every slice of it
    basins: Signal  # that the flood started
    clusters: Signal  # how many were found
    basins_full: Signal  # the basins ran out, and there is no map
    table_full: Signal  # unless that: the labels did
    reached: Signal  # the coverage was reached
    empty_island: Signal  # in a core with categories: one has no point, and so no heat could reach it
    step: Signal  # at which that was
    cluster: Signal  # selects one
    size: Signal  # the points of `cluster`, `RAM.READ_LATENCY` clocks later
    items: Notice  # in a core with records: each cell, before the job is done
    kept: MemoryPort  # in a core that fades or refines: each cell's count, from the end of the job on

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "geometry": In(shapes.geometry),
                "sizes": In(shapes.sizes),
                "points": In(POINTS_BITS),
                "full_count": In(shapes.full_count),
                "pile": In(POINTS_BITS),
                "heat_steps": In(STEP_BITS),
                "read": Out(shapes.cell_reads),
                "write": Out(shapes.cell_writes),
                "write_map": Out(shapes.slice_writes),
                "basins": Out(shapes.basins),
                "clusters": Out(shapes.clusters),
                "basins_full": Out(1),
                "table_full": Out(1),
                "reached": Out(1),
                "empty_island": Out(1),
                "step": Out(STEP_BITS),
                "cluster": In(shapes.label),
                "size": Out(POINTS_BITS),
                "items": Out(shapes.items),
                "kept": In(shapes.kept_reads),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, wanted = self._shapes, self.settings.wanted_clusters
        m.submodules.queue = queue = DeepRAM(shapes.queue_bits, shapes.padded_cells)
        m.submodules.parents = parents = DeepRAM(shapes.parent_bits, shapes.capacity.basins)
        m.submodules.records = records = DeepRAM(shapes.record, shapes.capacity.basins)
        m.submodules.sorter = sorter = Sorter(shapes)
        m.submodules.flooder = flooder = Flooder(shapes)
        m.submodules.finder = finder = RootFinder(shapes)
        m.submodules.merger = merger = Merger(shapes)
        m.submodules.tally = tally = Tally(shapes)
        m.submodules.judge = judge = Judge(shapes)
        m.submodules.void_test = void_test = VoidTest(shapes)
        m.submodules.chooser = chooser = Chooser(shapes)
        m.submodules.check = check = CoverageCheck(shapes)
        m.submodules.assigner = assigner = LabelAssigner(shapes)
        m.submodules.writer = writer = MapWriter(shapes)

        # The options. Their jobs come first, while the cells still hold their points.
        capacity = shapes.capacity
        keepers = [self._keep_counts(m)] if capacity.keeps_counts else []
        reaches = [self._add_guard(m, judge, writer)] if capacity.guard else []
        itemisers = [self._add_records(m, writer)] if capacity.records and not capacity.kmeans_lanes else []
        islands = [self._add_islands(m, flooder, chooser)] if capacity.categories else []

        # The users of each memory take turns.
        for keeper in keepers:
            share_reads(m, keeper.counts, self.kept, *(itemiser.counts for itemiser in itemisers))
        optional = (block.read_cell for block in (*keepers, *reaches))
        share_reads(m, self.read, sorter.read, flooder.read, writer.read, *optional)
        share_writes(m, self.write, sorter.write, flooder.write)
        share_reads(m, queue.read, flooder.queue_read, *(reach.read for reach in reaches))
        share_writes(m, queue.write, sorter.queue, flooder.queue_write, *(reach.write for reach in reaches))
        label_readers = (sorter.labels, writer.labels, *(block.parents for block in islands))
        share_reads(m, parents.read, finder.read, merger.read_parent, check.parents, assigner.parents, *label_readers)
        share_writes(m, parents.write, finder.write, merger.write_parent, assigner.write)
        share_reads(m, records.read, merger.read_record, check.records, assigner.records)
        share_writes(m, records.write, merger.write_record, chooser.write, *(block.write for block in islands))
        share_job(m, finder.job, merger.find, assigner.find)

        coverage, automatic, quiet = Signal(), Signal(), Signal()
        m.d.sync += [coverage.eq(self.settings.coverage), automatic.eq(wanted == 0)]
        m.d.sync += quiet.eq(merger.idle & chooser.idle)

        m.d.sync += assign(sorter, cells=self.geometry.cells, steps=self.heat_steps, full_count=self.full_count)
        m.d.comb += sorter.coverage.eq(coverage)

        m.d.sync += assign(flooder, geometry=self.geometry, full_count=self.full_count)
        m.d.comb += [flooder.job.length.eq(sorter.length), *assign(flooder, reached=check.reached, tallying=tally.busy)]
        wiring.connect(m, flooder.arrivals, merger.arrivals)
        wiring.connect(m, flooder.joined, tally.joined)
        wiring.connect(m, flooder.check, check.job)
        m.d.comb += assign(merger, scoring=~coverage, root=finder.root)
        m.d.comb += assign(check, basins=flooder.basins, total=merger.total, changed=merger.changed)
        m.d.comb += assign(check, quiet=quiet, held=chooser.held)

        # Without k, a clear merge is undone at once, so there can be any number. With k, it outranks all others.
        wiring.connect(m, merger.judge, judge.job)
        m.d.sync += assign(judge, full_count=self.full_count, root_points=_rough_root(self.points))
        m.d.sync += judge.is_line.eq(self._is_line(m))
        m.d.comb += assign(judge, restart=merger.restart, next_ring=merger.next_ring, pile=self.pile)
        m.d.comb += merger.undone.eq(automatic & judge.clear)
        merge = Signal(shapes.offer)
        m.d.comb += [merge.eq(merger.offers.payload), merge.clear.eq(~automatic & judge.clear)]
        m.d.comb += merge.score.eq(Mux(automatic & judge.shallow, 0, judge.score))
        any_clear, any_strong = Signal(), Signal()
        with m.If(merger.restart):
            m.d.sync += [any_clear.eq(0), any_strong.eq(0)]
        with m.Elif(judge.job.done):
            m.d.sync += any_clear.eq(any_clear | judge.clear)
            m.d.sync += any_strong.eq(any_strong | (judge.strong & ~judge.clear))
        arrivals = flooder.arrivals
        m.d.comb += assign(void_test.taken, valid=arrivals.valid & arrivals.ready, key=arrivals.payload.key)
        m.d.sync += assign(void_test, cells=self.geometry.cells, points=self.points)
        m.d.sync += void_test.full_count.eq(self.full_count)
        m.d.sync += chooser.job.spare.eq(automatic & ~(any_strong & (any_clear | void_test.voids)))

        # k clusters are k roots, or k − 1 undone merges.
        m.d.sync += chooser.limit.eq(Mux(automatic, RANKED_MERGES, wanted - ~coverage))
        m.d.sync += chooser.root_points.eq(judge.root_points)
        offer = Mux(coverage, check.offers.payload, merge)
        m.d.comb += assign(chooser.offers, valid=check.offers.valid | merger.offers.valid, payload=offer)
        m.d.comb += [giver.offers.ready.eq(chooser.offers.ready) for giver in (check, merger)]
        m.d.comb += [chooser.job.automatic.eq(automatic), chooser.clear.eq(merger.restart | check.clear)]

        m.d.comb += assign(assigner, coverage=coverage, basins=flooder.basins, root=finder.root)
        wiring.connect(m, assigner.assigned, tally.assigned)
        wiring.connect(m, writer.write, wiring.flipped(self.write_map))

        m.d.comb += assign(self, basins=flooder.basins, step=flooder.step, reached=check.reached)
        m.d.comb += assign(self, basins_full=flooder.full, table_full=assigner.full)
        m.d.comb += [tally.cluster.eq(self.cluster), *assign(self, clusters=assigner.clusters, size=tally.size)]

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.comb += merger.restart.eq(1)
                m.next = "Keep counts" if keepers else "Reach" if reaches else "Sort"
            for keeper in keepers:
                with call(m, "Keep counts", keeper.job):
                    m.next = "Measure cells" if itemisers else "Reach" if reaches else "Sort"
            for itemiser in itemisers:
                with call(m, "Measure cells", itemiser.job):
                    m.next = "Reach" if reaches else "Sort"
                with m.State("Drain"), m.If(~itemiser.busy):
                    m.next = "Done"
            for reach in reaches:
                with m.State("Reach"):
                    m.d.comb += reach.job.go.eq(writer.guarded)
                    with m.If(reach.job.done | ~writer.guarded):
                        m.next = "Sort"
            with call(m, "Sort", sorter.job):
                m.next = "Due step"
            with call(m, "Due step", void_test.job):
                m.next = "Flood"
            with call(m, "Flood", flooder.job, flood=Mux(coverage, Flood.COVER, Flood.PERSIST)):
                m.next = "Settle"
            with m.State("Settle"), m.If(quiet):
                m.next = "Choose"
                with m.If(flooder.full):
                    m.next = "Done"
                if islands:
                    with m.Elif(~coverage):
                        m.next = "Count islands"
            for block in islands:
                with call(m, "Count islands", block.job, basins=flooder.basins):
                    m.next = "Choose"
            with call(m, "Choose", chooser.job):
                m.next = "Assign"
            with call(m, "Assign", assigner.job):
                m.next = "Write map"
                with m.If(assigner.full):
                    m.next = "Done"
                with m.Elif(coverage):
                    m.next = "Keep"
            with call(m, "Keep", sorter.job, keep=1):
                m.next = "Enlarge"
            with call(m, "Enlarge", flooder.job, flood=Flood.ENLARGE):
                m.next = "Write map"
            with call(m, "Write map", writer.job, cells=sorter.cells):
                m.next = "Drain" if itemisers else "Done"
            finish(m, self.job)
        return m

    def _is_line(self, m: Module) -> Value:
        """Whether cells have neighbours along one axis at most."""
        if not self._shapes.capacity.categories:
            return Cat(stride == 1 for stride in self.geometry.strides).all()
        spanned = Signal(len(self.sizes))
        m.d.sync += spanned.eq(Cat(size != 1 for size in self.sizes) & ~self.settings.categorical)
        return spanned == lowest(spanned)

    def _add_islands(self, m: Module, flooder: Flooder, chooser: Chooser) -> Islands:
        """Each island is a cluster already, so k clusters are k − islands undone merges."""
        m.submodules.islands = islands = Islands(self._shapes)
        wanted, arrivals = self.settings.wanted_clusters, flooder.arrivals
        m.d.sync += chooser.job.most.eq(Mux(wanted > islands.count, wanted - islands.count, 0))
        with m.If((wanted == 0) | self.settings.coverage):
            m.d.sync += chooser.job.most.eq(-1)
        untaken = Signal(self._shapes.cells)
        with m.If(~self.job.go):
            m.d.sync += untaken.eq(self.geometry.cells)
        with m.Else():
            m.d.sync += untaken.eq(untaken - (arrivals.valid & arrivals.ready))
            m.d.sync += self.empty_island.eq(untaken.any() & self.settings.categorical.any())
        return islands

    def _keep_counts(self, m: Module) -> KeptCounts:
        m.submodules.keeper = keeper = KeptCounts(self._shapes)
        m.d.sync += assign(keeper, cells=self.geometry.cells, persisting=~self.settings.coverage)
        return keeper

    def _add_guard(self, m: Module, judge: Judge, writer: MapWriter) -> Reach:
        m.submodules.reach = reach = Reach(self._shapes)
        settings = self.settings
        m.d.sync += assign(reach, geometry=self.geometry, features=settings.features, root_points=judge.root_points)
        m.d.sync += assign(reach, persisting=~settings.coverage, automatic=settings.auto_distance)
        m.d.comb += reach.cell_costs.eq(Cat(settings.cell_costs))
        m.d.sync += writer.guarded.eq(settings.marks_saturation)
        wiring.connect(m, writer.far, reach.far)
        return reach

    def _add_records(self, m: Module, writer: MapWriter) -> CellItems:
        m.submodules.itemiser = itemiser = CellItems(self._shapes)
        m.d.sync += itemiser.sizes.eq(self.sizes)
        wiring.connect(m, writer.mapped, itemiser.mapped)
        wiring.connect(m, itemiser.items, wiring.flipped(self.items))
        return itemiser
