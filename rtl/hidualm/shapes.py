"""The shapes and interfaces that the core's blocks share, for one capacity."""

from enum import Enum

from amaranth.lib import data, stream

from ...reference.hidualm.capacity import ROW_SEGMENTS, HiDUALMCapacity
from ..block import job, notice
from ..ram import reads, writes
from ..registers import Access, signature_of
from ..unpacker import row_layout
from .ids import segment_layout
from .registers import register_table


class Key(Enum):
    """What the stored points are grouped by."""

    ROOT = 0
    LEAF = 1
    CLUSTER = 2


class Task(Enum):
    """What the linker does."""

    CHAIN = 0  # list the groups in Prim's order
    LEFTOVERS = 1  # attach the groups that are not kernels to the kernels
    SMALL = 2  # attach the groups below MinCS to the others
    QUERIES = 3  # find the nearest group for points of a predict batch


class Shapes:
    def __init__(self, capacity: HiDUALMCapacity) -> None:
        self.capacity = capacity
        points = capacity.points
        self.index = index = range(points)  # of a point, a place in the order, a leaf or a group
        self.count = count = range(points + 1)
        self.level = range(max(2, capacity.levels))
        self.row_number = range(max(2, capacity.point_rows))
        self.distance = capacity.distance_bits
        self.settings = signature_of(register_table(capacity), Access.SETTING)

        row = row_layout(capacity.feature_lanes, capacity.input_bits, capacity.user_bits, capacity.point_lanes)
        self.rows = stream.Signature(row)
        self.words = data.ArrayLayout(capacity.input_bits, capacity.feature_lanes)
        self.stored_reads = reads(points * capacity.point_rows, self.words)
        self.batch_reads = reads(capacity.batch * capacity.point_rows, self.words)
        self.put = notice(words=self.words, end=1)

        # A rule is a run of rows; a node left whole has none.
        self.rule = data.StructLayout({"first": range(capacity.rule_rows), "rows": range(capacity.rows_per_rule + 1)})
        self.rule_row = data.ArrayLayout(segment_layout(capacity.resolution), ROW_SEGMENTS)
        self.rule_depth = max(2, capacity.rule_entries)

        # A point's way down the levels. It is `settled` once an earlier level lost or rejected it.
        flags = {"faint": 1, "missed": 1, "outlier": 1, "settled": 1}
        self.progress = data.StructLayout({"node": index, "label": index, **flags})
        self.progress_reads = reads(points, self.progress)
        self.walk = job(level=self.level, count=count, predicting=1)
        self.arrival = notice(slot=index, label=index, missed=1, outlier=1)
        # While `active`, a batch is not points but the cells of a two-feature grid, from `first` on.
        self.area = data.StructLayout({"active": 1, "first": 2 * (capacity.resolution - 1).bit_length()})

        self.span = data.StructLayout({"start": index, "size": count})  # a group's run in the order
        self.span_reads = reads(points, self.span)
        self.index_reads = reads(points, index)
        self.regroup = job(key=Key, groups=count)

        # Groups whose fates have one name become one group.
        self.fate = data.StructLayout({"name": index, "kernel": 1})
        self.fate_writes = writes(points, self.fate)
        self.link = data.StructLayout({"group": index, "size": count, "gap": self.distance, "last": 1})
        self.links = stream.Signature(self.link)
        self.link_job = job(task=Task)
        self.candidate = notice(group=index, span=self.span)
        self.attached = notice(group=index, nearest=index)
