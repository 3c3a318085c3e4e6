"""The IP folder, in the hands of the tools that it is for."""

import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from inkcell.reference import SCA, HiDUALM, HiDUALMCapacity, InputError, SCACapacity
from inkcell.reference.config import load_config
from inkcell.rtl import generate
from inkcell.rtl.cores import kind_of
from inkcell.rtl.ip.facts import register_map
from inkcell.rtl.ip.folder import ip_files
from inkcell.sim.compiled import build
from ip import check_bench, succeed
from jobs import ODD_CORE, ODD_LATTICE, SERIAL_CORE, SERIAL_LATTICE, WIDE_LATTICE
from sklearn.datasets import make_blobs

LATTICE = {"input_bits": 7, "temperature_bits": 6}
MODELS = {
    "hidualm": HiDUALM(input_bits=6, ink_bits=5, resolution=9, max_points=40, samples="signed", capacity=ODD_CORE),
    "sca": SCA(3, **LATTICE, input_range=([-8, -2, 0], [4.5, 9, 126]), shape=(6, 5, 4), capacity=ODD_LATTICE),
    "serial hidualm": HiDUALM(2, resolution=20, max_points=6, capacity=SERIAL_CORE),
    "serial sca": SCA(2, **LATTICE, samples="unsigned", shape=(4, 3), capacity=SERIAL_LATTICE),
    "wide sca": SCA(3, **LATTICE, shape=(6, 5), capacity=WIDE_LATTICE),
    "default hidualm": load_config("hidualm-ulx3s-85f").model,
    "default sca": load_config("sca-ulx3s-85f").model,
}
BLOCKS = [("hidualm", "ids"), ("hidualm", "primes"), ("sca", "lattice")]
QUICK = [("hidualm", None), ("sca", None), *BLOCKS]
SLOW = [pytest.param(model, None, marks=pytest.mark.soak) for model in list(MODELS)[2:]]


@cache
def files_of(model, block):
    return ip_files(MODELS[model], "first", block)


def folder_of(tmp_path, model, block=None):
    for name, text in files_of(model, block).items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_the_same_configuration_gives_the_same_bytes_and_no_path(tmp_path):
    verilog = generate(MODELS["sca"], tmp_path, name="first")
    assert {path.name: path.read_text() for path in tmp_path.glob("first*")} == files_of("sca", None)
    assert not any(".py" in text or str(tmp_path) in text for text in files_of("sca", None).values())
    assert "without any condition" in verilog.read_text().splitlines()[0]
    assert all(
        re.fullmatch(r"first(__\w+)?", name) for name in re.findall(r"(?m)^module (\S+?)\(", verilog.read_text())
    )


@pytest.mark.parametrize(("model", "block"), QUICK + SLOW)
def test_the_testbench_under_icarus(tmp_path, model, block):
    folder = folder_of(tmp_path, model, block)
    succeed(folder, "iverilog", "-g2005", "-o", "bench", "first_tb.v", "first.v")
    check_bench(folder, "first", "vvp", "bench")
    succeed(folder, "iverilog", "-g2012", "-o", "bench", "first_tb.v", "first.v")
    assert "PASS" in succeed(folder, "vvp", "bench")


@pytest.mark.tools
@pytest.mark.parametrize(
    ("model", "block"), [*QUICK, ("serial hidualm", None), ("serial sca", None), ("wide sca", None)]
)
def test_verilator_s_lint(tmp_path, model, block):
    command = ["verilator", "--lint-only", "-Wall", "first.vlt", "first.v"]
    assert "%Warning" not in succeed(folder_of(tmp_path, model, block), *command, simulator="verilator")


@pytest.mark.parametrize(
    ("model", "block"),
    [
        pytest.param("serial sca", None, marks=pytest.mark.tools),
        *(pytest.param(*design, marks=pytest.mark.soak) for design in [*QUICK, ("serial hidualm", None)]),
    ],
)
def test_the_testbench_under_verilator(tmp_path, model, block):
    folder, sources = folder_of(tmp_path, model, block), ["first.vlt", "first_tb.v", "first.v"]
    succeed(folder, "verilator", "--binary", "--top-module", "first_tb", *sources, simulator="verilator")
    check_bench(folder, "first", "obj_dir/Vfirst_tb", simulator="verilator")


