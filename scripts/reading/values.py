"""From a column's cells to numbers, or to classes."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...reference.categories import find_categories, numbers_of
from ...reference.errors import InputError
from ..options import DataOptions
from .radix import DECIMAL, parse_word
from .sheet import Sheet
from .spelling import GAP, MINUS, OTHER_MARK, SPACERS, is_gap, is_number, thousands_doubt, two_faced

NO_CLASS = -1  # of a row that is noise, or whose class is not known

_FLOAT = r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity)"
_SEE_OPTION = "--allow-missing labels such a row −1"


def numbers(sheet: Sheet, column: int, radix: str | None, options: DataOptions, first: Sheet) -> NDArray[np.float64]:
    """Finite numbers, and with `allow_missing` NaN for those that are missing. Any other cell is refused.

    Instants count from the earliest in the file's `first` piece.
    """
    cells = sheet.cells[column]
    if radix is None and column in sheet.doubts:
        raise InputError(f"{sheet.describe(column)}: {sheet.doubts[column]}")
    _refuse_nested(sheet, column)
    if radix not in (None, *DECIMAL) and sheet.spelling:
        cells = sheet.spelling(column)
        words = {cell: parse_word(cell, radix, sheet.names[column]) for cell in cells.dropna().unique()}
        values = cells.map(words).to_numpy(np.float64, na_value=np.nan)
    elif cells.dtype.kind in "Mm":  # instants and durations, in seconds
        durations = cells - first.cells[column].min() if cells.dtype.kind == "M" else cells
        values = durations.dt.total_seconds().to_numpy(np.float64)
    elif cells.dtype.kind in "iuf" or (cells.dtype.kind == "b" and not sheet.spelling):
        values = cells.to_numpy(np.float64, na_value=np.nan)
    else:
        values = _from_text(cells.astype(str).str.strip(), sheet.decimal, mark_is_stated=bool(options.decimal))

    wrong = ~np.isfinite(values)
    if options.allow_missing and wrong.any():
        wrong[wrong] = ~_gaps(cells[wrong])
    if wrong.any():
        row = int(wrong.argmax())
        raise sheet.refusal(cells.index[row], column, _cause(sheet, cells.iloc[row], values, row, radix))
    return values


class Classes:
    """Numbers a column's classes from 0, alike in every piece of a file."""

    def __init__(self, column: int, options: DataOptions) -> None:
        self.column, self._allow_missing = column, options.allow_missing
        self._noise = options.noise and class_name(options.noise)
        self._numbers: dict[str, int] = {}
        self._spelt: list[str] = []
        self.met_noise = False

    @property
    def names_so_far(self) -> list[str]:
        """By their numbers, as they were read: 01 has become 1."""
        return list(self._numbers)

    def names(self, sheet: Sheet) -> list[str]:
        """Likewise, but each is spelt as in its first row, so 01 stays 01. Call it after `of`, for every piece."""
        if len(self._spelt) < len(self._numbers):
            cells = sheet.spelling(self.column) if sheet.spelling else sheet.cells[self.column].map(class_name)
            numbers, firsts = np.unique(self.of(sheet), return_index=True)
            self._spelt += cells.iloc[firsts[numbers >= len(self._spelt)]].tolist()
        return list(self._spelt)

    def of(self, sheet: Sheet) -> NDArray[np.int64]:
        """NO_CLASS for −1, for the class of `noise` and, with `allow_missing`, for an empty cell."""
        advice = None if self._allow_missing else "--allow-missing leaves it unscored"
        codes, names = named_values(sheet, self.column, if_empty=advice)
        self.met_noise |= self._noise in names
        return np.array([*map(self._number, names), NO_CLASS])[codes]

    def _number(self, name: str) -> int:
        if name == self._noise or re.fullmatch(rf"[-{MINUS}]1([.,]0*)?", name):
            return NO_CLASS
        return self._numbers.setdefault(name, len(self._numbers))


def named_values(sheet: Sheet, column: int, if_empty: str | None) -> tuple[NDArray[np.int64], list[str]]:
    """Each row's place among the column's values, and their names. An empty cell is refused with advice, or has −1."""
    cells = sheet.cells[column]
    _refuse_nested(sheet, column)
    if if_empty and cells.isna().any():
        raise sheet.refusal(cells.isna().idxmax(), column, f"the cell is empty; {if_empty}")
    codes, names = pd.factorize(cells)
    return codes, [class_name(name) for name in names]


