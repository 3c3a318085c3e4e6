"""From an Amaranth component to C++, through Yosys's CXXRTL back end."""

import re

from amaranth.lib import wiring

from ..rtl.netlist import run_yosys, to_rtlil, yosys
from .schedule import reschedule

_CELL_OUTPUT = re.compile(r"(  cell .*\n(?:    .*\n)*?    connect \\[YQ] )(.*)\n")


def to_cxx(component: wiring.Component) -> str:
    steps = ["proc -norom", "flatten", "opt -fast -purge", "wreduce", "write_rtlil"]
    flat = run_yosys(to_rtlil(component, "top"), *steps)
    return reschedule(run_yosys(_one_wire_per_cell(flat), "opt_clean -purge", "write_cxxrtl -g0"))


def cxxrtl_headers() -> str:
    return str(yosys().data_dir() / "include/backends/cxxrtl/runtime")


def _one_wire_per_cell(design: str) -> str:
    """Yosys's `splitnets -driver`, which Amaranth's build lacks.

    CXXRTL orders logic wire by wire. Where two cells drive parts of one wire, it can see a loop
    that is not there, and then needs several evaluations per clock.
    """
    wires, aliases = [], []

    def give_wire(cell: re.Match[str]) -> str:
        widths = dict(re.findall(r"parameter \\(\w*WIDTH) (\d+)", cell[1]))
        name = f"\\n{len(wires)}"
        wires.append(f"  wire width {widths.get('Y_WIDTH') or widths['WIDTH']} {name}\n")
        aliases.append(f"  connect {cell[2]} {name}\n")
        return f"{cell[1]}{name}\n"

    head, opening, body = _CELL_OUTPUT.sub(give_wire, design).partition("module \\top\n")
    return "".join([head, opening, *wires, body.removesuffix("end\n"), *aliases, "end\n"])
