"""A VexRiscv SoC around a core, under Verilator, with the C driver in its firmware."""

import json
import re
import shutil
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from c_host import BUSY, TIMEOUT, host_files
from inkcell.reference import SCA, Status
from inkcell.rtl import generate, image_file
from inkcell.rtl.common_registers import Event
from ip import C_FLAGS, run, succeed
from soc_jobs import LEARNER, READINGS, REGRESSOR, two_fits
from stream_jobs import tracker_of

pytestmark = pytest.mark.soc

HERE = Path(__file__).parent
TOOLS, GUARD = "riscv64-unknown-elf-", 777
BENCH = """
module bench;
  reg clock = 0;
  wire [31:0] number;
  wire [7:0] letter;
  wire has_number, has_letter, finished;
  soc soc(.sys_clk(clock), .sim_trace(), .*);
  always #1 clock = !clock;
  always @(posedge clock) begin
    if (has_letter) $write("%c", letter);
    if (has_number) $write(",%0d", $signed(number));
    if (finished) $finish;
  end
  initial #1000000 $fatal(1, "the firmware hung");
endmodule
"""


def write_soc(folder, **options):
    shutil.copy(HERE / "litex_soc.py", folder / "soc")
    return run(folder, sys.executable, "soc/litex_soc.py", json.dumps(options))


def compile_firmware(folder, source, *flags):
    """By LiteX's own headers, start-up code and linker script. Fills the SoC's ROM, and returns its symbols."""
    litex = Path(find_spec("litex").origin).with_name("soc")
    cpu, software = litex / "cores" / "cpu" / "vexriscv", litex / "software"
    gcc = [TOOLS + "gcc", "-march=rv32im", "-misa-spec=2.2", "-mabi=ilp32", "-Os", "-ffreestanding", *flags]
    succeed(folder, *gcc, *C_FLAGS, "-ffunction-sections", "-fdata-sections", "-c", "first.c")
    succeed(folder, *gcc, "-c", cpu / "crt0.S")
    includes = ["-I.", "-isystem", cpu, "-isystem", software / "include"]
    succeed(folder, *gcc, "-Wall", "-Wextra", "-Werror", *includes, "-c", HERE / "firmware" / source, "-o", "main.o")
    linking = ["-nostdlib", "-Wl,--gc-sections", "-L.", "-T", software / "bios" / "linker.ld"]
    succeed(folder, *gcc, *linking, "crt0.o", "main.o", "first.o", "-lgcc")
    succeed(folder, TOOLS + "objcopy", "-O", "binary", "a.out", "rom.bin")
    np.savetxt(folder / "soc_rom.init", np.fromfile(folder / "rom.bin", "<u4"), "%08x")
    return succeed(folder, TOOLS + "nm", "a.out")


def soft_float(symbols):
    return re.findall(r"\b__\w*[sdt]f\w*", symbols)


def run_firmware(folder, design, source, readings, *flags, image=b"", **options):
    """Returns each line that it reports, by its name."""
    generate(design, folder, "first")
    arrays = {"int32_t readings": readings.astype(int).ravel(), "uint32_t image": np.frombuffer(image, "<u4")}
    lines = [f"const {name}[] = {{{', '.join(map(str, values))}}};" for name, values in arrays.items()]
    (folder / "data.h").write_text("\n".join([f"enum {{ POINTS = {len(readings)}, GUARD = {GUARD} }};", *lines]))
    written = write_soc(folder, **options)
    assert written.returncode == 0, written.stdout[-3000:]
    symbols = compile_firmware(folder, source, *flags)
    assert "first_scale_integers" in symbols and not soft_float(symbols)
    (folder / "bench.sv").write_text(BENCH)
    sources = ["bench.sv", "soc.v", "-f", "sources.f"]
    quick = [
        "-Wno-fatal",
        "-Wno-lint",
        "-Wno-style",
        "--timescale",
        "1ns/1ns",
        "-MAKEFLAGS",
        "OPT_FAST=-O0 OPT_GLOBAL=-O0",
    ]
    succeed(folder, "verilator", "--binary", "--top-module", "bench", *quick, *sources, simulator="verilator")
    reports = [line.split(",") for line in succeed(folder, "obj_dir/Vbench").splitlines() if "," in line]
    return {name: list(map(int, numbers)) for name, *numbers in reports if not name.startswith("- ")}


