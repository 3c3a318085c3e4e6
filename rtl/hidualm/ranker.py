"""Ranks the links by score, and decides how many of them to cut."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Shape, Signal, signed
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.hidualm import cut as rules
from ..arithmetic import bit_length, lesser, times
from ..block import Block, Fields, Job, Notice, after, assign, finish, job, notice, register
from ..heap import Heap
from ..pipeline import Pipeline
from .scores import limit_of
from .shapes import Shapes


class Ranker(Block):
    """Takes scored links at any time before its job. The job reports links from the best down.

    With a wanted number of clusters, it cuts one link fewer. To find that number, it takes each
    score's `height` above a floor that follows the typical looseness, and cuts after the steepest `drop`:
    the fall from one height to the next, weighted by the rank. If the evidence for any split is too
    weak, it cuts nothing, unless the best link stands `lone` above all others. The model is `reference.hidualm.cut`.
    """

    job: Job  # ranks the links that have come, and forgets them
    settings: Fields  # the core's registers
    i: stream.Interface  # the scored links, in any order
    dimensions: Signal  # the features, up to `MOST_DIMENSIONS`
    typical: Signal  # the mean looseness of the chain's points
    ranked: Notice  # a link's position and its rank, for as many links as it takes to decide
    cuts: Signal  # after the job: the links whose rank is below this are to be cut

    def __init__(self, shapes: Shapes, scored: data.StructLayout, typical: Shape) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "i": In(stream.Signature(scored)),
                "dimensions": In(shapes.dimensions),
                "typical": In(typical),
                "ranked": Out(notice(position=shapes.index, rank=shapes.index)),
                "cuts": Out(shapes.index),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, settings, link = self._shapes, self.settings, self.i.payload
        index_bits = len(link.position)
        m.submodules.heap = heap = Heap(index_bits + len(link.score), shapes.capacity.points)
        m.d.comb += assign(heap.i, valid=self.i.valid, payload=Cat(~link.position, link.score))  # earlier wins a tie
        m.d.comb += self.i.ready.eq(heap.i.ready)

        # The link that the heap will give first, its summed contrast and its log size.
        best, contrast = Signal.like(heap.i.payload), register(link.contrast.shape(), "contrast")
        size_log = register(link.size_log.shape(), "size_log")
        with m.If(self.i.valid & (heap.i.payload > best)):
            m.d.sync += [best.eq(heap.i.payload), contrast.eq(link.contrast), size_log.eq(link.size_log)]
        floor_score, needed = (
            limit_of(m, rule, self.dimensions) for rule in (rules.floor_score, rules.evidence_needed)
        )

        floor, height, previous, fall = (
            register(len(link.score), name) for name in ("floor", "height", "previous", "fall")
        )
        rank, weight = (
            register(shapes.count, "rank"),
            register(range(index_bits + 2 + rules.EXTRA_RANK_WEIGHT), "weight"),
        )
        drop, steepest = (register(len(height) + len(weight), name) for name in ("drop", "steepest"))
        m.d.sync += drop.eq(fall * weight)
        # The evidence gains the contrast once for each dimension. That spares a multiplier.
        evidence = register(signed(len(drop) + len(self.dimensions) + 2), "evidence")
        dimension = register(shapes.dimensions, "dimension")
        checks = Pipeline(m, "checks", Const(1))
        checks.step(
            steeper=drop > steepest,
            weak=evidence < needed,
            lone=[self.cuts == 1, steepest >= rules.LONE_DROP, size_log >= rules.LONE_SIZE_LOG, self.dimensions > 1],
            size_log=lesser(size_log, rules.MOST_SIZE_LOG),
            gap_floor=times(self.typical, rules.GAP_WEIGHT),
        )
        score = heap.o.payload[index_bits:]
        m.d.comb += assign(self.ranked, valid=heap.o.valid & heap.o.ready, position=~heap.o.payload, rank=rank)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [rank.eq(0), steepest.eq(0), self.cuts.eq(0), previous.eq(0)]
                m.next = "Given"
                with m.If(settings.automatic):
                    m.next = "Floor"

            with m.State("Given"), m.If(heap.settled):
                m.next = "Clear"
                with m.If(heap.o.valid & (rank + 1 != settings.wanted_clusters)):
                    m.next = "Pop"
            with m.State("Pop"):
                m.d.comb += heap.o.ready.eq(1)
                m.d.sync += [rank.eq(rank + 1), self.cuts.eq(rank + 1)]
                m.next = "Given"

            with m.State("Floor"):
                m.d.sync += floor.eq(checks.gap_floor + floor_score)
                m.next = "Height"
            with m.State("Height"), m.If(heap.settled):
                m.d.comb += heap.o.ready.eq(1)
                m.d.sync += height.eq(Mux(heap.o.valid & (score > floor), score - floor, 0))
                m.next = "Fall"
            with m.State("Fall"):
                m.d.sync += [fall.eq(previous - height), previous.eq(height)]
                m.d.sync += weight.eq(bit_length(rank.shift_left(rules.EXTRA_RANK_WEIGHT)))  # rank 0 has no drop
                m.next = "Compare"
            with after(m, "Compare", 1 + checks.latency):  # a clock for `drop`
                with m.If(checks.steeper):
                    m.d.sync += [steepest.eq(drop), self.cuts.eq(rank)]
                m.d.sync += rank.eq(rank + 1)
                m.next = "Height"
                with m.If(height == 0):
                    m.next = "Size"
            with m.State("Size"):
                m.d.sync += [evidence.eq(steepest + times(checks.size_log, rules.DROP_WEIGHT)), dimension.eq(1)]
                m.next = "Contrast"
            with m.State("Contrast"):
                m.d.sync += [evidence.eq(evidence + times(contrast, rules.DROP_WEIGHT)), dimension.eq(dimension + 1)]
                with m.If(dimension == self.dimensions):
                    m.next = "Judge"
            with after(m, "Judge", checks.latency):
                with m.If(checks.weak & ~Cat(checks.lone).all()):
                    m.d.sync += self.cuts.eq(0)
                m.next = "Clear"

            with m.State("Clear"), m.If(heap.settled):
                m.d.comb += heap.clear.eq(1)
                m.d.sync += best.eq(0)
                m.next = "Done"
            finish(m, self.job)
        return m
