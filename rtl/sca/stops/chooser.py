"""Keeps the best of the offers, and chooses among them."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ....reference.logarithm import LOG_FRACTION_BITS
from ....reference.sca.settings import RANKED_MERGES
from ....reference.sca.splits import FLOOR_SHIFT, STEEP_DROP
from ...arithmetic import bit_length, lesser, logarithm
from ...block import Block, Job, after, assign, finish, job, register
from ...heap import Heap
from ...pipeline import Pipeline
from ...ram import RAM, MemoryPort
from ..shapes import FLAG_LATENCY, POINTS_BITS, ROOT_BITS, Shapes


class Chooser(Block):
    """Holds the `limit` highest offers: the merges to undo or, with the coverage stop, the roots to keep.

    The job zeroes the records of the chosen ones: all that are held or, if `automatic`, those above the
    steepest drop in their scores; but with `spare`, none. In a core with categories, it chooses no more than `most`.
    The model is `reference.sca.splits.above_steepest_drop`.
    """

    offers: stream.Interface  # merges or roots, in any order
    limit: Signal  # the most to hold
    held: Signal  # the sum of the held offers' scores, while those are numbers of points
    clear: Signal  # a pulse, while `idle`, drops them all
    idle: Signal  # it has nothing to do, and nothing on offer
    job: Job  # zero the chosen records, and drop all offers
    root_points: Signal  # about √points, the scale of noise
    write: MemoryPort  # to the records

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "offers": In(stream.Signature(shapes.offer)),
                "limit": In(shapes.clusters),
                "held": Out(POINTS_BITS),
                "clear": In(1),
                "idle": Out(1),
                "job": In(job(automatic=1, spare=1, most=shapes.clusters if shapes.capacity.categories else 0)),
                "root_points": In(ROOT_BITS),
                "write": Out(shapes.record_writes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, clusters = self._shapes, self._shapes.capacity.clusters
        m.submodules.heap = heap = Heap(shapes.offer.size, clusters + 1)  # of inverted offers: the lowest is on top
        offer, lowest = register(shapes.offer, "offer"), register(shapes.offer, "lowest")
        size = Signal.like(self.limit)  # the offers that are held; in the job, the rank of one, from 1 for the highest
        chosen = register(self.limit.shape(), "chosen")  # how many
        m.d.comb += heap.i.payload.eq(~offer.as_value())
        m.d.sync += [heap.clear.eq(self.clear), self.write.en.eq(0)]
        has_room, none, higher, level, earlier = Signal(), Signal(), Signal(), Signal(), Signal()
        m.d.sync += [has_room.eq(size != self.limit), none.eq(size == 0)]
        worth, least = (Cat(each.score, each.clear) for each in (offer, lowest))
        m.d.sync += [higher.eq(worth > least), level.eq(worth == least)]
        m.d.sync += earlier.eq(offer.precedence > lowest.precedence)
        ranking = RAM(m, "ranking", shapes.basin, clusters + 1)  # the offers' basins, by rank
        ranked = ranking.watch(size)

        measuring = Signal()
        p, previous, steepest = self._measure_drop(m, measuring, lowest.score, size)
        is_offer = Signal()  # not the score of 0 that stands below the lowest
        allowed = lesser(self.job.most, size) if shapes.capacity.categories else size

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
                    m.d.sync += [chosen.eq(allowed), lowest.score.eq(0), steepest.eq(0), is_offer.eq(0)]
                    m.next = "Measure"
            with after(m, "Compare", FLAG_LATENCY):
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

            # The job. The offers come off the heap from the lowest up, and each is measured against the one before.
            with m.State("Measure"):
                m.d.comb += measuring.eq(1)
                m.next = "Weigh"
            with m.State("Weigh"), m.If(p.valid):
                m.d.sync += [previous.eq(p.height), size.eq(size - is_offer), is_offer.eq(1)]
                with m.If(is_offer & self.job.automatic & (size != RANKED_MERGES) & p.steeper):
                    m.d.sync += [steepest.eq(p.weighted), chosen.eq(size)]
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
                    m.d.sync += [size.eq(Mux(self.job.spare, 0, chosen)), self.held.eq(0)]
                    m.next = "Zero"
            with after(m, "Zero", RAM.READ_LATENCY):
                m.next = "Done"
                with m.If(~none):
                    m.d.sync += [*assign(self.write, en=1, addr=ranked), size.eq(size - 1)]
                    m.next = "Zero"
            finish(m, self.job)
        return m

    def _measure_drop(self, m: Module, start: Signal, score: Value, rank: Signal) -> tuple[Pipeline, Signal, Signal]:
        """A pipeline, and the two registers that it compares with, which the caller keeps: `previous` and `steepest`.

        `height` is the logarithm of the score above a floor. `weighted` is its rise over `previous`, times the bit
        length of the rank. `steeper` says that this is no less than `steepest`, so that of equals the highest rank
        wins; but a drop that is steep enough yields to none.
        """
        p = Pipeline(m, "height", start)
        p.step(score=score + self.root_points.shift_left(FLOOR_SHIFT))
        logarithm(p, "height", p.score, LOG_FRACTION_BITS)
        previous, weight = register(len(p.height), "previous"), register(range(len(rank) + 1), "weight")
        m.d.sync += weight.eq(bit_length(rank))
        p.step(rise=(p.height - previous)[: len(previous)])
        p.step(weighted=sum(Mux(bit, p.rise.shift_left(place), 0) for place, bit in enumerate(weight)))
        steepest = register(len(p.weighted), "steepest")
        p.step(steeper=(p.weighted >= steepest) & (steepest < STEEP_DROP))
        return p, previous, steepest
