"""Cuts the chain of clusters, and writes the clusters' fates."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...reference.hidualm.cut import MOST_DIMENSIONS, fringe_steps
from ..arithmetic import lesser
from ..block import Block, Fields, Job, after, assign, call, finish, job, register
from ..pipeline import Pipeline
from ..ram import RAM, MemoryPort
from .ranker import Ranker
from .scores import Scorer, limit_of
from .shapes import Shapes


class Cut(Block):
    """Takes one chain per job. The model is `reference.hidualm.cut`.

    With `by_distance`, it cuts at every gap above D. Otherwise it cuts the best links, and the clear
    ones too if it is to find their number. It fuses one kernel between each two cuts; every other cluster keeps a
    name of its own.

    A `position` counts clusters along the chain, and an `offset` counts their points. The link at
    a position joins that cluster to those before it. Its `sides` run from the offset `first` to
    the offset `stop`: as far as the next wider gap, either way. A kernel is one side, without the clusters
    that are much looser than that side's mean. The sides of a clear link stay whole, as if their mean were the highest.
    """

    job: Job  # one chain, `by_distance` or by scores
    settings: Fields  # the core's registers
    points: Signal  # of the whole chain; not needed `by_distance`
    looseness: Signal  # the sum of theirs; likewise
    links: stream.Interface  # the chain
    fates: MemoryPort  # writes the fate of every cluster, in the chain's order

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job(by_distance=1)),
                "settings": In(shapes.settings),
                "points": In(shapes.count),
                "looseness": In(shapes.looseness),
                "links": In(shapes.links),
                "fates": Out(shapes.fate_writes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, points = self._shapes, self._shapes.capacity.points
        m.submodules.scorer = scorer = Scorer(shapes)
        m.submodules.ranker = ranker = Ranker(shapes, scorer.o.payload.shape(), scorer.typical.shape())
        wiring.connect(m, wiring.flipped(self.settings), ranker.settings)
        wiring.connect(m, scorer.o, ranker.i)
        features, dimensions = self.settings.features, register(shapes.dimensions, "dimensions")
        m.d.sync += dimensions.eq(lesser(features, MOST_DIMENSIONS))
        m.d.comb += assign(scorer, dimensions=dimensions, automatic=self.settings.automatic)
        m.d.comb += assign(scorer, total_points=self.points, total_looseness=self.looseness)
        m.d.comb += assign(ranker, dimensions=dimensions, typical=scorer.typical)
        m.d.comb += assign(scorer.links, valid=self.links.valid, payload=self.links.payload)
        m.d.comb += self.links.ready.eq(scorer.links.ready)

        # What is known of each position. A link that is never ranked keeps the highest rank, and so is not cut.
        known = data.StructLayout({"cluster": shapes.index, "offset": shapes.index, "mean": shapes.spacing_code})
        members = RAM(m, "members", known, points)
        sides, ranks = RAM(m, "sides", scorer.sides, points), RAM(m, "ranks", shapes.index, points)
        seen = scorer.seen
        with m.If(seen.valid):
            members.write_fields(seen.position, cluster=seen.cluster, offset=seen.offset, mean=seen.mean)
            ranks.write(seen.position, -1)
        with m.Elif(ranker.ranked.valid):
            ranks.write(ranker.ranked.position, ranker.ranked.rank)
        with m.If(scorer.o.valid):
            sides.write(scorer.o.payload.position, scorer.o.payload.sides)

        position, left, right = (register(shapes.count, name) for name in ("position", "left", "right"))
        member, side, rank = members.watch(position), sides.watch(position), ranks.watch(position)
        # The run of points after each of the two cuts, and the one that holds the kernel. A `first` of 0 is no limit.
        run = data.StructLayout({"first": shapes.count, "stop": shapes.count, "mean": shapes.spacing_code})
        after_left, after_right, kernel = (register(run, name) for name in ("after_left", "after_right", "kernel"))
        name, loosest = register(shapes.index, "name"), register(len(kernel.mean) + 1, "loosest")
        m.d.sync += loosest.eq(kernel.mean + limit_of(m, fringe_steps, dimensions))
        near, named, final = Signal(), Signal(), Signal()
        checks = Pipeline(m, "checks", Const(1))
        checks.step(
            at_end=position == scorer.length,
            is_cut=(rank < ranker.cuts) | (self.settings.automatic & side.clear),
            left_narrower=(left != 0) & (after_left.stop <= kernel.stop),
            before_right=position + 1 == right,
            in_kernel=Cat(kernel.first <= member.offset, member.offset < kernel.stop, member.mean <= loosest),
        )
        inside = checks.in_kernel.all()
        link = self.links.payload

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [name.eq(0), left.eq(0), position.eq(1)]
                m.next = "Score"
                with m.If(self.job.by_distance):
                    m.next = "Gap"

            # By distance: each gap above D starts a new name.
            with m.State("Gap"), m.If(self.links.valid):
                m.d.sync += near.eq(link.gap <= self.settings.merge_distance)
                m.next = "Name"
            with m.State("Name"):
                m.d.comb += [self.links.ready.eq(1), *assign(self.fates, en=1, addr=link.cluster)]
                m.d.comb += self.fates.data.name.eq(name + ~near)
                m.d.sync += name.eq(name + ~near)
                m.next = "Gap"
                with m.If(link.last):
                    m.next = "Done"

            with call(m, "Score", scorer.job):
                m.next = "Rank"
            with call(m, "Rank", ranker.job):
                m.next = "Seek"
            # Find the next cut, `right`. The end of the chain acts as one, with everything on its left side.
            with after(m, "Seek", RAM.READ_LATENCY + checks.latency):
                m.d.sync += [right.eq(position), final.eq(checks.at_end)]
                m.d.sync += assign(after_right, first=0, stop=side.stop, mean=Mux(side.clear, -1, side.right_mean))
                m.next = "Choose"
                with m.If(checks.at_end):
                    m.d.sync += assign(kernel, first=0, stop=self.points, mean=-1)
                with m.Elif(checks.is_cut):
                    m.d.sync += assign(
                        kernel, first=side.first, stop=member.offset, mean=Mux(side.clear, -1, side.left_mean)
                    )
                with m.Else():
                    m.d.sync += position.eq(position + 1)
                    m.next = "Seek"
            with after(m, "Choose", checks.latency):
                # The kernel is what the narrower of the two cuts splits off.
                with m.If(checks.left_narrower):
                    m.d.sync += kernel.eq(after_left)
                m.d.sync += [position.eq(left), named.eq(0)]
                m.next = "Member"
            # Go over the part from `left` to `right`. The kernel's members take the name of its first.
            with after(m, "Member", RAM.READ_LATENCY + checks.latency):
                m.d.comb += assign(self.fates, en=1, addr=member.cluster)
                m.d.comb += assign(self.fates.data, name=Mux(inside & named, name, position), kernel=inside)
                with m.If(inside & ~named):
                    m.d.sync += [name.eq(position), named.eq(1)]
                m.d.sync += position.eq(position + 1)
                m.next = "Member"
                with m.If(checks.before_right):
                    m.d.sync += [left.eq(right), after_left.eq(after_right), position.eq(right + 1)]
                    m.next = "Seek"
                    with m.If(final):
                        m.next = "Done"
            finish(m, self.job)
        return m
