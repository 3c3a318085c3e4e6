"""Categorical columns. A category's *number* is its place in its column's list, and is all that a lattice sees."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .inputs import refuse_masked

MAX_CATEGORIES = 1024  # of one column
MAX_NAME_LENGTH = 255  # C promises no string of over 4,095 bytes
UNSEEN = -1  # the number of any other category. It lies below the column's range, and so becomes a mark

type Categories = Mapping[int, tuple[Any, ...]]  # by column


def distinct_values(name: str, given: Any) -> tuple[Any, ...]:
    """Classes or categories as plain values of one type, which a file can hold."""
    try:
        values = np.array(list(given) if np.iterable(given) and not isinstance(given, str) else None)
    except ValueError:  # lists of several lengths
        values = np.array(None)
    if values.ndim != 1 or values.dtype.kind not in "biufU" or not 0 < len(values) == len(set(map(_name, values))):
        raise InputError(f"{name} must be a list of distinct numbers, or of distinct names")
    if any(len(str(value)) > MAX_NAME_LENGTH for value in values):
        raise InputError(f"a name among the {name} can have {MAX_NAME_LENGTH} characters")
    return tuple(values.tolist())


def checked_columns(name: str, given: Any) -> tuple[int | str, ...]:
    """One name or number, or a list of them."""
    columns = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    if not all(isinstance(each, str | Integral) and not isinstance(each, bool) for each in columns):
        raise InputError(f"{name} must list columns by their names or their numbers from 0, not {given!r}")
    return tuple(str(each) if isinstance(each, str) else int(each) for each in columns)


def checked_lists(name: str, given: Any) -> tuple[tuple[Any, ...], ...]:
    if isinstance(given, str | Mapping) or not np.iterable(given):
        raise InputError(f"{name} must have a list for each categorical column, not {given!r}")
    return tuple(distinct_values(f"{name} of a column", each) for each in given)


def column_numbers(columns: Iterable[int | str], names: Sequence[Any]) -> list[int]:
    """Where the `categorical` columns are, in data whose columns have these `names`."""
    numbers = []
    for column in columns:
        if column not in (names if isinstance(column, str) else range(len(names))):
            raise InputError(f"categorical has {column!r}, but the columns to cluster are {list(names)}")
        numbers.append(names.index(column) if isinstance(column, str) else column)
    if len(set(numbers)) < len(numbers):
        raise InputError("categorical has a column twice")
    return numbers


def as_parameters(categories: Categories) -> dict[str, Any]:
    return {"categorical": tuple(categories), "categories": tuple(categories.values())} if categories else {}


def numbers_for(categories: Categories) -> Categories:
    """Each category's number, in its place."""
    return {column: tuple(range(len(own))) for column, own in categories.items()}


def range_of(categories: Sequence[Any]) -> tuple[float, float]:
    """The input range that puts each number in the middle of its own cell."""
    return -0.5, len(categories) - 0.5


def as_data_frame(X: Any) -> Any:
    """X as a data frame, whose columns can be replaced."""
    import pandas as pd  # which no other fit has to wait for

    refuse_masked(X)
    if not isinstance(X, pd.DataFrame) and np.ndim(X) != 2:
        raise InputError(f"X must be a table of rows and columns, but it has {np.ndim(X)} axes")
    return pd.DataFrame(X).copy(deep=False)


def find_categories(column: Any) -> tuple[Any, ...]:
    """Of a pandas column, in ascending order. They are names unless all are numbers."""
    values = column.dropna().unique().tolist()
    if len(values) > MAX_CATEGORIES:
        raise InputError(f"a categorical column has {len(values):,} values; the limit is {MAX_CATEGORIES:,}")
    if not all(isinstance(value, Real) for value in values):
        values = set(map(_name, values))
    return distinct_values("categories", sorted(int(each) if _is_whole(each) else each for each in values))


def numbers_of(column: Any, categories: Sequence[Any]) -> NDArray[np.float64]:
    """For each cell of a pandas column; NaN for a missing one. Values match by their spelling, so 7 is "7"."""
    places, values = column.factorize()
    known = {_name(category): number for number, category in enumerate(categories)}
    return np.array([*(known.get(_name(value), UNSEEN) for value in values), np.nan])[places]


def numbered(X: Any, categories: Categories) -> Any:
    """X with each category replaced by its number. Data that is too narrow is left for its caller to refuse."""
    if not categories or (table := as_data_frame(X)).shape[1] <= max(categories):
        return X
    for column, own in categories.items():
        table.isetitem(column, numbers_of(table.iloc[:, column], own))
    return table


def _is_whole(value: Any) -> bool:
    return isinstance(value, float | np.floating) and float(value).is_integer()


def _name(value: Any) -> str:
    return str(int(value) if _is_whole(value) else value)
