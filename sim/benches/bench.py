"""A design, the bench that drives it and its cases; and how to run them."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock
from xml.etree import ElementTree

from numpy.typing import NDArray

from ...reference.errors import ToolError
from ..simulators import simulator_folder

TOP = "dut"

_VERILATOR_FLAGS = [
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "--x-assign", "unique", "--x-initial", "unique"),
    # With every signal public, as cocotb asks, and an optimiser, a core takes twenty minutes to compile.
    *("--no-public-flat-rw", "ports.vlt", "-CFLAGS", "-O0"),
]
_MAKE_FLAGS = r"PYTHON3=python3\ -I"  # Verilator's own Python must not see the PYTHONPATH that cocotb sets
_PUBLIC_PORTS = f'`verilator_config\npublic_flat_rw -module "{TOP}" -var "*"\n'


@dataclass(frozen=True)
class Outcome:
    name: str
    failure: str | None
    waves: bytes | None  # an FST file
    coverage: str | None = None  # the text of Verilator's coverage.dat


@dataclass(frozen=True)
class Bench:
    name: str
    verilog: str  # its top module is TOP
    module: str  # the cocotb module in this package
    cases: list[dict[str, Any]]

    def run(self, simulator: str = "icarus", seed: int = 0, waves: bool = False, coverage: bool = False) -> Outcome:
        """`seed` decides the stalls. Only Verilator counts the lines for `coverage`."""
        from cocotb_tools.runner import get_runner  # of the verify extra, which nothing else needs

        path = f"{simulator_folder(simulator)}{os.pathsep}{os.environ.get('PATH', '')}"
        # cocotb's runner takes tools from PATH, and behaves differently if it sees pytest's variable.
        with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, PATH=path, MAKEFLAGS=_MAKE_FLAGS):
            os.environ.pop("PYTEST_CURRENT_TEST", None)
            folder, log = Path(scratch), Path(scratch, "log.txt")
            (folder / "dut.v").write_text(self.verilog, "utf-8")
            (folder / "ports.vlt").write_text(_PUBLIC_PORTS, "utf-8")
            (folder / "cases.json").write_text(json.dumps(self.cases), "utf-8")
            shared = {"hdl_toplevel": TOP, "build_dir": folder, "waves": waves, "log_file": log}
            flags = (
                [*_VERILATOR_FLAGS, *["--trace-fst"] * waves, *["--coverage-line"] * coverage]
                if simulator == "verilator"
                else []
            )
            runner = get_runner(simulator)
            with contextlib.suppress(RuntimeError, SystemExit, subprocess.CalledProcessError):  # no results tell of it
                runner.build(sources=[folder / "dut.v"], build_args=flags, timescale=("1ns", "1ns"), **shared)
                runner.test(
                    test_module=f"{__package__}.{self.module}",
                    seed=seed,
                    results_xml=str(folder / "results.xml"),
                    # Left to itself, cocotb rewrites the assertions of every import, which takes 15 s.
                    extra_env={"INKCELL_CASES": str(folder / "cases.json"), "COCOTB_REWRITE_ASSERTION_FILES": ""},
                    **shared,
                )
            return self._outcome(folder, log, simulator)

    def _outcome(self, folder: Path, log: Path, simulator: str) -> Outcome:
        results = folder / "results.xml"
        test = ElementTree.parse(results).find(".//testcase") if results.exists() else None
        if test is None:
            raise ToolError(
                f"{simulator} did not run the {self.name} bench:\n{log.read_text(errors='replace')[-2000:]}"
            )
        problem = next((child for child in test if child.tag in ("failure", "error", "skipped")), None)
        failure = None if problem is None else (problem.get("message") or problem.get("type") or problem.tag)
        waves = next((path.read_bytes() for path in folder.glob("*.fst")), None)
        coverage = next((path.read_text("latin-1") for path in folder.glob("coverage.dat")), None)
        return Outcome(self.name, failure and failure.splitlines()[0], waves, coverage)


BenchMaker = Callable[[Any, NDArray[Any]], Bench]  # from a fitted model or a fit, and points
