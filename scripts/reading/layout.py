"""Finds the table in a text file, from its first lines: the separator, the header, and where the rows begin.

From the top, a file may have titles, a header, a line of units or radixes, and then rows, with comments anywhere. A
line that could be a row is never passed over: a doubt about one is an error, which names the option that settles it.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from ...reference.errors import InputError
from ..options import DataOptions
from .radix import RADIX_ROW
from .spelling import SPREADSHEET_ERROR, is_gap, is_number

SPACES = " "  # as a separator: any run of spaces and tabs
NO_SEPARATOR = "\x1f"  # of a file with one column; no text holds it

_LINES = 200  # that are looked at
_TYPICAL = 20  # the last of them show what a row is like
_COMMA_NUMBER = r"[-+]?[\d.]+(,\d+)?([eE][-+]?\d+)?"
_UNIT = re.compile(
    r"[(\[].*[)\]]|-*|units?|[%°]|°?[CF]|deg\w*|rad\w*|dB\w*|ppm|rpm|a\.?u\.?|lsb|counts?|samples?|sequence|px|min"
    r"|(milli|micro|nano|kilo)?(volt|amp|ampere|watt|sec|second|met(er|re)|ohm)s?"
    r"|[fpnuµμmckMG]?(s|m|g|V|A|W|Hz|Pa|N|J|K|T|Ω|eV|bar|h|l)(/\w+\^?\d?)?",
    re.I,
)


class Line(NamedTuple):
    number: int
    text: str
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Line | None
    radix_row: list[str] | None
    first_line: int  # the table's body begins here, perhaps with an empty line
    rows: list[Line]  # its first rows
    notes: list[str]


def split(line: str, separator: str) -> list[str]:
    """One line's cells. A quote that stays open ends with the line."""
    line = re.sub(r"[ \t]+", " ", line.strip()) if separator == SPACES else line
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error as error:
        raise InputError(f"not a table: {error}") from None


def is_comment(line: str, separator: str) -> bool:
    """A row may begin with # too, as in `#12,0.5` and `#N/A,0.5`."""
    if not line.startswith("#") or re.match(rf"{SPREADSHEET_ERROR}($|[\t,;|])", line, re.I):
        return False
    return line[1:2].isspace() or not any(map(is_number, split(line, separator)[1:]))


def find_layout(opening: str, options: DataOptions, separator: str | None = None) -> Layout:
    numbered = islice(enumerate((line.rstrip("\n") for line in io.StringIO(opening)), 1), options.skip, None)
    texts = dict(islice(((number, text) for number, text in numbered if text.strip(" ")), _LINES))
    separator = separator or _separator(list(texts.values()), opening, options)
    lines = [Line(number, text, split(text, separator)) for number, text in texts.items()]
    comments = [line for line in lines if is_comment(line.text, separator)]
    rows = [line for line in lines if line.filled and line not in comments]
    if not rows:
        raise InputError("the file has no rows")

    titles, header, units = _heading(rows, options)
    rows = rows[len(titles) + bool(header) + bool(units) :]
    if not rows:
        raise InputError("the file has no rows below its header")
    if not header and options.header is not False:
        header = _commented_header(comments, rows[0], separator)
    above = [line.number for line in (*titles, header, units) if line]
    first_line = max(above, default=options.skip) + 1

    notes = [f"skipped {len(titles)} line(s) of title, from line {titles[0].number}"] if titles else []
    if skipped := [line.number for line in comments if line.number < first_line and line.number not in above]:
        notes.append(f"skipped {len(skipped)} comment line(s) above the table, from line {skipped[0]}")
    radix_row = units.cells if units and units.cells[0].startswith(RADIX_ROW) else None
    if units and not radix_row:
        notes.append(f"skipped line {units.number}, a row of units")
    return Layout(separator, header, radix_row, first_line, rows, notes)


def _separator(lines: list[str], opening: str, options: DataOptions) -> str:
    lines = [line for line in lines if line.strip("\t ,;|") and not line.startswith("#")] or lines
    typical = lines[len(lines) // 2 :][-_TYPICAL:]
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in typical]

    def parts_numbers(separator: str) -> bool:
        return any(is_number(cell) for line in typical for cell in split(line, separator))

    common = [mark for mark in "\t;|," if 2 * sum(mark in line for line in unquoted) >= len(typical)]
    separator = next(filter(parts_numbers, common), common[-1] if common else SPACES)
    if separator == "," and all(re.fullmatch(rf"\s*{_COMMA_NUMBER}(\s+{_COMMA_NUMBER})+\s*", line) for line in typical):
        return SPACES  # 20,09 934,68
    single = all(re.fullmatch(rf"\s*{_COMMA_NUMBER}\s*", line) for line in unquoted)
    if single and "," in "".join(unquoted) and _commas_are_decimal(lines, opening, options):
        return NO_SEPARATOR
    if separator == SPACES and all(len(split(line, SPACES)) == 1 for line in typical):
        return NO_SEPARATOR  # so that a name may have spaces
    return separator


def _commas_are_decimal(lines: list[str], opening: str, options: DataOptions) -> bool:
    """Lines such as 20,09 are one column of fractions, or two of whole numbers. A header of two names settles it."""
    heading = [line for line in lines if not any(is_number(cell) for cell in split(line, ","))]
    if heading and len(split(heading[-1], ",")) > 1:
        return False
    if options.decimal:
        return options.decimal == ","
    if re.search(r"(?m)^\s*[-+]?(\d*\.(?!\d{3}[.,\n])|0\.)", opening):
        return False  # a point is the decimal mark
    padded = re.search(r"(?m)^.*\d,0\d+$", opening)  # as a whole number seldom is
    if heading and options.header is not False and (padded or options.header):
        return True
    if padded or (heading and options.header is None):
        example = padded[0] if padded else lines[-1]
        raise InputError(f"{example!r} could be one number or two: pass --decimal , for one, or --decimal . for two")
    return False


