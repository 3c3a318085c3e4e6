"""Finds the two sides of every link of the chain, and scores the link."""

from collections.abc import Callable
from typing import Any

from amaranth import Array, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.hidualm import cut as rules
from ...reference.hidualm.spacing import CODE_STEP
from ...reference.logarithm import LOG_FRACTION_BITS, OCTAVE
from ..arithmetic import Divider, logarithm, times
from ..block import Block, Job, Notice, after, assign, call, finish, job, notice, register
from ..pipeline import Pipeline
from ..ram import RAM
from .shapes import Shapes


def _lesser(one: Value, other: Value | int) -> Value:
    return Mux(one < other, one, other)


def _greater(one: Value, other: Value | int) -> Value:
    return Mux(one < other, other, one)


class Scorer(Block):
    """Takes the chain's links, and gives each link's score once a wider gap has closed its right side.

    Places along the chain are `offset`s: the number of points before them. A link is *open* until a
    gap at least as wide follows it. The open links wait on a stack, whose `top` is in a register.
    Its left side starts at the link `below` it, and its right side ends with the chain so far. Each link
    keeps the looseness of all points before it, so a side's is a difference. The model is `reference.hidualm.cut`.
    """

    job: Job  # one chain
    dimensions: Signal  # the features, up to `MOST_DIMENSIONS`
    total: Signal  # the points of the whole chain
    links: stream.Interface  # the chain
    seen: Notice  # each link as it arrives: its position, its cluster and its offset
    o: stream.Interface  # each link but the first as it closes: its position, sides, score and summed contrast
    length: Signal  # the clusters so far
    points: Signal  # their points
    looseness: Signal  # the sum of those points' looseness

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self.sides = data.StructLayout({"first": shapes.count, "stop": shapes.count, "clear": 1})
        self._log_bits = (shapes.distance * OCTAVE - 1).bit_length()  # of a gap's logarithm, and of a looseness
        size_bits = shapes.capacity.points.bit_length() + rules.SIZE_SHIFT
        octaves = rules.WEIGHT * (size_bits + self._log_bits) + rules.GAP_WEIGHT * shapes.distance
        scored = {"position": shapes.index, "sides": self.sides, "score": range(octaves * OCTAVE)}
        super().__init__(
            {
                "job": In(job()),
                "dimensions": In(shapes.dimensions),
                "total": In(shapes.count),
                "links": In(shapes.links),
                "seen": Out(notice(position=shapes.index, cluster=shapes.index, offset=shapes.index)),
                "o": Out(stream.Signature(data.StructLayout(scored | {"contrast": signed(self._log_bits + 2)}))),
                "length": Out(shapes.count),
                "points": Out(shapes.count),
                "looseness": Out(shapes.looseness),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes = self._shapes
        # The links whose right side is still open, widest at the bottom. Position 0 is the floor.
        open_link = data.StructLayout(
            {"position": shapes.index, "gap": shapes.distance, "offset": shapes.index, "looseness": shapes.looseness}
        )
        stack = RAM(m, "stack", open_link, shapes.capacity.points)
        height, top = register(shapes.index, "height"), register(open_link, "top")
        below = stack.watch(height)
        link, ended = register(shapes.link, "link"), Signal()
        checks = Pipeline(m, "checks", Const(1))
        checks.step(closes=(top.position != 0) & (ended | (top.gap <= link.gap)))
        m.d.comb += assign(self.seen, position=self.length, cluster=link.cluster, offset=self.points)
        m.d.comb += self.o.payload.position.eq(top.position)
        m.d.comb += assign(self.o.payload.sides, first=below.offset, stop=self.points)

        # The [left, right] sides of `top`. The divider takes them in turn, to the `means` of their looseness.
        sides = Pipeline(m, "sides", Const(1))
        sides.step(
            sizes=[(top.offset - below.offset)[: len(self.points)], (self.points - top.offset)[: len(self.points)]],
            sums=[top.looseness - below.looseness, self.looseness - top.looseness],
        )
        m.submodules.divider = divider = Divider(len(self.looseness) + CODE_STEP.bit_length() - 1, len(self.points))
        means, scoring = [register(self._log_bits, f"{side}_mean") for side in ("left", "right")], Signal()
        self._score(m, Pipeline(m, "score", scoring), top.gap, sides.sizes, means)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [*assign(self, length=0, points=0, looseness=0), height.eq(0), top.eq(0), ended.eq(0)]
                m.next = "Take"
            with m.State("Take"):
                m.d.comb += self.links.ready.eq(1)
                with m.If(self.links.valid):
                    m.d.sync += link.eq(self.links.payload)
                    m.next = "Compare"
            with after(m, "Compare", checks.latency):
                with m.If(checks.closes):
                    m.d.sync += height.eq(height - 1)
                    m.next = "Fetch"
                with m.Elif(ended):
                    m.next = "Done"
                with m.Else():
                    m.next = "Open"
            with after(m, "Fetch", RAM.READ_LATENCY + sides.latency):
                m.next = "Left"
            for side, (state, following) in enumerate((("Left", "Right"), ("Right", "Score"))):
                with call(
                    m, state, divider.job, dividend=times(sides.sums[side], CODE_STEP), divisor=sides.sizes[side]
                ):
                    m.d.sync += means[side].eq(divider.quotient)
                    m.next = following
            with m.State("Score"):
                m.d.comb += scoring.eq(1)
                m.next = "Close"
            with m.State("Close"), m.If(self.o.valid & self.o.ready):
                m.d.sync += top.eq(below)
                m.next = "Compare"
            with m.State("Open"):
                m.d.comb += self.seen.valid.eq(1)
                stack.write(height, top)
                m.d.sync += assign(
                    top, position=self.length, gap=link.gap, offset=self.points, looseness=self.looseness
                )
                m.d.sync += [height.eq(height + (self.length != 0)), ended.eq(link.last)]
                m.d.sync += assign(self, length=self.length + 1, points=self.points + link.size)
                m.d.sync += self.looseness.eq(self.looseness + link.looseness)
                m.next = "Take"
                with m.If(link.last):
                    m.next = "Compare"
            finish(m, self.job)
        return m

    def _score(self, m: Module, p: Pipeline, gap: Value, sizes: list[Value], means: list[Value]) -> None:
        """Make `p` the scoring, which ends in `o`. It takes one link at a time, so its inputs hold still."""
        result, share = self.o.payload, self.total.shift_right(rules.STRAY_SHIFT)
        strays = register(range(rules.MOST_STRAYS + 1), "strays")
        m.d.sync += strays.eq(_lesser(_greater(share, rules.FEWEST_STRAYS), rules.MOST_STRAYS))
        logarithm(p, "gap_log", gap, LOG_FRACTION_BITS)
        p.step(contrasts=[p.gap_log - mean for mean in means], smaller=_lesser(*sizes))
        p.step(lesser=_lesser(*p.contrasts), contrast=sum(p.contrasts))
        p.step(
            clear=[
                p.smaller >= rules.CLEAR_POINTS,
                p.lesser >= self._limit(m, rules.clear_side),
                p.contrast >= self._limit(m, rules.clear_sum),
            ],
            trimmed=(p.smaller - strays).shift_left(rules.SIZE_SHIFT),
            lesser=_greater(p.lesser, rules.LEAST_CONTRAST)[: self._log_bits],
        )
        clear = p.clear[0] & p.clear[1] & p.clear[2]
        p.step(clear=clear, least=Mux(clear, p.smaller.shift_left(rules.CLEAR_SHIFT), p.smaller))
        p.step(size=_greater(p.trimmed, p.least)[: len(p.smaller) + rules.SIZE_SHIFT])
        logarithm(p, "size_log", p.size, LOG_FRACTION_BITS)
        logarithm(p, "contrast_log", p.lesser, LOG_FRACTION_BITS)
        p.step(terms=p.size_log + p.contrast_log, gap_part=times(p.gap_log, rules.GAP_WEIGHT))
        with m.If(p.valid):
            m.d.sync += self.o.valid.eq(1)
        with m.Elif(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        p.step(score=times(p.terms, rules.WEIGHT) + p.gap_part)
        m.d.comb += [*assign(result, score=p.score, contrast=p.contrast), result.sides.clear.eq(p.clear)]

    def _limit(self, m: Module, rule: Callable[[int], int]) -> Value:
        """A rule's value for the job's dimensions, from a table."""
        values = [rule(max(dimensions, 1)) for dimensions in self._shapes.dimensions]
        limit = register(range(max(values) + 1), rule.__name__)
        m.d.sync += limit.eq(Array(values)[self.dimensions])
        return limit
