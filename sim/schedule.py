"""Reorders the C++ that CXXRTL writes, so that a clock costs little for the blocks that are idle.

CXXRTL gives one huge function that evaluates all logic and tests each register's enable apart.
Here its statements are kept as they are, but gathered under their enables, together with the
logic that feeds nothing else, and spread over functions small enough to compile quickly.

That is sound only for the forms below, so every line must have one of them. A *net* is a value
that lives within one evaluation; a *clause* is what a register does under one *guard*, which is
its enable or its reset.
"""

import re
from collections import Counter, defaultdict

_DECLARATION = re.compile(
    r"\t(/\*input\*/ value|/\*output\*/ (value|wire)|value|wire)<\d+> \w+;"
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
_NAME = re.compile(r"\b[ip]_\w+")
_CLEARING = re.compile(r"^\t\w+ = wire<\d+>\{0u(,0u)*\};\n", re.M)
_FUNCTION_CHARACTERS = 20_000

# Clauses run in the order of their rank within a register: its reset comes after its enable.
Guard = tuple[int, str]
_ALWAYS: Guard = (0, "")


class UnknownForm(ValueError):
    """The C++ holds something that cannot safely be reordered. The message names it."""


def reschedule(source: str) -> str:
    """A `struct Core` with the design's ports, `evaluate()` and `commit()`."""
    source = re.sub(r"(?m)^\s*//.*\n", "", source)
    declarations, reset, body = (
        _between(source, "struct p_top : public module {\n", "bool commit("),
        _between(source, "void p_top::reset() {", "\n}\n"),
        _between(source, f"bool p_top::eval(performer *performer) {{\n{_PREAMBLE}", "\treturn converged;"),
    )
    _check_lines(declarations, _DECLARATION)
    _check_unique(_MEMORY_WRITE.findall(body), "write port")  # words.h keeps one write for each memory

    guarded = _clauses_by_guard(_CLOCKED.findall(body))
    unclocked = _CLOCKED.sub("", body)
    nets = {name: kind for kind, name in _NET.findall(unclocked)}
    logic = _check_lines(_NET.sub("", unclocked), _LOGIC)
    _check_unique([statement.split()[0] for statement in logic], "assignment")
    always = _sink(logic, nets, guarded)

    pieces = always + guarded.pop(_ALWAYS, [])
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
            '#include "words.h"\nnamespace {\n',
            # With all registers in one struct, a clock edge is one copy. A struct is also cleared in one step.
            "struct Registers {\n",
            *(f"value<{bits}> {name};\n" for bits, name in declared(r"(?:/\*output\*/ )?wire")),
            "};\nstruct Nets {\n",
            *(f"value<{bits}> {name};\n" for bits, name in ports + declared("value")),
            *(f"{kind} {name};\n" for name, kind in nets.items()),
            "};\nstruct Core : Nets {\nRegisters curr{}, next{};\n",
            *(f"{line}\n" for line in re.findall(r"memory<.*;", declarations)),
            "Core() : Nets{} {\n",
            re.sub(r"(\w+) = wire<", r"\1.next = value<", _CLEARING.sub("", reset)),
            "\ncommit(); }\n",
            *(f"[[gnu::noinline]] void part{number}() {{\n{code}}}\n" for number, code in enumerate(functions)),
            "void evaluate() {",
            *(f" part{number}();" for number in range(len(functions))),
            *(f" {name} = {name}.curr;" for _, name in declared(r"/\*output\*/ wire")),
            "}\nvoid commit() { curr = next;",
            *(f" {name}.commit();" for _, name in declared("memory")),
            "}\n};\n}\n",
        ]
    )
    return re.sub(r"\b([ip]_\w+)\.(curr|next)\b", r"\2.\1", text)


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


def _clauses_by_guard(clocked_blocks: list[str]) -> dict[Guard, list[str]]:
    """Each block is one register's, or one memory port's. A port's stays whole."""
    guarded: dict[Guard, list[str]] = defaultdict(list)
    for block in clocked_blocks:
        if "memory_index" in block:
            guarded[_ALWAYS].append(f"{{\n{block}}}\n")
            continue
        for rank, clause in enumerate(_CLAUSE.finditer(block)):
            if rank and not clause[1]:
                raise UnknownForm("a register's unguarded value after another")
            statements = _check_lines(clause[2] or clause[0], _IN_A_CLAUSE)
            guarded[(rank, clause[1]) if clause[1] else _ALWAYS].append("".join(statements))
    return guarded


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
