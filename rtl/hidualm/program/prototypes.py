"""Finds the prototypes, by splitting pieces of the clusters at their means."""

from ....reference.hidualm.capacity import HiDUALMCapacity
from ....reference.tables.prototypes import PROTOTYPE_BITS, dropped_bits
from ...serial.places import Machine, Port, Routines
from ...serial.tables import Table
from ...serial.timing import Trips
from .store import Store


class PrototypeFinder(Routines):
    """A *piece* is a run of the store's members. Its label and its centre are the table's prototype of that number."""

    wanted_prototypes = Port()

    def __init__(self, machine: Machine, capacity: HiDUALMCapacity, store: Store, table: Table) -> None:
        super().__init__(machine)
        self.capacity, self.store, self.table = capacity, store, table
        self.dropped_bits, pieces, points = dropped_bits(capacity.input_bits), capacity.prototypes, capacity.points
        self.firsts, self.stops = machine.array(pieces, points), machine.array(pieces, points)
        self.spreads = machine.array(pieces, points * 4**PROTOTYPE_BITS)  # on the feature where it is largest
        self.widest = machine.array(pieces, capacity.features)  # that feature

    def trips(self, prototypes: int) -> Trips:
        points, features = self.capacity.points, self.capacity.features
        return {
            self.run: (points * features, prototypes, prototypes, prototypes),
            self.measure: (features, points),
            self.total: (points,),
            self.partition: (points,),
        }

    def run(self) -> None:
        for place in range(self.store.stored * self.store.width):
            self.store.words[place] >>= self.dropped_bits
        self.table.begin_prototypes(self.store.width)
        for cluster in range(self.store.clusters):
            self.table.add_prototype(cluster)
            self.measure(cluster, self.store.starts[cluster], self.store.starts[cluster + 1])
        for upper in range(self.store.clusters, self.wanted_prototypes):
            lower = 0
            for piece in range(1, upper):
                if self.spreads[piece] > self.spreads[lower]:
                    lower = piece
            if not self.spreads[lower]:
                return
            first, stop = self.firsts[lower], self.stops[lower]
            middle = self.partition(first, stop, self.widest[lower])
            self.table.add_prototype(self.table.label_of(lower))
            self.measure(lower, first, middle)
            self.measure(upper, middle, stop)

    def value(self, member: int, feature: int) -> int:
        return self.store.words[self.store.order[member] * self.store.width + feature]

    def total(self, first: int, stop: int, feature: int) -> int:
        total = 0
        for member in range(first, stop):
            total += self.value(member, feature)
        return total

    def measure(self, piece: int, first: int, stop: int) -> None:
        """Make a piece of these members, with its centre and its spread."""
        size, largest, widest = stop - first, 0, 0
        for feature in range(self.store.width):
            centre = (self.total(first, stop, feature) * 2 + size) // (size * 2)
            self.table.set_centre(piece, feature, centre)
            spread = 0
            for member in range(first, stop):
                apart = abs(self.value(member, feature) - centre)
                spread += apart * apart
            if spread > largest:
                largest, widest = spread, feature
        self.firsts[piece], self.stops[piece] = first, stop
        self.spreads[piece], self.widest[piece] = largest, widest

    def partition(self, first: int, stop: int, feature: int) -> int:
        """Move to the front the members that are not above the feature's mean, and give the first of the others."""
        mean, middle = self.total(first, stop, feature) // (stop - first), first
        for member in range(first, stop):
            if self.value(member, feature) <= mean:
                self.store.order[middle], self.store.order[member] = self.store.order[member], self.store.order[middle]
                middle += 1
        return middle
