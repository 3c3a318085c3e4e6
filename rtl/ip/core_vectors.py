"""What a core's testbench does on the buses, with what the model predicts of it."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from bitstring import Bits
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from ...reference import Fit, FrameResult, Status, Tracker
from ...reference.clusterer import Clusterer
from ...reference.frame_records import Header
from ...reference.learner import Learner
from ..axi import OKAY, WORD_BITS
from ..common_registers import Event
from ..core import Core
from ..cores import learner_of, shrunk
from ..cost import Bounds
from ..driver import alignment_of, label_limit, pack_frame
from ..labellers import cost as labeller_cost
from ..registers import REASON_SHIFT, Refusal, by_name
from ..stream.framing import packet_rows
from .example import example_frame, example_points, example_targets, telling_points
from .vectors import Channel, Vectors, ports_of

_POINTS = 18
_UNSEEN = 7
_CELLS = 48
_STEPS = 6
_LABELLER_FRAMES = (40, 8, 16)  # their points, which fill every beat of labels
_LESSONS = 3  # so that tracks are born, and then keep their clusters
_ACCESS_CLOCKS = 1000  # more than all the register accesses of a labeller's bench

_WRITE = Channel(("s_axi_wdata", "s_axi_awaddr", "s_axi_wstrb"), ("s_axi_awvalid", "s_axi_wvalid"), "s_axi_awready")
_WRITTEN = Channel(("s_axi_bresp",), ("s_axi_bvalid",), "s_axi_bready")
_READ = Channel(("s_axi_araddr",), ("s_axi_arvalid",), "s_axi_arready")
_VALUE = Channel(("s_axi_rdata", "s_axi_rresp", "irq"), ("s_axi_rvalid",), "s_axi_rready")
_RECORDS = Channel(
    ("m_axis_records_tdata", "m_axis_records_tkeep", "m_axis_records_tlast"),
    ("m_axis_records_tvalid",),
    "m_axis_records_tready",
)


class _Script:
    """Turns accesses and frames into `vectors`. Each input beat's TUSER is its number, and TID is 0."""

    def __init__(self, core: Core, clock_limit: int) -> None:
        self.vectors = Vectors(ports_of(core), clock_limit)
        self._capacity, self._registers = core.capacity, by_name(core.registers)
        self._fields = [name for name in ("tdata", "tkeep", "tlast", "tuser", "tid") if hasattr(core.s_axis, name)]
        self._points, self._labels = (
            Channel(tuple(f"{bus}_{field}" for field in self._fields), (f"{bus}_tvalid",), f"{bus}_tready")
            for bus in ("s_axis", "m_axis")
        )

    def write(self, name: str, value: int | list[int]) -> None:
        for address, word in self._registers[name].split(value):
            self.vectors.send(_WRITE, word, address, -1)
            self.vectors.expect(_WRITTEN, OKAY)

    def read(self, name: str, value: int, interrupt: bool = False) -> None:
        self.vectors.send(_READ, self._registers[name].address)
        self.vectors.expect(_VALUE, value, OKAY, interrupt)

    def try_the_bus(self) -> None:
        """Read a constant, and have a write to it refused."""
        identity = self._registers["identity"]
        self.read("identity", identity.reset)
        self.write("identity", 0)
        self.read("refusal", Refusal.NO_REGISTER << REASON_SHIFT | identity.address)

    def send(self, words: NDArray[np.uint16], labels: NDArray[np.int64] | None = None, waiting: bool = True) -> None:
        """Send a frame, and expect these labels for it. With `waiting`, only after every earlier result."""
        for number, beat in enumerate(_beats(self._packed(words), self._capacity.bus_words)):
            self.vectors.send(self._points, *self._values(beat, number), waiting=waiting)
        if labels is not None:
            self.expect_labels(words, labels)

    def users_of(self, words: NDArray[np.uint16]) -> list[int]:
        """The TUSER that `send` gives each point of a frame."""
        point_words, bus_words = len(self._packed(words[:1])) // 2, self._capacity.bus_words
        return [point * point_words // bus_words % 2**self._capacity.user_bits for point in range(len(words))]

    def expect_labels(self, words: NDArray[np.uint16], labels: NDArray[np.int64]) -> None:
        beats = _beats(labels.astype("<i2").tobytes(), self._capacity.point_lanes)
        for beat, user in zip(beats, self.users_of(words), strict=False):  # only beats of one label have a TUSER
            self.vectors.expect(self._labels, *self._values(beat, user))

    def expect_records(self, packet: bytes) -> None:
        for beat in _beats(packet, 1):
            self.vectors.expect(_RECORDS, *beat.values())

    def _packed(self, words: NDArray[np.uint16]) -> bytes:
        return pack_frame(words, alignment_of(self._registers, words.shape[1], bool(self._registers["aligned"].reset)))

    def _values(self, beat: dict[str, int], user: int) -> list[int]:
        return [(beat | {"tuser": user, "tid": 0})[field] for field in self._fields]


def _beats(frame: bytes, words: int) -> Iterator[dict[str, int]]:
    parts = list(Bits.from_bytes(frame).cut(WORD_BITS * words))
    for part in parts:
        yield {"tdata": part.ule, "tkeep": 2 ** (len(part) // 8) - 1, "tlast": part is parts[-1]}


def job_vectors(fitted: Learner, core: Core) -> Vectors:
    """Configure, fit, take any records, label those points and a few more, and read the results."""
    small = shrunk(fitted, _CELLS, _STEPS)
    points = example_points(small, _POINTS + _UNSEEN)
    targets = example_targets(small, points[:_POINTS])
    model = small.fit_quietly(points[:_POINTS], targets)
    job = learner_of(model).plan_job(model, core.capacity)
    script = _Script(core, job.fit_limit + (len(points) + 1) * job.label_limit)
    script.try_the_bus()
    if core.capacity.records:
        script.write("send_records", 1)
    for name, value in {**job.values, "interrupt_enable": Event.FITTED | Event.FAILED, "start": 1}.items():
        script.write(name, value)
    script.send(model.fit_words(points[:_POINTS], targets))
    if core.capacity.records:
        script.expect_records(model.records_.packet(model.status_))
    script.send(model.input_words(points), model.output_words(points))
    script.read("status", model.status_, interrupt=True)
    for name, count in model.readings_.items():
        script.read(name, count, interrupt=True)
    for cluster, size in enumerate(np.append(model.cluster_sizes_, 0)[:3] if isinstance(model, Clusterer) else ()):
        script.write("cluster", cluster)
        script.read("cluster_size", size, interrupt=True)
    return script.vectors


def labeller_vectors(fit: Fit, core: Core) -> Vectors:
    """Label frames from power-up, before any register is touched. Then try the bus."""
    points = telling_points(fit, sum(_LABELLER_FRAMES))
    script = _Script(
        core, (len(points) + 1) * label_limit(labeller_cost.bounds(core.capacity), fit.features) + _ACCESS_CLOCKS
    )
    for frame in np.split(points, np.cumsum(_LABELLER_FRAMES)[:-1]):
        script.send(fit.input_words(frame), fit.output_words(frame), waiting=False)
    script.try_the_bus()
    script.read("status", Status.OK)
    return script.vectors


class _FitPlaces(NamedTuple):
    """Among the expected results. The fit's first set follows its labels."""

    labels: int
    later_set: int


class StreamVectors(NamedTuple):
    vectors: Vectors
    label_beats: int  # of a frame
    lessons: int  # frames that the learner takes before the bench ends
    fit_places: list[_FitPlaces]  # by the fit's number, with 0 for none


def stream_vectors(pinned: Tracker, core: Core, bounds: Bounds) -> StreamVectors:
    """One frame, and each fit's results for it.

    Timing decides which frames a free-running core learns from, and a bench that touches no register cannot wait for
    its learner. But if all frames are the same, so are the fits under any schedule.
    """
    tracker, capacity = pinned.pinned(), core.capacity
    frame = example_frame(tracker)
    words, packets = (
        tracker.example.quantiser_.frame(frame),
        packet_rows(len(frame), tracker.settings.frame_packets, capacity),
    )
    frame_clocks = (len(frame) + len(packets)) * label_limit(bounds, capacity.features)
    script, places = _Script(core, bounds.setup + _LESSONS * (bounds.fit + 2 * frame_clocks)), list[_FitPlaces]()
    for rows in packets:
        script.send(words[rows], waiting=False)
    users = [user for rows in packets for user in script.users_of(words[rows])]

    def expect_set(result: FrameResult) -> None:
        assert result.clusters is not None
        header = Header(0, result.fit, 0 if result.fit else None, False, 0, 0)  # the bench adds the schedule
        script.expect_records(result.clusters.packet(header, capacity.features, capacity.user_bits))

    for lesson in range(_LESSONS):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            first = tracker.follow(frame, users, swaps=tracker.fits + tracker.failed_fits < lesson, learns=False)
            later = tracker.follow(frame, users, swaps=False, learns=True)
        if first.fit == len(places):
            start = len(script.vectors.expected)
            for rows in packets:
                script.expect_labels(words[rows], first.labels[rows])
            expect_set(first)
            places.append(_FitPlaces(start, len(script.vectors.expected)))
            expect_set(later)
    return StreamVectors(script.vectors, -(-len(frame) // capacity.point_lanes), _LESSONS, places)
