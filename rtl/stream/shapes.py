"""The parts of a stream core, and the widths that follow from its capacity."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from amaranth.lib import data, stream, wiring

from ...reference.capacity import next_power_of_two
from ...reference.labeller_capacity import LabellerCapacity
from ...reference.stream.identities import IDENTITY_BITS
from ..block import notice
from ..ram import writes
from ..reporter import ReporterSizes
from ..unpacker import row_layout

if TYPE_CHECKING:  # that module imports this one
    from ..cores import LearnerKind

TID = data.StructLayout({"learnt": 1, "fit": 7})  # of each label: the schedule of its frame

# What the scheduler has decided for a point's frame. One that is not `counted` came while the stream was stopped.
TURN = data.StructLayout(dict.fromkeys(("counted", "learnt", "swapped", "has_fit", "bank", "first", "last"), 1))

# A cluster's or a box's identity, if it has one.
NAME = data.StructLayout({"identity": IDENTITY_BITS, "tracked": 1})


@dataclass(frozen=True, eq=False)
class Shapes:
    capacity: Any  # a learner's, with `tracks`
    learner: LearnerKind

    @cached_property
    def for_jobs(self) -> Any:
        """The capacity of a job core with the same ports."""
        return replace(self.capacity, tracks=0, silent_tracks=0)

    @cached_property
    def job_core(self) -> Any:
        """The capacity of the core inside. It takes scaled points one by one, and labels only witnesses, slowly."""
        slow = {"prototype_lanes": 1} if hasattr(self.capacity, "prototype_lanes") else {}
        plain = {"front_end": False, "user_bits": 0, "point_lanes": 1, "bus_words": next_power_of_two(self.features)}
        return replace(self.for_jobs, **plain, **slow)

    @cached_property
    def table(self) -> LabellerCapacity:
        """The capacity of the labeller."""
        return replace(self.learner.table(self.for_jobs), banks=2)

    @property
    def labeller_alone(self) -> LabellerCapacity:
        """A core that labels at the same rate."""
        return replace(self.table, bus_words=self.capacity.bus_words)

    @property
    def features(self) -> int:
        return self.capacity.features

    @property
    def wraps(self) -> bool:
        return getattr(self.capacity, "wraps", False)

    @property
    def words(self) -> data.ArrayLayout:
        return data.ArrayLayout(self.capacity.input_bits, self.features)

    @property
    def witnesses(self) -> stream.Signature:
        return stream.Signature(data.StructLayout({"words": self.words, "last": 1}))

    @property
    def slot_bits(self) -> int:
        return (self.capacity.tracks - 1).bit_length()

    @property
    def span(self) -> data.StructLayout:
        """One axis of a box."""
        return data.StructLayout({"low": self.capacity.input_bits, "high": self.capacity.input_bits, "crosses": 1})

    @property
    def box(self) -> wiring.Signature:
        numbers = range(self.capacity.silent_tracks)
        return notice(number=numbers, axis=range(self.features), span=self.span, name=NAME)

    @property
    def names(self) -> wiring.Signature:
        return writes(2 ** (self.table.label_bits + 1), NAME)

    def row(self, channel_bits: int) -> data.StructLayout:
        capacity = self.capacity
        return row_layout(self.features, capacity.input_bits, capacity.user_bits, capacity.point_lanes, channel_bits)

    @property
    def reporter(self) -> ReporterSizes:
        capacity = self.capacity
        return ReporterSizes(
            tracks=capacity.tracks,
            features=self.features,
            input_bits=capacity.input_bits,
            user_bits=capacity.user_bits,
            wraps=self.wraps,
            point_lanes=capacity.point_lanes,
        )
