"""Reorders the C++ that CXXRTL writes, so that a clock costs nothing for the blocks that are idle.

CXXRTL gives one huge function that evaluates all logic and tests each register's enable apart. Here its statements
are kept as they are, but gathered into *tasks*. A task has one group of registers (cells.py) with the logic that feeds
no other, or else the logic that some groups share.

A task runs only if it is *awake*: if a register, memory or input that it depends on has changed. Otherwise it would
give what it gave before. Within a task, logic that feeds only the clauses of one guard runs only under that guard.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from .cells import group_of
from .clauses import Parts, parts_of

_NAME = re.compile(r"\b(?:memory_p|i|p)_\w+")
_OUTPUTS = -1  # as a group

type _Guard = tuple[int, str]  # as a `Clause` ranks and spells it

_FIRST: _Guard = (-1, "")  # where a task has the logic that no guard can keep to itself


@dataclass
class _Task:
    statements: dict[_Guard, list[str]] = field(default_factory=lambda: defaultdict(list))
    state: dict[str, None] = field(default_factory=dict)  # the registers and memories that it writes, in order

    def text(self) -> str:
        sections = ((guard, "".join(statements)) for (_, guard), statements in sorted(self.statements.items()))
        return "".join(f"{guard} {{\n{text}}}\n" if guard else text for guard, text in sections)


def reschedule(source: str) -> str:
    """A `struct Core` with the design's ports, `evaluate()` and `commit()`."""
    parts = parts_of(source)
    tasks, shared = _tasks(parts)
    readers = _readers(tasks, parts)

    def wake(name: str) -> str:
        words = groupby(readers[name], lambda task: task // 64)
        return "".join(f" awake[{word}] |= {sum(1 << n % 64 for n in inside):#x}u;" for word, inside in words)

    # Registers that wake the same tasks lie together in a struct, which is compared and copied in one step.
    structs: list[list[str]] = []
    functions = []
    for number, task in enumerate(tasks):
        together, commits = defaultdict(list), []
        for name in task.state:
            if name in parts.memories:
                commits.append(f"if ({name}.commit()) {{{wake(name)} }}\n")
            else:
                together[wake(name)].append(name)
        for waking, names in together.items():
            commits.append(f"if (latch(curr.s{len(structs)}, next.s{len(structs)})) {{{waking} }}\n")
            structs.append(names)
        functions.append(f"void evaluate{number}() {{\n{task.text()}}}\n")
        functions.append(f"void commit{number}() {{\n{''.join(commits)}}}\n")

    def members(kinds: dict[str, str], names: Iterable[str]) -> str:
        return "".join(f"{kinds[name]} {name};\n" for name in names)

    def struct(number: int, names: list[str]) -> str:
        return f"struct alignas(Block) {{\n{members(parts.registers, names)}}} s{number};\n"

    def table(step: str) -> str:
        return f"static constexpr Step steps[] = {{{', '.join(f'&Core::{step}{n}' for n in range(len(tasks)))}}};\n"

    text = "".join(
        [
            '#include "tasks.h"\n#include "words.h"\nnamespace {\nstruct Registers {\n',
            *(struct(number, names) for number, names in enumerate(structs)),
            f"}};\nstruct Inputs {{\n{members(parts.inputs, parts.inputs)}}};\n",
            f"struct Nets : Inputs {{\n{members(parts.outputs, parts.outputs)}{members(parts.nets, shared)}}};\n",
            f"struct Core : Nets, Tasks<Core, {len(tasks)}> {{\nRegisters curr{{}}, next{{}};\nInputs seen{{}};\n",
            *(f"{declaration}\n" for declaration in parts.memories.values()),
            f"Core() : Nets{{}} {{{parts.initial_values}\ncurr = next;\n}}\n",
            *functions,
            "void evaluate() {\n",
            *(f"if (update(seen.{name}, {name})) {{{wake(name)} }}\n" for name in parts.inputs if readers[name]),
            f"{table('evaluate')}run_those_awake(steps);\n}}\n",
            f"void commit() {{\n{table('commit')}run_the_same(steps);\n}}\n}};\n}}\n",
        ]
    )
    struct_of = {name: number for number, names in enumerate(structs) for name in names}
    return re.sub(r"\b([ip]_\w+)\.(curr|next)\b", lambda use: f"{use[2]}.s{struct_of[use[1]]}.{use[1]}", text)


def _tasks(parts: Parts) -> tuple[list[_Task], list[str]]:
    """The tasks in the order that they run in, and the nets that pass between them."""
    tasks: dict[frozenset[int], _Task] = defaultdict(_Task)  # by the groups that each serves
    users: dict[str, set[tuple[int, _Guard]]] = defaultdict(set, {name: {(_OUTPUTS, _FIRST)} for name in parts.outputs})
    for target, rank, guard, text in parts.clauses:
        group = group_of(target)
        task = tasks[frozenset([group])]
        task.statements[rank, guard].append(text)
        task.state |= dict.fromkeys([target, *re.findall(r"(\w+)\.next\b", text)])
        for name in _NAME.findall(guard):
            users[name].add((group, _FIRST))
        for name in _NAME.findall(text):
            users[name].add((group, (rank, guard) if guard else _FIRST))

    shared = []
    for statement in reversed(parts.logic):
        target, *sources = _NAME.findall(statement)
        groups = frozenset(group for group, _ in users[target])
        places = users[target] if len(users[target]) == 1 else {(group, _FIRST) for group in groups}
        if target in parts.nets and len(groups) == 1:
            statement = f"{parts.nets[target]} {statement}"
        elif target in parts.nets:
            shared.append(target)
        if places:
            tasks[groups].statements[next(iter(places))[1]].insert(0, statement)
        for name in sources:
            users[name] |= places
    # A net serves all groups that its readers do, so the tasks that serve more come first.
    return [tasks[groups] for groups in sorted(tasks, key=len, reverse=True)], shared


def _readers(tasks: list[_Task], parts: Parts) -> dict[str, list[int]]:
    """For each register, memory and input, the numbers of the tasks that depend on it, directly or through nets."""
    behind: dict[str, set[str]] = {}

    def sources(text: str) -> Iterator[str]:
        for name in _NAME.findall(re.sub(r"\w+\.next\b", "", text)):
            yield from behind.get(name, [name])

    for statement in parts.logic:
        target, _, value = statement.partition(" = ")
        behind[target.strip()] = set(sources(value))
    readers = defaultdict(list)
    for number, task in enumerate(tasks):
        for name in set(sources(task.text())):
            readers[name].append(number)
    return readers
