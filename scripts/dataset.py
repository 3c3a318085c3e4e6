"""From a DATA argument to the points to cluster."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..reference.errors import InputError, one_of
from .tables import Table, read_table

EXAMPLES = {"iris": "load_iris", "wine": "load_wine", "wdbc": "load_breast_cancer", "digits": "load_digits"}

# Clustering on the answer, or on the row number, gives results that look good and mean nothing.
_NOT_A_FEATURE = re.compile(r"|label|labels|class|cluster|target|truth|id|index|row|unnamed: \d+", re.I)
_MOST_CLASSES = 32


@dataclass(frozen=True)
class Dataset:
    name: str
    points: NDArray[np.float64]
    columns: list[str]
    named: bool  # whether the file gave the columns their names
    truth: NDArray[np.int64] | None

    @property
    def given_names(self) -> list[str] | None:
        return self.columns if self.named else None


def load_dataset(
    source: str,
    *,
    truth: str | None = None,
    columns: Sequence[str] = (),
    ignored: Sequence[str] = (),
    header: bool | None = None,
    note: Callable[[str], None] = lambda text: None,
) -> Dataset:
    """Read a file or `example:NAME`. `note` hears of every row or column that is left out."""
    try:
        if source.startswith("example:"):
            table, truth = _example(source.removeprefix("example:")), truth or "label"
        else:
            table = read_table(Path(source), header)
        notes = list(table.notes)
        dataset = _interpret(Path(source).name, table, truth, columns, ignored, notes)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    for text in notes:
        note(text)
    return dataset


def _example(name: str) -> Table:
    from sklearn import datasets

    bunch = getattr(datasets, EXAMPLES[one_of("the example", name, EXAMPLES)])()
    cells = pd.DataFrame(np.column_stack([bunch.data, bunch.target]))
    return Table([*map(str, bunch.feature_names), "label"], cells)


def _interpret(
    name: str, table: Table, truth: str | None, wanted: Sequence[str], ignored: Sequence[str], notes: list[str]
) -> Dataset:
    empty = table.cells.isna().all(axis=1) & (table.place == "line")
    cells = table.cells[~empty]
    if not len(cells):
        raise InputError("the file has no rows")
    if inner := int(empty.loc[: cells.index[-1]].sum()):
        notes.append(f"skipped {inner} empty line(s), the first at line {empty.idxmax()}; they get no label")

    truth_column = None if truth is None else _find(table, truth)
    left_out = {truth_column, *(_find(table, column) for column in ignored)}
    if wanted:
        features = [_find(table, column) for column in wanted]
        for column in left_out.intersection(features):
            raise InputError(f"{_describe(table, column)} is in --columns, and also in --truth or --ignore")
    else:
        features = [column for column in range(len(table.names)) if column not in left_out]
        # A separator at the end of every line makes a column with nothing in it.
        nameless = not (table.named and table.names[-1]) and table.place == "line"
        if (
            nameless
            and len(features) > 1
            and features[-1] == len(table.names) - 1
            and bool(cells[features[-1]].isna().all())
        ):
            features.pop()
        for column in [column for column in features if _NOT_A_FEATURE.fullmatch(table.names[column])]:
            features.remove(column)
            notes.append(f"left out {_describe(table, column)}, a label or row number by its name; see --columns")
    if not features:
        raise InputError("no column is left to cluster; choose some with --columns")

    points = np.column_stack([_numbers(table, cells[column], column) for column in features])
    for column, values in zip(features, points.T, strict=True):
        if not wanted and len(features) > 1 and (role := _likely_role(values, column in (features[0], features[-1]))):
            notes.append(
                f"{_describe(table, column)} looks like {role}, and is clustered too; see --ignore and --truth"
            )
    classes = None if truth_column is None else _classes(table, cells[truth_column], truth_column)
    return Dataset(name, points, [table.names[column] for column in features], table.named, classes)


def _likely_role(values: NDArray[np.float64], outermost: bool) -> str | None:
    """What a column of whole numbers seems to be, if not a reading."""
    if len(values) <= 8 or (values[:64] % 1).any() or (values % 1).any():
        return None
    steps = np.diff(values)
    if steps[0] == 1 and (steps > 0).all() and (steps == 1).mean() > 0.5:
        return "a row number"
    few = outermost and -1 <= values.min() <= 1 and 0 < np.ptp(values) < min(_MOST_CLASSES, len(values) / 4)
    return "a class label" if few else None


def _find(table: Table, name: str) -> int:
    if table.names.count(name) > 1:
        raise InputError(f"several columns are named {name!r}")
    if name not in table.names:
        listed = table.names if len(table.names) <= 8 else [*table.names[:4], "…", *table.names[-3:]]
        raise InputError(f"no column is named {name!r}; there are {', '.join(listed)}")
    return table.names.index(name)


def _describe(table: Table, column: int) -> str:
    return f"column {column + 1}" + (f" ({table.names[column]})" if table.named and table.names[column] else "")


def _numbers(table: Table, cells: Any, column: int) -> NDArray[np.float64]:
    numbers: Any = cells
    if cells.dtype.kind not in "iuf" and not (cells.dtype.kind == "b" and table.place == "row"):
        text = cells.astype(str).str.translate(str.maketrans(table.decimal + ".", "." + table.decimal))
        numbers = pd.to_numeric(text, errors="coerce")
    values = numbers.to_numpy(np.float64, na_value=np.nan)
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        cell = cells.iloc[row]
        if pd.isna(cell):
            cause = "the cell is empty" if table.place == "line" else "the value is NaN"
        elif str(cell).strip().lower() == "nan":
            cause = "the value is NaN"
        else:
            cause = "the value is infinite" if np.isinf(values[row]) else f"{str(cell)[:40]!r} is not a number"
            cause += "; a column of text needs --ignore or --truth" * bool(np.isnan(values).all())
        raise InputError(f"{table.place} {cells.index[row]}, {_describe(table, column)}: {cause}")
    return values


def _classes(table: Table, cells: Any, column: int) -> NDArray[np.int64]:
    if cells.isna().any():
        raise InputError(f"{table.place} {cells.isna().idxmax()}, {_describe(table, column)}: the cell is empty")
    return pd.factorize(cells)[0]
