"""The stream core against `Tracker`."""

import numpy as np
import pytest
from field import EMITTERS, label_of_each, pulses
from inkcell.reference import HiDUALM, Tracker
from inkcell.reference.config import load_config
from inkcell.rtl.cores import kind_of, read_capacity, stream_shapes, stream_values
from inkcell.rtl.driver import CoreError
from inkcell.rtl.stream.feed import LEARNER_QUEUE
from inkcell.sim import streaming
from inkcell.sim.compiled import CompiledLink
from inkcell.sim.streaming import Frame, StreamSimulation
from stream_jobs import MODELS, SPAN, agreeing_stream, random_frames, random_streams, tracker_of

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
every_core = pytest.mark.parametrize(
    "name",
    [
        "sparse",
        *(pytest.param(name, marks=pytest.mark.tools) for name in ("prototypes", "bundled cells")),
        *(pytest.param(name, marks=pytest.mark.soak) for name in ("cells", "drawn map", "bundled map")),
    ],
)


def blobs(random, points, features):
    return np.rint(random.normal(0, 1.5, (points, features)) + random.choice([20, 60, 100], (points, 1)))


@every_core
def test_random_streams_agree(name):
    runs = random_streams(name, 0, {"sparse": 16, "cells": 10, "bundled cells": 10}.get(name, 4))
    records = [record for run in runs for result in run for record in result.clusters or ()]
    assert any(record.new for record in records) and any(record.gone for record in records)
    assert any(record.count for record in records)
    for counter in ("unlearnt_frames", "failed_fits", "skipped_sets", *["untracked"] * (name == "sparse")):
        assert any(run.counters[counter] for run in runs), counter
    assert not any(run.counters["unlearnt_frames"] or run.counters["skipped_sets"] for run in runs[::2])


def test_in_lockstep_the_results_are_those_of_update():
    tracker, random = tracker_of("sparse"), np.random.default_rng(1)
    core = StreamSimulation(tracker)
    for points, users, _ in random_frames(random, core.capacity, 30):
        assert core.update(points, users) == tracker.update(points, users)
    assert tracker.fits > 10


