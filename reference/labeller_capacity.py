"""The sizes that are fixed when a labeller is generated, alone or inside a learner's core."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from .capacity import BUNDLE_FEATURES, Capacity, next_power_of_two
from .errors import InputError, one_of
from .quantiser import MAX_INPUT_BITS, MIN_INPUT_BITS
from .tables import TABLES, CellMap, Paths, Rules, SparseCells, Table, paths, sparse_cells
from .tables.cell_map import MAX_AXES, MAX_CELLS
from .tables.grid import MAX_RESOLUTION
from .tables.hashing import MAX_PLACE_BITS, MAX_WAY_ROWS, MAX_WAYS, MIN_PLACE_BITS, Blocks, Hashing
from .tables.primes import GROUP_FEATURES
from .tables.prototypes import MAX_FEATURES
from .tables.rules import MAX_LEVELS

KINDS = tuple(TABLES)
_HASHING_SIZES = ("place_bits", "ways", "way_rows")
_RULE_SIZES = ("resolution", "levels", "nodes", "keys", "rule_rows")
TABLE_SIZES = ("clusters", "cells", "prototypes", *_RULE_SIZES, *_HASHING_SIZES, "partitions")
MAX_CLUSTERS = 2**15  # a label is a signed 16-bit word
MAX_CHANNELS = 16
MAX_RULE_ENTRIES = 2**21

# These kinds take a whole point at once.
_MOST_AXES = {"cells": MAX_AXES, "sparse": sparse_cells.MAX_AXES, "paths": paths.MAX_CORE_INPUTS}
_USUAL_PARTITIONS = 4
_USUAL_HASHING = Hashing(axes=3, place_bits=12, ways=4, way_rows=256)
_USUAL_LANES = 16  # of features, and of prototypes
_MULTIPLIERS = 156  # of an ECP5-85F, which a default core does not exceed


@dataclass(frozen=True)
class LabellerCapacity(Capacity):
    """The largest table that a labeller holds, and how fast it labels. Labels never depend on lanes.

    Parameters
    ----------
    kind
        The kind of table: "cells", "prototypes", "rules", "sparse" or "paths". A labeller of paths is an *evaluator*.
    features, input_bits
        The words of a point, and their length. A table must have the same.
    clusters
        The most clusters.
    cells
        The most cells of a cell map.
    prototypes
        The most prototypes. Rules have them too.
    prototype_lanes
        Prototypes compared per clock. Each takes a multiplier for every two feature lanes. 0 chooses up to 16.
    feature_lanes
        Features handled per clock; a wider point spans several rows. 0 chooses up to 16.
    resolution, levels, nodes, keys, rule_rows
        The most bins, levels, nodes of one level, keys in all, and rows of segments that rules can have.
    place_bits, ways, way_rows
        The hash table of sparse cells, as in `SparseCapacity`. 0 chooses 12, 4 and 256.
    partitions
        The most that an input of paths has; `resolution` is their most bins. 0 chooses 4.
    banks
        Copies of the table. With 2, a new table loads while the old one labels. With 1, points get −1 meanwhile.
    channels
        Tables that are live at once. TID chooses one for each point.
    bus_words
        16-bit words per beat of the input stream, a power of two. 0 chooses a row's worth.
    aligned
        Whether each point begins a beat, and the rest of its last beat is padding. Without, frames are dense, which
        costs logic and a few clocks between frames, and rules out channels.
    front_end, user_bits, point_lanes, guard
        See `Capacity`. Only a cell map of two features has point lanes.

    >>> capacity = LabellerCapacity(kind="prototypes", features=16, prototypes=32)
    >>> capacity.prototype_lanes, capacity.multipliers
    (16, 128)
    """

    kind: str = "cells"
    features: int = 2
    input_bits: int = 16
    clusters: int = 16
    cells: int = 40_000
    prototypes: int = 32
    prototype_lanes: int = 0
    feature_lanes: int = 0
    resolution: int = 128
    levels: int = 3
    nodes: int = 256
    keys: int = 1024
    rule_rows: int = 1024
    banks: int = 2
    channels: int = 1
    bus_words: int = 0
    aligned: bool = True
    place_bits: int = 0
    ways: int = 0
    way_rows: int = 0
    partitions: int = 0

    def __post_init__(self) -> None:
        is_map = one_of("the core's kind", self.kind, KINDS) == "cells"
        self._settle("features", 1, _MOST_AXES.get(self.kind, MAX_FEATURES))
        self._settle_options(self.features)
        self._settle("input_bits", MIN_INPUT_BITS, MAX_INPUT_BITS)
        self._settle("clusters", 1, MAX_CLUSTERS)
        self._settle("cells", 1, MAX_CELLS)
        self._settle("prototypes", 1, MAX_CLUSTERS)
        fewest_lanes = self.features if self.kind in _MOST_AXES else 1
        self._settle("feature_lanes", fewest_lanes, 64, min(self.features, _USUAL_LANES))
        self._settle("prototype_lanes", 1, 64, self._usual_prototype_lanes())
        self._settle("resolution", 2, MAX_RESOLUTION)
        self._settle("levels", 1, MAX_LEVELS)
        for name in ("nodes", "keys", "rule_rows"):
            self._settle(name, 1, MAX_RULE_ENTRIES)
        self._settle("place_bits", MIN_PLACE_BITS, MAX_PLACE_BITS, _USUAL_HASHING.place_bits)
        self._settle("ways", 1, MAX_WAYS, _USUAL_HASHING.ways)
        self._settle("way_rows", 2, MAX_WAY_ROWS, _USUAL_HASHING.way_rows, power_of_two=True)
        self._settle("partitions", 1, paths.MAX_PARTITIONS, _USUAL_PARTITIONS)
        self._settle("banks", 1, 2)
        self._settle("channels", 1, MAX_CHANNELS)
        self._settle_bus(self.features, next_power_of_two(min(self.features, self.feature_lanes)))

        if self.serial:
            raise InputError("a labeller has only the pipelined architecture; for a small one, give it few lanes")
        if self.records:
            raise InputError("records come from a fit, so a labeller alone has none")
        self._require_no_tracks()
        self._settle_flag("aligned")
        together = GROUP_FEATURES if self.kind == "rules" else 2  # features that must share a row
        if self.rows > 1 and self.feature_lanes % together:
            raise InputError(f"the core's feature_lanes must be a multiple of {together}, or hold a whole point")
        if self.point_lanes > 1 and not is_map:
            raise InputError(f"point_lanes = {self.point_lanes} needs a cell map")
        if self.channels > 1 and self.dense:
            raise InputError("channels need aligned = true, since a beat has only one TID")
        if self.kind == "paths":
            self._check_paths()

    def _check_paths(self) -> None:
        if self.guard:
            raise InputError("an evaluator has no guard")
        self._settle("resolution", 2, paths.MAX_BINS)
        bits = paths.axis_bits(self.resolution) + paths.axis_bits(self.partitions) * (self.features - 1)
        if self.features << bits > paths.MAX_PADDED_NODES:
            raise InputError(
                f"a core holds at most {paths.MAX_PADDED_NODES:,} bins in all its planes, with partitions and "
                "resolution rounded up to powers of two: lower either"
            )

    def _usual_prototype_lanes(self) -> int:
        """The fewest lanes that are as fast as the most that fit."""
        spare = _MULTIPLIERS - (2 * self.front_end + self.guard) * self.feature_lanes
        most = max(1, min(_USUAL_LANES, spare // self.pair_lanes))
        return -(-self.prototypes // -(-self.prototypes // most))

    @classmethod
    def to_hold(cls, table: Table, input_bits: int, front_end: bool, /, **chosen: Any) -> LabellerCapacity:
        """The default core that holds `table`, but for the `chosen` sizes."""
        for name in chosen:
            one_of("a labeller's size", name, [field.name for field in fields(cls)])
        sizes = _sizes_of(table) | {"guard": table.guarded}
        if table.kind == "cells":
            reserved = bool(chosen.get("guard", table.guarded))  # the code for −1
            codes = 2 ** packed_label_bits(table.n_clusters + reserved)  # these cost no more
            sizes["clusters"] = min(codes - reserved, MAX_CLUSTERS)
        elif isinstance(table, SparseCells):
            sizes["clusters"] = min(next_power_of_two(max(2, table.n_clusters)), MAX_CLUSTERS)
            given = cls(
                kind=table.kind,
                features=table.features,
                **{name: (sizes | chosen).get(name, 0) for name in _HASHING_SIZES},
            )
            hashing = given.hashing.enlarged_for(Blocks.of(table.cells, table.labels))
            sizes |= {name: getattr(hashing, name) for name in _HASHING_SIZES}
        elif "prototypes" in sizes:
            sizes["clusters"] = min(max(table.n_clusters, sizes["prototypes"]), MAX_CLUSTERS)
        words = {"features": table.features, "input_bits": input_bits, "front_end": front_end}
        return cls(**{"kind": table.kind, **words, **sizes, **chosen})

    def admit(self, table: Table, input_bits: int, front_end: bool) -> None:
        """Refuse, by name, a table that this core cannot hold."""
        for name, value in {"kind": table.kind, "features": table.features, "input_bits": input_bits}.items():
            if value != getattr(self, name):
                raise InputError(f"the fit has {name} = {value!r}, but the core has {getattr(self, name)!r}")
        self.require_bundles()
        if isinstance(table, Paths) and len(table.peaks):
            raise InputError("partitions='cuts' is for the model only: a core's partitions are evenly spaced")
        if front_end and not self.front_end:
            raise InputError("a fit of raw samples needs a core with a front_end")
        self._require_guard(table.guarded)
        self._require_room(*((f"the fit needs {name} = {{}}", size, name) for name, size in _sizes_of(table).items()))
        if isinstance(table, SparseCells):
            self.hashing.ways_of(Blocks.of(table.cells, table.labels))

    def require_bundles(self) -> None:
        """A learner's core can have point lanes beside more features, but a labeller alone has only one way in."""
        if self.point_lanes > 1 and self.features != BUNDLE_FEATURES:
            raise InputError(f"point_lanes = {self.point_lanes} needs {BUNDLE_FEATURES} features, not {self.features}")

    @property
    def hashing(self) -> Hashing:
        return Hashing(self.features, self.place_bits, self.ways, self.way_rows)

    @property
    def rows(self) -> int:
        """The rows of a point."""
        return -(-self.features // self.feature_lanes)

    @property
    def dense(self) -> bool:
        """Whether a beat can hold words of two points, other than in a bundle."""
        return not self.aligned and self.point_lanes == 1 and self.features % self.bus_words != 0

    @property
    def pair_lanes(self) -> int:
        return -(-self.feature_lanes // 2)

    @property
    def multipliers(self) -> int:
        """Those that compare prototypes."""
        return self.pair_lanes * self.prototype_lanes

    @property
    def tables(self) -> int:
        """The tables in memory. Bank b of channel c is number c · banks + b."""
        return self.channels * self.banks

    def in_first_banks[Item](self, by_channel: Iterable[Item]) -> dict[int, Item]:
        """What the first channels hold from power-up, by the number of its table."""
        return {channel * self.banks: item for channel, item in enumerate(by_channel)}

    @property
    def channel_bits(self) -> int:
        return (self.channels - 1).bit_length()

    @property
    def label_bits(self) -> int:
        """With a guard, a cell map has one more code: all ones, for −1. An evaluator's labels are its outputs."""
        if self.kind == "paths":
            return paths.output_bits_of(self.input_bits)
        return max(1, (self.clusters - 1 + (self.guard and self.kind == "cells")).bit_length())

    @property
    def cell_bits(self) -> int:
        """Of a cell in a cell map's image."""
        return packed_label_bits(2**self.label_bits)


def packed_label_bits(clusters: int) -> int:
    """The bits of a cell in a cell map's image: a power of two, so that no cell straddles two words."""
    return next_power_of_two(max(1, (clusters - 1).bit_length()))


def _sizes_of(table: Any) -> dict[str, Any]:
    """The least of each size that holds `table`."""
    if isinstance(table, Paths):
        return {"resolution": table.resolution, "partitions": max(table.partitions)}
    sizes = {"clusters": table.n_clusters}
    if isinstance(table, CellMap):
        return sizes | {"cells": table.labels.size}
    if isinstance(table, SparseCells):
        return sizes | {"place_bits": max(MIN_PLACE_BITS, table.axes.place_bits)}
    if not isinstance(table, Rules):
        return sizes | {"prototypes": len(table.labels)}
    key_counts = [int(count) for level in table.levels for count in level.key_counts]
    sizes |= {"resolution": table.resolution, "levels": len(table.levels), "rule_rows": table.rule_rows}
    sizes |= {"nodes": max(key_counts), "keys": sum(key_counts), "prototypes": len(table.prototypes.labels)}
    return {name: max(size, 1) for name, size in sizes.items()}  # if every point was an outlier, there is no key