@pytest.mark.parametrize(
    ("target", "simulator"), [("sim", "icarus"), pytest.param("lint", "verilator", marks=pytest.mark.tools)]
)
def test_fusesoc_runs_it(tmp_path, target, simulator):
    command = ["fusesoc", "--cores-root", ".", "run", "--target", target, "inkcell:ip:first"]
    output = succeed(folder_of(tmp_path, "sca"), *command, simulator=simulator)
    assert ("PASS" if target == "sim" else "--lint-only") in output + "".join(
        map(Path.read_text, tmp_path.rglob("*.vc"))
    )


def test_two_different_cores_compile_in_one_design(tmp_path):
    generate(MODELS["serial hidualm"], tmp_path, name="second")
    (tmp_path / "both.v").write_text("module both; first one(); second other(); endmodule")
    succeed(folder_of(tmp_path, "sca"), "iverilog", "-g2005", "-s", "both", "-tnull", "both.v", "first.v", "second.v")


def test_a_c_program_drives_the_core_and_refuses_another(tmp_path):
    model, folder = MODELS["sca"], folder_of(tmp_path, "sca")
    X = make_blobs(80, 3, centers=3, center_box=(0, 5), random_state=1)[0]
    X[:, 0], X[:6, 2] = X[:, 0] - 4, [63, 1e300, -5, 126, 0, 7]  # a tie, and both ends
    fitted = model.with_parameters().fit_quietly(X)

    def run_on(capacity):
        flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-O2", "-I."]
        succeed(
            folder, "cc", *flags, "first.c", Path(__file__).with_name("driver_test.c"), build(capacity), "-o", "test"
        )
        text = " ".join(map(repr, X.ravel().tolist()))
        return subprocess.run([folder / "test"], input=text, capture_output=True, text=True)

    saturated, words, sizes, labels = ([*map(int, line.split())] for line in run_on(ODD_LATTICE).stdout.splitlines())
    assert saturated == [fitted.n_saturated_.sum()]
    assert words == fitted.input_words(X).ravel().tolist()
    assert labels == fitted.labels_.tolist()
    assert sizes == np.bincount(labels).tolist()
    assert run_on(SERIAL_LATTICE).returncode == 2


@pytest.mark.parametrize("model", ["hidualm", "serial hidualm"])
def test_the_driver_compiles_with_a_front_end_and_with_no_ranges(tmp_path, model):
    succeed(folder_of(tmp_path, model), "cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-c", "first.c")


def test_with_no_ranges_a_front_end_takes_in_every_sample():
    assert (
        "| `offsets` | read, write | 0 … 65535 | each feature's sample that becomes word 0 | [32768, 32768,"
        in files_of("hidualm", None)["first_registers.md"]
    )


@pytest.mark.parametrize(
    "model",
    [
        SCA(capacity=SCACapacity(features=3, cells=4, stride=1)),
        SCA(stop="coverage", capacity=SCACapacity(cells=40_000, stride=10)),
        HiDUALM(n_neighbors=9).fit(np.eye(8)),
    ],
)
def test_the_example_job_suits_any_core(model):
    assert len(ip_files(model, "odd", verilog_of=lambda core, name: "")["odd_expected.hex"].splitlines()) > 24


@pytest.mark.parametrize("name", ["2fast", "a b", "module", "priority", "../up", ""])
def test_a_name_that_verilog_cannot_take_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="identifier"):
        generate(MODELS["sca"], tmp_path / "ip", name=name)
    assert not list(tmp_path.iterdir())


def test_someone_else_s_file_is_never_replaced(tmp_path):
    (tmp_path / "mine.c").write_text("precious")
    with pytest.raises(InputError, match="not written by inkcell"):
        generate(MODELS["sca"], tmp_path, name="mine")
    assert (tmp_path / "mine.c").read_text() == "precious"


@pytest.mark.parametrize(("page", "capacity"), [("hidualm-core.md", HiDUALMCapacity()), ("sca-core.md", SCACapacity())])
def test_the_manual_s_register_map_is_the_core_s(page, capacity):
    manual = Path(__file__).parents[2] / "docs" / page
    assert register_map(kind_of(capacity).register_table(capacity)) in manual.read_text()
