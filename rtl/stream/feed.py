"""What the job core inside a stream core takes on its `s_axis`."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..axi import WORD_BITS, AxiStream, axi_stream
from ..block import Block, Notice, assign, notice, select
from ..pipeline import Skid
from ..ram import queue
from .shapes import Shapes

LEARNER_QUEUE = 512  # points; more than any learner's `load_wait` lets pile up
_UNSEEN_POINTS = 8  # that can be on their way into that queue before `room` shows them


class Feed(Block):
    """Sends the points to learn from, the witnesses, or the beat that aborts. They never overlap."""

    point: Notice  # to learn from: its `words`, whether it is its frame's `last`, and whether it makes that `torn`
    room: Signal  # for more of those
    witnesses: stream.Interface  # as in `Ballot`
    aborting: Signal  # as in `Conductor`
    beats: AxiStream  # a point in each

    def __init__(self, shapes: Shapes) -> None:
        self._point = {"words": shapes.words, "last": 1, "torn": 1}
        super().__init__(
            {
                "point": In(notice(**self._point)),
                "room": Out(1),
                "witnesses": In(shapes.witnesses),
                "aborting": In(1),
                "beats": Out(axi_stream(shapes.job_core.bus_words)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, witnesses, aborting = Module(), self.witnesses, self.aborting
        points = self._queue_points(m)
        m.submodules.merged = merged = Skid(self._point)
        point, witness, fed = points.payload, witnesses.payload, merged.i.payload
        m.d.comb += merged.i.valid.eq(points.valid | witnesses.valid | aborting)
        m.d.comb += [points.ready.eq(merged.i.ready), witnesses.ready.eq(merged.i.ready)]
        # An aborting beat has zeros: a witness may never have been written, and a simulator's X would hang the fit.
        m.d.comb += fed.words.eq(select([points.valid, witnesses.valid], [point.words, witness.words]))
        m.d.comb += fed.last.eq(Mux(points.valid, point.last, witness.last | aborting))
        m.d.comb += fed.torn.eq(points.valid & point.torn | aborting)

        beat, beats = merged.o.payload, self.beats
        spread = Cat(Cat(word, Const(0, WORD_BITS))[:WORD_BITS] for word in beat.words)
        m.d.comb += assign(beats, tvalid=merged.o.valid, tdata=spread, tlast=beat.last, tkeep=Mux(beat.torn, 0, -1))
        m.d.comb += merged.o.ready.eq(beats.tready)
        return m

    def _queue_points(self, m: Module) -> stream.Interface:
        point, points = self.point, stream.Signature(data.StructLayout(self._point)).create(path=("to_learn",))
        queue(m, point.valid, Cat(point.words, point.last, point.torn), LEARNER_QUEUE, points)
        waiting = Signal(range(LEARNER_QUEUE + 1), name="waiting_to_be_learnt")
        m.d.sync += waiting.eq(waiting + point.valid - (points.valid & points.ready))
        m.d.sync += self.room.eq(waiting < LEARNER_QUEUE - _UNSEEN_POINTS)
        return points
