"""The presets' builds. Together they take hours, so they are kept, and `make route` repeats only the stale ones."""

import hashlib
import json
from pathlib import Path

from inkcell import fpga
from inkcell.fpga.tools import versions
from inkcell.fpga.top import BoardTop
from inkcell.reference.config import load_config
from inkcell.rtl.cores import core_of
from inkcell.rtl.netlist import to_verilog

FOLDER = Path("build/routed")
TOOLS = ("yosys", "nextpnr-ecp5", "nextpnr-ice40", "nextpnr-himbaechel-gowin")


def routed(preset, board):
    """What the preset's build.json holds. The tools give the same result whenever they get the same inputs."""
    config = load_config(preset)
    design, stamp = config.tracker or config.model, FOLDER / preset / "inputs.sha256"
    inputs = digest_of_inputs(design, board)
    if not stamp.exists() or stamp.read_text() != inputs:
        stamp.unlink(missing_ok=True)
        fpga.build(design, stamp.parent, board)
        stamp.write_text(inputs)
    return json.loads(stamp.with_name("build.json").read_text())


def digest_of_inputs(design, board):
    """Of the design's Verilog, the flow's source and the tools' versions. The flow's source decides the baud rate."""
    verilog = to_verilog(BoardTop(core_of(design), clocks_per_bit=100), "inkcell")
    flow = [path.read_text("utf-8") for path in sorted(Path(fpga.__path__[0]).glob("*.py"))]
    return hashlib.sha256(repr([verilog, board, flow, versions(*TOOLS)]).encode()).hexdigest()
