"""Names for the signals whose variables Amaranth cannot see, as in `head, tail = Signal(4), Signal(4)`."""

import ast
import linecache
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import cycle
from typing import Any


def recovered_names(signals: Iterable[Any]) -> dict[int, str]:
    """By each signal's `id`. A line's signals are matched to its variables in the order in which they were made."""
    by_line: dict[tuple[str, int], dict[int, Any]] = defaultdict(dict)
    for signal in signals:
        by_line[signal.src_loc][signal.duid] = signal
    names = {}
    for line, made in by_line.items():
        if any(signal.name.startswith("$") for signal in made.values()):
            variables = _variables(*line)
            if variables and len(made) % len(variables) == 0:
                names |= {id(made[order]): variable for order, variable in zip(sorted(made), cycle(variables))}
    return names


@cache
def _variables(file: str, line: int) -> list[str]:
    """Those to which a line of source gives a new signal."""
    with suppress(SyntaxError):  # the line is only part of a statement
        match ast.parse(linecache.getline(file, line).strip()).body:
            case [ast.Assign([ast.Tuple(targets)], ast.Tuple(values))] if len(targets) == len(values):
                return [_spelt(to) for to, value in zip(targets, values, strict=True) if "Signal" in ast.unparse(value)]
            case [ast.Assign([target])]:
                return [_spelt(each) for each in (target.elts if isinstance(target, ast.Tuple) else [target])]
    return []


def _spelt(target: ast.expr) -> str:
    return ast.unparse(target).removeprefix("self.")
