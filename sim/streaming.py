"""Runs a tracker's stream on the RTL."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from ..reference import FrameResult, Tracker
from ..reference.frame_records import parse_set
from ..rtl.cores import kind_of, stream_values
from ..rtl.driver import CoreError, unpack_labels
from ..rtl.stream.driver import StreamDriver
from ..rtl.stream.framing import pack_points, packet_rows, torn_size
from ..rtl.stream.shapes import TID
from .beats import Beats
from .compiled import CompiledLink

_WORD_BYTES = 2
_STALLED_CLOCKS = 64  # that stalls may add, on average, to each clock of work
_LOOK_CLOCKS = 2**12  # between two looks at the count of skipped records


class Pauses(NamedTuple):
    """The chance, in each clock, that each stream's other end holds back."""

    points: float = 0
    labels: float = 0
    records: float = 0


_NO_PAUSES = Pauses()


class Frame(NamedTuple):
    points: Any
    users: Any = None
    torn: bool = False  # its last point lacks a byte


def _cut(items: NDArray[Any], lengths: list[int]) -> list[NDArray[Any]]:
    return np.split(items, np.cumsum(lengths)[:-1])


class StreamSimulation:
    """A tracker's core, from reset. The tracker itself is left as it is.

    The core is `tracker.core_capacity()`, so give a tracker that is `pinned` if it is to predict the core's limits.
    Its first use compiles it.
    """

    def __init__(self, tracker: Tracker, lockstep: bool = True) -> None:
        self.capacity, self._tracker = tracker.core_capacity(), tracker
        kind, self._link = kind_of(self.capacity), CompiledLink(self.capacity)
        self.bounds = kind.cost.bounds(tracker.example.settings_, self.capacity)
        self.driver = StreamDriver(self._link, kind.register_table(self.capacity))
        self._values = {**stream_values(tracker), "lockstep": int(lockstep)}
        self.clocks = 0  # of the latest frames, from the first beat in to the last label out
        self.input_clocks = 0  # likewise to the last beat in: as many as the beats, unless one had to wait
        self.restart()

    def restart(self) -> None:
        """End the stream, and begin another."""
        self.driver.start(self._values, self.bounds.fit)
        self._frames = self._fits = self._sets = 0
        self._fit_frame: int | None = None
        self._learnt_frame: int | None = None

    def update(self, frame: ArrayLike, users: ArrayLike | None = None) -> FrameResult:
        """One frame. In lockstep, this is what `Tracker.update` gives."""
        return self.send([Frame(frame, users)])[0]

    def learning_clocks(self, frame: ArrayLike) -> int:
        """Send one more frame, in lockstep, and count the clocks from its first point until its fit can label."""
        # The shortest torn frame waits for the learner, and gives it nothing to fit. The first outlasts any fit in
        # hand. Then we time two of them, without the frame between them and with it.
        probe = Frame(np.asarray(frame)[: self._tracker.settings.frame_packets * self.capacity.point_lanes], torn=True)
        self.send([probe])
        self.send([probe, probe])
        without = self.clocks
        self.send([probe, Frame(frame), probe])
        return self.clocks - without

    def send(self, frames: Sequence[Frame], pauses: Pauses = _NO_PAUSES, seed: int = 0) -> list[FrameResult]:
        """Frames back to back."""
        if not frames:
            return []
        parts = [self._beats_of(frame) for frame in frames]
        beats = Beats._make(np.concatenate(arrays) for arrays in zip(*(beats for beats, _ in parts), strict=True))
        lanes = self.capacity.point_lanes
        counts = [max(1, -(-points // lanes)) for _, points in parts]  # in beats; a frame with no point gets one −1
        self._link.pause_records(pauses.records)
        self._link.post(beats, Beats.empty(sum(counts), _WORD_BYTES * lanes).with_sidebands(), pauses[:2], seed)
        work = sum(counts) * self.bounds.label * _STALLED_CLOCKS + len(frames) * self.bounds.fit
        reply = self._link.collect(work)
        assert beats.clocks is not None and reply.clocks is not None and reply.channels is not None
        labels, points = unpack_labels(reply.kept_bytes()), [max(1, points) for _, points in parts]
        if (len(labels), len(reply.data)) != (sum(points), sum(counts)):
            raise CoreError(f"the core gave {len(labels)} labels in {len(reply.data)} beats for {sum(points)} points")
        self.clocks, self.input_clocks = (int(each[-1] - beats.clocks[0]) + 1 for each in (reply.clocks, beats.clocks))

        self._link.pause_records(0)
        sets = self._receive_sets(self._frames + len(frames))
        answers = zip(_cut(labels, points), _cut(reply.channels, counts), parts, strict=True)
        return [self._result(own[:points], tids, sets) for own, tids, (_, points) in answers]

    def _beats_of(self, frame: Frame) -> tuple[Beats, int]:
        """And the frame's number of points."""
        tracker, capacity = self._tracker, self.capacity
        data = tracker.checked_rows(frame.points)
        packets, users = (
            packet_rows(len(data), tracker.settings.frame_packets, capacity),
            tracker.checked_users(frame.users, len(data)),
        )
        words = tracker.example.quantiser_.frame(data) if len(data) else np.empty((0, 1), np.uint16)
        pieces = [pack_points(words[rows], capacity) for rows in packets]
        beats = Beats.of_frames(pieces, _WORD_BYTES * capacity.bus_words).with_sidebands()
        assert beats.users is not None
        if len(data) and capacity.user_bits:
            beats.users[:] = users.repeat(len(beats.data) // len(data))
        if frame.torn:
            beats.sizes[-1] = torn_size(int(beats.sizes[-1]), capacity)
        return beats, len(data)

    def _receive_sets(self, frames: int) -> dict[int, Any]:
        """By frame, the records that have come, once those of every frame so far have been sent or counted."""
        sets, waited, quantiser = {}, 0, self._tracker.example.quantiser_
        while self._sets + self.driver.read("skipped_sets") < frames:
            try:
                header, clusters = parse_set(self._link.receive_records(0, _LOOK_CLOCKS), quantiser)
            except CoreError:
                if (waited := waited + _LOOK_CLOCKS) > self.bounds.fit:
                    raise
                continue
            sets[header.frame], self._sets, waited = (header, clusters), self._sets + 1, 0
        return sets

    def _result(self, labels: NDArray[np.int64], tids: NDArray[np.uint64], sets: dict[int, Any]) -> FrameResult:
        """A frame's schedule is in its labels' TID, and again in the header of any records."""
        frame, tid = self._frames, TID.from_bits(int(tids[0]))
        if (tids != tids[0]).any():
            raise CoreError(f"the labels of frame {frame} have more than one TID")
        if tid.fit != self._fits % 2 ** TID["fit"].width:
            self._fits, self._fit_frame = self._fits + 1, self._learnt_frame
        self._frames, self._learnt_frame = frame + 1, frame if tid.learnt else self._learnt_frame
        header, clusters = sets.get(frame, (None, None))
        told = (self._fits % 2**16, self._fit_frame, tid.learnt)
        if header and (header.fit, header.fit_frame, header.learnt) != told:
            raise CoreError(f"frame {frame}'s TID gives the schedule {told}, but its records have {header}")
        return FrameResult(labels, clusters, frame, self._fits, self._fit_frame, bool(tid.learnt))


@dataclass(frozen=True)
class StreamRun(Sequence[FrameResult]):
    """What the RTL gave for each frame."""

    results: list[FrameResult]
    counters: dict[str, int]  # the core's registers, once it had been stopped
    clocks: int  # from the first beat in to the last label out
    input_clocks: int  # to the last beat in: as many as the beats, unless one had to wait
    tracker: Tracker  # as it was given, but from its start and with the core as its capacity
    frames: list[Frame]

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: Any) -> Any:
        return self.results[index]

    def predicted(self) -> Iterator[tuple[FrameResult, Tracker]]:
        """What the model gives for each frame, by the schedule that the core reported; and the model after it."""
        tracker = self.tracker.pinned()
        for frame, result in zip(self.frames, self.results, strict=True):
            schedule = {"swaps": result.fit > tracker.fits, "learns": result.learnt, "torn": frame.torn}
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                predicted = tracker.follow(frame.points, frame.users, reports=result.clusters is not None, **schedule)
            yield predicted, tracker

    def matches(self) -> bool:
        """Whether every label, every record and every counter is the model's."""
        tracker = self.tracker
        for result, (predicted, tracker) in zip(self.results, self.predicted(), strict=True):  # noqa: B007
            if result != predicted:
                return False
        counts = {name: getattr(tracker, name) for name in ("frames", "unlearnt_frames", "failed_fits", "untracked")}
        counts["skipped_sets"] = sum(result.clusters is None for result in self.results)
        return counts.items() <= self.counters.items()


def simulate_stream(
    tracker: Tracker,
    frames: Iterable[ArrayLike | Frame],
    *,
    lockstep: bool = True,
    pauses: tuple[float, float, float] = (0, 0, 0),
    seed: int = 0,
) -> StreamRun:
    """Send frames back to back to a tracker's core, from reset. The tracker itself is left as it is.

    In `lockstep`, the results are those of `Tracker.update`. Without, the core runs free, and `matches` holds them
    to the model by the schedule that it reports. A `Frame` also gives each point's TUSER. `pauses` are the chances
    that the source of points, the sink of labels and the sink of records hold back in a clock, by this `seed`.
    """
    given = [frame if isinstance(frame, Frame) else Frame(frame) for frame in frames]
    tracker = tracker.pinned(frame.points for frame in given)
    core = StreamSimulation(tracker, lockstep)
    results = core.send(given, Pauses(*pauses), seed)
    core.driver.stop(core.bounds.fit)
    return StreamRun(results, core.driver.counters(), core.clocks, core.input_clocks, tracker, given)
