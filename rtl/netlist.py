"""From an Amaranth component to RTLIL and Verilog, through the Yosys that Amaranth ships.

Both tools' text is edited on the way. An edit that is needed checks that it took, and raises `ToolError` if not.
One that only saves time leaves text that it does not know as it is.
"""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from amaranth import ClockDomain, Module, Signal, Value
from amaranth._toolchain.yosys import _BuiltinYosys
from amaranth.back import rtlil
from amaranth.hdl import Fragment, MemoryInstance
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

from ..reference.errors import InputError, ToolError

# The attribute of a memory whose initial contents count even if they are all zero.
PRELOADED = "preloaded"
TOP = "top"  # a design's name in the RTLIL that the simulator and the Verilog share

_EMPTY_CONTENTS = re.compile(r"  cell \$meminit_v2 \S+\n(?:    .*\n)*?    connect \\DATA \{ *\}\n(?:    .*\n)*  end\n")
_MODULE_NAME = re.compile(r"(?m)^( *(?:module|cell) \\)(\S+)")
_INITIAL_WORDS = re.compile(r"(?m)^  initial begin\n((?:    \S+ ?\[\d+\] = \w+'\w+;\n)+)  end\n")
_WORDS_PER_INITIAL = 64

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


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """A netlist is millions of objects that all stay in use. Searching them for garbage took a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_garbage_collection()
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
    emptied = _drop_initial_contents(fragment)
    text, _ = rtlil.convert_fragment(fragment, ports, name, emit_src=False)
    text, removed = _EMPTY_CONTENTS.subn("", text)
    if removed < emptied:
        raise unknown_output("Amaranth", "a memory's initial contents")
    # Yosys names bit 0 of `x` "x[0]" too, and stops at the clash with an array's element.
    text = re.sub(r"\\\S+\]\S*", lambda name: name[0].replace("[", "__").replace("]", ""), text)
    return _with_plain_module_names(text, name)


def unknown_output(tool: str, what: str) -> ToolError:
    return ToolError(f"{tool} wrote {what} in a form that inkcell does not know: install the release that it asks for")


def _drop_initial_contents(fragment: Any) -> int:
    """Empty the memories that were given no contents, and count them.

    Amaranth fills each with zeros, bit by bit, which takes minutes for a large RAM. Without them, a read of an
    unwritten word also shows as X in simulation.
    """
    if not isinstance(fragment, MemoryInstance):
        return sum(_drop_initial_contents(child) for child, *_ in fragment.subfragments)
    if fragment._attrs.get(PRELOADED) or any(fragment._data.init._raw):
        return 0
    fragment._data.init._raw = []
    return 1


def _with_plain_module_names(design: str, top: str) -> str:
    """Amaranth names a module by its path, as `top.core.heat`, which Verilog would have to escape."""
    design = _MODULE_NAME.sub(lambda hit: hit[1] + hit[2].replace(".", "__"), design)
    modules = re.findall(r"(?m)^\s*module\s+\\?(\S+)", design)
    if top not in modules or any("." in module or not f"{module}__".startswith(f"{top}__") for module in modules):
        raise unknown_output("Amaranth", "the modules' names")
    return design


def yosys() -> Any:
    """Always Amaranth's own build, whatever is on PATH, so that the output is the same everywhere."""
    return _BuiltinYosys


def run_yosys(design: str, *commands: str) -> str:
    script = "\n".join([f"read_rtlil <<rtlil\n{design}\nrtlil", *commands])
    return yosys().run(["-q", "-"], script, ignore_warnings=True)


def to_verilog(component: wiring.Component, name: str) -> str:
    check_name(name)
    return verilog_from(to_rtlil(component, TOP), name)


def verilog_from(design: str, name: str) -> str:
    """Verilog-2005, with no trace of the machine that made it, from RTLIL whose top module is `TOP`.

    State registers keep their initial values, so Yosys does not recode them unasked. Its release 0.72 would stop
    at any state machine that waits for another's state. `inkcell.fpga` recodes them one at a time.
    """
    unwanted = " ".join(f"-remove {each}" for each in ("generator", "top", "src", "amaranth.hierarchy", PRELOADED))
    verilog = run_yosys(
        _MODULE_NAME.sub(lambda hit: hit[1] + name + hit[2].removeprefix(TOP), design),
        "proc -norom",
        "opt_expr -keepdc",
        "opt_merge",
        "opt_clean",
        "memory_collect",
        f"attrmap {unwanted}",
        f"attrmap -modattr {unwanted}",
        "write_verilog",
    )
    return _INITIAL_WORDS.sub(_in_short_blocks, verilog)


def _in_short_blocks(contents: re.Match[str]) -> str:
    """Yosys reads an `initial` block in a time that grows with the square of its length."""
    words = contents[1].splitlines(keepends=True)
    blocks = (words[first : first + _WORDS_PER_INITIAL] for first in range(0, len(words), _WORDS_PER_INITIAL))
    return "".join(f"  initial begin\n{''.join(block)}  end\n" for block in blocks)
