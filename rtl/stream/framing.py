"""How a host lays a stream's frame out in packets and beats."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reference import InputError
from ..axi import WORD_BITS
from ..driver import pack_frame


def packet_rows(points: int, packets: int, capacity: Any) -> list[slice]:
    """The rows of each packet. They are as equal as they can be, and only the last can end with a short bundle."""
    lanes = capacity.point_lanes
    bundles = -(-points // lanes)
    if packets > max(1, bundles):
        raise InputError(f"a frame of {points} points cannot be sent as {packets} packets")
    ends = np.cumsum([bundles // packets + (number < bundles % packets) for number in range(packets)]) * lanes
    return [slice(int(start), int(min(end, points))) for start, end in zip([0, *ends], ends, strict=False)]


def pack_points(words: NDArray[np.uint16], capacity: Any) -> bytes:
    """Each point starts a beat, or a lane of one."""
    return pack_frame(words, capacity.bus_words // capacity.point_lanes)


def torn_size(size: int, capacity: Any) -> int:
    """What to cut a last beat of so many bytes to, so that one byte is left of its last point."""
    lane_bytes = capacity.bus_words // capacity.point_lanes * WORD_BITS // 8
    return size and size - lane_bytes + 1
