"""Tells the lines above a table from its rows.

A line that could be a row is not passed over: a doubt about one is an error, which names the option that settles it.
"""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from ...reference.errors import InputError
from ..options import DataOptions
from .radix import RADIX_ROW
from .spelling import is_gap, is_number

TYPICAL_LINES = 20  # at the end of those that are looked at; they show what a row is like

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


class Heading(NamedTuple):
    titles: list[Line]
    header: Line | None = None
    units: Line | None = None  # or radixes


class _RowPattern:
    """What the typical lines have in common. A line's readings are its cells in the columns that hold numbers."""

    def __init__(self, lines: list[Line], any_radix: bool) -> None:
        self._any_radix = any_radix
        typical = [line for line in lines if any(map(self.is_numeric, line.cells))][-TYPICAL_LINES:]
        cells = [(column, cell) for line in typical for column, cell in enumerate(line.cells)]
        numbers = Counter(column for column, cell in cells if self.is_numeric(cell))
        texts = Counter(column for column, cell in cells if self.is_text(cell))
        # A column with only a few numbers, such as an oscilloscope's settings, tells nothing.
        usual = max(numbers.values(), default=0)
        self._columns = [column for column, count in numbers.items() if count >= texts[column] and 2 * count > usual]
        self._width = max(self._columns, default=0) + 1
        self._one_column = lines[-1].filled == 1 and self._width == 1

    def is_numeric(self, cell: str) -> bool:
        return is_number(cell) or (self._any_radix and bool(re.fullmatch(r"[\da-fA-F]+", cell)))

    def is_text(self, cell: str) -> bool:
        return not (self.is_numeric(cell) or is_gap(cell))

    def readings(self, line: Line) -> list[str]:
        return [line.cells[column] for column in self._columns if column < len(line.cells)]

    def is_row(self, line: Line) -> bool:
        return any(self.readings(line)) and not any(map(self.is_text, self.readings(line)))

    def is_title(self, line: Line) -> bool:
        """One cell of words, above several columns."""
        words = re.search(r"[^\W\d_]{2}", line.text)
        return bool(words) and line.filled == 1 and not self._one_column and not self.is_row(line)

    def could_be_header(self, line: Line) -> bool:
        wide = len(line.cells) >= self._width and (self._one_column or line.filled > 1 or not line.cells[0])
        return wide and any(self.readings(line)) and not any(map(is_number, self.readings(line)))

    def is_units(self, line: Line) -> bool:
        return line.cells[0].startswith(RADIX_ROW) or all(map(_UNIT.fullmatch, self.readings(line)))


def find_heading(lines: list[Line], options: DataOptions) -> Heading:
    """`lines` are a file's first, without empty ones and comments."""
    pattern = _RowPattern(lines, any_radix=bool(options.radix))
    above = lines[: next((place for place, line in enumerate(lines) if pattern.is_row(line)), 1)]
    if options.header is not False and any(map(pattern.could_be_header, above)):
        return _heading_in_words(above, pattern)

    titles = lines[: next((place for place, line in enumerate(lines) if not pattern.is_title(line)), 0)]
    first, *others = lines[len(titles) :]
    if options.header is not None:
        return Heading(titles, first if options.header else None)
    if any(map(pattern.is_text, first.cells)) and not any(map(is_number, first.cells)):
        return Heading(titles, first)
    _refuse_a_doubtful_first_row(first, others, pattern)
    return Heading(titles)


def _heading_in_words(above: list[Line], pattern: _RowPattern) -> Heading:
    """The header is the last line of words above the rows, unless that holds units or may be a spoilt row."""
    *earlier, last = [place for place, line in enumerate(above) if pattern.could_be_header(line)]
    lower = above[last]
    if earlier and (upper := above[earlier[-1]]).filled >= lower.filled:
        if earlier[-1] == last - 1 and pattern.is_units(lower):
            return Heading(above[: last - 1], upper, lower)
        # Below an empty line, or settings such as `Record length,1000`, a new line of words is no surprise.
        set_apart = any(map(_is_setting, above[:last])) or above[last - 1].number + 1 < lower.number
        one_word = len(lower.cells) > 1 and len(set(lower.cells)) == 1  # as in ERR,ERR
        if len(upper.cells) == len(lower.cells) and (one_word or not set_apart):
            raise InputError(
                f"line {lower.number} holds no number ({lower.cells[0][:40]!r}), so it could be the header or a "
                f"spoilt row: if it is the header, pass --skip {lower.number - 1}"
            )
    return Heading(above[:last], lower)


def _is_setting(line: Line) -> bool:
    return len(line.cells) > 1 and line.cells[0][:1].isalpha() and is_number(line.cells[1])


def _refuse_a_doubtful_first_row(first: Line, others: list[Line], pattern: _RowPattern) -> None:
    def texts(line: Line) -> list[int]:
        return [column for column, cell in enumerate(line.cells) if pattern.is_text(cell)]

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
