"""From a process's statements to each register's enable, next value and reset."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from ...rtl.verilog import expressions as ex
from ...rtl.verilog.expressions import Expr
from ...rtl.verilog.statements import Assign, Case, If, Net, Statement, assignments, is_among

type Segment = tuple[Net, int]  # bits that each assignment sets whole or not at all, by the lowest of them


class Update(NamedTuple):
    enable: Expr
    value: Expr  # it means nothing while `enable` is low
    address: Expr | None = None  # if it is a memory's write
    reset: tuple[Expr, Expr] | None = None  # a condition, and the constant that then overrides all else


def updates_of(body: list[Statement]) -> dict[Segment, Update]:
    edges: dict[Net, set[int]] = defaultdict(set)
    for (net, start, value, _), _ in assignments(body):
        edges[net] |= {start, start + value.width}
    spans = {net: list(pairwise(sorted(places))) for net, places in edges.items()}

    def of_statement(statement: Statement) -> dict[Segment, Update]:
        match statement:
            case If(condition, then, otherwise):
                return _branched(condition, of_body(then), of_body(otherwise))
            case Case(subject, arms, otherwise):
                updates = of_body(otherwise)
                for codes, arm in reversed(arms):
                    updates = _branched(is_among(subject, codes), of_body(arm), updates)
                return updates
            case Assign(net, start, value, address):
                inside = ((low, high) for low, high in spans[net] if start <= low < start + value.width)
                return {
                    (net, low): Update(ex.const(1, 1), ex.bits(value, low - start, high - start), address)
                    for low, high in inside
                }

    def of_body(statements: list[Statement], may_reset: bool = False) -> dict[Segment, Update]:
        updates: dict[Segment, Update] = {}
        for statement in statements:
            for segment, later in of_statement(statement).items():
                if (earlier := updates.get(segment)) is None:
                    updates[segment] = later
                elif may_reset and statement is statements[-1] and later.value.is_const():
                    updates[segment] = earlier._replace(reset=(later.enable, later.value))
                else:
                    enable = ex.bitwise("|", earlier.enable, later.enable)
                    updates[segment] = Update(enable, ex.mux(later.enable, later.value, earlier.value))
        return updates

    return of_body(body, may_reset=True)


def _branched(condition: Expr, then: dict[Segment, Update], otherwise: dict[Segment, Update]) -> dict[Segment, Update]:
    updates = {}
    for segment, either in (then | otherwise).items():
        idle = either._replace(enable=ex.const(0, 1))
        one, other = then.get(segment, idle), otherwise.get(segment, idle)
        enable, value = ex.mux(condition, one.enable, other.enable), ex.mux(condition, one.value, other.value)
        updates[segment] = Update(enable, value, either.address)
    return updates
