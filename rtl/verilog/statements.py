"""Nets, and the statements that assign them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .expressions import Expr, any_of, bitwise, compare, const, invert


@dataclass(eq=False)
class Net:
    """A wire, a register or a memory, all of which one module drives."""

    source: Any  # the Amaranth signal that it is part of, or the memory
    name: str  # that one's, unless it is a port; "" for none
    fields: tuple[str, ...]  # which part
    width: int
    driver: Any  # the module's `Scope`; None for an input of the design
    clocked: bool = False
    init: int | None = None  # at power-up, or while nothing assigns it
    states: dict[int, str] = field(default_factory=dict)  # by their codes, if it is a state machine's register


class Assign(NamedTuple):
    net: Net
    start: int  # the lowest bit that it sets
    value: Expr
    address: Expr | None = None  # if the net is a memory


class If(NamedTuple):
    condition: Expr
    then: list[Statement]
    otherwise: list[Statement]


class Case(NamedTuple):
    subject: Expr
    arms: list[tuple[list[int], list[Statement]]]  # no value is in two of them
    otherwise: list[Statement]


type Statement = Assign | If | Case


class Process(NamedTuple):
    """What happens at each rising edge of a clock."""

    clock: Expr
    body: list[Statement]


def is_among(subject: Expr, values: Sequence[int]) -> Expr:
    return any_of(compare("==", subject, const(value, subject.width)) for value in values)


def assignments(body: Sequence[Statement], guards: tuple[Expr, ...] = ()) -> Iterator[tuple[Assign, list[Expr]]]:
    """Each assignment, with what it reads besides its value: its conditions, and any address."""
    for statement in body:
        match statement:
            case Assign(address=address):
                yield statement, [*guards, address] if address else [*guards]
            case If(condition, then, otherwise):
                yield from assignments(then + otherwise, (*guards, condition))
            case Case(subject, arms, otherwise):
                yield from assignments([each for _, arm in arms for each in arm] + otherwise, (*guards, subject))


def rewritten(
    body: Sequence[Statement], change: Callable[[Expr], Expr], keep: Callable[[Net], bool] = lambda net: True
) -> list[Statement]:
    """With each expression changed, with assignments only to the nets to `keep`, and with no needless branch."""
    result: list[Statement] = []
    for statement in body:
        match statement:
            case Assign(net, start, value, address) if keep(net):
                result.append(Assign(net, start, change(value), address and change(address)))
            case If(condition, then, otherwise):
                then, otherwise = rewritten(then, change, keep), rewritten(otherwise, change, keep)
                if then or otherwise:
                    result += _branch(change(condition), then, otherwise)
            case Case(subject, arms, otherwise):
                otherwise = rewritten(otherwise, change, keep)
                arms = [(values, rewritten(arm, change, keep)) for values, arm in arms]
                if arms := [(values, arm) for values, arm in arms if arm or otherwise]:
                    result.append(Case(change(subject), arms, otherwise))
    return result


def _branch(condition: Expr, then: list[Statement], otherwise: list[Statement]) -> list[Statement]:
    if condition.is_const():
        return then if condition.detail else otherwise
    if not then:
        condition, then, otherwise = invert(condition), otherwise, []
    match then, otherwise:
        case [If(inner, body, [])], []:
            return [If(bitwise("&", condition, inner), body, [])]
    return [If(condition, then, otherwise)]
