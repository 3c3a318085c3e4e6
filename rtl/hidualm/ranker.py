"""Ranks the links by score, and decides how many of them to cut."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream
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
from ..block import Block, after, assign, call, finish, job, notice, register
from ..heap import Heap
from ..pipeline import Pipeline
from .shapes import Shapes


class Ranker(Block):
    """Takes scored links at any time before its job. The job reports links from the best down.

    Those whose rank is below `cuts` are to be cut.
    """

    def __init__(self, shapes: Shapes, scored: Any) -> None:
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

        prior = PRIOR_LINKS * (2 * shapes.capacity.input_bits - PRIOR_SHIFT + TERM_SHIFT) * OCTAVE
        gap_logs = Signal(len(link.gap_log) + index_bits + 1, init=prior)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += gap_logs.eq(gap_logs + link.gap_log)
        m.submodules.divider = divider = Divider(len(gap_logs), index_bits + 1)
        typical = divider.quotient[: len(link.gap_log)]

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
        steeper, single = Signal(), Signal()
        m.d.sync += [steeper.eq(drop > steepest), single.eq(evidence < p.needed)]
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
            with after(m, "Compare", 1):
                with m.If(steeper):
                    m.d.sync += [steepest.eq(drop), self.cuts.eq(rank)]
                m.d.sync += rank.eq(rank + 1)
                m.next = "Height"
                with m.If(height == 0):
                    m.next = "Evidence"
            with m.State("Evidence"):
                m.d.sync += evidence.eq(highest.shift_left(1) + steepest)
                m.next = "Judge"
            with after(m, "Judge", 1):
                with m.If(single):
                    m.d.sync += self.cuts.eq(0)
                m.next = "Clear"

            with m.State("Clear"), m.If(heap.settled):
                m.d.comb += heap.clear.eq(1)
                m.d.sync += gap_logs.eq(prior)
                m.next = "Done"
            finish(m, self.job)
        return m
