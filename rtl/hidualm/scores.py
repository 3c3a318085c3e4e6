"""Finds the two sides of every link of the chain, and scores the link."""

from typing import Any

from amaranth import Const, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.hidualm.cut import GAP_WEIGHT, SIZE_WEIGHT, STRAY_POINTS, TERM_SHIFT
from ...reference.logarithm import LOG_FRACTION_BITS, OCTAVE
from ..arithmetic import logarithm, times
from ..block import Block, Job, Notice, after, assign, finish, job, notice, register
from ..pipeline import Pipeline
from ..ram import RAM
from .shapes import Shapes


def _log_limit(bits: int) -> int:
    """Above the logarithm of any term of this width."""
    return (bits + TERM_SHIFT) * OCTAVE


class Scorer(Block):
    """Takes the chain's links, and gives each link's score once a wider gap has closed its right side.

    Places along the chain are `offset`s: the number of points before them. A link is *open* until a
    gap at least as wide follows it. The open links wait on a stack, whose `top` is in a register.
    """

    job: Job  # one chain
    links: stream.Interface  # the chain
    seen: Notice  # each link as it arrives: its position, its cluster and its offset
    o: stream.Interface  # each link but the first as it closes: its position, sides and score
    length: Signal  # the clusters so far
    points: Signal  # their points

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self.sides = data.StructLayout({"first": shapes.count, "stop": shapes.count})
        scored = {"position": shapes.index, "sides": self.sides, "gap_log": range(_log_limit(shapes.distance))}
        size_bits = shapes.capacity.points.bit_length()
        scored["score"] = range(SIZE_WEIGHT * _log_limit(size_bits) + GAP_WEIGHT * _log_limit(shapes.distance))
        super().__init__(
            {
                "job": In(job()),
                "links": In(shapes.links),
                "seen": Out(notice(position=shapes.index, cluster=shapes.index, offset=shapes.index)),
                "o": Out(stream.Signature(data.StructLayout(scored))),
                "length": Out(shapes.count),
                "points": Out(shapes.count),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes = self._shapes
        # The links whose right side is still open, widest at the bottom. Position 0 is the floor.
        open_link = data.StructLayout(
            {"position": shapes.index, "gap": shapes.distance, "offset": shapes.index, "first": shapes.index}
        )
        stack = RAM(m, "stack", open_link, shapes.capacity.points)
        height, top = register(shapes.index, "height"), register(open_link, "top")
        below = stack.watch(height)
        link, ended = register(shapes.link, "link"), Signal()
        checks = Pipeline(m, "checks", Const(1))
        checks.step(closes=(top.position != 0) & (ended | (top.gap <= link.gap)))
        m.d.comb += assign(self.seen, position=self.length, cluster=link.cluster, offset=self.points)

        scoring = Signal()
        self._score(m, scoring, top)
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [self.length.eq(0), self.points.eq(0), height.eq(0), top.eq(0), ended.eq(0)]
                m.next = "Take"
            with m.State("Take"):
                m.d.comb += self.links.ready.eq(1)
                with m.If(self.links.valid):
                    m.d.sync += link.eq(self.links.payload)
                    m.next = "Compare"
            with after(m, "Compare", checks.latency):
                with m.If(checks.closes):
                    m.d.comb += scoring.eq(1)
                    m.d.sync += height.eq(height - 1)
                    m.next = "Close"
                with m.Elif(ended):
                    m.next = "Done"
                with m.Else():
                    m.next = "Open"
            with m.State("Close"), m.If(self.o.valid & self.o.ready):
                m.d.sync += top.eq(below)
                m.next = "Compare"
            with m.State("Open"):
                m.d.comb += self.seen.valid.eq(1)
                stack.write(height, top)
                m.d.sync += assign(top, position=self.length, gap=link.gap, offset=self.points, first=top.offset)
                m.d.sync += [height.eq(height + (self.length != 0)), ended.eq(link.last)]
                m.d.sync += [self.length.eq(self.length + 1), self.points.eq(self.points + link.size)]
                m.next = "Take"
                with m.If(link.last):
                    m.next = "Compare"
            finish(m, self.job)
        return m

    def _score(self, m: Module, scoring: Signal, top: data.View) -> None:
        """One link at a time, so `top` holds still."""
        result, width = self.o.payload, len(self.points)
        p = Pipeline(m, "score", scoring)
        p.step(left=(top.offset - top.first)[:width], right=(self.points - top.offset)[:width])
        p.step(smaller=Mux(p.left < p.right, p.left, p.right))
        p.step(size=Mux(p.smaller > STRAY_POINTS, (p.smaller - STRAY_POINTS)[:width].shift_left(TERM_SHIFT), 1))
        logarithm(p, "size_log", p.size, LOG_FRACTION_BITS)
        logarithm(p, "gap_log", top.gap.shift_left(TERM_SHIFT), LOG_FRACTION_BITS)
        p.step(gap_part=times(p.gap_log, GAP_WEIGHT))
        m.d.comb += [result.position.eq(top.position), *assign(result.sides, first=top.first, stop=self.points)]
        score, gap_log = register(result.score.shape(), "score"), register(result.gap_log.shape(), "gap_log")
        m.d.comb += assign(result, score=score, gap_log=gap_log)
        with m.If(p.valid):
            m.d.sync += [
                self.o.valid.eq(1),
                score.eq(times(p.size_log, SIZE_WEIGHT) + p.gap_part),
                gap_log.eq(p.gap_log),
            ]
        with m.Elif(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
