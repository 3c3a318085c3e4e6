"""The HiDUALM core's register table."""

from ...reference.hidualm.capacity import MAX_NEIGHBORS, HiDUALMCapacity
from ...reference.hidualm.ids import THRESHOLD_BITS
from ...reference.hidualm.settings import MAX_MERGE_LEVELS
from ...reference.status import Status
from ..control import common_registers
from ..registers import Register, constant, reading, setting

IDENTITY = "HiD1"
PHASES = ("load", "zoom", "merge", "predict")
STATUSES = range(Status.RULES_FULL + 1)  # the later ones are SCA's


def register_table(capacity: HiDUALMCapacity) -> list[Register]:
    """Addresses are the same in every core; limits follow its capacity."""
    points = capacity.points
    counts = [
        reading(0x10, "clusters", "clusters found", points),
        reading(0x14, "leaves", "clusters after the divisive phase", points),
        reading(0x18, "stored", "points that the fit used", points),
    ]
    return [
        *common_registers(IDENTITY, PHASES, max(STATUSES), counts),
        constant(0x40, "max_features", "capacity `features`", capacity.features),
        constant(0x44, "max_points", "capacity `points`", points),
        constant(0x48, "input_bits", "capacity `input_bits`", capacity.input_bits),
        constant(0x4C, "ink_bits", "capacity `ink_bits`", capacity.ink_bits),
        constant(0x50, "max_resolution", "capacity `resolution`", capacity.resolution),
        constant(0x54, "max_ink_reach", "capacity `ink_reach`", capacity.ink_reach),
        constant(0x58, "max_levels", "capacity `levels`", capacity.levels),
        constant(0x5C, "rule_rows", "capacity `rule_rows`", capacity.rule_rows),
        constant(0x60, "bus_words", "capacity `bus_words`", capacity.bus_words),
        setting(0x80, "frame_points", "points in the fit frame", 1, 2**32 - 1),
        setting(0x84, "features", "words per point", 1, capacity.features),
        setting(0x88, "store_points", "the most points to store", 1, points),
        setting(0x8C, "seed", "seed of the sampler", 0, 2**32 - 1),
        setting(0x90, "last_bin", "resolution − 1", 1, capacity.resolution - 1),
        setting(0x94, "threshold", f"in units of 2^−{THRESHOLD_BITS} of the peak", 0, 2**THRESHOLD_BITS),
        setting(0x98, "any_faint", "1: one faint feature makes an outlier; 0: all must be faint", 0, 1),
        setting(0x9C, "divisive_levels", "the most levels of zooming", 1, capacity.levels),
        setting(0xA0, "smallest_zoomed", "smaller clusters are left whole", 2, points + 1),
        setting(0xA4, "neighbors", "K; 0 covers both clusters", 0, MAX_NEIGHBORS),
        setting(0xA8, "merge_distance", "D, in squared input words", 0, 2**capacity.distance_bits - 1, words=2),
        setting(0xB0, "merge_levels", "the most levels of merging by D; 0 for none", 0, MAX_MERGE_LEVELS),
        setting(0xB4, "wanted_clusters", "k; 0 if not given", 0, points + 1),
        setting(0xB8, "automatic", "1: find the number of clusters, whatever k is", 0, 1),
        setting(0xBC, "min_cluster_size", "MinCS, in stored points", 0, points + 1),
        setting(0x100, "ink_centre", "a drop's darkness at its centre", 1, 2**capacity.ink_bits - 1),
        setting(
            0x104, "ink_flank", "its darkness 1, 2, … bins away", 0, 2**capacity.ink_bits - 1, length=capacity.ink_reach
        ),
    ]
