"""Finds the two sides of every link of the chain, and scores the link."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.hidualm import cut as rules
from ...reference.hidualm.spacing import CODE_STEP
from ...reference.logarithm import LOG_FRACTION_BITS, OCTAVE
from ..arithmetic import Divider, greater, lesser, logarithm, times
from ..block import Block, Job, Notice, after, assign, call, finish, job, notice, register
from ..pipeline import Pipeline
from ..ram import RAM
from .shapes import Shapes


def _in_steps(looseness: Value) -> Value:
    """In whole steps of a spacing's code."""
    return looseness.shift_right(CODE_STEP.bit_length() - 1)


def limit_of(m: Module, rule: Callable[[int], int], dimensions: Value) -> Value:
    """A rule's value for the job's dimensions, from a table. It follows them by a clock."""
    values = [rule(min(max(count, 1), rules.MOST_DIMENSIONS)) for count in range(2 ** len(dimensions))]
    limit = register(range(max(values) + 1), rule.__name__)
    m.d.sync += limit.eq(Array(values)[dimensions])
    return limit


class Scorer(Block):
    """Takes the chain's links, and gives each link's score once a wider gap has closed its right side.

    Places along the chain are `offset`s: the number of points before them. A link is *open* until a
    gap at least as wide follows it. The open links wait on a stack, whose `top` is in a register.
    Its left side starts at the link `below` it, and its right side ends with the chain so far. Each link
    keeps the looseness of all points before it, so a side's is a difference. The model is `reference.hidualm.cut`.
    """

    job: Job  # one chain
    dimensions: Signal  # the features, up to `MOST_DIMENSIONS`
    automatic: Signal  # the number of clusters is not given
    total_points: Signal  # of the whole chain
    total_looseness: Signal  # the sum of theirs
    links: stream.Interface  # the chain
    seen: Notice  # each link as it arrives: its position, its cluster, its offset and the cluster's mean looseness
    o: stream.Interface  # each link but the first as it closes: position, sides, score, summed contrast and log size
    length: Signal  # the clusters so far
    typical: Signal  # the mean looseness of all points, once a link is taken

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, mean = shapes, shapes.spacing_code
        self.sides = data.StructLayout(
            {"first": shapes.count, "stop": shapes.count, "left_mean": mean, "right_mean": mean, "clear": 1}
        )
        self._log_bits = (shapes.distance * OCTAVE - 1).bit_length()  # of a gap's logarithm, and of a looseness
        size_bits = shapes.capacity.points.bit_length() + rules.SIZE_SHIFT
        octaves = rules.WEIGHT * (size_bits + self._log_bits) + rules.GAP_WEIGHT * shapes.distance
        scored = {"position": shapes.index, "sides": self.sides, "score": range(octaves * OCTAVE)}
        scored |= {"contrast": signed(self._log_bits + 2), "size_log": range(size_bits * OCTAVE)}
        super().__init__(
            {
                "job": In(job()),
                "dimensions": In(shapes.dimensions),
                "automatic": In(1),
                "total_points": In(shapes.count),
                "total_looseness": In(shapes.looseness),
                "links": In(shapes.links),
                "seen": Out(notice(position=shapes.index, cluster=shapes.index, offset=shapes.index, mean=mean)),
                "o": Out(stream.Signature(data.StructLayout(scored))),
                "length": Out(shapes.count),
                "typical": Out(self._log_bits),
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
        points, looseness = register(shapes.count, "points"), register(shapes.looseness, "looseness")  # so far
        checks = Pipeline(m, "checks", Const(1))
        checks.step(closes=(top.position != 0) & (ended | (top.gap <= link.gap)))
        m.d.comb += assign(self.seen, position=self.length, cluster=link.cluster, offset=points)
        m.d.comb += self.o.payload.position.eq(top.position)
        m.d.comb += assign(self.o.payload.sides, first=below.offset, stop=points)

        # The [left, right] sides of `top`. The divider takes them in turn, to the `means` of their looseness.
        sides = Pipeline(m, "sides", Const(1))
        sides.step(
            sizes=[(top.offset - below.offset)[: len(points)], (points - top.offset)[: len(points)]],
            sums=[top.looseness - below.looseness, looseness - top.looseness],
        )
        m.submodules.divider = divider = Divider(
            len(looseness) + CODE_STEP.bit_length() - 1, len(points), self._log_bits
        )
        means, scoring = [register(self._log_bits, f"{side}_mean") for side in ("left", "right")], Signal()
        self._score(m, Pipeline(m, "score", scoring), top.gap, sides.sizes, means)
        m.d.comb += assign(self.o.payload.sides, left_mean=_in_steps(means[0]), right_mean=_in_steps(means[1]))

        def averaging(state: str, total: Value, count: Value) -> AbstractContextManager[None]:
            return call(m, state, divider.job, dividend=times(total, CODE_STEP), divisor=count)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [self.length.eq(0), points.eq(0), looseness.eq(0)]
                m.d.sync += [height.eq(0), top.eq(0), ended.eq(0)]
                m.next = "Typical"
            with averaging("Typical", self.total_looseness, self.total_points):
                m.d.sync += self.typical.eq(divider.quotient)
                m.next = "Take"
            with m.State("Take"):
                m.d.comb += self.links.ready.eq(1)
                with m.If(self.links.valid):
                    m.d.sync += link.eq(self.links.payload)
                    m.next = "Own"
            with averaging("Own", link.looseness, link.size):
                m.d.sync += self.seen.mean.eq(_in_steps(divider.quotient))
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
                with averaging(state, sides.sums[side], sides.sizes[side]):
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
                m.d.sync += assign(top, position=self.length, gap=link.gap, offset=points, looseness=looseness)
                m.d.sync += [height.eq(height + (self.length != 0)), ended.eq(link.last)]
                m.d.sync += [self.length.eq(self.length + 1), points.eq(points + link.size)]
                m.d.sync += looseness.eq(looseness + link.looseness)
                m.next = "Take"
                with m.If(link.last):
                    m.next = "Compare"
            finish(m, self.job)
        return m

    def _score(self, m: Module, p: Pipeline, gap: Value, sizes: list[Value], means: list[Value]) -> None:
        """Make `p` the scoring, which ends in `o`. It takes one link at a time, so its inputs hold still."""
        result, share = self.o.payload, self.total_points.shift_right(rules.STRAY_SHIFT)
        strays = register(range(rules.MOST_STRAYS + 1), "strays")
        m.d.sync += strays.eq(lesser(greater(share, rules.FEWEST_STRAYS), rules.MOST_STRAYS))
        clear_side, clear_sum, far_gap, automatic_allowance = (
            limit_of(m, rule, self.dimensions)
            for rule in (rules.clear_side, rules.clear_sum, rules.far_gap, rules.automatic_allowance)
        )
        logarithm(p, "gap_log", gap, LOG_FRACTION_BITS)
        p.step(contrasts=[p.gap_log - mean for mean in means], above=p.gap_log - self.typical, smaller=lesser(*sizes))
        slight = [size.shift_left(rules.MINOR_SHIFT) < self.total_points for size in sizes]
        p.step(lesser=lesser(*p.contrasts), contrast=sum(p.contrasts), far=p.above >= far_gap, slight=slight)
        p.step(
            clear=[p.smaller >= rules.CLEAR_POINTS, p.lesser >= clear_side, p.contrast >= clear_sum],
            minor=Cat(p.slight).all() & ~p.far & ~self.automatic,
            trimmed=(p.smaller - strays).shift_left(rules.SIZE_SHIFT),
            lesser=greater(p.lesser, rules.LEAST_CONTRAST)[: self._log_bits],
            allowance=Mux(self.automatic, automatic_allowance, Mux(p.far, rules.FAR_ALLOWANCE, rules.NEAR_ALLOWANCE)),
        )
        p.step(
            clear=Cat(p.clear).all(),
            size=greater(p.trimmed, p.smaller)[: len(p.smaller) + rules.SIZE_SHIFT],
            widest=p.lesser + p.allowance,
        )
        p.step(widest=p.widest + self.typical)
        p.step(gap_log=lesser(p.gap_log, p.widest)[: len(p.gap_log)])
        logarithm(p, "size_log", p.size, LOG_FRACTION_BITS)
        logarithm(p, "contrast_log", p.lesser, LOG_FRACTION_BITS)
        p.step(terms=p.size_log + p.contrast_log)
        p.step(terms=(p.terms - Mux(p.minor, OCTAVE, 0))[: len(p.terms)], gap_part=times(p.gap_log, rules.GAP_WEIGHT))
        with m.If(p.valid):
            m.d.sync += self.o.valid.eq(1)
        with m.Elif(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        p.step(score=times(p.terms, rules.WEIGHT) + p.gap_part)
        m.d.comb += assign(result, score=p.score, contrast=p.contrast, size_log=p.size_log)
        m.d.comb += result.sides.clear.eq(p.clear)
