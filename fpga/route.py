"""Places and routes a core by itself on an ECP5-85F of speed grade 6, to measure its size and speed."""

import json
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from ..reference.capacity import Capacity
from ..reference.errors import ToolError
from ..rtl.export import core_verilog


@dataclass(frozen=True)
class Routed:
    fmax_mhz: float
    luts: int
    flip_flops: int
    brams: int
    dsps: int
    lut_rams: int


def route(capacity: Capacity, folder: str | Path, *, mhz: float = 100, seed: int = 1) -> Routed:
    """Leaves the Verilog, the netlist and both tools' logs in `folder`. It takes several minutes."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "core.v").write_text(core_verilog(capacity, "core"), "utf-8")
    _run("yosys", folder, "-p", "read_verilog core.v; synth_ecp5 -top core -json core.json")
    # The largest package has a pin for every port.
    device = ["--85k", "--speed", "6", "--package", "CABGA756", "--json", "core.json"]
    # The static placer keeps registers nearer to their block RAMs than the default one does.
    goal = ["--freq", str(mhz), "--seed", str(seed), "--placer", "static", "--timing-allow-fail"]
    _run("nextpnr-ecp5", folder, *device, *goal, "--report", "report.json")
    report = json.loads((folder / "report.json").read_text("utf-8"))
    used = {cell: counts["used"] for cell, counts in report["utilization"].items()}
    return Routed(
        fmax_mhz=round(min(clock["achieved"] for clock in report["fmax"].values()), 1),
        luts=used["TRELLIS_COMB"],
        flip_flops=used["TRELLIS_FF"],
        brams=used["DP16KD"],
        dsps=used["MULT18X18D"],
        lut_rams=used["TRELLIS_RAMW"],
    )


def _run(tool: str, folder: Path, *arguments: str) -> None:
    """The YoWASP tools see only their working folder, so all names are relative."""
    program = shutil.which(f"yowasp-{tool}", path=sysconfig.get_path("scripts")) or shutil.which(f"yowasp-{tool}")
    if program is None:
        raise ToolError(f"yowasp-{tool} was not found: install inkcell with its fpga extra")
    if subprocess.run([program, "-q", "-l", f"{tool}.log", *arguments], cwd=folder, capture_output=True).returncode:
        raise ToolError(f"{tool} failed: see {folder / f'{tool}.log'}")
