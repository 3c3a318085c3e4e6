"""For each kind of core, a user's commands run the RTL itself: a fault in it shows in what they print."""

import re

import numpy as np
import pandas as pd
import pytest
from faults import Fault, run_in_a_copy
from inkcell.reference import SCA, HiDUALM
from inkcell.reference.config import dump_config
from inkcell.scripts.cli import main
from jobs import ODD_CORE, ODD_LATTICE, SERIAL_CORE, SERIAL_LATTICE
from sklearn.datasets import make_blobs
from sparse_jobs import ODD_SPARSE
from stream_jobs import tracker_of

pytestmark = pytest.mark.faults

X = make_blobs(24, centers=[(3, 3), (12, 12)], cluster_std=0.5, random_state=0)[0]
GRID = {"resolution": 9, "max_points": 9}
LATTICE = {"input_bits": 7, "temperature_bits": 6, "shape": 3, "max_steps": 2}
CELLS = {"input_bits": 9, "cell_size": 2, "min_points": 1}
LEARNERS = {
    "hidualm": HiDUALM(2, input_bits=6, ink_bits=5, **GRID, capacity=ODD_CORE),
    "sca": SCA(2, **LATTICE, capacity=ODD_LATTICE),
    "sparse": SCA(**CELLS, capacity=ODD_SPARSE),
    "serial hidualm": HiDUALM(2, **GRID, capacity=SERIAL_CORE),
    "serial sca": SCA(2, **LATTICE, capacity=SERIAL_LATTICE),
}
LABELLERS = {
    **{f"{kind} alone": HiDUALM(2, **GRID, table=kind) for kind in ("cells", "prototypes", "rules")},
    "sparse alone": SCA(**CELLS),
}

# Each flips the lowest bit of every label, on its way to m_axis.
PIPELINED = Fault("labellers/output_queue.py", "label_words(found.labels, void)", "label_words(found.labels, void) ^ 1")
SERIAL = Fault("serial/core.py", "tdata=access.value,", "tdata=access.value ^ 1,")

COMMAND = ("-c", "import sys; from inkcell.scripts.cli import main; sys.exit(main(sys.argv[1:]))")


def commands_for(kind, folder):
    """The model's labels, the command that gets them from the RTL, and the one that runs the core's bench."""
    model, points, design = (LEARNERS | LABELLERS)[kind].fit_quietly(X), folder / "points.npy", folder / "design"
    np.save(points, X)
    if kind in LABELLERS:
        model.freeze().save(design)
        label, verify = ["predict", design, points], ["verify", design, points]
    else:
        design.write_text(dump_config(model))
        label, verify = ["cluster", points, "--config", design], ["verify", design, points]
    return model.labels_, [*map(str, label), "--backend", "rtl"], [*map(str, verify), "--bench", "core"]


@pytest.mark.parametrize("kind", LEARNERS | LABELLERS)
def test_a_fault_changes_the_labels_and_fails_verify(tmp_path, kind):
    labels, label, verify = commands_for(kind, tmp_path)
    assert set(labels) == {0, 1}
    assert main(verify) == 0

    fault = SERIAL if "serial" in kind else PIPELINED
    labelled = run_in_a_copy(tmp_path / "label", (*COMMAND, *label), fault)
    assert [int(line) for line in labelled.stdout.splitlines() if line.isdigit()] == list(labels ^ 1), labelled.stdout
    verified = run_in_a_copy(tmp_path / "verify", (*COMMAND, *verify), fault)
    assert verified.returncode == 1 and re.search("core: FAILED: .*label.* the model", verified.stdout), verified.stdout


def test_a_fault_fails_a_stream_and_its_bench(tmp_path):
    design, points, out = tmp_path / "stream.toml", tmp_path / "points.npy", tmp_path / "out"
    design.write_text(dump_config(tracker_of("sparse")))
    np.save(points, np.resize([[20, 20, 20], [80, 80, 80]], (48, 3)))
    stream = [*map(str, ("stream", points, "--config", design, "--frame-rows", 16, "--backend", "rtl", "-o"))]
    assert main([*stream, str(out)]) == 0
    assert pd.read_csv(out / "labels.csv").label.tolist() == [-1] * 16 + [0, 1] * 16

    streamed = run_in_a_copy(tmp_path / "stream", (*COMMAND, *stream, "out"), PIPELINED)
    assert streamed.returncode == 1 and "the model" in streamed.stdout, streamed.stdout
    verify = ("verify", str(design), str(points), "--bench", "core")
    verified = run_in_a_copy(tmp_path / "verify", (*COMMAND, *verify), PIPELINED)
    assert verified.returncode == 1 and re.search("core: FAILED: .*label.* the model", verified.stdout), verified.stdout


def test_a_fault_fails_a_regressor_s_run(tmp_path):
    points = tmp_path / "points.csv"
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": X.prod(axis=1)}).to_csv(points, index=False)
    run = ["run", str(points), "-a", "alm", "--truth", "y", "--set", "passes=1", "-o"]
    assert main([*run, str(tmp_path / "out")]) == 0
    faulty = run_in_a_copy(tmp_path / "run", (*COMMAND, *run, "out"), PIPELINED)
    assert faulty.returncode == 1 and "the RTL and the model disagree" in faulty.stdout, faulty.stdout
