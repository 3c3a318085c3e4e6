"""HiDUALM read literally: a drop per point, the whole product of primes, and full distance matrices.

It is slow, uses exact Python numbers, and shares no step with the model but the input words and the hash.
"""

import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
from inkcell.reference.sampler import hash_words

OUTLIER = -1


def primes():
    found = []
    for number in itertools.count(2):
        if all(number % prime for prime in itertools.takewhile(lambda p: p * p <= number, found)):  # noqa: B023
            found.append(number)
            yield number


def ink_table(s):
    """A drop's darkness at each distance from its centre, in words."""
    reach, peak = math.floor(s.ink_radius * s.resolution + 0.5), 2**s.ink_bits - 1
    if s.ink_shape == "gaussian":
        sigma = max(reach, 1) / 3
        drop = [peak * math.exp(-(x**2) / (2 * sigma**2)) for x in range(reach + 1)]
    else:
        flat = reach // 2 if s.ink_shape == "trapezoidal" else 0
        steps = reach + 1 - flat
        step = peak // steps if peak >= steps else Fraction(peak, steps)
        drop = [step * (steps - max(x - flat, 0)) for x in range(reach + 1)]
    return [math.floor(value) if s.rounding == "truncate" else round(value) for value in drop]


def ids_vector(bins, table, resolution, aggregation="sum", ceiling=None):
    drops = [[table[abs(x - q)] if abs(x - q) < len(table) else 0 for q in bins] for x in range(resolution)]
    combine = {"sum": sum, "max": max, "saturating-sum": lambda inks: min(sum(inks), ceiling)}[aggregation]
    return [combine(inks) for inks in drops]


def bin_primes(vector, threshold, supply):
    """Steps 11 to 14: the label of every bin."""
    is_lit = [Fraction(value) / max(vector) >= threshold for value in vector]
    kept = [value if lit else 0 for value, lit in zip(vector, is_lit, strict=True)]
    plateaus = [list(run) for _, run in itertools.groupby(range(len(kept)), key=kept.__getitem__)]
    ends = {
        (middle[0] + middle[-1]) // 2
        for before, middle, after in zip(plateaus, plateaus[1:], plateaus[2:], strict=False)
        if kept[before[0]] > kept[middle[0]] < kept[after[0]]
    }
    labels, prime = [], next(supply)
    for x, lit in enumerate(is_lit):
        labels.append(prime if lit else 1)
        if x in ends:
            prime = next(supply)
    return labels


def squared(a, b):
    return sum((x - y) ** 2 for x, y in zip(a, b, strict=True))


def linkage(A, B, name, k, fixed=True, lift=lambda point: 0):
    def pair(a, b):
        return squared(a, b) + lift(a) + lift(b)

    def mean(values):
        values = list(values)
        return sum(values) // len(values) if fixed else sum(values) / len(values)

    def centroid(C):
        centre = [Fraction(sum(column)) / len(C) for column in zip(*C, strict=True)]
        return [math.floor(value + Fraction(1, 2)) for value in centre] if fixed else centre

    def directed(rows, columns):
        matrix = np.array([[pair(a, b) for b in columns] for a in rows], object)
        return mean(np.sort(np.sort(matrix, axis=1), axis=0)[:k, :k].ravel())

    if name == "k2nn":
        return min(directed(A, B), directed(B, A))
    if name == "centroid":
        return squared(centroid(A), centroid(B)) + min(map(lift, A)) + min(map(lift, B))
    if name == "k-centroid":
        A, B = (sorted(C, key=lambda point, C=C: squared(point, centroid(C)))[:k] for C in (A, B))
    return {"single": min, "complete": max}.get(name, mean)([pair(a, b) for a in A for b in B])


