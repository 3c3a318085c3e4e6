"""Instructions whose slots and addresses have no numbers yet, and the linker that gives them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .instructions import BRANCHES, Instruction, Listing, Loop, Microcode, Op
from .places import Machine, Routines


class Local:
    """A slot in one routine's frame."""


@dataclass(frozen=True)
class Shared:
    """The slot of a `Variable`."""

    part: Routines
    name: str


Slot = Local | Shared
Operand = Slot | int  # the linker gives each constant a slot


@dataclass(eq=False)
class Label:
    offset: int = 0  # from the start of its routine


@dataclass(eq=False)
class Assembly:
    """One routine. A field of its `code` is an `Operand`, a `Label` or the name of a port."""

    start: Label = field(default_factory=Label)
    code: list[tuple[Op, Any, Any, Any]] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    loops: list[tuple[Label, Label, Label, int | None]] = field(default_factory=list)  # as in `Loop`
    frame: list[Local] = field(default_factory=list)
    parameters: list[Local] = field(default_factory=list)
    results: list[Local] = field(default_factory=list)
    callees: list[Assembly] = field(default_factory=list)

    def new_slot(self) -> Local:
        self.frame.append(Local())
        return self.frame[-1]

    def reachable(self) -> set[int]:
        """The offsets that control can come to. `len(code)` is one of them if it can run off the end."""
        reached, waiting = set[int](), [0]
        while waiting:
            offset = waiting.pop()
            if offset not in reached and offset < len(self.code):
                op, _, _, target = self.code[offset]
                if op not in (Op.JUMP, Op.RETURN):
                    waiting.append(offset + 1)
                if op in (Op.JUMP, *BRANCHES):
                    waiting.append(target.offset)
            reached.add(offset)
        return reached


def link(routines: dict[Callable, Assembly], machine: Machine) -> Microcode:
    """`routines` has each callee before its callers, and the entry last. That one gets address 0.

    Nothing recurses, so no stack holds data: a routine's frame simply lies above those of all that it calls.
    """
    numbers: dict[Any, int] = {}  # of slots and labels
    frame_ends: dict[Assembly, int] = {}
    depths: dict[Assembly, int] = {}
    for routine in routines.values():
        first = max((frame_ends[callee] for callee in routine.callees), default=0)
        numbers |= {slot: first + place for place, slot in enumerate(routine.frame)}
        frame_ends[routine] = first + len(routine.frame)
        depths[routine] = max((depths[callee] + 1 for callee in routine.callees), default=0)

    code, listings = [], {}
    for function, routine in reversed(routines.items()):
        numbers |= {label: len(code) + label.offset for label in (routine.start, *routine.labels)}
        loops = [Loop(numbers[body], numbers[test], numbers[end], trips) for body, test, end, trips in routine.loops]
        listings[function] = Listing(range(len(code), len(code) + len(routine.code)), loops)
        code += routine.code

    def distinct(kind: type) -> list[Any]:
        return list(dict.fromkeys(item for _, *items in code for item in items if isinstance(item, kind)))

    variables, constants, ports = distinct(Shared), distinct(int), distinct(str)
    first_variable = max(frame_ends.values())
    numbers |= {item: number for number, item in enumerate([*variables, *constants], first_variable)}
    numbers |= {port: number for number, port in enumerate(ports)}
    first_constant = first_variable + len(variables)
    return Microcode(
        word_bits=machine.word_bits,
        halfwords=machine.halfwords,
        instructions=[Instruction(op, numbers[a], numbers[b], numbers[c]) for op, a, b, c in code],
        slots=[0] * first_constant + constants,
        first_constant=first_constant,
        ports=ports,
        call_depth=max(depths.values()),
        routines=listings,
    )
