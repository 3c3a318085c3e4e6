"""Ranks the links by score, and decides how many of them to cut."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.hidualm.cut import CONTRAST_SHARE, DROP_DIMENSIONS, EVIDENCE_NEEDED, FLOOR, GAP_WEIGHT
from ...reference.hidualm.spacing import CODE_STEP
from ...reference.logarithm import OCTAVE
from ..arithmetic import Divider, bit_length, times
from ..block import Block, Fields, Job, Notice, after, assign, call, finish, job, notice, register
from ..heap import Heap
from ..pipeline import Pipeline
from .shapes import Shapes


class Ranker(Block):
    """Takes scored links at any time before its job. The job reports links from the best down.

    With a wanted number of clusters, it cuts one link fewer. To find that number, it takes each
    score's `height` above a floor that follows the typical looseness, and cuts after the steepest `drop`:
    the fall from one height to the next, weighted by the rank. If the evidence for any split is too
    weak, it cuts nothing. The model is `reference.hidualm.cut`.
    """

    job: Job  # ranks the links that have come, and forgets them
    settings: Fields  # the core's registers
    i: stream.Interface  # the scored links, in any order
    dimensions: Signal  # the features, up to `MOST_DIMENSIONS`
    points: Signal  # of the chain
    looseness: Signal  # the sum of theirs
    ranked: Notice  # a link's position and its rank, for as many links as it takes to decide
    cuts: Signal  # after the job: the links whose rank is below this are to be cut

    def __init__(self, shapes: Shapes, scored: data.StructLayout) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "i": In(stream.Signature(scored)),
                "dimensions": In(shapes.dimensions),
                "points": In(shapes.count),
                "looseness": In(shapes.looseness),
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

        # The link that the heap will give first, and its summed contrast.
        best, contrast = Signal.like(heap.i.payload), register(link.contrast.shape(), "contrast")
        with m.If(self.i.valid & (heap.i.payload > best)):
            m.d.sync += [best.eq(heap.i.payload), contrast.eq(link.contrast)]

        m.submodules.divider = divider = Divider(len(self.looseness) + CODE_STEP.bit_length() - 1, len(self.points))
        typical = divider.quotient[: len(contrast)]

        floor, height, previous, fall = (
            register(len(link.score), name) for name in ("floor", "height", "previous", "fall")
        )
        rank, weight = register(shapes.count, "rank"), register(range(index_bits + 2), "weight")
        drop, steepest = (register(len(height) + len(weight), name) for name in ("drop", "steepest"))
        # Each dimension adds its `share` to the evidence. That spares two multipliers.
        evidence = register(signed(len(drop) + len(self.dimensions) + 2), "evidence")
        share, dimension = register(evidence.shape(), "share"), register(shapes.dimensions, "dimension")
        checks = Pipeline(m, "checks", Const(1))
        checks.step(steeper=drop > steepest, single=evidence < EVIDENCE_NEEDED)
        score = heap.o.payload[index_bits:]
        m.d.comb += assign(self.ranked, valid=heap.o.valid & heap.o.ready, position=~heap.o.payload, rank=rank)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [rank.eq(0), steepest.eq(0), self.cuts.eq(0), previous.eq(0)]
                m.next = "Given"
                with m.If(settings.automatic):
                    m.next = "Typical"

            with m.State("Given"), m.If(heap.settled):
                m.next = "Clear"
                with m.If(heap.o.valid & (rank + 1 != settings.wanted_clusters)):
                    m.next = "Pop"
            with m.State("Pop"):
                m.d.comb += heap.o.ready.eq(1)
                m.d.sync += [rank.eq(rank + 1), self.cuts.eq(rank + 1)]
                m.next = "Given"

            with call(m, "Typical", divider.job, dividend=times(self.looseness, CODE_STEP), divisor=self.points):
                m.d.sync += floor.eq(times(typical, GAP_WEIGHT) + FLOOR)
                m.next = "Height"
            with m.State("Height"), m.If(heap.settled):
                m.d.comb += heap.o.ready.eq(1)
                m.d.sync += height.eq(Mux(heap.o.valid & (score > floor), score - floor, 0))
                m.next = "Fall"
            with m.State("Fall"):
                m.d.sync += [fall.eq(previous - height), previous.eq(height), weight.eq(bit_length(rank))]
                m.next = "Weigh"
            with m.State("Weigh"):
                m.d.sync += drop.eq(fall * weight)
                m.next = "Compare"
            with after(m, "Compare", checks.latency):
                with m.If(checks.steeper):
                    m.d.sync += [steepest.eq(drop), self.cuts.eq(rank)]
                m.d.sync += rank.eq(rank + 1)
                m.next = "Height"
                with m.If(height == 0):
                    m.d.sync += [evidence.eq(0), dimension.eq(0)]
                    m.next = "Share"
            with m.State("Share"):
                of_drop = Mux(dimension < DROP_DIMENSIONS, steepest, 0)
                m.d.sync += [share.eq(times(contrast - OCTAVE, CONTRAST_SHARE) + of_drop), dimension.eq(dimension + 1)]
                m.next = "Evidence"
            with m.State("Evidence"):
                m.d.sync += evidence.eq(evidence + share)
                m.next = "Share"
                with m.If(dimension == self.dimensions):
                    m.next = "Judge"
            with after(m, "Judge", checks.latency):
                with m.If(checks.single):
                    m.d.sync += self.cuts.eq(0)
                m.next = "Clear"

            with m.State("Clear"), m.If(heap.settled):
                m.d.comb += heap.clear.eq(1)
                m.d.sync += best.eq(0)
                m.next = "Done"
            finish(m, self.job)
        return m
