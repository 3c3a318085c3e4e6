"""The HiDUALM core's register table."""

from ...reference.hidualm.capacity import MAX_NEIGHBORS, MAX_STATED_FEATURES, HiDUALMCapacity
from ...reference.hidualm.gauge import most_map_reach
from ...reference.hidualm.ids import THRESHOLD_BITS
from ...reference.hidualm.settings import MAX_MERGE_LEVELS, TABLE_KINDS, Settings
from ...reference.status import Status
from ...reference.tables.guard import MAX_RADIUS, MAX_WEIGHT
from ..common_registers import PREDICT, size_of, with_common_registers
from ..labellers.images import KIND_CODES
from ..registers import Register, reading, setting
from .layouts import image_words

IDENTITY = "HiD1"
PHASES = ("load", "zoom", "merge", PREDICT, "tabulate")
MADE_KINDS = {kind: KIND_CODES[kind] for kind in TABLE_KINDS}
AUTOMATIC_KIND = 0  # of table; it is chosen as `Settings.table_for` does, but a core with no map takes prototypes


def register_table(capacity: HiDUALMCapacity) -> list[Register]:
    """Addresses are the same in every core; limits follow its capacity."""
    points, highest_threshold = capacity.points, 2**THRESHOLD_BITS if capacity.rules else 0
    kinds = ", ".join(f"{code} {kind}" for kind, code in ({"auto": AUTOMATIC_KIND} | MADE_KINDS).items())
    usual_prototypes = min(Settings.n_prototypes, capacity.prototypes)
    own = [
        reading(0x10, "clusters", "clusters found", points),
        reading(0x14, "leaves", "clusters after the divisive phase", points),
        reading(0x18, "stored", "points that the fit used", points),
        size_of(capacity, "points", 0x44, "max_points"),
        size_of(capacity, "ink_bits", 0x4C),
        size_of(capacity, "resolution", 0x50, "max_resolution"),
        size_of(capacity, "ink_reach", 0x54, "max_ink_reach"),
        size_of(capacity, "levels", 0x58, "max_levels"),
        size_of(capacity, "rule_rows", 0x5C),
        size_of(capacity, "feature_lanes", 0x70),
        size_of(capacity, "distance_lanes", 0x74),
        setting(0x88, "store_points", "the most points to store", 1, points),
        setting(0x8C, "seed", "seed of the sampler", 0, 2**32 - 1),
        setting(0x90, "last_bin", "resolution − 1", 1, capacity.resolution - 1),
        setting(0x94, "threshold", f"faint below this, in 2^−{THRESHOLD_BITS} of the peak", 0, highest_threshold),
        setting(0x98, "any_faint", "1: one faint feature makes an outlier; 0: all must be faint", 0, 1),
        setting(0x9C, "divisive_levels", "the most levels of zooming", 1, capacity.levels),
        setting(0xA0, "smallest_zoomed", "smaller clusters are left whole", 2, points + 1),
        setting(0xA4, "neighbors", "K; 0 covers both clusters", 0, MAX_NEIGHBORS),
        setting(0xA8, "merge_distance", "D, in squared input words", 0, 2**capacity.distance_bits - 1, words=2),
        setting(0xB0, "merge_levels", "the most levels of merging by D; 0 for none", 0, MAX_MERGE_LEVELS),
        setting(0xB4, "wanted_clusters", "k; 0 if not given", 0, points + 1),
        setting(0xB8, "automatic", "1: find the number of clusters, whatever k is", 0, 1),
        setting(0xBC, "min_cluster_size", "MinCS, in stored points", 0, points + 1),
        setting(0xF8, "table_kind", f"the table to make: {kinds}", 0, max(MADE_KINDS.values())),
        setting(
            0xFC,
            "wanted_prototypes",
            "the most prototypes, or one per cluster",
            1,
            capacity.prototypes,
            reset=usual_prototypes,
        ),
        setting(0x100, "ink_centre", "a drop's darkness at its centre", 1, 2**capacity.ink_bits - 1),
        setting(
            0x104, "ink_flank", "its darkness 1, 2, … bins away", 0, 2**capacity.ink_bits - 1, length=capacity.ink_reach
        ),
        size_of(capacity, "clusters", 0x1C00, "max_clusters"),
        size_of(capacity, "prototypes", 0x1C04, "max_prototypes"),
        size_of(capacity, "prototype_lanes", 0x1C08),
        size_of(capacity, "cell_map", 0x1C0C),
        size_of(capacity, "rules", 0x1C10),
    ]
    own += _guard_registers(capacity) if capacity.guard else []
    return with_common_registers(capacity, IDENTITY, PHASES, Status.TABLE_FULL, own, image_words(capacity))


def _guard_registers(capacity: HiDUALMCapacity) -> list[Register]:
    """They count only with `marks_saturation`. `reference.hidualm.gauge` explains their units."""
    weights, most_on_a_map = min(capacity.features, MAX_STATED_FEATURES), most_map_reach(capacity.resolution - 1)
    return [
        setting(0x1200, "distance_weights", "of each feature, for a stated distance", 1, MAX_WEIGHT, length=weights),
        setting(0x1E48, "auto_distance", "1: weights and reaches come from the stored points", 0, 1),
        setting(0x1E4C, "piece_reach", "a stated distance, weighed and squared", 0, MAX_RADIUS),
        setting(0x1E50, "map_reach", "a stated distance, in cells times their axis's weight", 0, most_on_a_map),
    ]
