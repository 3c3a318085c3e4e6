"""The beats of an AXI4-Stream as arrays, which the compiled simulator reads and fills."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Beats(NamedTuple):
    """One row or element for each beat. The last three arrays cost memory, so they are optional."""

    data: NDArray[np.uint8]  # TDATA, lowest byte first
    sizes: NDArray[np.uint8]  # the bytes that TKEEP marks, from the lowest up
    lasts: NDArray[np.bool_]  # TLAST
    users: NDArray[np.uint64] | None = None  # TUSER
    channels: NDArray[np.uint64] | None = None  # TID
    clocks: NDArray[np.uint64] | None = None  # when it moved; the simulator fills this in, on either stream

    @staticmethod
    def empty(count: int, beat_bytes: int) -> Beats:
        return Beats(np.zeros((count, beat_bytes), np.uint8), np.zeros(count, np.uint8), np.zeros(count, np.bool_))

    @staticmethod
    def of_frames(frames: Iterable[bytes], beat_bytes: int) -> Beats:
        """Frame after frame. Each one's beats are full, but for its last."""
        parts = []
        for frame in frames:
            beats = Beats.empty(max(1, -(-len(frame) // beat_bytes)), beat_bytes)
            beats.data.reshape(-1)[: len(frame)] = np.frombuffer(frame, np.uint8)
            beats.sizes[:] = beat_bytes
            beats.sizes[-1], beats.lasts[-1] = len(frame) - beats.data[:-1].size, True
            parts.append(beats)
        data, sizes, lasts, *_ = zip(*parts, strict=True)
        return Beats(np.concatenate(data), np.concatenate(sizes), np.concatenate(lasts))

    def with_sidebands(self) -> Beats:
        """These beats, with `users`, `channels` and `clocks` of zeros."""
        users, channels, clocks = np.zeros((3, len(self.data)), np.uint64)
        return self._replace(users=users, channels=channels, clocks=clocks)

    def first(self, count: int) -> Beats:
        return Beats._make(None if array is None else array[:count] for array in self)

    def kept_bytes(self) -> bytes:
        return self.data[np.arange(self.data.shape[1]) < self.sizes[:, None]].tobytes()
