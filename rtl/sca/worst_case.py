"""The most clocks that each part of a pipelined learner can take, whatever the data."""

from functools import cache

from ...reference.sca.capacity import SCACapacity
from ...reference.sca.reach import MOST_PASSES
from ...reference.sca.settings import PERSISTENCE_STEPS, RANKED_MERGES, Settings
from ..heap import Heap
from .counter import Dealer
from .heat import longest_lag
from .shapes import STEP_BITS, Shapes

_STATES = 20  # more than the clocks that any state machine spends on one item, beside its reads and its calls
_DRAIN = 60  # more than any pass takes beyond a clock per item
_DRAIN_PER_AXIS = 13  # what each section of the stencil adds to that
_JUDGING = 32  # more than the judge takes over a merge

_shapes_of = cache(Shapes)  # every job asks for its bounds, and laying out the shapes takes longer than a small job


def layout_clocks(capacity: SCACapacity) -> int:
    """With the sweep that brings faded counts back."""
    return capacity.rows * capacity.lanes + _STATES + capacity.fades * (capacity.cells + 2 * _DRAIN)


def crowding_clocks(capacity: SCACapacity, binner_latency: int) -> int:
    """The longest that a crowded slice holds the frame up: it works off the bundles that were still on their way."""
    if capacity.point_lanes == 1:
        return 0
    return capacity.point_lanes * Dealer.still_to_come(binner_latency)


def count_clocks(capacity: SCACapacity, binner_latency: int) -> int:
    """From the last row to the end of the count. A slice may have its whole queue to work off, and a sweep follow."""
    queued = Dealer.depth_for(binner_latency) if capacity.point_lanes > 1 else 0
    return capacity.point_lanes * queued + capacity.cells + 2 * _DRAIN


def heat_clocks(settings: Settings, capacity: SCACapacity) -> int:
    step = capacity.rows + longest_lag(capacity) + _DRAIN + _DRAIN_PER_AXIS * capacity.features
    return settings.max_steps * step + _STATES


def options_clocks(settings: Settings, capacity: SCACapacity) -> int:
    """Of the guard's passes, with the first and the last; of the counts' copy; of the islands; and of the records."""
    walk = capacity.cells + _DRAIN + _STATES
    passes = min(MOST_PASSES, capacity.cells + capacity.features)  # an axis closes after a pass for each of its cells
    reach = (passes + 2) * walk if settings.guarded else 0
    records = _DRAIN + _shapes_of(capacity).tallies.most_clocks if capacity.records else 0
    islands = capacity.basins + _DRAIN if capacity.categories else 0
    return reach + walk * capacity.keeps_counts + islands + records


def search_clocks(shapes: Shapes, basins: int, searches: int) -> int:
    """For roots, in one union-find of this many basins. See `RootFinder`."""
    steps = (searches + 2 * basins) * (basins.bit_length() + 2)
    return steps * shapes.basin_latency + searches * _STATES


def flood_clocks(settings: Settings, capacity: SCACapacity) -> int:
    """It adds up the blocks' times, though the flooder, the merger and the chooser work side by side."""
    shapes, cells = _shapes_of(capacity), capacity.cells
    read = shapes.basin_latency
    basins = min(capacity.basins, (cells + 1) // 2)  # no two neighbours both start one
    held = min(basins, settings.n_clusters or RANKED_MERGES)
    offer = 2 * Heap.most_clocks(held) + _STATES  # it may evict another

    sort = 2 * (cells + _DRAIN) + 2 * (2**STEP_BITS + _DRAIN)
    due_step = 2 * PERSISTENCE_STEPS + _STATES
    visit = shapes.cell_latency + shapes.sides
    take = cells * (2 * visit + shapes.queue_latency + read + _STATES) + _DRAIN  # with a replay, and the tally
    # Each cell looks for its own root, and each pair of neighbours meets at most once.
    merge = cells * (shapes.sides + 3 * read + _STATES) + search_clocks(shapes, basins, cells * (1 + capacity.features))
    merge += basins * (2 * read + _STATES + _JUDGING + offer)
    choose = (held + 1) * (Heap.most_clocks(held) + _STATES)
    assign = basins * (3 * read + _STATES) + search_clocks(shapes, basins, 2 * basins)
    write_map = shapes.padded_cells + _DRAIN
    clocks = sort + due_step + take + merge + choose + assign + write_map
    if settings.stop == "coverage":
        checks = settings.max_steps + 1
        censuses = min(checks, 2 * basins)  # only after a root has come or gone
        clocks += checks * _STATES + censuses * basins * (read + offer) + (cells + _DRAIN) + take
    return clocks
