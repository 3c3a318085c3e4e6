"""Runs a tracker's stream on a board, frame by frame."""

import warnings
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from ..reference import FrameResult, InputError, Tracker
from ..reference.frame_records import parse_set, set_bytes, user_words
from ..rtl.cores import kind_of, stream_values
from ..rtl.driver import CoreError, label_limit, unpack_labels
from ..rtl.stream.driver import StreamDriver
from ..rtl.stream.framing import packet_rows
from .link import SerialLink
from .protocol import tag_words


class BoardStream:
    """What `Board.stream` gives. `tracker` is the model that follows the board, with its core, tracks and thinning.

    The link takes each frame's records before it sends the next frame, so no set is skipped, and each set's header
    tells its frame's schedule.
    """

    def __init__(self, link: SerialLink, capacity: Any, tracker: Tracker, lockstep: bool) -> None:
        sizes = {"tracks": capacity.tracks, "silent_tracks": capacity.silent_tracks}
        model = tracker.model.with_parameters(capacity=replace(capacity, **dict.fromkeys(sizes, 0)))
        own = {"thinning": capacity.point_lanes, "lockstep": lockstep}
        self.tracker = Tracker(model, **asdict(tracker.settings) | sizes | own)
        self._link, self._capacity = link, capacity
        self._driver = StreamDriver(link, kind_of(capacity).register_table(capacity))
        self._clock_limit = 0  # known once the stream has begun

    def update(self, frame: ArrayLike, users: ArrayLike | None = None) -> FrameResult:
        """One frame, as the board labels and reports it. A result that is not the model's is an error."""
        tracker, capacity = self.tracker, self._capacity
        data = tracker.checked_rows(frame)
        packets = self._packets(data, tracker.checked_users(users, len(data)))
        if not self._clock_limit:
            self._begin()

        replies = [self._link.send(packet.tobytes(), 2 * len(packet), self._clock_limit) for packet in packets]
        labels = unpack_labels(b"".join(replies))
        most_bytes = set_bytes(capacity.tracks, capacity.features, user_words(capacity.user_bits))
        try:
            packet = self._link.receive_records(most_bytes, self._clock_limit)
            header, clusters = parse_set(packet, tracker.example.quantiser_)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                result = tracker.follow(frame, users, swaps=header.fit != tracker.fits % 2**16, learns=header.learnt)
        except InputError as error:
            raise CoreError(f"the board gave records that no core gives: {error}") from None
        schedule = (result.frame, result.fit % 2**16, result.fit_frame, result.learnt, tracker.unlearnt_frames, 0)
        if (header, labels.tolist(), clusters) != (schedule, result.labels.tolist() or [-1], result.clusters):
            raise CoreError(f"the board disagrees with the model in frame {result.frame}: was it reset meanwhile?")
        return result

    def counters(self) -> dict[str, int]:
        """The core's own, since the stream began."""
        return self._driver.counters()

    def _begin(self) -> None:
        """This waits for the first frame, which fixes whatever the model leaves to its data."""
        needed = asdict(self.tracker.core_capacity())
        for size, value in asdict(self._capacity).items():
            if needed[size] != value:
                raise InputError(f"this stream needs a core with {size} = {needed[size]}, but the board's has {value}")
        bounds = kind_of(self._capacity).cost.bounds(self.tracker.example.settings_, self._capacity)
        clock_limit = bounds.setup + bounds.fit + label_limit(bounds, self._capacity.features)
        self._driver.start(stream_values(self.tracker), clock_limit)
        self._clock_limit = clock_limit

    def _packets(self, data: NDArray[Any], users: NDArray[np.uint64]) -> list[NDArray[np.uint16]]:
        """A row for each point, with a tag before each of its beats. A frame with no point is a beat with no word."""
        capacity = self._capacity
        lane_words, tag = capacity.bus_words // capacity.point_lanes, tag_words(capacity)
        packets = packet_rows(len(data), self.tracker.settings.frame_packets, capacity)
        if not len(data):
            return [np.zeros((1, tag), "<u2")]
        words = self.tracker.example.quantiser_.frame(data)
        beats = np.pad(words, [(0, 0), (0, -words.shape[1] % lane_words)]).reshape(len(words), -1, lane_words)
        tags = users.astype("<u8").reshape(-1, 1, 1).view("<u2")[:, :, :tag].repeat(beats.shape[1], axis=1)
        tagged = np.concatenate([tags, beats], axis=2).astype("<u2").reshape(len(words), -1)
        return [tagged[rows] for rows in packets]
