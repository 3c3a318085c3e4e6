"""The SCA core's register table."""

from ...reference.labeller_capacity import LabellerCapacity
from ...reference.sca.capacity import SCACapacity
from ...reference.sca.settings import COVERAGE_STEPS, PERSISTENCE_STEPS
from ...reference.status import Status
from ..common_registers import size_of, with_common_registers
from ..fading import fading_registers
from ..labellers.images import most_words
from ..registers import Access, Register, reading, setting

IDENTITY = "SCA1"
PHASES = ("load", "heat", "flood", "predict")
CATEGORIES_ADDRESS = 0x1F2C  # which reads 0 in a core without them


def table_capacity(capacity: SCACapacity) -> LabellerCapacity:
    """The cell map that a core of this capacity can learn."""
    names = ("features", "input_bits", "clusters", "cells", "point_lanes", "guard")
    return LabellerCapacity(kind="cells", banks=1, **{name: getattr(capacity, name) for name in names})


def register_table(capacity: SCACapacity) -> list[Register]:
    """Addresses are the same in every core; limits follow its capacity."""
    most_steps = PERSISTENCE_STEPS if capacity.serial else COVERAGE_STEPS
    own = [
        reading(0x10, "clusters", "clusters found", capacity.clusters),
        reading(0x14, "basins", "basins that the fit started", capacity.basins),
        reading(0x18, "steps", "steps of heat until the stop", COVERAGE_STEPS),
        size_of(capacity, "cells", 0x44, "max_cells"),
        size_of(capacity, "temperature_bits", 0x4C),
        size_of(capacity, "count_bits", 0x50),
        size_of(capacity, "basins", 0x54, "max_basins"),
        size_of(capacity, "clusters", 0x58, "max_clusters"),
        size_of(capacity, "stride", 0x5C, "max_stride"),
        size_of(capacity, "lanes", 0x70),
        size_of(capacity, "fades", 0x1F18),
        *fading_registers(capacity.fades),
        setting(0x8C, "seed", "seed of the stochastic schedule", 0, 2**32 - 1),
        setting(0x90, "stochastic", "1: a random half of the cells fire in each step; 0: all", 0, 1),
        setting(0x94, "coverage", "1: the 80% stop; 0: persistence", 0, int(not capacity.serial)),
        setting(0x98, "max_steps", "the most steps of heat; up to 255 for persistence", 0, most_steps),
        setting(0x9C, "truncate", "1: temperatures drop their fraction; 0: they round to nearest", 0, 1),
        setting(0xB4, "wanted_clusters", "k; 0 finds it, with persistence only", 0, capacity.clusters),
        setting(0x100, "shape", "cells on each axis, slowest first", 1, capacity.cells, length=capacity.features),
    ]
    if capacity.guard:
        costs = "for each axis, 65,535 · (a cell's width / max_distance)², with 16 fraction bits"
        own.append(setting(0x1E48, "auto_distance", '1: max_distance is "auto"; 0: `cell_costs` state it', 0, 1))
        own.append(setting(0x1E60, "cell_costs", costs, 0, 2**32 - 1, length=capacity.features))
    if capacity.categories:
        axes = "a bit for each axis whose cells are categories. They need marks, and the persistence stop"
        own.append(Register(CATEGORIES_ADDRESS, "categories", Access.CONSTANT, "capacity `categories`", reset=1))
        own.append(setting(0x1F30, "categorical", axes, 0, 2**capacity.features - 1))
    return with_common_registers(capacity, IDENTITY, PHASES, max(Status), own, most_words(table_capacity(capacity)))
