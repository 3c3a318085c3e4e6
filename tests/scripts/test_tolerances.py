"""Sparse cells, `max_distance` and records, through the commands."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from inkcell.fpga import VirtualBoard
from inkcell.reference import SCA, Fit, HiDUALM
from inkcell.reference.config import dump_config, load_config
from inkcell.scripts import run
from inkcell.scripts.bench_data import lidar_frame
from inkcell.scripts.cli import main
from inkcell.scripts.options import DataOptions
from inkcell.scripts.reading.dataset import load_dataset
from inkcell.sim import quantisation_error
from inkcell.sim.agreement import score
from inkcell.sim.measures import measures
from reports import report_of
from sparse_jobs import ODD_SPARSE

EMITTERS = np.array([[9400, 2, 359], [9000, 8, 120], [9650, 5, 240]])
KINDS = np.append(np.arange(180) % 3, np.full(20, -1))
_random = np.random.default_rng(0)
PULSES = _random.normal(EMITTERS[KINDS], [3, 0.2, 2])
PULSES[KINDS < 0] = _random.uniform([8000, 0, 0], [10_000, 50, 360], (20, 3))
PULSES[:, 2] %= 360
COLUMNS = ["MHz", "width, µs", "bearing"]
RADAR = "pulses.csv --truth kind --cell-size 10,1,5 --period 0,0,360"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(PULSES, columns=COLUMNS).assign(kind=KINDS).to_csv("pulses.csv", index=False)


def printed(capsys, command):
    assert main(command.split()) == 0
    return capsys.readouterr().out


def labels(capsys, command):
    return list(map(int, printed(capsys, command).split()))


def test_the_options_the_assignments_a_file_and_a_saved_fit_all_give_the_emitters(capsys):
    Path("own.toml").write_text("[sca]\ncell_size = [10, 1, 5]\nperiod = [0, 0, 360]")
    assert "labelled by sparse cells" in printed(capsys, f"fit {RADAR} -o fit.npz")
    for command in (
        f"cluster {RADAR}",
        "cluster pulses.csv --truth kind --set cell_size=10,1,5 --set period=0,0,360",
        "cluster pulses.csv --truth kind --config own.toml",
        "predict fit.npz pulses.csv",
    ):
        assert labels(capsys, command) == KINDS.tolist()


def test_records_have_the_data_s_units_and_names_and_cross_the_wrap(capsys):
    printed(capsys, f"cluster {RADAR} --records records.csv")
    records = pd.read_csv("records.csv")
    assert list(records)[:6] == ["label", "count", "MHz_centre", "MHz_low", "MHz_high", "width, µs_centre"]
    assert records[["label", "count"]].to_numpy().tolist() == [[0, 60], [1, 60], [2, 60]]
    centres, lows, highs = (records.iloc[:, place::3].to_numpy()[:, -3:] for place in (2, 0, 1))
    assert (np.abs((centres - EMITTERS + 180) % 360 - 180) < [5, 0.5, 2.5]).all()
    assert (lows < highs).tolist() == [[True, True, False], [True] * 3, [True] * 3]
    assert (lows[1] <= PULSES[KINDS == 1]).all()
    assert (highs[1] >= PULSES[KINDS == 1]).all()


@pytest.fixture
def on_a_small_core(capsys):
    """Options for a job that it can run. The model's labels and records are in model.txt and model.csv."""
    Path("small.toml").write_text(dump_config(SCA(cell_size=1, input_bits=9, capacity=ODD_SPARSE)))
    options = "pulses.csv --truth kind --cell-size 100,2,15 --period 0,0,360 --min-points 20"
    printed(capsys, f"cluster {options} --config small.toml --records model.csv -o model.txt")
    return options


