"""The stored points, and the clusters that they form."""

from ....reference.hidualm.capacity import HiDUALMCapacity
from ...serial.library import Sorter
from ...serial.places import Machine, Port, Routines, Variable
from ...serial.timing import Trips
from .sampler import Sampler


class Store(Routines):
    """A *place* is the index of one word of one point. A *member* is an index into `order`.

    The members from a cluster's `starts` to the next one's are its points. The clusters are first
    the nodes of the zoom, then its leaves, and then whatever the merge makes of those.
    """

    word = Port()
    features = Port()
    last_bin = Port()
    stored = Port()

    width = Variable()  # a copy of `features`, which an instruction can use without reading it first
    clusters = Variable()

    def __init__(self, machine: Machine, capacity: HiDUALMCapacity) -> None:
        super().__init__(machine)
        points, self.full_scale = capacity.points, 2**capacity.input_bits - 1
        self.capacity = capacity
        self.words = machine.array(
            (points + 1) * capacity.features, self.full_scale
        )  # the last point is the newest row
        self.cluster_of, self.order = machine.array(points, points), machine.array(points, points)
        self.starts = machine.array(points + 2, points)
        self.sorter = Sorter(machine, self.cluster_of, self.order, self.starts)
        with machine.scratch():
            self.sampler = Sampler(machine, capacity, self.words)

    def trips(self) -> Trips:
        return {**self.sorter.trips(), **self.sampler.trips(), self.take_point: (self.capacity.features,) * 2}

    def clear(self) -> None:
        self.width, self.stored = self.features, 0
        self.sampler.clear()

    def take_point(self) -> None:
        """Every row is written after the last slot, and moves from there if it takes one."""
        arrival = self.capacity.points * self.width
        for place in range(arrival, arrival + self.width):
            self.words[place] = self.word
        slot = self.sampler.slot_for(arrival)
        if slot >= 0:
            self.stored = max(self.stored, slot + 1)
            shift = slot * self.width - arrival
            for place in range(arrival, arrival + self.width):
                self.words[place + shift] = self.words[place]

    def bin_of(self, place: int) -> int:
        return self.words[place] * self.last_bin // self.full_scale

    def size_of(self, cluster: int) -> int:
        return self.starts[cluster + 1] - self.starts[cluster]

    def arrange(self, clusters: int) -> None:
        """After a change to `cluster_of`."""
        self.clusters = clusters
        self.sorter.sort(self.stored, clusters)
