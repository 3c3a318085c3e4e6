"""What a labeller alone costs, in resources and in clocks."""

from functools import cache

from amaranth import Fragment, Module

from ...reference.labeller_capacity import LabellerCapacity
from ..cost import Bounds, Estimate, Memory, memories_of, total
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
    return total(capacity, capacity.feature_lanes, memories(capacity), _FIXED_LUTS + luts, dsps)


@cache
def _labeller_latency(capacity: LabellerCapacity) -> int:
    m = Module()
    labeller, _ = KINDS[capacity.kind].build(m, capacity, [])
    Fragment.get(m, None)  # or Amaranth warns of unused blocks
    return labeller.latency


def bounds(capacity: LabellerCapacity) -> Bounds:
    """With point lanes, `label` is for a whole bundle."""
    intake = -(-capacity.features // piece_words(capacity.bus_words, capacity.feature_lanes, capacity.features))
    clocks = max(KINDS[capacity.kind].clocks(capacity), intake)
    latency = Unpacker.LATENCY + front_end_latency(capacity) + _labeller_latency(capacity) + OutputQueue.LATENCY
    return Bounds(load=0, fit=0, label=clocks, latency=latency)
