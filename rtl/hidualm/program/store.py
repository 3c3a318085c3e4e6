"""The stored points, and the clusters that they form."""

from ....reference.hidualm.capacity import HiDUALMCapacity
from ....reference.sampler import HASH_BITS, hash_words
from ...serial.library import Sorter
from ...serial.places import Machine, Port, Routines, Variable
from ...serial.timing import Trips


class Store(Routines):
    """A *place* is the index of one word of one point. A *member* is an index into `order`.

    The members from a cluster's `starts` to the next one's are its points. The clusters are first
    the nodes of the zoom, then its leaves, and then whatever the merge makes of those.
    """

    word = Port()
    features = Port()
    frame_points = Port()
    store_points = Port()
    seed = Port()
    last_bin = Port()
    stored = Port()

    width = Variable()  # a copy of `features`, which an instruction can use without reading it first
    clusters = Variable()
    row = Variable()  # of the frame: the one that comes next
    chosen = Variable()  # the next row to keep
    kept = Variable()

    def __init__(self, machine: Machine, capacity: HiDUALMCapacity) -> None:
        super().__init__(machine)
        points, self.full_scale = capacity.points, 2**capacity.input_bits - 1
        self.capacity = capacity
        self.words = machine.array((points + 1) * capacity.features, self.full_scale)  # a full store still takes rows
        self.cluster_of, self.order = machine.array(points, points), machine.array(points, points)
        self.starts = machine.array(points + 2, points)
        self.sorter = Sorter(machine, self.cluster_of, self.order, self.starts)

    def trips(self) -> Trips:
        return {**self.sorter.trips(), self.take_point: (self.capacity.features,)}

    def clear(self) -> None:
        self.width, self.stored = self.features, min(self.frame_points, self.store_points)
        self.row, self.kept, self.chosen = 0, 0, self.sampled_row(0)

    def take_point(self) -> None:
        """Every row is written after the kept points, and the next one overwrites it unless it is kept too."""
        first = self.kept * self.width
        for place in range(first, first + self.width):
            self.words[place] = self.word
        if self.row == self.chosen and self.kept < self.stored:
            self.kept += 1
            self.chosen = self.sampled_row(self.kept)
        self.row += 1

    def sampled_row(self, stratum: int) -> int:
        """As `reference.sampler.sample_indices`."""
        first = self.frame_points * stratum // self.stored
        length = self.frame_points * (stratum + 1) // self.stored - first
        if length == 1:
            return first
        fraction, _ = hash_words(stratum, 0, self.seed)
        return first + (length * fraction >> HASH_BITS)

    def bin_of(self, place: int) -> int:
        return self.words[place] * self.last_bin // self.full_scale

    def size_of(self, cluster: int) -> int:
        return self.starts[cluster + 1] - self.starts[cluster]

    def arrange(self, clusters: int) -> None:
        """After a change to `cluster_of`."""
        self.clusters = clusters
        self.sorter.sort(self.stored, clusters)
