"""HiDUALM as a microprogram. The model is `reference.hidualm`.

Without a threshold, a leaf is a box of bins: the product of a point's primes names the same set of
points as its box does. So each stored point keeps its box, and no rule or label table is needed.
"""

from ...reference.hidualm.capacity import MAX_NEIGHBORS, HiDUALMCapacity
from ...reference.hidualm.cut import (
    FLOOR_SHIFT,
    GAP_WEIGHT,
    PRIOR_LINKS,
    PRIOR_SHIFT,
    SINGLE_MARGIN,
    SIZE_WEIGHT,
    STRAY_POINTS,
    TERM_SHIFT,
)
from ...reference.hidualm.merge import ADJACENT_SHIFT
from ...reference.logarithm import OCTAVE
from ...reference.sampler import HASH_BITS, hash_words
from ...reference.status import Status
from ..serial.program import Program, logarithm
from .registers import register_table

_SCORE_BITS = 16


class HiDUALMProgram(Program):
    """`keys` holds each stored point's group: first its node, then its leaf, in the end its cluster."""

    def __init__(self, capacity: HiDUALMCapacity) -> None:
        points, far = capacity.points, 2**capacity.distance_bits - 1
        sum_bits = capacity.distance_bits + capacity.max_pairs.bit_length()
        super().__init__(register_table(capacity), max(sum_bits, HASH_BITS + 32), largest_size=points)
        self.capacity, self.far, self.full_scale = capacity, far, 2**capacity.input_bits - 1
        self.bin_bits, self.link_bits = (capacity.resolution - 1).bit_length(), points.bit_length()
        self.width, self.floor = self.variable(), self.variable()

        values = (points + 1) * capacity.features  # the point after the stored ones is the query
        self.words = self.table(values, self.full_scale)
        self.boxes = self.table(values, 4**self.bin_bits - 1)  # the lowest bin, above the highest
        self.keys, self.order = self.table(points, points), self.table(points, points)
        self.starts = self.table(points + 2, points)
        self.histogram = self.table(capacity.resolution, points)
        self.chain, self.gaps = self.table(points, values), self.table(points, far)
        self.precedences = self.table(points, 2 ** (_SCORE_BITS + self.link_bits) - 1)
        self.fates = self.table(points, 2 * points)  # twice the group's new name, and 1 for a kernel
        self.numbers = self.table(points, points)
        self.lowest = self.table((1 + MAX_NEIGHBORS) * MAX_NEIGHBORS, far)  # a sorted row, then the columns
        # These live while the tables that they lie in do not.
        self.bins, self.examples, self.anchors = self.fates, self.chain, self.chain

    def load(self) -> None:
        self.stored = min(self.frame_points, self.store_points)
        kept, row = 0, 0
        chosen = self.sampled_row(0)
        while True:
            self.take(kept)
            if row == chosen and kept < self.stored:
                kept += 1
                chosen = self.sampled_row(kept)
            if self.last:
                return
            row += 1

    def sampled_row(self, stratum: int) -> int:
        first = self.frame_points * stratum // self.stored
        length = self.frame_points * (stratum + 1) // self.stored - first
        fraction, _ = hash_words(stratum, 0, self.seed)
        return first + (length * fraction >> HASH_BITS)

    def take(self, point: int) -> None:
        self.width = self.features
        for place in range(point * self.width, (point + 1) * self.width):
            self.words[place] = self.word

    def bin_of(self, place: int) -> int:
        return self.words[place] * self.last_bin // self.full_scale

    def size_of(self, group: int) -> int:
        return self.starts[group + 1] - self.starts[group]

    def analyse(self) -> None:
        for place in range(self.stored * self.width):
            self.boxes[place] = self.last_bin
        self.group_by_box()
        for _ in range(self.divisive_levels):
            nodes = self.clusters
            for node in range(nodes):
                if self.size_of(node) >= self.smallest_zoomed:
                    for feature in range(self.width):
                        self.divide(self.starts[node], self.starts[node + 1], feature)
            self.group_by_box()
            if self.clusters == nodes:
                break
        self.leaves = self.clusters

    def divide(self, first: int, stop: int, feature: int) -> None:
        """Cut a node at the minima of one feature's ink. They all lie between its lowest and highest bins."""
        lowest, highest = self.beyond, 0
        for member in range(first, stop):
            bin_ = self.bin_of(self.order[member] * self.width + feature)
            self.bins[member] = bin_
            lowest, highest = min(lowest, bin_), max(highest, bin_)
        for bin_ in range(lowest, highest + 1):
            self.histogram[bin_] = 0
        for member in range(first, stop):
            self.histogram[self.bins[member]] += 1
        previous, floor_start, reach = 0, -1, self.capacity.ink_reach
        for bin_ in range(lowest, highest + 1):
            darkness = 0
            for centre in range(max(lowest, bin_ - reach), min(highest, bin_ + reach) + 1):
                count = self.histogram[centre]
                if count:
                    away = max(centre - bin_, bin_ - centre)
                    darkness += (self.ink_flank[away - 1] if away else self.ink_centre) * count
            if darkness < previous:
                floor_start = bin_
            elif darkness > previous and floor_start >= 0:
                self.narrow_boxes(first, stop, feature, floor_start + bin_ - 1 >> 1)
                floor_start = -1
            previous = darkness

    def narrow_boxes(self, first: int, stop: int, feature: int, end: int) -> None:
        for member in range(first, stop):
            place = self.order[member] * self.width + feature
            low, high = self.box(place)
            if self.bins[member] <= end:
                high = min(high, end)
            else:
                low = max(low, end + 1)
            self.boxes[place] = low << self.bin_bits | high

    def box(self, place: int) -> tuple[int, int]:
        box = self.boxes[place]
        return box >> self.bin_bits, box & (1 << self.bin_bits) - 1

    def group_by_box(self) -> None:
        groups = 0
        for point in range(self.stored):
            self.examples[groups] = point * self.width
            own, group, feature = self.examples[groups], 0, 0
            while feature < self.width:
                if self.boxes[self.examples[group] + feature] == self.boxes[own + feature]:
                    feature += 1
                else:
                    group += 1
                    feature = 0
            self.keys[point] = group
            groups = max(groups, group + 1)
        self.clusters = groups
        self.sort(self.stored, groups)

    def distance(self, one: int, other: int) -> int:
        first, total = one * self.width, 0
        shift = other * self.width - first
        for place in range(first, first + self.width):
            apart = self.words[place] - self.words[place + shift]
            if apart < 0:
                apart = -apart
            total += apart * apart
        return total

    def average(self, a: int, b: int) -> int:
        total = 0
        for row in range(self.starts[a], self.starts[a + 1]):
            for column in range(self.starts[b], self.starts[b + 1]):
                total += self.distance(self.order[row], self.order[column])
        return total // (self.size_of(a) * self.size_of(b))

    def linkage(self, a: int, b: int) -> int:
        size_a, size_b = self.size_of(a), self.size_of(b)
        if size_a + size_b == 2:
            return self.distance(self.order[self.starts[a]], self.order[self.starts[b]])
        if not self.neighbors or max(size_a, size_b) <= self.neighbors:
            return self.average(a, b)
        if size_a == 1:  # both directions pick the same pairs
            return self.directed(a, b)
        if size_b == 1:
            return self.directed(b, a)
        return min(self.directed(a, b), self.directed(b, a))

    def directed(self, a: int, b: int) -> int:
        """Eq. 13–17: sort the rows, sort the columns, and average the K×K corner."""
        depth, width = min(self.neighbors, self.size_of(a)), min(self.neighbors, self.size_of(b))
        stop = width + width * depth
        for place in range(width, stop):
            self.lowest[place] = self.far
        for row in range(self.starts[a], self.starts[a + 1]):
            for place in range(width):
                self.lowest[place] = self.far
            for column in range(self.starts[b], self.starts[b + 1]):
                self.keep_if_lower(0, width, self.distance(self.order[row], self.order[column]))
            for place in range(width):
                self.keep_if_lower(width + place * depth, depth, self.lowest[place])
        total = 0
        for place in range(width, stop):
            total += self.lowest[place]
        return total // (width * depth)

    def keep_if_lower(self, first: int, length: int, value: int) -> None:
        place = first + length - 1
        if value < self.lowest[place]:
            while place > first and value < self.lowest[place - 1]:
                self.lowest[place] = self.lowest[place - 1]
                place -= 1
            self.lowest[place] = value

    def conclude(self) -> None:
        for _ in range(self.merge_levels):
            before, name = self.clusters, 0
            self.build_chain()
            for link in range(before):
                if self.gaps[link] > self.merge_distance:
                    name += 2
                self.fates[self.chain[link]] = name
            self.unite()
            if self.clusters == before:
                break
        if self.automatic or self.wanted_clusters:
            self.build_chain()
            self.fuse_kernels(self.choose_cutoff())
            self.attach(True)
        if self.min_cluster_size > 1:
            for group in range(self.clusters):
                self.anchors[group] = 0 if self.size_of(group) < self.min_cluster_size else 1
            self.attach(False)
        for group in range(self.clusters):
            self.sizes[group] = self.size_of(group)
        self.outcome = Status.OK if self.automatic or self.clusters >= self.wanted_clusters else Status.FEWER_CLUSTERS

    def build_chain(self) -> None:
        """Prim's order. The places not yet reached hold the waiting groups, with their least distances so far."""
        groups = self.clusters
        for place in range(groups):
            self.chain[place], self.gaps[place] = place, self.far if place else 0
        for link in range(1, groups):
            source, best, least = self.chain[link - 1], link, self.beyond
            for place in range(link, groups):
                group = self.chain[place]
                gap = min(self.gaps[place], self.linkage(source, group))
                self.gaps[place] = gap
                if gap < least or (gap == least and group < self.chain[best]):
                    best, least = place, gap
            self.chain[best], self.chain[link] = self.chain[link], self.chain[best]
            self.gaps[best], self.gaps[link] = self.gaps[link], least

    def sides(self, link: int) -> tuple[int, int]:
        gap, first, stop = self.gaps[link], link - 1, link + 1
        while first and self.gaps[first] <= gap:
            first -= 1
        while stop < self.clusters and self.gaps[stop] < gap:
            stop += 1
        return first, stop

    def points_in(self, first: int, stop: int) -> int:
        total = 0
        for place in range(first, stop):
            total += self.size_of(self.chain[place])
        return total

    def choose_cutoff(self) -> int:
        """Score the links, and return the lowest precedence that is cut."""
        groups = self.clusters
        gap_logs = PRIOR_LINKS * (2 * self.capacity.input_bits - PRIOR_SHIFT + TERM_SHIFT) * OCTAVE
        for link in range(1, groups):
            first, stop = self.sides(link)
            smaller = min(self.points_in(first, link), self.points_in(link, stop))
            gap_log = logarithm(self.gaps[link] << TERM_SHIFT)
            score = logarithm(max(smaller - STRAY_POINTS << TERM_SHIFT, 1)) * SIZE_WEIGHT + gap_log * GAP_WEIGHT
            self.precedences[link] = (score + 1 << self.link_bits) - link
            gap_logs += gap_log
        if not self.automatic:
            return self.cutoff_for(self.wanted_clusters, groups)
        typical = gap_logs // (groups - 1 + PRIOR_LINKS)
        self.floor = SIZE_WEIGHT * (FLOOR_SHIFT + TERM_SHIFT) * OCTAVE + typical * GAP_WEIGHT
        drop, cutoff = self.steepest_drop(groups, groups)
        evidence = self.height(self.next_below(self.beyond, groups)) * 2 + drop
        return cutoff if evidence >= (logarithm(self.stored) + SINGLE_MARGIN * OCTAVE) * SIZE_WEIGHT else self.beyond

    def height(self, precedence: int) -> int:
        return max((precedence >> self.link_bits) - self.floor, 0)

    def fuse_kernels(self, cutoff: int) -> None:
        left, groups = 0, self.clusters
        for right in range(1, groups + 1):
            if right < groups and self.precedences[right] < cutoff:
                continue
            # The kernel is what the narrower of the two bounding links splits off.
            first, stop = left, right
            if left:
                _, stop = self.sides(left)
            if right < groups and (stop > right or not left):
                first, _ = self.sides(right)
                stop = right
            for place in range(left, right):
                self.fates[self.chain[place]] = first * 2 + 1 if place >= first and place < stop else place * 2
            left = right
        self.unite()

    def attach(self, leftovers: bool) -> None:
        """Each group that is no anchor joins the nearest that is."""
        for group in range(self.clusters):
            nearest, least = group, self.beyond
            for anchor in range(0 if self.anchors[group] else self.clusters):
                if self.anchors[anchor]:
                    distance = self.linkage(anchor, group)
                    if leftovers:
                        distance = min(distance << ADJACENT_SHIFT, self.average(anchor, group))
                    if distance < least:
                        nearest, least = anchor, distance
            self.fates[group] = nearest * 2
        self.unite()

    def unite(self) -> None:
        """Groups whose fates have one name become one. The kernels among them become the `anchors`."""
        groups, unnumbered = 0, self.capacity.points
        for name in range(self.clusters):
            self.numbers[name] = unnumbered
        for point in range(self.stored):
            fate = self.fates[self.keys[point]]
            name = fate >> 1
            if self.numbers[name] == unnumbered:
                self.numbers[name], self.anchors[groups] = groups, fate & 1
                groups += 1
            self.keys[point] = self.numbers[name]
        self.clusters = groups
        self.sort(self.stored, groups)

    def take_query(self) -> None:
        self.take(self.capacity.points)

    def classify(self) -> int:
        query = self.capacity.points * self.width
        for place in range(query, query + self.width):
            self.boxes[place] = self.bin_of(place)
        for point in range(self.stored):
            for feature in range(self.width):
                low, high = self.box(point * self.width + feature)
                bin_ = self.boxes[query + feature]
                if bin_ < low or bin_ > high:
                    break
                if feature + 1 == self.width:
                    return self.keys[point]
        cluster, least = 0, self.beyond
        for member in range(self.stored):  # in cluster order, so the lowest-numbered wins a tie
            distance = self.distance(self.order[member], self.capacity.points)
            if distance < least:
                cluster, least = self.keys[self.order[member]], distance
        return cluster
