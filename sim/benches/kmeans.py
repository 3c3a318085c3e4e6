"""Cases for `kmeans_bench`: items made of a model's points, and what `reference.kmeans` makes of them."""

from dataclasses import replace
from typing import Any

import numpy as np
from amaranth.lib import wiring
from numpy.typing import NDArray

from ...reference.clusterer import Clusterer
from ...reference.kmeans import Items, refine
from ...reference.sca.lattice import items_of_cells
from ...reference.status import Status
from ...reference.tables.prototypes import Prototypes, dropped_bits
from ...rtl.cores import learner_of
from ...rtl.kmeans.assigner import Assigner
from ...rtl.kmeans.mover import Mover
from ...rtl.kmeans.refiner import Refiner
from ...rtl.kmeans.shapes import table_capacity
from ...rtl.labellers.images import PrototypeHeader, image, record_words
from ...rtl.netlist import to_verilog
from ...rtl.sca.cell_walker import CellWalker
from ...rtl.sca.lent_map import LentMap
from ...rtl.sca.shapes import Shapes
from ...rtl.statistics import TallySizes
from .bench import TOP, Bench, BenchMaker
from .cases import input_ports

_ITEMS = 40
_CLUSTERS = 5
_LABELLER_LATENCY = 12  # of the one that the assigner's bench stands in for

Rows = list[dict[str, int]]  # the ports of a notice of items, clock by clock


def _bench(name: str, block: wiring.Component, cases: list[dict[str, Any]]) -> Bench:
    cases[0] |= {"block": name, "inputs": input_ports(block)}
    return Bench(name, to_verilog(block, TOP), "kmeans_bench", cases)


def _sizes(model: Clusterer) -> TallySizes:
    cost: Any = learner_of(model).cost
    return cost.sizes(model.core_capacity())


def _some_items(model: Clusterer, points: NDArray[Any], count: int = 0) -> tuple[Items, int]:
    """And their clusters, which are dealt out in turn, so that they are far from what k-means makes."""
    sizes, random = _sizes(model), np.random.default_rng(0)
    count = count or min(_ITEMS, 2**sizes.count_bits - 1)
    lows, clusters = model.quantiser_.words(np.resize(points, (count, points.shape[1]))), min(_CLUSTERS, sizes.clusters)
    highs = np.minimum(lows + sizes.spans * random.integers(0, 40, lows.shape), 2**sizes.coordinate_bits - 1)
    weights = random.integers(1, 2**sizes.weight_bits, count)
    return Items(lows.astype(np.int64), highs, weights, np.arange(count) % clusters), clusters


def _packed(words: NDArray[Any], bits: int) -> int:
    return sum(int(word) << bits * place for place, word in enumerate(words))


def _rows(items: Items, sizes: TallySizes, with_empty: bool = False) -> Rows:
    """`with_empty` puts an item of no weight after each one, if they are cells."""
    rows, firsts = [], range(0, items.lows.shape[1], sizes.lanes)
    ends = {"lows": items.lows} | ({"highs": items.highs} if sizes.spans else {})
    for item, (label, weight) in enumerate(zip(items.labels.tolist(), items.weights.tolist(), strict=True)):
        for row, first in enumerate(firsts):
            words = {
                name: _packed(end[item, first:][: sizes.lanes], sizes.coordinate_bits) for name, end in ends.items()
            }
            place = {"end": int(first == firsts[-1])} | ({"row": row} if sizes.rows > 1 else {})
            rows.append({"weight": weight, **words, **place} | ({"label": label} if sizes.clusters > 1 else {}))
        rows += [rows[-1] | {"weight": 0}] * (with_empty and sizes.spans)
    return rows


