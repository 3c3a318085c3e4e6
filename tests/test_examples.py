"""Each example, as a user runs it: on the RTL, and against the truth of its scene."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from field import label_of_each
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

pytestmark = pytest.mark.tools

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(tmp_path):
    """Gives the example's own names, its folder, its summary and the RTL's labels."""

    def run(name, core):
        subprocess.run([sys.executable, EXAMPLES / f"{name}.py"], cwd=tmp_path, check=True)
        folder = tmp_path / "build" / name
        summary = json.loads((folder / "summary.json").read_text())
        assert summary["bit_exact"] is True
        assert "Bit-exact" in (folder / "report.html").read_text("utf-8")
        assert f"module inkcell_{core}" in (folder / f"ip/inkcell_{core}.v").read_text("utf-8")
        return runpy.run_path(EXAMPLES / f"{name}.py"), folder, summary, pd.read_csv(folder / "labels.csv").label

    return run


def own_labels(names, labels, least):
    """By each true cluster's name, the label that this share of it has, and no other cluster."""
    real = names != "-1"
    truth, found = pd.factorize(names[real])
    commonest, shares = zip(*label_of_each(truth, labels[real].to_numpy()).values(), strict=True)
    assert min(shares) >= least and min(commonest) >= 0 and len(set(commonest)) == len(found)
    return dict(zip(found, commonest, strict=True))


def test_radar(run):
    example, folder, summary, labels = run("radar", "stream")
    pulses, records = example["pulses"](), pd.read_csv(folder / "records.csv")
    # No fit knows an emitter in the dwell in which it is first heard.
    learnt = pulses.dwell > pulses.groupby("emitter").dwell.transform("min")
    identities = own_labels(pulses.emitter[learnt], labels[learnt], least=0.97)
    assert len(identities) == summary["n_identities"] == summary["n_recovered"] == 6
    assert (labels[pulses.emitter == "-1"] == -1).mean() > 0.99
    assert records.query(f"identity == {identities['newcomer']} and new").frame.tolist() == [18]
    assert records.query(f"identity == {identities['weather']} and count == 0").frame.tolist() == [12, 13, 14]
    last = records.query(f"identity == {identities['aircraft']}").iloc[-1]
    assert last["bearing (°)_centre"] == pytest.approx(39, abs=2)
    assert last.last_user == pulses.toa_us[labels == identities["aircraft"]].max()
    assert summary["boards"]["ulx3s-85f"] == [] and (folder / "radar.png").stat().st_size < 100_000


def test_lidar(run):
    example, folder, summary, labels = run("lidar", "sca")
    sweep, records = example["sweep"]().reset_index(drop=True), pd.read_csv(folder / "records.csv")
    objects = own_labels(sweep.object, labels, least=1)
    assert len(objects) == summary["n_clusters"] == summary["n_recovered"] == 45
    assert (labels[sweep.object == "-1"] == -1).mean() > 0.85
    assert summary["records_from"] == "rtl" and summary["boards"]["ulx3s-85f"] == []
    for axis in ("x (m)", "y (m)", "z (m)"):
        true, boxes = sweep.groupby("object")[axis], records.loc[list(objects.values())]
        below = true.min()[list(objects)].to_numpy() - boxes[f"{axis}_low"]
        above = boxes[f"{axis}_high"] - true.max()[list(objects)].to_numpy()
        # A box ends at a cell's edge, and can take in a raindrop in the next cell.
        assert np.array([below, above]) == pytest.approx(0.3, abs=0.31)


def test_spikes(run):
    _, folder, summary, labels = run("spikes", "labeller")
    neurons = pd.read_csv(folder / "later.csv").neuron
    assert len(own_labels(neurons, labels, least=0.98)) == summary["n_recovered"] == 4
    assert labels[labels >= 0].groupby(neurons).nunique().max() == 1  # the others are unknown, not wrong
    assert (labels[neurons == "-1"] == -1).all()
    assert (summary["boards"]["icebreaker"], summary["clock_mhz"]) == ([], 24)


def test_qubit(run):
    _, folder, summary, labels = run("qubit", "labeller")
    calibration, shots = (pd.read_csv(folder / f"{name}.csv") for name in ("calibration", "shots"))
    peer = QuadraticDiscriminantAnalysis().fit(calibration.iloc[:, :2], calibration.state)
    assert summary["accuracy"] == (labels == shots.state).mean() > peer.score(shots.iloc[:, :2], shots.state) - 0.003
    assert (labels[shots.state == "|2>"] == "|2>").mean() > 0.8
    assert summary["cycles"] < len(shots) + 100
