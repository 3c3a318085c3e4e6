"""Reads delimited text, and accounts for every line of it."""

import csv
import io
import math
import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import pandas as pd

from ...reference.errors import InputError, one_of
from ..options import DataOptions
from .layout import SPACES, Layout, find_layout, is_comment, split
from .radix import ILA_COUNTERS, radix_doubt, stated_radixes
from .sheet import RowError, Sheet, Tally, numbered
from .spelling import OTHER_MARK, is_number, proven_decimal_mark, thousands_doubt, two_faced

_OPENING = 2**20  # letters, from which the layout is found


class _Reader(io.TextIOBase):
    """As `io.StringIO`, which would copy the text at four bytes a letter."""

    def __init__(self, text: str, place: int) -> None:
        self._text, self._place = text, place

    def read(self, size: int | None = -1, /) -> str:
        piece = self._text[self._place : None if size is None or size < 0 else self._place + size]
        self._place += len(piece)
        return piece


@dataclass(frozen=True)
class _Body:
    """The lines below the heading. They are left in the file's text, since a copy costs a third of a parse."""

    text: str
    start: int  # the place of their first letter in `text`
    first_line: int
    separator: str
    width: int

    def lines(self) -> list[str]:
        return self.text[self.start :].split("\n")[:-1]

    def holds(self, mark: str) -> bool:
        return self.text.find(mark, self.start) >= 0

    def count(self, mark: str) -> int:
        return self.text.count(mark, self.start)

    def parse(self, **how: Any) -> pd.DataFrame:
        """A row for every line, even an empty one, unless a quoted cell holds several lines."""
        return pd.read_csv(
            _Reader(self.text, self.start),
            sep=r"\s+" if self.separator == SPACES else self.separator,
            names=range(self.width),
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            **how,
        )


def read_text(text: str, options: DataOptions, *, from_workbook: bool = False) -> Sheet:
    """A whole file. A workbook's text is our own, so its separator is known, and its decimal point never in doubt."""
    start = after_lines(text, options.skip)
    opening = text[start : text.find("\n", start + _OPENING) + 1 or None]
    table = TextTable(opening, options, whole=True, from_workbook=from_workbook)
    return table.sheet(text, start + table.start, is_last=True)


def after_lines(text: str, count: int) -> int:
    """The place of the letter after so many lines, or else the text's end."""
    place = 0
    for _ in range(count):
        if not (place := text.find("\n", place) + 1):
            return len(text)
    return place


class TextTable:
    """Reads a file's lines, in order, as its `opening` shows them to be laid out."""

    def __init__(self, opening: str, options: DataOptions, *, whole: bool, from_workbook: bool = False) -> None:
        if options.decimal:
            one_of("--decimal", options.decimal, OTHER_MARK)
        self._layout = layout = find_layout(opening, options, "\t" if from_workbook else None)
        self._allow_missing, self._whole = options.allow_missing, whole
        self.separator, self.next_line = layout.separator, layout.first_line
        self.start = after_lines(opening, layout.first_line - 1 - options.skip)  # of the rows, in `opening`
        self._first_cells = [cell for row in layout.rows for cell in row.cells]
        self._known_mark = options.decimal or proven_decimal_mark(self._first_cells) or ("." if from_workbook else None)
        self._names: list[str] = []
        # While the decimal mark is in doubt: the first number with it in each column, and columns with one without.
        self._marked: dict[int, tuple[object, str]] = {}
        self._unmarked: set[int] = set()

    def sheet(self, text: str, start: int = 0, *, is_last: bool) -> Sheet:
        """Of the next lines, which are those of `text` from `start`."""
        layout = self._layout
        width = max(len(line.cells) for line in (layout.header, *layout.rows) if line)
        lines = _Body(text, start, self.next_line, layout.separator, width)
        _refuse_damage(lines)
        body, comments = _without_comments(lines)
        decimal = self._known_mark or _likely_decimal_mark(body, self._first_cells)
        every_line = _cells(body, decimal)
        cells, tallies = _rows(
            every_line, body, comments, self._allow_missing, is_first=not self._names, is_last=is_last
        )
        if comments:
            tallies.insert(
                0, Tally("skipped COUNT comment line(s), the first at line FIRST", len(comments), comments[0])
            )
        count = _true_width(cells, layout, len(self._names))
        cells = cells.iloc[:, :count]
        self._names = (layout.header.cells + [""] * count)[:count] if layout.header else numbered(count)
        if not is_last:
            self.next_line += body.count("\n")

        spelt = cache(lambda: body.parse(dtype=str).set_axis(every_line.index).loc[cells.index])
        sheet = Sheet(
            self._names,
            cells,
            bool(layout.header),
            "line",
            layout.notes,
            tallies,
            spelling=lambda column: spelt()[column].str.strip(),
            decimal=decimal,
        )
        if not self._known_mark and body.separator != ",":
            sheet.doubts.update(self._thousands_doubts(sheet, body))
        return _with_radixes(sheet, layout)

    def _thousands_doubts(self, sheet: Sheet, body: _Body) -> dict[int, str]:
        """A column that has 1.047 beside 935 may hold thousands, unless some number in the file proves the mark."""
        fractional, marks = sheet.cells.select_dtypes("float"), body.count(sheet.decimal)
        if sheet.spelling is None or (self._whole and marks in (0, fractional.count().sum())):
            return {}  # no number has the mark, or every one in those columns has
        self._unmarked.update(sheet.cells.select_dtypes("integer"))
        for column in fractional:
            cells = sheet.spelling(column).dropna()
            marked = cells[cells.str.contains(sheet.decimal, regex=False)]
            if not marked.str.fullmatch(two_faced(sheet.decimal)).all():
                self._known_mark = sheet.decimal
                return {}
            if len(marked):
                self._marked.setdefault(column, (marked.index[0], marked.iloc[0]))
            if len(marked) < len(cells):
                self._unmarked.add(column)
        both = {column: first for column, first in self._marked.items() if column in self._unmarked}
        return {column: f"on line {line}, {thousands_doubt(cell)}" for column, (line, cell) in both.items()}


