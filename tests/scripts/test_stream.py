"""`inkcell stream`."""

import io
import json
import pickle
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from inkcell.fpga import VirtualBoard
from inkcell.reference import SCA, Tracker
from inkcell.reference.config import dump_config, load_config
from inkcell.scripts.cli import main
from inkcell.scripts.options import ModelOptions
from inkcell.scripts.request import load_design
from inkcell.scripts.stream import history, job
from inkcell.sim.streaming import Frame, StreamSimulation
from reports import rows_of
from stream_jobs import tracker_of

ROWS, FRAMES = 120, 8
_random = np.random.default_rng(0)
# Two blobs drift. A third, far from them, is heard from frame 3, and the second is silent in frame 5.
KINDS = np.concatenate([np.resize([0, *[1] * (n != 5), *[2] * (n >= 3)], ROWS) for n in range(FRAMES)])
SWEEPS = np.arange(FRAMES).repeat(ROWS)
POINTS = _random.normal(np.array([[10, 10], [30, 20], [90, 60]])[KINDS] + SWEEPS[:, None] / 8, 1).round(3)
TABLE = pd.DataFrame(POINTS, columns=["x", "=y"]).assign(sweep=SWEEPS, kind=KINDS, tick=5 * np.arange(len(KINDS)))
STREAM = "stream data.csv --frame-by sweep --truth kind --user tick -o out --backend fixed"
SPARSE = f"{STREAM} --cell-size 2"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("data.csv", index=False)


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr(job, "render_stream_report", lambda *arguments: "")


def summary():
    return json.loads(Path("out/summary.json").read_text())


def test_the_results_are_those_of_the_tracker_that_the_configuration_gives(capsys):
    assert main(f"{SPARSE} --patience 2".split()) == 0
    tracker = load_config("out/inkcell.toml").tracker
    results = [tracker.update(POINTS[n == SWEEPS], TABLE.tick[n == SWEEPS]) for n in range(FRAMES)]
    labels, records = pd.read_csv("out/labels.csv"), pd.read_csv("out/records.csv")
    assert (tracker.settings.patience, labels.frame.tolist()) == (2, SWEEPS.tolist())
    assert labels.label.tolist() == np.concatenate([result.labels for result in results]).tolist()
    expected = [
        [result.frame, *record[:2], record.new, record.last_user, *(record.centre or [None] * 2)]
        for result in results
        for record in result.clusters
    ]
    written = records[["frame", "identity", "count", "new", "last_user", "x_centre", "'=y_centre"]]
    np.testing.assert_allclose(written, np.array(expected, float), atol=1e-4)
    assert records[records["count"] == 0][["frame", "identity"]].to_numpy().tolist() == [[5, 1]]
    assert (summary()["n_identities"], summary()["bit_exact"]) == (3, None)
    assert "8 frames, 960 points, 3 identities" in capsys.readouterr().out
    report = Path("out/report.html").read_text("utf-8")
    assert report.count("<img") == 4 and "Frame 7" in report and "=y against x" in report
    # The third blob is −1 in the first of its five frames.
    assert ["2", "yes", "81.8%"] in [row[:3] for row in rows_of(report)]


@pytest.mark.parametrize(("options", "shift"), [("-a sca", 0), ("-a hidualm", 0), ("--cell-size 2", 9000)])
def test_a_first_pass_finds_a_range_that_holds_the_later_clusters(no_report, options, shift):
    TABLE.assign(x=TABLE.x + shift * (KINDS == 2)).to_csv("data.csv", index=False)
    assert main(f"{STREAM} {options}".split()) == 0
    assert summary()["n_saturated"] == 0
    assert (pd.read_csv("out/labels.csv").label[(KINDS == 2) & (SWEEPS > 3)] == 2).mean() > 0.9


def test_a_pipe_gives_what_the_file_does_and_keeps_the_place_of_a_missing_row(monkeypatch, no_report):
    text = TABLE.mask((TABLE.index.to_numpy()[:, None] % 241 < 121) & (TABLE.columns == "x")).to_csv(index=False)
    Path("data.csv").write_text(text)
    command = f"{SPARSE} --allow-missing --set input_range=0,100"
    assert main(command.split()) == 0
    from_file = Path("out/labels.csv").read_text()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert main(command.replace("data.csv", "-").split()) == 0
    assert Path("out/labels.csv").read_text() == from_file
    labels = pd.read_csv("out/labels.csv").label
    assert (len(labels), labels[labels.index % 241 < 121].max(), labels.max()) == (len(TABLE), -1, 2)


