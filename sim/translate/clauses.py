"""Takes apart the C++ that CXXRTL writes, so that schedule.py can reorder it.

That is sound only for the forms below, so every line must have one of them. A *net* is a value that lives within one
evaluation. A *clause* is what a register does under one *guard*, which is its enable or its reset.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

_DECLARATION = re.compile(
    r"\t(/\*(in|out)put\*/ value|value|wire)<\d+> \w+;"
    r"|\tmemory<\d+> \w+ \{ \d+u \};"
    # The rest is CXXRTL's scaffolding, which `Core` replaces.
    r"|\tbool posedge_p_aclk\(\) const \{|\t\treturn !prev_p_aclk.*|\t\};?|\tp_top\(.*|\t\treset\(\);"
    r"|\t.* override;|\ttemplate<class ObserverT>|\t?"
)
# Were there a loop in the logic, `converged` would start as false, and a clock would need several evaluations.
_PREAMBLE = "\tbool converged = true;\n\tbool posedge_p_aclk = this->posedge_p_aclk();\n"
_NET = re.compile(r"^\t(value<\d+>) (\w+);\n", re.M)
_LOGIC = re.compile(r"\t[ip]_\w+ = .*;")
_CLOCKED = re.compile(r"^\tif \(posedge_p_aclk\) \{\n(.*?)^\t\}\n", re.M | re.S)
_CLAUSE = re.compile(r"^\t\t(if \(.*\)) \{\n((?:\t\t\t.*\n)*)\t\t\}\n|^.*\n", re.M)
_IN_A_CLAUSE = re.compile(r"\t+[ip]_\w+\.next = .*;|\t{3}if \(.*\) \{|\t{3}\}")  # a reset may lie inside an enable
_MEMORY_WRITE = re.compile(r"\b(memory_p_\w+)\.update\(")
_CLEARING = re.compile(r"^\t\w+ = wire<\d+>\{0u(,0u)*\};\n", re.M)
_TARGET = re.compile(r"\b(memory_p_\w+)|\b(p_\w+)\.next\b")


class UnknownForm(ValueError):
    """The C++ holds something that cannot safely be reordered. The message names it."""


class Clause(NamedTuple):
    target: str  # a register; or a memory, if it is all that one of its ports does
    rank: int  # a register's clauses run in this order: its reset comes after its enable
    guard: str  # `if (…)`, or nothing
    text: str


class Parts(NamedTuple):
    """The first five give the C++ type of each name."""

    inputs: dict[str, str]
    outputs: dict[str, str]
    nets: dict[str, str]
    registers: dict[str, str]
    memories: dict[str, str]  # but these have their whole declarations
    initial_values: str  # statements
    logic: list[str]  # each assigns a net or an output, before any use of it
    clauses: list[Clause]


def parts_of(source: str) -> Parts:
    source = re.sub(r"(?m)^\s*//.*\n", "", source)
    source = source.replace(".val()", "")  # it does nothing, but the compiler would have to inline each
    declarations, reset, body = (
        _between(source, "struct p_top : public module {\n", "bool commit("),
        _between(source, "void p_top::reset() {", "\n}\n"),
        _between(source, f"bool p_top::eval(performer *performer) {{\n{_PREAMBLE}", "\treturn converged;"),
    )
    _check_lines(declarations, _DECLARATION)
    _check_unique(_MEMORY_WRITE.findall(body), "write port")  # words.h keeps one write for each memory
    unclocked = _CLOCKED.sub("", body)
    logic = _check_lines(_NET.sub("", unclocked), _LOGIC)
    _check_unique([statement.split()[0] for statement in logic], "assignment")

    def declared(kind: str) -> dict[str, str]:
        return {name: f"value<{bits}>" for bits, name in re.findall(rf"(?m)^\t{kind}<(\d+)> (\w+)", declarations)}

    return Parts(
        inputs=declared(r"/\*input\*/ value"),
        outputs=declared(r"/\*output\*/ value"),
        nets=declared("value") | {name: kind for kind, name in _NET.findall(unclocked)},
        registers=declared("wire"),
        memories={name: line for line, name in re.findall(r"(memory<\d+> (\w+) .*;)", declarations)},
        initial_values=re.sub(r"(\w+) = wire<", r"\1.next = value<", _CLEARING.sub("", reset)),
        logic=logic,
        clauses=[clause for block in _CLOCKED.findall(body) for clause in _clauses(block)],
    )


def _clauses(block: str) -> Iterator[Clause]:
    """A block is one register's, or one memory port's. A port's stays whole."""
    if not (found := _TARGET.search(block)):
        raise UnknownForm("a clocked block that sets nothing")
    target = found[1] or found[2]
    if "memory_index" in block:
        yield Clause(target, 0, "", f"{{\n{block}}}\n")
        return
    for rank, clause in enumerate(_CLAUSE.finditer(block)):
        if rank and not clause[1]:
            raise UnknownForm("a register's unguarded value after another")
        yield Clause(target, rank, clause[1] or "", "".join(_check_lines(clause[2] or clause[0], _IN_A_CLAUSE)))


def _between(text: str, start: str, end: str) -> str:
    inside, found, _ = text.partition(start)[2].partition(end)
    if not found:
        raise UnknownForm(f"no {start!r} before {end!r}")
    return inside


def _check_lines(text: str, form: re.Pattern[str]) -> list[str]:
    """The lines, all of which have this form."""
    for line in text.splitlines():
        if not form.fullmatch(line):
            raise UnknownForm(f"the line {line.strip()[:80]!r}")
    return text.splitlines(keepends=True)


def _check_unique(names: list[str], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise UnknownForm(f"more than one {what} for {name}")
