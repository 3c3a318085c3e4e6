"""The host, through a pseudo-terminal, against a board's design at its serial pins."""

import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import serial
from inkcell.fpga import Board, VirtualBoard, link
from inkcell.fpga.protocol import MOST_WORDS, Request
from inkcell.reference import SCA, HiDUALM, InputError
from inkcell.rtl.cores import kind_of
from inkcell.rtl.driver import BusDriver, CoreError
from inkcell.scripts.cli import main
from jobs import ODD_CORE, ODD_LATTICE, SERIAL_CORE, WIDE_LATTICE, any_job
from sklearn.datasets import make_blobs
from sparse_jobs import ODD_SPARSE

X = make_blobs(700, 2, centers=3, center_box=(-30, 30), random_state=3)[0]
MODEL = HiDUALM(3, resolution=40, max_points=12)
LABELS = MODEL.with_parameters().fit_predict(X)
FEW = X[:20]


@pytest.fixture(scope="module")
def port():
    with VirtualBoard(SERIAL_CORE) as board:
        yield board.port


class FaultyPort:
    """Spoils every `period`-th transfer in one direction."""

    def __init__(self, port, direction, fault, period):
        self._port, self._direction, self._fault, self._period = port, direction, fault, period
        self._random, self._transfers = np.random.default_rng(0), 0

    def __getattr__(self, name):
        return getattr(self._port, name)

    def _spoilt(self, data, direction):
        self._transfers += bool(data) and direction == self._direction
        if not data or direction != self._direction or self._transfers % self._period:
            return data
        place = self._random.integers(len(data))
        flipped = bytes([data[place] ^ 1 << self._random.integers(8)])
        return data[:place] + (flipped if self._fault == "flipped bit" else b"") + data[place + 1 :]

    def write(self, data):
        return self._port.write(self._spoilt(data, "out"))

    def read(self, count):
        return self._spoilt(self._port.read(count), "back")


@contextmanager
def faulty(port, *fault):
    with Board(port) as board:
        board.link._port = FaultyPort(board.link._port, *fault)
        yield board


def test_a_job_of_several_packets(port):
    with Board(port) as board:
        assert board.capacity == SERIAL_CORE
        run = board.run(MODEL, X, predict=[X[:1]])
    assert X.size > 2 * MOST_WORDS
    assert (run.labels.tolist(), run.predictions[0].tolist()) == (LABELS.tolist(), [LABELS[0]])


@pytest.mark.soak
@pytest.mark.parametrize("capacity", [WIDE_LATTICE, ODD_LATTICE, ODD_CORE])
def test_random_jobs_on_a_pipelined_core(capacity):
    with VirtualBoard(capacity) as virtual, Board(virtual.port) as board:
        for seed in range(6):
            model, points = any_job(np.random.default_rng(seed), capacity)
            many = np.resize(points, (1100 if seed == 0 else 3, points.shape[1]))
            run = board.run(model, points, predict=[many])
            assert run.matches(model.fit_quietly(points))
            assert (run.predictions[0] == model.predict(many)).all()


@pytest.mark.soak
def test_records_of_several_replies_cross_a_faulty_line(monkeypatch):
    monkeypatch.setattr(link, "_FIRST_WAIT", 0.03)
    monkeypatch.setattr(link, "_ATTEMPTS", 16)
    points = np.indices((4, 4, 4)).reshape(3, -1).T * 3.0
    model = SCA(cell_size=1, min_points=1, input_bits=9)
    with VirtualBoard(replace(ODD_SPARSE, clusters=64, ways=8)) as virtual:
        with faulty(virtual.port, "back", "flipped bit", 97) as board:
            run = board.run(model, points)
            assert run.records == board.fitted(model, points).records_
            assert len(run.records.packet(run.status)) > 2 * MOST_WORDS and board.link.repeats > 0
        with Board(virtual.port) as board:
            assert len(board.run(model.with_parameters(min_points=2), points).records) == 0
            with pytest.raises(InputError, match="runs sparse, not sca"):
                board.run(SCA(3), points)


def test_a_board_whose_answer_comes_late_is_given_longer(port):
    with Board(port) as board:
        board.link._port.write(board.link._next_request(Request.READ))  # as if its host had given up waiting
        board.link._patience = 0
        assert board.link.read(0) == int.from_bytes(b"HiD1")
        assert board.link._patience >= 2 * link._FIRST_WAIT


