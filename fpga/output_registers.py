"""Moves flip-flops into the ECP5's block RAMs and multipliers, as a vendor's tool does and Yosys does not.

A block RAM's data takes 5.8 ns after the clock, but 1 ns from its own output register. A
multiplier's register saves the wire to the flip-flops, which is often 2 ns.

A cell in any mode but the ones known here is left as it is, which costs only speed.
"""

import re
from collections import defaultdict
from typing import Any

Cell = dict[str, Any]
Bit = int | str  # a wire's number, or a constant

_LOW, _HIGH = "0", "1"
_DATA_PORTS = {"DP16KD": r"DO[AB]\d+", "MULT18X18D": r"P\d+"}
_PLAIN_FLIP_FLOP = {"CLKMUX": "CLK", "LSRMUX": "LSR", "REGSET": "RESET"}
_PLAIN_RAM = {"REGMODE_A": "NOREG", "REGMODE_B": "NOREG", "CLKAMUX": "CLKA", "CLKBMUX": "CLKB"}


def absorb_output_registers(netlist: dict[str, Any]) -> None:
    """Change a flat netlist, wherever all of a block's data goes straight to flip-flops that act as one."""
    cells, readers = netlist["cells"], _readers(netlist)
    for block in [cell for cell in cells.values() if cell["type"] in _DATA_PORTS]:
        wires, pattern = block["connections"], _DATA_PORTS[block["type"]]
        data = {port: readers[bits[0]] for port, bits in wires.items() if re.fullmatch(pattern, port) and bits}
        flops = {port: users[0][0] for port, users in data.items() if len(users) == 1 and users[0][1] == "DI"}
        controls = {_control(cells[flop]) for flop in flops.values()}
        if len(flops) < sum(map(bool, data.values())) or len(controls) != 1 or not (control := controls.pop()):
            continue
        if (_register_ram if block["type"] == "DP16KD" else _register_multiplier)(block, *control):
            for port, flop in flops.items():
                wires[port] = cells.pop(flop)["connections"]["Q"]


def _readers(netlist: dict[str, Any]) -> dict[Bit, list[tuple[str | None, str]]]:
    """For each bit, the cells that read it and their ports."""
    readers: dict[Bit, list[tuple[str | None, str]]] = defaultdict(list)
    for name, cell in netlist["cells"].items():
        for port, bits in cell["connections"].items():
            for bit in bits if cell["port_directions"][port] != "output" else []:
                readers[bit].append((name, port))
    for port in netlist["ports"].values():
        for bit in port["bits"]:
            readers[bit].append((None, ""))
    return readers


def _modes(cell: Cell) -> dict[str, str]:
    return {name: str(value).strip() for name, value in cell["parameters"].items()}


def _control(flop: Cell) -> tuple[Bit, Bit] | None:
    """A flip-flop's clock and enable, or None if a block's register could not stand in for it."""
    wires, modes = flop["connections"], _modes(flop)
    if flop["type"] != "TRELLIS_FF" or wires.get("LSR") != [_LOW] or modes.get("CEMUX") not in ("1", "CE"):
        return None
    if not _PLAIN_FLIP_FLOP.items() <= modes.items():
        return None
    return wires["CLK"][0], wires["CE"][0] if modes["CEMUX"] == "CE" else _HIGH


def _register_ram(ram: Cell, clock: Bit, enable: Bit) -> bool:
    wires = ram["connections"]
    if not _PLAIN_RAM.items() <= _modes(ram).items():
        return False
    if not (wires["CLKA"] == wires["CLKB"] == [clock] and wires["RSTA"] == wires["RSTB"] == [_LOW]):
        return False
    ram["parameters"] |= {"REGMODE_A": "OUTREG", "REGMODE_B": "OUTREG"}
    wires["OCEA"] = wires["OCEB"] = [enable]
    return True


def _register_multiplier(multiplier: Cell, clock: Bit, enable: Bit) -> bool:
    if any(name.startswith("REG_") for name in multiplier["parameters"]):  # Yosys has chosen registers itself
        return False
    if enable != _HIGH:  # neighbouring multipliers share their enables, which would tie the placer's hands
        return False
    controls = {"CLK0": [clock], "CE0": [_HIGH], "RST0": [_LOW]}
    multiplier["parameters"] |= {"REG_OUTPUT_CLK": "CLK0", "REG_OUTPUT_CE": "CE0", "REG_OUTPUT_RST": "RST0"}
    multiplier["connections"] |= controls
    multiplier["port_directions"] |= dict.fromkeys(controls, "input")
    return True
