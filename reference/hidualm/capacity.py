"""The sizes that are fixed when a HiDUALM core is generated, and every width that follows from them."""

from dataclasses import dataclass

from ..capacity import USUAL_KMEANS_LANES, Capacity, next_power_of_two
from ..errors import InputError, whole_number
from ..max_distance import AUTO
from ..quantiser import MAX_INPUT_BITS, MIN_INPUT_BITS
from ..tables.grid import MAX_RESOLUTION
from ..tables.primes import GROUP_FEATURES, max_partitions
from ..tables.prototypes import MAX_FEATURES
from ..tables.rules import MAX_LEVELS, ROW_SEGMENTS, rule_rows
from .cell_map import MAP_FEATURES
from .settings import MAX_INK_BITS, MIN_INK_BITS, Settings
from .zoom import Zoom

MIN_POINTS = 16
MAX_POINTS = 16384  # a label is a signed 16-bit word
MAX_TABLE_ENTRIES = 2**21
MAX_NEIGHBORS = 4
USUAL_CLUSTERS = 256  # and one less with a guard, whose map keeps a code for −1
MAX_STATED_FEATURES = 128  # for a stated `max_distance`, each has a register


def _ceil_div(top: int, bottom: int) -> int:
    return -(-top // bottom)


@dataclass(frozen=True)
class HiDUALMCapacity(Capacity):
    """The most that one core can do. Registers choose anything smaller at run time.

    Parameters
    ----------
    features, points, resolution, levels
        The most features, stored points, bins and divisive levels.
    input_bits, ink_bits
        Word lengths. A model must use the same.
    ink_reach
        The widest ink radius, in bins. Each bin costs a multiplier.
    feature_lanes
        Features handled per clock; a wider point spans several rows. 0 chooses up to 32.
    distance_lanes
        Pairs of points measured per clock, for the spacings and the cut's chain: 1, 2, 4, 8 or 16.
    bus_words
        16-bit words per beat of the input stream, a power of two. 0 chooses up to 8.
    rule_rows
        Rows of the memory that holds the cuts. 0 chooses one for every cluster that can be zoomed. A core without
        `rules` holds the cuts of one step at a time.
    clusters, prototypes
        The most clusters, and the most prototypes, which are no fewer. 0 chooses up to 256 of each.
    prototype_lanes
        Prototypes compared per clock.
    cell_map, rules
        Whether the core has these labellers. It has prototypes if it has rules, no map, or over two features.
    kmeans_lanes
        Centres compared per clock with `refine="kmeans"`. 0 leaves that loop out. It needs the pipelined architecture.
    architecture, front_end, user_bits, point_lanes, records, guard
        See `Capacity`. A serial core has no lanes and no rules, so it runs no threshold.

    >>> HiDUALMCapacity(features=4, input_bits=12).distance_bits
    26
    """

    features: int = 4
    points: int = 2048
    input_bits: int = 16
    ink_bits: int = 12
    resolution: int = 128
    ink_reach: int = 8
    levels: int = 3
    feature_lanes: int = 0
    distance_lanes: int = 4
    bus_words: int = 0
    rule_rows: int = 0
    clusters: int = 0
    prototypes: int = 0
    prototype_lanes: int = 4
    cell_map: bool = True
    rules: bool = True
    kmeans_lanes: int = 0

    def __post_init__(self) -> None:
        self._settle("features", 1, MAX_FEATURES)
        self._settle_options(self.features)
        self._settle_kmeans()
        self._settle("points", MIN_POINTS, MAX_POINTS)
        self._settle("input_bits", MIN_INPUT_BITS, MAX_INPUT_BITS)
        self._settle("ink_bits", MIN_INK_BITS, MAX_INK_BITS)
        self._settle("resolution", 4, MAX_RESOLUTION)
        self._settle("ink_reach", 1, MAX_RESOLUTION)
        self._settle("levels", 1, MAX_LEVELS)
        self._settle("distance_lanes", 1, 16, power_of_two=True)
        self._settle_bus(self.features, min(8, next_power_of_two(self.features)))
        groups_per_row = _ceil_div(self.groups, _ceil_div(self.features, 32))
        self._settle("feature_lanes", 1, 64, groups_per_row * self.group_features)
        self._settle("clusters", 1, MAX_POINTS, min(USUAL_CLUSTERS - self.guard, self.prototypes or self.points))
        self._settle("prototypes", self.clusters, MAX_POINTS, max(self.clusters, min(USUAL_CLUSTERS, self.points)))
        self._settle("prototype_lanes", 1, 64)
        for name in ("cell_map", "rules"):
            self._settle_flag(name)
        object.__setattr__(self, "rules", self.rules and not self.serial)
        self._settle("rule_rows", 2, MAX_TABLE_ENTRIES, min(max(2, self._usual_rule_rows()), MAX_TABLE_ENTRIES))

        if self.feature_lanes % self.group_features:
            raise InputError(f"the core's feature_lanes must be a multiple of {self.group_features}")
        if self.steps * self.points > MAX_TABLE_ENTRIES:
            raise InputError(
                f"a core of {self.features} features and {self.levels} levels stores at most "
                f"{MAX_TABLE_ENTRIES // self.steps} points, not {self.points}: lower max_points"
            )

    def _usual_rule_rows(self) -> int:
        groups, levels = (self.groups, self.levels) if self.rules else (1, 1)
        levels_below_root = min(levels, self.levels - 1)
        return groups * max(levels * self.rows_per_rule, levels_below_root * self.points // 2)

    @classmethod
    def to_hold(cls, settings: Settings, features: int, frame_points: int) -> HiDUALMCapacity:
        """The default core, grown until it runs `settings`. It stores `max_points` if a core can."""
        core_neighbors(settings, frame_points)
        features = whole_number("the number of features", features, 1, MAX_FEATURES)
        levels, stored = max(cls.levels, settings.divisive_levels), settings.stored_points(frame_points)
        most = min(MAX_POINTS, MAX_TABLE_ENTRIES // (levels * _ceil_div(features, GROUP_FEATURES)))
        if stored > most:
            raise InputError(
                f"max_points={settings.max_points} is for the model only: "
                f"a core for {features} features stores at most {most} points"
            )
        points = max(MIN_POINTS, min(settings.max_points or next_power_of_two(stored), most))
        clusters = min(points, max(USUAL_CLUSTERS - settings.guarded, settings.n_clusters or 0))
        return cls(
            features=features,
            points=points,
            clusters=clusters,
            prototypes=min(points, max(clusters, settings.n_prototypes)),
            cell_map=settings.table in ("auto", "cells"),
            rules=settings.table_for(features) == "rules",
            input_bits=settings.input_bits,
            ink_bits=settings.ink_bits,
            resolution=max(cls.resolution, next_power_of_two(settings.resolution)),
            ink_reach=max(cls.ink_reach, settings.ink_reach),
            levels=levels,
            front_end=settings.samples is not None,
            guard=settings.guarded,
            kmeans_lanes=USUAL_KMEANS_LANES if settings.refine else 0,
        )

    def admit(self, settings: Settings, features: int, frame_points: int) -> None:
        """Refuse, by name, a job that is larger than this core."""
        core_neighbors(settings, frame_points)
        self._require_words(settings, "input_bits", "ink_bits")
        self._require_kmeans(bool(settings.refine))
        if settings.max_distance not in (None, AUTO) and features > MAX_STATED_FEATURES:
            raise InputError(
                f"a core takes a stated max_distance for up to {MAX_STATED_FEATURES} features, not {features}; "
                f'"{AUTO}" serves any number'
            )
        kind, stored = settings.table_for(features), settings.stored_points(frame_points)
        if kind == "rules":
            self._require_pipelined("a threshold" if settings.threshold else "table='rules'")
        self._require_room(
            ("the data has {} features", features, "features"),
            ("max_points stores {} points", stored, "points"),
            ("resolution is {}", settings.resolution, "resolution"),
            ("ink_radius is {} bins", settings.ink_reach, "ink_reach"),
            ("divisive_levels is {}", settings.divisive_levels, "levels"),
            ("n_prototypes is {}", 0 if kind == "cells" else min(settings.n_prototypes, stored), "prototypes"),
        )
        if kind not in self.tables:
            option = {"cells": "cell_map = false", "rules": "rules = false"}.get(kind, "only a cell map")
            hint = "; table='prototypes' needs no map" if kind == "cells" else ""
            raise InputError(f"the fit labels by {kind}, but the core has {option}{hint}")

    def rows_needed(self, zoom: Zoom) -> int:
        """The most rule rows that a fit uses at once. Without `rules`, the zoom ends once all points are apart."""
        by_step = [rows for level in zoom.levels for rows in rule_rows(level.cuts).tolist()]
        unfinished = sum(int((level.key_counts < len(zoom.leaves)).sum()) for level in zoom.levels)
        return 0 if self.serial else sum(by_step) if self.rules else max(by_step[: unfinished + 1])

    @property
    def tables(self) -> tuple[str, ...]:
        """The kinds of table that the core can make and label by."""
        prototypes = self.rules or not self.cell_map or self.features > MAP_FEATURES
        present = {"cells": self.cell_map, "prototypes": prototypes, "rules": self.rules}
        return tuple(kind for kind in present if present[kind])

    @property
    def group_features(self) -> int:
        """Features whose primes are multiplied in one step."""
        return min(self.features, GROUP_FEATURES)

    @property
    def groups(self) -> int:
        return _ceil_div(self.features, self.group_features)

    @property
    def steps(self) -> int:
        """The look-ups of a key that take a point from the root to its leaf."""
        return self.levels * self.groups

    @property
    def point_rows(self) -> int:
        return _ceil_div(self.features, self.feature_lanes)

    @property
    def partitions(self) -> int:
        return max_partitions(self.resolution)

    @property
    def rows_per_rule(self) -> int:
        """The most rows that one feature's segments can take."""
        return _ceil_div(self.resolution, ROW_SEGMENTS)

    @property
    def rule_entries(self) -> int:
        """(node, group) pairs over all levels. Below the root, each level has more nodes than the last."""
        return self.groups * (1 + sum(max(self.points - spare, 0) for spare in range(self.levels - 1)))

    @property
    def distance_bits(self) -> int:
        """All ones is left free, to stand for infinity."""
        return (self.features * (2**self.input_bits - 1) ** 2 + 1).bit_length()

    @property
    def lifted_bits(self) -> int:
        """Of a distance with its two points' lifts, which add less than the largest distance."""
        return self.distance_bits + 1

    @property
    def max_pairs(self) -> int:
        """The most pairs of points between two clusters."""
        return self.points**2 // 4


def core_neighbors(settings: Settings, frame_points: int) -> int:
    """K as a core takes it (0 covers both clusters), refusing by name whatever only the model can do."""
    hint = {"single": "; n_neighbors=1 is the same", "average": "; n_neighbors covering all is the same"}
    for name, allowed in (("arithmetic", "fixed"), ("aggregation", "sum"), ("linkage", "k2nn")):
        value = getattr(settings, name)
        if value != allowed:
            raise InputError(
                f"{name}={value!r} is for the model only: a core runs {name}={allowed!r}{hint.get(value, '')}"
            )
    neighbors = settings.n_neighbors
    if neighbors is not None and neighbors <= MAX_NEIGHBORS:
        return neighbors
    if neighbors is None or neighbors >= settings.stored_points(frame_points):
        return 0
    raise InputError(
        f"n_neighbors={neighbors} is for the model only: a core takes 1 to {MAX_NEIGHBORS}, "
        'or all points of both clusters (None; "all" in inkcell.toml)'
    )
