# amaranth: UnusedElaboratable=no
"""A labeller's capacity, the images of its tables, and its memories behind the table port."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth import Fragment, Module, Signal
from amaranth.sim import Simulator
from inkcell.reference import HiDUALM
from inkcell.reference.errors import InputError
from inkcell.reference.labeller_capacity import LabellerCapacity
from inkcell.reference.tables import CellMap, Prototypes
from inkcell.reference.tables.cell_map import locate as model_locate
from inkcell.rtl.labellers.binner import lattice_layout, locate
from inkcell.rtl.labellers.core import LabellerCore
from inkcell.rtl.labellers.images import image, most_words, table_of
from inkcell.rtl.labellers.kinds import KINDS
from inkcell.rtl.pipeline import Pipeline
from labelling import ODD_MAP, ODD_PROTOTYPES, TABLE_MAKERS, random_fit


def simulate(m, testbench):
    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(testbench)
    simulator.run()


def test_the_images_are_as_the_manual_draws_them():
    cells = CellMap(np.array([[1, 2, 3], [0, 0, 2]]), top_cell=True)
    assert image(cells, LabellerCapacity(clusters=4)) == [1, 2, 2, 1, 2, 3, 3, 1, *[0] * 8, 0b10_00_00_11_10_01]
    prototypes = Prototypes(np.array([[0xABC, 0x123, 7], [1, 2, 3]]), np.array([5, 0]))
    words = [2, 3, 2, 5, 0x0123_0ABC, 7, 0, 0x0002_0001, 3]
    assert image(prototypes, LabellerCapacity(kind="prototypes", features=3)) == words


@pytest.mark.parametrize(
    "capacity", [ODD_MAP, replace(ODD_MAP, clusters=2), replace(ODD_MAP, clusters=2**15), ODD_PROTOTYPES]
)
def test_an_image_gives_its_table_back_and_ends_by_itself(capacity):
    rng = np.random.default_rng(0)
    for _ in range(20):
        table = TABLE_MAKERS[capacity.kind](capacity, rng)
        words = image(table, capacity)
        stream = iter([*words, "beyond"])
        assert table_of(stream) == table
        assert next(stream) == "beyond"
        assert len(words) <= most_words(capacity)
        with pytest.raises(InputError, match="ends too soon"):
            table_of(words[:-1])


@pytest.mark.parametrize("words", [[0, 2], [9, 2], [1, 2, 3, *[1] * 14], [1, 7, 2, *[1] * 14]])
def test_words_that_are_no_image_are_refused(words):
    with pytest.raises(InputError):
        table_of(words)


@pytest.mark.parametrize(
    ("capacity", "features"),
    [(ODD_MAP, 1), (ODD_PROTOTYPES, 1), (replace(ODD_PROTOTYPES, features=8), 5)],
    ids=["map", "fewer rows", "a short last row"],
)
def test_a_table_of_fewer_features_replaces_a_full_one_and_reads_back_in_any_order(capacity, features):
    """As in a learner's core, whose jobs differ in their features."""
    rng, m = np.random.default_rng(1), Module()
    capacity = replace(capacity, banks=1, channels=1, cells=40, feature_lanes=4)
    full, narrow = (
        TABLE_MAKERS[capacity.kind](replace(capacity, features=n), rng) for n in (capacity.features, features)
    )
    labeller, memory = KINDS[capacity.kind].build(m, capacity, [])
    words, points = image(narrow, capacity), rng.integers(2**capacity.input_bits, size=(20, features))
    wanted, read, labels = np.empty(len(points), np.int64), {}, []
    narrow.label(points.astype(float), capacity.input_bits, wanted)

    async def access(ctx, **arguments):
        for name, value in ({"go": 1} | arguments).items():
            ctx.set(getattr(memory.port, name), value)
        (word,) = await ctx.tick().sample(memory.port.word).until(memory.port.done)
        ctx.set(memory.port.go, 0)
        return word

    async def testbench(ctx):
        for address, word in [*enumerate(image(full, capacity)), *enumerate(words)]:
            await access(ctx, writing=1, address=address, value=word)
        for address in rng.permutation(len(words)).tolist():
            read[address] = await access(ctx, writing=0, address=address)
        waiting = [
            {"words": point[n : n + 4], "end": n + 4 >= features}
            for point in points.tolist()
            for n in range(0, features, 4)
        ]
        while len(labels) < len(points):
            ctx.set(labeller.rows.valid, bool(waiting))
            ctx.set(labeller.rows.payload, waiting[0] if waiting else {})
            *_, taken, valid, label = await ctx.tick().sample(
                labeller.rows.ready, labeller.labels.valid, labeller.labels.labels[0]
            )
            waiting = waiting[taken:]
            labels.extend([label] * valid)

    simulate(m, testbench)
    assert table_of(read[address] for address in range(len(words))) == narrow
    assert labels == wanted.tolist()


