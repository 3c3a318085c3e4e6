"""The divisive phase.

Without a threshold, a leaf is a box of bins: the product of a point's primes names the same set of
points as its box does. So each stored point keeps its box, and no prime is multiplied.
"""

from ....reference.hidualm.capacity import HiDUALMCapacity
from ....reference.hidualm.settings import Settings
from ...serial.places import Machine, Port, PortArray, Routines
from ...serial.timing import Trips
from .store import Store


class Zoom(Routines):
    last_bin = Port()
    divisive_levels = Port()
    smallest_zoomed = Port()
    ink_centre = Port()
    ink_flank = PortArray()
    leaves = Port()

    def __init__(self, machine: Machine, capacity: HiDUALMCapacity, store: Store) -> None:
        super().__init__(machine)
        self.capacity, self.store = capacity, store
        points, places = capacity.points, capacity.points * capacity.features
        self.bin_bits = (capacity.resolution - 1).bit_length()
        self.boxes = machine.array(places, 4**self.bin_bits - 1)  # the lowest bin, in the bits above the highest
        self.bins = machine.array(points, capacity.resolution)  # of each member, on the feature that is being cut
        self.histogram = machine.array(capacity.resolution, points)
        self.examples = machine.array(points, places)  # of each cluster: the place of its first point

    def trips(self, settings: Settings) -> Trips:
        """Nodes of two points are the slowest: a larger one takes less than as many pairs do."""
        points, features, bins = self.capacity.points, self.capacity.features, self.capacity.resolution
        return {
            self.run: (points * features, settings.divisive_levels, -(-points // 2), features),
            self.divide: (2, bins, 2, bins, min(2 * self.capacity.ink_reach + 1, bins)),
            self.narrow_boxes: (2,),
            self.sort_by_box: (points, (points // 2 + 1) * features),
        }

    def run(self) -> None:
        for place in range(self.store.stored * self.store.width):
            self.boxes[place] = self.last_bin
        self.sort_by_box()
        for _ in range(self.divisive_levels):
            nodes = self.store.clusters
            for node in range(nodes):
                if self.store.size_of(node) >= self.smallest_zoomed:
                    for feature in range(self.store.width):
                        self.divide(self.store.starts[node], self.store.starts[node + 1], feature)
            self.sort_by_box()
            if self.store.clusters == nodes:
                break
        self.leaves = self.store.clusters

    def divide(self, first: int, stop: int, feature: int) -> None:
        """Cut a node at the minima of one feature's ink. They all lie between its lowest and highest bins."""
        lowest, highest = self.machine.beyond, 0
        for member in range(first, stop):
            bin_ = self.store.bin_of(self.store.order[member] * self.store.width + feature)
            self.bins[member] = bin_
            lowest, highest = min(lowest, bin_), max(highest, bin_)
        for bin_ in range(lowest, highest + 1):
            self.histogram[bin_] = 0
        for member in range(first, stop):
            self.histogram[self.bins[member]] += 1
        # `floor_start` is where the ink last fell, or −1 if it has risen since. A minimum is a floor's middle.
        previous, floor_start, reach = 0, -1, self.capacity.ink_reach
        for bin_ in range(lowest, highest + 1):
            darkness = 0
            for centre in range(max(lowest, bin_ - reach), min(highest, bin_ + reach) + 1):
                count = self.histogram[centre]
                if count:
                    away = abs(centre - bin_)
                    darkness += (self.ink_flank[away - 1] if away else self.ink_centre) * count
            if darkness < previous:
                floor_start = bin_
            elif darkness > previous and floor_start >= 0:
                self.narrow_boxes(first, stop, feature, floor_start + bin_ - 1 >> 1)
                floor_start = -1
            previous = darkness

    def narrow_boxes(self, first: int, stop: int, feature: int, end: int) -> None:
        """Cut after the bin `end`."""
        for member in range(first, stop):
            place = self.store.order[member] * self.store.width + feature
            low, high = self.box(place)
            if self.bins[member] <= end:
                high = min(high, end)
            else:
                low = max(low, end + 1)
            self.boxes[place] = low << self.bin_bits | high

    def box(self, place: int) -> tuple[int, int]:
        box = self.boxes[place]
        return box >> self.bin_bits, box & (1 << self.bin_bits) - 1

    def sort_by_box(self) -> None:
        """Points with equal boxes form a cluster. Each point is first its own example, so the search ends."""
        clusters = 0
        for point in range(self.store.stored):
            self.examples[clusters] = point * self.store.width
            own, cluster, feature = self.examples[clusters], 0, 0
            while feature < self.store.width:
                if self.boxes[self.examples[cluster] + feature] == self.boxes[own + feature]:
                    feature += 1
                else:
                    cluster += 1
                    feature = 0
            self.store.cluster_of[point] = cluster
            clusters = max(clusters, cluster + 1)
        self.store.arrange(clusters)
