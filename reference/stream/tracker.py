"""The model of a stream core."""

import warnings
from collections.abc import Iterable
from copy import copy
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning

from ..clusterer import Clusterer
from ..dither import DITHERED_FEATURES
from ..errors import InputError
from ..fit import Fit
from ..frame_records import FrameRecords, frame_records
from ..inputs import checked_rows
from ..max_distance import AUTO
from ..ranges import checked_range
from ..status import Status
from ..tables import UNLABELLED, Table
from .cores import LEARNERS, StreamNeeds, admit_stream, largest, usual_user_bits, with_lanes
from .identities import Roster, Tracks
from .settings import StreamSettings
from .thinning import learnt_rows

FEWEST_POINTS = 2  # of a frame that can give a fit


@dataclass(frozen=True, eq=False)
class FrameResult:
    """What a stream gives for one frame."""

    labels: NDArray[np.int64]  # each point's identity, or −1
    clusters: FrameRecords | None  # a record for each identity; None if the core had to skip them
    frame: int  # its number, from 0
    fit: int  # the number of the fit that labelled it, from 1; 0 before the first
    fit_frame: int | None  # the frame from which that fit came
    learnt: bool  # whether the learner took this frame

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, FrameResult)
            and np.array_equal(self.labels, other.labels)
            and vars(self) | {"labels": None} == vars(other) | {"labels": None}
        )


@dataclass(frozen=True)
class _Bank:
    """All that labels a frame."""

    table: Table
    roster: Roster
    frame: int  # from which it came


