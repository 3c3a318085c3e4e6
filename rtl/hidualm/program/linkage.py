"""The distance between two clusters, and the spacing of a point."""

from ....reference.hidualm.capacity import MAX_NEIGHBORS, HiDUALMCapacity
from ....reference.hidualm.spacing import CODE_FRACTION_BITS, CODE_STEP, SPACING_NEIGHBORS
from ....reference.logarithm import OCTAVE
from ...serial.library import logarithm
from ...serial.places import Machine, Port, Routines, Variable
from ...serial.timing import Trips
from .store import Store

_CODE_ONE = 1 << CODE_FRACTION_BITS  # the leading bit of a mantissa, which a code leaves out


class Linkage(Routines):
    neighbors = Port()

    lifted = Variable()  # whether distances are those of the cut's chain, which include the lifts

    def __init__(self, machine: Machine, capacity: HiDUALMCapacity, store: Store) -> None:
        super().__init__(machine)
        self.capacity, self.store, self.far = capacity, store, 2**capacity.lifted_bits - 1
        self.lowest = machine.array((1 + MAX_NEIGHBORS) * MAX_NEIGHBORS, self.far)  # a sorted row, then the columns
        self.codes = machine.array(capacity.points, capacity.lifted_bits << CODE_FRACTION_BITS)  # of each spacing

    def trips(self) -> Trips:
        """For each pair of points. The corner is no larger than the matrix, so one of its entries counts too."""
        return {
            self.distance: (self.capacity.features,),
            self.measure_spacings: (self.capacity.points, SPACING_NEIGHBORS, self.capacity.points, SPACING_NEIGHBORS),
            self.average: (1, 1),
            self.directed: (1,) * 6,
            self.keep_if_lower: (MAX_NEIGHBORS - 1,),
        }

    def distance(self, one: int, other: int) -> int:
        """Squared, between two points."""
        first, total = one * self.store.width, 0
        if self.lifted:
            total = self.lift(one) + self.lift(other)
        shift = other * self.store.width - first
        for place in range(first, first + self.store.width):
            apart = abs(self.store.words[place] - self.store.words[place + shift])  # a negative factor is slow
            total += apart * apart
        return total

    def lift(self, point: int) -> int:
        code = self.codes[point]
        return (code & _CODE_ONE - 1 | _CODE_ONE) << (code >> CODE_FRACTION_BITS) >> CODE_FRACTION_BITS + 1

    def measure_spacings(self) -> None:
        """As `reference.hidualm.spacing.spacings`."""
        points, width = self.store.stored, self.store.width
        count = min(points, SPACING_NEIGHBORS)
        for point in range(points):
            for place in range(count):
                self.lowest[place] = self.far
            # Most others are beyond `reach` in their first feature alone, which takes no product to see.
            reach, word, place = self.far, self.store.words[point * width], 0
            for other in range(points):
                if abs(self.store.words[place] - word) < reach:
                    distance = self.distance(point, other)
                    if distance < self.lowest[count - 1]:
                        self.keep_if_lower(0, count, distance)
                        reach = 2 << logarithm(self.lowest[count - 1] | 1) // (2 * OCTAVE)
                place += width
            total = 0
            for place in range(count):
                total += self.lowest[place]
            self.codes[point] = logarithm(max(total // SPACING_NEIGHBORS, 1)) // CODE_STEP

    def average(self, a: int, b: int) -> int:
        total = 0
        for row in range(self.store.starts[a], self.store.starts[a + 1]):
            for column in range(self.store.starts[b], self.store.starts[b + 1]):
                total += self.distance(self.store.order[row], self.store.order[column])
        return total // (self.store.size_of(a) * self.store.size_of(b))

    def between(self, a: int, b: int) -> int:
        size_a, size_b = self.store.size_of(a), self.store.size_of(b)
        if size_a + size_b == 2:
            return self.distance(self.store.order[self.store.starts[a]], self.store.order[self.store.starts[b]])
        neighbors, larger = self.neighbors, max(size_a, size_b)
        if neighbors and self.lifted:
            neighbors = 1
        if not neighbors or larger <= neighbors:
            return self.average(a, b)
        if size_a == 1 or neighbors == 1:  # both directions pick the same pairs
            return self.directed(a, b, neighbors)
        if size_b == 1:
            return self.directed(b, a, neighbors)
        return min(self.directed(a, b, neighbors), self.directed(b, a, neighbors))

    def directed(self, a: int, b: int, neighbors: int) -> int:
        """Eq. 13–17: sort the rows, sort the columns, and average the K×K corner."""
        depth, width = min(neighbors, self.store.size_of(a)), min(neighbors, self.store.size_of(b))
        stop = width + width * depth
        for place in range(width, stop):
            self.lowest[place] = self.far
        for row in range(self.store.starts[a], self.store.starts[a + 1]):
            for place in range(width):
                self.lowest[place] = self.far
            for column in range(self.store.starts[b], self.store.starts[b + 1]):
                self.keep_if_lower(0, width, self.distance(self.store.order[row], self.store.order[column]))
            for place in range(width):
                self.keep_if_lower(width + place * depth, depth, self.lowest[place])
        total = 0
        for place in range(width, stop):
            total += self.lowest[place]
        return total // (width * depth)

    def keep_if_lower(self, first: int, length: int, value: int) -> None:
        """Insert into an ascending run of `lowest`, whose highest drops out."""
        place = first + length - 1
        if value < self.lowest[place]:
            while place > first and value < self.lowest[place - 1]:
                self.lowest[place] = self.lowest[place - 1]
                place -= 1
            self.lowest[place] = value
