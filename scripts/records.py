"""The clusters' records as a table, in the data's units and by its column names."""

import csv
import io
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..reference.categories import Categories
from ..reference.extents import Extents
from ..reference.quantiser import Quantiser
from ..reference.records import Records

_PLACES = ("centre", "low", "high")
_FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")


def records_csv(records: Records, quantiser: Quantiser, columns: list[str], categories: Categories) -> str:
    """A line for each cluster: its label and count, and then each column's centre, low and high, or its category."""
    places: list[list[Any]] = places_of(records.in_units(quantiser), quantiser)
    for row in places:
        for column, own in categories.items():
            first = column * len(_PLACES)
            category = own[round(row[first])]
            name = as_text(category) if isinstance(category, str) else category
            row[first : first + len(_PLACES)] = [name] * len(_PLACES)
    rows = ([label, records.counts[label], *row] for label, row in enumerate(places))
    return csv_lines([["label", "count", *place_names(columns)], *rows])


def place_names(columns: list[str]) -> list[str]:
    """
    >>> place_names(["=x"])
    ["'=x_centre", "'=x_low", "'=x_high"]
    """
    return [as_text(f"{name}_{place}") for name in columns for place in _PLACES]


def as_text(name: str) -> str:
    """A name that a spreadsheet would run as a formula gets an apostrophe."""
    return "'" * name.startswith(_FORMULA_MARKS) + name


def places_of(extents: Extents, quantiser: Quantiser) -> list[list[float]]:
    """For each cluster, the values under `place_names`, to within a thousandth of a word."""
    centres, bounds = extents
    places = np.stack([centres, bounds[:, 0], bounds[:, 1]], axis=2).tolist()
    digits = [each + 4 for each in _digits_above_a_word(quantiser)]
    return [[round(value, kept) + 0 for kept, own in zip(digits, row, strict=True) for value in own] for row in places]


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def place_text(quantiser: Quantiser, column: int, place: float) -> str:
    """To the digit above a word: a cell's edge then reads as the round number it is."""
    return f"{round(float(place), _digits_above_a_word(quantiser)[column]):z.10g}"


def _digits_above_a_word(quantiser: Quantiser) -> list[int]:
    """Each column's, as `round` takes them."""
    words = np.clip(quantiser.widths / quantiser.full_scale, 1e-300, 1e300)
    return (-np.ceil(np.log10(words))).astype(int).tolist()
