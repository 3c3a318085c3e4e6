"""From a command line to a tracker and its frames. A core's scaling and sizes are fixed before its stream begins."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reference import InputError, Tracker
from ...reference.clusterer import Clusterer
from ...reference.config import Config
from ...reference.dither import find_steps
from ...reference.max_distance import AUTO, with_headroom
from ...reference.quantiser import Quantiser
from ...reference.ranges import found_range
from ...reference.stream.cores import LEARNERS
from ...reference.stream.settings import StreamSettings
from ..console import Step, note
from ..options import FrameOptions, StreamOptions
from ..reading.frames import Frame, read_frames
from ..reading.source import STANDARD_INPUT
from ..request import Request

Points = NDArray[np.float64]


class Stream:
    """Whatever is wrong with the command line is refused here, before any data is read."""

    def __init__(
        self, request: Request, config: Config, source: str, framing: FrameOptions, options: StreamOptions
    ) -> None:
        self._model, self._settings = config.model, (config.stream or {}) | options.settings
        if self._model.learner not in LEARNERS:
            raise InputError(f"a stream tracks clusters, and {self._model.algorithm} has none: use `fit` and `predict`")
        self._model.checked_settings()
        frame_points = StreamSettings(**self._settings).frame_points
        if framing.by is None and framing.rows is None:
            framing = replace(framing, rows=frame_points)
        if (framing.by is None) == (framing.rows is None):
            raise InputError("say what a frame is, with one of --frame-rows N and --frame-by COLUMN")
        self._can_repeat = source != STANDARD_INPUT and (Path(source).is_file() or not Path(source).exists())
        if self._model.input_range is None and LEARNERS[self._model.learner].needs_range and not self._can_repeat:
            raise InputError(
                "a pipe cannot be read twice, so give the range of its columns: --set input_range=LOW,HIGH"
            )
        # The tracker's own checks, which need some range to have been given.
        checked = Tracker(self._model.with_parameters(input_range=(0, 1)), **self._settings)
        self._asked_user_bits, self._user_bits = options.user_bits, options.user_bits or checked.user_bits
        self._arguments = source, request.reading, framing, self._user_bits, request.expected(config)

    def begin(self, step: Step, *, on_a_core: bool) -> tuple[Tracker, Frame, Iterator[Frame]]:
        """A tracker that has seen no frame, the first frame that has points, and all the frames.

        If it is to run `on_a_core`, the tracker has one, and predicts its limits.
        """
        frames, opening = read_frames(*self._arguments, note), []
        for frame in frames:
            opening.append(frame)
            if len(frame.data.points):
                break
        else:
            raise InputError("every row has a missing value; see --ignore")
        first, model = opening[-1].data.points, self._model
        if model.input_range is None and self._can_repeat:
            step("range", None)
            model = model.with_parameters(input_range=_range_for(model, first, self._sound_frames()))
        tracker = Tracker(model, **self._settings)
        tracker.checked_rows(first)
        if on_a_core or self._asked_user_bits:
            surveys = self._can_repeat and not model.capacity
            step("sizing" if surveys else "model", None)
            tracker = tracker.pinned(self._sound_frames() if surveys else [first])
            tracker.model.capacity = replace(tracker.model.capacity, user_bits=self._user_bits)
        return tracker, opening[-1], chain(opening, frames)

    def _sound_frames(self) -> Iterator[Points]:
        """A pass of its own, as far as any fault. The stream will stop there too, and name it."""
        with suppress(InputError):
            yield from (frame.data.points for frame in read_frames(*self._arguments) if len(frame.data.points))


def _range_for(model: Clusterer, first: Points, frames: Iterable[Points]) -> Any:
    """An `input_range` that holds every frame, with the room that a fit gives to the range of one."""
    if not LEARNERS[model.learner].needs_range:  # empty space costs nothing, so strays need no fence
        low, high, _ = _union(frames, lambda points: (points.min(axis=0), points.max(axis=0)))
        return model.with_parameters().fit_quietly([low, high]).repeating_parameters()["input_range"]
    low, high, rows = _union(frames, found_range)
    room = find_steps(first, high - low) / 2  # for the dither of the outermost levels
    distance = model.checked_settings().max_distance or AUTO
    roomy = with_headroom(Quantiser(low - room, high + room, None), distance, rows)
    return roomy.low, roomy.high


def _union(frames: Iterable[Points], range_of: Callable[[Points], Any]) -> tuple[Points, Points, int]:
    """The lowest low, the highest high, and the number of rows."""
    low, high, rows = np.array(np.inf), np.array(-np.inf), 0
    for points in frames:
        own = range_of(points)
        low, high, rows = np.minimum(low, own[0]), np.maximum(high, own[1]), rows + len(points)
    return low, high, rows
