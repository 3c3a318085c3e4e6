"""Estimates of the ECP5 LUTs that sparse cells take. The weights are rough."""

from ....reference.labeller_capacity import LabellerCapacity
from .layout import SparseLayout


def table_luts(layout: SparseLayout) -> int:
    """Each memory's hash, its comparison, and its share of the choice among the ways."""
    hashing = layout.hashing
    return hashing.colours * hashing.ways * (3 * hashing.row_bits + layout.slot.size)


def window_luts(layout: SparseLayout) -> int:
    """From a point's words to its label."""
    hashing = layout.hashing
    return hashing.axes * (8 * layout.input_bits + 8 * hashing.place_bits) + hashing.colours * (
        60 + 3 * layout.number_bits
    )


def sparse_logic(capacity: LabellerCapacity) -> tuple[float, int]:
    """Of a labeller alone, but not of the memories themselves. It has no multiplier."""
    layout = SparseLayout.of(capacity)
    return 300 + table_luts(layout) + window_luts(layout) + 120 * capacity.features * capacity.tables, 0
