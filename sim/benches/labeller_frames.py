"""The beats that carry points into a labeller alone, and the beats that must then come out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...reference.labeller_capacity import LabellerCapacity
from ...rtl.driver import pack_frame


class Beat(NamedTuple):
    data: int  # the bytes that TKEEP marks, as a little-endian number
    size: int  # how many they are
    last: bool
    user: int
    channel: int


def beats_of(frame: bytes, beat_bytes: int, users: list[int], channel: int) -> list[Beat]:
    pieces = [frame[first : first + beat_bytes] for first in range(0, len(frame), beat_bytes)]
    return [
        Beat(int.from_bytes(piece, "little"), len(piece), place == len(pieces) - 1, user, channel)
        for place, (piece, user) in enumerate(zip(pieces, users, strict=True))
    ]


class Frame:
    """Points of one channel. Each of their `beats` has a random TUSER."""

    def __init__(
        self, words: NDArray[np.uint16], capacity: LabellerCapacity, rng: np.random.Generator, channel: int = 0
    ) -> None:
        self.words, self.channel, self._lanes = words, channel, capacity.point_lanes
        bus_words = capacity.bus_words
        data = pack_frame(words, bus_words if capacity.aligned and self._lanes == 1 else 1)
        users = rng.integers(0, 2**capacity.user_bits, -(-len(data) // (2 * bus_words)), np.uint64)
        self.beats = beats_of(data, 2 * bus_words, users.tolist(), channel)
        # For each beat of labels, the beats that hold the first and the last word of its points.
        stride = len(data) // (2 * len(words))
        starts = np.arange(0, len(words), self._lanes) * stride
        self.first_beats, self.last_beats = starts // bus_words, (starts + capacity.features - 1) // bus_words

    def reply(self, labels: NDArray[np.int64]) -> list[Beat]:
        users = [self.beats[beat].user for beat in self.first_beats]
        return beats_of(labels.astype("<i2").tobytes(), 2 * self._lanes, users, self.channel)
