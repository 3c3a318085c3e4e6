"""What a report needs of a stream, in a size that does not grow with it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...reference import FrameResult
from ...reference.frame_records import Record

SPANS = 256  # each is one frame at first. When they run out, they are joined in pairs
SHOWN_LIVES = 32
SHOWN_COLUMNS = 8


@dataclass(eq=False)
class Life:
    """One identity, from its first record to its last. Identities wrap, so a number can have several lives."""

    identity: int
    first_frame: int
    centres: NDArray[np.float64]  # [span, column]: the latest in each span; NaN if it had no point there
    counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros(SPANS, np.int64))  # of its points, by span
    last_frame: int = 0
    latest: Record | None = None  # that had a point
    gone: bool = False

    @property
    def points(self) -> int:
        return int(self.counts.sum())


class History:
    """Of the lives that have ended, only those with the most points are kept."""

    def __init__(self, features: int) -> None:
        self.columns = min(features, SHOWN_COLUMNS)
        self.frames = self.identities = 0
        self.span_frames = 1
        self.points, self.unlabelled, self.heard = np.zeros((3, SPANS), np.int64)  # sums over each span's frames
        self._living: dict[int, Life] = {}
        self._ended: list[Life] = []

    def add(self, result: FrameResult) -> None:
        if self.frames == SPANS * self.span_frames:
            self._join_spans()
        span = self.frames // self.span_frames
        self.points[span] += len(result.labels)
        self.unlabelled[span] += np.count_nonzero(result.labels < 0)
        for record in result.clusters or ():
            if record.identity not in self._living:
                self._living[record.identity] = Life(
                    record.identity, self.frames, np.full((SPANS, self.columns), np.nan)
                )
                self.identities += 1
            life = self._living[record.identity]
            life.last_frame, life.gone = self.frames, record.gone
            if record.centre:
                life.latest, life.centres[span] = record, record.centre[: self.columns]
                life.counts[span] += record.count
                self.heard[span] += 1
            if record.gone:
                self._ended.append(self._living.pop(record.identity))
        if len(self._ended) > 2 * SHOWN_LIVES:
            self._ended = _largest(self._ended)
        self.frames += 1

    @property
    def lives(self) -> list[Life]:
        """Those with the most points, in the order of their births."""
        return sorted(
            _largest([*self._ended, *self._living.values()]), key=lambda life: (life.first_frame, life.identity)
        )

    @property
    def edges(self) -> NDArray[np.int64]:
        """The first frame of each span that is in use, and then the number of frames."""
        return np.append(np.arange(0, self.frames, self.span_frames), self.frames)

    def _join_spans(self) -> None:
        lives, half = [*self._ended, *self._living.values()], SPANS // 2
        for sums in (self.points, self.unlabelled, self.heard, *(life.counts for life in lives)):
            sums[:half], sums[half:] = sums[::2] + sums[1::2], 0
        for centres in (life.centres for life in lives):
            centres[:half], centres[half:] = np.where(np.isnan(centres[1::2]), centres[::2], centres[1::2]), np.nan
        self.span_frames *= 2


def _largest(lives: list[Life]) -> list[Life]:
    return sorted(lives, key=lambda life: -life.points)[:SHOWN_LIVES]