@pytest.mark.tools
def test_run_writes_the_core_s_records_and_fails_if_they_differ(capsys, monkeypatch, on_a_small_core):
    def one_count_off(*arguments, simulate=run.simulate_fitted, **options):
        result = simulate(*arguments, **options)
        return replace(result, records=replace(result.records, counts=result.records.counts + np.array([1, 0, 0])))

    command = f"run {on_a_small_core} --config small.toml -o out"
    assert "the records agree" in printed(capsys, command)
    assert Path("out/records.csv").read_bytes() == Path("model.csv").read_bytes()
    assert "as the RTL sent them" in Path("out/report.html").read_text("utf-8")
    monkeypatch.setattr(run, "simulate_fitted", one_count_off)
    assert main(command.split()) == 1
    summary = json.loads(Path("out/summary.json").read_text())
    assert (summary["n_differing"], summary["records_agree"], summary["bit_exact"]) == (0, False, False)
    assert pd.read_csv("out/records.csv")["count"][0] == pd.read_csv("model.csv")["count"][0] + 1


@pytest.mark.soak
def test_a_board_with_sparse_cells_gives_the_model_s_labels_records_and_fit(capsys, monkeypatch, on_a_small_core):
    printed(capsys, f"fit {on_a_small_core} --config small.toml -o model.npz")
    fits, fit = [], SCA.fit
    monkeypatch.setattr(SCA, "fit", lambda model, X, y=None: fits.append(len(X)) or fit(model, X))
    with VirtualBoard(ODD_SPARSE) as board:
        on_board = f"--backend board --port {board.port}"
        assert (
            printed(capsys, f"cluster {on_a_small_core} {on_board} --records board.csv")
            == Path("model.txt").read_text()
        )
        assert fits.count(len(PULSES)) == 1
        printed(capsys, f"fit {on_a_small_core} {on_board} -o board.npz")
        assert main(f"cluster pulses.csv {on_board}".split()) == 2
    assert "give --cell-size" in capsys.readouterr().err
    assert Path("board.csv").read_bytes() == Path("model.csv").read_bytes()
    assert Fit.load("board.npz") == Fit.load("model.npz")


def test_a_fit_of_noise_alone_says_so_and_has_no_records(capsys):
    assert main(f"cluster {RADAR} --min-points 100 --records records.csv".split()) == 0
    output = capsys.readouterr()
    assert set(output.out.split()) == {"-1"}
    assert "every point is noise" in output.err
    assert "ARI against kind: 0.000" in output.err
    assert Path("records.csv").read_text("utf-8").count("\n") == 1


@pytest.mark.parametrize("options", ["-a sca --max-distance auto", "--max-distance 30,2"])
def test_a_stranger_is_unknown_to_a_fit_with_a_max_distance(capsys, options):
    np.save("known.npy", PULSES[KINDS >= 0, :2])
    np.save("later.npy", [*EMITTERS[:, :2], [9200, 5], [20_000, 5]])
    printed(capsys, f"fit known.npy -k 3 {options} -o fit.npz")
    later = labels(capsys, "predict fit.npz later.npy")
    assert (sorted(later[:3]), later[3:]) == ([0, 1, 2], [-1, -1])


@pytest.mark.parametrize("model", [SCA(3, max_distance="auto"), HiDUALM(3, max_distance=(30, 2))], ids=repr)
def test_the_report_and_the_stages_of_error_allow_for_unknown_points(model):
    model = model.with_parameters(input_range=([8900, 0], [9700, 12]))
    data = load_dataset("pulses.csv", DataOptions(ignore="bearing,kind"))
    unknown = (model.fit(data.points).labels_ < 0).sum()
    assert f"outliers</td><td>{unknown}<" in report_of(data, model)
    error = quantisation_error(model, data.points)
    assert (error.ari, error.stages["input"].diverges) == (1, False)
    assert error.stages["input"].max_error <= error.stages["input"].bound


def test_noise_is_no_cluster_to_any_measure():
    scores = measures(np.repeat([0, 1], 50), np.repeat([0, -1], 50))
    assert (scores["F-measure"], scores["accuracy"]) == (0.5, 0.5)
    assert max(scores.values()) < 0.8
    assert measures(np.repeat([0, 1], 50), np.full(100, -1))["ARI"] == 0


