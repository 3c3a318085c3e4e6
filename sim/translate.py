"""From an Amaranth component to C++, through Yosys's CXXRTL back end."""

import re
import warnings

from amaranth import Value
from amaranth.lib import wiring

from ..rtl.netlist import TOP, run_yosys, to_rtlil, yosys
from .schedule import UnknownForm, reschedule

_CELL_OUTPUT = re.compile(r"(  cell .*\n(?:    .*\n)*?    connect \\[YQ] )(.*)\n")
# `opt_dff` leaves a flip-flop's initial value on the constant that replaces it, where `opt_clean` can trip over it.
_FORGET_INITIAL_CONSTANTS = "attrmap -remove init w:* t:$*dff* %co1:+[Q] %d"
# One round of `opt -fast`. That would go on for several more, which take seconds and gain next to nothing.
_TIDY = ["opt_expr", "opt_merge", "opt_dff", _FORGET_INITIAL_CONSTANTS, "opt_clean -purge"]
_MODULE_START, _MODULE_END = "module \\top\n", "end\n"


def to_cxx(component: wiring.Component, rtlil: str | None = None) -> str:
    """A `struct Core` with the design's ports. `evaluate()` settles the outputs, and `commit()` is a rising edge.

    `rtlil` is the component's, if that has been made already.
    """
    steps = ["proc -norom -noopt", "flatten", *_TIDY, *_TIDY, "wreduce", "write_rtlil"]
    flat = run_yosys(rtlil or to_rtlil(component, TOP), *steps)
    source = run_yosys(_one_wire_per_cell(flat), "opt_clean -purge", "write_cxxrtl -g0")
    try:
        return reschedule(source)
    except UnknownForm as reason:
        warnings.warn(f"the simulator will be slow, since its C++ has {reason}", RuntimeWarning, stacklevel=2)
        return _wrapped(source, component)


def cxxrtl_headers() -> str:
    return str(yosys().data_dir() / "include/backends/cxxrtl/runtime")


def _one_wire_per_cell(design: str) -> str:
    """Yosys's `splitnets -driver`, which Amaranth's build lacks. What it does not know, it leaves as it is.

    CXXRTL orders logic wire by wire. Where two cells drive parts of one wire, it can see a loop
    that is not there, and then needs several evaluations per clock.
    """
    if _MODULE_START not in design or not design.endswith(_MODULE_END):
        return design
    wires, aliases = [], []

    def give_wire(cell: re.Match[str]) -> str:
        widths = dict(re.findall(r"parameter \\(\w*WIDTH) (\d+)", cell[1]))
        if not (width := widths.get("Y_WIDTH") or widths.get("WIDTH")):
            return cell[0]
        name = f"\\n{len(wires)}"
        wires.append(f"  wire width {width} {name}\n")
        aliases.append(f"  connect {cell[2]} {name}\n")
        return f"{cell[1]}{name}\n"

    head, _, body = _CELL_OUTPUT.sub(give_wire, design).partition(_MODULE_START)
    return "".join([head, _MODULE_START, *wires, body.removesuffix(_MODULE_END), *aliases, _MODULE_END])


def _wrapped(source: str, component: wiring.Component) -> str:
    """CXXRTL's own C++, unchanged, behind a `Core` that uses only its documented interface."""
    ports = [("aresetn", 1, wiring.In)]
    for path, member, value in component.signature.flatten(component):
        ports.append(("_".join(map(str, path)), len(Value.cast(value)), member.flow))
    fields, inputs, outputs = "", "", ""
    for name, bits, flow in ports:
        port = "p_" + name.replace("_", "__")  # as CXXRTL spells it
        fields += f"value<{bits}> {port};\n"
        if flow == wiring.In:
            inputs += f"drive(top.{port}, {port});\n"
        else:
            outputs += f"{port} = level(top.{port});\n"
    return f"""
{source}
template <size_t Bits> void drive(value<Bits> &port, value<Bits> level) {{ port = level; }}
template <size_t Bits> void drive(wire<Bits> &port, value<Bits> level) {{ port.next = level; }}
template <size_t Bits> value<Bits> level(const value<Bits> &port) {{ return port; }}
template <size_t Bits> value<Bits> level(const wire<Bits> &port) {{ return port.curr; }}
struct Core {{
cxxrtl_design::p_top top;
{fields}
void evaluate() {{\n{inputs}drive(top.p_aclk, value<1>{{0u}});\ntop.step();\n{outputs}}}
void commit() {{ drive(top.p_aclk, value<1>{{1u}}); top.step(); }}
}};
"""
