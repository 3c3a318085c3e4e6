"""The shapes and interfaces that the learner's blocks share, for one capacity."""

from enum import Enum

from amaranth.lib import data, stream

from ...reference.hidualm.capacity import HiDUALMCapacity
from ...reference.hidualm.cut import MOST_DIMENSIONS
from ...reference.hidualm.spacing import CODE_FRACTION_BITS, SPACING_NEIGHBORS
from ...reference.tables.guard import RADIUS_BITS
from ...reference.tables.prototypes import prototype_bits
from ..block import job, notice
from ..deep_ram import choice_latency
from ..labellers.rules.points import point_reads, row_number
from ..pipeline import FAR_READ_LATENCY
from ..ram import reads, writes
from ..registers import Access, signature_of
from ..unpacker import row_layout
from .layouts import rules_layout
from .registers import register_table


class SortBy(Enum):
    """What the stored points are sorted by."""

    NOTHING = 0  # they are all in the root
    NODE = 1  # the label of the latest level
    CLUSTER = 2


class Task(Enum):
    """What the linker does."""

    CHAIN = 0  # list the clusters in Prim's order
    SPACINGS = 1  # measure every point's spacing
    LIFTED_CHAIN = 2  # as CHAIN, with the lifts that those spacings give
    LEFTOVERS = 3  # attach the clusters that are not kernels to the kernels
    SMALL = 4  # attach the clusters below MinCS to the others


class Question(Enum):
    """What a table's maker asks of the gauge."""

    WEIGHT = 0  # of a feature
    PIECE = 1  # the squared reach of a piece
    MAP = 2  # the reach of a cluster on a map


class Shapes:
    """Stored points never move. The *order* lists their numbers so that each node or cluster is one *span* of it."""

    def __init__(self, capacity: HiDUALMCapacity) -> None:
        self.capacity, self.rules = capacity, rules_layout(capacity)
        points = capacity.points
        self.index = index = range(points)  # of a point, a place in the order, a node or a cluster
        self.count = count = range(points + 1)
        self.distance = capacity.lifted_bits
        self.dimensions = range(min(capacity.features, MOST_DIMENSIONS) + 1)
        self.settings = signature_of(register_table(capacity), Access.SETTING)

        row = row_layout(capacity.feature_lanes, capacity.input_bits, capacity.user_bits, capacity.point_lanes)
        self.rows = stream.Signature(row)
        self.words, self.row_number = self.rules.words, row_number(self.rules)
        norm = range(-(-capacity.feature_lanes // 2) * (2**capacity.input_bits - 1) ** 2 + 1)
        self.normed = data.StructLayout({"words": self.words, "norm": norm})
        self.biased = data.StructLayout({"words": self.words, "bias": self.distance})
        self.stored_reads = point_reads(self.rules, points, self.words)
        self.normed_reads = point_reads(self.rules, points, self.normed)
        self.slots = max(2, -(-points // capacity.distance_lanes))  # the points of one bank
        self.bank_reads = reads(self.slots * capacity.point_rows, self.normed)
        self.store_latency = 1 + (capacity.point_rows > 1) + FAR_READ_LATENCY + choice_latency(capacity.distance_lanes)
        self.progress_reads = reads(points, self.rules.progress)

        self.span = data.StructLayout({"start": index, "size": count})
        self.span_reads = reads(points, self.span)
        self.index_reads = reads(points, index)
        self.order_entry = data.StructLayout({"point": index, "cluster": index})  # `index_reads` get only the point
        self.order_reads = reads(points, self.order_entry)
        self.sort = job(by=SortBy, spans=count)

        self.spacing_code = (self.distance - 1).bit_length() + CODE_FRACTION_BITS
        self.code_reads = reads(points, self.spacing_code)  # by place in the order
        self.looseness = range(points << self.spacing_code)  # a sum of codes
        self.lift = self.distance - 2  # a lift is under half of the largest distance
        self.lowest = data.ArrayLayout(capacity.distance_bits, SPACING_NEIGHBORS - 1)  # a point's, but for its own 0
        self.measured = notice(place=index, spacing=self.distance)
        # As a number, this sorts by distance, and equal distances by cluster.
        self.key = data.StructLayout({"cluster": index, "distance": self.distance})

        # Clusters whose fates have one name become one cluster. A kernel is what a cut leaves of a final cluster.
        self.fate = data.StructLayout({"name": index, "kernel": 1})
        self.fate_writes = writes(points, self.fate)
        self.link = data.StructLayout(
            {"cluster": index, "size": count, "looseness": self.looseness, "gap": self.distance, "last": 1}
        )
        self.links = stream.Signature(self.link)
        self.candidate = notice(cluster=index, span=self.span)
        self.attached = notice(cluster=index, nearest=index)

        self.prototype_bits = prototype_bits(capacity.input_bits)
        self.question = job(
            kind=Question, feature=range(capacity.features), cluster=range(capacity.clusters), size=count
        )
        self.answer = RADIUS_BITS
