"""Ranks the links by score, and decides how many of them to cut."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.hidualm.cut import (
    FLOOR_SHIFT,
    GAP_WEIGHT,
    PRIOR_LINKS,
    PRIOR_SHIFT,
    SINGLE_MARGIN,
    SIZE_WEIGHT,
    TERM_SHIFT,
)
from ...reference.logarithm import LOG_FRACTION_BITS, OCTAVE
from ..arithmetic import Divider, bit_length, logarithm, times
from ..block import Block, Fields, Job, Notice, after, assign, call, finish, job, notice, register
from ..heap import Heap
from ..pipeline import Pipeline
from .shapes import Shapes


class Ranker(Block):
    """Takes scored links at any time before its job. The job reports links from the best down.

    With a wanted number of clusters, it cuts one link fewer. To find that number, it takes each
    score's `height` above a floor that follows the typical gap, and cuts after the steepest `drop`:
    the fall from one height to the next, weighted by the rank. If the evidence for any split is too
    weak, it cuts nothing. The model is `reference.hidualm.cut`.
    """

    job: Job  # ranks the links that have come, and forgets them
    settings: Fields  # the core's registers
    i: stream.Interface  # the scored links, in any order
    length: Signal  # the clusters in the chain
    points: Signal  # their points
    ranked: Notice  # a link's position and its rank, for as many links as it takes to decide
    cuts: Signal  # after the job: the links whose rank is below this are to be cut

    def __init__(self, shapes: Shapes, scored: data.StructLayout) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "i": In(stream.Signature(scored)),
                "length": In(shapes.count),
                "points": In(shapes.count),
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

        # The typical gap is the mean of the gaps' logarithms, with a few imagined links among them.
        prior = PRIOR_LINKS * (2 * shapes.capacity.input_bits - PRIOR_SHIFT + TERM_SHIFT) * OCTAVE
        gap_logs = Signal(len(link.gap_log) + index_bits + 1, init=prior)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += gap_logs.eq(gap_logs + link.gap_log)
        m.submodules.divider = divider = Divider(len(gap_logs), index_bits + 1)
        typical = divider.quotient[: len(link.gap_log)]

        # The evidence that a split needs. It settles while the divider works.
        p = Pipeline(m, "points", self.job.go)
        logarithm(p, "log", self.points, LOG_FRACTION_BITS)
        p.step(needed=times(p.log + SINGLE_MARGIN * OCTAVE, SIZE_WEIGHT))

        floor, height, previous, highest = (
            register(len(link.score), name) for name in ("floor", "height", "previous", "highest")
        )
        rank, weight = register(shapes.count, "rank"), register(range(index_bits + 2), "weight")
        fall = register(len(height), "fall")
        drop, steepest = (register(len(height) + len(weight), name) for name in ("drop", "steepest"))
        evidence = register(len(drop) + 1, "evidence")
        checks = Pipeline(m, "checks", Const(1))
        checks.step(steeper=drop > steepest, single=evidence < p.needed)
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

            with call(m, "Typical", divider.job, dividend=gap_logs, divisor=self.length + (PRIOR_LINKS - 1)):
                m.d.sync += floor.eq(times(typical, GAP_WEIGHT) + SIZE_WEIGHT * (FLOOR_SHIFT + TERM_SHIFT) * OCTAVE)
                m.next = "Height"
            with m.State("Height"), m.If(heap.settled):
                m.d.comb += heap.o.ready.eq(1)
                m.d.sync += height.eq(Mux(heap.o.valid & (score > floor), score - floor, 0))
                m.next = "Fall"
            with m.State("Fall"):
                m.d.sync += [fall.eq(previous - height), previous.eq(height), weight.eq(bit_length(rank))]
                with m.If(rank == 0):
                    m.d.sync += highest.eq(height)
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
                    m.next = "Evidence"
            with m.State("Evidence"):
                m.d.sync += evidence.eq(highest.shift_left(1) + steepest)
                m.next = "Judge"
            with after(m, "Judge", checks.latency):
                with m.If(checks.single):
                    m.d.sync += self.cuts.eq(0)
                m.next = "Clear"

            with m.State("Clear"), m.If(heap.settled):
                m.d.comb += heap.clear.eq(1)
                m.d.sync += gap_logs.eq(prior)
                m.next = "Done"
            finish(m, self.job)
        return m
