"""Reorders the C++ that CXXRTL writes, so that a clock costs little for the blocks that are idle.

CXXRTL gives one huge function that evaluates all logic and tests each register's enable apart.
Here its statements are kept as they are, but gathered under their enables, together with the
logic that feeds nothing else, and spread over functions small enough to compile quickly.
"""

import re
from collections import defaultdict

from ..reference.errors import ToolError

_CLOCKED = re.compile(r"^\tif \(posedge_p_aclk\) \{\n(.*?)^\t\}\n", re.M | re.S)
_CLAUSE = re.compile(r"^\t\t(if \(.*\)) \{\n((?:\t\t\t.*\n)*)\t\t\}\n|^\t\t.*\n", re.M)
_NAME = re.compile(r"\b[ip]_\w+")
_FUNCTION_CHARACTERS = 20_000

# Clauses run in the order of their rank within a register: its reset comes after its enable.
Guard = tuple[int, str]
_ALWAYS: Guard = (0, "")


def reschedule(source: str) -> str:
    """A `struct Core` with the design's ports, `evaluate()` and `commit()`."""
    source = re.sub(r"(?m)^\s*//.*\n", "", source)
    declarations, reset, body = (
        _between(source, "struct p_top : public module {\n", "bool commit("),
        _between(source, "void p_top::reset() {\n", "\n}\n"),
        _between(source, "bool p_top::eval(performer *performer) {\n", "\treturn converged;"),
    )
    if "bool converged = true;" not in body:
        raise ToolError("the design has combinational feedback, which the simulator cannot run")

    guarded: dict[Guard, list[str]] = defaultdict(list)
    for block in _CLOCKED.findall(body):
        if "memory_index" in block:
            guarded[_ALWAYS].append(f"{{\n{block}}}\n")
            continue
        for rank, clause in enumerate(_CLAUSE.finditer(block)):
            guarded[(rank, clause[1]) if clause[1] else _ALWAYS].append(clause[2] or clause[0])
    unclocked = _CLOCKED.sub("", body)
    nets = {name: kind for kind, name in re.findall(r"(?m)^\t(value<\d+>) (\w+);$", unclocked)}
    logic = re.findall(r"(?m)^\t(?!value<|bool )(.*\n)", unclocked)
    always = _sink(logic, nets, guarded)

    pieces = always + guarded.pop(_ALWAYS)
    pieces += [f"{guard[1]} {{\n{''.join(clauses)}}}\n" for guard, clauses in sorted(guarded.items())]
    functions = [""]
    for piece in pieces:
        if len(functions[-1]) > _FUNCTION_CHARACTERS:
            functions.append("")
        functions[-1] += piece

    def declared(kind: str) -> list[tuple[str, str]]:
        return re.findall(rf"(?m)^\t{kind}<(\d+)> (\w+)", declarations)

    ports = declared(r"/\*\w+\*/ \w+")
    text = "".join(
        [
            # With all registers in one struct, a clock edge is one copy.
            "struct Core {\nstruct Registers {\n",
            *(f"value<{bits}> {name};\n" for bits, name in declared(r"(?:/\*output\*/ )?wire")),
            "} curr, next;\n",
            *(f"value<{bits}> {name};\n" for bits, name in ports + declared("value")),
            *(f"{kind} {name};\n" for name, kind in nets.items()),
            *(f"{line}\n" for line in re.findall(r"memory<.*;", declarations)),
            "Core() {\n",
            re.sub(r"(\w+) = wire<", r"\1.next = value<", reset),
            "\ncommit(); }\n",
            *(f"[[gnu::noinline]] void part{number}() {{\n{code}}}\n" for number, code in enumerate(functions)),
            "void evaluate() {",
            *(f" part{number}();" for number in range(len(functions))),
            *(f" {name} = {name}.curr;" for _, name in declared(r"/\*output\*/ wire")),
            "}\nvoid commit() { curr = next;",
            *(f" {name}.commit();" for _, name in declared("memory")),
            "}\n};\n",
        ]
    )
    return re.sub(r"\b([ip]_\w+)\.(curr|next)\b", r"\2.\1", text)


def _between(text: str, start: str, end: str) -> str:
    return text[text.index(start) + len(start) :].partition(end)[0]


def _sink(logic: list[str], nets: dict[str, str], guarded: dict[Guard, list[str]]) -> list[str]:
    """Move each net that only one guard's clauses need under that guard. Returns the other logic."""
    users: dict[str, set[Guard]] = defaultdict(set)
    for guard, clauses in guarded.items():
        for name in _NAME.findall(guard[1]):
            users[name].add(_ALWAYS)
        for name in _NAME.findall("".join(clauses)):
            users[name].add(guard)
    always = []
    for statement in reversed(logic):  # CXXRTL assigns a net once, before its uses
        target, *sources = _NAME.findall(statement)
        guard = next(iter(users[target])) if target in nets and len(users[target]) == 1 else _ALWAYS
        if guard == _ALWAYS:
            always.append(statement)
        else:
            guarded[guard].insert(0, f"{nets.pop(target)} {statement}")
        for name in sources:
            users[name].add(guard)
    return always[::-1]
