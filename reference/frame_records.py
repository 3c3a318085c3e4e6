"""What a stream's core says of each track after a frame, and the packet in which it says so.

A frame's *set* of records is one packet of 16-bit words. A longer number comes lowest word first.

| how many | fields, each with its number of words |
| --- | --- |
| one header | frame 2, fit_frame 2, unlearnt_frames 2, skipped_sets 2, fit 1, flags 1, features 1, u 1, records 1 |
| for each record, one | identity 1, flags 1, count 2, first TUSER u, last TUSER u |
| and then one for each feature | centre 1, low 1, high 1 |

The header's flags are `learnt` in bit 0, and in bit 1 whether there is a fit. A record's are `new` and `gone`.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError
from .extents import Extents
from .quantiser import Quantiser
from .records import TRIPLE, Records, records_of

# The words of each field, in the order in which they are sent.
HEADER_WORDS = {
    **dict.fromkeys(("frame", "fit_frame", "unlearnt_frames", "skipped_sets"), 2),
    **dict.fromkeys(("fit", "flags", "features", "user_words", "records"), 1),
}

_WORD = np.dtype("<u2")
_WORD_BITS = 16
_MOST_USER_WORDS = 4


def user_words(user_bits: int) -> int:
    return -(-user_bits // _WORD_BITS)


def head_words(user_words: int) -> dict[str, int]:
    """As `HEADER_WORDS`, for what a record has before its features."""
    return {"identity": 1, "flags": 1, "count": 2, "first_user": user_words, "last_user": user_words}


def set_bytes(records: int, features: int, user_words: int) -> int:
    record = sum(head_words(user_words).values()) + TRIPLE * features
    return _WORD.itemsize * (sum(HEADER_WORDS.values()) + records * record)


class Header(NamedTuple):
    """What a set says of its frame. In a packet, `fit` wraps at 2¹⁶ and the other numbers at 2³²."""

    frame: int
    fit: int  # that labelled it; 0 before the first
    fit_frame: int | None  # from which that fit came
    learnt: bool
    unlearnt_frames: int
    skipped_sets: int  # before this one


class Record(NamedTuple):
    """One track in one frame. If it had no point there, its places and its users are None."""

    identity: int
    count: int  # pyright: ignore[reportIncompatibleMethodOverride]
    centre: tuple[float, ...] | None  # in the data's units
    bounds: tuple[tuple[float, ...], tuple[float, ...]] | None  # lows and highs; across a wrap, low > high
    first_user: int | None  # the TUSER of its first point
    last_user: int | None
    new: bool  # no earlier set had it
    gone: bool  # no later set will


@dataclass(frozen=True, eq=False, repr=False)
class FrameRecords(Sequence[Record]):
    """A `Record` for each track. The fields are arrays with a row for each; two sets are equal if all those are."""

    identities: NDArray[np.int64]
    new: NDArray[np.bool_]
    gone: NDArray[np.bool_]
    first_users: NDArray[np.uint64]
    last_users: NDArray[np.uint64]
    in_words: Records  # counts, centres and bounds
    quantiser: Quantiser | None  # gives the data's units

    @classmethod
    def none(cls) -> FrameRecords:
        flags, users = np.zeros(0, np.bool_), np.zeros(0, np.uint64)
        return cls(np.zeros(0, np.int64), flags, flags, users, users, Records.none(0), None)

    @cached_property
    def extents(self) -> Extents:
        """All centres and bounds, in the data's units."""
        if self.quantiser is None or not self:
            return Extents(np.zeros((0, 0)), np.zeros((0, 2, 0)))
        return self.in_words.in_units(self.quantiser)

    @cached_property
    def _records(self) -> list[Record]:
        records = []
        for row, count in enumerate(self.in_words.counts.tolist()):
            centre, (lows, highs) = (places[row].tolist() for places in self.extents)
            found = tuple(centre), (tuple(lows), tuple(highs)), int(self.first_users[row]), int(self.last_users[row])
            identity, flags = int(self.identities[row]), (bool(self.new[row]), bool(self.gone[row]))
            records.append(Record._make([identity, count, *(found if count else [None] * len(found)), *flags]))
        return records

    def __len__(self) -> int:
        return len(self.identities)

    def __getitem__(self, index: Any) -> Any:
        return self._records[index]

    def __repr__(self) -> str:
        return repr(self._records)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FrameRecords) or len(self) != len(other):
            return False
        return not self or np.array_equal(self._rows(_MOST_USER_WORDS), other._rows(_MOST_USER_WORDS))

    def packet(self, header: Header, features: int, user_bits: int) -> bytes:
        """As a core of so many `features` and `user_bits` sends them."""
        has_fit, words = header.fit_frame is not None, user_words(user_bits)
        fields = header._asdict() | {"fit_frame": header.fit_frame or 0, "flags": header.learnt | has_fit << 1}
        fields |= {"features": features, "user_words": words, "records": len(self)}
        return np.append(_spelt(HEADER_WORDS, fields), self._rows(words)).astype(_WORD).tobytes()

    def _rows(self, user_words: int) -> NDArray[np.uint16]:
        """[record, word]"""
        found = self.in_words
        fields = {"identity": self.identities, "flags": self.new + 2 * self.gone, "count": found.counts}
        heads = _spelt(head_words(user_words), fields | {"first_user": self.first_users, "last_user": self.last_users})
        places = np.stack([found.centres, found.lows, found.highs], axis=2).astype(_WORD)
        return np.hstack([heads, places.reshape(len(self), TRIPLE * found.centres.shape[1])])


