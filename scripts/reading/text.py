"""Reads delimited text, and accounts for every line of it."""

import csv
import io
import re
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ...reference.errors import InputError, one_of
from ..options import DataOptions
from .layout import SPACES, Layout, find_layout, is_comment, split
from .radix import ILA_COUNTERS, radix_doubt, stated_radixes
from .sheet import Sheet, numbered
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
    """A workbook's text is our own, so its separator is known, and a point in its numbers is never in doubt."""
    if options.decimal:
        one_of("--decimal", options.decimal, OTHER_MARK)
    opening = text[: text.find("\n", _OPENING) + 1 or None]
    layout = find_layout(opening, options, "\t" if from_workbook else None)
    notes, first_cells = list(layout.notes), [cell for row in layout.rows for cell in row.cells]
    start = 0
    for _ in range(layout.first_line - 1):
        start = text.index("\n", start) + 1
    width = max(len(line.cells) for line in (layout.header, *layout.rows) if line)
    body, comments = _without_comments(_Body(text, start, layout.first_line, layout.separator, width))
    if comments:
        notes.append(f"skipped {len(comments)} comment line(s), the first at line {comments[0]}")

    known_mark = options.decimal or proven_decimal_mark(first_cells) or ("." if from_workbook else None)
    decimal = known_mark or _likely_decimal_mark(body, first_cells)
    every_line = _cells(body, decimal)
    cells = _rows(every_line, body, comments, options.allow_missing, notes)
    cells = cells.iloc[:, : _true_width(cells, layout)]
    count = cells.shape[1]
    names = (layout.header.cells + [""] * count)[:count] if layout.header else numbered(count)

    def spelling(column: int) -> pd.Series:
        return body.parse(dtype=str)[column].set_axis(every_line.index).loc[cells.index].str.strip()

    sheet = Sheet(names, cells, bool(layout.header), "line", notes, spelling=spelling, decimal=decimal)
    if not known_mark and body.separator != ",":
        sheet.doubts.update(_thousands_doubts(sheet, body))
    return _with_radixes(sheet, layout)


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
            raise InputError(f'line {place} opens a quote (") that never closes')
        if reader.line_num > start + 1 and _are_rows(lines[start : reader.line_num], row, body):
            raise InputError(
                f'line {place} opens a quote (") that runs to line {body.first_line + reader.line_num - 1}, and would '
                'make one cell of the rows between; remove it, or write a ditto mark as """"'
            )
        if len(row) > body.width:
            raise InputError(f"line {place} has {len(row)} cells, but the table has {body.width} columns")
        places.append(place)
    return places


def _are_rows(lines: list[str], row: list[str], body: _Body) -> bool:
    """Whether the lines that a quote joins into one `row` are rows themselves, and not a note of several lines."""

    def is_a_row(line: str) -> bool:
        cells = split(line.replace('"', "'"), body.separator)
        numbers = sum(map(is_number, cells))
        return numbers > 0 and (len(cells) == body.width or numbers >= sum(map(is_number, row)))

    return sum(map(is_a_row, filter(None, lines))) > 1


def _rows(cells: pd.DataFrame, body: _Body, comments: list[int], allow_missing: bool, notes: list[str]) -> pd.DataFrame:
    """Leaves out the lines that are no rows. A line of separators is a row, with every value missing."""
    empty = cells.isna().all(axis=1)
    if not empty.any():
        return cells
    lines, filled = body.lines(), cells.index[~empty]
    if not len(filled):
        raise InputError("the file has no rows")
    # With one column, a missing value has no separator to show for itself.
    gaps_are_blank = allow_missing and body.width == 1
    dropped, blank, trailing = set(comments), [], []
    for place in cells.index[empty].difference(comments):
        line = lines[place - body.first_line]
        if line.strip() or body.separator in line.strip(" "):
            if place > filled[-1] and not allow_missing and body.width > 1:
                trailing.append(place)  # a spreadsheet leaves these, and no label shifts without them
        elif place > filled[-1] or (place < filled[0] and not gaps_are_blank):
            dropped.add(place)
        elif not gaps_are_blank:
            blank.append(place)
    if blank:
        hint = " without --allow-missing" * (body.width == 1 and not allow_missing)
        notes.append(f"skipped {len(blank)} empty line(s), the first at line {blank[0]}; they get no label{hint}")
    if trailing:
        notes.append(f"skipped {len(trailing)} empty row(s) at the end; they get no label without --allow-missing")
    return cells.drop(index=[*dropped, *blank, *trailing], errors="ignore")


def _true_width(cells: pd.DataFrame, layout: Layout) -> int:
    """A separator at the end of a line makes no column. Any other cell beyond the first line's is refused."""
    top = layout.header or layout.rows[0]
    if layout.separator == SPACES and len(top.cells) > max(len(row.cells) for row in layout.rows):
        # A name with a space in it would shift the others.
        raise _misfit(layout.rows[0].number, len(layout.rows[0].cells), layout)
    surplus = cells.iloc[:, len(top.cells) :].notna().any(axis=1)
    if surplus.any():
        raise _misfit(surplus.idxmax(), cells.loc[surplus.idxmax()].last_valid_index() + 1, layout)
    width = len(top.cells)
    while width > 1 and not top.cells[width - 1] and cells[width - 1].isna().all():
        width -= 1
    return width


def _misfit(line: object, count: int, layout: Layout) -> InputError:
    top = layout.header or layout.rows[0]
    return InputError(
        f"line {line} has {count} cells, but line {top.number} has {len(top.cells)}; "
        "the first line must be the header or a row, not a title (see --skip)"
    )


def _thousands_doubts(sheet: Sheet, body: _Body) -> dict[int, str]:
    """A column that has 1.047 beside 935 may hold thousands, unless some number in the file proves the mark."""
    fractional = sheet.cells.select_dtypes("float")
    if sheet.spelling is None or body.count(sheet.decimal) in (0, fractional.count().sum()):
        return {}  # no number has the mark, or every one in those columns has
    doubts = {}
    for column in fractional:
        cells = sheet.spelling(column).dropna()
        marked = cells[cells.str.contains(sheet.decimal, regex=False)]
        if not marked.str.fullmatch(two_faced(sheet.decimal)).all():
            return {}
        if 0 < len(marked) < len(cells):
            doubts[column] = f"on line {marked.index[0]}, {thousands_doubt(marked.iloc[0])}"
    return doubts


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
