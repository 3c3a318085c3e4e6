"""The sizes that are fixed when a core for sparse cells is generated."""

from dataclasses import dataclass, field

from ..capacity import Capacity, next_power_of_two
from ..errors import InputError
from ..labeller_capacity import MAX_CLUSTERS
from ..quantiser import MAX_INPUT_BITS, MIN_INPUT_BITS
from ..sca.settings import MAX_COUNT_BITS, Settings
from ..tables.hashing import (
    BLOCK_RAM_ROWS,
    INNER_AXES,
    MAX_PLACE_BITS,
    MAX_WAY_ROWS,
    MAX_WAYS,
    MIN_PLACE_BITS,
    Hashing,
    ways_for,
)
from ..tables.sparse_cells import MAX_AXES, Axes

MAX_CELLS = 2**20

_CELLS_PER_ROW = 4  # of each colour, at most, which eight ways can hold


@dataclass(frozen=True)
class SparseCapacity(Capacity):
    """The most that one core for sparse cells can do. Registers choose the cells' sizes at run time.

    Parameters
    ----------
    features, cells, clusters
        The most axes, occupied cells and clusters.
    blocks
        The most blocks, of 2 × 2 × 2 cells, that hold a hot cell. 0 allows as many as `cells`.
    place_bits
        Bits of a cell's place on an axis: an axis has at most 2^`place_bits` cells.
    input_bits
        The word length. A model must use the same.
    count_bits
        Bits of a cell's counter.
    ways, way_rows
        The hash table has `ways` memories of `way_rows` rows for each cell of a block. 0 chooses enough for `cells`.
    wraps
        Whether an axis can have a period.
    fades
        Whether a fit can start from the faded counts of the one before, as in a stream with a `memory`.
    bus_words
        16-bit words per beat of the input stream, a power of two. 0 chooses a point's worth.
    front_end, user_bits, records
        See `Capacity`. Here records are sent by default, and there is always a `guard`.

    >>> capacity = SparseCapacity(cells=16_384)
    >>> capacity.ways, capacity.way_rows
    (8, 512)
    """

    features: int = 3
    cells: int = 4096
    clusters: int = 512
    blocks: int = 0
    place_bits: int = 12
    input_bits: int = 16
    count_bits: int = MAX_COUNT_BITS
    ways: int = 0
    way_rows: int = 0
    wraps: bool = True
    bus_words: int = 0
    fades: bool = False
    records: bool = field(default=True, kw_only=True)
    guard: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        if self.serial or not self.guard:
            raise InputError("a core for sparse cells has the pipelined architecture, and guard = true")
        self._settle("features", 1, MAX_AXES)
        self._settle_options(self.features)
        self._settle("cells", 2, MAX_CELLS)
        self._settle("clusters", 2, MAX_CLUSTERS - 1)
        self._settle("blocks", 2, self.cells, self.cells)
        self._settle("place_bits", MIN_PLACE_BITS, MAX_PLACE_BITS)
        self._settle("input_bits", MIN_INPUT_BITS, MAX_INPUT_BITS)
        self._settle("count_bits", 4, MAX_COUNT_BITS)
        colours = 2 ** min(self.features, INNER_AXES)
        rows = max(BLOCK_RAM_ROWS, next_power_of_two(-(-self.cells // (colours * _CELLS_PER_ROW))))
        self._settle("way_rows", 2, MAX_WAY_ROWS, rows, power_of_two=True)
        self._settle("ways", 1, MAX_WAYS, ways_for(self.cells, colours * self.way_rows))
        for name in ("wraps", "fades"):
            self._settle_flag(name)
        self._settle_bus(self.features, next_power_of_two(self.features))
        if self.point_lanes > 1:
            raise InputError("a core for sparse cells has only one point lane")

    @property
    def hashing(self) -> Hashing:
        return Hashing(self.features, self.place_bits, self.ways, self.way_rows)

    @property
    def most_count(self) -> int:
        return 2**self.count_bits - 1

    def admit(self, settings: Settings, features: int, axes: Axes | None = None) -> None:
        """Refuse, by name, a job that this core cannot run. Its `axes` are known once its range is."""
        if not settings.fixed:
            raise InputError("arithmetic='float' is for the model only: a core runs fixed")
        self._require_words(settings, "input_bits")
        self._require_room(
            ("the data has {} features", features, "features"),
            (f"min_points = {settings.min_points} needs {{}} bits", settings.min_points.bit_length(), "count_bits"),
        )
        if settings.wraps and not self.wraps:
            raise InputError("period needs a core with wraps = true")
        if axes:
            asked = f"cell_size cuts a column into {axes.sizes.max():,} cells, which needs {{}} bits"
            self._require_room((asked, axes.place_bits, "place_bits"))
