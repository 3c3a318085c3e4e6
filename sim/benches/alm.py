"""Cases for `block_bench`: what the blocks of ALM's learner meet in a fitted model's job."""

from typing import Any

import numpy as np
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.stream import Interface, Signature
from amaranth.lib.wiring import In
from numpy.typing import NDArray

from ...reference import ALM
from ...reference.alm.passes import drops_of, picked_rows, rows_of
from ...reference.alm.plane import DROP_BITS, PATH_RULES, ROWS
from ...rtl.alm.dripper import Dripper
from ...rtl.alm.plane import IDSPlane
from ...rtl.alm.shapes import Shapes
from ...rtl.alm.store import Store
from ...rtl.block import Block, assign
from ...rtl.ip.blocks import plane_payloads
from .bench import Bench
from .cases import STALLED_CLOCKS, Case, bits_of, block_bench, notices, stream
from .labellers import labeller_bench

_COLUMN_CLOCKS = 1000  # more than a column takes
_MOST_PLANES = 3  # of each input
_FEW_COLUMNS = 8
_FEW_SLOTS = (3, 4, 7)  # so that many laps end in short strata, whose picks can be void


class _StoreRig(Block):
    """A store whose outputs come as a stream. Its other ports are the store's."""

    words: Interface

    def __init__(self, shapes: Shapes) -> None:
        self._store = Store(shapes)
        self._shared = {name: port for name, port in self._store.signature.members.items() if name != "outputs"}
        super().__init__(self._shared | {"words": In(Signature(shapes.layout.output_bits))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.store = store = self._store
        for (_, member, own), (_, _, stores) in zip(
            *map(wiring.Signature(self._shared).flatten, (self, store)), strict=True
        ):
            m.d.comb += stores.eq(own) if member.flow == In else own.eq(stores)
        m.d.comb += [*assign(store.outputs, valid=self.words.valid, word=self.words.payload), self.words.ready.eq(1)]
        return m


def _samples(port: Any, points: NDArray[np.int64], residuals: NDArray[np.int64]) -> list[int]:
    pairs = enumerate(zip(points.tolist(), residuals.tolist(), strict=True), 1)
    return bits_of(port, [{"words": words, "residual": own, "last": n == len(points)} for n, (words, own) in pairs])


def store_bench(model: ALM, X: NDArray[Any]) -> Bench:
    """Frames that are sampled, and one that is not. Each is compared with the fit's outputs, and then replayed."""
    shapes, inputs, seed = Shapes(model.core_capacity()), model.n_features_in_, model.settings_.random_state
    rig, cases = _StoreRig(shapes), []
    frame = np.column_stack([model.stored_points_, model.stored_targets_]).astype(np.int64)
    outputs = model.labels_[model.stored_indices_]
    for slots in {*(min(few, len(frame)) for few in _FEW_SLOTS), len(frame)}:
        kept, limit = picked_rows(len(frame), slots, seed), STALLED_CLOCKS * (len(frame) + 4)
        rows = [{"words": words, "end": 1, "last": n == len(frame)} for n, words in enumerate(frame.tolist(), 1)]
        settings = {"settings_features": inputs, "settings_store_points": slots, "settings_seed": seed}
        cases.append(Case(limit, hold=settings, jobs=["load"], send={"rows": bits_of(rig.rows.payload, rows)}))
        cases.append(
            Case(limit, pulse=["rewind"], send={"words": outputs[kept].tolist()}, expect=[stream("samples", [])])
        )

        residuals = frame[kept, inputs] - outputs[kept]
        sums = [1, slots, frame[kept, inputs].sum(), np.log2(rows_of(residuals, fixed=True)[1])]
        samples = _samples(rig.samples.payload, frame[kept, : shapes.capacity.features], residuals)
        expect = [
            stream("samples", samples),
            notices("replay_done", ["compared", "stored", "target_sum", "shift"], [sums]),
        ]
        cases.append(Case(limit, jobs=["replay"], expect=expect))
    return block_bench("store", rig, cases)


def _first_drops(model: ALM, own: int) -> tuple[NDArray[np.int64], int, NDArray[np.int64]]:
    """The first pass's residuals and shift, and each point's (bin, row, weight) on each plane of input `own`."""
    first = model.first_pass()
    rows, height = rows_of(first.residuals, fixed=True)
    drops = []
    for point, row in zip(model.stored_points_, rows, strict=True):
        weights = drops_of(first.table, own, point[None], row[None], model.settings_)[:, :, row]
        drops.append([[weights.sum(axis=0).argmax(), row, weight] for weight in weights.sum(axis=1)])
    return first.residuals.astype(np.int64), int(np.log2(height)), np.array(drops, np.int64).swapaxes(0, 1)


def dripper_bench(model: ALM, X: NDArray[Any]) -> Bench:
    """The drops of the first pass, on a few planes of each input."""
    shapes, partitions = Shapes(model.core_capacity()), model.table_.partitions
    block, cases = Dripper(shapes), []
    counts = [*partitions, *[1] * (shapes.capacity.features - len(partitions))]
    sizes = {"last_bin": model.table_.resolution - 1, "last_partitions": [count - 1 for count in counts]}
    for own in range(len(partitions)):
        residuals, shift, planes = _first_drops(model, own)
        samples = _samples(block.i.payload, model.stored_points_.astype(np.int64), residuals)
        for plane in np.unique(np.linspace(0, len(planes) - 1, _MOST_PLANES).astype(int)):
            others = np.unravel_index(plane, [1, *counts[:own], *counts[own + 1 :]])[:0:-1]
            address = {"input": own, "partitions": list(map(int, others))}
            held = {"plane": bits_of(block.plane, [address])[0], "sizes": bits_of(block.sizes, [sizes])[0]}
            drops = [
                {"bin": bin_, "row": row, "weight": weight, "last": n == len(samples)}
                for n, (bin_, row, weight) in enumerate(planes[plane].tolist(), 1)
                if weight or n == len(samples)
            ]
            cases.append(Case(STALLED_CLOCKS * 4, hold=held | {"shift": shift}, expect=[stream("o", [])]))
            expect = [stream("o", bits_of(block.o.payload, drops))]
            cases.append(Case(STALLED_CLOCKS * (len(samples) + 4), send={"i": samples}, expect=expect))
    return block_bench("dripper", block, cases)


def plane_bench(model: ALM, X: NDArray[Any]) -> Bench:
    """The first pass's fullest plane. Then, for each kind of path, its drops crowded into a few columns, and ties."""
    capacity, settings, inputs = model.core_capacity(), model.settings_, model.n_features_in_
    block, cases = IDSPlane(capacity.resolution, capacity.ink_reach, capacity.points), []

    def add(drops: list[list[int]], bins: int, reach: int, rule: str, threshold: int) -> None:
        sent, expected = plane_payloads(block, drops, bins, reach, rule, threshold)
        held = {"last_bin": bins - 1, "reach": reach, "rule": PATH_RULES.index(rule), "threshold": threshold}
        limit = capacity.resolution * ROWS + (STALLED_CLOCKS + 2 * reach) * len(drops) + _COLUMN_CLOCKS * bins
        cases.append(Case(limit, hold=held, send={"i": sent}, expect=[stream("o", expected)]))

    planes = _first_drops(model, 0)[2]
    drops = planes[planes[..., 2].sum(axis=1).argmax()]
    add(drops.tolist(), settings.bins, settings.reach_for(inputs), settings.path, settings.least_darkness(inputs))
    few, whole = min(_FEW_COLUMNS, settings.bins), 2**DROP_BITS
    for rule in PATH_RULES:
        add((drops % [few, ROWS, whole + 1]).tolist(), few, capacity.ink_reach, rule, int(drops[:, 2].sum()))
        add([[0, 0, whole], [0, ROWS - 1, whole]], 2, 0, rule, whole * (rule == "mean"))
    return block_bench("plane", block, cases)


def evaluator_bench(model: ALM, X: NDArray[Any]) -> Bench:
    return labeller_bench(model.freeze(), X)


BENCHES = {"store": store_bench, "dripper": dripper_bench, "plane": plane_bench, "paths": evaluator_bench}
