"""From an Amaranth component to Verilog, and to RTLIL for the Yosys that Amaranth ships.

The RTLIL is edited on the way. Each edit checks that it took, and raises `ToolError` if not.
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
from .verilog.hierarchy import Nets, Scope
from .verilog.lowering import lower
from .verilog.names import KEYWORDS
from .verilog.trimming import trim
from .verilog.writer import design_text

# The attribute of a memory whose initial contents count even if they are all zero.
PRELOADED = "preloaded"
TOP = "top"  # a design's name in the simulator's RTLIL

_EMPTY_CONTENTS = re.compile(r"  cell \$meminit_v2 \S+\n(?:    .*\n)*?    connect \\DATA \{ *\}\n(?:    .*\n)*  end\n")
_MODULE_NAME = re.compile(r"(?m)^( *(?:module|cell) \\)(\S+)")


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name) or name in KEYWORDS:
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


def _top_module(component: wiring.Component) -> tuple[Module, dict[str, Any]]:
    """With `aclk`, `aresetn` and flat port names. Each port is a value and its direction."""
    top, reset_n = Module(), Signal(name="aresetn")
    top.domains.sync = domain = ClockDomain()
    top.d.comb += domain.rst.eq(~reset_n)
    top.submodules.core = component
    ports: dict[str, Any] = {"aclk": (domain.clk, PortDirection.Input), "aresetn": (reset_n, PortDirection.Input)}
    for path, member, value in component.signature.flatten(component):
        direction = PortDirection.Input if member.flow == wiring.In else PortDirection.Output
        ports["_".join(map(str, path))] = (Value.cast(value), direction)
    return top, ports


@_without_garbage_collection()
def to_rtlil(component: wiring.Component, name: str) -> str:
    """The top module is `name`, and every other is `name__…`."""
    check_name(name)
    top, ports = _top_module(component)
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
    fragment._attrs = dict(fragment._attrs)  # the mark is for us alone, but its memory must keep it
    if fragment._attrs.pop(PRELOADED, False) or any(fragment._data.init._raw):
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


@_without_garbage_collection()
def to_verilog(component: wiring.Component, name: str) -> str:
    """Verilog-2005, with no trace of the machine that made it. Modules are named as by `to_rtlil`.

    State registers keep their initial values, so Yosys does not recode them unasked. Its release 0.72 would stop
    at any state machine that waits for another's state. `inkcell.fpga` recodes them one at a time.
    """
    check_name(name)
    return design_text(modules_of(component), name)


def modules_of(component: wiring.Component) -> Scope:
    """The top of the hierarchy that the Verilog has, with each module's logic and ports."""
    top, ports = _top_module(component)
    inputs, outputs = [], []
    for name, (value, direction) in ports.items():
        if len(value):
            port = Signal(len(value), name=name)  # it is one net, whatever becomes of the component's signal
            is_input = direction == PortDirection.Input
            top.d.comb += value.eq(port) if is_input else port.eq(value)
            (inputs if is_input else outputs).append(port)
    fragment = Fragment.get(top, None)
    _drop_initial_contents(fragment)
    design = Scope.of(fragment)
    nets = Nets(design, inputs)
    for scope in design.walk():
        lower(scope, nets)
    trim(design, *([nets.value(port).detail for port in side] for side in (inputs, outputs)))
    return design
