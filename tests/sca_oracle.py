"""SCA's parallel schedules read literally, with coordinates, sets and Python integers."""

import itertools
import math
from collections import Counter
from fractions import Fraction

from hidualm_oracle import log
from inkcell.reference.sca.heat import firing


class Oracle:
    """A fixed-point fit of `words` on a lattice of `shape`."""

    def __init__(self, settings, shape, words):
        self.settings, self.shape, self.points = settings, shape, len(words)
        self.cells = list(itertools.product(*map(range, shape)))
        self.counts = Counter(self.cell_of(point) for point in words.tolist())
        self.hottest = 2**settings.temperature_bits - 1
        self.paper = settings.stop == "coverage"
        self.full = (
            1 if self.paper or self.points < 512 else 2 if self.points < 2048 else 4 if self.points < 8192 else 8
        )
        self.sources = {cell for cell, count in self.counts.items() if count >= self.full}
        self.heat = {cell: self.hottest if cell in self.sources else 0 for cell in self.cells}
        self.steps, self.basin, self.edges = 0, {}, []
        self.members = []  # per basin: the cells of its cluster; merged basins share one list
        states = self._by_coverage() if settings.stop == "coverage" else self._by_persistence()
        order = sorted(set(states.values()))
        self.labels = [order.index(states[cell]) for cell in self.cells]

    def cell_of(self, point):
        return tuple(word * size >> self.settings.input_bits for word, size in zip(point, self.shape, strict=True))

    def around(self, cell):
        for axis, side in itertools.product(range(len(cell)), (-1, 1)):
            if 0 <= cell[axis] + side < self.shape[axis]:
                yield (*cell[:axis], cell[axis] + side, *cell[axis + 1 :])

    def _warm(self):
        """One step, unless none is allowed or none could change anything."""
        axes, following = len(self.shape), {}
        for cell in set(self.cells) - self.sources:
            near = [self.heat[other] for other in self.around(cell)]
            half = axes if self.settings.rounding == "nearest" else 0
            mean = (sum(near) + (2 * axes + 1 - len(near)) * self.heat[cell] + half) // (2 * axes + 1)
            following[cell] = min(self.hottest, mean + (self.hottest + 1) * self.counts[cell] // (2 * self.full))
        if self.steps == self.settings.max_steps or all(self.heat[cell] == new for cell, new in following.items()):
            return False
        self.steps += 1
        for cell, fires in zip(
            self.cells, firing(len(self.cells), self.steps, self.settings.random_state), strict=True
        ):
            if cell in following and (fires or self.settings.schedule == "synchronous"):
                self.heat[cell] = following[cell]
        return True

    def _hot(self):
        return [cell for cell in self.cells if self.heat[cell] > (0.8 if self.paper else 0.5) * self.hottest]

    def _enlarged(self, queue):
        for cell in queue:
            queue += [other for other in self.around(cell) if other not in queue]
        return queue

    def _take(self, cell, keys):
        taken = [other for other in self.around(cell) if other in self.basin]
        basin = self.basin[cell] = self.basin[min(taken, key=keys.get)] if taken else len(self.members)
        if not taken:
            self.members.append([])
        self.members[basin].append(cell)
        for other in taken:
            sides = self.members[basin], self.members[self.basin[other]]
            if sides[0] is not sides[1]:
                self.edges.append((basin, self.basin[other], *self._judge(sides, keys[cell], keys)))
                sides[0].extend(sides[1])
                self.members = [sides[0] if members is sides[1] else members for members in self.members]

    def _judge(self, sides, key, keys):
        """A merge's score, and whether it is clear, strong and shallow, and joins a stray."""

        def persistence(allowance):
            return min(sum(self.counts[cell] * (key - allowance - keys[cell]) for cell in side) for side in sides)

        step, line = max(key - 96, 0), sum(size > 1 for size in self.shape) <= 1
        share = {8: 0.375, 4: 0.625}.get(self.full, 0.75)
        deep = persistence((12 if line else 6) + int(share * step)) > 4 * (step + 16)
        fewest, left = (
            min(sum(self.counts[cell] for cell in side) for side in sides),
            persistence((6 if line else 3) + step // 4),
        )
        unbridged = key == 352 and persistence(0) > (384 if fewest >= 10 else 1024)
        strays, clears = (sum(edge[place] for edge in self.edges) for place in (6, 3))
        clear = (deep or unbridged) and fewest > strays - 16 - 2 * clears
        return persistence(0), clear, left > 16 * self._root() and fewest >= 10, left <= 0, fewest == 1 and step >= 64

    def _root(self):
        return 2 ** (self.points.bit_length() // 2)

    def _by_persistence(self):
        keys = {cell: 96 - (log(self.counts[cell]) - log(self.full)) // 64 for cell in self.sources}
        while len(keys) < len(self.cells) and self._warm():
            keys = dict.fromkeys(self._hot(), 96 + self.steps) | keys
        keys = dict.fromkeys(self.counts, 352) | keys
        queue = self._enlarged(sorted(keys, key=lambda cell: (keys[cell], cell)))
        keys = dict.fromkeys(self.cells, 352) | keys
        for cell in queue:
            self._take(cell, keys)
        undone = self._splits(keys)
        oldest = list(range(len(self.members)))
        for one, other, *_ in (edge for edge in self.edges if edge not in undone):
            pair = {oldest[one], oldest[other]}
            oldest = [min(pair) if name in pair else name for name in oldest]
        return {cell: oldest[basin] for cell, basin in self.basin.items()}

    def _splits(self, keys):
        ranked = sorted(self.edges, key=lambda edge: -edge[2])
        clear = [edge for edge in ranked if edge[3]]
        if self.settings.n_clusters:
            return (clear + [edge for edge in ranked if not edge[3]])[: self.settings.n_clusters - 1]
        due = math.ceil(Fraction(3 * self.full * len(self.cells), self.points))
        late = [key for key in keys.values() if key == 352 or key - 96 > due]
        if not (any(edge[4] for edge in ranked) and (clear or len(late) > len(self.cells) / 8)):
            return clear
        ranked = [edge for edge in ranked if not edge[5]]
        logs = [log(score + 8 * self._root()) for score in [*(edge[2] for edge in ranked), 0][:64]]
        drops = [(logs[rank - 1] - logs[rank]) * rank.bit_length() for rank in range(1, len(logs))]
        return clear + ranked[: drops.index(max(drops)) + 1]

    def _by_coverage(self):
        keys = dict.fromkeys(self.cells, 0)

        def points(cells):
            return sum(self.counts[cell] for cell in cells)

        while True:
            for cell in self._hot():
                if cell not in self.basin:
                    self._take(cell, keys)
            clusters = list({id(members): members for members in self.members}.values())  # oldest first
            largest = sorted(clusters, key=points, reverse=True)[: self.settings.n_clusters]
            if 5 * sum(map(points, largest)) >= 4 * self.points or not self._warm():
                break
        states = {cell: clusters.index(members) for members in largest for cell in members}
        for cell in self._enlarged(sorted(states)):
            if cell not in states:
                states[cell] = next(states[other] for other in self.around(cell) if other in states)
        return states
