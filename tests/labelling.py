"""Random fits and capacities for a labeller alone, and traffic that holds its compiled core to the model."""

import itertools
import math
from dataclasses import replace

import numpy as np
from inkcell.reference import Fit, HiDUALM
from inkcell.reference.front_end import SAMPLE_RANGES, FrontEnd
from inkcell.reference.labeller_capacity import LabellerCapacity
from inkcell.reference.quantiser import Quantiser
from inkcell.reference.tables import UNLABELLED, CellMap, Prototypes, SparseCells
from inkcell.reference.tables.grid import MAX_RESOLUTION
from inkcell.reference.tables.guard import MAX_WEIGHT, Guard, weighed
from inkcell.reference.tables.hashing import INNER_AXES, Blocks
from inkcell.reference.tables.paths import Paths, output_bits_of, path_limits, plane_counts
from inkcell.reference.tables.prototypes import dropped_bits, prototype_bits
from inkcell.reference.tables.sparse_cells import CIRCLE_MULTIPLE, Axes
from inkcell.rtl.driver import LabellerDriver
from inkcell.rtl.labellers.banks import TableState
from inkcell.rtl.labellers.cost import bounds
from inkcell.rtl.labellers.registers import fit_image
from inkcell.sim.beats import Beats
from inkcell.sim.benches.labeller_frames import Beat, Frame
from inkcell.sim.benches.labellers import benches_for
from inkcell.sim.compiled import CompiledLink
from jobs import pick

# Between them, these take every option, and sizes that are no powers of two.
ODD_MAP = LabellerCapacity(features=3, input_bits=6, clusters=5, cells=300, channels=3, user_bits=5)
ODD_PROTOTYPES = LabellerCapacity(
    kind="prototypes",
    features=5,
    input_bits=13,
    clusters=6,
    prototypes=8,
    prototype_lanes=3,
    feature_lanes=2,
    user_bits=3,
    front_end=True,
)
ODD_RULES = LabellerCapacity(
    kind="rules",
    features=3,
    input_bits=7,
    prototypes=3,
    prototype_lanes=1,
    resolution=12,
    levels=2,
    nodes=40,
    keys=80,
    rule_rows=60,
    channels=2,
)
BUNDLED_MAP = LabellerCapacity(clusters=4, cells=90, point_lanes=4, banks=1)
GUARDED_MAP = LabellerCapacity(input_bits=5, clusters=5, cells=90, point_lanes=2, guard=True)
GUARDED_PROTOTYPES = replace(ODD_PROTOTYPES, gaps=1, guard=True)
GUARDED_RULES = replace(ODD_RULES, guard=True)
ODD_SPARSE_CELLS = LabellerCapacity(
    kind="sparse", features=4, input_bits=7, clusters=5, place_bits=4, ways=2, way_rows=8, channels=2, guard=True
)


def as_arrays(beats, beat_bytes):
    """For the compiled simulator."""
    arrays = Beats.empty(len(beats), beat_bytes).with_sidebands()
    data, *sideband = zip(*beats, strict=True)
    arrays.data.reshape(-1)[:] = np.frombuffer(b"".join(word.to_bytes(beat_bytes, "little") for word in data), np.uint8)
    for array, values in zip(arrays[1:], sideband, strict=False):
        array[:] = values
    return arrays


def from_arrays(arrays):
    data = [int.from_bytes(row[:size].tobytes(), "little") for row, size in zip(arrays.data, arrays.sizes, strict=True)]
    sideband = (array.tolist() for array in (arrays.sizes, arrays.lasts, arrays.users, arrays.channels))
    return [Beat(*beat) for beat in zip(data, *sideband, strict=True)]


def is_guarded(capacity, rng):
    """A core with a guard takes tables with none too."""
    return capacity.guard and rng.random() < 0.7


