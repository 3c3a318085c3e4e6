"""SCA with the persistence stop, as a microprogram. The model is `reference.sca`."""

from ...reference.logarithm import LOG_FRACTION_BITS
from ...reference.sampler import HASH_BITS, hash_words
from ...reference.sca.basins import COLD_KEY, SOURCE_KEY
from ...reference.sca.capacity import SCACapacity
from ...reference.sca.heat import HASH_CELLS
from ...reference.sca.settings import PERSISTENCE_STEPS, RANKED_MERGES, Settings
from ...reference.sca.sources import FULL_COUNT_STEPS
from ...reference.sca.splits import (
    CLEAR_EIGHTHS,
    CLEAR_KEYS,
    CLEAR_POINTS,
    CLEAR_STEPS,
    FLOOR_SHIFT,
    FRINGE_STRAYS,
    FRINGE_STRAYS_PER_CLUSTER,
    LATE_FACTOR,
    LINE_EIGHTHS,
    PILE_QUARTERS,
    REMOTE_RINGS,
    RIM_SHIFT,
    SIZEABLE_POINTS,
    STEEP_DROP,
    STRAY_STEPS,
    STRONG_KEYS,
    STRONG_ROOTS_SHIFT,
    STRONG_SHIFT,
    UNBRIDGED_SCORES,
    VOID_SHIFT,
)
from ...reference.status import Status
from ..serial.library import Ranking, Sorter, bit_length, logarithm
from ..serial.places import Machine, Port, PortArray, Variable
from ..serial.program import Program
from ..serial.tables import Table
from ..serial.timing import Trips
from .shapes import POINTS_BITS

_SCORE_BITS = POINTS_BITS + COLD_KEY.bit_length()
_LEFT_OUT = COLD_KEY + 1  # the key of a cold and empty cell, until the flood queues it
_FIRST_DOUBLING, _LAST_DOUBLING = FULL_COUNT_STEPS[0], FULL_COUNT_STEPS[-1]  # each is four times the one before
_UNBRIDGED_ANY, _UNBRIDGED_SIZEABLE = UNBRIDGED_SCORES
_CLEAR_EIGHTHS = sum(eighths << 4 * (full.bit_length() - 1) for full, eighths in CLEAR_EIGHTHS.items())  # as nibbles