@pytest.mark.parametrize("fault", ["flipped bit", "lost byte"])
@pytest.mark.parametrize("direction", ["out", "back"])
def test_damage_is_made_good(port, monkeypatch, direction, fault):
    monkeypatch.setattr(link, "_FIRST_WAIT", 0.03)
    monkeypatch.setattr(link, "_ATTEMPTS", 16)
    with faulty(port, direction, fault, 5 if direction == "out" else 23) as board:
        assert (board.run(MODEL, FEW).labels == MODEL.with_parameters().fit_predict(FEW)).all()
        assert board.link.repeats > 0


def test_a_line_that_stays_bad_is_an_error_and_the_next_job_works(port, monkeypatch):
    with faulty(port, "out", "flipped bit", 1) as board, monkeypatch.context() as patch:
        patch.setattr(link, "_FIRST_WAIT", 0.001)
        with pytest.raises(CoreError, match="no sound answer"):
            board.run(MODEL, FEW)
    with Board(port) as board:
        assert board.run(MODEL, FEW).n_clusters == 3


def test_a_core_that_is_reset_during_the_job_gives_no_labels(port):
    with Board(port) as board, pytest.raises(CoreError, match="disagrees with the model"):
        board.run(MODEL, FEW[:, :1], progress=lambda step, done: (step, done) == ("predict", 0) and board.link.reset())


def test_the_next_job_works_after_a_host_was_killed_inside_a_packet_of_its_frame(port, tmp_path, capsys):
    killed = f"""
import os, numpy as np
from inkcell.fpga import Board
from inkcell.reference import HiDUALM
board = Board({port!r})
def die(step, done):
    if done:
        board.link._port.write(b"~half a packet}}")
        os.kill(os.getpid(), 9)
board.run(HiDUALM(3, resolution=40, max_points=12), np.arange(4000.0).reshape(-1, 2), progress=die)
"""
    assert subprocess.run([sys.executable, "-c", killed]).returncode == -9
    np.save(tmp_path / "few.npy", FEW)
    command = ["cluster", str(tmp_path / "few.npy"), "-k", "3", "--set", "resolution=40", "--backend", "board"]
    assert main([*command, "--port", port]) == 0
    assert list(map(int, capsys.readouterr().out.split())) == HiDUALM(3, resolution=40).fit_predict(FEW).tolist()


@pytest.mark.parametrize(
    ("model", "points", "cause"),
    [
        (SCA(3), FEW, "runs hidualm, not sca"),
        (MODEL, np.tile(FEW, 2), "the data has 4 features, but the core has features = 3"),
        (MODEL.with_parameters(input_bits=12), FEW, "input_bits is 12, but the core's is 16"),
        (MODEL.with_parameters(max_points=46), X, "the core has points = 45"),
    ],
)
def test_a_job_that_the_bitstream_cannot_run_is_refused(port, model, points, cause):
    with Board(port) as board, pytest.raises(InputError, match=cause):
        board.run(model, points)


def test_a_fit_that_the_board_learnt_is_read_back(port):
    model = HiDUALM(3, resolution=8)
    with Board(port) as board:
        fit = board.run(model, FEW, read_fit=True).fit
        with pytest.raises(InputError, match="takes no fit"):
            board.run(fit, FEW)
    assert fit == model.fit(FEW).freeze()


@pytest.mark.parametrize(("slverr", "cause"), [(0, "the core refused features"), (1, "the bus refused features")])
def test_a_refused_write_is_an_error_with_or_without_slverr(port, slverr, cause):
    with Board(port) as board:
        driver = BusDriver(board.link, kind_of(board.capacity).register_table(board.capacity))
        driver.write("slverr", slverr)
        with pytest.raises(CoreError, match=cause):
            driver.write("features", SERIAL_CORE.features + 1)


def test_the_host_asks_for_low_latency_and_finds_the_board_s_rate(port, monkeypatch):
    class SlowBridge(serial.Serial):
        low_latency = False

        def set_low_latency_mode(self, wanted):
            self.low_latency = wanted

        def write(self, data):
            return super().write(data if self.baudrate == 115_200 else b"noise")

    monkeypatch.setattr(serial, "Serial", SlowBridge)
    with Board(port) as board:
        assert (board.link._port.baudrate, board.link._port.low_latency) == (115_200, True)
    monkeypatch.setattr(link, "_FIRST_WAIT", 0.001)
    with pytest.raises(CoreError, match="built for 1000000 baud"):
        Board(port, 1_000_000)


def test_two_hosts_cannot_share_a_board(port):
    with Board(port), pytest.raises(InputError, match="cannot open"):
        Board(port)


def test_a_port_with_no_board_is_an_error(monkeypatch):
    monkeypatch.setattr(link, "_FIRST_WAIT", 0.001)
    ends = os.openpty()
    with pytest.raises(CoreError, match="is an inkcell bitstream loaded"):
        Board(os.ttyname(ends[1]))
    for end in ends:
        os.close(end)
