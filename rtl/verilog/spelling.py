"""Expressions and statements as text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from .expressions import Expr, const, read
from .statements import Assign, Case, If, Statement

LINE = 120
INDENT = "    "

# How tightly an expression binds. Operators of different kinds never meet without brackets, but for comparisons
# among `&&` or `||`, so a reader need not know Verilog's order.
_ATOM, _UNARY, _BINARY, _COMPARISON, _LOGIC, _CHOICE = range(6)
_LOGICAL = {"&": "&&", "|": "||", "~": "!"}  # for single bits
_SEALED = ("const", "read", "bits", "cat")
_BREAKS = {",": 3, ":": 2, "||": 1, "|": 1}  # the better places to end a line


def number(value: int, width: int) -> str:
    if width == 1:
        return f"1'b{value}"
    is_mask = value > 255 and (value.bit_count() == 1 or value == 2**width - 1 or value > 9999)
    return f"{width}'h{value:x}" if is_mask else f"{width}'d{value}"


def span(low: int, width: int) -> str:
    return f"[{low + width - 1}:{low}]" if width > 1 else f"[{low}]"


def declared(kind: str, width: int, name: str) -> str:
    return f"{kind} {span(0, width)} {name}" if width > 1 else f"{kind} {name}"


class Speller:
    """Spells one module's logic, and notes which bits of each name that reads."""

    def __init__(self, names: dict[Expr, str], states: dict[Expr, dict[int, str]]) -> None:
        """`names` has each net, and each expression that has a wire. `states` has each state register's codes."""
        self._names, self._states = names, states
        self.bits_read: dict[str, int] = defaultdict(int)

    def text(self, value: Expr, loosest: int = _CHOICE) -> str:
        """In brackets, if it binds more loosely than this."""
        if value in self._names:
            return self._name(value, 0, value.width)
        text, binding = self._spelt(value)
        return f"({text})" if binding > loosest else text

    def definition(self, value: Expr) -> str:
        """As `text`, but not by its own name, unless it is a net."""
        return self.text(value) if value.op == "read" else self._spelt(value)[0]

    def code(self, value: Expr, register: Expr) -> str:
        """As `text`, for what goes to a net or is compared with it. That may be one of its states."""
        return (value.is_const() and self._states.get(register, {}).get(value.detail)) or self.text(value, _BINARY)

    def _name(self, value: Expr, low: int, width: int) -> str:
        self.bits_read[self._names[value]] |= (1 << width) - 1 << low
        return self._names[value]

    def _spelt(self, value: Expr) -> tuple[str, int]:
        op, operands, text = value.op, value.operands, self.text
        match op:
            case "const":
                return number(value.detail, value.width), _ATOM
            case "bits":
                return self._name(operands[0], value.detail, value.width) + span(value.detail, value.width), _ATOM
            case "word" | "pick":
                count = f" +: {value.width}" if op == "pick" and value.width > 1 else ""
                return f"{text(operands[0])}[{text(operands[1])}{count}]", _ATOM
            case "cat":
                return "{" + ", ".join(text(part, _LOGIC) for part in reversed(operands)) + "}", _ATOM
            case "repeat":
                return "{" + f"{value.width}{{{text(operands[0])}}}" + "}", _ATOM
            case "~":
                return (_LOGICAL[op] if value.width == 1 else op) + text(operands[0], _ATOM), _UNARY
            case "parity":
                return f"^{text(operands[0], _ATOM)}", _LOGIC
            case "mux":
                condition, then, otherwise = operands
                return f"{text(condition, _LOGIC)} ? {text(then, _LOGIC)} : {text(otherwise)}", _CHOICE
            case "&" | "|" if value.width == 1:
                return f" {_LOGICAL[op]} ".join(text(each, _COMPARISON) for each in operands), _LOGIC
            case "&" | "|" | "^":
                return f" {op} ".join(text(each, _UNARY) for each in operands), _LOGIC
            case "-" if operands[0].is_const(0):
                return f"-{text(operands[1], _ATOM)}", _UNARY
            case "+" | "-":
                left = text(operands[0], _BINARY if operands[0].op in ("+", "-") else _UNARY)
                return f"{left} {op} {text(operands[1], _UNARY)}", _BINARY
            case "*":  # braces keep it from widening the operators inside its factors
                factors = (text(each) if each.op in _SEALED else f"{{{text(each)}}}" for each in operands)
                return " * ".join(factors), _BINARY
            case "<<" | ">>":
                return f"{text(operands[0], _UNARY)} {op} {text(operands[1], _UNARY)}", _BINARY
            case ">>>":  # an unsigned operand around it would take its sign away
                return f"$unsigned($signed({text(operands[0])}) >>> {text(operands[1], _UNARY)})", _ATOM
            case _ if op.startswith("signed "):
                return f" {op.split()[1]} ".join(f"$signed({text(each)})" for each in operands), _COMPARISON
        return f"{text(operands[0], _BINARY)} {op} {self.code(operands[1], operands[0])}", _COMPARISON

    def statements(self, body: Sequence[Statement]) -> Iterator[str]:
        for statement in body:
            match statement:
                case Assign():
                    yield self._assignment(statement)
                case If():
                    yield from self._if(statement)
                case Case():
                    yield from self._case(statement)

    def _assignment(self, assignment: Assign) -> str:
        net, start, value, address = assignment
        target = read(net)
        place = f"[{self.text(address)}]" if address else span(start, value.width) * (value.width < net.width)
        return f"{self._names[target]}{place} <= {self.code(value, target) if net.states else self.text(value)};"

    def block(self, head: str, body: Sequence[Statement]) -> list[str]:
        """On one line, if that is one short assignment."""
        lines = list(self.statements(body))
        if len(body) == 1 and isinstance(body[0], Assign) and len(head + lines[0]) < LINE - 4 * len(INDENT):
            return [f"{head} {lines[0]}"]
        return [f"{head} begin", *indented(lines), "end"] if body else [f"{head} ;"]

    def _if(self, statement: If, lead: str = "") -> list[str]:
        lines = self.block(f"{lead}if ({self.text(statement.condition)})", statement.then)
        match statement.otherwise:
            case []:
                return lines
            case [If() as inner]:
                rest = self._if(inner, "else ")
            case otherwise:
                rest = self.block("else", otherwise)
        return [*lines[:-1], f"end {rest[0]}", *rest[1:]] if lines[-1] == "end" else lines + rest

    def _case(self, statement: Case) -> list[str]:
        subject, lines = statement.subject, []
        for codes, arm in statement.arms:
            lines += self.block(", ".join(self.code(const(code, subject.width), subject) for code in codes) + ":", arm)
        lines += self.block("default:", statement.otherwise)
        return [f"case ({self.text(subject)})", *indented(lines), "endcase"]


def indented(lines: Sequence[str]) -> list[str]:
    return [INDENT + line if line else line for line in lines]


def wrapped(line: str) -> Iterator[str]:
    """A line of code in pieces that fit, each ending at an operator or a comma that is in the fewest brackets."""
    margin = line[: len(line) - len(line.lstrip())] + 2 * INDENT
    while len(line) > LINE and "//" not in line:
        depth, breaks = 0, []
        for token in re.finditer(r"[({\[]|[)}\]]|(?:,| [:?|&^+-]+) ", line[:LINE]):
            depth += (token[0] in "({[") - (token[0] in ")}]")
            if token[0].endswith(" ") and token.end() > LINE // 3:
                breaks.append((-depth, _BREAKS.get(token[0].strip(), 0), token.end()))
        if not breaks:
            break
        end = max(breaks)[-1]
        yield line[:end].rstrip()
        line = margin + line[end:]
    yield line
