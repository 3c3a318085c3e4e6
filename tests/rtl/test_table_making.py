"""HiDUALM's two makers of a table, against the model, with memories and a table that the test serves."""

import numpy as np
import pytest
from amaranth import Module
from amaranth.lib import memory
from amaranth.sim import Simulator
from inkcell.reference import HiDUALMCapacity
from inkcell.reference.hidualm.cell_map import draw_cell_map
from inkcell.reference.hidualm.grouping import group_by
from inkcell.reference.hidualm.prototypes import find_prototypes
from inkcell.reference.labeller_capacity import packed_label_bits
from inkcell.reference.tables.grid import grid
from inkcell.rtl.hidualm import cell_map
from inkcell.rtl.hidualm.prototypes import PrototypeFinder
from inkcell.rtl.hidualm.shapes import Shapes
from inkcell.rtl.labellers.images import KIND_CODES, table_of


def written_by(block, capacity, words, labels, **arguments):
    """The words that two jobs in a row write, which must be the same, in the order of their addresses."""
    order, starts = group_by(labels)
    padded = np.pad(words, ((0, 0), (0, capacity.point_rows * capacity.feature_lanes - words.shape[1])))
    spans = [{"start": int(start), "size": int(size)} for start, size in zip(starts, np.diff(starts), strict=False)]
    contents = {"spans": spans, "order": order.tolist(), "stored": padded.reshape(-1, capacity.feature_lanes).tolist()}
    m = Module()
    m.submodules.block = block
    for name, content in contents.items():
        port = getattr(block, name)
        m.submodules[name] = rom = memory.Memory(shape=port.data.shape(), depth=2 ** len(port.addr), init=content)
        read = rom.read_port()
        m.d.comb += [read.en.eq(port.en), read.addr.eq(port.addr), port.data.eq(read.data)]
    images = [{}, {}]

    async def bench(ctx):
        for name, value in {"clusters": len(spans), **arguments}.items():
            ctx.set(getattr(block.job, name), value)
        for image in images:
            ctx.set(block.job.go, 1)
            for _ in range(100_000):
                if ctx.get(block.job.done):
                    break
                writing = ctx.get(block.table.go) and not ctx.get(block.table.done)
                if writing:
                    image[ctx.get(block.table.address)] = ctx.get(block.table.value)
                await ctx.tick()
                ctx.set(block.table.done, writing)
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
    [(3, 3, 16, 2, 6, 2**16), (5, 4, 4, 3, 7, 2), (1, 1, 13, 1, 8, 3), (2, 2, 8, 5, 2, 256), (2, 2, 8, 0, 4, 256)],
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
