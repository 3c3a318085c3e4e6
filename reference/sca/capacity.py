"""The sizes that are fixed when an SCA core is generated, and every width that follows from them."""

import math
from dataclasses import dataclass
from itertools import count

from ..capacity import USUAL_KMEANS_LANES, Capacity, next_power_of_two
from ..errors import InputError
from ..quantiser import MAX_INPUT_BITS, MIN_INPUT_BITS
from .settings import (
    MAX_CELLS,
    MAX_COUNT_BITS,
    MAX_FEATURES,
    MAX_TEMPERATURE_BITS,
    MIN_TEMPERATURE_BITS,
    RANKED_MERGES,
    Settings,
)

MAX_CLUSTERS = 2**15 - 1  # a label is a signed 16-bit word

# By the number of features. With more, noise starts fewer basins, and each lane needs more line buffers.
_USUAL_BASINS = {1: 8192, 2: 8192, 3: 6144, 4: 4608, 5: 4096, 6: 3584}
_USUAL_LANES = {1: 16, 2: 16, 3: 8, 4: 8, 5: 4, 6: 2}
_LEAST_USUAL_STRIDE = 4000


def side_of(cells: int, axes: int) -> int:
    """The longest side of a lattice with equal axes and at most so many cells."""
    return math.floor(cells ** (1 / axes) + 1e-9)


def widest_stride(shape: tuple[int, ...]) -> int:
    """The most cells between two neighbours."""
    return max((math.prod(shape[axis + 1 :]) for axis, size in enumerate(shape) if size > 1), default=1)


@dataclass(frozen=True)
class SCACapacity(Capacity):
    """The most that one core can do. Registers choose any lattice that fits at run time.

    Parameters
    ----------
    features, cells, clusters
        The most axes, cells in all, and clusters.
    input_bits, temperature_bits
        Word lengths. A model must use the same.
    count_bits
        Bits of a cell's counter.
    basins
        Rows of the union-find. A lattice can need one for every other cell, but seldom does. 0 chooses
        enough for noise in 40,000 cells: 8,192 on two axes, down to 3,584 on six.
    stride
        The most cells between two neighbours, which sizes the line buffers. 0 chooses 4,000, or
        what a lattice with equal axes needs if that is more.
    lanes
        Cells heated per clock, a power of two up to 32. 0 chooses 16 for two axes, down to 2 for six.
    bus_words
        16-bit words per beat of the input stream, a power of two. 0 chooses a point's worth.
    fades
        Whether a fit can start from the last one's faded counts. It needs the pipelined architecture.
    kmeans_lanes
        Centres compared per clock with `refine="kmeans"`. 0 leaves that loop out. It needs the pipelined architecture.
    categories
        Whether an axis can be `categorical`. It needs a `guard`.
    architecture, front_end, user_bits, point_lanes, records, guard
        See `Capacity`. A serial core has no lanes and no line buffers, and stops only by persistence.

    >>> SCACapacity().reciprocals
    (17, [43691, 26215])
    """

    features: int = 2
    cells: int = 40_000
    input_bits: int = 16
    temperature_bits: int = 12
    count_bits: int = MAX_COUNT_BITS
    basins: int = 0
    clusters: int = 255
    stride: int = 0
    lanes: int = 0
    bus_words: int = 0
    fades: bool = False
    kmeans_lanes: int = 0
    categories: bool = False

    def __post_init__(self) -> None:
        self._settle("features", 1, MAX_FEATURES)
        self._settle_options(self.features)
        self._settle_kmeans()
        self._settle("cells", 4, MAX_CELLS)
        self._settle("input_bits", MIN_INPUT_BITS, MAX_INPUT_BITS)
        self._settle("temperature_bits", MIN_TEMPERATURE_BITS, MAX_TEMPERATURE_BITS)
        self._settle("count_bits", 4, MAX_COUNT_BITS)
        self._settle("basins", 2, MAX_CELLS, _USUAL_BASINS[self.features])
        self._settle("clusters", RANKED_MERGES, MAX_CLUSTERS)
        even_stride = (side_of(self.cells, self.features) + 1) ** (self.features - 1)
        self._settle("stride", 1, MAX_CELLS, min(self.cells // 2, max(even_stride, _LEAST_USUAL_STRIDE)))
        self._settle_bus(self.features, next_power_of_two(self.features))
        usual_lanes = max(self.point_lanes, _USUAL_LANES[self.features])
        self._settle("lanes", self.point_lanes, 32, usual_lanes, power_of_two=True)
        self._settle_flag("fades")
        if self.fades:
            self._require_pipelined("fades")
        self._settle_flag("categories")
        self._require_categories(self.categories)

    def _require_categories(self, wanted: bool) -> None:
        if wanted:
            self._require_pipelined("categorical")
            if not (self.categories and self.guard):
                raise InputError("categorical needs a core with categories = true and guard = true")

    @classmethod
    def to_hold(cls, settings: Settings, shape: tuple[int, ...]) -> SCACapacity:
        """The default core, grown until it runs `settings` on a lattice of this shape."""
        cells = max(cls.cells, math.prod(shape))
        return cls(
            features=len(shape),
            cells=cells,
            input_bits=settings.input_bits,
            temperature_bits=settings.temperature_bits,
            clusters=min(max(cls.clusters, settings.n_clusters or 0), MAX_CLUSTERS),
            stride=max(cls(len(shape), cells).stride, widest_stride(shape)),
            front_end=settings.samples is not None,
            guard=settings.guarded,
            categories=bool(settings.categorical),
            kmeans_lanes=USUAL_KMEANS_LANES if settings.refine else 0,
        )

    def admit(self, settings: Settings, shape: tuple[int, ...]) -> None:
        """Refuse, by name, a job that this core cannot run."""
        for name, allowed in (("arithmetic", ["fixed"]), ("schedule", ["synchronous", "stochastic"])):
            if (value := getattr(settings, name)) not in allowed:
                raise InputError(f"{name}={value!r} is for the model only: a core runs {' or '.join(allowed)}")
        self._require_categories(bool(settings.categorical))
        self._require_words(settings, "input_bits", "temperature_bits")
        self._require_kmeans(bool(settings.refine))
        if settings.stop == "coverage":
            self._require_pipelined("stop='coverage'")
        self._require_room(
            ("the data has {} features", len(shape), "features"),
            ("shape has {} cells", math.prod(shape), "cells"),
            ("shape puts {} cells between neighbours", widest_stride(shape), "stride"),
            ("n_clusters is {}", settings.n_clusters or 0, "clusters"),
        )

    @property
    def keeps_counts(self) -> bool:
        """Whether the cells' counts outlive the flood, in a memory of their own."""
        return self.records or self.fades or self.kmeans_lanes > 0

    @property
    def rows(self) -> int:
        return max(2, -(-self.cells // self.lanes))

    @property
    def highest_total(self) -> int:
        """The most that a cell, its neighbours and the rounding term add up to."""
        return (2 * self.features + 1) * (2**self.temperature_bits - 1) + self.features

    @property
    def reciprocals(self) -> tuple[int, list[int]]:
        """A shift, and for 1, 2 … axes a factor, such that (total · factor) >> shift divides exactly."""
        divisors = range(3, 2 * self.features + 2, 2)
        shift = next(n for n in count(1) if all(-(2**n) % d * self.highest_total < 2**n for d in divisors))
        return shift, [-(-(2**shift) // divisor) for divisor in divisors]