@pytest.mark.parametrize("bits", [4, 5, 9, 10, 16])
def test_the_binner_is_exact_on_either_side_of_every_kind_of_edge(bits):
    """Dividing by full scale takes a different number of terms at each of these word lengths."""
    m, word, lattice, top = Module(), Signal(bits), Signal(lattice_layout(1, 1024)), 2**bits - 1
    p = Pipeline(m, "bin", Signal(init=1))
    locate(p, [word], lattice, bits, 1024, top_cell=True)

    async def testbench(ctx):
        for size, top_cell in ((1, 1), (2, 1), (16, 1), (1021, 1), (1024, 1), (1000, 0)):
            edges = np.linspace(0, size - 1, 12).astype(int) * top // max(1, size - 1)
            words = np.unique(np.clip([edges - 1, edges, edges + 1], 0, top))
            wanted, cells = np.empty(len(words), np.int64), []
            model_locate(words[:, None].astype(float), (size,), bits, wanted, bool(top_cell))
            ctx.set(lattice, {"top_cell": top_cell, "sizes": [size]})
            for value in [*words.tolist(), *[0] * p.latency]:
                ctx.set(word, value)
                cells.append((await ctx.tick().sample(p.cell))[-1])
            assert cells[p.latency :] == wanted.tolist()

    simulate(m, testbench)


@pytest.mark.parametrize("bits", [4, 16])
def test_the_largest_cell_map_is_within_16_clocks(bits):
    m = Module()
    labeller, _ = KINDS["cells"].build(m, LabellerCapacity(features=6, cells=2**21, clusters=2, input_bits=bits), [])
    Fragment.get(m, None)
    assert labeller.latency <= 16


@pytest.mark.parametrize(
    ("features", "count", "front_end", "lanes"),
    [(16, 32, False, 16), (16, 17, False, 9), (16, 32, True, 11), (3, 5, False, 5)],
)
def test_the_default_lanes_are_the_fewest_that_are_as_fast_as_an_ecp5_allows(features, count, front_end, lanes):
    table = Prototypes(np.zeros((count, features), int), np.zeros(count, int))
    assert LabellerCapacity.to_hold(table, 16, front_end).prototype_lanes == lanes


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"kind": "prototypes"}, "the fit has kind = 'cells', but the core has 'prototypes'"),
        ({"features": 3}, "the fit has features = 2"),
        ({"input_bits": 12}, "the fit has input_bits = 16"),
        ({"cells": 100}, "the fit needs cells = 16384, but the core has cells = 100"),
        ({"clusters": 1}, "the fit needs clusters = 2"),
        ({"banks": 3}, "banks must be a whole number from 1 to 2"),
        ({"architecture": "serial"}, "only the pipelined architecture"),
        ({"channels": 2, "bus_words": 4, "aligned": False}, "channels need aligned = true"),
        ({"lanes": 2}, "a labeller's size must be one of"),
    ],
)
def test_a_core_that_cannot_hold_the_fit_is_refused_by_name(sizes, message):
    fit = HiDUALM(2, resolution=128).fit([[0, 0], [0, 1], [9, 9], [9, 8]]).freeze()
    with pytest.raises(InputError, match=message):
        fit.with_core(**sizes)


def test_a_list_of_fits_gives_a_channel_for_each_and_room_for_the_largest():
    fit = replace(random_fit(ODD_MAP, np.random.default_rng(0)), capacity=None)
    shapes = [(2, 2, 2), (5, 5, 5), (1, 1, 3)]
    fits = [replace(fit, table=CellMap(np.full(shape, top))) for shape, top in zip(shapes, (9, 1, 2), strict=True)]
    capacity = LabellerCore(fits).capacity
    assert (capacity.channels, capacity.cells, capacity.clusters) == (3, 125, 16)
    with pytest.raises(InputError, match="there are 3 fits, but the core has channels = 2"):
        LabellerCore(fits, channels=2)
    with pytest.raises(InputError, match="`freeze` gives its fit"):
        LabellerCore(HiDUALM())