def test_a_late_fault_keeps_the_frames_before_it_and_their_report(capsys):
    lines = Path("data.csv").read_text().splitlines(keepends=True)
    lines[6 * ROWS + 9] = "oops" + lines[6 * ROWS + 9]
    Path("data.csv").write_text("".join(lines))
    assert main(SPARSE.split()) == 2
    assert "data.csv: line 730, column 1 (x): 'oops" in capsys.readouterr().err.splitlines()[-1]
    assert pd.read_csv("out/labels.csv").frame.tolist() == SWEEPS[: 6 * ROWS].tolist()
    assert pd.read_csv("out/records.csv").frame.max() == 5
    assert "ended early, after 6 frames: data.csv: line 730" in Path("out/report.html").read_text("utf-8")


def test_each_frame_is_on_disk_before_the_next_and_an_interrupt_keeps_them(monkeypatch, no_report):
    def update(tracker, *frame, update=Tracker.update):
        assert Path("out/labels.csv").read_text().count("\n") == 1 + ROWS * tracker.frames
        if tracker.frames == 3:
            raise KeyboardInterrupt
        return update(tracker, *frame)

    monkeypatch.setattr(Tracker, "update", update)
    assert main(SPARSE.split()) == 130
    assert (summary()["n_frames"], summary()["ended_by"]) == (3, "interrupted")


def test_the_rtl_gives_the_results_and_one_label_that_differs_fails(capsys, monkeypatch, no_report):
    def one_off(core, *frame, update=StreamSimulation.update):
        result = update(core, *frame)
        result.labels[0] += 50 * (result.frame == 4)
        return result

    monkeypatch.setattr("inkcell.scripts.ip.cached_design", lambda kind, key, generate: key)  # spares the Verilog
    Path("small.toml").write_text(dump_config(tracker_of("sparse")))
    command = "stream data.csv --frame-by sweep --ignore tick --config small.toml -o out"
    assert main(f"{command}/model --backend fixed".split()) == main(command.split()) == 0
    for name in ("labels.csv", "records.csv"):
        assert Path("out", name).read_bytes() == Path("out/model", name).read_bytes()
    assert (summary()["bit_exact"], summary()["n_identities"], summary()["core"]["tracks"]) == (True, 3, 8)
    assert summary()["frame_cycles"] > 2 * ROWS
    assert "by estimate, the core fits ulx3s-85f" in capsys.readouterr().out
    assert load_design("out/inkcell.toml", None, ModelOptions()).core_capacity() == tracker_of("sparse").core_capacity()
    assert "'patience': 4" in Path("out/ip/inkcell_stream.v").read_text()
    monkeypatch.setattr(StreamSimulation, "update", one_off)
    assert main(command.split()) == 1
    assert "frame 4: the RTL and the model disagree" in capsys.readouterr().err
    assert (summary()["n_differing_frames"], pd.read_csv("out/labels.csv").label[4 * ROWS]) == (1, 50)


@pytest.mark.parametrize(
    ("name", "packets"), [("sparse", 1), pytest.param("bundled cells", 2, marks=pytest.mark.tools)]
)
def test_the_time_to_learn_a_frame_is_the_period_of_such_frames_in_lockstep(name, packets):
    core = StreamSimulation(tracker_of(name, frame_packets=packets))
    frame, clocks = POINTS[:ROWS, [0, 1, 1][: core.capacity.features]], []
    for count in (3, 4):
        core.restart()
        core.send([Frame(frame)] * count)
        clocks.append(core.clocks)
    assert core.learning_clocks(frame) == pytest.approx(clocks[1] - clocks[0], abs=2 * core.bounds.latency)


