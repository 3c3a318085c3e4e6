"""cocotb benches for the blocks behind SCA's `guard`, `records` and `fades`."""

import math

import numpy as np
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from inkcell.reference import SCACapacity
from inkcell.reference.fading import faded
from inkcell.reference.sca.reach import COST_FRACTION_BITS, FAR, within_distance, within_own_spacing
from inkcell.reference.sca.splits import rough_root
from inkcell.rtl.block import assign, call, finish, job, notice
from inkcell.rtl.deep_ram import DeepRAM, look_up
from inkcell.rtl.pipeline import Pipeline, Scan
from inkcell.rtl.ram import share_reads
from inkcell.rtl.sca.cell_items import CellItems
from inkcell.rtl.sca.counter import Sweep
from inkcell.rtl.sca.kept_counts import KeptCounts
from inkcell.rtl.sca.reach import Reach
from inkcell.rtl.sca.shapes import SHORT_STEP_BITS, Shapes
from inkcell.sim.benches.cases import Case, bits_of, block_bench, notices

SHAPES = Shapes(SCACapacity(features=2, cells=90, input_bits=7, lanes=2, guard=True, records=True, fades=True))
CLOCK_LIMIT = 20_000


class Harness(wiring.Component):
    """Shows some ports of its blocks as its own, and serves the first one's `read_cell` from the bench's `store`."""

    def __init__(self, shown, own):
        self.shown = shown
        members = {name: block.signature.members[name] for block, names in shown.items() for name in names}
        super().__init__(members | own | {"job": In(job()), "store": Out(SHAPES.cell_reads)})

    def elaborate(self, platform):
        m = Module()
        for block, names in self.shown.items():
            m.submodules += block
            for name in names:
                if block.signature.members[name].is_port:
                    m.d.comb += getattr(block, name).eq(getattr(self, name))
                else:
                    wiring.connect(m, getattr(block, name), wiring.flipped(getattr(self, name)))
        port = next(iter(self.shown)).read_cell
        p = Pipeline(m, "store", port.en)
        p.let(word=look_up(p, m, self.store, 1, port.addr))
        while p.latency < SHAPES.cell_latency:
            p.step()
        m.d.comb += port.data.eq(p.word)
        self.join(m, *self.shown)
        return m


class Guard(Harness):
    """Runs `Reach`, and then reads every cell's answer."""

    def __init__(self):
        inputs = ["geometry", "features", "persisting", "automatic", "cell_costs", "root_points"]
        super().__init__({Reach(SHAPES): inputs}, {"answers": Out(notice(far=1))})

    def join(self, m, reach):
        m.submodules.distances = distances = DeepRAM(SHAPES.queue_bits, SHAPES.padded_cells)
        wiring.connect(m, reach.read, distances.read)
        wiring.connect(m, reach.write, distances.write)
        m.submodules.scan = scan = Scan(SHAPES.padded_cells)
        p = scan.pipeline(m, "answer")
        far = look_up(p, m, reach.far, Reach.latency_of(SHAPES), p.index)
        m.d.comb += assign(self.answers, valid=p.valid, far=far)
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.next = "Reach"
            with call(m, "Reach", reach.job):
                m.next = "Read"
            with call(m, "Read", scan.job, count=self.geometry.cells):
                m.next = "Done"
            finish(m, self.job)


class Counts(Harness):
    """Keeps the counts and sweeps them. Later, each cell that is sent becomes an item."""

    def __init__(self):
        shown = {
            KeptCounts(SHAPES): ["cells", "persisting"],
            Sweep(SHAPES): ["cells", "memory", "turn", "o"],
            CellItems(SHAPES): ["sizes", "items"],
        }
        super().__init__(shown, {"i": In(stream.Signature(SHAPES.sizes.length + 8))})  # `first`, then the address

    def join(self, m, keeper, sweep, itemiser):
        share_reads(m, keeper.counts, sweep.kept, itemiser.counts)
        first, address = self.i.payload[: len(self.sizes)], self.i.payload[len(self.sizes) :]
        m.d.comb += assign(itemiser.mapped, valid=self.i.valid, first=first, address=address, label=address)
        m.d.comb += self.i.ready.eq(1)
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.next = "Keep"
            with call(m, "Keep", keeper.job):
                m.next = "Sweep"
            with call(m, "Sweep", sweep.job, recall=1):
                m.next = "Measure"
            with call(m, "Measure", itemiser.job):
                m.next = "Done"
            finish(m, self.job)


