"""The register table of the core for sparse cells."""

from ...reference.sca.settings import MAX_MIN_POINTS
from ...reference.sparse.capacity import SparseCapacity
from ...reference.status import Status
from ..common_registers import size_of, with_common_registers
from ..fading import fading_registers
from ..labellers.images import most_words
from ..registers import Register, reading, setting
from .shapes import Shapes

IDENTITY = "SPA1"
PHASES = ("load", "heat", "join", "predict")


def register_table(capacity: SparseCapacity) -> list[Register]:
    """Addresses are the same in every core; limits follow its capacity."""
    each, bits = {"length": capacity.features}, capacity.input_bits
    most_points = min(MAX_MIN_POINTS, capacity.most_count)
    own = [
        reading(0x10, "clusters", "clusters found", capacity.clusters),
        reading(0x14, "cells", "occupied cells", capacity.cells),
        reading(0x18, "hot_cells", "those that are hot", capacity.cells),
        size_of(capacity, "cells", 0x44, "max_cells"),
        size_of(capacity, "place_bits", 0x4C),
        size_of(capacity, "count_bits", 0x50),
        size_of(capacity, "blocks", 0x54, "max_blocks"),
        size_of(capacity, "clusters", 0x58, "max_clusters"),
        size_of(capacity, "ways", 0x5C),
        size_of(capacity, "way_rows", 0x70),
        size_of(capacity, "wraps", 0x74, "can_wrap"),
        size_of(capacity, "fades", 0x1F18),
        *fading_registers(capacity.fades),
        setting(0x88, "min_points", "what a hot cell and its neighbours hold", 1, most_points),
        setting(0x100, "shifts", "a cell is 2^shift words long on each axis", 1, bits - 1, **each, reset=bits - 1),
        setting(0x120, "last_words", "each axis's highest word that has a cell, or its period", 1, 2**bits - 2, **each),
        setting(0x140, "wraps", "1: the axis wraps", 0, int(capacity.wraps), **each),
    ]
    return with_common_registers(capacity, IDENTITY, PHASES, max(Status), own, most_words(Shapes(capacity).table))
