"""The commands with `-a alm`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from alm_jobs import ODD_ALM
from inkcell.fpga import VirtualBoard
from inkcell.reference import ALM, Fit
from inkcell.reference.config import dump_config, load_config
from inkcell.scripts.cli import main

X = np.random.default_rng(0).uniform([0, 250], [4096, 350], (120, 2))
Y = X[:, 0] / 40 * (1 + (X[:, 1] - 300) / 200)
LEARN = "sensor.csv -a alm --truth <kPa>"
SMALL = ALM(3, resolution=7, passes=4, max_points=37, capacity=ODD_ALM)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"raw": X[:, 0], "<kPa>": Y, "$kelvin_$": X[:, 1]}).to_csv("sensor.csv", index=False)
    Path("small.toml").write_text(dump_config(SMALL))


def inkcell(command):
    return main(command.split())


def printed(capsys):
    return np.array(capsys.readouterr().out.split(), float)


def test_cluster_fit_and_predict_give_the_model_s_values(capsys):
    wanted = ALM().fit(X, Y).predict(X)
    assert inkcell(f"cluster {LEARN}") == 0
    assert printed(capsys) == pytest.approx(wanted, abs=1e-9)
    assert inkcell(f"fit {LEARN} -o fit.npz") == 0
    assert capsys.readouterr().out == "a function of 2 input(s), in 16 plane(s): fit.npz\n"
    for _ in range(2):  # its own result may be replaced
        assert inkcell("predict fit.npz sensor.csv --truth <kPa> -o values.txt") == 0
    assert np.loadtxt("values.txt") == pytest.approx(wanted, abs=1e-9)
    assert f"against <kPa>: RMS error {np.sqrt(np.mean((wanted - Y) ** 2)):.3g}," in capsys.readouterr().err
    assert inkcell("cluster sensor.csv -o values.txt") != 0
    assert "holds something other than labels" in capsys.readouterr().err


def test_a_row_with_no_target_is_left_out(capsys):
    Path("gaps.csv").write_text("x,y\n0,0\n1,\n2,4\n,9\n")
    assert inkcell("cluster gaps.csv -a alm --truth y --allow-missing") == 0
    assert printed(capsys) == pytest.approx([0, np.nan, 4, np.nan], abs=1e-3, nan_ok=True)


def test_run_leaves_outputs_a_fit_and_a_report_of_planes(capsys):
    assert inkcell("run sensor.csv --config small.toml --truth <kPa> -o out") == 0
    assert "0 outputs differ" in capsys.readouterr().out
    outputs, summary = pd.read_csv("out/outputs.csv").output, json.loads(Path("out/summary.json").read_text())
    assert outputs.tolist() == pytest.approx(Fit.load("out/fit.npz").predict(X), abs=1e-9)
    assert summary["fixed_vs_truth"]["max"] == pytest.approx(abs(outputs - Y).max())
    report = Path("out/report.html").read_text()
    assert report.count('alt="The plane of') == 6
    assert "&lt;kPa&gt; against raw" in report and "<kPa>" not in report
    assert (
        f"where low is {Fit.load('out/fit.npz').output_range[0]} and"
        in Path("out/ip/inkcell_alm_datasheet.md").read_text()
    )


@pytest.mark.tools
def test_quantise_gives_errors_in_the_target_s_units(capsys):
    assert inkcell(f"quantise {LEARN} --input-bits 5,12,16 --rounding nearest --target-error 0.2 -j 1 -o out") == 0
    results, chosen = json.loads(Path("out/quantise.json").read_text()), load_config("out/inkcell.toml").model
    errors = chosen.fit(X, Y).predict(X) - ALM(arithmetic="float").fit(X, Y).predict(X)
    assert results["recommended"]["input_bits"] == chosen.input_bits == 12
    assert results["recommended"]["rms"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-6)
    assert [stage["name"] for stage in results["stages"]] == ["input", "evaluator", "learner", "outputs"]
    assert inkcell(f"quantise {LEARN} --input-bits 5 --rounding nearest --target-error 0.2 -j 1 -o out") == 1


def test_tune_scores_unseen_rows():
    assert inkcell(f"tune {LEARN} --trials 12 -j 1 -o out") == 0
    results = json.loads(Path("out/tune.json").read_text())
    assert results["untuned_r2"] <= results["tuned_r2"] < 1
    assert results["held_out_r2"] > 0.95
    assert load_config("out/inkcell.toml").model.passes == results["parameters"]["passes"]


@pytest.mark.tools
def test_a_board_learns_and_an_evaluator_on_a_board_follows(capsys):
    with VirtualBoard(SMALL) as board:
        learning = f"--truth <kPa> --backend board --port {board.port}"
        assert inkcell(f"fit sensor.csv {learning} -o fit.npz") == 0
    fit = Fit.load("fit.npz")
    assert fit.table == SMALL.with_parameters(passes=None).fit(X, Y).table_
    capsys.readouterr()
    with VirtualBoard(fit) as board:
        assert inkcell(f"predict fit.npz sensor.csv --backend board --port {board.port}") == 0
    assert printed(capsys) == pytest.approx(fit.predict(X), abs=1e-9)


@pytest.mark.tools
def test_verify_runs_every_bench(capsys):
    assert inkcell("verify small.toml sensor.csv --truth <kPa> --rows 20") == 0
    assert capsys.readouterr().out.count(": passed") == 5


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cluster sensor.csv -a alm", "alm needs --truth"),
        (f"cluster {LEARN} -k 3", "unknown parameter 'n_clusters'"),
        (f"cluster {LEARN} --records r.csv", "--records are of clusters"),
        (f"cluster {LEARN} --noise 0", "--noise names a class"),
        (f"run {LEARN} --send-records -o out", "an alm core has no records"),
        (f"stream {LEARN} --frame-rows 9 -o out", "a stream tracks clusters"),
        (f"quantise {LEARN} --target-ari 0.9 -o out", "alm takes --target-error"),
        ("quantise sensor.csv --target-error 1 -o out", "hidualm takes --target-ari"),
        (f"fit {LEARN} --classify -o fit.npz", "must be one of hidualm, sca"),
    ],
)
def test_what_has_no_meaning_for_a_regressor_is_refused(capsys, command, message):
    assert inkcell(command) == 2
    assert message in capsys.readouterr().err
