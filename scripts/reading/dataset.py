"""From a DATA argument to the points to cluster."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...reference.categories import Categories, column_numbers
from ...reference.errors import InputError, one_of
from ..options import DataOptions
from .columns import Expected, choose_columns, likely_role
from .formats import read_sheets
from .radix import chosen_radixes
from .sheet import Sheet, Tally
from .source import STANDARD_INPUT
from .values import NO_CLASS, Classes, category_numbers, numbers

_EXAMPLES = {"iris": "load_iris", "wine": "load_wine", "wdbc": "load_breast_cancer", "digits": "load_digits"}

type Categorical = Mapping[Any, tuple[Any, ...] | None]  # columns by name or number, with their categories if known


@dataclass(frozen=True)
class Dataset:
    """A row is a point unless one of its values is missing. `points` and `truth` hold only the points."""

    name: str
    points: NDArray[np.float64]
    columns: list[str]
    given_names: list[str] | None  # `columns`, if they can find the same columns in another file
    truth: NDArray[np.int64] | None
    complete: NDArray[np.bool_]  # for each row, whether it is a point
    class_names: list[str] | None = None  # for which the numbers in `truth` stand
    targets: NDArray[np.float64] | None = None  # in place of `truth`, if that was asked for as numbers
    target_name: str | None = None
    categories: Categories = field(default_factory=dict)  # of the columns in which `points` has their numbers

    @property
    def n_missing(self) -> int:
        return len(self.complete) - len(self.points)

    @property
    def summary(self) -> dict[str, Any]:
        """As summary.json has it."""
        sizes = {"n_points": len(self.points), "n_missing": self.n_missing, "n_features": len(self.columns)}
        return {"data": self.name, **sizes}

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
    *,
    class_names: bool = False,
    targets: bool = False,
    categorical: Categorical | None = None,
) -> Dataset:
    """Read a file, `-` or `example:NAME`. `note` hears of every line or column that is left out.

    `class_names` spells them as the file does, for a second reading of a text file.
    With `targets`, the truth holds numbers and not classes.
    """
    with naming(source) as name:
        sheets, options = sheets_of(source, options or DataOptions(), whole=True)
        filled = [sheet for sheet in sheets if len(sheet.cells)]
        if not filled:
            raise InputError("the file has no rows")
        (sheet,) = filled
        reader = Interpreter(name, sheet, options, expected, targets)
        dataset = reader.dataset(sheet, categorical)
        if not len(dataset.points):
            raise InputError("every row has a missing value; see --ignore")
        if reader.classes and options.noise is not None and not reader.classes.met_noise:
            column = sheet.describe(reader.classes.column)
            raise InputError(f"--noise is {options.noise!r}, but {column} has no such class")
        if dataset.truth is not None and (dataset.truth == NO_CLASS).all():
            raise InputError(f"no row has a class in {options.truth!r}, as −1 is none")
        if reader.classes and class_names:
            dataset = replace(dataset, class_names=reader.classes.names(sheet))
    for text in (*reader.notes, *reader.tallies.values()):
        note(str(text))
    return dataset


@contextmanager
def naming(source: str) -> Iterator[str]:
    """Yields the source's short name, and puts its full one before any refusal."""
    name = "standard input" if source == STANDARD_INPUT else source
    try:
        yield Path(name).name
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def sheets_of(source: str, options: DataOptions, *, whole: bool) -> tuple[Iterator[Sheet], DataOptions]:
    """With the options to read them by: an example has a truth column."""
    if source.startswith("example:"):
        return iter([_example(source.removeprefix("example:"))]), replace(options, truth=options.truth or "label")
    return read_sheets(source, options, whole=whole), options


def _example(name: str) -> Sheet:
    from sklearn import datasets

    bunch = getattr(datasets, _EXAMPLES[one_of("the example", name, _EXAMPLES)])()
    return Sheet.of(pd.DataFrame(bunch.data, columns=bunch.feature_names).assign(label=bunch.target))


