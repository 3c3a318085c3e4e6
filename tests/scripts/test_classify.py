"""From a labelled file to a core, with the classes' names."""

import csv
import html
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from inkcell.reference import Fit
from inkcell.reference.config import CLASSIFIERS
from inkcell.rtl.ip.folder import ip_files
from inkcell.scripts.cli import main
from ip import C_FLAGS, succeed
from sklearn.datasets import make_blobs

POINTS, BLOBS = make_blobs(90, centers=[[0, 0], [9, 0], [4, 9]], random_state=0)
AWKWARD = ['a "b", c??/', "*/ é1 \\", "|{{ x }}|# <i>"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def inkcell(command):
    return main(command.split())


def write_shots(names):
    shots = pd.DataFrame(POINTS, columns=["i", "q"]).assign(state=np.array(names)[BLOBS])
    shots.to_csv("shots.csv", index=False)
    return shots


def printed(capsys):
    return [name for (name,) in csv.reader(io.StringIO(capsys.readouterr().out))]


@pytest.mark.parametrize("algorithm", CLASSIFIERS)
@pytest.mark.parametrize("names", [AWKWARD, ["00", "01", "10"], ["v1", "v1.0", "None"], [10, 9, -2]])
def test_names_come_back_as_the_file_spelt_them(capsys, algorithm, names):
    shots = write_shots(names)
    assert inkcell(f"fit shots.csv --classify --truth state -a {algorithm} -o fit.npz") == 0
    assert capsys.readouterr().out.startswith("3 class(es) in 2 feature(s)")
    assert Fit.load("fit.npz") == CLASSIFIERS[algorithm]().fit(shots[["i", "q"]], shots.state).freeze()
    assert inkcell("predict fit.npz shots.csv") == 0
    assert printed(capsys) == list(map(str, shots.state))


def test_predict_scores_by_name_and_replaces_only_its_own_output(capsys):
    write_shots(["g", "e", "f"])
    assert inkcell("fit shots.csv --classify --truth state -o fit.npz") == 0
    write_shots(["g", "e", "h"])[::-1].to_csv("later.csv", index=False)
    command = "predict fit.npz later.csv --truth state -o classes.csv"
    assert inkcell(command) == inkcell(command) == 0
    assert "accuracy on the rows: 66.7%" in capsys.readouterr().err
    Path("classes.csv").write_text("g\nmy notes\n")
    assert inkcell(command) == 2


def test_rows_with_no_class_are_not_learnt_and_a_formula_stays_text(capsys):
    shots = write_shots(["=1+1", "e", "-1"])
    shots.assign(i=shots.i.where(shots.index > 0)).to_csv("shots.csv", index=False)
    assert inkcell("fit shots.csv --classify --truth state --allow-missing -o fit.npz") == 0
    assert Fit.load("fit.npz").classes == ("=1+1", "e")
    capsys.readouterr()
    assert inkcell("predict fit.npz shots.csv --allow-missing") == 0
    missing, *others = printed(capsys)
    assert (missing, set(others)) == ("", {"'=1+1", "e"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--ignore state", "needs --truth"),
        ("--truth i --ignore state", "no column of classes"),
        ("--truth state -k 3", "HiDUALMClassifier: unknown parameter 'n_clusters'"),
        ("--truth state -a sca --max-distance auto", "SCAClassifier: unknown parameter 'max_distance'"),
        ("--truth state --backend rtl", "learns on the host"),
        ("--truth state --config spikes", "--config is for clustering"),
    ],
)
def test_what_cannot_be_learnt_gets_one_line(capsys, options, cause):
    write_shots(["g", "e", "f"])
    assert inkcell(f"fit shots.csv --classify {options} -o fit.npz") == 2
    assert re.fullmatch(f".*{re.escape(cause)}.*\n", capsys.readouterr().err)
    assert not Path("fit.npz").exists()


def test_the_header_and_the_datasheet_hold_any_names(tmp_path):
    names = sorted(f"{name}\n#{name}" for name in AWKWARD)
    fit = CLASSIFIERS["sca"]().fit(POINTS, np.array(names)[BLOBS]).freeze()
    files = ip_files(fit, "qubit", verilog_of=lambda core, name: "")
    Path("qubit.h").write_text(files["qubit.h"])
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "qubit.h"\nconst char *names[] = QUBIT_CLASS_NAMES;\n'
        'int main(void) { for (int n = 0; n < QUBIT_CLASSES; n++) printf("%s;", names[n]); return 0; }\n'
    )
    succeed(tmp_path, "cc", *C_FLAGS, "main.c", "-o", "names")
    assert succeed(tmp_path, "./names").split(";")[:-1] == names
    section = files["qubit_datasheet.md"].partition("## Classes")[2].partition("##")[0]
    rows = re.findall(r"(?m)^\| (\d) \| ([^|<*]*) \|$", section)
    assert [(int(label), html.unescape(name)) for label, name in rows] == list(enumerate(names))


@pytest.mark.tools
@pytest.mark.parametrize("algorithm", CLASSIFIERS)
def test_the_rtl_gives_the_model_s_classes(capsys, algorithm):
    write_shots(["g", "e", "f"])
    np.save("anywhere.npy", points := np.random.default_rng(0).uniform(-5, 14, (3000, 2)))
    assert inkcell(f"fit shots.csv --classify --truth state -a {algorithm} -o fit.npz") == 0
    capsys.readouterr()
    assert inkcell("predict fit.npz anywhere.npy --backend rtl") == 0
    assert printed(capsys) == Fit.load("fit.npz").predict(points).tolist()


@pytest.mark.tools
@pytest.mark.parametrize("algorithm", CLASSIFIERS)
def test_a_classifier_s_core_is_generated_and_verified(algorithm):
    write_shots(AWKWARD)
    assert inkcell(f"fit shots.csv --classify --truth state -a {algorithm} -o fit.npz") == 0
    assert inkcell("generate fit.npz -o ip") == inkcell("verify fit.npz shots.csv --rows 30") == 0
