"""HiDUALM's two makers of a table, against the model, with memories and a table that the test serves."""

import numpy as np
import pytest
from amaranth import Module
from amaranth.sim import Simulator
from inkcell.reference import HiDUALMCapacity
from inkcell.reference.hidualm.cell_map import draw_cell_map
from inkcell.reference.hidualm.gauge import FoundGauge, StatedGauge
from inkcell.reference.hidualm.grouping import group_by
from inkcell.reference.hidualm.prototypes import find_prototypes
from inkcell.reference.labeller_capacity import packed_label_bits
from inkcell.reference.tables.grid import grid
from inkcell.rtl.hidualm import cell_map
from inkcell.rtl.hidualm.prototypes import PrototypeFinder
from inkcell.rtl.hidualm.shapes import Shapes
from inkcell.rtl.hidualm.store import Store
from inkcell.rtl.hidualm.tabulator import Tabulator
from inkcell.rtl.labellers.images import GUARD_FLAG, KIND_CODES, table_of
from inkcell.rtl.ram import RAM


def written_by(block, capacity, words, labels, **arguments):
    """The words that two jobs in a row write, which must be the same, in the order of their addresses.

    The block is a maker, or a tabulator that has only one. Then the `arguments` are its settings.
    """
    whole_phase = isinstance(block, Tabulator)
    readers, inputs = (block.readers, block.settings) if whole_phase else ([block], block.job)
    table = readers[0].table
    order, starts = group_by(labels)
    spans = [{"start": int(start), "size": int(size)} for start, size in zip(starts, np.diff(starts), strict=False)]
    m, shapes = Module(), Shapes(capacity)
    m.submodules.block = block
    m.submodules.store = store = Store(shapes, [reader.stored for reader in readers])
    RAM(m, "spans", shapes.span, capacity.points, spans).read_by(*(reader.spans for reader in readers))
    RAM(m, "order", shapes.index, capacity.points, order.tolist()).read_from_afar(*(reader.order for reader in readers))
    padded = np.pad(words, ((0, 0), (0, capacity.point_rows * capacity.feature_lanes - words.shape[1])))
    images = [{}, {}]

    async def bench(ctx):
        for point, rows in enumerate(padded.reshape(len(words), -1, capacity.feature_lanes).tolist()):
            ctx.set(store.seek.point, point)
            for row in [None, *rows]:
                ctx.set(store.seek.valid, row is None)
                ctx.set(store.put.valid, row is not None)
                ctx.set(store.put.words, row or rows[0])
                await ctx.tick()
        ctx.set(store.put.valid, 0)
        ctx.set((block if whole_phase else block.job).clusters, len(spans))
        if whole_phase:
            ctx.set(block.is_map, "cells" in block.makers)
        for name, value in arguments.items():
            ctx.set(getattr(inputs, name), value)
        for image in images:
            ctx.set(block.job.go, 1)
            for _ in range(100_000):
                if ctx.get(block.job.done):
                    break
                writing = ctx.get(table.go) and not ctx.get(table.done)
                if writing:
                    image[ctx.get(table.address)] = ctx.get(table.value)
                await ctx.tick()
                ctx.set(table.done, writing)
            assert ctx.get(block.job.done)
            ctx.set(block.job.go, 0)
            await ctx.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert images[0] == images[1]
    return [images[0].get(address, 0) for address in range(max(images[0]) + 1)]


