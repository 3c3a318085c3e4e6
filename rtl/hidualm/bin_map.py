"""Labels bundles of two-feature points from a map of the grid."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..axi import WORD_BITS, axi_stream
from ..block import Block, after, assign, call, finish, job, lowest, notice, register, select
from ..bundles import keep_of, label_words, points_of, present_in, unlabelled
from ..pipeline import Pipeline, Skid
from ..ram import RAM
from .ids import grid
from .shapes import Shapes

CODE_BITS = 6
_OUTLIER = 2**CODE_BITS - 1
_ASK = _OUTLIER - 1  # also the first label that the map cannot hold


def _margins(bits: int, resolution: int) -> list[int]:
    """For each last bin, 12δ², where δ is the most that two points of one cell lie apart."""
    return [24 * ((2**bits - 1) // max(1, last_bin)) ** 2 for last_bin in range(resolution)]


class BinMap(Block):
    """Stands in front of `Predict`, which it asks for all that it does not know, and for everything unless `bundled`.

    Rules see only bins, so `draw` walks each cell once. A point in a cell that matches no rule is
    asked for alone. If its nearest cluster lies a away and the next b, all of its cell has the same
    answer once b > a + 2δ. That follows from b² > 1.5a² + 12δ², and the map then learns it.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "draw": In(job()),
                "job": In(job()),
                "bundled": In(1),
                "usable": In(1),
                "last_bin": In(range(shapes.capacity.resolution)),
                "rows": In(shapes.rows),
                "labels": Out(axi_stream(shapes.capacity.point_lanes)),
                "torn": Out(1),
                "survey": Out(job()),
                "area": Out(shapes.area),
                "found": In(shapes.arrival),
                "ask": Out(job()),
                "questions": Out(shapes.rows),
                "answers": In(axi_stream(1)),
                "asked_torn": In(1),
                "measured": In(notice(distance=shapes.distance)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, lanes = self._shapes, self._shapes.capacity.point_lanes
        codes = RAM(m, "codes", CODE_BITS, 2 ** len(self.area.first))
        self._draw(m, codes)
        point = data.StructLayout({"cell": len(self.area.first), "words": 2 * shapes.capacity.input_bits})
        fields = {"points": data.ArrayLayout(point, lanes), "codes": data.ArrayLayout(CODE_BITS, lanes)}
        m.submodules.looked = looked = Skid(fields | {"asks": lanes, "present": lanes, "last": 1, "torn": 1})
        taking, torn, row, item = Signal(), Signal(), self.rows.payload, looked.o.payload

        # No row enters during a question, so the map is never read as its answer is written.
        open_, asking = Signal(), Signal()
        p = Pipeline(m, "look", self.rows.valid & open_, looked.i.ready, last=row.last, torn=row.last & row.torn)
        closing = p.moving & row.last
        m.d.sync += open_.eq(taking & ~closing & ~asking)
        with m.If(closing):
            m.d.sync += [taking.eq(0), torn.eq(row.torn)]
        p.let(present=present_in(row), words=[word for words in points_of(row) for word in words[:2]])
        grid(p, p.words, self.last_bin)
        p.let(cells=[Cat(p.bins[2 * lane : 2 * lane + 2]) for lane in range(lanes)])
        p.fetch(**{f"code{lane}": (codes.port(), cell) for lane, cell in enumerate(p.cells)})
        p.step()
        found = [getattr(p, f"code{lane}") for lane in range(lanes)]
        points = Cat(Cat(cell, p.words[2 * lane : 2 * lane + 2]) for lane, cell in enumerate(p.cells))
        asks = Mux(self.usable, p.present & Cat(code == _ASK for code in found), 0)
        m.d.comb += [looked.i.valid.eq(p.valid), *assign(looked.i.payload, points=points, codes=Cat(found), asks=asks)]
        m.d.comb += assign(looked.i.payload, present=p.present, last=p.last, torn=p.torn)

        answers = [register(WORD_BITS, f"answer{lane}") for lane in range(lanes)]
        answered, lane, asked = Signal(lanes), register(lanes, "lane"), register(point, "asked")
        pending = item.asks & ~answered
        labels = [
            Mux(ask, answer, Mux(code == _OUTLIER, -1, code))
            for ask, answer, code in zip(item.asks, answers, item.codes, strict=True)
        ]
        m.submodules.out = out = Skid({"words": WORD_BITS * lanes, "present": lanes, "last": 1})
        m.d.comb += [out.i.valid.eq(looked.o.valid & ~pending.any()), looked.o.ready.eq(out.i.ready & ~pending.any())]
        words = label_words(labels, unlabelled(item.present, self.usable, item.torn))
        m.d.comb += assign(out.i.payload, words=words, present=item.present, last=item.last)
        with m.If(looked.o.ready):
            m.d.sync += answered.eq(0)

        offering, label = Signal(), register(WORD_BITS, "label")
        certain = self._certainty(m, forget=~asking)
        with m.If(self.bundled):
            m.d.comb += [self.rows.ready.eq(open_ & looked.i.ready), self.torn.eq(torn), self.answers.tready.eq(1)]
            m.d.comb += [self.questions.valid.eq(offering), out.o.ready.eq(self.labels.tready)]
            m.d.comb += assign(self.questions.payload, words=asked.words, end=1, last=1)
            beat = out.o.payload
            m.d.comb += assign(self.labels, tvalid=out.o.valid, tdata=beat.words, tlast=beat.last)
            m.d.comb += self.labels.tkeep.eq(keep_of(beat.present))
        with m.Else():
            m.d.comb += [self.rows.ready.eq(self.questions.ready), self.torn.eq(self.asked_torn)]
            m.d.comb += assign(self.questions, valid=self.rows.valid, payload=row)
            m.d.comb += assign(
                self.labels, **{name: getattr(self.answers, name) for name in ("tvalid", "tdata", "tlast")}
            )
            m.d.comb += self.answers.tready.eq(self.labels.tready)
        with m.If(self.questions.ready):
            m.d.sync += offering.eq(0)
        with m.If(self.answers.tvalid):
            m.d.sync += label.eq(self.answers.tdata)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += taking.eq(self.bundled)
                m.next = "Pass on"
                with m.If(self.bundled):
                    m.next = "Look up"
            with call(m, "Pass on", self.ask):
                m.next = "Done"
            with m.State("Look up"):
                m.d.sync += lane.eq(lowest(pending))
                with m.If(looked.o.valid & pending.any()):
                    m.next = "Choose"
                with m.Elif(out.o.valid & out.o.ready & out.o.payload.last):
                    m.next = "Done"
            with m.State("Choose"):
                m.d.sync += asked.eq(select(list(lane), [each.as_value() for each in item.points]))
                m.d.sync += [asking.eq(1), offering.eq(1)]
                m.next = "Ask"
            with call(m, "Ask", self.ask):
                codes.write(asked.cell, label, when=certain & (label < _ASK))
                m.next = "Learn"
            with after(m, "Learn", 1):
                m.d.sync += [answered.eq(answered | lane), asking.eq(0)]
                for chosen, answer in zip(lane, answers, strict=True):
                    with m.If(chosen):
                        m.d.sync += answer.eq(label)
                m.next = "Look up"
            finish(m, self.job)
        return m

    def _draw(self, m: Module, codes: RAM) -> None:
        """Survey the cells a batch at a time, up to the end of the last bin's row."""
        first, found, batch = self.area.first, self.found, self._shapes.capacity.batch
        with m.If(found.valid):
            known = ~found.missed & (found.label < _ASK)
            codes.write(first | found.slot, Mux(found.outlier, _OUTLIER, Mux(known, found.label, _ASK)))
        following, more = register(len(first) + batch.bit_length(), "following"), Signal()
        m.d.sync += [following.eq(first + batch), more.eq(following[len(self.last_bin) :] <= self.last_bin)]
        with m.FSM():
            with m.State("Idle"), m.If(self.draw.go):
                m.d.sync += [first.eq(0), self.area.active.eq(1)]
                m.next = "Survey"
            with call(m, "Survey", self.survey):
                m.d.sync += [first.eq(following), self.area.active.eq(more)]
                m.next = "Done"
                with m.If(more):
                    m.next = "Survey"
            finish(m, self.draw)

    def _certainty(self, m: Module, forget: Any) -> Any:
        """Whether the distances that were `measured`, one to each cluster, settle the whole cell."""
        capacity, bits = self._shapes.capacity, self._shapes.distance
        p = Pipeline(m, "measured", self.measured.valid)
        p.step(distance=self.measured.distance)
        nearest, second = register(bits, "nearest"), register(bits, "second")
        p.step(beats_nearest=p.distance < nearest, beats_second=p.distance < second)
        with m.If(forget):
            m.d.sync += Cat(nearest, second).eq(-1)
        with m.Elif(p.valid & p.beats_second):
            m.d.sync += second.eq(Mux(p.beats_nearest, nearest, p.distance))
            m.d.sync += nearest.eq(Mux(p.beats_nearest, p.distance, nearest))
        margins = _margins(capacity.input_bits, capacity.resolution)
        q = Pipeline(m, "bound", Const(1))
        q.step(margin=Value.cast(Array(margins)[self.last_bin]), scaled=nearest + (nearest >> 1) + 1)
        q.step(bound=q.margin + q.scaled)
        q.step(certain=second > q.bound)
        return q.certain
