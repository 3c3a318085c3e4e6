"""A function as ALM keeps it: a narrow path for each plane, and the certainty of each of its bins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernels import kernel
from .table import Arrays, Table, whole_numbers

MAX_INPUTS = 64
MAX_CORE_INPUTS = 4
MAX_PARTITIONED = 6  # inputs with several partitions; with more, all the weights of a point could round to 0
MAX_PARTITIONS = 64
MAX_BINS = 256
MAX_NODES = 2**17
MAX_PADDED_NODES = 2**18  # in a core

MAX_OUTPUT_BITS = 15  # a core answers with a signed 16-bit word, and keeps −1 for "no answer"
FRACTION_BITS = 16  # of a place between two nodes, and of a membership
CERTAINTY_BITS = 11
WEIGHT_SHIFT = 9  # brings membership · certainty down to a multiplier's 18 bits
# Inputs share the output between them, so one's path must swing further than the output does: it has three more bits,
# and can run from three ranges below the output's to four above it.
HEADROOM_BITS = 3
RANGES_BELOW = 3

ONE = float(2**FRACTION_BITS)
Floats = NDArray[np.float64]


def output_bits_of(input_bits: int) -> int:
    """The word length of targets and outputs."""
    return min(input_bits, MAX_OUTPUT_BITS)


def axis_bits(nodes: int) -> int:
    """Of a node's number on an axis in a core, where a point always lies between two."""
    return max(1, (nodes - 1).bit_length())


def path_limits(input_bits: int | None) -> tuple[int, int]:
    """The lowest and the highest value of a path, in output words or in float's fractions."""
    span = 1 if input_bits is None else 2 ** output_bits_of(input_bits)
    return -RANGES_BELOW * span, (2**HEADROOM_BITS - RANGES_BELOW) * span - (input_bits is not None)


