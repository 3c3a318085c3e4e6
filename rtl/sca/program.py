"""SCA with the persistence stop, as a microprogram. The model is `reference.sca`."""

from ...reference.logarithm import LOG_FRACTION_BITS
from ...reference.sampler import HASH_BITS, hash_words
from ...reference.sca.basins import SOURCE_KEY
from ...reference.sca.capacity import SCACapacity
from ...reference.sca.heat import HASH_CELLS
from ...reference.sca.settings import MOST_FOUND, hot_above
from ...reference.sca.stops import COLD_KEY, FLOOR_SHIFT, SINGLE_SHIFT
from ...reference.status import Status
from ..serial.program import Program, bit_length, logarithm
from .registers import register_table


class SCAProgram(Program):
    """A cell's key is `COLD_KEY` until it turns hot. `order` is the queue."""

    def __init__(self, capacity: SCACapacity) -> None:
        cells, basins = capacity.cells, capacity.basins
        self.basin_bits = basins.bit_length()
        value_bits = 32 + COLD_KEY.bit_length() + self.basin_bits
        super().__init__(register_table(capacity), value_bits, largest_size=2**32 - 1)
        self.capacity, self.fullest = capacity, 2**capacity.count_bits - 1
        self.hottest = 2**capacity.temperature_bits - 1
        self.hot_above, self.shift = hot_above(self.hottest), capacity.reciprocals[0]
        self.queued, self.unqueued = basins, basins + 1  # in place of a basin
        self.cells, self.sides, self.query, self.merges, self.root_points = (self.variable() for _ in range(5))

        self.counts, self.keys = self.table(cells, self.fullest), self.table(cells, COLD_KEY)
        self.borders = self.table(cells, 4**capacity.features - 1)  # a bit for each side that has no neighbour
        self.strides = self.table(2 * capacity.features, cells)
        self.starts = self.table(COLD_KEY + 3, cells)
        # The temperatures before and after a step. Then the queue, and each cell's basin.
        self.heat = self.table(2 * cells, max(self.hottest, cells, self.unqueued))
        self.order, self.basin_of = self.heat, self.heat.from_element(cells)
        # A root has its sums. Once it loses a merge, it has that merge's two ends and its precedence instead.
        self.parents = self.table(basins, basins)
        self.points = self.ends = self.table(basins, max(2**32, 4**self.basin_bits) - 1)
        self.moments = self.precedences = self.table(basins, self.beyond)

    def load(self) -> None:
        self.outcome = Status.OK
        self.lay_out()
        while True:
            self.take_query()
            if not self.failure:
                count = self.counts[self.query]
                if count == self.fullest:
                    self.outcome = Status.COUNTER_FULL
                else:
                    self.counts[self.query] = count + 1
            if self.last:
                return

    def lay_out(self) -> None:
        self.cells, self.sides = 1, self.features * 2
        side = self.sides
        while side:
            side -= 2
            self.strides[side], self.strides[side + 1] = self.cells, self.cells
            self.cells *= self.shape[side >> 1]
            if self.cells > self.capacity.cells:
                self.failure = Status.BAD_SETTING
                return
        for cell in range(self.cells):
            borders = 0
            for axis in range(self.features):
                place = cell // self.strides[axis * 2] % self.shape[axis]
                borders |= (0 if place else 1) + (2 if place + 1 == self.shape[axis] else 0) << axis * 2
            self.counts[cell], self.borders[cell] = 0, borders

    def take_query(self) -> None:
        self.query = 0
        for axis in range(self.features):
            size = self.shape[axis]
            self.query = self.query * size + (self.word * size >> self.capacity.input_bits)

    def classify(self) -> int:
        return self.parents[self.basin_of[self.query]]

    def neighbour(self, cell: int, side: int) -> int:
        if self.borders[cell] >> side & 1:
            return cell
        return cell + self.strides[side] if side & 1 else cell - self.strides[side]

    def analyse(self) -> None:
        cold, old, new = 0, 0, self.capacity.cells
        for cell in range(self.cells):
            if self.counts[cell]:
                self.keys[cell] = SOURCE_KEY - (logarithm(self.counts[cell]) >> LOG_FRACTION_BITS - 2)
                self.heat[cell], self.heat[cell + new] = self.hottest, self.hottest
            else:
                self.keys[cell], self.heat[cell] = COLD_KEY, 0
                cold += 1
        self.steps = 0
        while cold and self.steps < self.max_steps:
            moving, turned = self.step(old, new)
            if not moving:
                self.outcome = self.outcome if self.outcome else Status.STALLED
                return
            self.steps += 1
            cold, old, new = cold - turned, new, old

    def step(self, old: int, new: int) -> tuple[int, int]:
        """Whether any temperature would change, and how many cells turned hot."""
        moving, turned, fires = False, 0, -1
        bias = 0 if self.truncate else self.features
        reciprocal = ((1 << self.shift) + self.sides) // (self.sides + 1)
        for cell in range(self.cells):
            if not cell & HASH_CELLS - 1:
                fires = (1 << HASH_CELLS) - 1
                if self.stochastic:
                    low, high = hash_words(cell // HASH_CELLS, self.steps + 1, self.seed)
                    fires = high << HASH_BITS | low
            if self.keys[cell] > SOURCE_KEY:
                heat = self.heat[cell + old]
                total = heat
                for side in range(self.sides):
                    total += self.heat[self.neighbour(cell, side) + old]
                mean = reciprocal * (total + bias) >> self.shift
                if mean != heat:
                    moving = True
                    heat = mean if fires & 1 else heat
                    if heat > self.hot_above and self.keys[cell] == COLD_KEY:
                        self.keys[cell] = SOURCE_KEY + 1 + self.steps
                        turned += 1
                self.heat[cell + new] = heat
            fires >>= 1
        return moving, turned

    def conclude(self) -> None:
        self.sort(self.cells, COLD_KEY + 1)
        for cell in range(self.cells):
            self.basin_of[cell] = self.unqueued if self.keys[cell] == COLD_KEY else self.queued
        tail = self.starts[COLD_KEY]
        self.basins, self.merges = 0, 0
        for head in range(self.cells):
            cell = self.order[head]
            lowest = cell
            for side in range(self.sides):
                other = self.neighbour(cell, side)
                if self.basin_of[other] == self.unqueued:
                    self.order[tail], self.basin_of[other] = other, self.queued
                    tail += 1
                elif self.basin_of[other] != self.queued and (lowest == cell or self.keys[other] < self.keys[lowest]):
                    lowest = other
            basin = self.basin_of[lowest]
            if lowest == cell:
                basin = self.basins
                if basin == self.capacity.basins:
                    self.failure = Status.BASINS_FULL
                    return
                self.parents[basin], self.points[basin], self.moments[basin] = basin, 0, 0
                self.basins += 1
            self.join(cell, basin)
        self.name_clusters(self.choose_cutoff())

    def root_of(self, basin: int) -> int:
        while self.parents[basin] != basin:
            self.parents[basin] = self.parents[self.parents[basin]]
            basin = self.parents[basin]
        return basin

    def join(self, cell: int, basin: int) -> None:
        """Add a cell to a basin, and merge that with the others that the cell touches."""
        self.basin_of[cell] = basin
        key, count, root = self.keys[cell], self.counts[cell], self.root_of(basin)
        self.points[root] += count
        self.moments[root] += count * key
        for side in range(self.sides):
            other = self.basin_of[self.neighbour(cell, side)]
            rival = root if other == self.queued else self.root_of(other)
            if rival != root:
                score = min(
                    self.points[root] * key - self.moments[root], self.points[rival] * key - self.moments[rival]
                )
                root, rival = min(root, rival), max(root, rival)
                self.points[root] += self.points[rival]
                self.moments[root] += self.moments[rival]
                self.merges += 1
                self.parents[rival], self.ends[rival] = root, basin << self.basin_bits | other
                self.precedences[rival] = (score + 1 << self.basin_bits) - self.merges

    def choose_cutoff(self) -> int:
        if self.wanted_clusters:
            return self.cutoff_for(self.wanted_clusters, self.basins)
        self.root_points = 1 << (bit_length(self.frame_points) >> 1)
        if self.next_below(self.beyond, self.basins) >> self.basin_bits < self.root_points << SINGLE_SHIFT:
            return self.beyond
        _, cutoff = self.steepest_drop(MOST_FOUND, self.basins)
        return cutoff

    def height(self, precedence: int) -> int:
        return logarithm((precedence >> self.basin_bits) + (self.root_points << FLOOR_SHIFT))

    def name_clusters(self, cutoff: int) -> None:
        """Unite the basins afresh along the merges below `cutoff`, and replace each parent by a label."""
        for basin in range(self.basins):
            self.parents[basin] = basin
        for basin in range(1, self.basins):
            if self.precedences[basin] < cutoff:
                one = self.root_of(self.ends[basin] >> self.basin_bits)
                other = self.root_of(self.ends[basin] & (1 << self.basin_bits) - 1)
                self.parents[max(one, other)] = min(one, other)
        self.clusters = 0
        for basin in range(self.basins):
            if self.parents[basin] == basin:
                self.parents[basin], self.points[self.clusters] = self.clusters, 0
                self.clusters += 1
            else:  # a parent is older than its child, so it already holds its label
                self.parents[basin] = self.parents[self.parents[basin]]
        for cell in range(self.cells):
            self.query = cell
            cluster = self.classify()
            self.points[cluster] += self.counts[cell]
        for cluster in range(self.clusters):
            self.sizes[cluster] = self.points[cluster]
        if self.clusters < self.wanted_clusters and self.outcome != Status.COUNTER_FULL:
            self.outcome = Status.FEWER_CLUSTERS