@pytest.mark.parametrize("names", [[1, 2, 3, 0], [1.0, 2.0, 3.0, 0.0], ["a", "b", "c", "0"]])
def test_a_class_can_be_named_as_noise(capsys, names):
    pd.DataFrame(PULSES, columns=COLUMNS).assign(kind=np.array(names)[KINDS]).to_csv("pulses.csv", index=False)
    assert main(f"cluster {RADAR} --noise 0".split()) == 0
    assert "ARI against kind: 1.000" in capsys.readouterr().err


def test_tune_finds_cells_that_give_the_emitters_and_leave_the_noise(capsys):
    printed(capsys, "tune pulses.csv --truth kind --cell-size 1.5,.15,.75 --period 0,0,360 --trials 40 -j 1 -o out")
    results = json.loads(Path("out/tune.json").read_text())
    assert results["untuned_ari"] < 0.8
    assert results["tuned_ari"] == 1
    assert labels(capsys, "cluster pulses.csv --config out/inkcell.toml") == KINDS.tolist()
    printed(capsys, "tune pulses.csv --truth kind --set cell_size=2,0.2,1 --trials 5 -j 1 -o kept")
    assert load_config("kept/inkcell.toml").model.cell_size == [2, 0.2, 1]


def test_quantise_leaves_out_words_that_are_too_short_for_the_cells(capsys):
    printed(capsys, f"quantise {RADAR} --input-bits 4,12,16 --target-ari 0.99 -j 1 -o out")
    results = json.loads(Path("out/quantise.json").read_text())
    assert {choice["input_bits"] for choice in results["sweep"]} == {12, 16}
    assert [stage["name"] for stage in results["stages"]] == ["input", "hot cells", "labels"]
    assert all(error["max_error"] <= error["bound"] for error in results["word_errors"])
    assert labels(capsys, "cluster pulses.csv --config out/inkcell.toml") == KINDS.tolist()


@pytest.mark.parametrize(
    ("X", "min_points", "words"),
    [
        (np.indices((60, 50)).reshape(2, -1).T * 3.0, 1, "and 2,800 smaller"),
        (np.arange(40.0)[:, None] * 3, 2, "noise</td><td>40<"),
        (np.repeat(np.eye(8) * 9, 5, axis=0), 5, "<figcaption>x7 against x"),
    ],
    ids=["thousands of clusters", "all noise", "eight features"],
)
def test_the_report_of_sparse_cells_copes(X, min_points, words):
    np.save("points.npy", X)
    report = report_of(load_dataset("points.npy"), SCA(cell_size=1, min_points=min_points).fit(X))
    assert words in report
    assert len(report) < 2 * 10**6


def test_bench_times_sparse_cells_beside_dbscan_on_its_frame_or_a_file(capsys):
    for command, clusters in ("--rows 4000 --cell-size 0.9 --min-points 4", 50), ("pulses.csv --ignore kind", 3):
        options = "" if "--cell-size" in command else "--cell-size 10,1,5"
        rows = [line.split()[-5:] for line in printed(capsys, f"bench {command} {options}").splitlines()]
        timed = [row for row in rows if len(row) == 5 and row[2].endswith("%")]
        assert len(timed) >= 2
        assert all(int(count) >= clusters and float(ari) > 0.9 for _, count, _, ari, _ in timed)
        assert max(float(row[-1]) for row in timed[1:]) == 1


def test_the_benchmark_s_frame_has_its_hundred_objects():
    frame = lidar_frame(2**17)
    found = SCA(cell_size=0.3, min_points=10).fit(frame.X)
    assert (len(frame.X), frame.k, found.n_clusters_) == (2**17, 100, 100)
    assert score(frame.classes, found.labels_) > 0.999
