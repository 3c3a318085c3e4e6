"""Finds the table in a text file, from its first lines: the separator, the header, and where the rows begin.

From the top, a file may have titles, a header, a line of units or radixes, and then rows, with comments anywhere.
"""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

from ...reference.errors import InputError
from ..options import DataOptions
from .heading import TYPICAL_LINES, Line, find_heading
from .radix import RADIX_ROW
from .spelling import SPREADSHEET_ERROR, is_number

SPACES = " "  # as a separator: any run of spaces and tabs
NO_SEPARATOR = "\x1f"  # of a file with one column; no text holds it

LAYOUT_LINES = 200  # that are looked at
_COMMA_NUMBER = r"[-+]?[\d.]+(,\d+)?([eE][-+]?\d+)?"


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
    """`opening` begins after the lines that the options skip."""
    numbered = enumerate((line.rstrip("\n") for line in io.StringIO(opening)), options.skip + 1)
    texts = dict(islice(((number, text) for number, text in numbered if text.strip(" ")), LAYOUT_LINES))
    separator = separator or _separator(list(texts.values()), opening, options)
    lines = [Line(number, text, split(text, separator)) for number, text in texts.items()]
    comments = [line for line in lines if is_comment(line.text, separator)]
    rows = [line for line in lines if line.filled and line not in comments]
    if not rows:
        raise InputError("the file has no rows")

    titles, header, units = find_heading(rows, options)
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
    typical = lines[len(lines) // 2 :][-TYPICAL_LINES:]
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


def _commented_header(comments: list[Line], first_row: Line, separator: str) -> Line | None:
    """NumPy and gnuplot put the names in the last comment above the rows."""
    for number, text, _ in [line for line in comments if line.number < first_row.number][-1:]:
        header = Line(number, text, split(text.removeprefix("#").lstrip(" "), separator))
        if header.filled and len(header.cells) == len(first_row.cells) and not any(map(is_number, header.cells)):
            return header
    return None
