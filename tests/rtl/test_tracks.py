"""A stream's tracks and identifier against the model. The test plays the labeller and the job core."""

from collections import Counter

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.sim import Simulator
from inkcell.reference.records import TRIPLE, Records
from inkcell.reference.stream import identities
from inkcell.rtl.cores import stream_shapes
from inkcell.rtl.stream.identifier import Identifier
from inkcell.rtl.stream.tracks import Tracks
from stream_jobs import tracker_of

PERIODS, PATIENCE, DOUBTS, CELLS = np.array([0, 960, 0]), 2, 1, 16
LABELLING_CLOCKS = 5


class Strips:
    """A table that gives each strip of the first axis a cluster, or −1."""

    def __init__(self, cells):
        self._cells = cells

    def __call__(self, words):
        return self._cells[words[:, 0].astype(int) * CELLS // 1024]

    def label(self, points, input_bits, labels):
        labels[:] = self(points)


def next_table(cells, rng):
    """Some cells go to other clusters or to none, so clusters split, merge, fall silent and are born."""
    cells = np.where(rng.random(CELLS) < 0.3, rng.integers(-8, 13, CELLS).clip(-1), cells)
    numbers, cells = np.unique(np.append(cells, -1), return_inverse=True)
    return np.append(-1, rng.permutation(len(numbers) - 1))[cells[:-1]]


def random_records(count, rng):
    """Some are narrow and some reach the ends, or go all the way round."""
    lows = rng.integers(1, 900, (count, 3))
    highs = lows + rng.integers(100, 700, lows.shape)
    return Records(np.ones(count, int), lows, lows, np.where(PERIODS, highs % PERIODS.clip(1), highs.clip(max=1022)))


class Rig:
    def __init__(self):
        self.shapes, self.m = stream_shapes(tracker_of("sparse")), Module()
        self.m.submodules.tracks = self.tracks = tracks = Tracks(self.shapes)
        self.m.submodules.identifier = self.identifier = identifier = Identifier(self.shapes, under_way=16)
        wiring.connect(self.m, tracks.names, identifier.names)
        wiring.connect(self.m, tracks.box, identifier.box)
        points = identifier.points
        self.m.d.comb += [identifier.forget_boxes.eq(tracks.forget_boxes), tracks.patience.eq(PATIENCE)]
        self.m.d.comb += [tracks.point.valid.eq(points.valid & points.tracked), tracks.point.slot.eq(points.identity)]
        self.m.d.comb += [tracks.point.words.eq(points.words), tracks.doubts.eq(DOUBTS)]

    async def identify(self, ctx, words, labels, **turn):
        """At a point per clock."""
        entering, given, points, found = self.identifier.entering, self.identifier.labels, self.identifier.points, []
        for clock in range(len(words) + 30):
            ctx.set(entering.valid, clock < len(words))
            ctx.set(entering.words, words[clock % len(words)].tolist())
            ctx.set(entering.turn, turn | {"swapped": turn["swapped"] and clock == 0})
            label = int(labels[(clock - LABELLING_CLOCKS) % len(words)])
            ctx.set(given.valid, 0 <= clock - LABELLING_CLOCKS < len(words))
            ctx.set(given.labels[0], label)
            ctx.set(given.outliers, label < 0)
            if ctx.get(points.valid):
                found.append(ctx.get(points.identity) if ctx.get(points.tracked) else -1)
            await ctx.tick()
        return found

    async def follow(self, ctx, label, records, bank):
        """Returns the roster, as (identity, new, gone). With no `records`, the frame gave no fit."""
        tracks, roster = self.tracks, []
        words = np.frombuffer(records.packet(0), "<u2")[TRIPLE:].tolist() if records else []
        for name, value in {"go": 1, "usable": bool(records), "clusters": len(records or ()), "bank": bank}.items():
            ctx.set(getattr(tracks.follow, name), value)
        ctx.set(tracks.frame.ready, 1)
        for _ in range(5000):
            ctx.set(tracks.record.valid, bool(words))
            ctx.set(tracks.record.payload, words[0] if words else 0)
            words = words[ctx.get(tracks.record.ready) :]
            witness = ctx.get(tracks.frame.payload) if ctx.get(tracks.frame.valid) else None
            if ctx.get(tracks.roster.en) and (entry := ctx.get(tracks.roster.data)).present:
                roster.append((entry.identity, entry.new, entry.gone))
            if ctx.get(tracks.follow.done):
                break
            await ctx.tick()
            ctx.set(tracks.label.valid, witness is not None)
            if witness is not None:
                ctx.set(tracks.label.word, int(label(np.array([list(witness.words)]))[0]) % 2**16)
                ctx.set(tracks.label.last, witness.last)
        assert ctx.get(tracks.follow.done)
        assert bool(words) == ctx.get(tracks.doubted)
        await ctx.tick()
        ctx.set(tracks.follow.go, 0)
        return roster


@pytest.mark.soak
def test_identities_and_rosters_are_the_model_s_from_fit_to_fit():
    rig, rng, seen = Rig(), np.random.default_rng(0), Counter()
    capacity = rig.shapes.capacity
    model = identities.Tracks(capacity.tracks, capacity.silent_tracks, PATIENCE, DOUBTS)

    async def bench(ctx):
        ctx.set(rig.tracks.periods, PERIODS.tolist())
        ctx.set(rig.tracks.wipe.go, 1)
        await ctx.tick().until(rig.tracks.wipe.done)
        ctx.set(rig.tracks.wipe.go, 0)
        cells, roster, bank, swapped = np.full(CELLS, -1), identities.Roster.empty(), 0, False
        for fit in range(36):
            words = rng.integers(-20, [1044, 960, 1044], (rng.choice([6, 60, 200]), 3)).clip(0, 1023)
            labels = Strips(cells)(words)
            wanted = roster.identities(labels, words, 1023)
            found = await rig.identify(ctx, words, labels, has_fit=fit > 0, bank=bank, swapped=swapped)
            assert found == wanted.tolist(), f"fit {fit}"
            model.hear(wanted, words)
            if not (swapped := fit % 7 != 5):
                await rig.follow(ctx, None, None, 1 - bank)
                continue
            fitted = next_table(cells, rng)
            records = random_records(fitted.max() + 1, rng)
            believed = model.follow(Strips(fitted), records, PERIODS, capacity.input_bits)
            told = await rig.follow(ctx, Strips(fitted), records, 1 - bank)
            assert ctx.get(rig.tracks.doubted) == (believed is None), f"fit {fit}"
            if not (swapped := believed is not None):
                seen.update(doubted=1)
                continue
            cells, bank, roster = fitted, 1 - bank, believed
            assert told == [(each, each in roster.new, each in roster.gone) for each in roster.present], f"fit {fit}"
            assert ctx.get(rig.tracks.untracked) == model.untracked
            seen.update(gone=len(roster.gone), boxed=((labels < 0) & (wanted >= 0)).sum())

    simulator = Simulator(rig.m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert min(seen["gone"], seen["boxed"], seen["doubted"], model.untracked) > 3, seen
