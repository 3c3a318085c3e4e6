"""The way in, on its own: aligned points in beats and rows of every kind of size."""

import numpy as np
import pytest
from amaranth.sim import Simulator
from inkcell.rtl.unpacker import Unpacker

BITS = 8


def rows_of(unpacker, features, beats, pauses=0.0, aligned=True):
    """The clock of each beat that went in, and (clock, row) of each row. A beat is (words, kept words, last, tag)."""
    taken, rows, random = [], [], np.random.default_rng(0)

    async def bench(ctx):
        i, o, offering = unpacker.i, unpacker.o, False
        for port, value in ((unpacker.features, features), (unpacker.aligned, aligned), (unpacker.open, 1)):
            ctx.set(port, value)
        for clock in range(1000):
            if not offering and len(taken) < len(beats) and random.random() >= pauses:
                words, kept, last, tag = beats[len(taken)]
                ctx.set(i.tdata, int.from_bytes(np.array(words, "<u2").tobytes(), "little"))
                for port, value in (
                    (i.tkeep, 4**kept - 1),
                    (i.tlast, last),
                    (i.tuser, tag),
                    (getattr(i, "tid", i.tuser), tag),
                ):
                    ctx.set(port, value)
                offering = True
            ctx.set(i.tvalid, offering)
            ctx.set(o.ready, random.random() >= pauses)
            if len(taken) == len(beats) and not ctx.get(unpacker.holding):
                return
            if offering and ctx.get(i.tready):
                taken.append(clock)
                offering = False
            if ctx.get(o.valid) and ctx.get(o.ready):
                rows.append((clock, ctx.get(o.payload)))
            await ctx.tick()
        raise AssertionError("the unpacker hung")

    simulator = Simulator(unpacker)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return taken, rows


def unpacker_of(bus_words, lanes, features, **more):
    return Unpacker(bus_words=bus_words, lanes=lanes, bits=BITS, features=features, user_bits=4, point_lanes=1, **more)


def aligned_beats(points, bus_words, frame_points):
    """Padding is junk, and every other point's TKEEP leaves it out."""
    beats = []
    for number, point in enumerate(points.tolist()):
        for first in range(0, len(point), bus_words):
            words, ends = point[first : first + bus_words], first + bus_words >= len(point)
            kept = len(words) if number % 2 else bus_words
            beats.append(
                ((words + [99] * bus_words)[:bus_words], kept, ends and (number + 1) % frame_points == 0, number)
            )
    return beats


@pytest.mark.parametrize(
    ("bus_words", "lanes", "most", "features"),
    [
        (4, 3, 3, 3),
        (4, 3, 3, 1),
        (2, 5, 5, 5),
        (2, 5, 5, 2),
        (1, 3, 3, 3),
        (4, 1, 6, 5),
        (8, 4, 11, 9),
        (8, 12, 27, 26),
    ],
)
def test_aligned_points_become_their_rows(bus_words, lanes, most, features):
    points = np.random.default_rng(1).integers(1, 2**BITS, (6, features))
    unpacker = unpacker_of(bus_words, lanes, most, channel_bits=4)
    _, rows = rows_of(unpacker, features, aligned_beats(points, bus_words, 3), pauses=0.3)
    wanted = np.pad(points, [(0, 0), (0, -features % lanes)]).reshape(len(points), -1, lanes).tolist()
    assert [(list(row.words), row.user, row.channel, row.end, row.last, row.torn) for _, row in rows] == [
        (words, number, number, place == len(point), place == len(point) and number % 3 == 2, 0)
        for number, point in enumerate(wanted)
        for place, words in enumerate(point, 1)
    ]


@pytest.mark.parametrize(("features", "aligned", "dense"), [(3, True, True), (3, False, False), (4, False, True)])
def test_a_point_of_one_beat_takes_one_clock_with_no_gap_between_frames(features, aligned, dense):
    beats = aligned_beats(np.ones((8, features), int), 4, frame_points=2)
    taken, rows = rows_of(unpacker_of(4, 4, 4, dense=dense), features, beats, aligned=aligned)
    assert taken == list(range(8))
    assert [clock for clock, _ in rows] == [clock + Unpacker.LATENCY for clock in taken]


@pytest.mark.parametrize(
    ("channel_bits", "torn"), [(0, [1, 1, 0, 1, 0]), (4, [1, 0, 0, 1, 0])], ids=["by frame", "by point"]
)
def test_a_missing_word_or_an_early_tlast_tears_a_point_and_spares_the_next_frame(channel_bits, torn):
    whole, gap, cut = [(2, False), (2, False), (1, True)], [(1, False), (2, False), (1, False)], [(2, True)]
    beats = [([1, 2], kept, last, 0) for kept, last in gap + whole + whole + cut + whole]
    _, rows = rows_of(unpacker_of(2, 2, 5, channel_bits=channel_bits), 5, beats)
    assert len(rows) == 15
    assert [(row.torn, row.last) for _, row in rows if row.end] == list(zip(torn, [0, 1, 1, 1, 1], strict=True))


@pytest.mark.parametrize(("bus_words", "lanes", "features"), [(4, 3, 3), (8, 4, 11), (16, 16, 13), (16, 8, 21)])
def test_dense_points_become_their_rows_through_a_short_shifter_or_a_long_one(bus_words, lanes, features):
    frames, beats = np.random.default_rng(1).integers(1, 2**BITS, (2, 7, features)), []
    for tag, frame in enumerate(frames):
        words = frame.ravel().tolist()
        for first in range(0, len(words), bus_words):
            own = words[first : first + bus_words]
            beats.append(((own + [99] * bus_words)[:bus_words], len(own), first + bus_words >= len(words), tag))
    _, rows = rows_of(unpacker_of(bus_words, lanes, features), features, beats, pauses=0.3, aligned=False)
    wanted = np.pad(frames, [(0, 0), (0, 0), (0, -features % lanes)]).reshape(len(frames), -1, lanes).tolist()
    assert [(list(row.words), row.user, row.last, row.torn) for _, row in rows] == [
        (words, tag, place == len(frame), 0) for tag, frame in enumerate(wanted) for place, words in enumerate(frame, 1)
    ]
