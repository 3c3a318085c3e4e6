"""What things are called in the text, and what their source says of them."""

import inspect
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from amaranth import Value

from .hierarchy import Scope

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
KEYWORDS = frozenset(_KEYWORDS.split())

_SIGNS = str.maketrans("−–×·÷─│┌┐└┘├┤┬┴┼►◄▲▼", "--x*/-|+++++++++><^v") | str.maketrans(
    {
        "≤": "<=",
        "≥": ">=",
        "→": "->",
        "²": "^2",
        "√": "sqrt ",
        "Σ": "sum",
        "⌊": "floor(",
        "⌋": ")",
        "⌈": "ceil(",
        "⌉": ")",
    }
)


class Namespace:
    """Gives out identifiers that differ from each other and from the keywords."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def take(self, wanted: str) -> str:
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", wanted))
        stem = stem if stem[:1].isalpha() else f"net{stem}"
        name, number = f"{stem}_" if stem in KEYWORDS else stem, 1
        while name in self._taken:
            name = f"{stem}_{(number := number + 1)}"
        self._taken.add(name)
        return name

    def take_exactly(self, name: str) -> str:
        """For a port of the design, which must keep its name even if that is a keyword."""
        self._taken.add(name)
        return f"\\{name} " if name in KEYWORDS else name


class Member(NamedTuple):
    """One signal of a component's signature."""

    path: tuple[str, ...]
    signal: Any


def members(scope: Scope) -> Iterator[Member]:
    component = scope.origin
    if hasattr(component, "signature"):
        for path, _, value in component.signature.flatten(component):
            yield Member(tuple(map(str, path)), Value.cast(value))


def signals_of_parts(scope: Scope) -> dict[int, str]:
    """The names of the ports of a module's instances and memories, by each signal's `id`."""
    names = {
        id(signal): "_".join((child.path[-1], *path)) for child in scope.children for path, signal in members(child)
    }
    for memory in scope.memories:
        for kind, ports in (("write", memory.source._write_ports), ("read", memory.source._read_ports)):
            for number, port in enumerate(ports):
                stem = f"{memory.name}_{kind}{number if len(ports) > 1 else ''}"
                names |= {id(getattr(port, f"_{pin}")): f"{stem}_{pin}" for pin in ("en", "addr", "data")}
    return names


def description(kind: type) -> str:
    """A class's docstring, without its examples."""
    return _in_ascii(inspect.cleandoc(kind.__doc__ or "").partition(">>>")[0].strip())


@cache
def port_comments(kind: type) -> dict[str, str]:
    """The comment beside each port in the class's body, or in a base's."""
    bases = [base for base in reversed(kind.__mro__) if base.__module__.startswith("inkcell.")]
    sources = "".join(inspect.getsource(base) for base in bases if inspect.get_annotations(base))
    return dict(re.findall(r"(?m)^    (\w+): [^#\n]+  # (.+)", _in_ascii(sources)))


def _in_ascii(text: str) -> str:
    """Verilog-2005 has no other characters, even in comments."""
    return unicodedata.normalize("NFKD", text.translate(_SIGNS)).encode("ascii", "namereplace").decode()
