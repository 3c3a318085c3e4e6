"""Chooses the columns to cluster."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...reference.errors import InputError
from ..options import DataOptions, names_in
from .sheet import Sheet, listed

# Clustering on the answer, the row number or the time gives results that look good and mean nothing.
_LABEL_OR_ROW_NUMBER = re.compile(r"|#|label|labels|class|cluster|target|truth|id|index|row|unnamed: \d+", re.I)
_TIME = re.compile(
    r"(t|time|time[ _]?stamp|date|date[ _]?time|seconds?|zeit)([ _/]+[munpµ]?s(ec)?|[ _]*[(\[].*)?", re.I
)
_MOST_CLASSES = 32


@dataclass(frozen=True)
class Expected:
    """The columns that a configuration or a fit was made from. Scaling by another's range would be silently wrong."""

    owner: str  # its file
    names: list[str] | None
    count: int | None


def choose_columns(
    sheet: Sheet, truth: int | None, options: DataOptions, expected: Expected | None, notes: list[str]
) -> list[int]:
    barred = {truth, *map(sheet.find, names_in(options.ignore))}
    allowed = [sheet.find(name) for name in names_in(options.columns)]
    for column in barred.intersection(allowed):
        raise InputError(f"{sheet.describe(column)} is in --columns, and also in --truth or --ignore")
    allowed = allowed or [column for column in range(len(sheet.names)) if column not in barred]

    if expected and (matched := _matched_by_name(sheet, allowed, expected)):
        if matched != allowed:
            notes.append(f"using the columns that {expected.owner} lists, in its order: {listed(expected.names or [])}")
        return matched
    chosen = allowed if options.columns else _readings(sheet, allowed, notes)
    if not chosen:
        raise InputError("no column is left to cluster; choose some with --columns")
    if expected and expected.count not in (None, len(chosen)):
        raise InputError(f"it has {len(chosen)} column(s) to label by, but {expected.owner} is for {expected.count}")
    return chosen


def _matched_by_name(sheet: Sheet, allowed: list[int], expected: Expected) -> list[int] | None:
    """None if either side has no names, so that columns go by their order."""
    if not expected.names:
        return None
    names = [sheet.names[column] for column in allowed]
    if names == expected.names:
        return allowed
    missing = [name for name in expected.names if name not in names]
    if not missing:
        return [sheet.find(name) for name in expected.names]
    if sheet.named and not all(re.fullmatch(r"x\d+", name) for name in expected.names):
        if missing[0] in sheet.names:
            raise InputError(f"the options leave out the column {missing[0]!r}, which {expected.owner} lists")
        raise InputError(f"it has no column {missing[0]!r}, which {expected.owner} lists; it has {listed(sheet.names)}")
    return None


def _readings(sheet: Sheet, allowed: list[int], notes: list[str]) -> list[int]:
    reasons = {column: reason for column in allowed if (reason := _why_not_a_reading(sheet, column))}
    others = [column for column in allowed if column not in reasons]
    times = [column for column in others if _is_the_time(sheet, column)]
    if len(times) < len(others):
        reasons |= dict.fromkeys(times, "the time")
    for reason in dict.fromkeys(reasons.values()):
        described = [sheet.describe(column) for column in reasons if reasons[column] == reason]
        notes.append(f"left out {listed(described)}: {reason}; see --columns")
    return [column for column in allowed if column not in reasons]


def _why_not_a_reading(sheet: Sheet, column: int) -> str | None:
    if column in sheet.bookkeeping:
        return sheet.bookkeeping[column]
    if sheet.spelling and sheet.cells[column].isna().all():
        return "empty"
    return "a label or row number by its name" if _LABEL_OR_ROW_NUMBER.fullmatch(sheet.names[column]) else None


def _is_the_time(sheet: Sheet, column: int) -> bool:
    """Named as one, and rising strictly. A time that falls now and then may be a reading, as a time of flight is."""
    if not _TIME.fullmatch(sheet.names[column]):
        return False
    cells = sheet.cells[column].dropna()
    if cells.dtype.kind not in "iufMm":
        cells = pd.to_numeric(cells.astype(str).str.replace(sheet.decimal, "."), errors="coerce").dropna()
        if cells.empty:
            return True  # dates or times of day, which could not be clustered anyway
    return len(cells) > 2 and cells.is_monotonic_increasing and cells.is_unique


def likely_role(values: NDArray[np.float64], outermost: bool) -> str | None:
    """What a column of whole numbers seems to be, if not a reading."""
    if len(values) <= 8 or (values[:64] % 1).any() or (values % 1).any():
        return None
    steps = np.diff(values)
    if steps[0] == 1 and (steps > 0).all() and (steps == 1).mean() > 0.5:
        return "a row number"
    few = outermost and -1 <= values.min() <= 1 and 0 < np.ptp(values) < min(_MOST_CLASSES, len(values) / 4)
    return "a class label" if few else None