def _refuse_damage(body: _Body) -> None:
    """A logger leaves NUL bytes when its power fails, and pandas would end the cell there."""
    if body.holds("\0"):
        line = body.first_line + body.text.count("\n", body.start, body.text.index("\0", body.start))
        raise RowError(line, f"line {line} holds a NUL byte, so it is damaged, or is raw binary that needs --dtype")


def _without_comments(body: _Body) -> tuple[_Body, list[int]]:
    """Comments become empty lines, so that the others keep their numbers. Also returns theirs."""
    if not body.holds("#"):
        return body, []
    lines, numbers = body.lines(), []
    for place, line in enumerate(lines):
        if "#" in line and is_comment(line.lstrip(" "), body.separator):
            lines[place] = ""
            numbers.append(body.first_line + place)
    return replace(body, text="\n".join([*lines, ""]), start=0), numbers


def _likely_decimal_mark(body: _Body, first_cells: list[str]) -> str:
    """Where the first rows prove neither mark."""
    if body.separator == "," or not body.holds(",") or any("." in cell for cell in filter(is_number, first_cells)):
        return "."
    return "," if re.compile(r"\d,\d").search(body.text, body.start) else "."


def _cells(body: _Body, decimal: str) -> pd.DataFrame:
    """Indexed by the line on which each row begins."""
    if len(split(body.text[body.start : body.text.find("\n", body.start)], body.separator)) > body.width:
        _first_lines(body)  # pandas would take the surplus cells for an index
    try:
        cells = body.parse(decimal=decimal)
    except pd.errors.ParserError as error:
        _first_lines(body)  # which knows the lines' numbers, as pandas does not
        raise InputError(str(error).rpartition("error: ")[2].strip()) from None
    if len(cells) == body.count("\n"):
        return cells.set_axis(range(body.first_line, body.first_line + len(cells)))
    places = _first_lines(body)
    if len(places) != len(cells):
        raise InputError("its quotes leave in doubt where the rows end")
    return cells.set_axis(places)


def _first_lines(body: _Body) -> list[int]:
    """The line on which each row begins. Refuses a row that is too long, and a quote that swallows rows."""
    lines = body.lines()
    if body.separator == SPACES:
        lines = [" ".join(line.split()) for line in lines]
    # An empty line is added, which only an open quote would take into its row.
    reader = csv.reader([*lines, ""], delimiter=body.separator, skipinitialspace=True)
    places: list[int] = []
    while (start := reader.line_num) < len(lines):
        place = body.first_line + start
        try:
            row = next(reader)
        except csv.Error:
            row = None
        if row is None or reader.line_num > len(lines):
            raise RowError(place, f'line {place} opens a quote (") that never closes')
        if reader.line_num > start + 1 and _are_rows(lines[start : reader.line_num], row, body):
            raise RowError(
                place,
                f'line {place} opens a quote (") that runs to line {body.first_line + reader.line_num - 1}, and would '
                'make one cell of the rows between; remove it, or write a ditto mark as """"',
            )
        if len(row) > body.width:
            raise _too_long(place, len(row), body.width)
        places.append(place)
    return places


