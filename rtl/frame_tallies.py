"""The tallies of a stream's tracks, for two frames at once: one that is coming in, and one that is being reported."""

from itertools import batched
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..reference.records import MAX_COUNT_BITS
from .block import Block, Job, Notice, assign, job, net, notice
from .pipeline import Pipeline
from .ram import RAM
from .tallies import combined, is_in_first_half, tally_layout, tally_of_one

PAGES = 2


def other_points(tracks: int, features: int, input_bits: int, point_lanes: int) -> data.ArrayLayout:
    """Those of a bundle after the first."""
    point = data.StructLayout({"tracked": 1, "slot": range(tracks), "words": data.ArrayLayout(input_bits, features)})
    return data.ArrayLayout(point, point_lanes - 1)


class FrameTallies(Block):
    """Takes a point in every clock into one *page* of tallies, while the other is read or wiped.

    A tally is hundreds of bits wide, and its memory's one write port is always busy. So tallies are never cleared.
    Each has a bit in a small memory of its page's own, which says whether it has been `heard` since the last wipe.
    A reset starts a wipe of both pages, so no point may be `tracked` for `tracks` clocks after it.
    """

    points: Notice  # each one's `page`, `words` and `user`; if it is `tracked`, its `slot`; the last `closes` the page
    periods: data.View  # each axis's, in words; 0 for none
    closed: Notice  # that `page` now holds all its points

    page: Signal  # the closed page that both jobs are for
    read: Job  # of a `slot`, once for each. The next four hold the results for as long as `page` and `slot` stay
    heard: Signal  # whether it had a point; if not, the other three mean nothing
    tally: data.View
    first_user: Signal
    last_user: Signal
    wipe: Job  # takes a clock for each slot

    def __init__(self, tracks: int, features: int, input_bits: int, user_bits: int, wraps: bool) -> None:
        self._tracks, self._wraps = tracks, wraps
        point = {"slot": range(tracks), "words": data.ArrayLayout(input_bits, features), "user": user_bits}
        super().__init__(
            {
                "points": In(notice(page=1, tracked=1, closes=1, **point)),
                "periods": In(data.ArrayLayout(input_bits + 1, features)),
                "closed": Out(notice(page=1)),
                "page": In(1),
                "read": In(job(slot=range(tracks))),
                "heard": Out(1),
                "tally": Out(tally_layout(features, input_bits, MAX_COUNT_BITS, spans=False, wraps=wraps)),
                "first_user": Out(user_bits),
                "last_user": Out(user_bits),
                "wipe": In(job()),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, points = Module(), self.points
        p = Pipeline(m, "point", points.valid & points.tracked, page=points.page, slot=points.slot, user=points.user)
        p.step(words=list(points.words))
        self._hear(m, p)
        self._add(m, p)

        end = Pipeline(m, "end", points.valid & points.closes, page=points.page)
        for _ in range(p.latency + RAM.WRITE_LATENCY):
            end.step()
        m.d.comb += assign(self.closed, valid=end.valid, page=end.page)
        return m

    def _hear(self, m: Module, p: Pipeline) -> None:
        """Add stages to `p` that note its slot as heard, and tell whether it was so `before`. Also serves both jobs."""
        wiping, wiped_slot = self._count_wipes(m)
        was_reading = Signal(name="was_reading")
        m.d.sync += was_reading.eq(self.read.go)
        r = Pipeline(m, "read", net(m, "begins_read", self.read.go & ~was_reading))

        def visit(page: int) -> Pipeline:
            hears, reads = p.valid & (p.page == page), r.valid & (self.page == page)
            v = Pipeline(m, f"visit{page}_", hears | reads | wiping[page])
            v.step(slot=Mux(hears, p.slot, Mux(wiping[page], wiped_slot, self.read.slot)), hears=hears)
            RAM(m, f"heard{page}", 1, self._tracks).update(v, v.slot, lambda _: v.hears)
            return v

        first, second = map(visit, range(PAGES))
        for _ in range(first.latency):
            p.step()
            r.step()
        p.step(before=Mux(p.page, second.old, first.old))
        r.step(heard=Mux(self.page, second.old, first.old))
        m.d.comb += [self.read.done.eq(r.valid), self.heard.eq(r.heard)]

    def _count_wipes(self, m: Module) -> tuple[Value, Value]:
        """A bit for each page that is being wiped, and the slot."""
        wiping, slot = Signal(PAGES, name="wiping", init=0b11), Signal(range(self._tracks), name="wiped_slot")
        m.d.sync += self.wipe.done.eq(0)
        with m.If(wiping.any()):
            m.d.sync += slot.eq(slot + 1)
            with m.If(slot.all()):
                m.d.sync += [wiping.eq(0), self.wipe.done.eq(1)]
        with m.Elif(self.wipe.go & ~self.wipe.done):
            m.d.sync += wiping.eq(1 << self.page)
        return wiping, slot

    def _add(self, m: Module, p: Pipeline) -> None:
        """Add stages to `p` that put its point in the memories, whose other ports serve `read`."""
        depth, asked = PAGES * self._tracks, Cat(self.read.slot, self.page)
        if len(p.user):
            for user, name, is_kept in ((self.first_user, "firsts", ~p.before), (self.last_user, "lasts", 1)):
                users = RAM(m, name, len(user), depth)
                users.write(Cat(p.slot, p.page), p.user, when=p.valid & is_kept)
                m.d.comb += user.eq(users.watch(asked))

        p.let(in_first_half=[])
        if self._wraps:
            p.step(words=[Mux(word == period, 0, word) for word, period in zip(p.words, self.periods, strict=True)])
            p.step(in_first_half=list(map(is_in_first_half, p.words, self.periods, strict=True)))
        layout = self.tally.shape()
        alone = tally_of_one(m, layout, 1, sums=p.words, lows=p.words, highs=p.words, in_first_half=p.in_first_half)
        p.let(alone=alone)
        tallies = RAM(m, "tallies", layout, depth)
        tallies.update(p, Cat(p.slot, p.page), lambda old: Mux(p.before, combined(m, old, p.alone), p.alone))
        m.d.comb += self.tally.eq(tallies.watch(asked))


class BundleTallies(Block):
    """`FrameTallies` for each point lane, since a memory takes one point in a clock. A `read` combines their tallies.

    It has the same ports, but `points` also has the `others` of a bundle. With more than one lane there is no TUSER.
    """

    def __init__(
        self, tracks: int, features: int, input_bits: int, user_bits: int, wraps: bool, point_lanes: int
    ) -> None:
        self._lanes = [FrameTallies(tracks, features, input_bits, user_bits, wraps) for _ in range(point_lanes)]
        members = dict(self._lanes[0].signature.members)
        others = Out(other_points(tracks, features, input_bits, point_lanes))
        point = wiring.Signature({**members["points"].signature.flip().members, "others": others})
        super().__init__(members | {"points": In(point)})

    @staticmethod
    def extra_latency(point_lanes: int) -> int:
        """What combining adds to a `read`."""
        return 0 if point_lanes == 1 else point_lanes.bit_length()

    def elaborate(self, platform: Any) -> Module:
        m, points, first = Module(), self.points, self._lanes[0]
        for number, (lane, point) in enumerate(zip(self._lanes, [points, *points.others], strict=True)):
            m.submodules[f"lane{number}"] = lane
            m.d.comb += assign(
                lane.points, valid=points.valid, page=points.page, closes=points.closes, user=points.user
            )
            m.d.comb += assign(lane.points, tracked=point.tracked, slot=point.slot, words=point.words)
            m.d.comb += [*assign(lane, periods=self.periods, page=self.page), lane.wipe.go.eq(self.wipe.go)]
            m.d.comb += assign(lane.read, go=self.read.go, slot=self.read.slot)
        m.d.comb += assign(self.closed, valid=first.closed.valid, page=first.closed.page)
        m.d.comb += [
            self.wipe.done.eq(first.wipe.done),
            *assign(self, first_user=first.first_user, last_user=first.last_user),
        ]

        p = Pipeline(m, "combine", first.read.done, heard=first.heard, tallies=[first.tally])
        p.ungate()
        if len(self._lanes) > 1:
            tallies = [lane.tally.shape()(Mux(lane.heard, lane.tally, 0)) for lane in self._lanes]
            p.step(heard=Cat(lane.heard for lane in self._lanes).any(), tallies=tallies)
        while len(p.tallies) > 1:
            p.step(tallies=[combined(m, one, other) for one, other in batched(p.tallies, 2, strict=True)])
        assert p.latency == self.extra_latency(len(self._lanes))
        m.d.comb += [self.read.done.eq(p.valid), *assign(self, heard=p.heard, tally=p.tallies[0])]
        return m
