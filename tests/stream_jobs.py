"""Small stream cores, and seeded streams in which clusters drift, meet, part, fall silent and appear."""

from dataclasses import replace

import numpy as np
from inkcell.reference import SCA, HiDUALM, HiDUALMCapacity, SCACapacity, SparseCapacity, Tracker
from inkcell.sim.streaming import Frame, simulate_stream
from jobs import pick

SPAN = 120  # of every axis
FEW_TRACKS = {"tracks": 8, "silent_tracks": 2}

_SPARSE = SparseCapacity(
    cells=120, clusters=13, place_bits=6, input_bits=10, count_bits=8, ways=3, way_rows=16, fades=True, user_bits=7
)
_LATTICE = SCACapacity(cells=400, input_bits=8, temperature_bits=8, basins=200, clusters=64, lanes=4, fades=True)
_HIDUALM = HiDUALMCapacity(
    features=5, points=40, input_bits=10, resolution=32, ink_reach=2, distance_lanes=1, clusters=7, prototypes=12
)

# Between them, the three kinds of table and every option of a core.
MODELS = {
    "sparse": SCA(cell_size=3, min_points=3, period=[0, SPAN, 0], input_bits=10, capacity=_SPARSE),
    "cells": SCA(shape=20, max_steps=10, input_bits=8, temperature_bits=8, capacity=_LATTICE),
    "prototypes": HiDUALM(
        max_points=40,
        input_bits=10,
        resolution=32,
        n_prototypes=9,
        samples="unsigned",
        capacity=replace(_HIDUALM, front_end=True, gaps=0, bus_words=4, user_bits=3),
    ),
    "drawn map": HiDUALM(
        max_points=40,
        input_bits=10,
        resolution=32,
        capacity=replace(_HIDUALM, features=2, feature_lanes=0, bus_words=0, rule_rows=0),
    ),
}
for name, plain, lanes in (("bundled cells", MODELS["cells"], 4), ("bundled map", MODELS["drawn map"], 2)):
    MODELS[name] = plain.with_parameters(capacity=replace(plain.capacity, point_lanes=lanes, bus_words=0))


def tracker_of(name, **settings):
    model = MODELS[name].with_parameters(input_range=(0, SPAN))
    return Tracker(model, **FEW_TRACKS | {"thinning": model.capacity.point_lanes} | settings)


def random_frames(random, capacity, count, packets=1, most_points=150):
    centres = random.uniform(5, SPAN - 5, (random.integers(1, 12), capacity.features))
    steps, heard = random.normal(0, pick(random, 0.3, 1.5), centres.shape), random.random(len(centres)) < 0.5
    for _ in range(count):
        centres, heard = (centres + steps) % SPAN, heard ^ (random.random(len(centres)) < 0.15)
        lengths = random.integers(10, most_points * capacity.point_lanes, size=12)
        points = pick(random, 0, 1, capacity.point_lanes + 1, *lengths) if packets == 1 else 50
        X = random.uniform(-3, SPAN + 3, (points, capacity.features))
        if heard.any():
            real = random.random(points) < 0.95
            X[real] = centres[random.choice(np.flatnonzero(heard), real.sum())] + random.normal(0, 1.5, X[real].shape)
        users = random.integers(2**capacity.user_bits, size=points)
        yield Frame(np.rint(X).clip(0) if capacity.front_end else X, users, torn=random.random() < 0.05)


def agreeing_stream(tracker, frames, **options):
    run = simulate_stream(tracker, frames, **options)
    for result, (predicted, _) in zip(run, run.predicted(), strict=True):
        assert result.labels.tolist() == predicted.labels.tolist(), f"frame {result.frame}"
        assert result == predicted
    assert run.matches()
    return run


def random_streams(name, seed, count, frames=25):
    """Runs in lockstep and free, with and without stalls."""
    runs = []
    for job in range(count):
        random, capacity = np.random.default_rng([seed, job]), MODELS[name].capacity
        memory = pick(random, 0, 0, 0.5, 0.9) if getattr(capacity, "fades", False) else 0
        packets, lockstep = pick(random, 1, 1, 1, 3), job % 2 == 0
        checked = pick(random, None, None, 50, 50, 49) if packets > 1 else None
        tracker = tracker_of(
            name,
            patience=pick(random, 0, 2, 9),
            doubts=job % 3,
            memory=memory,
            frame_packets=packets,
            frame_points=checked,
        )
        # A core that runs free learns from only some frames, so it gets more of them, and slowly.
        given = list(random_frames(random, capacity, frames * (1 if lockstep else 8), packets))
        pauses = (pick(random, 0, 0.3) if lockstep else pick(random, 0, 0.8), *random.choice([0, 0.5, 0.9], 2))
        print(job, end=" ")  # names the stream that fails
        runs.append(agreeing_stream(tracker, given, lockstep=lockstep, pauses=pauses, seed=job))
    return runs
