"""The store, which keeps a sample of the fit frame, and each point's residual."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...reference.alm.plane import ROW_BITS
from ..arithmetic import bit_length
from ..block import Block, Fields, Job, Notice, assign, finish, job, notice, register, select
from ..pipeline import Pipeline, Scan, Skid
from ..ram import RAM
from ..sampler import Picker
from .shapes import Shapes


class Store(Block):
    """Takes a fit frame at a point per clock, and gives the stored points again and again.

    The model is `reference.alm.passes`: `picked_rows` for the sample, and `rows_of` for `shift`.
    """

    settings: Fields  # the core's registers
    load: Job  # one frame
    rows: stream.Interface  # that frame
    open: Signal  # ready for its first row, and until its last
    stored: Signal  # how many points it left

    replay: Job  # done once every stored point has left by `samples`
    samples: stream.Interface

    rewind: Signal  # high for a clock: the next output is the first point's
    outputs: Notice  # a `word` for each stored point in turn. Its target less that word becomes its residual
    compared: Signal  # all have come since `rewind`, and the next two ports are valid
    target_sum: Signal  # of all stored points
    shift: Signal  # a plane holds every residual if its rows are 2^shift words high

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "settings": In(shapes.settings),
                "load": In(job()),
                "rows": In(shapes.rows),
                "open": Out(1),
                "stored": Out(shapes.count),
                "replay": In(job()),
                "samples": Out(stream.Signature(shapes.sample)),
                "rewind": In(1),
                "outputs": In(notice(word=shapes.layout.output_bits)),
                "compared": Out(1),
                "target_sum": Out(shapes.target_sum),
                "shift": Out(shapes.shift),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sample, points = self._shapes.sample, self._shapes.capacity.points
        words = RAM(m, "words", sample["words"].width, points)
        targets = RAM(m, "targets", len(self.outputs.word), points)
        residuals = RAM(m, "residuals", sample["residual"].shape, points)
        self._load(m, words, targets)
        self._replay(m, words, residuals)
        self._compare(m, targets, residuals)
        return m

    def _load(self, m: Module, words: RAM, targets: RAM) -> None:
        resting = Signal(init=1)  # between frames
        m.d.sync += resting.eq(~self.load.go | self.load.done)
        picker = Picker(self._shapes.capacity.points)
        m.submodules.picker = ResetInserter(resting)(picker)
        m.d.comb += assign(picker, slots=self.settings.store_points, seed=self.settings.seed)

        # Once the picker has begun, it always has a pick on offer.
        row, pick, number = self.rows.payload, picker.o.payload, Signal.like(picker.o.payload.row)
        taken, picked = self.rows.valid & self.open, pick.row == number
        m.d.comb += [self.rows.ready.eq(self.open), picker.o.ready.eq(taken & picked)]
        with m.If(resting):
            m.d.sync += number.eq(0)
        with m.Elif(taken):
            m.d.sync += number.eq(number + 1)

        p = Pipeline(m, "point", taken, words=row.words, slot=pick.slot, opening=pick.opening)
        p.ungate()
        p.step(kept=picked & ~pick.void)
        p.keep(p.kept)
        p.step(target=select([self.settings.features == place for place in range(1, len(p.words))], list(p.words)[1:]))
        *inputs, _ = p.words
        words.write_directly(p.slot, Cat(inputs), p.valid)
        targets.write(p.slot, Mux(p.target[len(self.outputs.word) :].any(), -1, p.target), p.valid)
        with m.If(p.valid & p.opening):
            m.d.sync += self.stored.eq(self.stored + 1)

        with m.FSM(name="load"):
            with m.State("Idle"), m.If(self.load.go & picker.o.valid & ~resting):
                m.d.sync += [self.open.eq(1), self.stored.eq(0)]
                m.next = "Load"
            with m.State("Load"), m.If(taken & row.last):
                m.d.sync += self.open.eq(0)
                m.next = "Drain"
            with m.State("Drain"), m.If(~p.busy):
                m.next = "Done"
            finish(m, self.load)

    def _replay(self, m: Module, words: RAM, residuals: RAM) -> None:
        m.submodules.scan = scan = Scan(self._shapes.capacity.points)
        m.submodules.samples = samples = Skid(self._shapes.sample)
        wiring.connect(m, samples.o, wiring.flipped(self.samples))
        m.d.comb += [*assign(scan.job, go=self.replay.go, count=self.stored), self.replay.done.eq(scan.job.done)]
        p = scan.pipeline(m, "replay", samples.i.ready)
        p.fetch(words=(words.port(), p.index), residual=(residuals.port(), p.index))
        m.d.comb += [samples.i.valid.eq(p.valid), scan.draining.eq(p.busy | samples.o.valid)]
        m.d.comb += assign(samples.i.payload, words=p.words, residual=p.residual, last=p.last)

    def _compare(self, m: Module, targets: RAM, residuals: RAM) -> None:
        point = register(self._shapes.count, "compared_point")
        magnitudes = register(len(self.outputs.word), "magnitudes")  # their OR, which is as long as the largest
        p = Pipeline(m, "compare", self.outputs.valid, word=self.outputs.word, point=point)
        p.ungate()
        with m.If(p.valid):
            m.d.sync += point.eq(point + 1)
        p.step()
        p.fetch(target=(targets.port(), p.point))
        p.step(residual=p.target - p.word, negated=p.word - p.target)
        residuals.write_directly(p.point, p.residual, p.valid)
        with m.If(self.rewind):
            m.d.sync += [point.eq(0), magnitudes.eq(0), self.target_sum.eq(0)]
        with m.Elif(p.valid):
            m.d.sync += magnitudes.eq(magnitudes | Mux(p.residual < 0, p.negated, p.residual))
            m.d.sync += self.target_sum.eq(self.target_sum + p.target)
        m.d.sync += self.shift.eq(bit_length(magnitudes[ROW_BITS - 1 :]))
        m.d.sync += self.compared.eq((point == self.stored) & ~p.busy & ~self.rewind)
