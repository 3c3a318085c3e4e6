"""The Fmax of an iCE40 design with the delay of its DSP blocks, which nextpnr leaves out.

nextpnr takes every port of a DSP block for a register with a delay of 0.1 ns, whichever registers the block really
uses. Here the routed design is timed again, with bounds that hold in every mode.
"""

from typing import Any

from ..rtl.netlist import unknown_output
from .timing import Delays

# Between the block's own registers, by the iCE40 UltraPlus data sheet (FPGA-DS-02008, "sysDSP Timing").
MOST_MHZ = 50
# The data sheet has no delays for the ports. These round up the worst, over all modes, in Project IceStorm's tables.
_THROUGH_NS = 12.0  # any stretch that crosses the multiplier or the adder
_SETUP_NS = 2.8  # of a port that leads straight to a register
_LAUNCH_NS = 4.9  # from the last register to the output

_REGISTER_CONTROLS = ("CE", "HOLD", "RST")  # parts of such ports' names
_AGREEMENT = 0.02


def fmax_with_dsps(reported_mhz: float, routed: dict[str, Any], sdf: str) -> float:
    """`routed` is the netlist that nextpnr wrote with `sdf`, and `reported_mhz` its own figure."""
    blocks = {name: cell for name, cell in routed["cells"].items() if cell["type"] == "ICESTORM_DSP"}
    if not blocks:
        return reported_mhz
    delays = Delays.from_sdf(sdf)
    # Unchanged, the delays must give nextpnr's figure. Where they give less, some were not understood.
    timed = {cell for cell, _ in delays.launches}
    if delays.longest_path() * reported_mhz / 1000 < 1 - _AGREEMENT or not timed.issuperset(blocks):
        raise unknown_output("nextpnr", "its delays")
    for name, cell in blocks.items():
        _time_block(delays, name, {mode: int(bits, 2) for mode, bits in cell["parameters"].items()})
    return min(reported_mhz, MOST_MHZ, 1000 / delays.longest_path())


def _time_block(delays: Delays, block: str, modes: dict[str, int]) -> None:
    """The block is: registers for A to D, a multiplier with two ranks of registers, an adder, and its register."""
    selections = {modes["TOPOUTPUT_SELECT"], modes["BOTOUTPUT_SELECT"]}
    sum_is_held, gives_product = selections == {0b01}, selections == {0b11}
    second_rank = modes["PIPELINE_16x16_MULT_REG2"] and gives_product
    first_rank = modes["PIPELINE_16x16_MULT_REG1"] and modes["TOP_8x8_MULT_REG"] and modes["BOT_8x8_MULT_REG"]

    outputs = [pin for pin in delays.launches if pin[0] == block]
    for pin in outputs:
        is_held = pin[1].startswith("O_") and (sum_is_held or second_rank)
        delays.launches[pin] = _LAUNCH_NS if is_held else _THROUGH_NS
    for pin in [pin for pin in delays.setups if pin[0] == block]:
        port = pin[1].partition("_")[0]
        if modes.get(f"{port}_REG") or any(part in port for part in _REGISTER_CONTROLS):
            delays.setups[pin] = _SETUP_NS
            continue
        delays.setups[pin] = _THROUGH_NS
        if not sum_is_held and not (port in ("A", "B") and (first_rank or second_rank)):
            for output in outputs:
                delays.arcs[output][pin] = _THROUGH_NS
