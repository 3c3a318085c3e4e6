"""SCA's parallel schedules read literally, with coordinates, sets and Python integers."""

import itertools
import math
from collections import Counter, namedtuple
from fractions import Fraction

from hidualm_oracle import log
from inkcell.reference.sca.heat import firing

Edge = namedtuple("Edge", "one other score clear strong shallow stray ring")


class Oracle:
    """A fixed-point fit of `words` on a lattice of `shape`."""

    def __init__(self, settings, shape, words):
        self.settings, self.shape, self.points = settings, shape, len(words)
        self.spanned = [axis for axis in range(len(shape)) if axis not in (settings.categorical or ())]
        self.cells = list(itertools.product(*map(range, shape)))
        self.counts = Counter(self.cell_of(point) for point in words.tolist())
        ends = (0, 2**settings.input_bits - 1)
        on_rim = sum(any(word in ends and size > 1 for word, size in zip(point, shape, strict=True)) for point in words)
        self.pile = int(0.75 * on_rim) if on_rim <= self.points / 64 else 0
        self.hottest = 2**settings.temperature_bits - 1
        self.paper = settings.stop == "coverage"
        self.full = (
            1 if self.paper or self.points < 512 else 2 if self.points < 2048 else 4 if self.points < 8192 else 8
        )
        self.sources = {cell for cell, count in self.counts.items() if count >= self.full}
        self.heat = {cell: self.hottest if cell in self.sources else 0 for cell in self.cells}
        self.steps, self.basin, self.edges, self.rings = 0, {}, [], Counter()
        self.members = []  # per basin: the cells of its cluster; merged basins share one list
        states = self._by_coverage() if settings.stop == "coverage" else self._by_persistence()
        order = sorted(set(states.values()))
        self.labels = [order.index(states[cell]) if cell in states else -1 for cell in self.cells]

    def cell_of(self, point):
        return tuple(word * size >> self.settings.input_bits for word, size in zip(point, self.shape, strict=True))

    def around(self, cell):
        for axis, side in itertools.product(self.spanned, (-1, 1)):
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
        self.rings = dict.fromkeys(queue, 0)
        for cell in queue:
            reached = [other for other in self.around(cell) if other not in self.rings]
            queue += reached
            self.rings |= dict.fromkeys(reached, self.rings[cell] + 1)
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
                self.edges.append(Edge(basin, self.basin[other], *self._judge(sides, cell, keys)))
                sides[0].extend(sides[1])
                self.members = [sides[0] if members is sides[1] else members for members in self.members]

    def _judge(self, sides, at, keys):
        """The rest of the `Edge` of a merge that the cell `at` makes."""

        def persistence(allowance):
            return min(sum(self.counts[cell] * (key - allowance - keys[cell]) for cell in side) for side in sides)

        key, ring = keys[at], self.rings[at]
        step, line = max(key - 96, 0), sum(self.shape[axis] > 1 for axis in self.spanned) <= 1
        share = 0.875 if line else {8: 0.375, 4: 0.625}.get(self.full, 0.75)
        fewest = min(sum(self.counts[cell] for cell in side) for side in sides)
        strays, clears = [edge for edge in self.edges if edge.stray], sum(edge.clear for edge in self.edges)
        remote = ring - (strays[-1].ring if strays else 0) >= 8
        clump = bool(strays) and (fewest < 10 or fewest <= len(strays) - 16 - 2 * clears)
        noise = fewest <= self.pile or (clump and not remote)

        deep = persistence((12 if line else 6) + int(share * step)) > 4 * (step + 16)
        unbridged = key == 352 and persistence(0) > (384 if fewest >= 10 else 1024)
        clear = (deep or unbridged or (remote and fewest >= 10)) and not noise
        left = persistence((6 if line else 3) + step // 4)
        strong = left > 16 * self._root() and fewest >= 10 and not noise
        return persistence(0), clear, strong, left <= 0 or noise, fewest == 1 and step >= 64, ring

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
        ranked = sorted(self.edges, key=lambda edge: -edge.score)
        clear = [edge for edge in ranked if edge.clear]
        if self.settings.n_clusters:
            islands = len(self.members) - len(self.edges)
            return (clear + [edge for edge in ranked if not edge.clear])[: max(self.settings.n_clusters - islands, 0)]
        due = math.ceil(Fraction(3 * self.full * len(self.cells), self.points))
        late = [cell for cell in self.basin if keys[cell] == 352 or keys[cell] - 96 > due]
        if not (any(edge.strong and not edge.clear for edge in ranked) and (clear or len(late) > len(self.cells) / 8)):
            return clear
        ranked = [edge for edge in ranked if not edge.shallow]
        logs = [log(score + 8 * self._root()) for score in [*(edge.score for edge in ranked), 0][:64]]
        drops = [(logs[rank - 1] - logs[rank]) * rank.bit_length() for rank in range(1, len(logs))]
        steep = [rank for rank, drop in enumerate(drops, 1) if drop >= 4 * 256]
        return clear + ranked[: steep[-1] if steep else drops.index(max(drops)) + 1]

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