def plane_counts(partitions: Sequence[int]) -> list[int]:
    """Each input has a plane for every combination of the other inputs' partitions.

    >>> plane_counts([2, 3, 4])
    [12, 8, 6]
    """
    return [math.prod(partitions) // own for own in partitions]


def check_size(partitions: Sequence[int], bins: int) -> None:
    if sum(count > 1 for count in partitions) > MAX_PARTITIONED:
        raise InputError(f"at most {MAX_PARTITIONED} inputs can have more than one partition")
    if (planes := sum(plane_counts(partitions))) * bins > MAX_NODES:
        raise InputError(
            f"{planes:,} planes of {bins} bins have more than {MAX_NODES:,} in all: lower partitions or resolution"
        )


@dataclass(frozen=True, eq=False)
class Paths(Table):
    """Gives a point an output word: the mean of the paths around it, weighted by membership and certainty.

    A *node* is one bin of one plane. Along its own input, a point lies between two bins; along each other input,
    between the peaks of two triangular partitions. Its *membership* of a node is the product of its nearness to each.

    Parameters
    ----------
    partitions
        How many each input has.
    paths, certainties
        Both [plane, bin]. The first input's planes come first, and among them the last other input changes fastest.
    peaks
        For one input after another, where its partitions peak, as scaled values. With none, they are evenly spaced.

    >>> Paths((1,), np.array([[0, 8]]), np.ones((1, 2))).outputs(np.array([[4.0], [8.0]]), input_bits=4)
    array([2., 4.])
    """

    kind = "paths"

    partitions: tuple[int, ...]
    paths: Floats
    certainties: Floats
    peaks: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        partitions = tuple(whole_numbers("partitions", self.partitions, 1, 1, MAX_PARTITIONS).tolist())
        object.__setattr__(self, "partitions", partitions)
        for name in ("paths", "certainties", "peaks"):
            object.__setattr__(self, name, np.array(getattr(self, name), np.float64, order="C"))
        if not (1 <= len(partitions) <= MAX_INPUTS and self.paths.ndim == 2 and 2 <= self.resolution <= MAX_BINS):
            raise InputError(f"paths have 1 to {MAX_INPUTS} inputs, and planes of 2 to {MAX_BINS} bins")
        check_size(partitions, self.resolution)
        if not self.paths.shape == self.certainties.shape == (self.first_planes[-1], self.resolution):
            raise InputError(f"these partitions need {self.first_planes[-1]} planes of paths and of certainties")
        if not ((self.certainties >= 1) & (self.certainties < 2**CERTAINTY_BITS)).all():
            raise InputError(f"certainties must be from 1 to {2**CERTAINTY_BITS - 1}")
        if self.peaks.shape not in ((0,), (sum(partitions),)) or not all(
            np.isfinite(own).all() and (np.diff(own) > 0).all() for own in self._peaks_by_input
        ):
            raise InputError("peaks must rise, and have one for each partition")

    @property
    def features(self) -> int:
        return len(self.partitions)

    @property
    def n_clusters(self) -> int:
        return 0

    @property
    def resolution(self) -> int:
        return self.paths.shape[1]

    @cached_property
    def first_planes(self) -> NDArray[np.int64]:
        """The number of each input's first plane, and last that of all planes."""
        return np.array([0, *accumulate(plane_counts(self.partitions))])

    @property
    def _peaks_by_input(self) -> list[Floats]:
        return np.split(self.peaks, np.cumsum(self.partitions)[:-1]) if len(self.peaks) else []

    def check_words(self, input_bits: int | None) -> None:
        lowest, highest = path_limits(input_bits)
        whole = input_bits is None or not ((self.paths % 1).any() or (self.certainties % 1).any())
        if not (whole and ((self.paths >= lowest) & (self.paths <= highest)).all()):
            raise InputError(f"paths must be from {lowest} to {highest}, and in fixed point whole, like certainties")

    def places(self, points: Floats, input_bits: int | None) -> tuple[Floats, Floats]:
        """Where scaled points lie among the bins and among the partitions' peaks, which are numbered from 0."""
        fractions = points * math.ldexp(1, -(input_bits or 0))
        among_peaks = fractions * (np.array(self.partitions) - 1)
        for axis, peaks in enumerate(self._peaks_by_input):
            place = np.interp(points[:, axis], peaks, np.arange(len(peaks)))
            among_peaks[:, axis] = place if input_bits is None else np.floor(place * ONE) / ONE
        return fractions * (self.resolution - 1), among_peaks

    def outputs(self, points: Floats, input_bits: int | None) -> Floats:
        """Whole words, or in float fractions from 0 to 1."""
        fixed, top = input_bits is not None, 1 if input_bits is None else 2 ** output_bits_of(input_bits) - 1
        tables = (np.array(self.partitions), self.first_planes, self.paths, self.certainties)
        outputs = np.empty(len(points))
        _infer(*self.places(points, input_bits), *tables, fixed, float(top), *plane_lists(), outputs)
        return outputs

    def label(self, points: Floats, input_bits: int | None, labels: NDArray[Any]) -> None:
        labels[:] = self.outputs(points, input_bits)

    def arrays(self) -> Arrays:
        sizes = {"partitions": np.array(self.partitions), "peaks": self.peaks}
        return sizes | {"paths": self.paths, "certainties": self.certainties}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(tuple(arrays["partitions"]), arrays["paths"], arrays["certainties"], arrays["peaks"])


def plane_lists() -> tuple[NDArray[np.int64], Floats]:
    """Room for what `list_planes` lists."""
    return np.empty(2**MAX_PARTITIONED, np.int64), np.empty(2**MAX_PARTITIONED)


@kernel(inline="always")
def cut(value: float, fixed: bool) -> float:
    """Fixed point drops the fraction of every product."""
    return np.floor(value) if fixed else value


@kernel(inline="always")
def _between(place: float, nodes: int) -> tuple[int, float]:
    """The node below a place, and the place's nearness to the node above, out of `ONE`."""
    below = min(int(place), nodes - 2)
    return below, (place - below) * ONE


@kernel(inline="always")
def list_planes(
    among_peaks: Floats,
    partitions: NDArray[np.int64],
    own: int,
    fixed: bool,
    planes: NDArray[np.int64],
    memberships: Floats,
) -> int:
    """List the planes of input `own` around a point, with its memberships of them, and return how many there are."""
    planes[0], memberships[0], count = 0, ONE, 1
    for axis in range(len(partitions)):
        if axis == own or partitions[axis] == 1:
            continue
        below, nearness = _between(among_peaks[axis], partitions[axis])
        for lower in range(count):
            plane, membership = planes[lower] * partitions[axis] + below, memberships[lower] / ONE
            planes[lower], memberships[lower] = plane, cut(membership * (ONE - nearness), fixed)
            planes[lower + count], memberships[lower + count] = plane + 1, cut(membership * nearness, fixed)
        count *= 2
    return count


@kernel()
def _infer(
    among_bins: Floats,
    among_peaks: Floats,
    partitions: NDArray[np.int64],
    first_planes: NDArray[np.int64],
    paths: Floats,
    certainties: Floats,
    fixed: bool,
    top: float,
    planes: NDArray[np.int64],
    memberships: Floats,
    outputs: Floats,
) -> None:
    """The paper's equation 4. In fixed point every sum is a whole number below 2⁵³, so float64 holds it exactly."""
    for point in range(len(outputs)):
        total = moment = 0.0
        for own in range(len(partitions)):
            below, nearness = _between(among_bins[point, own], paths.shape[1])
            for listed in range(list_planes(among_peaks[point], partitions, own, fixed, planes, memberships)):
                plane = first_planes[own] + planes[listed]
                for side in range(2):
                    membership = cut(memberships[listed] * (nearness if side else ONE - nearness) / ONE, fixed)
                    weight = cut(membership * certainties[plane, below + side] / 2**WEIGHT_SHIFT, fixed)
                    total += weight
                    moment += weight * paths[plane, below + side]
        mean = np.floor((moment + np.floor(total / 2)) / total) if fixed else moment / total
        outputs[point] = min(max(mean, 0.0), top)