def _too_long(line: object, cells: int, width: int) -> RowError:
    return RowError(line, f"line {line} has {cells} cells, but the table has {width} columns")


def _are_rows(lines: list[str], row: list[str], body: _Body) -> bool:
    """Whether the lines that a quote joins into one `row` are rows themselves, and not a note of several lines."""

    def is_a_row(line: str) -> bool:
        cells = split(line.replace('"', "'"), body.separator)
        numbers = sum(map(is_number, cells))
        return numbers > 0 and (len(cells) == body.width or numbers >= sum(map(is_number, row)))

    return sum(map(is_a_row, filter(None, lines))) > 1


def _rows(
    cells: pd.DataFrame, body: _Body, comments: list[int], allow_missing: bool, *, is_first: bool, is_last: bool
) -> tuple[pd.DataFrame, list[Tally]]:
    """Leaves out the lines that are no rows. A line of separators is a row, with every value missing."""
    empty = cells.isna().all(axis=1)
    if not empty.any():
        return cells, []
    lines, filled = body.lines(), cells.index[~empty].tolist() or [0]
    top, bottom = filled[0] if is_first else 0, filled[-1] if is_last else math.inf  # of the file's filled rows
    # With one column, a missing value has no separator to show for itself.
    gaps_are_blank = allow_missing and body.width == 1
    dropped, blank, trailing = set(comments), [], []
    for place in cells.index[empty].difference(comments):
        line = lines[place - body.first_line]
        if line.strip() or body.separator in line.strip(" "):
            if place > bottom and not allow_missing and body.width > 1:
                trailing.append(place)  # a spreadsheet leaves these, and no label shifts without them
        elif place > bottom or (place < top and not gaps_are_blank):
            dropped.add(place)
        elif not gaps_are_blank:
            blank.append(place)
    tallies = []
    if blank:
        hint = " without --allow-missing" * (body.width == 1 and not allow_missing)
        words = f"skipped COUNT empty line(s), the first at line FIRST; they get no label{hint}"
        tallies.append(Tally(words, len(blank), blank[0]))
    if trailing:
        words = "skipped COUNT empty row(s) at the end; they get no label without --allow-missing"
        tallies.append(Tally(words, len(trailing)))
    return cells.drop(index=[*dropped, *blank, *trailing], errors="ignore"), tallies


def _true_width(cells: pd.DataFrame, layout: Layout, settled: int) -> int:
    """A separator at the end of a line makes no column. Any other cell beyond the first line's is refused.

    An earlier piece of the file may have `settled` the width.
    """
    top = layout.header or layout.rows[0]
    if layout.separator == SPACES and len(top.cells) > max(len(row.cells) for row in layout.rows):
        # A name with a space in it would shift the others.
        raise _misfit(layout.rows[0].number, len(layout.rows[0].cells), layout)
    width = settled or len(top.cells)
    surplus = cells.iloc[:, width:].notna().any(axis=1)
    if surplus.any():
        line, count = surplus.idxmax(), cells.loc[surplus.idxmax()].last_valid_index() + 1
        raise _too_long(line, count, width) if settled else _misfit(line, count, layout)
    while not settled and width > 1 and not top.cells[width - 1] and cells[width - 1].isna().all():
        width -= 1
    return width


def _misfit(line: object, count: int, layout: Layout) -> RowError:
    top = layout.header or layout.rows[0]
    return RowError(
        line,
        f"line {line} has {count} cells, but line {top.number} has {len(top.cells)}; "
        "the first line must be the header or a row, not a title (see --skip)",
    )


def _with_radixes(sheet: Sheet, layout: Layout) -> Sheet:
    from_analyser = sheet.names[:2] == ILA_COUNTERS[:2]
    radixes = stated_radixes(sheet.names, layout.radix_row)
    for column, name in enumerate(sheet.names):
        first_cells = [row.cells[column] for row in layout.rows if column < len(row.cells) and row.cells[column]]
        if column not in radixes and (doubt := radix_doubt(first_cells, from_analyser)):
            sheet.doubts[column] = doubt
        if from_analyser and name in ILA_COUNTERS:
            sheet.bookkeeping[column] = "the logic analyser's own"
    return replace(sheet, radixes=radixes)
