"""Keeps the best of the offers, and chooses among them."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ...reference.logarithm import LOG_FRACTION_BITS
from ...reference.sca.settings import MOST_FOUND
from ...reference.sca.stops import FLOOR_SHIFT, SINGLE_SHIFT
from ..arithmetic import bit_length, logarithm
from ..block import Block, after, assign, finish, job, register
from ..heap import Heap
from ..pipeline import Pipeline
from ..ram import RAM
from .shapes import Shapes


class Chooser(Block):
    """Holds the `limit` highest offers, whose scores add up to `held`. A pulse on `clear`, while `idle`, drops them.

    The job zeroes the records of the chosen: all of them or, if `automatic`, as many as their scores
    suggest. The model is `reference.sca.stops.count_clusters`.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "offers": In(stream.Signature(shapes.offer)),
                "limit": In(range(shapes.capacity.clusters + 1)),
                "held": Out(32),
                "clear": In(1),
                "idle": Out(1),
                "job": In(job(automatic=1)),
                "points": In(32),
                "write": Out(shapes.record_writes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, clusters = self._shapes, self._shapes.capacity.clusters
        m.submodules.heap = heap = Heap(shapes.offer.size, clusters + 1)  # of inverted offers: the lowest is on top
        offer, lowest = register(shapes.offer, "offer"), register(shapes.offer, "lowest")
        size, chosen = Signal.like(self.limit), register(self.limit.shape(), "chosen")
        has_room, higher, level, earlier, none = (Signal() for _ in range(5))
        m.d.comb += heap.i.payload.eq(~offer.as_value())
        m.d.sync += heap.clear.eq(self.clear)
        m.d.sync += [has_room.eq(size != self.limit), none.eq(size == 0), self.write.en.eq(0)]
        m.d.sync += [higher.eq(offer.score > lowest.score), level.eq(offer.score == lowest.score)]
        m.d.sync += earlier.eq(offer.precedence > lowest.precedence)
        ranking = RAM(m, "ranking", shapes.basin, clusters + 1)
        ranked = ranking.watch(size)

        # About √points: 2 to the half of their bit length.
        root = register(17, "root")
        m.d.sync += root.eq(
            Cat(self.points[max(0, 2 * n - 1) :].any() & ~self.points[2 * n + 1 :].any() for n in range(17))
        )
        measuring, single = Signal(), Signal()
        p = Pipeline(m, "height", measuring)
        p.step(score=lowest.score + root.shift_left(FLOOR_SHIFT), small=lowest.score < root.shift_left(SINGLE_SHIFT))
        logarithm(p, "height", p.score, LOG_FRACTION_BITS)
        previous, weight = register(len(p.height), "previous"), register(range(len(size) + 1), "weight")
        m.d.sync += weight.eq(bit_length(size))
        p.step(fall=(p.height - previous)[: len(previous)])
        p.step(drop=sum(Mux(bit, p.fall.shift_left(place), 0) for place, bit in enumerate(weight)))
        steepest, counts = register(len(p.drop), "steepest"), Signal()
        p.step(steeper=p.drop >= steepest)

        with m.FSM():
            with m.State("Settle"), m.If(heap.settled):
                m.next = "Idle"
            with m.State("Idle"):
                m.d.comb += [self.offers.ready.eq(1), self.idle.eq(~self.offers.valid)]
                m.d.sync += [offer.eq(self.offers.payload), lowest.eq(~heap.o.payload)]
                with m.If(self.offers.valid):
                    m.next = "Compare"
                with m.If(heap.clear):
                    m.d.sync += [size.eq(0), self.held.eq(0)]
                with m.If(self.job.go):
                    # The lowest offer is measured against a score of 0.
                    m.d.sync += [chosen.eq(size), lowest.score.eq(0), steepest.eq(0), counts.eq(0)]
                    m.next = "Measure"
            with after(m, "Compare", 1):
                m.next = "Idle"
                with m.If(has_room):
                    m.d.sync += size.eq(size + 1)
                    m.next = "Push"
                with m.Elif(~none & (higher | (level & earlier))):
                    m.next = "Evict"
            with m.State("Evict"):
                m.d.comb += heap.o.ready.eq(1)
                m.d.sync += self.held.eq(self.held - lowest.score)
                m.next = "Push"
            with m.State("Push"):
                m.d.comb += heap.i.valid.eq(1)
                with m.If(heap.i.ready):
                    m.d.sync += self.held.eq(self.held + offer.score)
                    m.next = "Settle"

            # The offers come off from the lowest up, so `size` is the rank, from 1, of the one being measured.
            with m.State("Measure"):
                m.d.comb += measuring.eq(1)
                m.next = "Weigh"
            with m.State("Weigh"), m.If(p.valid):
                m.d.sync += [previous.eq(p.height), size.eq(size - counts), counts.eq(1), single.eq(p.small)]
                with m.If(counts & self.job.automatic & (size != MOST_FOUND) & p.steeper):
                    m.d.sync += [steepest.eq(p.drop), chosen.eq(size)]
                m.next = "Popped"
            with m.State("Popped"), m.If(heap.settled):
                m.next = "Pop"
            with m.State("Pop"):
                m.d.comb += heap.o.ready.eq(1)
                m.d.sync += lowest.eq(~heap.o.payload)
                with m.If(heap.o.valid):
                    ranking.write(size, shapes.offer(~heap.o.payload).basin)
                    m.next = "Measure"
                with m.Else():
                    m.d.sync += [size.eq(Mux(self.job.automatic & single, 0, chosen)), self.held.eq(0)]
                    m.next = "Mark"
            with after(m, "Mark", 2):
                m.next = "Done"
                with m.If(~none):
                    m.d.sync += [*assign(self.write, en=1, addr=ranked), size.eq(size - 1)]
                    m.next = "Mark"
            finish(m, self.job)
        return m
