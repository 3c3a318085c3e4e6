"""The centre and the spread of a run of words, from one pass over them."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..arithmetic import Divider, multiply
from ..block import Block, Job, Notice, after, assign, call, finish, job, notice, register
from ..pipeline import Pipeline


def spread_bits(word_bits: int, most_words: int) -> int:
    return (most_words * (2**word_bits - 1) ** 2).bit_length()


class Moments(Block):
    """Sums words and their squares as they come, in several `lanes` at once. Each job gives the next lane's results.

    With n words, their sum S and the sum Q of their squares, the centre is c = ⌊(2S + n) / 2n⌋, and the
    spread is Σ(word − c)² = Q − c · (2S − n · c).
    """

    clear: Signal  # empties the sums, and goes back to the first lane
    words: Notice  # a `group` per clock, after `clear` and before the jobs
    job: Job  # with `size`, the number of those groups
    centre: Signal  # the mean, rounded half up. It and the next two hold until the next job
    pivot: Signal  # the mean, rounded down
    spread: Signal  # the sum of the squared distances from the centre

    def __init__(self, word_bits: int, most_words: int, lanes: int) -> None:
        self._most_words = most_words
        super().__init__(
            {
                "clear": In(1),
                "words": In(notice(group=data.ArrayLayout(word_bits, lanes))),
                "job": In(job(size=range(most_words + 1))),
                "centre": Out(word_bits),
                "pivot": Out(word_bits),
                "spread": Out(spread_bits(word_bits, most_words)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout = data.StructLayout({"total": range(self._most_words << len(self.centre)), "squares": len(self.spread)})
        lanes = [register(layout, f"lane{number}") for number in range(len(self.words.group))]
        total, squares = lanes[0].total, lanes[0].squares
        sums = Pipeline(m, "sum", self.words.valid)
        sums.step_beside_block(words=list(self.words.group))
        sums.step_beside_block(squares=[word * word for word in sums.words])
        sums.step()
        with m.If(sums.valid):
            for lane, word, square in zip(lanes, sums.words, sums.squares, strict=True):
                m.d.sync += assign(lane, total=lane.total + word, squares=lane.squares + square)

        # The quotient of 2S by n is the mean with one fraction bit, which gives both roundings.
        size = register(len(self.job.size), "size")
        m.submodules.divider = divider = Divider(len(total) + 1, len(size), len(self.centre) + 1)
        m.d.sync += size.eq(self.job.size)
        p = Pipeline(m, "spread", divider.job.done)
        p.step(pivot=divider.quotient[1:], centre=((divider.quotient + 1) >> 1)[: len(self.centre)])
        multiply(p, rounded_total=(p.centre, size))
        p.step(rest=(2 * total - p.rounded_total)[: len(total) + 1])
        multiply(p, correction=(p.centre, p.rest))
        p.step(spread=squares - p.correction)
        m.d.comb += assign(self, centre=p.centre, pivot=p.pivot, spread=p.spread)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.next = "Drain"
            with after(m, "Drain", sums.latency):
                m.next = "Divide"
            with call(m, "Divide", divider.job, dividend=Cat(0, total), divisor=size):
                m.next = "Spread"
            with m.State("Spread"), m.If(p.valid):
                m.d.sync += Cat(lanes).eq(Cat(lanes[1:]))
                m.next = "Done"
            finish(m, self.job)
        with m.If(self.clear):
            m.d.sync += Cat(lanes).eq(0)
        return m
