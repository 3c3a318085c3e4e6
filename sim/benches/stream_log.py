"""What went into a stream core and what came out, and whether the model agrees. Nothing here needs a simulator."""

import warnings
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from ...reference import Tracker
from ...reference.frame_records import Header
from ...reference.tables import UNLABELLED
from ...rtl.stream.framing import pack_points, packet_rows, torn_size
from ...rtl.stream.shapes import TID
from .labeller_frames import Beat, beats_of

_WORD_BYTES = 2
_FRAME_NUMBER_BYTES = 4  # with which a set of records begins


@dataclass
class SentFrame:
    points: NDArray[Any]
    users: NDArray[np.uint64]
    torn: bool
    beats: list[Beat]
    answers: list[tuple[slice, bool]]  # for each beat of labels, its points and whether it has TLAST
    least_fits: int = 0  # that were known to be finished before it began
    labels: list[Beat] = field(default_factory=list)  # as they come

    @classmethod
    def of(
        cls, tracker: Tracker, points: NDArray[Any], packets: int, torn: bool, rng: np.random.Generator
    ) -> SentFrame:
        """With a random TUSER for each point. A frame with no point is a beat with no word, and gets one label."""
        capacity = tracker.core_capacity()
        users = rng.integers(0, 2**capacity.user_bits, max(1, len(points)), np.uint64)
        if not len(points):
            return cls(points, users, False, [Beat(0, 0, True, int(users[0]), 0)], [(slice(0, 1), True)])
        words, lanes, beats, answers = tracker.example.quantiser_.frame(points), capacity.point_lanes, [], []
        beats_per_point = -(-capacity.features // capacity.bus_words)
        for rows in packet_rows(len(points), packets, capacity):
            data, own = pack_points(words[rows], capacity), users[rows][::lanes].repeat(beats_per_point)
            beats += beats_of(data, _WORD_BYTES * capacity.bus_words, own.tolist(), 0)
            firsts = range(rows.start, rows.stop, lanes)
            answers += [(slice(first, min(first + lanes, rows.stop)), first == firsts[-1]) for first in firsts]
        if torn:
            beats[-1] = beats[-1]._replace(size=torn_size(beats[-1].size, capacity))
        return cls(points, users, torn, beats, answers)

    @property
    def is_labelled(self) -> bool:
        return len(self.labels) == len(self.answers)

    @property
    def tid(self) -> Any:
        return TID.from_bits(self.labels[0].channel)

    def check(self, name: str, identities: NDArray[np.int64], tid: int) -> None:
        """Those of its labels that have come."""
        words = np.append(identities, UNLABELLED).astype("<i2")
        for got, (rows, last) in zip(self.labels, self.answers, strict=False):
            data = words[rows].tobytes()
            wanted = Beat(int.from_bytes(data, "little"), len(data), last, int(self.users[rows.start]), tid)
            assert got == wanted, f"label {rows.start} of {name} is {got}, but the model gives {wanted}"

    def check_uncounted(self) -> None:
        self.check("a frame outside a stream", np.full(len(self.points), UNLABELLED), tid=0)


def check_stream(tracker: Tracker, frames: list[SentFrame], packets: list[bytes]) -> dict[str, int]:
    """Hold a stream, from its start, to the model by the schedule in its labels. Returns the model's counters.

    A reset may have cut it short. A frame whose set of records is not among the `packets` counts as skipped.
    """
    model, capacity, sets = tracker.pinned(), tracker.core_capacity(), deque(packets)
    skipped, fit_frame = 0, None
    for number, frame in enumerate(frame for frame in frames if frame.labels):
        reports = bool(sets) and int.from_bytes(sets[0][:_FRAME_NUMBER_BYTES], "little") == number
        swaps, learns = frame.tid.fit != model.fits % 2 ** TID["fit"].width, bool(frame.tid.learnt)
        assert learns or not tracker.settings.lockstep, f"frame {number} was not learnt from, in lockstep"
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            users = frame.users[: len(frame.points)]
            result = model.follow(frame.points, users, swaps=swaps, learns=learns, reports=reports, torn=frame.torn)
        assert model.fits >= frame.least_fits, f"frame {number} did not get the fit that was ready for it"
        tid = TID.const({"learnt": learns, "fit": model.fits % 2 ** TID["fit"].width})
        frame.check(f"frame {number}", result.labels, tid.as_bits())
        if result.clusters is not None:
            header = Header(number, result.fit, result.fit_frame, learns, model.unlearnt_frames, skipped)
            wanted = result.clusters.packet(header, capacity.features, capacity.user_bits)
            assert (got := sets.popleft()) == wanted, (
                f"frame {number}'s records are {got.hex(' ', 2)}, but the model gives {wanted.hex(' ', 2)}"
            )
        skipped, fit_frame = skipped + (not reports), result.fit_frame
    assert not sets, "a set of records came for no frame, or out of order"
    counters = {
        name: getattr(model, name) for name in ("frames", "fits", "unlearnt_frames", "failed_fits", "untracked")
    }
    return counters | {"fit_frame": fit_frame or 0, "skipped_sets": skipped, "status": model.status}
