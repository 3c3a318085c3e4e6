"""Says, for each point of a frame, whether the store keeps it."""

from typing import Any

from amaranth import Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..reference.sampler import HASH_BITS, HASH_ROUNDS, hash_round
from .arithmetic import Divider, multiply
from .block import Block, assign, call, register
from .pipeline import Pipeline, Scan, Skid

_VERDICT = data.StructLayout({"keep": 1, "last": 1, "leap": 1})


class Sampler(Block):
    """Gives one verdict per clock, starting about 50 clocks after its reset ends.

    It cuts the frame into as many *strata* as there are points to store, and keeps one point of each,
    at an offset that it hashes from the seed. Reset it between frames. The model is `reference.sampler`.
    """

    frame_points: Signal  # the frame's length; hold it and the next three from the reset on
    store_points: Signal  # the most points to keep
    seed: Signal  # of the hash
    bundled: Signal  # a verdict may `leap` over a whole bundle of `lanes` points, if none of them is kept
    o: stream.Interface  # whether to `keep` the next point, and whether it is the frame's `last`
    stored: Signal  # the points that are kept in all

    def __init__(self, points: int, lanes: int = 1) -> None:
        self._points, self._lanes = points, lanes
        super().__init__(
            {
                "frame_points": In(32),
                "store_points": In(range(points + 1)),
                "seed": In(32),
                "bundled": In(1),
                "o": Out(stream.Signature(_VERDICT)),
                "stored": Out(range(points + 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.divider = divider = Divider(32, len(self.stored))
        m.submodules.scan = scan = Scan(self._points)
        m.submodules.strata = strata = Skid({"length": 32, "offset": 32, "last": 1})
        m.submodules.verdicts = verdicts = Skid(_VERDICT)
        wiring.connect(m, verdicts.o, wiring.flipped(self.o))

        sizes = Pipeline(m, "sizes", Const(1))
        sizes.step(fits=self.frame_points < self.store_points)
        sizes.step(stored=Mux(sizes.fits, self.frame_points, self.store_points)[: len(self.stored)])
        m.d.comb += self.stored.eq(sizes.stored)
        with m.FSM():
            with m.State("Settle"), m.If(sizes.valid):
                m.next = "Divide"
            with call(m, "Divide", divider.job, dividend=self.frame_points, divisor=self.stored):
                m.next = "Deal"
            with call(m, "Deal", scan.job, count=self.stored):
                m.next = "Stop"
            with m.State("Stop"):
                pass

        # Strata differ in length by at most one; the remainder is spread as in a line-drawing.
        p = scan.pipeline(m, "stratum", advance=strata.i.ready)
        debt = Signal.like(self.stored)
        room = register(self.stored.shape(), "room")
        m.d.sync += room.eq(self.stored - divider.remainder)
        longer = debt >= room
        with m.If(p.moving):
            m.d.sync += debt.eq(Mux(longer, debt - room, debt + divider.remainder))
        p.step(longer=longer, left=(p.index | Const(0, HASH_BITS))[:HASH_BITS], right=Const(0, HASH_BITS))
        for number in range(HASH_ROUNDS):
            left, right = hash_round(p.left, p.right, self.seed, number)
            p.step(left=left[:HASH_BITS], right=right[:HASH_BITS])
        p.step(length=(divider.quotient + p.longer)[:32])
        multiply(p, scaled=(p.left, p.length))
        m.d.comb += strata.i.valid.eq(p.valid)
        m.d.comb += assign(strata.i.payload, length=p.length, offset=p.scaled[HASH_BITS:], last=p.last)

        self._walk_strata(m, strata.o, verdicts.i)
        return m

    def _walk_strata(self, m: Module, strata: stream.Interface, verdicts: stream.Interface) -> None:
        """Count down the points `left` in a stratum, and those `until` the one that is kept."""
        left, until = register(32, "left"), register(32, "until")
        keep, ends, final = Signal(), Signal(init=1), Signal()
        lanes, lane = self._lanes, Signal(range(self._lanes))
        # `barren` is worked out a verdict early, so it asks for two bundles with nothing to keep.
        barren, leap = Signal(), Signal()
        if lanes > 1:
            m.d.comb += leap.eq(barren & (lane == 0))
            with m.If(verdicts.ready & verdicts.valid):
                m.d.sync += lane.eq(Mux(leap, 0, lane + 1))
                m.d.sync += barren.eq(self.bundled & (until >= 2 * lanes) & (left >= 4 * lanes))
        m.d.comb += assign(verdicts.payload, keep=keep, last=ends & final, leap=leap)
        m.d.comb += strata.ready.eq(verdicts.ready & ends)
        with m.If(verdicts.ready):
            with m.If(ends):
                m.d.sync += verdicts.valid.eq(strata.valid)
                with m.If(strata.valid):
                    length, offset = strata.payload.length, strata.payload.offset
                    m.d.sync += [left.eq(length), ends.eq(length == 1), final.eq(strata.payload.last)]
                    m.d.sync += [until.eq(offset), keep.eq(offset == 0)]
            with m.Else():
                step = Mux(leap, lanes, 1)
                m.d.sync += [left.eq(left - step), ends.eq(left == 2), until.eq(until - step), keep.eq(until == step)]
