"""What a core for sparse cells costs in resources and in clocks. The LUT weights are rough."""

from functools import cache
from typing import Any

from amaranth import Fragment

from ...reference import SCA, SparseCapacity
from ...reference.sca.settings import Settings
from ..cost import SHELL_CLOCKS, Bounds, Estimate, Intake, Memory, memories_of, shell_bounds, total
from ..labellers.sparse.cost import table_luts, window_luts
from ..labellers.sparse.labeller import SparseLabeller, windows_of
from .core import SparseCore
from .shapes import Shapes

_PASS_CLOCKS = 80  # more than a pass takes beyond its visits
_PASSES = 6
_RING_CLOCKS = 6  # of one step of a link
_USUAL_LINK_CLOCKS = 5  # for each hot cell


def memories(capacity: SparseCapacity) -> tuple[Memory, ...]:
    return memories_of(SparseCore, capacity)


def estimate(capacity: SparseCapacity) -> Estimate:
    shapes = Shapes(capacity)
    luts = 1800 + table_luts(shapes.layout) + 2 * window_luts(shapes.layout) + 30 * shapes.entry.size
    luts, dsps = luts + capacity.records * shapes.tallies.luts, capacity.records * shapes.tallies.dsps
    return total(capacity, capacity.features, memories(capacity), luts, dsps)


def bounds(settings: Settings, capacity: SparseCapacity) -> Bounds:
    intake, windows = Intake.of(capacity, capacity.features), windows_of(capacity.features)
    visits = capacity.cells * (windows * (capacity.hashing.colours + 2) + 2)
    # Each step of a link lowers its high block. Real links take a few steps, and several go at once.
    links = capacity.cells * windows * capacity.hashing.colours * capacity.blocks * _RING_CLOCKS // 2
    setup = capacity.way_rows + 2 * SHELL_CLOCKS + capacity.fades * (capacity.cells + _PASS_CLOCKS)
    fit = capacity.way_rows + _PASSES * _PASS_CLOCKS + visits + links
    records = capacity.records * Shapes(capacity).tallies.most_clocks
    return shell_bounds(capacity, intake, windows, _labeller_latency(capacity), setup, fit + records)


@cache
def _labeller_latency(capacity: SparseCapacity) -> int:
    shapes = Shapes(capacity)
    labeller = SparseLabeller(shapes.table, shapes.layout)
    Fragment.get(labeller, None)  # or Amaranth warns of an unused block
    return labeller.latency


def cycles(model: SCA, data: Any, capacity: SparseCapacity) -> int:
    """An estimate of `Run.cycles` for the data that `model` was fitted to."""
    features, cells = data.shape[1], len(model.cells_)
    windows, beats = windows_of(features), -(-features // capacity.bus_words)
    visits = cells * (windows * (2 ** min(features, capacity.hashing.inner) + 1) + 2)
    linking = max(cells * windows, int(model.hot_.sum()) * _USUAL_LINK_CLOCKS)
    passes = capacity.way_rows + _PASSES * _PASS_CLOCKS // 2 + visits + linking
    return passes + len(data) * (beats + max(beats, windows))
