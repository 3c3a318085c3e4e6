"""The clusters' records as a table, in the data's units and by its column names."""

import csv
import io

import numpy as np

from ..reference.quantiser import Quantiser
from ..reference.records import Records

_PLACES = ("centre", "low", "high")


def records_csv(records: Records, quantiser: Quantiser, columns: list[str]) -> str:
    """A line for each cluster: its label and count, and then each column's centre, low and high."""
    centres, bounds = records.in_units(quantiser)
    places = np.stack([centres, bounds[:, 0], bounds[:, 1]], axis=2).reshape(len(records), len(_PLACES) * len(columns))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["label", "count", *(f"{name}_{place}" for name in columns for place in _PLACES)])
    writer.writerows([label, records.counts[label], *row] for label, row in enumerate(places.tolist()))
    return text.getvalue()
