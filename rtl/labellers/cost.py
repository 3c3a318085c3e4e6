"""What a labeller alone costs, in resources and in clocks."""

from functools import cache

from amaranth import Fragment, Module

from ...reference.labeller_capacity import LabellerCapacity
from ..cost import Bounds, Estimate, Intake, Memory, memories_of, total
from ..row_makers import piece_words
from ..unpacker import Unpacker
from .core import LabellerCore, front_end_latency
from .kinds import KINDS
from .output_queue import OutputQueue

_FIXED_LUTS = 900  # the registers, the banks and the queue


def memories(capacity: LabellerCapacity) -> tuple[Memory, ...]:
    return memories_of(LabellerCore, capacity)


def estimate(capacity: LabellerCapacity) -> Estimate:
    luts, dsps = KINDS[capacity.kind].logic(capacity)
    return total(capacity, capacity.feature_lanes, memories(capacity), _FIXED_LUTS + luts, dsps, dither=False)


def _labeller_latency(capacity: LabellerCapacity) -> int:
    m = Module()
    labeller, _ = KINDS[capacity.kind].build(m, capacity, [])
    Fragment.get(m, None)  # or Amaranth warns of unused blocks
    return labeller.latency


def _clocks_per_point(capacity: LabellerCapacity) -> int:
    lanes, work = capacity.feature_lanes, KINDS[capacity.kind].clocks(capacity)
    intake = -(-capacity.features // piece_words(capacity.bus_words, lanes, capacity.features))
    if capacity.dense:
        intake = Intake.of(capacity, lanes).clocks
    # A point of one row is gathered while the one before it is labelled. Of a longer one, only the first rows are.
    return max(intake, work) if capacity.rows == 1 else intake + work - capacity.rows


@cache  # it elaborates blocks to learn their latencies, and a driver asks at every frame
def bounds(capacity: LabellerCapacity) -> Bounds:
    """With point lanes, `label` is for a whole bundle. If it is 1 and points are aligned, nothing ever waits."""
    clocks, scaling = _clocks_per_point(capacity), front_end_latency(capacity)
    latency = Unpacker.LATENCY + scaling + _labeller_latency(capacity) + OutputQueue.LATENCY
    if clocks == 1 and not capacity.dense:
        return Bounds(load=0, fit=0, label=1, latency=latency)
    # Each stage before the labeller holds a point, and each skid buffer one more.
    ahead = Intake.of(capacity, capacity.feature_lanes).points if capacity.dense else 2 * Unpacker.LATENCY + scaling + 1
    wait = (ahead + 1) * clocks
    return Bounds(load=0, fit=0, label=clocks, latency=wait + latency, label_wait=wait)