@pytest.mark.soak
def test_a_board_gives_its_core_and_the_model_s_results(capsys, no_report):
    command = "stream data.csv --frame-by sweep --ignore tick --cell-size 3 --min-points 3 --set input_range=-9,120"
    with VirtualBoard(tracker_of("sparse").core_capacity()) as board:
        on_board = f"--backend board --port {board.port}"
        assert main(f"{command} {on_board} -o out".split()) == 0
        assert main(f"cluster data.csv --cell-size 3 {on_board}".split()) == 2
    assert "use `inkcell stream`" in capsys.readouterr().err
    repeat = "stream data.csv --frame-by sweep --config out/inkcell.toml --backend fixed -o model"
    assert main(repeat.split()) == 0
    for name in ("labels.csv", "records.csv"):
        assert Path("out", name).read_bytes() == Path("model", name).read_bytes()
    assert (summary()["n_identities"], summary()["core"]["tracks"]) == (3, 8)


def test_bench_runs_a_stream_s_core_free_at_a_point_per_clock(capsys):
    Path("built").mkdir()
    built = {"algorithm": "stream", "core": asdict(tracker_of("sparse").core_capacity()), "fmax_mhz": 100}
    Path("built/build.json").write_text(json.dumps(built))
    assert main(["bench", "--build", "built", "--rows", "3000"]) == 0
    *_, cycles, mhz, _, rate, _ = capsys.readouterr().out.split()
    assert mhz == "100.0"
    assert 6000 < int(cycles.replace(",", "")) < 6200 and 96 < float(rate) < 100


def test_an_edited_result_is_kept(capsys, no_report):
    assert main(SPARSE.split()) == 0
    Path("out/records.csv").write_text("mine")
    assert main(SPARSE.split()) == 2
    assert "was changed after inkcell wrote it" in capsys.readouterr().err
    assert (Path("out/records.csv").read_text(), summary()["n_frames"]) == ("mine", FRAMES)


def test_trouble_is_told_once(capsys, no_report):
    command = "stream data.csv --columns x,=y --frame-rows 137 --cell-size 2 --tracks 2 --backend fixed -o out"
    assert main(command.split()) == 0
    errors = capsys.readouterr().err
    assert errors.count("raise --tracks") == errors.count("frame 7: no fit came of it") == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("data.csv", "one of --frame-rows N and --frame-by"),
        ("data.csv --frame-rows 9 --frame-by sweep", "one of --frame-rows N and --frame-by"),
        ("data.csv --frame-by dwell", "no column is named 'dwell'"),
        ("data.csv --frame-rows 9 --user x", "line 2, column 1 (x): TUSER is a whole number"),
        ("data.csv --frame-rows 9 --memory 0.5", "HiDUALM has none"),
        ("data.csv --frame-rows 9 --tracks 6", "power of two"),
        ("data.csv --frame-rows 9 --backend float", "--backend"),
        ("data.csv --frame-rows 9 --cell-size 0", "cell_size"),
        ("- --frame-rows 9", "--set input_range"),
        ("absent.csv --frame-rows 9", "No such file"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(capsys, options, cause):
    assert main(f"stream {options} -o out".split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("out").exists()


def test_the_history_keeps_its_size_and_its_sums_while_identities_come_and_go(monkeypatch):
    monkeypatch.setattr(history, "SHOWN_LIVES", 2)
    tracker, kept = Tracker(SCA(cell_size=1, min_points=2, input_range=(0, 100)), patience=0), history.History(1)
    cycle = [tracker.update([[5], [5], [20 + 30 * (n % 3)], [20 + 30 * (n % 3)]]) for n in range(4)]
    sizes = []
    for frame in range(4 * history.SPANS + 1):
        kept.add(cycle[3])
        sizes += [len(pickle.dumps(kept))] * (frame % history.SPANS == 0)
    assert max(sizes) < 4 * sizes[0]
    assert kept.identities > 1000
    assert (kept.span_frames, kept.edges[-1], kept.points.sum()) == (8, 1025, 4 * 1025)
    steady = kept.lives[0]
    assert (steady.identity, steady.points, steady.counts[127:130].tolist()) == (0, 2 * 1025, [16, 2, 0])
    assert np.isnan(steady.centres[:, 0]).tolist() == [False] * 129 + [True] * 127