class Tracker:
    """Labels each frame of a stream by the fit before it, with numbers that clusters keep from fit to fit.

    The model gives the algorithm and its parameters, and is left as it is. Its `max_distance` is "auto" unless it
    has another. The keywords are those of `StreamSettings`, which docs/streams.md lists.

    A core's settings cannot follow its data. So the first frame fixes whatever the model leaves to the data, such as
    a lattice's shape; or, if the core is made before any frame has come, that does.

    Attributes
    ----------
    frames, fits, unlearnt_frames, failed_fits, untracked
        Counts so far, as a core's registers have them. The last is of clusters that found no free track.
    status
        How the latest fit ended.

    Examples
    --------
    >>> from inkcell.reference import SCA
    >>> tracker = Tracker(SCA(cell_size=1, min_points=2, input_range=(0, 100)))
    >>> tracker.update([[10], [10], [50], [50]]).labels
    array([-1, -1, -1, -1])
    >>> tracker.update([[51], [51], [11], [11], [80], [80]]).labels
    array([ 1,  1,  0,  0, -1, -1])
    >>> [(cluster.identity, cluster.count, cluster.new) for cluster in tracker.update([[80], [52]]).clusters]
    [(0, 0, False), (1, 1, False), (2, 1, True)]
    """

    def __init__(self, model: Clusterer, **settings: Any) -> None:
        if not isinstance(model, Clusterer):
            raise InputError(f"a tracker takes an SCA or a HiDUALM, not {model!r}")
        LEARNERS[model.learner].admit(model)
        self.settings = StreamSettings(**settings)
        distance = AUTO if model.max_distance is None else model.max_distance
        self.model = model.with_parameters(max_distance=distance, random_state=model.repeatable_seed)
        if not self.model.checked_settings().fixed:
            raise InputError("a stream runs arithmetic='fixed', since its records and its identities are in words")
        if self.settings.memory and not self._needs.fades:
            raise InputError("memory fades SCA's counts, and HiDUALM has none")
        if model.input_range is None and self._needs.needs_range:
            raise InputError("a stream needs an input_range that holds all its clusters, those yet to come too")
        self._range_is_open = model.input_range is None
        self._first: Any = None  # the model, fitted to the frame that fixed its parameters

        self._tracks = Tracks(self.settings.tracks, self.settings.silent_tracks, self.settings.patience, self.doubts)
        self._live: _Bank | None = None
        self._spare: _Bank | None = None
        self._remembered: Any = None  # the latest fitted model, if the next is to start from its counts
        self._latest: Any = None  # the latest fitted model, in any case
        self._reported_fit = 0
        self.frames = self.fits = self.unlearnt_frames = self.failed_fits = 0
        self.status = Status.NOT_FITTED

    @property
    def _needs(self) -> StreamNeeds:
        return LEARNERS[self.model.learner]

    @property
    def doubts(self) -> int:
        """The setting, or else the algorithm's own."""
        return self._needs.doubts if self.settings.doubts is None else self.settings.doubts

    @property
    def user_bits(self) -> int:
        """The width of TUSER."""
        capacity = self.model.capacity
        return capacity.user_bits if capacity else usual_user_bits(self.settings.thinning)

    @property
    def untracked(self) -> int:
        return self._tracks.untracked

    def update(self, frame: ArrayLike, users: ArrayLike | None = None) -> FrameResult:
        """Label a frame by the newest fit, and then learn from it. `users` is each point's TUSER, such as its time.

        A frame that is refused changes nothing.
        """
        return self.follow(frame, users, swaps=self._spare is not None, learns=True)

    def follow(
        self,
        frame: ArrayLike,
        users: ArrayLike | None = None,
        *,
        swaps: bool,
        learns: bool,
        reports: bool = True,
        torn: bool = False,
    ) -> FrameResult:
        """As `update`, by the schedule of a core that runs free.

        At this frame's start, the core `swaps` in a finished fit or not, and its learner takes the frame or not.
        Without `reports`, its records were skipped. The last point of a `torn` frame was incomplete.
        """
        if (swaps and not self._spare) or (learns and self._spare and not swaps):
            raise InputError("no core has this schedule: a finished fit is swapped in once, before the next is learnt")
        data = self.checked_rows(frame)
        users = self.checked_users(users, len(data))
        if swaps:
            self._live, self._spare, self.fits = self._spare, None, self.fits + 1
        words, identities = self._label(data)
        if torn:
            identities[-1:] = UNLABELLED

        live, clusters = self._live, self._records(identities, words, users) if reports else None
        result = FrameResult(identities, clusters, self.frames, self.fits, live and live.frame, learns)
        if learns:
            rows = learnt_rows(len(data), self.settings.thinning)
            self._tracks.hear(identities[rows], words[rows])
            self._learn(data[rows], self._fault_of(len(data), torn))
        self.frames, self.unlearnt_frames = self.frames + 1, self.unlearnt_frames + (not learns)
        return result

    def checked_rows(self, frame: Any) -> NDArray[Any]:
        """The frame's readings, or an `InputError`. The first frame that has any fixes the model's parameters."""
        if np.shape(frame)[:1] == (0,):
            return np.empty((0, self._first.n_features_in_ if self._first else 0))
        if not self._first:
            self._settle(frame)
        data = self._reader.checked_rows(frame)
        if self._range_is_open and (outside := self._first.count_outside(data)) >= self._first.min_points:
            raise InputError(
                f"{outside:,} points of frame {self.frames} lie outside the range that the first frame set, and could "
                "never be learnt: start again with an input_range that holds all frames"
            )
        return data

    def checked_users(self, users: ArrayLike | None, points: int) -> NDArray[np.uint64]:
        """One for each point; 0 if none are given."""
        if users is None:
            return np.zeros(points, np.uint64)
        values, bits = np.asarray(users), self.user_bits
        whole = values.dtype.kind in "iub" and int(values.min(initial=0)) >= 0 and int(values.max(initial=0)) < 2**bits
        if values.shape != (points,) or not (whole or not points):
            raise InputError(f"users must be a whole number for each point, from 0 and within user_bits = {bits}")
        return values.astype(np.uint64)

    def _settle(self, frame: Any) -> None:
        """Fix all that the model leaves to its data."""
        data, given = checked_rows(frame), self.model.capacity
        first = self.model.with_parameters(capacity=given and replace(given, guard=True)).fit_quietly(frame)
        fixed = first.repeating_parameters() | self._needs.parameters(first)
        self.model = first.with_parameters(**fixed | {"capacity": given and self._job_core(first, given)})
        self._first = self.model.with_parameters().fit_quietly(data)
        names = getattr(first, "feature_names_in_", None)
        self._reader = Fit(self._first.quantiser_, None if names is None else tuple(names), self._first.table_)

    def _label(self, data: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The points' words, and their identities."""
        labels = np.full(len(data), UNLABELLED)
        if not len(data):
            return np.empty(data.shape, np.int64), labels
        quantiser = self._first.quantiser_
        points = quantiser.scale(data)
        words = points.astype(np.int64)
        if not self._live:
            return words, labels
        self._live.table.label(points, quantiser.bits, labels)
        return words, self._live.roster.identities(labels, words, quantiser.full_scale)

    def _records(self, identities: NDArray[np.int64], words: NDArray[np.int64], users: Any) -> FrameRecords:
        """What is new or gone is told once, in the first records of each fit."""
        is_news, self._reported_fit = self._reported_fit != self.fits, self.fits
        roster = self._live.roster if self._live else Roster.empty()
        new, gone = (roster.new, roster.gone) if is_news else (frozenset(), frozenset())
        present = [identity for identity in roster.present if is_news or identity not in roster.gone]
        if not present:
            return FrameRecords.none()
        return frame_records(identities, words, users, present, new, gone, self._first.quantiser_, self.periods)

    def _learn(self, data: NDArray[Any], fault: Status) -> None:
        model, self._remembered, self.status = self._remembered, None, fault
        if self.status == Status.OK:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                memory, turn = self.settings.memory_word, self.frames - self.unlearnt_frames
                model = model.fit_fading(data, memory, turn) if model else copy(self.model).fit(data)
            self.status, self._latest = model.status_, model
            if not self.status.fitted:
                warnings.warn(f"a fit failed, and the last one stays: {self.status.meaning}", ConvergenceWarning, 4)
            elif self.settings.memory_word:
                self._remembered = model
        roster = None
        if self.status.fitted and len(data) >= FEWEST_POINTS:
            roster = self._tracks.follow(model.table_, model.records_, self.periods, model.settings_.input_bits)
        if roster:
            self._spare = _Bank(model.table_, roster, self.frames)
        else:
            self.failed_fits += 1

    def _fault_of(self, points: int, torn: bool) -> Status:
        """What a learner finds wrong with a frame. One with no point is a beat with no word, and so is torn.

        It counts bundles, and takes a last one of the wrong size for torn.
        """
        wanted, lanes = self.settings.frame_points or 0, self.settings.thinning
        if 0 < -(-wanted // lanes) < -(-points // lanes):
            return Status.FRAME_LONG
        if torn or not points or (wanted and (points - wanted) % lanes):
            return Status.FRAME_TORN
        return Status.FRAME_SHORT if points < wanted else Status.OK

    @property
    def example(self) -> Any:
        """A model with the stream's parameters, fitted to its first frame or to a stand-in. It tells the scaling."""
        if not self._first:
            self._settle_without_data()
        return self._first

    @property
    def periods(self) -> NDArray[np.int64]:
        """Each axis's, in words; 0 if it does not wrap."""
        axes = getattr(self.example, "axes_", None)
        return axes.last_words * axes.wraps if axes else np.zeros(self.example.n_features_in_, np.int64)

    def _settle_without_data(self) -> None:
        model = self.model.with_parameters(capacity=self.model.capacity and replace(self.model.capacity, guard=True))
        model = model.with_parameters(capacity=model.core_without_data()).pinned()
        features = model.planned_features()
        if model.input_step is None:
            model.input_step = int(bool(model.samples) and features <= DITHERED_FEATURES)
        self.model, self._range_is_open = model.with_parameters(capacity=self.model.capacity), False
        self._settle(np.ceil([checked_range(model.input_range, features).low]))

    def core_capacity(self) -> Any:
        """The model's `capacity`, or else the default core for its first frame; with all that a stream needs."""
        job = self.model.capacity if self.example and self.model.capacity else self._default_core(self.example)
        admit_stream(job, self.example.n_features_in_, self.settings.thinning)
        return replace(job, tracks=self.settings.tracks, silent_tracks=self.settings.silent_tracks)

    def _default_core(self, fitted: Any) -> Any:
        return with_lanes(self._job_core(fitted, self._needs.default_core(fitted)), self.settings.thinning)

    def _job_core(self, fitted: Any, core: Any) -> Any:
        options = {"guard": True, "records": True} | ({"fades": True} if self.settings.memory_word else {})
        return replace(core, **options | self._needs.core_options(fitted, core))

    def pinned(self, frames: Iterable[ArrayLike] = ()) -> Self:
        """A new tracker with this one's parameters and a core, whose limits it predicts. This one is left as it is.

        Unless the model has a `capacity`, the core is the default one, grown until it holds the fits of all `frames`.
        """
        trial, cores = self._anew(self.model), []
        for frame in frames:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                trial.update(frame)
            if trial.model.capacity and not trial._range_is_open:
                break
            if trial.status.fitted and not trial.model.capacity:
                cores.append(trial._default_core(trial._latest))
        core = largest([replace(trial.core_capacity(), tracks=0, silent_tracks=0), *cores])
        trial.model.capacity = core
        return trial._anew(trial.model)

    def _anew(self, model: Clusterer) -> Self:
        """A tracker that has seen no frame, but whose parameters are as fixed as this one's."""
        tracker = type(self)(model, **asdict(self.settings))
        tracker._range_is_open = self._range_is_open
        if self._first:
            tracker._first, tracker._reader = self._first, self._reader
        return tracker