def test_firmware_fits_and_labels_by_dma_and_interrupt(tmp_path):
    design = LEARNER.with_parameters(capacity=replace(LEARNER.capacity, records=True))
    model, usual = (design.with_parameters(n_clusters=k).fit_quietly(READINGS) for k in (2, 3))
    assert (model.n_clusters_, usual.n_clusters_) == (2, 3)
    assert run_firmware(tmp_path, design, "learner.c", READINGS, "-DFIRST_SEND_POINTS=25") == {
        "saturated": [2],
        "begun": [Status.OK],
        "with no frame": [TIMEOUT, BUSY],
        "sending": [1],
        "fitted": [Event.FITTED, model.status_],
        "packet": np.frombuffer(model.records_.packet(model.status_), "<u2").tolist(),
        "parsed": [model.status_, 2],
        "stale": [GUARD] * (len(READINGS) + 2),
        "labelled": [Event.LABELLED, len(READINGS)],
        "labels": [GUARD, *model.labels_, GUARD],
        "interrupts": [2],
        "blocking": [usual.status_] * 2,
        "default labels": [GUARD, *usual.labels_, GUARD],
    }


@pytest.mark.parametrize(
    ("sizes", "bus"), [({"point_lanes": 4, "bus_words": 8}, {}), ({"bus_words": 1}, {"bus_standard": "axi-lite"})]
)
def test_firmware_labels_and_loads_another_fit(tmp_path, sizes, bus):
    readings = READINGS[:, :2]
    first, later = (SCA(k, shape=(6, 5), input_range=(0, 120)).fit(readings).freeze() for k in (3, 1))
    first = first.with_core(channels=2, **sizes)
    labels, image = first.predict(readings).tolist(), image_file(later, first.capacity)
    assert any(labels[:5]) and any(labels[5:])
    assert run_firmware(tmp_path, first, "labeller.c", readings, "-DFIRST_MOST_POLLS=200", image=image, **bus) == {
        "predicted": [Status.OK],
        "labels": [*labels, GUARD],
        "loaded": [Status.OK, Status.OK, Status.OK, Event.FITTED, 1],
        "received": [len(readings)],
        "five later labels": [*later.predict(readings[:5]), *labels[5:], GUARD],
        "stalled": [1, 0],
    }


def test_firmware_follows_a_stream(tmp_path):
    tracker = tracker_of("sparse")
    results = [tracker.update(READINGS) for _ in range(2)]
    assert results[1].labels.max() > 0
    expected = {"begun": [Status.OK] * 3}
    for which, result in zip(("first", "second"), results, strict=True):
        expected[f"{which} labels"] = result.labels.tolist()
        expected[f"{which} set"] = [Status.OK, len(result.clusters), Event.FITTED]
    assert run_firmware(tmp_path, tracker_of("sparse"), "stream.c", READINGS) == expected


def test_a_stream_that_is_left_off_dma_has_no_registers(tmp_path):
    folder = host_files(tmp_path, tracker_of("sparse"))
    assert write_soc(folder, dma=["records"]).returncode == 0
    assert set(re.findall(r"CSR_FIRST_(\w+)_DMA", (folder / "generated" / "csr.h").read_text())) == {"RECORDS"}
    assert "ValueError: dma takes a list" in write_soc(folder, dma="points").stdout


@pytest.mark.parametrize(
    "design", [lambda: LEARNER, lambda: REGRESSOR, lambda: two_fits()[0], lambda: tracker_of("sparse")]
)
def test_with_no_float_a_driver_needs_only_integer_routines_on_rv32i(tmp_path, design):
    def needs(*flags):
        succeed(
            tmp_path,
            TOOLS + "gcc",
            "-march=rv32i",
            "-mabi=ilp32",
            "-ffreestanding",
            "-O2",
            *C_FLAGS,
            *flags,
            "-c",
            "first.c",
        )
        return succeed(tmp_path, TOOLS + "nm", "--undefined-only", "--just-symbols", "first.o")

    host_files(tmp_path, design())
    assert soft_float(needs())
    assert set(needs("-DFIRST_NO_FLOAT").split()) <= {"__muldi3", "__mulsi3", "__divdi3", "__udivsi3", "__umodsi3"}
