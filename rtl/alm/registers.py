"""The ALM core's register table."""

from ...reference.alm.capacity import ALMCapacity
from ...reference.alm.plane import PATH_RULES
from ...reference.alm.settings import MAX_PASSES
from ...reference.status import Status
from ..common_registers import size_of, with_common_registers
from ..labellers.images import most_words
from ..registers import WORD_MASK, Register, reading, setting

IDENTITY = "ALM1"
PHASES = ("load", "learn", "predict")


def register_table(capacity: ALMCapacity) -> list[Register]:
    """Addresses are the same in every core; limits follow its capacity."""
    rules = "; ".join(f"{code}: {rule}" for code, rule in enumerate(PATH_RULES))
    darkness = "what a cell must exceed to widen the spread; a drop has 64 · (ink_reach + 1)²"
    own = [
        reading(0x14, "stored", "points that the fit learnt from", capacity.points),
        size_of(capacity, "points", 0x44, "max_points"),
        size_of(capacity, "resolution", 0x4C, "max_resolution"),
        size_of(capacity, "partitions", 0x50, "max_partitions"),
        size_of(capacity, "ink_reach", 0x54, "max_ink_reach"),
        setting(0x88, "store_points", "the most points to store; a longer frame is sampled", 1, capacity.points),
        setting(0x8C, "seed", "seed of that sample", 0, WORD_MASK),
        setting(0x90, "last_bin", "the bins of an input, less one", 1, capacity.resolution - 1),
        setting(0x94, "ink_reach", "a drop's radius, in bins", 0, capacity.ink_reach),
        setting(0x98, "path", f"the narrow path. {rules}", 0, len(PATH_RULES) - 1),
        setting(0x9C, "threshold", darkness, 0, WORD_MASK),
        setting(0xA0, "passes", "passes on the residual", 1, MAX_PASSES),
        setting(
            0x100,
            "last_partitions",
            "the partitions of each input, less one",
            0,
            capacity.partitions - 1,
            length=capacity.features,
        ),
    ]
    return with_common_registers(capacity, IDENTITY, PHASES, max(Status), own, most_words(capacity.table))
