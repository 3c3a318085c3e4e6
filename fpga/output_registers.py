"""Moves flip-flops into the ECP5's block RAMs, as a vendor's tool does and Yosys does not.

A block RAM's data takes 5.8 ns after the clock, but 1 ns from its own output register.
"""

import re
from collections import defaultdict
from typing import Any

Cell = dict[str, Any]

_LOW, _HIGH = ["0"], ["1"]


def absorb_output_registers(netlist: dict[str, Any]) -> None:
    """Change a flat netlist, wherever all of a RAM's data goes straight to flip-flops that act as one."""
    cells = netlist["cells"]
    readers: dict[Any, list[tuple[str | None, str]]] = defaultdict(list)
    for name, cell in cells.items():
        for port, bits in cell["connections"].items():
            for bit in bits if cell["port_directions"][port] != "output" else []:
                readers[bit].append((name, port))
    for port in netlist["ports"].values():
        for bit in port["bits"]:
            readers[bit].append((None, ""))

    for ram in [cell for cell in cells.values() if cell["type"] == "DP16KD"]:
        wires = ram["connections"]
        data = {port: readers[bits[0]] for port, bits in wires.items() if re.fullmatch(r"DO[AB]\d+", port) and bits}
        flops = {port: users[0][0] for port, users in data.items() if len(users) == 1 and users[0][1] == "DI"}
        if len(flops) < sum(map(bool, data.values())) or not wires["RSTA"] == wires["RSTB"] == _LOW:
            continue
        enables = {_enable(cells[flop], wires) for flop in flops.values()}
        if len(enables) != 1 or None in enables:
            continue
        ram["parameters"] |= {"REGMODE_A": "OUTREG", "REGMODE_B": "OUTREG"}
        wires["OCEA"] = wires["OCEB"] = list(enables)
        for port, flop in flops.items():
            wires[port] = cells.pop(flop)["connections"]["Q"]


def _enable(flop: Cell, ram: dict[str, Any]) -> Any:
    """The bit that enables a flip-flop, or None if the RAM's register could not stand in for it."""
    wires, modes = flop["connections"], {name: value.strip() for name, value in flop["parameters"].items()}
    if flop["type"] != "TRELLIS_FF" or not wires["CLK"] == ram["CLKA"] == ram["CLKB"] or wires["LSR"] != _LOW:
        return None
    if (modes["CLKMUX"], modes["LSRMUX"], modes["REGSET"]) != ("CLK", "LSR", "RESET"):
        return None
    return {"1": _HIGH, "CE": wires.get("CE")}.get(modes["CEMUX"], [None])[0]
