"""The paper's stop: whether the k largest clusters hold 80% of the points."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...arithmetic import times
from ...block import Block, Job, after, assign, finish, job, register
from ...ram import MemoryPort
from ..shapes import FLAG_LATENCY, POINTS_BITS, Shapes


class CoverageCheck(Block):
    """Offers every root to the chooser, scored by its points, and compares the k that it holds with the total.

    Those roots stay in the chooser. If no root has come or gone since the last check, its answer stands, since all
    the points arrive before the first check. The model is `reference.sca.sequential.covered`.
    """

    job: Job  # one check
    reached: Signal  # the answer, from the end of the job on
    basins: Signal  # started so far
    total: Signal  # the points of all roots
    changed: Signal  # pulses when a root comes or goes
    quiet: Signal  # the merger and the chooser have nothing left to do
    parents: MemoryPort  # reads the union-find
    records: MemoryPort  # reads each basin's sums or edge
    clear: Signal  # empties the chooser
    offers: stream.Interface  # to the chooser. Older roots have precedence
    held: Signal  # the points of the roots that it holds

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "reached": Out(1),
                "basins": In(shapes.basins),
                "total": In(POINTS_BITS),
                "changed": In(1),
                "quiet": In(1),
                "parents": Out(shapes.parent_reads),
                "records": Out(shapes.record_reads),
                "clear": Out(1),
                "offers": Out(stream.Signature(shapes.offer)),
                "held": In(POINTS_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        basin, is_root = register(self._shapes.basin, "basin"), Signal()
        m.d.comb += [self.parents.addr.eq(basin), self.records.addr.eq(basin)]
        m.d.comb += assign(self.offers.payload, basin=basin, precedence=~basin, score=self.records.data.sums.points)
        outdated, fivefold = Signal(), register(range(5 << POINTS_BITS), "fivefold")
        m.d.sync += [outdated.eq(outdated | self.changed), fivefold.eq(times(self.held, 5))]

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.next = "Settle"
            with m.State("Settle"), m.If(self.quiet):
                m.d.comb += self.clear.eq(outdated)
                m.d.sync += [outdated.eq(0), basin.eq(self.basins - 1)]
                m.next = "Done"
                with m.If(outdated):
                    m.next = "Read"
            with m.State("Read"):
                m.d.comb += [self.parents.en.eq(1), self.records.en.eq(1)]
                m.next = "Parent"
            with self._shapes.after_basin_read(m, "Parent"):
                m.d.sync += is_root.eq(self.parents.data == basin)
                m.next = "Offer"
            with m.State("Offer"):
                m.d.comb += self.offers.valid.eq(is_root)
                with m.If(self.offers.ready | ~is_root):
                    m.d.sync += basin.eq(basin - 1)
                    m.next = "Read"
                    with m.If(basin == 0):  # always a root, so `quiet` is low from the next clock on
                        m.next = "Offered"
            with m.State("Offered"), m.If(self.quiet):
                m.next = "Compare"
            with after(m, "Compare", FLAG_LATENCY):
                m.d.sync += self.reached.eq(fivefold >= self.total.shift_left(2))
                m.next = "Done"
            finish(m, self.job)
        return m