def _heading(lines: list[Line], options: DataOptions) -> tuple[list[Line], Line | None, Line | None]:
    """The titles, the header and the line of units."""

    def numeric(cell: str) -> bool:
        return is_number(cell) or bool(options.radix and re.fullmatch(r"[\da-fA-F]+", cell))

    def textual(cell: str) -> bool:
        return not (numeric(cell) or is_gap(cell))

    typical = [line for line in lines if any(map(numeric, line.cells))][-_TYPICAL:]
    numbers = Counter(column for line in typical for column, cell in enumerate(line.cells) if numeric(cell))
    texts = Counter(column for line in typical for column, cell in enumerate(line.cells) if textual(cell))
    # The columns that hold numbers. One that has only a few, such as an oscilloscope's settings, tells nothing.
    usual = max(numbers.values(), default=0)
    columns = [column for column, count in numbers.items() if count >= texts[column] and 2 * count > usual]
    one_column = lines[-1].filled == 1 and max(columns, default=0) == 0

    def readings(line: Line) -> list[str]:
        return [line.cells[column] for column in columns if column < len(line.cells)]

    def is_row(line: Line) -> bool:
        return any(readings(line)) and not any(map(textual, readings(line)))

    def could_be_header(line: Line) -> bool:
        wide = len(line.cells) > max(columns, default=0) and (one_column or line.filled > 1 or not line.cells[0])
        return wide and not any(map(is_number, readings(line)))

    above = lines[: next((place for place, line in enumerate(lines) if is_row(line)), 1)]
    candidates = [place for place, line in enumerate(above) if could_be_header(line)]
    if candidates and options.header is not False:
        last = candidates[-1]
        if last - 1 in candidates:
            upper, lower = above[last - 1 : last + 1]
            is_units = lower.cells[0].startswith(RADIX_ROW) or all(map(_UNIT.fullmatch, readings(lower)))
            if is_units and upper.filled >= lower.filled:
                return above[: last - 1], upper, lower
            # Below settings such as `Record length,1000`, one more line of words is no surprise.
            settings = any(is_number(cell) for line in above[:last] for cell in line.cells)
            if upper.filled == lower.filled and upper.number + 1 == lower.number and not settings:
                raise InputError(
                    f"line {lower.number} holds no number ({lower.cells[0][:40]!r}), so it could be the header or a "
                    f"spoilt row: if it is the header, pass --skip {upper.number}"
                )
        return above[:last], above[last], None

    def is_title(line: Line) -> bool:
        words = re.search(r"[^\W\d_]{2}", line.text) and not is_row(line)
        return bool(words) and line.filled == 1 and not one_column

    titles = lines[: next((place for place, line in enumerate(lines) if not is_title(line)), 0)]
    first, *others = lines[len(titles) :]
    if options.header is None and any(map(textual, first.cells)) and not any(map(is_number, first.cells)):
        return titles, first, None
    if options.header is None:
        _refuse_a_doubtful_first_row(first, others, textual)
    return titles, first if options.header else None, None


def _refuse_a_doubtful_first_row(first: Line, others: list[Line], textual: Callable[[str], bool]) -> None:
    def texts(line: Line) -> list[int]:
        return [column for column, cell in enumerate(line.cells) if textual(cell)]

    hint = ""
    if texts(first) and texts(first) not in map(texts, others):
        hint = f" ({first.cells[texts(first)[0]][:40]!r} is text)"
    letters = all(map(str.isalpha, filter(None, first.cells))) and not any(map(is_gap, first.cells))  # a,b in hex
    if hint or letters or _numbers_the_columns(first, others):
        raise InputError(f"line {first.number} could be a header or data{hint}: pass --header or --no-header")


def _numbers_the_columns(first: Line, others: list[Line]) -> bool:
    """A DataFrame without names is saved under 0, 1, 2 …, and spectra are under their wavelengths."""
    names = [cell for cell in first.cells if cell]
    if not others or not all(name.isascii() and name.isdigit() for name in names):
        return False
    numbers = [float(name) for name in names]
    below = [[line.cells[column] for line in others if column < len(line.cells)] for column in range(len(first.cells))]
    among_fractions = all(re.search("[.,]", "".join(line.cells)) for line in others)
    if numbers == [0]:
        return among_fractions or all(len(cell.lstrip("-")) > 2 for cell in below[0])
    if numbers == list(range(len(numbers))):
        return not all(name in cells for name, cells in zip(first.cells, below, strict=True) if name)
    only_fractions = all(re.search("[.,]", cell) for cells in below for cell in cells)
    return len(numbers) > 2 and only_fractions and all(low < high for low, high in pairwise(numbers))


def _commented_header(comments: list[Line], first_row: Line, separator: str) -> Line | None:
    """NumPy and gnuplot put the names in the last comment above the rows."""
    for number, text, _ in [line for line in comments if line.number < first_row.number][-1:]:
        header = Line(number, text, split(text.removeprefix("#").lstrip(" "), separator))
        if header.filled and len(header.cells) == len(first_row.cells) and not any(map(is_number, header.cells)):
            return header
    return None
