"""From an Amaranth component to C++, through Yosys's CXXRTL back end."""

import warnings

from amaranth import Value
from amaranth._toolchain.yosys import _BuiltinYosys
from amaranth.lib import wiring

from ...rtl.netlist import modules_of, without_garbage_collection
from .cells import flat_rtlil
from .clauses import UnknownForm
from .schedule import reschedule


@without_garbage_collection()
def to_cxx(component: wiring.Component) -> str:
    """A `struct Core` with the design's ports. `evaluate()` settles the outputs, and `commit()` is a rising edge."""
    source = run_yosys(flat_rtlil(modules_of(component)), "write_cxxrtl -g0 -nohierarchy -noflatten -noproc")
    try:
        return reschedule(source)
    except UnknownForm as reason:
        warnings.warn(f"the simulator will be slow, since its C++ has {reason}", RuntimeWarning, stacklevel=2)
        return _wrapped(source, component)


def run_yosys(rtlil: str, *commands: str) -> str:
    """Always Amaranth's own build, whatever is on PATH, so that the output is the same everywhere."""
    script = "\n".join([f"read_rtlil <<rtlil\n{rtlil}\nrtlil", *commands])
    return _BuiltinYosys.run(["-q", "-"], script, ignore_warnings=True)


def cxxrtl_headers() -> str:
    return str(_BuiltinYosys.data_dir() / "include/backends/cxxrtl/runtime")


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
