"""What a core says of each cluster after a fit, and the packet in which it says so.

A packet is 16-bit words, lowest byte first, in threes:

| how many | first word | second | third |
| --- | --- | --- | --- |
| one header | the fit's status | features | records |
| for each record, one | label | count, low half | count, high half |
| and then one for each feature | centre | low | high |
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError
from .extents import Extents
from .kernels import kernel
from .quantiser import Quantiser
from .status import Status

TRIPLE = 3  # words
MAX_COUNT_BITS = 32

_WORD = np.dtype("<u2")
_HALF_COUNT = 2**16


@dataclass(frozen=True, eq=False)
class Records:
    """A row for each cluster, in the order of their labels. All but `counts` are [cluster, feature], in input words.

    Both bounds are inside the cluster. Where it crosses an axis's wrap, low > high. A cluster of no points is all 0.
    """

    counts: NDArray[np.int64]
    centres: NDArray[np.int64]  # the mean, to the nearest word; a half goes up
    lows: NDArray[np.int64]
    highs: NDArray[np.int64]

    @classmethod
    def none(cls, features: int) -> Records:
        """Those of a fit that failed."""
        return cls(np.zeros(0, np.int64), *np.zeros((3, 0, features), np.int64))

    def __len__(self) -> int:
        return len(self.counts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Records) and all(
            np.array_equal(getattr(self, entry.name), getattr(other, entry.name)) for entry in fields(self)
        )

    def packet(self, status: Status) -> bytes:
        """As a core sends them after a fit that ended with `status`."""
        heads = np.column_stack([np.arange(len(self)), self.counts % _HALF_COUNT, self.counts // _HALF_COUNT])
        body = np.concatenate([heads[:, None], np.stack([self.centres, self.lows, self.highs], axis=2)], axis=1)
        return np.append([status, self.centres.shape[1], len(self)], body).astype(_WORD).tobytes()

    def in_units(self, quantiser: Quantiser) -> Extents:
        """Centres and bounds in the data's units. The bounds take in every reading that becomes one of their words."""

        def lowest_readings(words: NDArray[np.int64]) -> NDArray[np.float64]:
            distinct, places = np.unique_inverse(words)
            return np.take_along_axis(quantiser.lowest_readings(distinct.astype(float)), places, axis=0)

        lows, ends = self.lows, self.highs + 1
        if quantiser.marks_saturation:  # the words beside the marks take in the readings at the ends of the range too
            lows, ends = np.where(lows == 1, 0, lows), np.where(ends == quantiser.full_scale, ends + 1, ends)
        centres = quantiser.unscale(self.centres + 0.5 * quantiser.truncates)
        places = np.stack([centres, lowest_readings(lows), lowest_readings(ends)], axis=1)
        places = np.where(self.counts[:, None, None] > 0, places.clip(quantiser.low, quantiser.high), np.nan)
        return Extents(places[:, 0], places[:, 1:])


def packet_bytes(records: int, features: int) -> int:
    return _WORD.itemsize * TRIPLE * (1 + records * (1 + features))


def parse_packet(packet: bytes) -> tuple[Status, Records]:
    """The fit's status and its records, from the bytes up to TLAST.

    >>> parse_packet(Records.none(features=2).packet(Status.FRAME_SHORT))[0]
    <Status.FRAME_SHORT: 4>
    """
    if len(packet) < packet_bytes(0, 0):
        raise InputError(f"a packet of records has a header of {packet_bytes(0, 0)} bytes, but this has {len(packet)}")
    status, features, count = np.frombuffer(packet, _WORD, TRIPLE).tolist()
    if len(packet) != (size := packet_bytes(count, features)):
        raise InputError(f"{count} records of {features} features take {size} bytes, but the packet has {len(packet)}")
    body = np.frombuffer(packet, _WORD)[TRIPLE:].astype(np.int64).reshape(count, 1 + features, TRIPLE)
    labels, low_halves, high_halves = body[:, 0].T
    if status > max(Status) or not np.array_equal(labels, np.arange(count)):
        raise InputError("this is no packet of records: its status is unknown, or its labels do not count up from 0")
    return Status(status), Records(low_halves + high_halves * _HALF_COUNT, *body[:, 1:].transpose(2, 0, 1))


