"""The divisive phase: cut each cluster along every feature, level by level, and keep the cuts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled, kernel
from .grouping import OUTLIER, Labels, group_by
from .ids import FAINT, Ink, partition_of, segment, spread
from .primes import GROUP_FEATURES, UNKNOWN, look_up, max_partitions, new_table, prime_table
from .settings import Settings

UNMATCHED = -2  # a point that falls where no stored point did


class Level(NamedTuple):
    """One level's rules: the segments of every node (a cluster of the level before), and the labels."""

    first_segment: NDArray[np.int64]  # [node, feature]; 0 is one lit segment, for nodes left whole
    segment_count: NDArray[np.int16]  # [node, feature]; 0 for nodes left whole
    ends: NDArray[np.int16]
    lit: NDArray[np.bool_]
    root: NDArray[np.int16]  # [feature, bin] → partition, if there is one node: it has the most segments
    table: NDArray[np.int64]
    issued: NDArray[np.int64]  # the number of labels after each group of features


class Zoom:
    """The levels fitted to the stored points' bins, and the points' labels after each."""

    def __init__(self, bins: NDArray[np.int16], settings: Settings) -> None:
        self._settings = settings
        self.levels: list[Level] = []
        self.level_labels: list[Labels] = []
        labels = np.zeros(len(bins), np.int64)
        groups = -(-bins.shape[1] // GROUP_FEATURES)
        for _ in range(settings.divisive_levels):
            order, starts = group_by(labels)
            cuts = _cut_nodes(bins[order].T.copy(), starts, settings.ink, settings.smallest_zoomed)
            root = _tabulate(*cuts) if len(starts) == 2 else np.empty((0, 0), np.int16)
            level = Level(*cuts, root, new_table(groups * len(order)), np.zeros(groups, np.int64))
            self._descend(level, bins, labels, learn=True)
            self.levels.append(level)
            self.level_labels.append(labels.copy())
            if level.issued[-1] < len(starts):  # no more clusters than before
                break

    @property
    def leaves(self) -> Labels:
        return self.level_labels[-1]

    def walk(self, bins: NDArray[np.int16]) -> Labels:
        """The leaf that each point falls in, or OUTLIER, or UNMATCHED."""
        labels = np.zeros(len(bins), np.int64)
        for level in self.levels:
            self._descend(level, bins, labels, learn=False)
        return labels

    def _descend(self, level: Level, bins: NDArray[np.int16], labels: Labels, learn: bool) -> None:
        settings = self._settings
        primes = prime_table(GROUP_FEATURES, max_partitions(settings.resolution))
        if not level.table.flags.writeable:  # a memory-mapped pickle; the kernel is typed to learn
            level = level._replace(table=level.table.copy(), issued=level.issued.copy())
        faint_limit = 1 if settings.outlier_rule == "any" else bins.shape[1]
        _descend(level, bins, labels, primes, faint_limit if settings.threshold else 0, learn)


@compiled()
def _cut_nodes(
    bins: NDArray[np.int16], starts: NDArray[np.int64], ink: Ink, smallest_zoomed: int
) -> tuple[NDArray[np.int64], NDArray[np.int16], NDArray[np.int16], NDArray[np.bool_]]:
    """Run the IDS unit on every [feature, node's points] of `bins`."""
    shape = (len(starts) - 1, len(bins))
    first_segment, segment_count = np.zeros(shape, np.int64), np.zeros(shape, np.int16)
    counts, darkness = np.zeros(ink.resolution), np.zeros(ink.resolution)
    ends, lit = np.full(ink.resolution, ink.resolution - 1, np.int16), np.ones(ink.resolution, np.bool_)
    used = 1
    for node in range(shape[0]):
        if starts[node + 1] - starts[node] < smallest_zoomed:
            continue
        for feature in range(shape[1]):
            if used + ink.resolution > len(ends):
                ends, lit = np.concatenate((ends, ends)), np.concatenate((lit, lit))
            first, stop = spread(bins[feature, starts[node] : starts[node + 1]], ink, counts, darkness)
            count = segment(darkness, first, stop, ink, ends[used:], lit[used:])
            first_segment[node, feature], segment_count[node, feature] = used, count
            used += count
    return first_segment, segment_count, ends[:used], lit[:used]


@compiled()
def _tabulate(
    first_segment: NDArray[np.int64], _: NDArray[np.int16], ends: NDArray[np.int16], lit: NDArray[np.bool_]
) -> NDArray[np.int16]:
    partitions = np.empty((first_segment.shape[1], ends[0] + 1), np.int16)
    for feature, bin_ in np.ndindex(partitions.shape):
        partitions[feature, bin_] = partition_of(bin_, ends, lit, first_segment[0, feature])
    return partitions


@kernel()
def _descend(
    level: Level,
    bins: NDArray[np.int16],
    labels: Labels,
    primes: NDArray[np.int64],
    faint_limit: int,
    learn: bool,
) -> None:
    """Move each point from its node to the next level's. `faint_limit` faint features make an outlier."""
    first_segment, _, ends, lit, root, table, issued = level
    features = bins.shape[1]
    for point in range(len(bins)):
        node = label = labels[point]
        if node < 0:
            continue
        faint = 0
        for group in range(len(issued)):
            product = 1
            for lane in range(min(GROUP_FEATURES, features - group * GROUP_FEATURES)):
                feature = group * GROUP_FEATURES + lane
                if len(root):
                    partition = root[feature, bins[point, feature]]
                else:
                    partition = partition_of(bins[point, feature], ends, lit, first_segment[node, feature])
                faint += partition == FAINT
                product *= primes[lane, partition]
            if 0 < faint_limit <= faint:
                label = OUTLIER
                break
            if label != UNMATCHED:
                label = look_up(table, issued, group, label, product, learn)
                label = UNMATCHED if label == UNKNOWN else label
            if label == UNMATCHED and faint_limit == 0:
                break
        labels[point] = label
