"""The groups of options that several commands share, each declared once. `--help` imports this, so it stays light."""

import inspect
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from typing import Annotated, Any

from typer import Option

CellSize = Annotated[
    str | None, Option(metavar="SIZE,…", help="Use sparse cells of this size, or one per column, in the data's units.")
]
MinPoints = Annotated[int | None, Option(metavar="N", help="A sparse cell is hot if it and its neighbours hold N.")]


@dataclass(frozen=True)
class DataOptions:
    """How to read DATA."""

    truth: Annotated[str | None, Option("--truth", metavar="COLUMN", help="Known classes, or what alm learns.")] = None
    noise: Annotated[
        str | None, Option("--noise", metavar="CLASS", help="The value in --truth that is no class, as −1 is none.")
    ] = None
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
class FrameOptions:
    """How to cut a stream into frames."""

    rows: Annotated[int | None, Option("--frame-rows", metavar="N", min=1, help="A frame is N rows.")] = None
    by: Annotated[
        str | None, Option("--frame-by", metavar="COLUMN", help="A frame ends where this column's value changes.")
    ] = None
    user: Annotated[
        str | None, Option("--user", metavar="COLUMN", help="TUSER, such as a time; the row's number by default.")
    ] = None


@dataclass(frozen=True)
class StreamOptions:
    """A tracker's settings, on top of any `[stream]`."""

    patience: Annotated[
        int | None, Option(metavar="N", help="The fits that a cluster can miss and keep its identity; 4 by default.")
    ] = None
    memory: Annotated[
        float | None, Option(metavar="SHARE", help="Of SCA's counts, to keep from frame to frame; 0 by default.")
    ] = None
    tracks: Annotated[int | None, Option(metavar="N", help="The most identities at once; 256 by default.")] = None
    thinning: Annotated[
        int | None, Option(metavar="N", help="Learn from one point in N, so that a core labels N in a clock.")
    ] = None
    user_bits: Annotated[int | None, Option(metavar="N", min=1, max=64, help="Of TUSER; 32 by default.")] = None

    @property
    def settings(self) -> dict[str, Any]:
        given = {"patience": self.patience, "memory": self.memory, "tracks": self.tracks, "thinning": self.thinning}
        return {name: value for name, value in given.items() if value is not None}


@dataclass(frozen=True)
class ModelOptions:
    """The algorithm and its parameters, on top of any configuration."""

    algorithm: Annotated[
        str | None,
        Option("-a", "--algorithm", metavar="NAME", help="hidualm (the default), sca, or alm for regression."),
    ] = None
    k: Annotated[int | None, Option("-k", "--clusters", metavar="K", help="How many clusters to make.")] = None
    cell_size: CellSize = None
    min_points: MinPoints = None
    period: Annotated[
        str | None, Option(metavar="P,…", help="After which each axis of sparse cells wraps; 0 if it does not.")
    ] = None
    categorical: Annotated[
        str | None, Option(metavar="A,B,…", help="Give each value of these columns its own cells of SCA's lattice.")
    ] = None
    max_distance: Annotated[
        str | None, Option(metavar="D|auto", help="Label a point −1 if it is this far from all clusters.")
    ] = None
    assignments: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Set a parameter.")] = None

    @property
    def given(self) -> dict[str, Any]:
        """The parameters that the command line itself sets."""
        lengths = {"cell_size": self.cell_size, "period": self.period, "max_distance": self.max_distance}
        named: dict[str, Any] = {name: _numbers(text) for name, text in lengths.items() if text is not None}
        named |= {"categorical": names_in(self.categorical)} if self.categorical else {}
        return self.kept | named | ({} if self.min_points is None else {"min_points": self.min_points})

    @property
    def kept(self) -> dict[str, Any]:
        """Those that a search leaves alone. It starts from the others."""
        return assigned("--set", self.assignments) | ({} if self.k is None else {"n_clusters": self.k})

    @property
    def implied_algorithm(self) -> str | None:
        return "sca" if self.given.keys() & {"cell_size", "min_points", "period", "categorical"} else None


def _numbers(text: str) -> float | list[float] | str:
    """Anything else stays as it is, for its parameter to take or to refuse.

    >>> _numbers("10,1,.5"), _numbers("0.3"), _numbers("auto")
    ([10.0, 1.0, 0.5], 0.3, 'auto')
    """
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        return text
    return numbers if len(numbers) > 1 else numbers[0]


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
