"""Expressions on unsigned words, in which nothing is ever widened or cut unless a node says so.

That keeps Verilog's rules for widths and signs out of play: an operator's operands are as wide as each other, and
an extension is a concatenation. The functions here fold constants, and give equal expressions the same object.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any
from weakref import WeakValueDictionary


@dataclass(frozen=True, eq=False)
class Expr:
    op: str  # a Verilog operator, or the name of the function that makes it
    width: int
    operands: tuple[Expr, ...]
    detail: Any  # a constant's value, a read's net, or a slice's first bit

    def is_const(self, value: int | None = None) -> bool:
        """Whether it is any constant, or this one. −1 is all ones."""
        return self.op == "const" and (value is None or self.detail == value & _ones(self.width))


_BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_SHIFTS = ("<<", ">>", ">>>")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EQUALITIES = {"==": operator.eq, "!=": operator.ne}
PRODUCTS = ("*", "signed *")

_made: WeakValueDictionary[tuple[Any, ...], Expr] = WeakValueDictionary()


def _node(op: str, width: int, *operands: Expr, detail: Any = None) -> Expr:
    key = (op, width, operands, detail) if width else ("const", 0, (), 0)
    return _made.get(key) or _made.setdefault(key, Expr(*key))


def _ones(width: int) -> int:
    return (1 << width) - 1


def const(value: int, width: int) -> Expr:
    return _node("const", width, detail=value & _ones(width))


def read(net: Any) -> Expr:
    return _node("read", net.width, detail=net)


def word(memory: Any, address: Expr) -> Expr:
    return _node("word", memory.width, read(memory), address)


def bits(value: Expr, start: int, stop: int) -> Expr:
    """Verilog can slice only a name, so a slice moves inwards past all that works bit by bit."""
    assert 0 <= start <= stop <= value.width
    width = stop - start
    if width == value.width:
        return value
    match value.op:
        case "const":
            return const(value.detail >> start, width)
        case "bits":
            return bits(value.operands[0], value.detail + start, value.detail + stop)
        case "repeat":
            return repeat(value.operands[0], width)
        case "cat":
            inside = [(part, low) for part, low in placed(value.operands) if low < stop and low + part.width > start]
            return cat(bits(part, max(start - low, 0), min(stop - low, part.width)) for part, low in inside)
        case "mux":
            return mux(value.operands[0], *(bits(choice, start, stop) for choice in value.operands[1:]))
        case "~" | "&" | "|" | "^":
            return remade(value, [bits(operand, start, stop) for operand in value.operands])
    return _node("bits", width, value, detail=start)


def placed(parts: Iterable[Expr]) -> Iterator[tuple[Expr, int]]:
    """Each part of a concatenation, with its lowest bit's place."""
    low = 0
    for part in parts:
        yield part, low
        low += part.width


def cat(parts: Iterable[Expr]) -> Expr:
    """The first part is the lowest."""
    merged: list[Expr] = []
    for part in parts:
        for piece in part.operands if part.op == "cat" else [part]:
            if merged and (joined := _joined(merged[-1], piece)):
                merged[-1] = joined
            elif piece.width:
                merged.append(piece)
    return merged[0] if len(merged) == 1 else _node("cat", sum(part.width for part in merged), *merged)


def _joined(low: Expr, high: Expr) -> Expr | None:
    width = low.width + high.width
    if low.is_const() and high.is_const():
        return const(low.detail | high.detail << low.width, width)
    if low.op == high.op == "bits" and low.operands == high.operands and low.detail + low.width == high.detail:
        return bits(low.operands[0], low.detail, low.detail + width)
    low_bit, high_bit = (part.operands[0] if part.op == "repeat" else part for part in (low, high))
    return repeat(low_bit, width) if low_bit is high_bit and low_bit.width == 1 else None


def repeat(bit: Expr, count: int) -> Expr:
    if bit.is_const():
        return const(-bit.detail, count)
    return bit if count == 1 else _node("repeat", count, bit)


def resized(value: Expr, width: int, signed: bool = False) -> Expr:
    if width <= value.width:
        return bits(value, 0, width)
    fill = bits(value, value.width - 1, value.width) if signed else const(0, 1)
    return cat([value, repeat(fill, width - value.width)])


def invert(value: Expr) -> Expr:
    match value.op:
        case "const":
            return const(~value.detail, value.width)
        case "~":
            return value.operands[0]
        case "==" | "!=" if not _is_state(value.operands[0]):
            return compare("!=" if value.op == "==" else "==", *value.operands)
    return _node("~", value.width, value)


def bitwise(op: str, first: Expr, *others: Expr) -> Expr:
    """`&`, `|` or `^` of any number of operands."""
    width, neutral = first.width, -1 if op == "&" else 0
    operands = [inner for each in (first, *others) for inner in (each.operands if each.op == op else [each])]
    fixed = const(reduce(_BITWISE[op], (each.detail for each in operands if each.is_const()), neutral), width)
    operands = [each for each in operands if not each.is_const()]
    if not operands or (op != "^" and fixed.is_const(~neutral)):
        return fixed
    operands += [] if fixed.is_const(neutral) else [fixed]
    return operands[0] if len(operands) == 1 else _node(op, width, *operands)


def any_of(conditions: Iterable[Expr]) -> Expr:
    return bitwise("|", const(0, 1), *conditions)


def parity(value: Expr) -> Expr:
    return const(value.detail.bit_count(), 1) if value.is_const() else _node("parity", 1, value)


