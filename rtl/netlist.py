"""From an Amaranth component to RTLIL and Verilog, through the Yosys that Amaranth ships."""

import re
from typing import Any

from amaranth import ClockDomain, Module, Signal, Value
from amaranth._toolchain.yosys import _BuiltinYosys
from amaranth.back import rtlil
from amaranth.hdl import Fragment, MemoryInstance
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

from ..reference.errors import InputError

_KEYWORDS = """
    always and assign automatic begin bit buf byte case casex casez cell class config const default defparam
    design disable do edge else end endcase endmodule enum event final for force forever fork function
    generate genvar if import include initial inout input instance int integer interface join large library
    localparam logic medium module nand negedge new nor not null or output package parameter posedge primitive
    program real reg release repeat return signed small specify static string struct table task time tri type
    union unsigned use var void wait while wire xnor xor
"""


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name) or name in _KEYWORDS.split():
        raise InputError(f"name must be a Verilog identifier of at most 64 characters and no keyword, not {name!r}")


def to_rtlil(component: wiring.Component, name: str) -> str:
    """A top module with `aclk`, `aresetn` and flat port names. Every other module is `name__…`."""
    check_name(name)
    top, reset_n = Module(), Signal(name="aresetn")
    top.domains.sync = domain = ClockDomain()
    top.d.comb += domain.rst.eq(~reset_n)
    top.submodules.core = component
    ports: dict[str, Any] = {"aclk": (domain.clk, PortDirection.Input), "aresetn": (reset_n, PortDirection.Input)}
    for path, member, value in component.signature.flatten(component):
        direction = PortDirection.Input if member.flow == wiring.In else PortDirection.Output
        ports["_".join(map(str, path))] = (Value.cast(value), direction)

    fragment = Fragment.get(top, None)
    _drop_initial_contents(fragment)
    text, _ = rtlil.convert_fragment(fragment, ports, name, emit_src=False)
    text = re.sub(r"  cell \$meminit_v2 \S+\n(?:    .*\n)*?    connect \\DATA \{ *\}\n(?:    .*\n)*  end\n", "", text)
    return re.sub(rf"(?m)^( *(?:module|cell) \\)({name}\.\S+)", lambda hit: hit[1] + hit[2].replace(".", "__"), text)


def _drop_initial_contents(fragment: Any) -> None:
    """Amaranth gives every memory initial contents, bit by bit. For a large RAM that takes minutes.

    No RAM here needs them, and without them a read of an unwritten word shows as X in simulation.
    """
    if isinstance(fragment, MemoryInstance) and "no_rw_check" in fragment._attrs:
        fragment._data.init._raw = []
    for child, *_ in fragment.subfragments:
        _drop_initial_contents(child)


def yosys() -> Any:
    """Always Amaranth's own build, whatever is on PATH, so that the output is the same everywhere."""
    return _BuiltinYosys


def run_yosys(design: str, *commands: str) -> str:
    script = "\n".join([f"read_rtlil <<rtlil\n{design}\nrtlil", *commands])
    return yosys().run(["-q", "-"], script, ignore_warnings=True)


def to_verilog(component: wiring.Component, name: str) -> str:
    """Verilog-2005, with no trace of the machine that made it."""
    attributes = "-remove generator -remove top -remove src -remove amaranth.hierarchy"
    # Synthesis tools recode a state machine to one-hot only if its register has no initial value.
    design = re.sub(
        r"  attribute \\init .*\n(?=(?:  attribute .*\n)*  wire .*\\fsm_state(?:\$\d+)?\n)",
        "",
        to_rtlil(component, name),
    )
    return run_yosys(
        design,
        "proc -norom",
        "opt_expr -keepdc",
        "opt_merge",
        "opt_clean",
        "memory_collect",
        f"attrmap {attributes}",
        f"attrmap -modattr {attributes}",
        "write_verilog",
    )
