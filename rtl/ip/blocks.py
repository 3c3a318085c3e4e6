"""The papers' blocks on their own: each sized as in a model's core, with vectors from its model function."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from ...reference.alm.plane import DROP_BITS, PATH_FRACTION_BITS, PATH_RULES, ROWS, read_plane
from ...reference.hidualm.ids import ids_segments
from ...reference.hidualm.primes import LabelTable
from ...reference.sca.heat import spread_heat
from ...reference.sca.lattice import neighbours
from ...reference.tables.primes import UNKNOWN
from ..alm.plane import IDSPlane
from ..hidualm.ids import IDSUnit
from ..hidualm.primes import PrimeLabeller
from ..sca.lattice import CellLattice
from .example import example_points, fractions_of, small_lattice
from .vectors import Channel, Vectors, ports_of

_CLOCK_LIMIT = 10**6
_PLANE_DROPS = 40
_IN, _OUT = Channel.stream("i"), Channel.stream("o")


@dataclass(frozen=True)
class BlockKind:
    """A block that can be generated alone."""

    component: Callable[..., Any]
    sizes: Callable[[Any], dict[str, int]]  # from a capacity
    vectors: Callable[[Any, Any], Vectors]  # from a fitted model and the block


def _bits(port: Any, value: Any) -> int:
    return port.shape().const(value).as_bits()


def _ids_vectors(model: Any, block: IDSUnit) -> Vectors:
    vectors, settings = Vectors(ports_of(block), _CLOCK_LIMIT), model.settings_
    ink = _bits(block.ink, [int(darkness) for darkness in settings.ink_table])
    vectors.send(Channel(("last_bin", "threshold", "ink")), settings.resolution - 1, settings.threshold_word, ink)
    for bins in model.stored_bins_.T[:4]:
        for place, bin_ in enumerate(bins, 1):
            vectors.send(_IN, _bits(block.i.payload, {"bin": int(bin_), "last": place == len(bins)}))
        segments = ids_segments(bins, settings.ink)
        for segment in segments:
            vectors.expect(
                _OUT, _bits(block.o.payload, {"segment": segment._asdict(), "last": segment is segments[-1]})
            )
    return vectors


def _primes_vectors(model: Any, block: PrimeLabeller) -> Vectors:
    """Look up, learn and look up again a few products, each of which has permutations among the others."""
    vectors = Vectors(ports_of(block), _CLOCK_LIMIT + 2 * block.steps * block.labels)
    table = LabelTable(block.features, block.partitions, block.steps, block.labels)
    combinations = list(product((0, block.partitions - 1), repeat=block.features))
    for learn, step_through in ((False, 2), (True, 3), (True, 2), (False, 1)):
        for tag, partitions in enumerate(combinations[::step_through]):
            request = {"partitions": list(partitions), "lit": 2**block.features - 1, "learn": learn, "tag": tag % 2}
            vectors.send(_IN, _bits(block.i.payload, request), waiting=False)
            label = table.label(0, 0, partitions, learn)
            vectors.expect(
                _OUT, _bits(block.o.payload, {"label": max(label, 0), "found": label != UNKNOWN, "tag": tag % 2})
            )
    return vectors


def _lattice_vectors(model: Any, block: CellLattice) -> Vectors:
    small = model.pinned().set_params(**small_lattice(model, cells=48, steps=12))
    small.fit_quietly(example_points(small, 6))
    vectors, settings, shape = Vectors(ports_of(block), _CLOCK_LIMIT), small.settings_, small.counts_.shape
    held = {"features": len(shape), "shape": _bits(block.shape, list(shape)), "max_steps": settings.max_steps}
    held |= {
        "stochastic": settings.schedule == "stochastic",
        "truncate": settings.truncates,
        "seed": settings.random_state,
    }
    vectors.send(Channel(tuple(held)), *held.values())
    occupied = small.counts_.ravel() > 0
    for bit in occupied:
        vectors.send(_IN, bit)
    heated = spread_heat(occupied, neighbours(shape), settings)
    for cell, (heat, step) in enumerate(np.column_stack([heated.heat, heated.hot_step]).astype(int).tolist(), 1):
        vectors.expect(_OUT, _bits(block.o.payload, {"heat": heat, "step": step, "last": cell == len(occupied)}))
    return vectors


def plane_payloads(
    block: IDSPlane, drops: list[list[int]], bins: int, reach: int, rule: str, threshold: int
) -> tuple[list[int], list[int]]:
    """What goes into a plane for these (bin, row, weight), and what the model says comes out."""
    weights = np.zeros((bins, ROWS))
    for bin_, row, weight in drops:
        weights[bin_, row] += weight
    inked, paths, spreads = read_plane(weights, reach, rule, threshold)
    columns = np.column_stack([inked, paths * 2**PATH_FRACTION_BITS, spreads]).astype(int).tolist()

    def payloads(port: Any, items: list[list[int]]) -> list[int]:
        names = [name for name, _ in port.shape()]
        return [_bits(port, dict(zip(names, [*item, n == len(items)], strict=True))) for n, item in enumerate(items, 1)]

    return payloads(block.i.payload, drops), payloads(block.o.payload, columns)


def _plane_vectors(model: Any, block: IDSPlane) -> Vectors:
    """A few drops, on a plane with the model's settings, for each kind of path."""
    vectors, settings, inputs = Vectors(ports_of(block), _CLOCK_LIMIT), model.settings_, model.n_features_in_
    bins, reach, threshold = settings.bins, settings.reach_for(inputs), settings.least_darkness(inputs)
    count = min(_PLANE_DROPS, model.capacity.points)
    drops = (fractions_of(count, 3) * [bins, ROWS, 2**DROP_BITS + 1]).astype(int).tolist()
    for code, rule in enumerate(PATH_RULES):
        vectors.send(Channel(("last_bin", "reach", "rule", "threshold")), bins - 1, reach, code, threshold)
        sent, expected = plane_payloads(block, drops, bins, reach, rule, threshold)
        for payload in sent:
            vectors.send(_IN, payload)
        for payload in expected:
            vectors.expect(_OUT, payload)
    return vectors


PLANE = BlockKind(
    IDSPlane,
    lambda core: {"resolution": core.resolution, "reach": core.ink_reach, "points": core.points},
    _plane_vectors,
)
IDS = BlockKind(
    IDSUnit,
    lambda core: {
        "resolution": core.resolution,
        "reach": core.ink_reach,
        "ink_bits": core.ink_bits,
        "points": core.points,
    },
    _ids_vectors,
)
PRIMES = BlockKind(
    PrimeLabeller,
    lambda core: {
        "features": core.group_features,
        "partitions": core.partitions,
        "steps": core.steps,
        "labels": core.points,
    },
    _primes_vectors,
)
LATTICE = BlockKind(
    CellLattice,
    lambda core: {name: getattr(core, name) for name in ("features", "cells", "temperature_bits", "stride", "lanes")},
    _lattice_vectors,
)
