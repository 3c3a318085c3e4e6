"""A tracker's stream through a pseudo-terminal, against a board's design at its serial pins."""

from dataclasses import asdict

import numpy as np
import pytest
from field import EMITTERS, pulses
from inkcell.fpga import Board, VirtualBoard
from inkcell.reference import SCA, HiDUALM, InputError, SparseCapacity, Tracker
from inkcell.reference.config import load_config
from inkcell.rtl.driver import CoreError
from stream_jobs import MODELS, random_frames, tracker_of

CORE = SparseCapacity(features=1, cells=16, clusters=4, place_bits=6, input_bits=8, count_bits=6, ways=2, user_bits=20)
MODEL = SCA(cell_size=3, min_points=2, input_bits=8, input_range=(0, 120), capacity=CORE)
SIZES = {"tracks": 4, "silent_tracks": 1}
FRAMES = [
    np.array(frame, float).reshape(-1, 1) for frame in ([10, 11, 10, 70, 70], [11, 71, 71, 40, 40], [], [9], [40, 70])
]


@pytest.fixture(scope="module")
def board():
    with VirtualBoard(Tracker(MODEL, **SIZES)) as virtual, Board(virtual.port) as board:
        yield board


@pytest.mark.tools
def test_in_lockstep_the_board_gives_what_a_tracker_does(board):
    tracker, stream = Tracker(MODEL, **SIZES), board.stream(Tracker(MODEL.with_parameters(capacity=None)))
    for number, frame in enumerate(FRAMES):
        users = 2**19 + 10 * number + np.arange(len(frame))
        assert (result := stream.update(frame, users)) == tracker.update(frame, users)
    assert [(record.identity, record.first_user) for record in result.clusters if record.count] == [
        (1, 2**19 + 41),
        (2, 2**19 + 40),
    ]
    assert stream.counters().items() >= {"frames": 5, "fits": 2, "failed_fits": 2}.items()


@pytest.mark.tools
def test_it_runs_free_and_with_frames_of_several_packets(board):
    stream = board.stream(Tracker(MODEL, frame_packets=3), lockstep=False)
    results = [stream.update(FRAMES[0]) for _ in range(6)]
    assert results[-1].labels.tolist() == [0, 0, 0, 1, 1]
    with pytest.raises(InputError, match="cannot be sent as 3 packets"):
        stream.update(FRAMES[-1])


@pytest.mark.tools
def test_a_board_that_loses_its_stream_is_found_out(board):
    stream = board.stream(Tracker(MODEL))
    stream.update(FRAMES[0])
    board.link.reset()
    with pytest.raises(CoreError, match="the board"):
        stream.update(FRAMES[0])


@pytest.mark.tools
def test_what_the_board_cannot_run_is_refused_by_name(board):
    with pytest.raises(InputError, match="runs streams, not jobs"):
        board.run(MODEL, FRAMES[0])
    with pytest.raises(InputError, match="another learner than hidualm"):
        board.stream(Tracker(HiDUALM(input_range=(0, 1))))
    with pytest.raises(InputError, match="fades"):
        board.stream(Tracker(MODEL, memory=0.5)).update(FRAMES[0])


@pytest.mark.soak
@pytest.mark.parametrize("name", ["prototypes", "bundled cells"])
def test_points_of_several_beats_raw_samples_and_bundles_cross_the_link(name):
    tracker = tracker_of(name)
    with VirtualBoard(tracker) as virtual, Board(virtual.port) as board:
        stream = board.stream(tracker)
        for points, users, _ in random_frames(np.random.default_rng(0), MODELS[name].capacity, 8):
            assert stream.update(points, users) == tracker.update(points, users)
    assert tracker.fits > 2


@pytest.mark.soak
def test_the_radar_preset_passes_on_the_virtual_board_with_its_records():
    tracker = load_config("radar").tracker
    with VirtualBoard(tracker) as virtual, Board(virtual.port) as board:
        assert asdict(board.capacity) == asdict(tracker.core_capacity())
        for lockstep, frames in ((True, 3), (False, 2)):
            stream, model = board.stream(tracker, lockstep), tracker.pinned()
            for number in range(frames):
                X, _ = pulses(number, turn=number)
                users = 2**31 + 1000 * np.arange(len(X))
                result = stream.update(X, users)
                assert not lockstep or result == model.update(X, users)
            assert sum(record.count > 0 for record in result.clusters) == len(EMITTERS)
