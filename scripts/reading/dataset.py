"""From a DATA argument to the points to cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...reference.errors import InputError, one_of
from ..options import DataOptions
from .columns import Expected, choose_columns, likely_role
from .formats import read_sheet
from .radix import chosen_radixes
from .sheet import Sheet
from .source import STANDARD_INPUT
from .values import NO_CLASS, classes, numbers

_EXAMPLES = {"iris": "load_iris", "wine": "load_wine", "wdbc": "load_breast_cancer", "digits": "load_digits"}


@dataclass(frozen=True)
class Dataset:
    """A row is a point unless one of its values is missing. `points` and `truth` hold only the points."""

    name: str
    points: NDArray[np.float64]
    columns: list[str]
    given_names: list[str] | None  # `columns`, if they can find the same columns in another file
    truth: NDArray[np.int64] | None
    complete: NDArray[np.bool_]  # for each row, whether it is a point

    @property
    def n_missing(self) -> int:
        return len(self.complete) - len(self.points)

    def by_row(self, labels: NDArray[np.int64]) -> NDArray[np.int64]:
        """The points' labels in their rows, with −1 in the others."""
        rows = np.full(len(self.complete), -1)
        rows[self.complete] = labels
        return rows

    def rows_of(self, points: NDArray[np.int64]) -> NDArray[np.int64]:
        """The row of each of these points, from 0."""
        return np.flatnonzero(self.complete)[points]


def load_dataset(
    source: str,
    options: DataOptions | None = None,
    expected: Expected | None = None,
    note: Callable[[str], None] = lambda text: None,
) -> Dataset:
    """Read a file, `-` or `example:NAME`. `note` hears of every line or column that is left out."""
    options, name = options or DataOptions(), "standard input" if source == STANDARD_INPUT else source
    try:
        if source.startswith("example:"):
            sheet, options = _example(source.removeprefix("example:")), replace(options, truth=options.truth or "label")
        else:
            sheet = read_sheet(source, options)
        notes = list(sheet.notes)
        dataset = _interpret(Path(name).name, sheet, options, expected, notes)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    for text in notes:
        note(text)
    return dataset


def _example(name: str) -> Sheet:
    from sklearn import datasets

    bunch = getattr(datasets, _EXAMPLES[one_of("the example", name, _EXAMPLES)])()
    return Sheet.of(pd.DataFrame(bunch.data, columns=bunch.feature_names).assign(label=bunch.target))


def _interpret(name: str, sheet: Sheet, options: DataOptions, expected: Expected | None, notes: list[str]) -> Dataset:
    if not len(sheet.cells):
        raise InputError("the file has no rows")
    if options.noise is not None and options.truth is None:
        raise InputError("--noise names a class, so it needs --truth")
    truth_column = None if options.truth is None else sheet.find(options.truth)
    features = choose_columns(sheet, truth_column, options, expected, notes)
    radixes = chosen_radixes(sheet, options.radix or [])
    points = np.column_stack([numbers(sheet, column, radixes.get(column), options) for column in features])

    complete = np.ones(len(points), bool)
    if options.allow_missing:
        complete[np.isnan(points).any(axis=1)] = False
    if not complete.any():
        raise InputError("every row has a missing value; see --ignore")
    if not complete.all():
        points, first = points[complete], f"{sheet.place} {sheet.cells.index[complete.argmin()]}"
        notes.append(f"{(~complete).sum():,} row(s) with a missing value get the label −1, the first at {first}")

    if not options.columns and not expected and len(features) > 1:
        for column, values in zip(features, points.T, strict=True):
            if role := likely_role(values, outermost=column in (features[0], features[-1])):
                notes.append(
                    f"{sheet.describe(column)} looks like {role}, and is clustered too; see --ignore and --truth"
                )

    truth = None if truth_column is None else classes(sheet, truth_column, options)[complete]
    if truth is not None and (unscored := int((truth == NO_CLASS).sum())):
        if unscored == len(truth):
            raise InputError(f"no row has a class in {options.truth!r}, as −1 is none")
        notes.append(
            f"{unscored:,} row(s) have {options.noise or '−1'} or nothing for a class, and are labelled but not scored"
        )

    columns = [sheet.names[column] for column in features]
    telling = sheet.named or columns != sheet.names  # x0 and x2 of three columns say which two
    return Dataset(name, points, columns, columns if telling else None, truth, complete)