def _middles(items: Items, sizes: TallySizes) -> list[int]:
    """Their rows, as a stream's payloads: the words, and above them `end`."""
    rows = _rows(Items.of_points((items.lows + items.highs) // 2, items.labels), sizes)
    return [row["lows"] | row["end"] << sizes.lanes * sizes.coordinate_bits for row in rows]


def assigner_bench(model: Clusterer, points: NDArray[Any]) -> Bench:
    """There are more items than the queues hold."""
    sizes, (items, clusters) = _sizes(model), _some_items(model, points, 4 * _ITEMS)
    relabelled = replace(items, labels=np.random.default_rng(0).integers(clusters, size=len(items.labels)))
    shared = {"rows": _rows(items, sizes, with_empty=True), "latency": _LABELLER_LATENCY}
    cases = [
        shared | {"relabels": 0, "points": [], "labels": [], "result": _rows(items, sizes)},
        shared
        | {"relabels": 1, "points": _middles(items, sizes), "labels": relabelled.labels.tolist()}
        | {"result": _rows(relabelled, sizes)},
    ]
    return _bench("assigner", Assigner(sizes, _LABELLER_LATENCY), cases)


def mover_bench(model: Clusterer, points: NDArray[Any]) -> Bench:
    """A first table, the same again, one with a cluster emptied into another, and one that is only counted."""
    sizes, (items, clusters) = _sizes(model), _some_items(model, points)
    emptied = replace(items, labels=np.where(items.labels == 1, 0, items.labels))
    held: dict[int, int] = {}
    cases = []
    for own, moving in ((items, 1), (items, 1), (emptied, 1), (items, 0)):
        records = own.records(clusters)
        table = Prototypes(records.centres >> dropped_bits(sizes.coordinate_bits), np.arange(clusters))
        words = list(enumerate(image(table, table_capacity(sizes, 1))))
        written = np.repeat(records.counts * moving, record_words(table.features))
        writes = [word for word, count in zip(words[PrototypeHeader.RECORDS :], written, strict=True) if count]
        packet = np.frombuffer(records.packet(Status.OK), "<u2").tolist()
        cases.append(
            {"moving": moving, "packet": packet, "sizes": records.counts.tolist()}
            | {"writes": words[1 : PrototypeHeader.RECORDS] + writes}
            | {"moved": any(held[address] != word for address, word in writes) if held else None}
        )
        held |= dict(writes)
    return _bench("mover", Mover(sizes), cases)


def refiner_bench(model: Clusterer, points: NDArray[Any]) -> Bench:
    """To the end, cut short after a step, and switched off."""
    sizes, (items, clusters) = _sizes(model), _some_items(model, points)
    block = Refiner(sizes, model.core_capacity().kmeans_lanes)
    cases = []
    for most_steps in (100, 1, 0):
        case = {"most_steps": most_steps, "features": points.shape[1], "clusters": clusters}
        case = {"settings": case, "rows": _rows(items, sizes, with_empty=True)}
        table, final, steps = refine(items, clusters, most_steps, sizes.coordinate_bits)
        case |= {"steps": steps, "result": _rows(final if most_steps else items, sizes)}
        cases.append(
            case
            | {"image": image(table, block.capacity) if most_steps else []}
            | {"sizes": final.sizes(clusters).tolist() if most_steps else []}
        )
    return _bench("refiner", block, cases)


def walker_bench(model: Clusterer, points: NDArray[Any]) -> Bench:
    """Small lattices of random cells, one with an axis of a single cell."""
    capacity, random = model.core_capacity(), np.random.default_rng(0)
    shapes, cases = Shapes(capacity), []
    for sides in ((3, 5, 2), (4, 1, 3), (2, 2, 1)):
        shape = (*sides, 1, 1, 1)[: capacity.features]
        if np.prod(shape) <= capacity.cells:
            counts, labels = random.integers(0, 4, shape), random.integers(0, _CLUSTERS, shape)
            cases.append(
                {"settings": {"sizes": shapes.sizes.const(list(shape)).as_bits(), "cells": counts.size}}
                | {"labels": [LentMap.latency_of(shapes), labels.ravel().tolist()]}
                | {"counts": [shapes.kept_latency, counts.ravel().tolist()]}
                | {"result": _rows(items_of_cells(counts, labels, capacity.input_bits), shapes.tallies)}
            )
    return _bench("walker", CellWalker(shapes), cases)


def benches_for(model: Any) -> dict[str, BenchMaker]:
    """None, unless the model's core has the loop."""
    if not (model.capacity.kmeans_lanes if model.capacity else getattr(model, "refine", None)):
        return {}
    walker: dict[str, BenchMaker] = {"walker": walker_bench} if model.learner == "sca" else {}
    return {"assigner": assigner_bench, "mover": mover_bench, "refiner": refiner_bench} | walker