@pytest.mark.parametrize(
    ("features", "lanes", "bits", "clusters", "wanted", "levels"),
    [
        (3, 3, 16, 2, 6, 2**16),
        (5, 4, 4, 3, 7, 2),
        (1, 1, 13, 1, 8, 3),
        (2, 2, 4, 1, 8, 16),  # words so close together that some lie on a pivot
        (2, 2, 8, 5, 2, 256),
        (2, 2, 8, 0, 4, 256),
    ],
)
def test_the_finder_writes_the_model_s_prototypes(features, lanes, bits, clusters, wanted, levels):
    capacity = HiDUALMCapacity(features, 20, bits, feature_lanes=lanes, clusters=8, prototypes=8)
    random = np.random.default_rng(features)
    words = random.integers(levels, size=(20, features)) * ((2**bits - 1) // (levels - 1))
    labels = random.permutation(np.arange(20) % (clusters + 1)) - 1
    image = written_by(PrototypeFinder(Shapes(capacity)), capacity, words, labels, wanted=wanted, features=features)
    assert table_of([KIND_CODES["prototypes"], *image[1:]]) == find_prototypes(words * 1.0, labels, wanted, bits)


@pytest.mark.parametrize(("features", "resolution", "clusters"), [(2, 11, 3), (2, 12, 20), (1, 9, 3), (2, 2, 2)])
def test_the_drawer_writes_the_model_s_map_strip_by_strip(features, resolution, clusters, monkeypatch):
    monkeypatch.setattr(cell_map, "_STRIP_CELLS", 64)
    capacity = HiDUALMCapacity(2, 20, 8, resolution=12, clusters=clusters)
    words = np.random.default_rng(resolution).integers(256, size=(8, features))
    words[0] = 255
    bins = grid(words * 1.0, resolution, 255)
    labels = np.unique(bins, axis=0, return_inverse=True)[1] % clusters
    drawer = cell_map.CellMapDrawer(Shapes(capacity))
    image = written_by(drawer, capacity, words, labels, last_bin=resolution - 1, two_features=features == 2)
    image[0], image[2] = KIND_CODES["cells"], packed_label_bits(clusters)
    assert table_of(image) == draw_cell_map(bins, labels, resolution)


def gauge_and_settings(stated, words, labels, bits, last_bin):
    settings = {"marks_saturation": 1, "features": words.shape[1], "last_bin": last_bin}
    if not stated:
        return FoundGauge.of(words * 1.0, labels, bits), settings | {"auto_distance": 1}
    gauge = StatedGauge(np.array([1023, 600, 7, 1, 90])[: words.shape[1]], distance=230, fixed=True)
    reaches = {"piece_reach": gauge.piece_reach(), "map_reach": gauge.map_reach(last_bin)}
    return gauge, settings | reaches | {"distance_weights": gauge.weights.tolist()}


def clustered_words(random, count, clusters, deviations, bits):
    labels = np.arange(count) % clusters
    centres = random.uniform(0.2, 0.8, (clusters, len(deviations)))
    return np.rint(
        (centres[labels] + random.normal(0, deviations, (count, len(deviations)))).clip(0, 1) * (2**bits - 1)
    ).astype(int), labels


@pytest.mark.parametrize("stated", [pytest.param(True, marks=pytest.mark.soak), False], ids=["stated", "auto"])
def test_a_tabulator_with_a_guard_writes_the_model_s_weights_and_radii(stated):
    capacity = HiDUALMCapacity(
        5, 20, 14, feature_lanes=4, clusters=3, prototypes=3, cell_map=False, rules=False, guard=True
    )
    words, labels = clustered_words(np.random.default_rng(0), 9, 2, [0.1, 0.01, 0, 0.05, 0.02], 14)
    gauge, settings = gauge_and_settings(stated, words, labels, 14, 1)
    image = written_by(Tabulator(Shapes(capacity)), capacity, words, labels, wanted_prototypes=3, **settings)
    assert table_of([KIND_CODES["prototypes"] | GUARD_FLAG, *image[1:]]) == find_prototypes(
        words * 1.0, labels, 3, 14, gauge
    )


@pytest.mark.parametrize("stated", [True, pytest.param(False, marks=pytest.mark.soak)], ids=["stated", "auto"])
def test_a_tabulator_with_a_guard_writes_the_model_s_unknown_cells(stated, monkeypatch):
    monkeypatch.setattr(cell_map, "_STRIP_CELLS", 128)
    capacity = HiDUALMCapacity(2, 20, 8, resolution=16, clusters=3, rules=False, guard=True)
    words, _ = clustered_words(np.random.default_rng(1), 8, 2, [0.02, 0.05], 8)
    bins, labels = grid(words * 1.0, 16, 255), np.arange(8) % 2
    gauge, settings = gauge_and_settings(stated, words, labels, 8, 15)
    image = written_by(Tabulator(Shapes(capacity)), capacity, words, labels, **settings)
    image[0], image[2] = KIND_CODES["cells"] | GUARD_FLAG, 2
    wanted = draw_cell_map(bins, labels, 16, gauge)
    assert set(wanted.labels.flat) == {-1, 0, 1}
    assert table_of(image) == wanted
