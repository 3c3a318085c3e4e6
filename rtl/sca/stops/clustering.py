"""From a heated lattice to a cell map, under either stop."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ....reference.sca.settings import MOST_FOUND
from ...block import Block, Fields, Job, assign, call, finish, job, share_job
from ...deep_ram import DeepRAM, share_reads, share_writes
from ...ram import MemoryPort
from ..basins.flooder import Flood, Flooder
from ..basins.sorter import Sorter
from ..basins.tally import Tally
from ..basins.union_find import Merger, RootFinder
from ..shapes import POINTS_BITS, STEP_BITS, Shapes
from .chooser import Chooser
from .coverage import CoverageCheck
from .label_assigner import LabelAssigner
from .map_writer import MapWriter


class Clustering(Block):
    """The model is `by_persistence` and `by_coverage` in `reference.sca.stops`, from the end of the heat on.

    Both sort the hot cells, flood them, choose among the offers and assign the labels. Persistence offers each merge
    as it happens. Coverage offers the roots after each step, ends the flood early, and then enlarges the kept clusters.
    """

    job: Job  # from the sort to the cell map
    settings: Fields  # the core's
    geometry: data.View  # the lattice's cells and strides
    heat_steps: Signal  # that the heat ran for
    read: MemoryPort  # to the cell store
    write: MemoryPort  # to the same memory as `read`
    write_map: MemoryPort  # to every slice of it
    basins: Signal  # that the flood started
    clusters: Signal  # how many were found
    full: Signal  # the basins ran out, and there is no map
    reached: Signal  # the coverage was reached
    step: Signal  # at which that was
    cluster: Signal  # selects one
    size: Signal  # the points of `cluster`, `RAM.READ_LATENCY` clocks later

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "geometry": In(shapes.geometry),
                "heat_steps": In(STEP_BITS),
                "read": Out(shapes.cell_reads),
                "write": Out(shapes.cell_writes),
                "write_map": Out(shapes.slice_writes),
                "basins": Out(shapes.basins),
                "clusters": Out(shapes.clusters),
                "full": Out(1),
                "reached": Out(1),
                "step": Out(STEP_BITS),
                "cluster": In(shapes.label),
                "size": Out(POINTS_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, wanted = self._shapes, self.settings.wanted_clusters
        m.submodules.queue = queue = DeepRAM(shapes.address, shapes.padded_cells)
        m.submodules.parents = parents = DeepRAM(shapes.parent_bits, shapes.capacity.basins)
        m.submodules.records = records = DeepRAM(shapes.record, shapes.capacity.basins)
        m.submodules.sorter = sorter = Sorter(shapes)
        m.submodules.flooder = flooder = Flooder(shapes)
        m.submodules.finder = finder = RootFinder(shapes)
        m.submodules.merger = merger = Merger(shapes)
        m.submodules.tally = tally = Tally(shapes)
        m.submodules.chooser = chooser = Chooser(shapes)
        m.submodules.check = check = CoverageCheck(shapes)
        m.submodules.assigner = assigner = LabelAssigner(shapes)
        m.submodules.writer = writer = MapWriter(shapes)

        # The users of each memory take turns.
        share_reads(m, self.read, sorter.read, flooder.read, writer.read)
        share_writes(m, self.write, sorter.write, flooder.write)
        share_reads(m, queue.read, flooder.queue_read)
        share_writes(m, queue.write, sorter.queue, flooder.queue_write)
        label_readers = (sorter.labels, writer.labels)
        share_reads(m, parents.read, finder.read, merger.read_parent, check.parents, assigner.parents, *label_readers)
        share_writes(m, parents.write, finder.write, merger.write_parent, assigner.write)
        share_reads(m, records.read, merger.read_record, check.records, assigner.records)
        share_writes(m, records.write, merger.write_record, chooser.write)
        share_job(m, finder.job, merger.find, assigner.find)

        coverage, automatic, quiet = Signal(), Signal(), Signal()
        m.d.sync += [coverage.eq(self.settings.coverage), automatic.eq(wanted == 0)]
        m.d.sync += quiet.eq(merger.idle & chooser.idle)

        m.d.sync += assign(sorter, cells=self.geometry.cells, steps=self.heat_steps)
        m.d.comb += sorter.coverage.eq(coverage)

        m.d.sync += flooder.geometry.eq(self.geometry)
        m.d.comb += [flooder.job.length.eq(sorter.length), *assign(flooder, reached=check.reached, tallying=tally.busy)]
        wiring.connect(m, flooder.arrivals, merger.arrivals)
        wiring.connect(m, flooder.joined, tally.joined)
        wiring.connect(m, flooder.check, check.job)
        m.d.comb += assign(merger, scoring=~coverage, root=finder.root)
        m.d.comb += assign(check, basins=flooder.basins, total=merger.total, changed=merger.changed)
        m.d.comb += assign(check, quiet=quiet, held=chooser.held)

        # k clusters are k roots, or k − 1 undone merges.
        m.d.sync += chooser.limit.eq(Mux(automatic, MOST_FOUND, wanted - ~coverage))
        m.d.sync += chooser.points.eq(self.settings.frame_points)
        offer = Mux(coverage, check.offers.payload, merger.offers.payload)
        m.d.comb += assign(chooser.offers, valid=check.offers.valid | merger.offers.valid, payload=offer)
        m.d.comb += [giver.offers.ready.eq(chooser.offers.ready) for giver in (check, merger)]
        m.d.comb += [chooser.job.automatic.eq(automatic), chooser.clear.eq(merger.restart | check.clear)]

        m.d.comb += assign(assigner, coverage=coverage, basins=flooder.basins, root=finder.root)
        wiring.connect(m, assigner.assigned, tally.assigned)
        wiring.connect(m, writer.write, wiring.flipped(self.write_map))

        m.d.comb += assign(self, basins=flooder.basins, full=flooder.full, step=flooder.step, reached=check.reached)
        m.d.comb += [tally.cluster.eq(self.cluster), *assign(self, clusters=assigner.clusters, size=tally.size)]

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.comb += merger.restart.eq(1)
                m.next = "Sort"
            with call(m, "Sort", sorter.job):
                m.next = "Flood"
            with call(m, "Flood", flooder.job, flood=Mux(coverage, Flood.COVER, Flood.PERSIST)):
                m.next = "Settle"
            with m.State("Settle"), m.If(quiet):
                m.next = "Choose"
                with m.If(flooder.full):
                    m.next = "Done"
            with call(m, "Choose", chooser.job):
                m.next = "Assign"
            with call(m, "Assign", assigner.job):
                m.next = "Write map"
                with m.If(coverage):
                    m.next = "Keep"
            with call(m, "Keep", sorter.job, keep=1):
                m.next = "Enlarge"
            with call(m, "Enlarge", flooder.job, flood=Flood.ENLARGE):
                m.next = "Write map"
            with call(m, "Write map", writer.job, cells=sorter.cells):
                m.next = "Done"
            finish(m, self.job)
        return m