def class_name(value: object) -> str:
    """One empty cell makes floats of a piece's whole numbers.

    >>> [class_name(value) for value in (2.0, " 2.0", "v2.0")]
    ['2', '2', 'v2.0']
    """
    return re.sub(r"\A([-+]?[0-9]+)\.0\Z", r"\1", str(value).strip())


def typed(names: list[str]) -> NDArray[Any]:
    """Whole numbers, if that loses nothing: they sort as numbers, so the classes 0 to 10 get those labels.

    >>> typed(["10", "9"]), typed(["10", "09"])
    (array([10,  9]), array(['10', '09'], dtype='<U2'))
    """
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names)
    return np.array(names).astype(np.int64) if whole else np.array(names)


def category_numbers(
    sheet: Sheet, column: int, known: tuple[Any, ...] | None, options: DataOptions
) -> tuple[NDArray[np.float64], tuple[Any, ...]]:
    """Each row's number among the `known` categories, or else among the column's own; and those categories."""
    _refuse_nested(sheet, column)
    cells = sheet.spelling(column) if sheet.spelling else sheet.cells[column]
    if cells.isna().any() and not options.allow_missing:
        raise sheet.refusal(cells.isna().idxmax(), column, f"the cell is empty; {_SEE_OPTION}")
    names = cells.map({cell: class_name(cell) for cell in cells.dropna().unique()})
    known = known or find_categories(pd.Series(typed(names.dropna().unique().tolist())))
    return numbers_of(names, known), known


def _refuse_nested(sheet: Sheet, column: int) -> None:
    cells = sheet.cells[column]
    if cells.dtype == object and any(map(pd.api.types.is_list_like, cells.dropna().iloc[:1])):
        raise InputError(f"{sheet.describe(column)} holds lists, not one value a row; leave it out with --ignore")


def _gaps(cells: pd.Series) -> NDArray[np.bool_]:
    return (cells.isna() | cells.astype(str).str.strip().str.fullmatch(f"({GAP})", case=False)).to_numpy(bool)


def _from_text(cells: pd.Series, decimal: str, mark_is_stated: bool) -> NDArray[np.float64]:
    """NaN where a cell is no number."""
    other = OTHER_MARK[decimal]
    cells = cells.str.replace(MINUS, "-")
    # 1,047 is read as thousands only if the user says so, or another cell such as 1,047.5 shows it.
    proof = rf"[0-9][{other}][0-9]{{3}}[.,][0-9]"
    spacers = f"[{SPACERS}{other if mark_is_stated or cells.str.contains(proof).any() else ''}]"
    spaced = cells.str.fullmatch(rf"[-+]?[1-9][0-9]{{0,2}}({spacers}[0-9]{{3}})+([{decimal}][0-9]*)?")
    cells = cells.mask(spaced, cells[spaced].str.replace(spacers, "", regex=True))
    if decimal == ",":
        cells = cells.mask(cells.str.contains(".", regex=False)).str.replace(",", ".")
    values = cells.where(cells.str.fullmatch(_FLOAT, case=False)).astype(np.float64).to_numpy(copy=True)
    prefixed = cells.str.fullmatch(r"[-+]?0x[0-9a-f]+", case=False).to_numpy(bool)
    values[prefixed] = [parse_word(cell, "hex", "") for cell in cells[prefixed]]
    return values


def _cause(sheet: Sheet, cell: object, values: NDArray[np.float64], row: int, radix: str | None) -> str:
    text = str(cell).strip()
    if np.isinf(values[row]):
        return "the value is infinite"
    if pd.isna(cell):
        return f"{'the cell is empty' if sheet.spelling else 'the value is NaN'}; {_SEE_OPTION}"
    if is_gap(text):
        return f"the value is {'NaN' if text.lower() == 'nan' else f'missing ({text!r})'}; {_SEE_OPTION}"
    if radix not in (None, *DECIMAL):
        return f"{text[:40]!r} is not a {radix} number"
    cause = f"{text[:40]!r} is not a number"
    if re.fullmatch(two_faced(".,"), text):
        return f"{cause} as the others are spelt; {thousands_doubt(text)}"
    if is_number(text):
        return f"{cause} with the decimal mark {sheet.decimal!r}; see --decimal"
    if re.fullmatch(r"(?=.*\d)[\da-fA-F]+", text):
        cause += "; see --radix"
    return cause + "; a column of text needs --ignore or --truth" * bool(np.isnan(values).all())
