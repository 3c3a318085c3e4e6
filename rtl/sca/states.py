"""From a heated lattice to a label for every basin, under either stop."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...reference.sca.settings import MOST_FOUND
from ..arithmetic import times
from ..block import Block, after, assign, call, finish, job, register, share_job
from ..deep_ram import DeepRAM, share_reads, share_writes
from .chooser import Chooser
from .flooder import Flooder
from .forest import Finder, Merger
from .labeller import Painter
from .namer import Census, Namer
from .shapes import STEP_BITS, Flood, Shapes
from .sorter import Sorter
from .tally import Tally


class States(Block):
    """Sorts, floods, chooses and names; with the coverage stop, it then enlarges the kept clusters.

    Last, it paints the cells with their labels. `reached` says that the
    coverage was, at `step`. The model is `reference.sca.stops`.
    """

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
                "paint": Out(shapes.group_writes),
                "basins": Out(shapes.basins),
                "clusters": Out(range(shapes.capacity.clusters + 1)),
                "full": Out(1),
                "reached": Out(1),
                "step": Out(STEP_BITS),
                "cluster": In(shapes.label),
                "size": Out(32),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, wanted = self._shapes, self.settings.wanted_clusters
        m.submodules.queue = queue = DeepRAM(shapes.address, shapes.places)
        m.submodules.parents = parents = DeepRAM(shapes.parent, shapes.capacity.basins)
        m.submodules.records = records = DeepRAM(shapes.record, shapes.capacity.basins)
        m.submodules.sorter = sorter = Sorter(shapes)
        m.submodules.flooder = flooder = Flooder(shapes)
        m.submodules.finder = finder = Finder(shapes)
        m.submodules.merger = merger = Merger(shapes)
        m.submodules.chooser = chooser = Chooser(shapes)
        m.submodules.census = census = Census(shapes)
        m.submodules.namer = namer = Namer(shapes)
        m.submodules.tally = tally = Tally(shapes)
        m.submodules.painter = painter = Painter(shapes)

        share_reads(m, self.read, sorter.read, flooder.read, painter.read)
        share_writes(m, self.write, sorter.write, flooder.write)
        share_reads(m, queue.read, flooder.queue_read)
        share_writes(m, queue.write, sorter.queue, flooder.queue_write)
        share_reads(
            m, parents.read, finder.read, merger.peek, census.parents, namer.parents, sorter.names, painter.names
        )
        share_writes(m, parents.write, finder.write, merger.parents, namer.write)
        share_reads(m, records.read, merger.read, census.records, namer.records)
        share_writes(m, records.write, merger.write, chooser.write)
        share_job(m, finder.job, merger.find, namer.find)
        wiring.connect(m, flooder.arrivals, merger.arrivals)
        wiring.connect(m, flooder.taken, tally.taken)
        wiring.connect(m, painter.write, wiring.flipped(self.paint))
        wiring.connect(m, namer.named, tally.named)
        m.d.comb += [tally.cluster.eq(self.cluster), self.size.eq(tally.size), flooder.tallying.eq(tally.busy)]

        coverage, automatic = Signal(), Signal()
        m.d.sync += [coverage.eq(self.settings.coverage), automatic.eq(wanted == 0)]
        m.d.sync += assign(
            chooser, limit=Mux(automatic, MOST_FOUND, wanted - ~coverage), points=self.settings.frame_points
        )
        m.d.sync += [
            flooder.geometry.eq(self.geometry),
            *assign(sorter, cells=self.geometry.cells, steps=self.heat_steps),
        ]
        offers = Mux(coverage, census.offers.payload, merger.offers.payload)
        m.d.comb += assign(chooser.offers, valid=census.offers.valid | merger.offers.valid, payload=offers)
        for giver in (census, merger):
            m.d.comb += giver.offers.ready.eq(chooser.offers.ready)
        m.d.comb += [
            sorter.coverage.eq(coverage),
            census.basins.eq(flooder.basins),
            flooder.job.length.eq(sorter.length),
        ]
        m.d.comb += assign(merger, scoring=~coverage, root=finder.root)
        m.d.comb += assign(namer, coverage=coverage, basins=flooder.basins, root=finder.root)
        m.d.comb += assign(self, basins=flooder.basins, clusters=namer.clusters, full=flooder.full, step=flooder.step)
        m.d.comb += [chooser.job.automatic.eq(automatic), flooder.reached.eq(self.reached)]
        quiet = Signal()
        m.d.sync += quiet.eq(merger.idle & chooser.idle)
        self._check_coverage(m, flooder.check, quiet, merger, chooser, census)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.comb += [merger.restart.eq(1), chooser.clear.eq(1)]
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
                m.next = "Name"
            with call(m, "Name", namer.job):
                m.next = "Paint"
                with m.If(coverage):
                    m.next = "Keep"
            with call(m, "Keep", sorter.job, keep=1):
                m.next = "Enlarge"
            with call(m, "Enlarge", flooder.job, flood=Flood.ENLARGE):
                m.next = "Paint"
            with call(m, "Paint", painter.job, cells=sorter.cells):
                m.next = "Done"
            finish(m, self.job)
        return m

    def _check_coverage(
        self, m: Module, check: Any, quiet: Any, merger: Merger, chooser: Chooser, census: Census
    ) -> None:
        """Whether the k largest roots hold 80% of the points. They stay in the chooser."""
        changed, fivefold = Signal(), register(35, "fivefold")
        m.d.sync += [fivefold.eq(times(chooser.held, 5)), changed.eq(changed | merger.changed)]
        with m.FSM():
            with m.State("Idle"), m.If(check.go):
                m.next = "Settle"
            with m.State("Settle"), m.If(quiet):
                m.d.comb += chooser.clear.eq(changed)
                m.d.sync += changed.eq(0)
                m.next = "Done"
                with m.If(changed):
                    m.next = "Census"
            with call(m, "Census", census.job):
                m.next = "Held"
            with m.State("Held"), m.If(quiet):
                m.next = "Compare"
            with after(m, "Compare", 1):
                m.d.sync += self.reached.eq(fivefold >= merger.total.shift_left(2))
                m.next = "Done"
            finish(m, check)