class SCAProgram(Program):
    """Counts the points in each cell, lets the heat spread, floods the cells into basins, and writes a cell map.

    A cell's *key* orders the flood. It is `COLD_KEY` or more until the cell turns hot.
    A cell has two *sides* on each axis: 2 · axis towards lower addresses, and 2 · axis + 1 towards higher ones.
    """

    shape = PortArray()
    stochastic = Port()
    max_steps = Port()
    truncate = Port()
    basins = Port()
    steps = Port()

    frame_points = Variable()
    cells = Variable()
    sides = Variable()
    merges = Variable()
    root_points = Variable()  # a power of two near the square root of the number of points
    doublings = Variable()  # log₂ of the full count
    is_line = Variable()  # only one axis has more than one cell
    eighths = Variable()  # of the step, in the allowance of a clear merge
    on_rim = Variable()  # points with the first or the last word of an axis
    quiet_rings = Variable()  # of the enlargement, begun since the latest stray
    strays = Variable()
    fringe_strays = Variable()  # as many as the clusters so far explain
    any_clear = Variable()
    any_strong = Variable()  # of the merges that are not clear

    def __init__(self, capacity: SCACapacity) -> None:
        cells, basins = capacity.cells, capacity.basins
        self.basin_bits = basins.bit_length()
        # The widest value is a precedence: whether a merge is clear, above its score, above its number.
        super().__init__(machine := Machine(_SCORE_BITS + self.basin_bits + 2))
        self.capacity, self.phases, self.largest_size = capacity, (self.warm, self.flood), 2**POINTS_BITS - 1
        self.fullest, self.hottest = 2**capacity.count_bits - 1, 2**capacity.temperature_bits - 1
        self.half, self.reciprocal_shift = 2 ** (capacity.temperature_bits - 1), capacity.reciprocals[0]
        self.last_word = 2**capacity.input_bits - 1
        self.queued, self.unqueued = basins, basins + 1  # in place of a basin

        self.counts = machine.array(cells, self.fullest)
        self.strides = machine.array(2 * capacity.features, cells)  # for each side
        # The temperatures before and after a step. Then the flood's queue, and each cell's basin.
        self.heat = machine.array(2 * cells, max(self.hottest, cells, self.unqueued))
        self.queue, self.basin_of = self.heat.from_element(0), self.heat.from_element(cells)
        # A root has its sums. Once it loses a merge, it has that merge's two ends and its precedence instead.
        self.parents = machine.array(basins, basins)
        self.points = self.ends = machine.array(basins, max(2**POINTS_BITS, 4**self.basin_bits) - 1)
        self.moments = self.precedences = machine.array(basins, machine.beyond)
        with machine.scratch():
            self.keys = machine.array(cells, _LEFT_OUT)
            self.borders = machine.array(cells, 4**capacity.features - 1)  # a bit for each side with no neighbour
            self.starts = machine.array(_LEFT_OUT + 3, cells)
        self.table = Table(
            machine, features=capacity.features, input_bits=capacity.input_bits, clusters=capacity.clusters, cells=cells
        )
        self.sorter = Sorter(machine, self.keys, self.queue, self.starts)
        self.ranking = Ranking(machine, self.precedences, self.height, STEEP_DROP)

    def trips(self, settings: Settings) -> Trips:
        cells, axes, clusters = self.capacity.cells, self.capacity.features, self.capacity.clusters
        basins, sides = min(self.capacity.basins, cells), 2 * axes
        return {
            **super().trips(settings),
            **self.table.trips(axes),
            **self.sorter.trips(),
            **self.ranking.trips(max(clusters, RANKED_MERGES)),
            self.prepare: (axes, cells),
            self.take_point: (axes,),
            self.mark_borders: (cells, axes),
            self.warm: (len(FULL_COUNT_STEPS), cells, settings.max_steps),
            self.step: (cells, sides),
            self.flood: (axes, cells, cells, sides),
            self.root_of: (2 * self.basin_bits + 1,),  # on average over a job, as it halves each path that it takes
            self.join: (sides,),
            self.name_clusters: (basins,) * 3,
            self.write_cell_map: (axes, cells, clusters),
        }

    def prepare(self) -> None:
        self.cells, self.sides, self.frame_points, self.on_rim = 1, self.features * 2, 0, 0
        for side in range(self.sides - 2, -2, -2):
            self.strides[side], self.strides[side + 1] = self.cells, self.cells
            self.cells *= self.shape[side >> 1]
            if self.cells > self.capacity.cells:
                self.failure = Status.BAD_SETTING
                return
        for cell in range(self.cells):
            self.counts[cell] = 0

    def take_point(self) -> None:
        cell, on_rim = 0, 0
        for axis in range(self.features):
            size, word = self.shape[axis], self.word
            if not self.failure:
                cell = cell * size + (word * size >> self.capacity.input_bits)
            if size > 1 and (word == 0 or word == self.last_word):
                on_rim = 1
        if self.failure:
            return
        self.frame_points += 1
        self.on_rim += on_rim
        if self.counts[cell] == self.fullest:
            self.outcome = Status.COUNTER_FULL
        else:
            self.counts[cell] += 1

    def learn(self, phase: int) -> None:
        if phase == 0:
            self.warm()
        else:
            self.flood()

    def mark_borders(self) -> None:
        for cell in range(self.cells):
            borders = 0
            for axis in range(self.features):
                place = cell // self.strides[axis * 2] % self.shape[axis]
                borders |= (0 if place else 1) + (2 if place + 1 == self.shape[axis] else 0) << axis * 2
            self.borders[cell] = borders

    def neighbour(self, cell: int, side: int) -> int:
        """At a border, the cell itself."""
        if self.borders[cell] >> side & 1:
            return cell
        return cell + self.strides[side] if side & 1 else cell - self.strides[side]

    def warm(self) -> None:
        """Give every cell its key: by its count if it is full, or else by the step in which it turns hot."""
        self.mark_borders()
        self.doublings, points = 0, _FIRST_DOUBLING
        while points <= min(self.frame_points, _LAST_DOUBLING):
            self.doublings, points = self.doublings + 1, points << 2
        cold, old, new = 0, 0, self.capacity.cells
        for cell in range(self.cells):
            count = self.counts[cell]
            if count >> self.doublings:
                self.keys[cell] = SOURCE_KEY + (self.doublings << 2) - (logarithm(count) >> LOG_FRACTION_BITS - 2)
                self.heat[cell], self.heat[cell + new] = self.hottest, self.hottest
            else:
                self.keys[cell], self.heat[cell] = COLD_KEY if count else _LEFT_OUT, 0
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
        reciprocal = ((1 << self.reciprocal_shift) + self.sides) // (self.sides + 1)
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
                mean = reciprocal * (total + bias) >> self.reciprocal_shift
                if self.counts[cell]:
                    mean = min(mean + (self.counts[cell] * self.half >> self.doublings), self.hottest)
                if mean != heat:
                    moving = True
                    heat = mean if fires & 1 else heat
                    if heat >= self.half and self.keys[cell] >= COLD_KEY:
                        self.keys[cell] = SOURCE_KEY + 1 + self.steps
                        turned += 1
                self.heat[cell + new] = heat
            fires >>= 1
        return moving, turned

    def flood(self) -> None:
        """Take the cells in the order of their keys. The cold and empty ones join the queue as the flood comes near."""
        self.sorter.sort(self.cells, _LEFT_OUT + 1)
        self.is_line, self.eighths = False, _CLEAR_EIGHTHS >> (self.doublings << 2) & 15
        for axis in range(self.features):
            if self.shape[axis] == self.cells:
                self.is_line, self.eighths = True, LINE_EIGHTHS
        for cell in range(self.cells):
            self.basin_of[cell] = self.unqueued if self.keys[cell] == _LEFT_OUT else self.queued
            self.keys[cell] = min(self.keys[cell], COLD_KEY)
        tail = self.starts[_LEFT_OUT]
        ring_end = tail
        self.basins, self.merges, self.any_clear, self.any_strong = 0, 0, False, False
        self.strays, self.fringe_strays, self.quiet_rings = 0, FRINGE_STRAYS, 0
        self.root_points = 1 << (bit_length(self.frame_points) >> 1)
        for head in range(self.cells):
            if head == ring_end:
                ring_end, self.quiet_rings = tail, self.quiet_rings + 1
            cell = self.queue[head]
            lowest = cell
            for side in range(self.sides):
                other = self.neighbour(cell, side)
                if self.basin_of[other] == self.unqueued:
                    self.queue[tail], self.basin_of[other] = other, self.queued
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
        if not self.failure:
            self.write_cell_map()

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
                score, clear = self.judge(root, rival, key)
                root, rival = min(root, rival), max(root, rival)
                self.points[root] += self.points[rival]
                self.moments[root] += self.moments[rival]
                self.merges += 1
                self.parents[rival], self.ends[rival] = root, basin << self.basin_bits | other
                if clear and self.wanted_clusters:
                    score += 1 << _SCORE_BITS
                elif clear:
                    self.ends[rival] = 0  # an edge that unites nothing
                self.precedences[rival] = (score + 1 << self.basin_bits) - self.merges

    def persistence(self, root: int, rival: int, level: int) -> int:
        return min(self.points[root] * level - self.moments[root], self.points[rival] * level - self.moments[rival])

    def judge(self, root: int, rival: int, key: int) -> tuple[int, int]:
        """A merge's score, which without k is 0 for a shallow one; and whether it is clear."""
        step = max(key - SOURCE_KEY, 0)
        score, fewest = self.persistence(root, rival, key), min(self.points[root], self.points[rival])
        clear, left = False, 0
        if fewest > self.largest_noise():
            left = self.persistence(root, rival, max(key - (STRONG_KEYS << self.is_line) - (step >> STRONG_SHIFT), 0))
            level = max(key - (CLEAR_KEYS << self.is_line) - (step * self.eighths >> 3), 0)
            clear = self.persistence(root, rival, level) > CLEAR_POINTS * (step + CLEAR_STEPS)
            if key == COLD_KEY and score > (_UNBRIDGED_SIZEABLE if fewest >= SIZEABLE_POINTS else _UNBRIDGED_ANY):
                clear = True
            if clear or (fewest >= SIZEABLE_POINTS and self.quiet_rings >= REMOTE_RINGS):
                clear, self.any_clear = True, True
                self.fringe_strays += FRINGE_STRAYS_PER_CLUSTER
            elif fewest >= SIZEABLE_POINTS and left > self.root_points << STRONG_ROOTS_SHIFT:
                self.any_strong = True
        if fewest == 1 and step >= STRAY_STEPS:
            self.strays, self.quiet_rings = self.strays + 1, 0
        if left <= 0 and not self.wanted_clusters:
            return 0, clear
        return score, clear

    def largest_noise(self) -> int:
        """The most points that could be a pile, or a chance clump among the strays."""
        largest = self.on_rim * PILE_QUARTERS >> 2 if self.on_rim <= self.frame_points >> RIM_SHIFT else 0
        if self.strays and self.quiet_rings < REMOTE_RINGS:
            largest = max(max(largest, SIZEABLE_POINTS - 1), self.strays - self.fringe_strays)
        return largest

    def choose_cutoff(self) -> int:
        if self.wanted_clusters:
            return self.ranking.cutoff_for(self.wanted_clusters, self.basins)
        due = min(((LATE_FACTOR * self.cells << self.doublings) - 1) // self.frame_points + 1, PERSISTENCE_STEPS)
        late = self.cells - self.starts[SOURCE_KEY + 1 + due]
        if not (self.any_strong and (self.any_clear or late << VOID_SHIFT > self.cells)):
            return self.machine.beyond
        _, cutoff = self.ranking.steepest_drop(RANKED_MERGES, self.basins)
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
                if self.clusters == self.capacity.clusters:
                    self.failure = Status.TABLE_FULL
                    return
                self.parents[basin], self.points[self.clusters] = self.clusters, 0
                self.clusters += 1
            else:  # a parent is older than its child, so it already holds its label
                self.parents[basin] = self.parents[self.parents[basin]]
        if self.clusters < self.wanted_clusters and self.outcome != Status.COUNTER_FULL:
            self.outcome = Status.FEWER_CLUSTERS

    def write_cell_map(self) -> None:
        """It also adds up the clusters' sizes."""
        self.table.begin_cell_map(self.features, False)
        for axis in range(self.features):
            self.table.set_axis(axis, self.shape[axis], self.strides[axis * 2])
        for cell in range(self.cells):
            cluster = self.parents[self.basin_of[cell]]
            self.table.add_cell(cluster)
            self.points[cluster] += self.counts[cell]
        for cluster in range(self.clusters):
            self.sizes[cluster] = self.points[cluster]
