"""HiDUALM's note of which stored points have a mark of saturation."""

import numpy as np
import pytest
from amaranth.sim import Simulator
from inkcell.reference import HiDUALMCapacity
from inkcell.rtl.hidualm.marks import Marks
from inkcell.rtl.hidualm.shapes import Shapes

POINTS, FEATURES, LANES = 24, 7, 4


@pytest.mark.parametrize("marking", [True, False])
def test_a_mark_counts_in_any_row_of_its_own_point_and_padding_does_not(marking):
    block = Marks(Shapes(HiDUALMCapacity(FEATURES, POINTS, 4, feature_lanes=LANES, guard=True)))
    rng = np.random.default_rng(0)
    words, places, found = rng.integers(16, size=(POINTS, FEATURES)), rng.permutation(POINTS).tolist(), []

    async def bench(ctx):
        ctx.set(block.features, FEATURES)
        ctx.set(block.marking, marking)
        for place, point in zip(places, np.pad(words, ((0, 0), (0, 1))), strict=True):
            ctx.set(block.seek.valid, 1)  # with the last row of the point before
            ctx.set(block.seek.point, place)
            for end, row in enumerate(point.reshape(-1, LANES).tolist()):
                await ctx.tick()
                ctx.set(block.seek.valid, 0)
                ctx.set(block.put.valid, 1)
                ctx.set(block.put.words, row)
                ctx.set(block.put.end, end)
        await ctx.tick()
        ctx.set(block.put.valid, 0)
        await ctx.tick().repeat(8)
        ctx.set(block.marked.en, 1)
        for place in places:
            ctx.set(block.marked.addr, place)
            await ctx.tick()
            found.append(bool(ctx.get(block.marked.data)))

    simulator = Simulator(block)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert found == (np.isin(words, (0, 15)).any(axis=1) & marking).tolist()
