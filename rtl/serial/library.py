"""Routines that more than one microprogram calls."""

from collections.abc import Callable

from ...reference.logarithm import LOG_FRACTION_BITS, OCTAVE
from .places import Array, Machine, Routines
from .timing import Trips


def bit_length(value: int) -> int:
    length = 0
    while value:
        value >>= 1
        length += 1
    return length


def logarithm(value: int) -> int:
    """As `reference.logarithm`."""
    exponent = bit_length(value) - 1
    if exponent > LOG_FRACTION_BITS:
        return (exponent - 1) * OCTAVE + (value >> exponent - LOG_FRACTION_BITS)
    return (exponent - 1) * OCTAVE + (value << LOG_FRACTION_BITS - exponent)


class Sorter(Routines):
    """A stable counting sort. It lists the items in `order`, where the run of each key begins at its `starts`."""

    def __init__(self, machine: Machine, keys: Array, order: Array, starts: Array) -> None:
        """`starts` needs two more elements than there are keys."""
        super().__init__(machine)
        self.keys, self.order, self.starts = keys, order, starts

    def trips(self) -> Trips:
        return {self.sort: (self.starts.length, self.keys.length) * 2}

    def sort(self, items: int, keys: int) -> None:
        # The counts begin two places up: summing makes them starts one place up, and placing the items, in place.
        for key in range(keys + 2):
            self.starts[key] = 0
        for item in range(items):
            self.starts[self.keys[item] + 2] += 1
        for key in range(keys):
            self.starts[key + 2] += self.starts[key + 1]
        for item in range(items):
            key = self.keys[item] + 1
            self.order[self.starts[key]] = item
            self.starts[key] += 1


class Ranking(Routines):
    """Chooses which of a tree's links to cut. Links are numbered from 1, so there is one fewer than `nodes`.

    A link's *precedence* is its score above a tie-break that is never 0, so no two are equal.
    The *cutoff* is the lowest precedence that is cut. `height` gives a precedence's score on the scale
    on which drops are compared; it is also asked for precedence 0, which stands for the end of the links.
    Unless `steep` is 0, a drop of that much wins over all earlier ones. `extra_weight` adds to each rank's bit length.
    """

    def __init__(
        self, machine: Machine, precedences: Array, height: Callable[[int], int], steep: int = 0, extra_weight: int = 0
    ) -> None:
        super().__init__(machine)
        self.extra_weight = extra_weight
        self.precedences, self.height, self.steep, self.beyond = precedences, height, steep, machine.beyond

    def trips(self, most_cut: int) -> Trips:
        return {
            self.next_below: (self.precedences.length,),
            self.cutoff_for: (most_cut,),
            self.steepest_drop: (most_cut,),
        }

    def next_below(self, bound: int, nodes: int) -> int:
        """The highest precedence under `bound`, or 0."""
        best = 0
        for link in range(1, nodes):
            precedence = self.precedences[link]
            if precedence > best and precedence < bound:
                best = precedence
        return best

    def cutoff_for(self, clusters: int, nodes: int) -> int:
        cutoff = self.beyond
        for _ in range(1, min(clusters, nodes)):
            cutoff = self.next_below(cutoff, nodes)
        return cutoff

    def steepest_drop(self, most_clusters: int, nodes: int) -> tuple[int, int]:
        """The largest of `reference.logarithm.weighted_drops`, and the cutoff just before it."""
        steepest = -1
        cutoff = self.beyond
        upper = self.next_below(cutoff, nodes)
        for rank in range(1, min(most_clusters, nodes)):
            lower = self.next_below(upper, nodes)
            drop = (self.height(upper) - self.height(lower)) * (bit_length(rank) + self.extra_weight)
            if drop > steepest:
                steepest, cutoff = drop, upper
                if self.steep:
                    steepest = min(drop, self.steep - 1)
            if not self.height(lower):
                break
            upper = lower
        return steepest, cutoff