def frame_records(
    identities: NDArray[np.int64],
    words: NDArray[np.int64],
    users: NDArray[np.uint64],
    present: Sequence[int],
    new: Collection[int],
    gone: Collection[int],
    quantiser: Quantiser | None,
    periods: ArrayLike = 0,
) -> FrameRecords:
    """A record for each `present` identity, in that order, from each point's identity (or −1), words and TUSER.

    `periods` are in words, with 0 for an axis that does not wrap. A word that equals its period counts as 0.
    """
    tracks = np.array(present, np.int64)
    row_of = np.full(max(tracks.max(initial=0), identities.max(initial=0)) + 2, -1)  # its last entry serves −1
    row_of[tracks] = np.arange(len(tracks))
    rows = row_of[identities]
    words = np.where(words == periods, 0, words) if np.any(periods) else words
    in_words = records_of(rows, words, len(tracks), periods=periods)

    def users_at(end: np.ufunc, beyond: int) -> NDArray[np.uint64]:
        """Of each track's first or last point; 0 for a track that has none."""
        places = np.full(len(tracks) + 1, beyond)
        end.at(places, rows, np.arange(len(rows)))
        return np.append(users, np.uint64(0))[places[:-1]]

    flags = np.isin(tracks, list(new)), np.isin(tracks, list(gone))
    return FrameRecords(tracks, *flags, users_at(np.minimum, len(rows)), users_at(np.maximum, -1), in_words, quantiser)


def parse_set(packet: bytes, quantiser: Quantiser) -> tuple[Header, FrameRecords]:
    """A frame's header and records, from the bytes up to TLAST. `quantiser` is the scaling of the stream's points."""
    header_bytes = set_bytes(0, 0, 0)
    if len(packet) < header_bytes:
        raise InputError(f"a set of records has a header of {header_bytes} bytes, but this has {len(packet)}")
    told = _read(HEADER_WORDS, np.frombuffer(packet[:header_bytes], _WORD)[None])
    frame, fit_frame, unlearnt, skipped, fit, flags, features, words, count = (int(each[0]) for each in told.values())
    if features != len(quantiser.low) or words > _MOST_USER_WORDS:
        raise InputError(f"this is no set of records of {len(quantiser.low)} features")
    if len(packet) != (size := set_bytes(count, features, words)):
        raise InputError(f"{count} records of {features} features take {size} bytes, but the packet has {len(packet)}")

    head = head_words(words)
    rows = np.frombuffer(packet[header_bytes:], _WORD).reshape(count, sum(head.values()) + TRIPLE * features)
    identities, changes, counts, firsts, lasts = _read(head, rows).values()
    places = rows[:, -TRIPLE * features :].astype(np.int64).reshape(count, features, TRIPLE).transpose(2, 0, 1)
    in_words, new, gone = Records(counts.astype(np.int64), *places), changes & 1 != 0, changes & 2 != 0
    return (
        Header(frame, fit, fit_frame if flags & 2 else None, bool(flags & 1), unlearnt, skipped),
        FrameRecords(identities.astype(np.int64), new, gone, firsts, lasts, in_words, quantiser),
    )


def _spelt(layout: dict[str, int], fields: dict[str, Any]) -> NDArray[np.uint16]:
    """[row, word], from a number or an array of them for each field. Higher bits are dropped."""
    return np.hstack(
        [np.array(fields[name], "<u8").reshape(-1, 1).view(_WORD)[:, :words] for name, words in layout.items()]
    )


def _read(layout: dict[str, int], rows: NDArray[np.uint16]) -> dict[str, NDArray[np.uint64]]:
    """The reverse of `_spelt`."""
    fields, start = {}, 0
    for name, words in layout.items():
        shifts = _WORD_BITS * np.arange(words, dtype=np.uint64)
        fields[name] = (rows[:, start : start + words].astype(np.uint64) << shifts).sum(axis=1, dtype=np.uint64)
        start += words
    return fields
