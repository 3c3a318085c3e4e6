"""What every labeller and every table memory shows to the core around it."""

from typing import Protocol

from amaranth import Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Member, Out

from ...reference.labeller_capacity import LabellerCapacity
from ..block import Block, notice
from ..table_port import TablePort, table_port
from ..unpacker import row_layout


class Labels(Protocol):
    """The ports of `label_notice`."""

    valid: Signal
    labels: data.View  # one for each point lane
    outliers: Signal  # a bit for each lane whose label is −1 instead


def label_notice(label_bits: int, point_lanes: int) -> wiring.Signature:
    return notice(labels=data.ArrayLayout(label_bits, point_lanes), outliers=point_lanes)


def is_mark(word: Value) -> Value:
    """Whether a word is one that a marking scaler keeps for saturation."""
    return word.all() | ~word.any()


class Labeller(Block):
    """A data path from points to their labels, which leave in order and cannot be stalled.

    It knows nothing of frames: `OutputQueue` keeps TLAST and the other sideband signals, and makes room for each label.
    """

    rows: stream.Interface  # of which only `words`, `others` and `end` count
    table: Signal  # which table labels the row on offer
    labels: Labels  # one notice for each point, or each bundle

    latency: int  # the most clocks from taking a point's last row to its label
    under_way: int  # the points that it must be allowed to hold, to reach its full rate

    def __init__(self, capacity: LabellerCapacity, point_lanes: int = 0, /, **own_ports: Member) -> None:
        self.capacity, self.point_lanes = capacity, point_lanes or capacity.point_lanes
        row = row_layout(capacity.feature_lanes, capacity.input_bits, 0, self.point_lanes)
        super().__init__(
            {
                "rows": In(stream.Signature(row)),
                "table": In(range(capacity.tables)),
                "labels": Out(label_notice(capacity.label_bits, self.point_lanes)),
                **own_ports,
            }
        )


class TableMemory(Block):
    """Holds `capacity.tables` tables for a labeller. A reset changes none of them."""

    port: TablePort  # writes an image, and reads it while the labeller is idle
    port_table: Signal  # which table the port reaches

    def __init__(self, capacity: LabellerCapacity, **own_ports: Member) -> None:
        self.capacity = capacity
        super().__init__({"port": In(table_port()), "port_table": In(range(capacity.tables)), **own_ports})
