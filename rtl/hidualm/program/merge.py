"""The agglomerative phase."""

from ....reference.hidualm import cut as rules
from ....reference.hidualm.capacity import HiDUALMCapacity
from ....reference.hidualm.merge import ADJACENT_SHIFT
from ....reference.hidualm.settings import Settings
from ....reference.hidualm.spacing import CODE_STEP
from ....reference.logarithm import OCTAVE
from ...serial.library import Ranking, bit_length, logarithm
from ...serial.places import Machine, Port, Routines, Variable
from ...serial.timing import Trips
from .linkage import Linkage
from .store import Store

_SCORE_BITS = 18


class Merge(Routines):
    """The *chain* lists the clusters in Prim's order. *Link* n joins its nth to those before, across a *gap*.

    Clusters are merged by giving them *fates* of one name, and then calling `unite`.
    """

    merge_levels = Port()
    merge_distance = Port()
    automatic = Port()
    wanted_clusters = Port()
    min_cluster_size = Port()
    last_bin = Port()

    floor = Variable()  # the score that counts as no height
    dimensions = Variable()
    typical = Variable()  # the mean looseness of all points
    least_looseness = Variable()  # that of half a bin

    def __init__(self, machine: Machine, capacity: HiDUALMCapacity, store: Store) -> None:
        super().__init__(machine)
        self.capacity, self.store, self.linkage = capacity, store, Linkage(machine, capacity, store)
        points, self.link_bits = capacity.points, capacity.points.bit_length()
        self.chain, self.gaps = machine.array(points, points), machine.array(points, self.linkage.far)
        self.anchors = self.chain.from_element(0)  # whether each cluster is one; the chain is done with by then
        self.precedences = machine.array(points, 2 ** (_SCORE_BITS + self.link_bits) - 1)
        self.fates = machine.array(points, 2 * points)  # twice the cluster's new name, and 1 more for a kernel
        self.numbers = machine.array(points, points)  # of each name, in the order of the clusters' first points
        self.clear = self.numbers.from_element(0)  # whether a link is clear; done with before `unite`
        self.ranking = Ranking(machine, self.precedences, self.height, extra_weight=rules.EXTRA_RANK_WEIGHT)

    def trips(self, settings: Settings) -> Trips:
        """The slowest case has a cluster for each point. Inner loops have their average."""
        points, half = self.capacity.points, self.capacity.points // 2 + 1
        return {
            **self.linkage.trips(),
            **self.ranking.trips(points),
            self.run: (settings.distance_levels, points, points),
            self.build_chain: (points, points, half),
            self.sides: (points, points),
            self.side: (points, 1),
            self.choose_cutoff: (points,),
            self.fuse_kernels: (points, 1),
            self.attach: (points, points),
            self.unite: (points, points),
        }

    def run(self) -> None:
        self.linkage.lifted = 0
        for _ in range(self.merge_levels):
            before, name = self.store.clusters, 0
            self.build_chain()
            for link in range(before):
                if self.gaps[link] > self.merge_distance:
                    name += 2
                self.fates[self.chain[link]] = name
            self.unite()
            if self.store.clusters == before:
                break
        if self.automatic or self.wanted_clusters:
            self.linkage.measure_spacings()
            self.linkage.lifted = 1
            self.build_chain()
            self.linkage.lifted = 0
            self.fuse_kernels(self.choose_cutoff())
            self.attach(True)
        if self.min_cluster_size > 1:
            for cluster in range(self.store.clusters):
                self.anchors[cluster] = 0 if self.store.size_of(cluster) < self.min_cluster_size else 1
            self.attach(False)

    def build_chain(self) -> None:
        """Prim's order. The places not yet reached hold the waiting clusters, with their least distances so far."""
        clusters = self.store.clusters
        for place in range(clusters):
            self.chain[place], self.gaps[place] = place, self.linkage.far if place else 0
        for link in range(1, clusters):
            source, best, least = self.chain[link - 1], link, self.machine.beyond
            for place in range(link, clusters):
                cluster = self.chain[place]
                gap = min(self.gaps[place], self.linkage.between(source, cluster))
                self.gaps[place] = gap
                if gap < least or (gap == least and cluster < self.chain[best]):
                    best, least = place, gap
            self.chain[best], self.chain[link] = self.chain[link], self.chain[best]
            self.gaps[best], self.gaps[link] = self.gaps[link], least

    def sides(self, link: int) -> tuple[int, int]:
        """The run of the chain that this link divides in the dendrogram."""
        gap, first, stop = self.gaps[link], link - 1, link + 1
        while first and self.gaps[first] <= gap:
            first -= 1
        while stop < self.store.clusters and self.gaps[stop] < gap:
            stop += 1
        return first, stop

    def side(self, first: int, stop: int) -> tuple[int, int]:
        """The points in a run of the chain, and their mean looseness."""
        points, total = 0, 0
        for place in range(first, stop):
            cluster = self.chain[place]
            for member in range(self.store.starts[cluster], self.store.starts[cluster + 1]):
                points += 1
                total += max(self.linkage.codes[self.store.order[member]] * CODE_STEP, self.least_looseness)
        return points, total // points

    def steps_of(self, first: int, stop: int) -> int:
        """The mean looseness of a run, in steps of a code."""
        _, looseness = self.side(first, stop)
        return looseness // CODE_STEP

    def score(self, link: int) -> tuple[int, int]:
        """Give a link its precedence. Returns the sum of its contrasts, and the logarithm of its size."""
        first, stop = self.sides(link)
        left_points, left = self.side(first, link)
        right_points, right = self.side(link, stop)
        gap_log = logarithm(max(self.gaps[link], 1))
        smaller, both = min(left_points, right_points), gap_log * 2 - left - right
        lesser = max(gap_log - max(left, right), rules.LEAST_CONTRAST)
        allowance, handicap, self.clear[link] = rules.NEAR_ALLOWANCE, 0, 0
        if (
            smaller >= rules.CLEAR_POINTS
            and lesser >= rules.clear_side(self.dimensions)
            and both >= rules.clear_sum(self.dimensions)
        ):
            self.clear[link] = 1
        if self.automatic:
            allowance = rules.automatic_allowance(self.dimensions)
        elif gap_log - self.typical >= rules.far_gap(self.dimensions):
            allowance = rules.FAR_ALLOWANCE
        elif max(left_points, right_points) << rules.MINOR_SHIFT < self.store.stored:
            handicap = OCTAVE
        strays = min(max(self.store.stored >> rules.STRAY_SHIFT, rules.FEWEST_STRAYS), rules.MOST_STRAYS)
        size_log = logarithm(max(smaller - strays << rules.SIZE_SHIFT, smaller))
        counted_gap = min(gap_log, self.typical + lesser + allowance)
        score = (size_log - handicap + logarithm(lesser)) * rules.WEIGHT + counted_gap * rules.GAP_WEIGHT
        self.precedences[link] = (score + 1 << self.link_bits) - link
        return both, size_log

    def choose_cutoff(self) -> int:
        """Score the links, and return the lowest precedence that is cut."""
        clusters, best, best_contrast, best_size_log = self.store.clusters, 0, 0, 0
        self.dimensions = min(self.store.width, rules.MOST_DIMENSIONS)
        self.least_looseness = (self.capacity.input_bits - 1 - bit_length(self.last_bin)) * (2 * OCTAVE)
        _, self.typical = self.side(0, clusters)
        for link in range(1, clusters):
            contrast, size_log = self.score(link)
            if self.precedences[link] > best:
                best, best_contrast, best_size_log = self.precedences[link], contrast, size_log
        if not self.automatic:
            return self.ranking.cutoff_for(self.wanted_clusters, clusters)
        self.floor = rules.floor_score(self.dimensions) + self.typical * rules.GAP_WEIGHT
        drop, cutoff = self.ranking.steepest_drop(clusters, clusters)
        if cutoff == best and drop >= rules.LONE_DROP and best_size_log >= rules.LONE_SIZE_LOG and self.dimensions > 1:
            return cutoff
        evidence = (
            self.dimensions * best_contrast + min(best_size_log, rules.MOST_SIZE_LOG)
        ) * rules.DROP_WEIGHT + drop
        return cutoff if drop > 0 and evidence >= rules.evidence_needed(self.dimensions) else self.machine.beyond

    def height(self, precedence: int) -> int:
        return max((precedence >> self.link_bits) - self.floor, 0)

    def fuse_kernels(self, cutoff: int) -> None:
        """Between each two links that are cut, unite the clusters of the kernel."""
        left, clusters = 0, self.store.clusters
        for right in range(1, clusters + 1):
            if right < clusters and self.precedences[right] < cutoff and not self.automatic & self.clear[right]:
                continue
            # The kernel is what the narrower of the two bounding links splits off. A clear link's keeps its fringe.
            first, stop, whole = left, right, 1
            if left:
                _, stop = self.sides(left)
                whole = self.clear[left]
            if right < clusters and (stop > right or not left):
                first, _ = self.sides(right)
                stop, whole = right, self.clear[right]
            name, loosest = -1, self.steps_of(first, stop) + rules.fringe_steps(self.dimensions)
            for place in range(left, right):
                fate = place * 2
                if place >= first and place < stop and (whole or self.steps_of(place, place + 1) <= loosest):
                    if name < 0:
                        name = fate
                    fate = name + 1
                self.fates[self.chain[place]] = fate
            left = right
        self.unite()

    def attach(self, leftovers: bool) -> None:
        """Each cluster that is no anchor joins the nearest that is."""
        for cluster in range(self.store.clusters):
            nearest, least = cluster, self.machine.beyond
            for anchor in range(0 if self.anchors[cluster] else self.store.clusters):
                if self.anchors[anchor]:
                    distance = self.linkage.between(anchor, cluster)
                    if leftovers:
                        distance = min(distance << ADJACENT_SHIFT, self.linkage.average(anchor, cluster))
                    if distance < least:
                        nearest, least = anchor, distance
            self.fates[cluster] = nearest * 2
        self.unite()

    def unite(self) -> None:
        """Clusters whose fates have one name become one. The kernels among them become the `anchors`."""
        clusters, unnumbered = 0, self.capacity.points
        for name in range(self.store.clusters):
            self.numbers[name] = unnumbered
        for point in range(self.store.stored):
            fate = self.fates[self.store.cluster_of[point]]
            name = fate >> 1
            if self.numbers[name] == unnumbered:
                self.numbers[name], self.anchors[clusters] = clusters, fate & 1
                clusters += 1
            self.store.cluster_of[point] = self.numbers[name]
        self.store.arrange(clusters)
