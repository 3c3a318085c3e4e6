"""Reads a file of rows and columns. Cells stay as they are; `dataset.py` decides what they mean."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..reference.errors import InputError


@dataclass(frozen=True)
class Table:
    """`cells` has a column per name, and is indexed by each row's `place` in the file, from 1."""

    names: list[str]
    cells: Any
    named: bool = True  # whether the file gave the names
    place: str = "line"
    decimal: str = "."
    notes: tuple[str, ...] = ()


def read_table(path: Path, header: bool | None) -> Table:
    """By its suffix, or else as delimited text. With `header` None, the first row decides if it can."""
    readers = {".npy": _read_array, ".arff": _read_arff, ".parquet": _read_parquet, ".pq": _read_parquet}
    try:
        return readers[path.suffix.lower()](path) if path.suffix.lower() in readers else _read_text(path, header)
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save it as CSV UTF-8") from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(str(error).rpartition("error: ")[2].strip()) from None


def _numbered(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def _read_array(path: Path) -> Table:
    try:
        array = np.load(path, allow_pickle=False)
    except (ValueError, EOFError):
        raise InputError("not a .npy file of numbers") from None
    if not isinstance(array, np.ndarray) or array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise InputError("the array must hold real numbers in one or two dimensions")
    cells = pd.DataFrame(array.astype(np.float64), index=range(1, len(array) + 1))
    return Table(_numbered(cells.shape[1]), cells, named=False, place="row")


def _named_table(frame: Any) -> Table:
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
    return Table([str(name) for name in frame.columns], cells, place="row")


def _read_arff(path: Path) -> Table:
    from scipy.io import arff

    text = path.read_text("utf-8-sig")
    try:
        frame = pd.DataFrame(arff.loadarff(io.StringIO(text))[0])
    except (arff.ArffError, ValueError, IndexError, NotImplementedError, StopIteration) as error:
        raise InputError(f"not a dense ARFF file of numeric and nominal attributes: {error}") from None
    for name in frame.select_dtypes(object):
        frame[name] = frame[name].str.decode("utf-8").replace("?", None)
    return _named_table(frame)


def _read_parquet(path: Path) -> Table:
    with path.open("rb") as file:  # given a name, the reader would also fetch an address or walk a folder
        try:
            return _named_table(pd.read_parquet(file))
        except ValueError as error:
            raise InputError(f"not a Parquet file: {error}") from None


def _read_text(path: Path, header: bool | None) -> Table:
    with path.open(encoding="utf-8-sig") as file:
        filled = ((number, line) for number, line in enumerate(file, 1) if line.strip(" \t\n,;"))
        start = list(islice(filled, 50))
    if not start:
        raise InputError("the file has no rows")
    if "\0" in start[0][1]:
        raise InputError("not UTF-8 text; save it as CSV UTF-8")
    lines = [line for _, line in start]
    lines[0] = lines[0].removeprefix("# ")  # how numpy saves a header
    unquoted = re.sub(r'"[^"]*"', "", lines[-1] + lines[len(lines) // 2])
    separator = next((mark for mark in "\t;," if mark in unquoted), None)
    if separator:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    else:
        rows = list(csv.reader((" ".join(line.split()) for line in lines), delimiter=" "))
    titles, notes = _count_titles(rows), ()
    if titles:
        notes = (f"skipped {titles} line(s) of title, from line {start[0][0]}",)
        rows, start = rows[titles:], start[titles:]
    commas = any(re.fullmatch(r"\s*[-+]?\d*,\d+(e[-+]?\d+)?\s*", cell, re.I) for row in rows for cell in row)
    decimal = "," if commas and separator == ";" else "."
    if header is None:
        header = _has_header(rows, decimal, start[0][0])
    if len(start) == header:
        raise InputError("the file has no rows below its header")
    if len(rows[header]) != len(rows[0]):
        raise InputError(
            f"line {start[1][0]} has {len(rows[1])} cells, but line {start[0][0]} has {len(rows[0])}; "
            "the first line must be the header or a row, not a title"
        )

    first_line = start[header][0]
    cells = pd.read_csv(
        path,
        sep=separator or r"\s+",
        decimal=decimal,
        encoding="utf-8-sig",
        compression=None,
        header=None,
        skiprows=first_line - 1,
        skip_blank_lines=False,  # so that the index counts lines
        skipinitialspace=True,
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    cells.index += first_line
    names = [name.strip() for name in rows[0]] if header else _numbered(cells.shape[1])
    return Table(names, cells, named=header, decimal=decimal, notes=notes)


def _count_titles(rows: list[list[str]]) -> int:
    """A title is one cell of words above a table of several columns."""
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    if len(filled[-1]) < 2:
        return 0
    return next(
        number for number, cells in enumerate(filled) if len(cells) > 1 or not re.search(r"[^\W\d_]{2}", "".join(cells))
    )


def _has_header(rows: list[list[str]], decimal: str, line: int) -> bool:
    def is_text(cell: str) -> bool:
        try:
            float(cell.replace(decimal, ".") if cell.strip() else 0)
        except ValueError:
            return True
        return False

    first, text = rows[0], [[is_text(cell) for cell in row] for row in rows]
    numbers = [cell.strip() for cell, flag in zip(first, text[0], strict=True) if cell.strip() and not flag]
    if any(text[0]) and not numbers:
        return True
    # A DataFrame without column names is saved with the header 0, 1, 2 …
    counts = len(numbers) > 1 and numbers == [str(index) for index in range(len(numbers))]
    among_fractions = len(rows) > 1 and all(decimal in "".join(row) for row in rows[1:])
    if (counts and among_fractions) or (any(text[0]) and text[0] not in text[1:]):
        texts = [f" ({cell!r} is text)" for cell, flag in zip(first, text[0], strict=True) if flag]
        raise InputError(f"line {line} could be a header or data{''.join(texts[:1])}: pass --header or --no-header")
    return False
