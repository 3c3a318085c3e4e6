"""What every reader gives: rows and columns of cells, whose meaning is still open."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

from ...reference.errors import InputError
from .source import Source


class RowError(InputError):
    """A fault at one `place` in a file. A stream can still use the rows before it."""

    def __init__(self, place: Any, message: str) -> None:
        super().__init__(message)
        self.place = int(place)


class Tally(NamedTuple):
    """A note whose count adds up over the pieces of a file."""

    words: str  # with COUNT in them, and perhaps FIRST
    number: int
    first: object = None  # the place of the first

    def __str__(self) -> str:
        return self.words.replace("COUNT", f"{self.number:,}", 1).replace("FIRST", str(self.first), 1)


@dataclass(frozen=True)
class Sheet:
    """A column is known by its number, from 0. `cells` is indexed by each row's `place` in the file, from 1."""

    names: list[str]
    cells: pd.DataFrame
    named: bool = True  # whether the file gave the names
    place: str = "row"  # or "line"
    notes: list[str] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    bookkeeping: dict[int, str] = field(default_factory=dict)  # the format's columns that are no readings, and why
    # The rest is for files in which numbers are spelt out.
    spelling: Callable[[int], pd.Series] | None = None  # a column's cells, letter for letter
    decimal: str = "."
    radixes: dict[int, str] = field(default_factory=dict)  # of the columns for which the file states one
    doubts: dict[int, str] = field(default_factory=dict)  # why a column cannot be read until an option says how

    @staticmethod
    def of(frame: pd.DataFrame, *, named: bool = True) -> Sheet:
        cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
        return Sheet([str(name) for name in frame.columns], cells, named)

    def find(self, name: str) -> int:
        if self.names.count(name) > 1:
            raise InputError(f"several columns are named {name!r}")
        if name not in self.names:
            raise InputError(f"no column is named {name!r}; there are {listed(self.names)}")
        return self.names.index(name)

    def describe(self, column: int) -> str:
        return f"column {column + 1}" + (f" ({self.names[column]})" if self.named and self.names[column] else "")

    def refusal(self, place: object, column: int, cause: str) -> RowError:
        return RowError(place, f"{self.place} {place}, {self.describe(column)}: {cause}")

    def before(self, place: int) -> Sheet:
        spelling = self.spelling
        shorter = spelling and (lambda column: spelling(column).loc[: place - 1])
        return replace(self, cells=self.cells.loc[: place - 1], spelling=shorter)


def in_turn(sheets: Iterable[Sheet]) -> Iterator[Sheet]:
    """The pieces of one file, with their rows numbered through."""
    rows = 0
    for sheet in sheets:
        yield replace(sheet, cells=sheet.cells.set_axis(sheet.cells.index + rows))
        rows += len(sheet.cells)


def read_whole(sheet: Sheet, source: Source) -> Sheet:
    """Says so, if pieces were asked for."""
    note = "this file cannot be read in pieces, as text, Parquet, raw binary and a .npy in C order can"
    return sheet if source.is_whole else replace(sheet, notes=[*sheet.notes, f"{note}: all of it is in memory"])


def numbered(count: int) -> list[str]:
    """The names of columns that have none."""
    return [f"x{column}" for column in range(count)]


def listed(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= 8 else [*names[:4], "…", *names[-3:]])
