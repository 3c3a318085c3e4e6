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

# Of SystemVerilog too, since many tools read a .v file as that.
_KEYWORDS = """
    accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind bins
    binsof bit bool break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config const
    constraint context continue cover covergroup coverpoint cross deassign default defparam design disable dist do edge
    else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface endmodule
    endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually expect
    export extends extern final first_match for force foreach forever fork forkjoin function generate genvar global
    highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir include initial inout input
    inside instance int integer interconnect interface intersect join join_any join_none large let liblist library local
    localparam logic longint macromodule matches medium modport module nand negedge nettype new nexttime nmos nor
    noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive priority program
    property protected pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase
    randsequence rcmos real realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0
    rtranif1 s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal showcancelled
    signed small soft solve specify specparam static string strong strong0 strong1 struct super supply0 supply1
    sync_accept_on sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri
    tri0 tri1 triand trior trireg type typedef union unique unique0 unsigned until until_with untyped use uwire var
    vectored virtual void wait wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor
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
    # Yosys names bit 0 of `x` "x[0]" too, and stops at the clash with an array's element.
    text = re.sub(r"\\\S+\]\S*", lambda name: name[0].replace("[", "__").replace("]", ""), text)
    return re.sub(rf"(?m)^( *(?:module|cell) \\)({name}\.\S+)", lambda hit: hit[1] + hit[2].replace(".", "__"), text)


def _drop_initial_contents(fragment: Any) -> None:
    """Amaranth gives every memory initial contents, bit by bit. For a large RAM that takes minutes.

    Only tables of constants need them, and without them a read of an unwritten word shows as X in simulation.
    """
    if isinstance(fragment, MemoryInstance) and not any(fragment._data.init._raw):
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
