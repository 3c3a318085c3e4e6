"""Categorical columns on the command line, and in the IP folder."""

import html
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from inkcell.reference import SCA, Fit
from inkcell.rtl.ip.folder import ip_files
from inkcell.scripts.cli import main
from ip import C_FLAGS, succeed

NAMES = ["=north*/", "01", "wést"]
ENERGY = np.random.default_rng(0).normal(np.repeat([500, 1300, 500, 900], 150), 20)
HITS = pd.DataFrame({"energy": ENERGY, "detector": np.repeat(NAMES, [300, 150, 150])})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    HITS.to_csv("hits.csv", index=False)


def inkcell(command):
    return main(command.split())


@pytest.mark.parametrize("names", [NAMES, [10, 9, 4000]])
def test_a_saved_fit_finds_its_categories_by_name(capsys, names):
    hits = HITS.assign(detector=np.repeat(names, [300, 150, 150]))
    hits.to_csv("hits.csv", index=False)
    assert inkcell("fit hits.csv --categorical detector -k 4 -o fit.npz") == 0
    model = SCA(4, categorical="detector").fit(hits)
    assert Fit.load("fit.npz") == model.freeze()
    Path("later.csv").write_text(f"detector,energy\n{names[2]},900\n77,900\n,900\n{names[1]},500\n", "utf-8")
    capsys.readouterr()
    assert inkcell("predict fit.npz later.csv --allow-missing") == 0
    assert list(map(int, capsys.readouterr().out.split())) == [model.labels_[-1], -1, -1, model.labels_[300]]


def test_records_name_each_cluster_s_category():
    assert inkcell("cluster hits.csv --categorical detector -k 4 --records records.csv -o labels") == 0
    records = pd.read_csv("records.csv", dtype={"detector_centre": str})
    assert sorted(records.detector_centre) == ["'=north*/", "'=north*/", "01", "wést"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("cluster hits.csv --categorical station", "the columns to cluster are"),
        ("cluster hits.csv --categorical detector -a hidualm", "are for sca"),
        ("cluster gappy.csv --categorical detector", "line 3, column 2 (detector): the cell is empty"),
        ("quantise hits.csv --categorical detector -o out", "quantise takes no categorical"),
        ("stream hits.csv --categorical detector --frame-rows 99 -o out", "a stream takes no categorical"),
        ("generate sca.toml --set categorical=1 -o out", "needs its categories listed"),
    ],
)
def test_what_does_not_suit_gets_one_line(capsys, command, cause):
    Path("gappy.csv").write_text("energy,detector\n1,a\n2,\n3,b\n")
    Path("sca.toml").write_text("[sca]\n")
    assert inkcell(command) == 2
    assert re.fullmatch(f".*{re.escape(cause)}.*\n", capsys.readouterr().err)


def test_the_header_and_the_datasheet_list_the_categories(tmp_path):
    files = ip_files(SCA(categorical="detector").fit(HITS).freeze(), "hits", verilog_of=lambda core, name: "")
    Path("hits.h").write_text(files["hits.h"])
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "hits.h"\nconst char *names[] = HITS_CATEGORIES_1;\n'
        'int main(void) { printf("%s;%s;%s", names[0], names[1], names[2]); return 0; }\n'
    )
    succeed(tmp_path, "cc", *C_FLAGS, "main.c", "-o", "names")
    assert succeed(tmp_path, "./names").split(";") == sorted(NAMES)
    assert "| 1 | =north*/ |" in html.unescape(files["hits_datasheet.md"])


@pytest.mark.tools
def test_a_run_leaves_files_that_repeat_it():
    assert inkcell("run hits.csv --categorical detector -k 4 -o out") == 0
    assert tomllib.loads(Path("out/inkcell.toml").read_text("utf-8"))["sca"]["categories"] == [sorted(NAMES)]
    assert "SCA_CATEGORIES_1" in Path("out/ip/inkcell_sca.h").read_text()
    assert inkcell("cluster hits.csv --config out/inkcell.toml -o again") == 0
    assert inkcell("predict out/fit.npz hits.csv --backend rtl -o later") == 0
    assert Path("out/labels.csv").read_text().split()[1:] == Path("again").read_text().split()
    assert Path("again").read_text() == Path("later").read_text()
