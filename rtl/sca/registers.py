"""The SCA core's register table, and the job that a model puts in it."""

import math

from ...reference import SCA
from ...reference.sca.capacity import SCACapacity
from ...reference.sca.settings import COVERAGE_STEPS
from ...reference.status import Status
from ..control import common_registers
from ..driver import Job
from ..registers import Register, constant, reading, setting

IDENTITY = "SCA1"
PHASES = ("load", "heat", "flood", "predict")

_OVERHEAD = 400  # clocks: more than any pipeline's drain, or any walk of the heap


def register_table(capacity: SCACapacity) -> list[Register]:
    """Addresses are the same in every core; limits follow its capacity."""
    counts = [
        reading(0x10, "clusters", "clusters found", capacity.clusters),
        reading(0x14, "basins", "basins that the fit started", capacity.basins),
        reading(0x18, "steps", "steps of heat until the stop", COVERAGE_STEPS),
    ]
    return [
        *common_registers(IDENTITY, PHASES, max(Status), counts),
        constant(0x40, "max_features", "capacity `features`", capacity.features),
        constant(0x44, "max_cells", "capacity `cells`", capacity.cells),
        constant(0x48, "input_bits", "capacity `input_bits`", capacity.input_bits),
        constant(0x4C, "temperature_bits", "capacity `temperature_bits`", capacity.temperature_bits),
        constant(0x50, "count_bits", "capacity `count_bits`", capacity.count_bits),
        constant(0x54, "max_basins", "capacity `basins`", capacity.basins),
        constant(0x58, "max_clusters", "capacity `clusters`", capacity.clusters),
        constant(0x5C, "max_stride", "capacity `stride`", capacity.stride),
        constant(0x60, "bus_words", "capacity `bus_words`", capacity.bus_words),
        setting(0x80, "frame_points", "points in the fit frame", 1, 2**32 - 1),
        setting(0x84, "features", "words per point", 1, capacity.features),
        setting(0x8C, "seed", "seed of the stochastic schedule", 0, 2**32 - 1),
        setting(0x90, "stochastic", "1: a random half of the cells fire in each step; 0: all", 0, 1),
        setting(0x94, "coverage", "1: the 80% stop; 0: persistence", 0, 1),
        setting(0x98, "max_steps", "the most steps of heat; up to 255 for persistence", 0, COVERAGE_STEPS),
        setting(0xB4, "wanted_clusters", "k; 0 finds it, with persistence only", 0, capacity.clusters),
        setting(0x100, "shape", "cells on each axis, slowest first", 1, capacity.cells, length=capacity.features),
    ]


def plan_job(model: SCA, capacity: SCACapacity) -> Job:
    """The job that repeats a model's fit. Settings that the core cannot run are refused."""
    settings, shape, points = model.settings_, model.counts_.shape, int(model.counts_.sum())
    capacity.admit(settings, shape)
    values = {
        "frame_points": points,
        "features": len(shape),
        "seed": settings.random_state,
        "stochastic": int(settings.schedule == "stochastic"),
        "coverage": int(settings.stop == "coverage"),
        "max_steps": settings.max_steps,
        "wanted_clusters": settings.n_clusters or 0,
        "shape": [*shape, *[1] * (capacity.features - len(shape))],
    }

    # Generous bounds, with room for stalled streams. They only tell a hang from a long job.
    cells, per_point = math.prod(shape), 64 * len(shape)
    step = 3 * cells // capacity.lanes + 4 * _OVERHEAD
    if settings.stop == "coverage":
        step += min(cells, capacity.basins) * _OVERHEAD // 4
    flood = (cells + 64) * len(shape) * _OVERHEAD
    return Job(values, per_point * points + settings.max_steps * step + flood, label_limit=per_point + _OVERHEAD)
