"""Runs the open FPGA tools."""

import shutil
import subprocess
import sysconfig
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..reference.errors import ToolError

Netlist = dict[str, Any]  # a flat module, as in Yosys's JSON


def run_tool(folder: Path, tool: str, *arguments: str) -> str:
    """What the tool printed. The YoWASP tools see only their working folder, so all names must be relative."""
    name = tool if tool == "gowin_pack" else f"yowasp-{tool}"
    program = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    if program is None:
        raise ToolError(f"{name} was not found: install inkcell with its fpga extra")
    result = subprocess.run(
        [program, *arguments], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if result.returncode:
        errors = [line for line in result.stdout.splitlines() if line.startswith("ERROR")]
        raise ToolError(f"{tool} failed: {' '.join(errors[:3]) or result.stdout[-1500:]}")
    return result.stdout


def keep_open_pins(placed: Netlist) -> None:
    """nextpnr writes a pin with no net as one of no bits, and reads that as no pin.

    The bitstream would then not tie it off, and such pins include the resets of multipliers.
    """
    for cell in placed["cells"].values():
        cell["connections"] = {port: nets or ["x"] for port, nets in cell["connections"].items()}


def versions(*tools: str) -> dict[str, str]:
    return {name: version(name) for name in ("amaranth", *(f"yowasp-{tool}" for tool in tools))}