def random_map(capacity, rng):
    top_cell, shape = bool(rng.integers(2)), []
    for _ in range(capacity.features):
        room = min(capacity.cells // math.prod(shape), MAX_RESOLUTION if top_cell else capacity.cells)
        shape.append(room if rng.random() < 0.2 else int(rng.integers(1, 2 + room ** rng.random()).clip(1, room)))
    guarded = is_guarded(capacity, rng)
    return CellMap(rng.integers(-guarded, capacity.clusters, size=rng.permutation(shape)), top_cell, guarded)


def random_prototypes(capacity, rng):
    """Centres lie on the corners or on a coarse grid as often as anywhere, so that sums peak and distances tie."""
    top = 2 ** (capacity.input_bits - dropped_bits(capacity.input_bits)) - 1
    count = capacity.prototypes if rng.integers(2) else rng.integers(1, capacity.prototypes + 1)
    steps = rng.choice([1, 2, top])
    centres = rng.integers(steps + 1, size=(count, capacity.features)) * top // steps
    labels = rng.integers(capacity.clusters, size=count)
    return Prototypes(centres, labels, random_guard(centres, top, capacity, rng) if is_guarded(capacity, rng) else None)


def random_guard(centres, top, capacity, rng):
    """Each radius is the very distance of a point that is often drawn, or one less."""
    weights = np.where(rng.random(capacity.features) < 0.3, MAX_WEIGHT, rng.integers(1, MAX_WEIGHT, capacity.features))
    others = np.where(rng.random(centres.shape) < 0.7, (top + 1) // 2, centres)
    distances = np.square(weighed(1.0 * centres - others, weights, prototype_bits(capacity.input_bits))).sum(axis=1)
    return Guard(weights, np.maximum(distances.astype(int) - rng.integers(2, size=len(centres)), 0))


def random_rules(capacity, rng):
    """Those of a model, since random keys would match no point."""
    centres = rng.random((3, capacity.features))
    X = centres[rng.integers(3, size=40)] + rng.normal(0, 0.04, (40, capacity.features))
    model = HiDUALM(
        min(3, capacity.clusters),
        table="rules",
        input_bits=capacity.input_bits,
        resolution=int(rng.integers(4, capacity.resolution + 1)),
        divisive_levels=int(rng.integers(1, capacity.levels + 1)),
        n_prototypes=int(rng.integers(1, capacity.prototypes + 1)),
        threshold=rng.choice([0, 0.2]),
    )
    rules = model.fit_quietly(X).table_
    if not is_guarded(capacity, rng):
        return rules
    guard = random_guard(rules.prototypes.centres, 2 ** prototype_bits(capacity.input_bits) - 1, capacity, rng)
    return replace(rules, prototypes=replace(rules.prototypes, guard=guard))


def random_sparse_cells(capacity, rng):
    """Clumps of hot cells, as many as the core holds of up to 60. Each block has a label of its own choosing."""
    bits, features, hashing = capacity.input_bits, capacity.features, capacity.hashing
    shifts = rng.integers(max(1, bits - capacity.place_bits), bits, features)
    turn = CIRCLE_MULTIPLE << shifts
    last_words = rng.integers(2 ** (bits - 1), 2**bits - 1, features)
    wraps = (rng.random(features) < 0.4) & (last_words >= turn)
    axes = Axes(bits, shifts, np.where(wraps, last_words // turn * turn, last_words), wraps)
    clumps = rng.integers(axes.sizes, size=(6, features))
    cells = (clumps[rng.integers(6, size=60)] + rng.integers(-1, 2, (60, features))) % axes.sizes
    for count in range(pick(rng, 60, 60, 60, 5, 0), -1, -1):
        kept = np.unique(cells[:count], axis=0)
        blocks = np.unique(kept >> (np.arange(features) < INNER_AXES), axis=0, return_inverse=True)[1]
        table = SparseCells(axes, kept, rng.integers(capacity.clusters, size=60)[blocks])
        if hashing.ways_taken(hashing.homes_of_blocks(Blocks.of(table.cells, table.labels).corners)) is not None:
            return table
    raise AssertionError("even an empty table does not fit")


def random_paths(capacity, rng):
    """Paths and certainties lie at their limits as often as anywhere, so that sums peak and outputs saturate."""
    partitions = rng.integers(1, capacity.partitions + 1, capacity.features).tolist()
    shape = (sum(plane_counts(partitions)), rng.integers(2, capacity.resolution + 1))
    top = 2 ** output_bits_of(capacity.input_bits)
    paths = np.where(rng.random(shape) < pick(rng, 0, 0.1, 1), rng.choice(path_limits(capacity.input_bits), shape), 0)
    certainties = pick(rng, rng.integers(1, 2048, shape), rng.choice([1, 2047], shape), np.full(shape, 2047))
    return Paths(partitions, np.where(paths, paths, rng.integers(top, size=shape)), certainties)


TABLE_MAKERS = {
    "cells": random_map,
    "prototypes": random_prototypes,
    "rules": random_rules,
    "sparse": random_sparse_cells,
    "paths": random_paths,
}


def random_fit(capacity, rng):
    """Its readings are its words, unless the core has a front end."""
    bits, features = capacity.input_bits, capacity.features
    quantiser = Quantiser(np.zeros(features), np.full(features, 2.0**bits - 1), bits)
    if capacity.front_end:
        samples = rng.choice(list(SAMPLE_RANGES)).item()
        low, high = np.sort(rng.integers(*SAMPLE_RANGES[samples], size=(2, features)), axis=0).astype(float)
        quantiser = FrontEnd(low, high, bits, bool(rng.integers(2)), samples)
        if is_guarded(capacity, rng):
            gap = [0, *np.rint(low[0] + (high[0] - low[0]) * np.array([0.7, 0.8]))]
            quantiser = replace(quantiser, marks_saturation=True, gaps=np.reshape([gap][: capacity.gaps], (-1, 3)))
    table, output_range = TABLE_MAKERS[capacity.kind](capacity, rng), (0, 1) if capacity.kind == "paths" else None
    return Fit(quantiser, None, table, output_range=output_range).with_core(capacity)


def random_points(fit, count, rng):
    """Within the fit's ranges, with a third of the readings at their ends or half way."""
    shares = rng.random((count, fit.features))
    shares = np.where(rng.random(shares.shape) < 1 / 3, np.rint(2 * shares) / 2, shares)
    quantiser = fit.quantiser
    if fit.table.guarded:  # then some lie beyond the ends, and few enough on them that most points have no mark
        shares = np.where(rng.random((count, 1)) < 0.3, 1.1 * shares - 0.05, np.where(shares % 1, shares, 0.5))
    if isinstance(table := fit.table, SparseCells) and len(table.cells):  # and most lie in or near hot cells
        places = table.cells[rng.integers(len(table.cells), size=count)] + rng.normal(0.5, 0.9, shares.shape)
        places = np.where(table.axes.wraps, places % table.axes.sizes, places)
        shares = np.where(rng.random((count, 1)) < 0.8, places * 2.0**table.axes.shifts / quantiser.full_scale, shares)
    points = np.rint(quantiser.low + shares * (quantiser.high - quantiser.low))
    return points.clip(*SAMPLE_RANGES[quantiser.samples]) if isinstance(quantiser, FrontEnd) else points


def random_capacity(kind, rng):
    sizes = {"input_bits": pick(rng, 4, 7, 12, 13, 16), "banks": pick(rng, 1, 2, 2), "channels": pick(rng, 1, 1, 2, 3)}
    sizes |= {
        "clusters": pick(rng, 3, 4, 5, 17, 300),
        "prototypes": pick(rng, 3, 4, 7, 20),
        "cells": pick(rng, 1, 7, 500, 70_000),
        "guard": pick(rng, False, True),
    }
    if kind == "cells" and rng.random() < 0.3:
        return LabellerCapacity(point_lanes=pick(rng, 2, 4, 8), **sizes)
    features = pick(rng, 1, 2, 3, 4, 5, 6) if kind == "cells" else pick(rng, 1, 2, 3, 5, 8, 9, 21)
    if kind == "sparse":
        features = pick(rng, 1, 2, 3, 3, 4, 5)
        sizes |= {
            "place_bits": pick(rng, 3, 6, 15),
            "ways": pick(rng, 1, 2, 5),
            "way_rows": pick(rng, 2, 32),
            "guard": True,
        }
    elif kind == "paths":
        features = pick(rng, 1, 2, 2, 3, 4)
        sizes |= {"partitions": pick(rng, 1, 2, 3), "guard": False}
    elif kind != "cells":
        sizes |= {
            "feature_lanes": pick(rng, 0, 4, 4, 2 if kind == "prototypes" else 8),
            "prototype_lanes": pick(rng, 1, 2, 3, 5),
        }
    sizes |= {
        "front_end": pick(rng, False, False, True),
        "user_bits": pick(rng, 0, 1, 64),
        "bus_words": pick(rng, 0, 0, 1, 2, 8),
    }
    aligned = sizes["channels"] > 1 or pick(rng, True, False)
    return LabellerCapacity(
        kind=kind, features=features, aligned=aligned, resolution=24, nodes=40, keys=720, rule_rows=800, **sizes
    )


class Host:
    """A compiled core, and the fit that is `live` on each TID. `source` is a capacity, or the fit of power-up."""

    def __init__(self, source, rng):
        preloaded = isinstance(source, Fit)
        self.capacity = capacity = source.core_capacity() if preloaded else source
        self.link, self.rng, self.bounds = CompiledLink(source), rng, bounds(capacity)
        self.driver = LabellerDriver(self.link, capacity)
        self.live = [source if preloaded else None] + [None] * (2**capacity.channel_bits - 1)

    def wait_for(self, state):
        for _ in range(100_000):
            if self.driver.read("table_state") == state:
                return
        raise AssertionError(f"the table's state never became {state.name}")

    def fill(self, words, channel=0):
        self.driver.write("channel", channel)
        self.driver.write("load", len(words))
        self.wait_for(TableState.LOADING)
        self.driver.write("table_address", 0)
        for word in words:
            self.driver.write("table_data", word)

    def load(self, fit, channel=0):
        self.driver.load(fit, channel)
        self.live[channel] = fit

    def frame(self, points, channel=0):
        fit = self.live[channel] or random_fit(self.capacity, self.rng)
        return Frame(fit.input_words(random_points(fit, points, self.rng)), self.capacity, self.rng, channel)

    def post(self, beats, pauses=(0, 0)):
        self.sent = as_arrays(beats, 2 * self.capacity.bus_words)
        self.link.post(self.sent, pauses=pauses, seed=int(self.rng.integers(2**32)))

    def collect(self):
        points = self.sent.data.size // 2
        self.given = self.link.collect(100 * (points * self.bounds.label + self.bounds.latency))
        return from_arrays(self.given)

    def check(self, frames, pauses=(0, 0)):
        """Send frames back to back, and compare every bit that comes out."""
        self.post([beat for frame in frames for beat in frame.beats], pauses)
        assert self.collect() == [beat for frame in frames for beat in reply_by(self.live[frame.channel], frame)]


def reply_by(fit, frame):
    """What a fit, or none, makes of the frame's words, whichever fit they were made for."""
    if fit is None:
        return frame.reply(np.full(len(frame.words), UNLABELLED))
    signed = getattr(fit.quantiser, "samples", None) == "signed"
    return frame.reply(fit.output_words(frame.words.view(np.int16) if signed else frame.words))


def interleave(frames, rng):
    """Each channel's frames in order, with the channels taking turns between points. Gives (frame, its beat)."""
    turns = {}
    for frame in frames:
        spans = zip(frame.first_beats, frame.last_beats + 1, strict=True)
        whole = len({frame.channel for frame in frames}) == 1
        turns.setdefault(frame.channel, []).extend(
            [(frame, place) for place in range(*span)] for span in ([(0, len(frame.beats))] if whole else spans)
        )
    order = rng.permutation([channel for channel, own in turns.items() for _ in own])
    queues = {channel: iter(own) for channel, own in turns.items()}
    return [beat for channel in order for beat in next(queues[channel])]


def swap_in_traffic(host, delay=None, pauses=None, frame_points=None):
    """Swap a new fit in, `delay` clocks into random traffic.

    Each frame must have the labels of one fit: the old one if it began before the swap was asked for,
    the new one if it began after the swap was seen, and never the old one after the new.
    With `delay`, the fit is loaded beforehand, and otherwise in the traffic too.
    """
    capacity, rng, link = host.capacity, host.rng, host.link
    channel, new = int(rng.integers(capacity.channels)), random_fit(capacity, rng)
    old, words = host.live[channel], fit_image(new, capacity)
    channels = rng.integers(len(host.live), size=12)
    frames = [host.frame(frame_points or int(rng.choice([1, 2, 9, 150])), int(each)) for each in channels]
    order = interleave(frames, rng)
    if delay is not None:
        host.fill(words, channel)
    host.post([frame.beats[place] for frame, place in order], pauses or tuple(rng.choice([0, 0, 0.3, 0.9], 2)))
    link.wait(int(rng.integers(100)) if delay is None else delay)
    begun = link.clock
    if delay is None:
        host.fill(words, channel)
    asked = link.clock
    host.driver.write("swap", 1)
    host.wait_for(TableState.LIVE)
    seen, reply = link.clock, host.collect()
    host.live[channel] = new

    # The tables that the channel has in turn, each with the clocks between which a frame can begin on it.
    eras = [(old, 0, seen), (new, asked, math.inf)]
    if capacity.banks == 1:
        eras = [(old, 0, asked)] * (delay is None) + [(None, begun * (delay is None), seen), eras[1]]
    starts = {frame: clock for (frame, place), clock in zip(order, host.sent.clocks, strict=True) if place == 0}
    replies = {each: iter([beat for beat in reply if beat.channel == each]) for each in channels}
    assert len(reply) == sum(len(frame.first_beats) for frame in frames)
    for frame in frames:
        got = [next(replies[frame.channel]) for _ in frame.first_beats]
        if frame.channel != channel:
            assert got == reply_by(host.live[frame.channel], frame)
            continue
        while not (eras[0][1] <= starts[frame] <= eras[0][2] and got == reply_by(eras[0][0], frame)):
            eras.pop(0)
            assert eras, f"no table that was live at clock {starts[frame]} gives the frame's labels"


def preloaded_fit(capacity):
    """Always the same one, so that tests share its compiled core. It uses the core's guard, if there is one."""
    fits = (random_fit(capacity, np.random.default_rng(seed)) for seed in itertools.count(3))
    return next(fit for fit in fits if fit.table.guarded == capacity.guard)


def bench_for(capacity, name):
    fit = preloaded_fit(capacity)
    return benches_for(fit)[name](fit, random_points(fit, 100, np.random.default_rng(0)))