def spacing(point, points):
    """A quarter of the sum of the four lowest distances, its own zero among them, cut to its four highest bits."""
    mean = max(sum(sorted(linkage([point], [other], "single", 1) for other in points)[:4]) // 4, 1)
    dropped = max(mean.bit_length() - 4, 0)
    return mean >> dropped << dropped


def sample(words, slots, seed, bits):
    """The row that each slot holds, after taking the rows one by one."""
    held, pinned, seen, rare_rows, strata = {}, set(), Counter(), 0, 0
    for row, point in enumerate(words):
        lap, slot = row // slots + 1, row % slots
        if slot % lap == 0:
            picked = slot + hash_words(strata % 2**16, strata // 2**16, seed)[0] * lap // 2**16
            strata += 1
        parts = [(feature, word * 8 // 2**bits) for feature, word in enumerate(point[:4])]
        seen.update(parts)
        if min(seen[part] for part in parts) <= 4 and rare_rows < slots // 4:
            rare_rows += 1
            slot = slot if lap == 1 else slots - rare_rows
            held[slot] = row
            pinned.add(slot)
        elif slot == picked and slot not in pinned:
            held[slot] = row
    return [held[slot] for slot in sorted(held)]


def log(value):
    exponent = value.bit_length() - 1
    return 256 * exponent + 256 * (value - 2**exponent) // 2**exponent


class Oracle:
    """A fixed-point fit of `words`. A cluster is a sorted list of point numbers."""

    def __init__(self, settings, words):
        self.settings, self.words = settings, words.tolist()
        self.history = []
        self.clusters = [list(range(len(words)))]
        self._divide()
        self.leaves = self.clusters
        if self.clusters:
            self._merge()
        self.prototypes = self._find_prototypes()

    def _become(self, clusters):
        self.clusters = sorted(sorted(cluster) for cluster in clusters)

    def _record(self):
        owner = {point: label for label, cluster in enumerate(self.clusters) for point in cluster}
        self.history.append([owner.get(point, OUTLIER) for point in range(len(self.words))])

    def _bins(self, point):
        return [word * (self.settings.resolution - 1) // (2**self.settings.input_bits - 1) for word in point]

    def _product(self, labels, point):
        """The point's label under one cluster's primes, or None for an outlier."""
        factors = [column[bin_] for column, bin_ in zip(labels, self._bins(point), strict=True)]
        rule = all if self.settings.outlier_rule == "every" else any
        return None if rule(factor == 1 for factor in factors) else math.prod(factors)

    def _divide(self):
        s = self.settings
        table = ink_table(s)
        threshold = Fraction(math.ceil(s.threshold * 65536), 65536)
        self.splits = []  # per level: {cluster: (labels of the bins, {product: child})}
        for _ in range(s.divisive_levels):
            split = {}
            for cluster in self.clusters:
                columns = list(zip(*(self._bins(self.words[point]) for point in cluster), strict=True))
                supply = primes()
                if len(cluster) == 1 or (s.small_stops_zoom and len(cluster) < s.min_cluster_size):
                    labels = [[2] * s.resolution] * len(columns)
                else:
                    ceiling = math.floor(s.saturation * table[0])
                    vectors = [ids_vector(bins, table, s.resolution, s.aggregation, ceiling) for bins in columns]
                    labels = [bin_primes(vector, threshold, supply) for vector in vectors]
                children = {}
                for point in cluster:
                    children.setdefault(self._product(labels, self.words[point]), []).append(point)
                children.pop(None, None)
                split[tuple(cluster)] = (labels, children)
            before = len(self.clusters)
            self.splits.append(split)
            self._become(child for _, children in split.values() for child in children.values())
            self._record()
            if len(self.clusters) <= before:
                break
        self.history += self.history[-1:] * (s.divisive_levels - len(self.history))

    def _distance(self, a, b, name=None, **options):
        A, B = ([self.words[point] for point in cluster] for cluster in (a, b))
        return linkage(A, B, name or self.settings.linkage, self.settings.n_neighbors, **options)

    def _merge(self):
        s = self.settings
        for _ in range(s.merge_levels if s.merge_distance is not None else 0):
            limit, before = s.merge_distance * (2**s.input_bits - 1) ** 2, self.clusters
            sets = [{number} for number in range(len(before))]
            for a, b in itertools.combinations(range(len(before)), 2):
                if self._distance(before[a], before[b]) <= limit:
                    joined = [members for members in sets if members & {a, b}]
                    sets = [members for members in sets if members not in joined] + [set().union(*joined)]
            self._become([point for number in members for point in before[number]] for members in sets)
            self._record()
            if len(self.clusters) == len(before):
                break
        if s.n_clusters or s.merge_distance is None:
            self._cut()
            self._record()
        if s.min_cluster_size > 1:
            large = [cluster for cluster in self.clusters if len(cluster) >= s.min_cluster_size]
            if large:
                self._attach(large, self._distance)
            self._record()

    def _attach(self, anchors, distance):
        grown = [list(anchor) for anchor in anchors]
        for cluster in self.clusters:
            if cluster not in anchors:
                distances = [distance(cluster, anchor) for anchor in anchors]
                grown[distances.index(min(distances))] += cluster
        self._become(grown)

    def _cut(self):
        s, points = self.settings, [self.words[point] for cluster in self.clusters for point in cluster]
        spacings = {tuple(point): spacing(point, points) for point in points}
        chain, gaps, waiting = self.clusters[:1], [0], self.clusters[1:]
        keys = [math.inf] * len(waiting)

        def lifted(a, b):
            name = "single" if s.linkage == "k2nn" and s.n_neighbors in (1, 2, 3, 4) else None
            return self._distance(a, b, name, lift=lambda point: spacings[tuple(point)] // 2)

        while waiting:
            fresh = [lifted(chain[-1], other) for other in waiting]
            keys = list(map(min, keys, fresh, strict=True))
            best = keys.index(min(keys))
            chain.append(waiting.pop(best))
            gaps.append(keys.pop(best))

        def looseness(clusters):
            half_bin = 2**s.input_bits // 2 ** math.ceil(math.log2(s.resolution)) // 2
            logs = [log(max(spacings[tuple(self.words[point])], half_bin**2)) for part in clusters for point in part]
            return sum(logs) // len(logs)

        d, strays, typical = min(len(points[0]), 8), sorted((2, len(points) // 256, 8))[1], looseness(chain)
        sides, scores, traits, clear = {}, {}, {}, set()
        ranges = [(0, len(chain))]
        for first, stop in ranges:  # the dendrogram, from the top
            if stop - first > 1:
                link = max(range(first + 1, stop), key=lambda link: (gaps[link], link))
                both, gap = (chain[first:link], chain[link:stop]), log(max(gaps[link], 1))
                smaller = min(sum(map(len, side)) for side in both)
                contrasts = [gap - looseness(side) for side in both]
                if smaller >= 4 and min(contrasts) >= 512 + 768 // d and sum(contrasts) >= min(3840, 12288 // d):
                    clear.add(link)
                far = gap - typical >= (0 if d <= 2 else 1408 + 4096 // d)
                minor = s.n_clusters and not far and all(8 * sum(map(len, side)) < len(points) for side in both)
                with_k, without_k = 2048 if far else 256, 1280 if d <= 2 else 128
                allowance = with_k if s.n_clusters else without_k
                size, lesser = max(smaller - strays, Fraction(smaller, 16)), max(min(contrasts), 32)
                size_log = log(int(16 * size)) - log(32 if minor else 16)
                scores[link] = (
                    size_log + Fraction(5, 4) * min(gap - typical, lesser + allowance) + log(lesser) - log(256)
                )
                traits[link] = Fraction(sum(contrasts), 2 * 256), Fraction(size_log, 256)
                sides[link] = (first, stop)
                ranges += [(first, link), (link, stop)]
        ranked = sorted(scores, key=lambda link: (-scores[link], link))
        if s.n_clusters or not ranked:
            cuts = ranked[: (s.n_clusters or 1) - 1]
        else:
            count = self._outstanding([scores[link] for link in ranked], *traits[ranked[0]], d)
            cuts = clear.union(ranked[:count])

        bounds, kernels = [0, *sorted(cuts), len(chain)], []
        for left, right in itertools.pairwise(bounds):
            if left in sides and sides[left][1] <= right:
                link, members = left, chain[left : sides[left][1]]
            else:
                link, members = right, chain[sides[right][0] if right in sides else 0 : right]
            loosest = looseness(members) // 32 + (16 if d <= 2 else 8)
            dense = [cluster for cluster in members if link in clear or looseness([cluster]) // 32 <= loosest]
            kernels.append(sorted(point for cluster in dense for point in cluster))
        fused = {point for kernel in kernels for point in kernel}
        self._become(kernels + [cluster for cluster in chain if cluster[0] not in fused])
        self._attach(sorted(kernels), lambda a, b: min(self._distance(a, b, "average"), 8 * self._distance(a, b)))

    def _outstanding(self, scores, contrast, size_log, d):
        """The best link's mean contrast and log size are in octaves, as the heights become."""
        heights = [max(score - 1024 - Fraction(4096 // d, 4), 0) / Fraction(256) for score in scores] + [0]
        drops = [(heights[j - 1] - heights[j]) * (j.bit_length() + 1) / 2 for j in range(1, len(heights))]
        drop, count = max(drops), drops.index(max(drops)) + 1
        evidence = d * (contrast - Fraction(3, 4)) + (drop + min(size_log, 7)) / 2
        lone = d > 1 and count == 1 and drop >= 2.5 and size_log >= 6
        return count if drop and (lone or evidence >= (11.75 if d == 1 else 9.75)) else 0

    def _narrowed(self, point):
        return [word >> max(self.settings.input_bits - 12, 0) for word in point]

    def _find_prototypes(self):
        """(centre, cluster) for each piece."""

        def centre(points):
            columns = zip(*points, strict=True)
            return [math.floor(Fraction(sum(column), len(points)) + Fraction(1, 2)) for column in columns]

        pieces = [[self._narrowed(self.words[point]) for point in cluster] for cluster in self.clusters]
        owners = list(range(len(pieces)))
        while 0 < len(pieces) < self.settings.n_prototypes:
            spreads = {
                (number, feature): sum((point[feature] - middle) ** 2 for point in piece)
                for number, piece in enumerate(pieces)
                for feature, middle in enumerate(centre(piece))
            }
            number, feature = max(spreads, key=spreads.get)
            if not spreads[number, feature]:
                break
            piece = pieces[number]
            mean = Fraction(sum(point[feature] for point in piece), len(piece))
            pieces[number] = [point for point in piece if point[feature] <= mean]
            pieces.append([point for point in piece if point[feature] > mean])
            owners.append(owners[number])
        return [(centre(piece), owner) for piece, owner in zip(pieces, owners, strict=True)]

    def predict(self, point):
        table = self.settings.table
        if table == "rules" or self.settings.threshold:
            return self._by_rules(point)
        if table == "cells" or (table == "auto" and len(point) <= 2):
            return self._by_cells(point)
        return self._by_prototypes(point)

    def _by_cells(self, point):
        def steps(other):
            return sum(abs(a - b) for a, b in zip(self._bins(point), self._bins(other), strict=True))

        return min(zip(map(steps, self.words), self.history[-1], strict=True))[1]

    def _by_prototypes(self, point):
        return min(self.prototypes, key=lambda prototype: squared(self._narrowed(point), prototype[0]))[1]

    def _by_rules(self, point):
        if not self.clusters:
            return OUTLIER
        node = list(range(len(self.words)))
        for split in self.splits:
            labels, children = split[tuple(node)]
            product = self._product(labels, point)
            if product is None:
                return OUTLIER
            if product not in children:
                return self._by_prototypes(point)
            node = children[product]
        return self.history[-1][node[0]]
