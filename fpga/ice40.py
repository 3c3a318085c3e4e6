"""Synthesis and timing for the iCE40, where the open tools' own steps go wrong.

- Yosys 0.71 loses a RAM's initial bits that share a word with undefined ones. So those are defined first.
- With `-dsp`, Yosys can move one register both into the DSP block before it and into the block after it, and
  then drops the first block. So multipliers are mapped here, and every register stays outside them.
- nextpnr takes each port of a DSP block for a register with no delay. So the routed design is timed again.
"""

from typing import Any

from amaranth.build import Platform

from ..rtl.netlist import unknown_output
from .timing import Delays

# Of a multiplier that bypasses its registers, by the iCE40 UltraPlus data sheet (FPGA-DS-02008, "sysDSP Timing").
MOST_MHZ = 50
# The data sheet gives no delay from port to port. This is the worst in Project IceStorm's tables for that mode.
_THROUGH_NS = 9.05
_AGREEMENT = 0.02  # with nextpnr's Fmax

_MAP_MULTIPLIERS = [
    "opt -nodffe -nosdff",
    "wreduce t:$mul",
    "techmap -map +/mul2dsp.v -map +/ice40/dsp_map.v -D DSP_NAME=$__MUL16X16 -D DSP_A_MAXWIDTH=16"
    " -D DSP_B_MAXWIDTH=16 -D DSP_A_MINWIDTH=2 -D DSP_B_MINWIDTH=2 -D DSP_Y_MINWIDTH=11",
    "chtype -set $mul t:$__soft_mul",  # those too small for a block
]


def synthesis(platform: Platform) -> str:
    is_ultra = platform.device.startswith("iCE40UP")  # only these have DSP blocks and SPRAM
    script = "synth_ice40" + " -device u -spram" * is_ultra
    commands = [
        f"{script} -run :coarse",
        *(_MAP_MULTIPLIERS if is_ultra else []),
        f"{script} -run coarse:map_ram",
        "memory_libmap -lib +/ice40/brams.txt" + " -lib +/ice40/spram.txt" * is_ultra,
        "setundef -zero -params t:$__ICE40_RAM4K_",
        f"{script} -run map_ram:",
    ]
    return "; ".join(commands)


def check_netlist(netlist: dict[str, Any]) -> None:
    """That `synthesis` has had its way."""
    for cell in netlist["cells"].values():
        parameters = cell["parameters"].items()
        if cell["type"].startswith("SB_RAM40") and any("x" in bits for name, bits in parameters if "INIT_" in name):
            raise unknown_output("Yosys", "a block RAM's initial contents")
        if cell["type"] == "SB_MAC16" and any("1" in bits for name, bits in parameters if "_REG" in name):
            raise unknown_output("Yosys", "a DSP block")


def fmax_with_dsps(reported_mhz: float, sdf: str) -> float:
    """`reported_mhz` is nextpnr's figure, and `sdf` the delays that it wrote."""
    delays = Delays.from_sdf(sdf)
    # Unchanged, the delays must give nextpnr's figure. Where they give less, some were not understood.
    if delays.longest_path() * reported_mhz / 1000 < 1 - _AGREEMENT or not delays.cell_types:
        raise unknown_output("nextpnr", "its delays")
    blocks = [cell for cell, kind in delays.cell_types.items() if kind == "ICESTORM_DSP"]
    if not blocks:
        return reported_mhz
    for block in blocks:
        delays.make_combinational(block, _THROUGH_NS)
    return min(reported_mhz, MOST_MHZ, 1000 / delays.longest_path())