def add(op: str, left: Expr, right: Expr) -> Expr:
    """`+` or `-`, with no carry out."""
    if left.is_const() and right.is_const():
        return const(left.detail + (right.detail if op == "+" else -right.detail), left.width)
    if op == "+" and left.is_const(0):
        return right
    return left if right.is_const(0) else _node(op, left.width, left, right)


def product(op: str, left: Expr, right: Expr, width: int) -> Expr:
    """The one operator whose operands may be narrower than it, since that is how tools find a DSP block."""
    assert op in PRODUCTS and max(left.width, right.width) <= width
    if left.is_const(0) or right.is_const(0):
        return const(0, width)
    if op == "*" and left.is_const() and right.is_const():
        return const(left.detail * right.detail, width)
    for factor, other in ((left, right), (right, left)):
        if op == "*" and factor.is_const() and factor.detail.bit_count() == 1:
            return shift("<<", resized(other, width), const(factor.detail.bit_length() - 1, factor.width))
    return _node(op, width, left, right)


def shift(op: str, value: Expr, amount: Expr) -> Expr:
    if not amount.is_const():
        return _node(op, value.width, value, amount)
    places = min(amount.detail, value.width)
    if op == "<<":
        return resized(cat([const(0, places), value]), value.width)
    return bits(resized(value, value.width + places, signed=op == ">>>"), places, places + value.width)


def pick(value: Expr, offset: Expr, width: int) -> Expr:
    """`width` bits from `offset` up, all of which must be inside `value`."""
    if value.is_const() or offset.is_const():
        return bits(shift(">>", value, offset), 0, width)
    return _node("pick", width, value, offset)


def compare(op: str, left: Expr, right: Expr) -> Expr:
    """An order may be "signed <" and so on."""
    if op.startswith("signed"):
        return _node(op, 1, left, right)
    (least, most), (other_least, other_most) = _bounds(left), _bounds(right)
    width = max(most, other_most).bit_length()  # zeros above that say nothing
    left, right = resized(left, width), resized(right, width)
    if op in _ORDERS:
        if (outcome := _ORDERS[op](least, other_most)) == _ORDERS[op](most, other_least):
            return const(outcome, 1)
    elif right.is_const():
        if left.is_const():
            return const(_EQUALITIES[op](left.detail, right.detail), 1)
        if left.width == 1 and not _is_state(left):
            return left if _EQUALITIES[op](1, right.detail) else invert(left)
    return _node(op, 1, left, right)


def _is_state(value: Expr) -> bool:
    """Yosys recodes a state register only if all that reads it is `==`."""
    return value.op == "read" and bool(value.detail.states)


def _bounds(value: Expr) -> tuple[int, int]:
    if value.op == "cat":
        parts = [(_bounds(part), low) for part, low in placed(value.operands)]
        return sum(least << low for (least, _), low in parts), sum(most << low for (_, most), low in parts)
    return (value.detail, value.detail) if value.is_const() else (0, _ones(value.width))


def mux(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    if then is otherwise or condition.is_const():
        return otherwise if condition.is_const(0) else then
    if then.width == 1:
        for when, chosen, other in ((condition, then, otherwise), (invert(condition), otherwise, then)):
            if chosen.is_const():
                return bitwise("|", when, other) if chosen.detail else bitwise("&", invert(when), other)
    if then.op == "mux" and then.operands[2] is otherwise:
        return mux(bitwise("&", condition, then.operands[0]), then.operands[1], otherwise)
    if condition.op == "~":
        return mux(invert(condition), otherwise, then)
    return _node("mux", then.width, condition, then, otherwise)


def remade(node: Expr, operands: Sequence[Expr], width: int | None = None) -> Expr:
    """The same operation on other operands. `width` is the result's, if they do not decide it."""
    op, width = node.op, node.width if width is None else width
    match op:
        case "const" | "read":
            return node
        case "word":
            return _node(op, node.width, *operands)
        case "bits":
            return bits(operands[0], node.detail, node.detail + width)
        case "cat":
            return cat(operands)
        case "repeat":
            return repeat(operands[0], width)
        case "~":
            return invert(*operands)
        case "parity":
            return parity(*operands)
        case "mux":
            return mux(*operands)
        case "pick":
            return pick(operands[0], operands[1], node.width)
        case "+" | "-":
            return add(op, *operands)
        case _ if op in _BITWISE:
            return bitwise(op, *operands)
        case _ if op in PRODUCTS:
            return product(op, operands[0], operands[1], width)
        case _ if op in _SHIFTS:
            return shift(op, *operands)
    return compare(op, *operands)


def needs(node: Expr, width: int) -> list[int]:
    """How many low bits of each operand decide this many low bits of `node`."""
    match node.op:
        case "bits":
            return [node.detail + width]
        case "cat":
            return [max(0, min(width - low, part.width)) for part, low in placed(node.operands)]
        case "<<":
            return [width, node.operands[1].width]
        case "+" | "-" | "*" | "signed *" | "~" | "&" | "|" | "^" | "mux":
            return [min(width, operand.width) for operand in node.operands]
    return [operand.width for operand in node.operands]


def in_order(
    roots: Iterable[Expr], inputs: Callable[[Expr], Iterable[Expr]] = lambda node: node.operands
) -> list[Expr]:
    """Each node that the roots reach, once. Unless they form a loop, a node comes after its inputs."""
    seen: set[Expr] = set()
    order: list[Expr] = []
    stack: list[tuple[Expr | None, Iterator[Expr]]] = [(None, iter(roots))]
    while stack:
        if node := next((each for each in stack[-1][1] if each not in seen), None):
            seen.add(node)
            stack.append((node, iter(inputs(node))))
        elif finished := stack.pop()[0]:
            order.append(finished)
    return order