class Interpreter:
    """Makes points of a file's sheets, in the columns that the `first` one shows to be readings."""

    def __init__(
        self, name: str, first: Sheet, options: DataOptions, expected: Expected | None, targets: bool = False
    ) -> None:
        if options.noise is not None and (options.truth is None or targets):
            raise InputError(f"--noise names a class, so it needs {'a clusterer' if targets else '--truth'}")
        self._name, self._first, self._options = name, first, options
        self.notes = list(first.notes)
        self.tallies: dict[str, Tally] = {}
        truth = None if options.truth is None else first.find(options.truth)
        self.classes = None if truth is None or targets else Classes(truth, options)
        self._no_answer, self._use = ("nan", "an input") if targets else ("the label −1", "clustered")
        self._target = truth if targets else None
        self._features = choose_columns(first, truth, options, expected, self.notes)
        self.radixes = chosen_radixes(first, options.radix or [])
        self._may_advise = not options.columns and not expected and len(self._features) > 1

    def numbers(self, sheet: Sheet, column: int) -> NDArray[np.float64]:
        return numbers(sheet, column, self.radixes.get(column), self._options, self._first)

    def _points(self, sheet: Sheet, categorical: Categorical) -> tuple[NDArray[np.float64], Categories]:
        places = column_numbers(categorical, [sheet.names[column] for column in self._features])
        read = {
            place: category_numbers(sheet, self._features[place], known, self._options)
            for place, known in zip(places, categorical.values(), strict=True)
        }
        columns = [
            read[place][0] if place in read else self.numbers(sheet, column)
            for place, column in enumerate(self._features)
        ]
        return np.column_stack(columns), {place: own for place, (_, own) in read.items()}

    def dataset(self, sheet: Sheet, categorical: Categorical | None = None) -> Dataset:
        points, categories = self._points(sheet, categorical or {})
        complete = ~np.isnan(points).any(axis=1) if self._options.allow_missing else np.ones(len(points), bool)
        targets = None if self._target is None else self.numbers(sheet, self._target)
        if targets is not None:
            complete &= ~np.isnan(targets)
        truth = self.classes.of(sheet)[complete] if self.classes else None
        tallies = list(sheet.tallies)
        if missing := int((~complete).sum()):
            words = f"COUNT row(s) with a missing value get {self._no_answer}, the first at {sheet.place} FIRST"
            tallies.append(Tally(words, missing, sheet.cells.index[complete.argmin()]))
            points = points[complete]
        if truth is not None and (unscored := int((truth == NO_CLASS).sum())):
            noise = self._options.noise or "−1"
            words = f"COUNT row(s) have {noise} or nothing for a class, and are labelled but not scored"
            tallies.append(Tally(words, unscored))
        for tally in tallies:
            earlier = self.tallies.get(tally.words, tally._replace(number=0))
            self.tallies[tally.words] = earlier._replace(number=earlier.number + tally.number)
        if self._may_advise:
            self._advise(points, categories)

        columns = [sheet.names[column] for column in self._features]
        telling = sheet.named or columns != sheet.names  # x0 and x2 of three columns say which two
        names = self.classes.names_so_far if self.classes else None
        dataset = Dataset(
            self._name, points, columns, columns if telling else None, truth, complete, names, categories=categories
        )
        if targets is None or self._target is None:
            return dataset
        return replace(dataset, targets=targets[complete], target_name=sheet.names[self._target])

    def _advise(self, points: NDArray[np.float64], categories: Categories) -> None:
        self._may_advise, outermost = False, (self._features[0], self._features[-1])
        for place, column in enumerate(self._features):
            if place not in categories and (role := likely_role(points[:, place], outermost=column in outermost)):
                described = self._first.describe(column)
                self.notes.append(f"{described} looks like {role}, and is {self._use} too; see --ignore and --truth")
