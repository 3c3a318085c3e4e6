"""The groups of options that several commands share, each declared once. `--help` imports this, so it stays light."""

import inspect
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from typing import Annotated, Any

from typer import Option


@dataclass(frozen=True)
class DataOptions:
    """How to read DATA."""

    truth: Annotated[str | None, Option("--truth", metavar="COLUMN", help="Known classes; never clustered.")] = None
    columns: Annotated[str | None, Option("--columns", metavar="A,B,…", help="Use only these columns.")] = None
    ignore: Annotated[str | None, Option("--ignore", metavar="A,B,…", help="Leave these columns out.")] = None
    allow_missing: Annotated[bool, Option("--allow-missing", help="Label a row with a missing value −1.")] = False
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row holds names.")] = None
    skip: Annotated[int, Option("--skip", metavar="N", min=0, max=10**9, help="Pass over the first N lines.")] = 0
    decimal: Annotated[
        str | None, Option("--decimal", metavar="MARK", help="The decimal mark: a point or a comma.")
    ] = None
    radix: Annotated[
        list[str] | None, Option("--radix", metavar="[COLUMN=]RADIX", help="hex, binary, octal, decimal, signed-hex, …")
    ] = None
    encoding: Annotated[
        str | None, Option("--encoding", metavar="NAME", help="Of text, if not Unicode or Windows-1252.")
    ] = None
    variable: Annotated[
        str | None,
        Option("--variable", "--sheet", metavar="NAME", help="The arrays of a .npz or .mat, or a worksheet."),
    ] = None
    dtype: Annotated[
        str | None, Option("--dtype", metavar="TYPE", help="Of raw binary: int16, float32, complex64, …")
    ] = None
    width: Annotated[int | None, Option("--width", metavar="N", min=1, help="Of raw binary: the values in a row.")] = (
        None
    )


@dataclass(frozen=True)
class ModelOptions:
    """The algorithm and its parameters, on top of any configuration."""

    algorithm: Annotated[
        str | None, Option("-a", "--algorithm", metavar="NAME", help="hidualm (the default) or sca.")
    ] = None
    k: Annotated[int | None, Option("-k", "--clusters", metavar="K", help="How many clusters to make.")] = None
    assignments: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Set a parameter.")] = None

    @property
    def given(self) -> dict[str, Any]:
        """The parameters that the command line itself sets."""
        return assigned("--set", self.assignments) | ({} if self.k is None else {"n_clusters": self.k})


def assigned(option: str, assignments: list[str] | None) -> dict[str, Any]:
    """Values are spelt as in TOML, but a word needs no quotes, and a list no brackets.

    >>> assigned("--set", ["linkage=single", "shape=[8, 4]", "input_range=(0,9)", "k=3"])
    {'linkage': 'single', 'shape': [8, 4], 'input_range': [0, 9], 'k': 3}
    """
    from ..reference.errors import InputError

    values = {}
    for assignment in assignments or []:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"{option} takes NAME=VALUE, not {assignment!r}")
        try:
            items = tomllib.loads(f"items = [{text.replace('(', '[').replace(')', ']')}]")["items"]
            values[name] = items[0] if len(items) == 1 else items or text
        except tomllib.TOMLDecodeError:
            values[name] = text
    return values


def names_in(option: str | None) -> list[str]:
    return [name.strip() for name in option.split(",")] if option else []


def with_option_groups(command: Callable[..., int]) -> Callable[..., int]:
    """Lets a command take a group of options as one argument. typer is shown the group's fields in its place."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation for name, parameter in own.items() if is_dataclass(parameter.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    shown = [parameter for name, parameter in own.items() if name not in groups]
    shown += [parameter for group in members.values() for parameter in group.values()]

    @wraps(command)
    def regrouped(**values: Any) -> int:
        grouped = {name: groups[name](**{field: values.pop(field) for field in members[name]}) for name in groups}
        return command(**values, **grouped)

    signature = inspect.Signature([parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in shown])
    vars(regrouped)["__signature__"] = signature
    regrouped.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return regrouped