def firsts(shape):
    return (np.indices(shape).reshape(2, -1) == 0).T @ [1, 2]


def stored(counts):
    """The cells as the heat leaves them: a source has its count, and any other cell has that in its mark."""
    bodies = (
        {"count": n} if n >= 8 else {"warming": {"stamp": n << SHORT_STEP_BITS | 5}} for n in map(int, counts.flat)
    )
    return [
        SHAPES.cell.const({"first": int(first), "source": "count" in body, "body": body}).as_bits()
        for first, body in zip(firsts(counts.shape), bodies, strict=True)
    ]


def test_the_guard_s_bench():
    block, cases, random = Guard(), [], np.random.default_rng(0)
    for shape, reaches in (
        ((9, 10), (2.5, 3.2)),
        ((9, 10), None),
        ((4, 22), None),
        ((1, 60), None),
        ((30, 3), (1.5, 1)),
    ):
        counts = random.choice([0, 1, 2, 300], shape, p=[0.88, 0.08, 0.02, 0.02])
        counts[:, shape[1] // 2 + 1 :] = 0
        points, costs = int(counts.sum()), [math.floor((FAR << COST_FRACTION_BITS) / n**2) for n in reaches or (1, 1)]
        known = within_distance(counts, costs) if reaches else within_own_spacing(counts, points)
        assert not known.all()
        geometry = {"cells": counts.size, "strides": [shape[1] if shape[0] > 1 else 1, 1]}
        hold = {"features": 2, "persisting": 1, "automatic": int(not reaches), "root_points": rough_root(points)}
        hold["geometry"], hold["cell_costs"] = *bits_of(block.geometry, [geometry]), *bits_of(block.cell_costs, [costs])
        answers = notices("answers_valid", ["answers_far"], ~known.reshape(-1, 1))
        cases.append(Case(CLOCK_LIMIT, hold, jobs=["job"], memories={"store": stored(counts)}, expect=[answers]))
    assert block_bench("guard", block, cases).run().failure is None


def test_the_kept_counts_bench():
    block, cases, random, bits = Counts(), [], np.random.default_rng(0), SHAPES.capacity.input_bits
    for shape, memory, turn in (((7, 12), 200, 3), ((1, 90), 255, 250), ((8, 1), 1, 0)):
        counts, cells = random.choice([0, 1, 7, 8, 300, 2**24 - 1], shape), np.arange(math.prod(shape))
        hold = {"cells": len(cells), "persisting": 1, "memory": memory, "turn": turn}
        hold["sizes"] = bits_of(block.sizes, [shape])[0]
        swept = notices("o_valid", ["o_cell", "o_points"], np.c_[cells, faded(counts.ravel(), memory, cells + turn)])
        store = {"store": stored(counts)}
        cases.append(Case(CLOCK_LIMIT, hold, jobs=["job"], memories=store, expect=[swept]))

        words = np.arange(2**bits)
        spans = [[words[words * size >> bits == cell][[0, -1]] for cell in range(size)] for size in shape]
        ends = [spans[0][row] + (spans[1][column] << bits) for row, column in np.ndindex(shape)]
        fields = [f"items_{name}" for name in ("label", "weight", "lows", "highs")]
        items = notices("items_valid", fields, np.c_[cells, counts.ravel(), ends])
        cases.append(Case(CLOCK_LIMIT, send={"i": (firsts(shape) + 4 * cells).tolist()}, expect=[items]))
    assert block_bench("counts", block, cases).run().failure is None
