"""Chooses the point of each bundle that the learner takes. The model is `learnt_rows`."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from ...reference.stream.thinning import PHASE_BITS, PHASE_STEP
from ..block import Block, Notice, net, notice, register
from ..registers import WORD_MASK


class Thinner(Block):
    """The learner sees a frame as a point for each bundle. So this block checks what that hides: each one's size."""

    bundle: Notice  # a bit for each lane that is `present`, and whether it is its frame's `last`
    chosen: Signal  # in the same clock: a bit for the lane that is learnt from
    misfit: Signal  # likewise: it is not full, or as the last, not what `frame_points` leaves over
    frame_points: Signal  # 0 for any number
    frame_bundles: Signal  # what the learner must then expect

    def __init__(self, lanes: int) -> None:
        self._lanes = lanes
        super().__init__(
            {
                "bundle": In(notice(present=lanes, last=1)),
                "chosen": Out(lanes),
                "misfit": Out(1),
                "frame_points": In(range(WORD_MASK + 1)),
                "frame_bundles": Out(range(WORD_MASK + 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, lanes, present = Module(), range(self._lanes), self.bundle.present
        lane_bits = (self._lanes - 1).bit_length()
        phase = Signal(PHASE_BITS, name="phase")
        with m.If(self.bundle.valid):
            m.d.sync += phase.eq(Mux(self.bundle.last, 0, phase + PHASE_STEP))
        due = net(m, "due", Cat(phase[PHASE_BITS - lane_bits :] == lane for lane in lanes) & present)
        m.d.comb += self.chosen.eq(due | ~due.any())

        is_stated, left_over = register(1, "is_stated"), register(self._lanes, "left_over")
        last_lane = (self.frame_points[:lane_bits] - 1)[:lane_bits]
        m.d.sync += [is_stated.eq(self.frame_points != 0), left_over.eq(Cat(last_lane >= lane for lane in lanes))]
        m.d.comb += self.misfit.eq(Mux(self.bundle.last, is_stated & (present[1:] != left_over[1:]), ~present.all()))
        m.d.comb += self.frame_bundles.eq(self.frame_points[lane_bits:] + self.frame_points[:lane_bits].any())
        return m
