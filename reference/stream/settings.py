"""A stream's parameters, beside those of its model."""

from dataclasses import dataclass
from typing import Any

from ..capacity import MAX_FRAME_PACKETS, MAX_POINT_LANES, MAX_SILENT_TRACKS, MAX_TRACKS
from ..errors import InputError
from ..fading import MEMORY_BITS
from ..parameters import FLAG, declared, parameter, real, whole

MAX_PATIENCE = 255
MAX_DOUBTS = 15


@dataclass(frozen=True, kw_only=True)
class StreamSettings:
    """They check themselves."""

    patience: int = parameter(
        4, whole(0, MAX_PATIENCE), "the fits in a row that a cluster can miss, and keep its identity"
    )
    doubts: Any = parameter(
        None,
        whole(0, MAX_DOUBTS),
        "the fits in a row that are dropped if they merge two clusters. None is 2 for HiDUALM, and 0 for SCA",
        none_word="auto",
    )
    memory: float = parameter(
        0.0, real(0, 0.99), "the share of SCA's counts that is kept from frame to frame", on_a_core="with `fades`"
    )
    tracks: int = parameter(
        256, whole(2, MAX_TRACKS), "the most identities at once, a power of two", on_a_core="at generation"
    )
    silent_tracks: int = parameter(
        8, whole(0, MAX_SILENT_TRACKS), "the most silent clusters that still label points", on_a_core="at generation"
    )
    thinning: int = parameter(
        1,
        whole(1, MAX_POINT_LANES),
        "the learner takes one point in so many, a power of two; a core then labels that many in a clock",
        on_a_core="as `point_lanes`",
    )
    lockstep: bool = parameter(False, FLAG, "a core waits for its learner and its records, as `update` always does")
    frame_points: Any = parameter(
        None, whole(1, 2**32 - 1), "a frame of any other length is labelled, but gives no fit", none_word="any"
    )
    frame_packets: int = parameter(1, whole(1, MAX_FRAME_PACKETS), "the packets, each ended by TLAST, of one frame")

    def __post_init__(self) -> None:
        for name, entry in declared(self).items():
            value = getattr(self, name)
            is_none = isinstance(value, str) and value == entry.none_word
            object.__setattr__(self, name, entry.checked(name, None if is_none else value))
        for name in ("tracks", "thinning"):
            if getattr(self, name).bit_count() != 1:
                raise InputError(f"{name} must be a power of two, not {getattr(self, name)}")

    @property
    def fewest_points(self) -> int:
        """Of a frame that fills all its packets."""
        return self.frame_packets * self.thinning

    @property
    def memory_word(self) -> int:
        """`memory`, in the 256ths that a core takes."""
        return round(self.memory * 2**MEMORY_BITS)