def records_of(
    labels: ArrayLike,
    lows: ArrayLike,
    clusters: int,
    *,
    highs: ArrayLike | None = None,
    weights: ArrayLike = 1,
    periods: ArrayLike = 0,
) -> Records:
    """The records of some items, which are points or cells. Items labelled −1, or of no weight, are left out.

    An item covers the words from `lows` to `highs`, both [item, feature], and its weight lies at their middle. A point
    needs no `highs`. An axis with a period has only the words below it; 0 is for an axis that does not wrap.

    >>> records_of([0, 0, -1], [[2, 350], [7, 20], [9, 9]], 1, periods=[0, 360])
    Records(counts=array([2]), centres=array([[5, 5]]), lows=array([[  2, 350]]), highs=array([[ 7, 20]]))
    """
    labels, weights = np.broadcast_arrays(np.asarray(labels, np.int64), np.asarray(weights, np.int64))
    labels, weights = np.where(weights > 0, labels, -1).clip(min=-1), weights.copy()
    lows, highs = (np.ascontiguousarray(ends, np.int64) for ends in (lows, lows if highs is None else highs))
    periods, kept = np.broadcast_to(periods, lows.shape[1]).astype(np.int64), labels >= 0
    counts = _gathered(np.add, 0, labels + 1, weights, clusters + 1)[1:]
    if periods.any():
        turns = np.zeros_like(lows)
        for axis in np.flatnonzero(periods):
            period, low, high = periods[axis], lows[kept, axis], highs[kept, axis]
            turns[kept, axis] = period * past_the_wrap(labels[kept], low, high, clusters, period)
        lows, highs = lows + turns, highs + turns

    places = np.empty((3, clusters, lows.shape[1]), np.int64)
    places[0], places[1], places[2] = 0, np.iinfo(np.int64).max, np.iinfo(np.int64).min
    _tally(labels, weights, lows, highs, *places)
    places[0] = (places[0] + counts[:, None]) // np.maximum(2 * counts, 1)[:, None]
    places[:, :, periods > 0] %= periods[periods > 0]
    places[:, counts == 0] = 0
    return Records(counts, *places)


@kernel()
def _tally(
    labels: NDArray[np.int64],
    weights: NDArray[np.int64],
    lows: NDArray[np.int64],
    highs: NDArray[np.int64],
    twice_the_sums: NDArray[np.int64],
    lowest: NDArray[np.int64],
    highest: NDArray[np.int64],
) -> None:
    for item in range(len(labels)):
        if labels[item] < 0:
            continue
        cluster = np.uint64(labels[item])
        for axis in range(lows.shape[1]):
            low, high = lows[item, axis], highs[item, axis]
            twice_the_sums[cluster, axis] += weights[item] * (low + high)
            lowest[cluster, axis] = min(lowest[cluster, axis], low)
            highest[cluster, axis] = max(highest[cluster, axis], high)


def past_the_wrap(
    labels: NDArray[np.int64], lows: NDArray[Any], highs: NDArray[Any], clusters: int, period: float
) -> NDArray[np.bool_]:
    """Which items of one axis to move up by its `period`, so that each cluster lies in one piece.

    A cluster has two views: as it is, and with the items of the period's first half moved up. It takes the second
    if that is narrower. Values run from 0 up to the period, as words or as floats, and no label is negative.

    >>> bearings = np.array([359.0, 2.0, 170.0, 190.0])
    >>> past_the_wrap(np.array([0, 0, 1, 1]), bearings, bearings, 2, 360)
    array([False,  True, False, False])
    """
    first_half = 2 * lows < period
    low, high = _extremes(labels, lows, highs, clusters)
    moved_low, moved_high = _extremes(labels, lows + period * first_half, highs + period * first_half, clusters)
    # A cluster that is all in the first half has one width both ways, whatever the rounding of floats says.
    return first_half & ((moved_low < period) & (moved_high - moved_low < high - low))[labels]


def _extremes(
    labels: NDArray[np.int64], lows: NDArray[Any], highs: NDArray[Any], clusters: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    top = highs.max(initial=0)
    return _gathered(np.minimum, top, labels, lows, clusters), _gathered(np.maximum, 0, labels, highs, clusters)


def _gathered(
    combine: np.ufunc, start: float, labels: NDArray[np.int64], values: NDArray[Any], clusters: int
) -> NDArray[Any]:
    results = np.full(clusters, start, values.dtype)
    combine.at(results, labels, values)
    return results