def check_line_rate(tracker, frames):
    """Nothing waits but for the labeller itself, and every frame that is long enough lets the last have records."""
    run = agreeing_stream(tracker, frames, lockstep=False)
    capacity = run.tracker.core_capacity()
    bounds = kind_of(capacity).cost.bounds(run.tracker.example.settings_, capacity)
    points = sum(-(-len(frame) // capacity.point_lanes) for frame in frames)  # or bundles
    assert run.input_clocks <= points * bounds.label and run.clocks <= points * bounds.label + bounds.latency
    assert bounds.label > 1 or run.input_clocks == points
    assert run[-1].fit >= 2 and run.counters["unlearnt_frames"]
    return run


@every_core
def test_tready_never_falls_for_the_learner(name):
    random, features, lanes = (
        np.random.default_rng(0),
        MODELS[name].capacity.features,
        MODELS[name].capacity.point_lanes,
    )
    frames = [blobs(random, points, features) for points in random.integers(1, 6000 * lanes, size=40)]
    frames[::4] = [np.repeat(frame[:2], 2000, axis=0) for frame in frames[::4]]  # equal points slow some learners
    check_line_rate(tracker_of(name), frames)
    shapes = stream_shapes(tracker_of(name))
    assert shapes.learner.cost.bounds(MODELS[name].checked_settings(), shapes.job_core).load_wait < LEARNER_QUEUE / 2


def test_frames_of_the_datasheet_s_length_all_get_records_and_much_shorter_ones_do_not():
    tracker, random = tracker_of("sparse"), np.random.default_rng(0)
    shortest, sites = stream_shapes(tracker).reporter.shortest_frame, np.arange(8)[:, None] * [14, 14, 14] + 5
    for points, skips in ((shortest, False), (shortest // 4, True)):
        frames = [sites[random.integers(8, size=points)] for _ in range(40_000 // points)]
        run = agreeing_stream(tracker, frames, lockstep=False)
        assert max(len(result.clusters or ()) for result in run) == 8
        assert any(result.clusters is None for result in run[1:]) == skips


def test_a_stalled_record_stream_holds_up_neither_labels_nor_learning():
    random = np.random.default_rng(0)
    run = agreeing_stream(
        tracker_of("sparse"), [blobs(random, 500, 3) for _ in range(60)], lockstep=False, pauses=(0, 0, 1)
    )
    assert run.input_clocks == 500 * 60 and run[-1].fit > 3 and run.counters["skipped_sets"] > 40


def test_settings_are_locked_while_it_runs_and_a_new_stream_starts_from_nothing():
    tracker, random = tracker_of("sparse"), np.random.default_rng(0)
    frames, core = [Frame(blobs(random, 60, 3)) for _ in range(3)], StreamSimulation(tracker)
    first = core.send(frames)
    with pytest.raises(CoreError, match="under way"):
        core.driver.write("min_points", 200)
    assert core.send(frames)[-1].labels.max() == 2
    core.restart()
    assert core.send(frames) == first


def test_a_frame_whose_first_packet_is_torn_gives_no_fit(monkeypatch):
    core, frame = StreamSimulation(tracker_of("sparse", frame_packets=2)), blobs(np.random.default_rng(0), 60, 3)
    core.update(frame)
    beats, points = core._beats_of(Frame(frame))
    beats.sizes[np.argmax(beats.lasts)] = 1
    with monkeypatch.context() as patch:
        patch.setattr(core, "_beats_of", lambda _: (beats, points))
        torn = core.update(frame)
    after = core.update(frame)
    assert (after.fit, after.fit_frame, core.driver.read("failed_fits")) == (1, 0, 1)
    assert np.flatnonzero(torn.labels != after.labels).tolist() == [29] and torn.labels[29] == -1


@pytest.mark.soak
def test_a_short_bundle_inside_a_frame_is_labelled_but_gives_no_fit(monkeypatch):
    core, frame = (
        StreamSimulation(tracker_of("bundled cells", frame_packets=2)),
        blobs(np.random.default_rng(0), 400, 2),
    )
    core.update(frame)
    with monkeypatch.context() as patch:
        patch.setattr(streaming, "packet_rows", lambda *_: [slice(0, 199), slice(199, 398)])
        uneven = core.update(frame[:398])
    after = core.update(frame)
    assert (after.fit, core.driver.read("failed_fits")) == (1, 1)
    assert uneven.labels.tolist() == after.labels[:398].tolist() and after.labels.max() == 2


def test_a_host_can_read_the_capacity_and_every_setting_has_a_register():
    tracker = tracker_of("sparse", memory=0.5)
    assert read_capacity(CompiledLink(tracker.core_capacity())) == tracker.core_capacity()
    assert {"memory": 128, "periods": [0, SPAN // 3 * 16, 0], "run": 1}.items() <= stream_values(tracker).items()


@pytest.mark.soak
@pytest.mark.parametrize("name", MODELS)
def test_many_random_streams(name):
    assert random_streams(name, 1, 40)


@pytest.mark.soak
@pytest.mark.parametrize("name", ["sparse", "cells", "prototypes", "bundled cells"])
def test_ten_million_points_at_line_rate(name):
    random, features = np.random.default_rng(0), MODELS[name].capacity.features
    lengths = (10 ** random.uniform(0, 5.3, 5000)).astype(int)
    lengths = lengths[: np.searchsorted(np.cumsum(lengths), 10**7) + 1]
    print(check_line_rate(tracker_of(name), [blobs(random, points, features) for points in lengths]).counters)


@pytest.mark.soak
def test_the_radar_preset_follows_turning_emitters():
    frames = [pulses(frame, turn=frame) for frame in range(12)]
    run = agreeing_stream(load_config("radar").tracker, [X for X, _ in frames])
    found = [label_of_each(truth, result.labels) for (_, truth), result in zip(frames[1:], run[1:], strict=True)]
    assert len({(emitter, label) for each in found for emitter, (label, _) in each.items()}) == len(EMITTERS)


@pytest.mark.soak
def test_the_default_core_for_eight_features_runs_free():
    random = np.random.default_rng(0)
    frames = [blobs(random, 40_000, 8) for _ in range(30)]
    check_line_rate(Tracker(HiDUALM(3, max_points=256, input_range=(0, SPAN))), frames)
