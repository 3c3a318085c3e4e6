"""What the blocks of the loop share. The model is `reference.kmeans`.

    learner ──items──► Assigner ──items, relabelled──► Statistics ──packet──► Mover
                        │    ▲                                                  │
                      points labels                                           image
                        ▼    │                                                  ▼
                   PrototypeLabeller ◄──────────────────────────────── PrototypeMemory

| term | meaning |
|---|---|
| item | a stored point or a cell, with its weight, as `Statistics` takes it |
| walk | the learner's pass over all its items, each with the cluster that the learner gave it |
| round | a walk, and the moves that follow from its tallies. The first keeps the learner's clusters, as seeds |
| step | a later round that moves a centre |
"""

from typing import Any, Protocol

from amaranth import Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...reference.labeller_capacity import LabellerCapacity
from ..block import Job, Notice, job, notice
from ..statistics import TallySizes


class Walk(Job, Protocol):
    """The ports of `walk`. It is done once the last row has come."""

    room: Signal  # the learner may ask its memories for a row of an item
    asking: Signal  # it does so in this clock
    items: Notice  # each such row, any time later. A point's rows are in order, and `end` marks its last


def item_layout(sizes: TallySizes) -> data.StructLayout:
    """A row of an item, without its label. An item of no weight is left out."""
    words = data.ArrayLayout(sizes.coordinate_bits, sizes.lanes)
    ends = dict.fromkeys(("lows", "highs") if sizes.spans else ("lows",), words)
    return data.StructLayout({"row": range(sizes.rows), "end": 1, "weight": sizes.weight_bits, **ends})


def item_notice(sizes: TallySizes) -> wiring.Signature:
    return notice(label=range(sizes.clusters), **item_layout(sizes).members)


def walk(sizes: TallySizes) -> wiring.Signature:
    return wiring.Signature({**job().members, "room": Out(1), "asking": In(1), "items": In(item_notice(sizes))})


def copy_item(target: Any, source: Any) -> list[Any]:
    """Assignments to every port of the notice `target`, from those of the same names."""
    return [getattr(target, name).eq(getattr(source, name)) for name in target.signature.members]


def table_capacity(sizes: TallySizes, lanes: int) -> LabellerCapacity:
    """A prototype for each cluster, of which `lanes` are compared per clock."""
    return LabellerCapacity(
        kind="prototypes",
        features=sizes.features,
        input_bits=sizes.coordinate_bits,
        clusters=sizes.clusters,
        prototypes=sizes.clusters,
        prototype_lanes=min(lanes, sizes.clusters),
        feature_lanes=sizes.lanes,
        banks=1,
    )
