"""Short chains in which one rule of the cut decides, in the model and in the RTL."""

import numpy as np
import pytest
from inkcell.reference import HiDUALMCapacity
from inkcell.reference.hidualm.cut import Chain, cut
from inkcell.reference.logarithm import OCTAVE
from inkcell.rtl.hidualm.cut import Cut
from inkcell.rtl.hidualm.shapes import Shapes
from inkcell.sim.benches.cases import block_bench
from inkcell.sim.benches.hidualm import cut_case


def chain(*clusters):
    """From each cluster's log gap, size and mean looseness, in octaves."""
    gaps, sizes, looseness = np.array(clusters).T
    return Chain(sizes, 1.0 * OCTAVE * sizes * looseness, 2.0**gaps)


# The chain, k, the features, and each cluster's kernel; None is a leftover.
CASES = {
    "a lone link": (chain((0, 100, 20), (22, 100, 20)), None, 2, [0, 1]),
    "too small to stand alone": (chain((0, 50, 20), (22, 150, 20)), None, 2, [0, 0]),
    "on a line, none stands alone": (chain((0, 100, 20), (23, 100, 20)), None, 1, [0, 0]),
    "a clear link below the steepest drop": (chain((0, 100, 20), (34, 100, 20), (28, 4, 20)), None, 3, [0, 1, 2]),
    "a fringe": (chain((0, 40, 20), (24, 1, 22), (26, 40, 20)), 2, 3, [0, None, 2]),
    "no fringe beyond a clear link": (chain((0, 40, 20), (24, 1, 22), (29, 40, 20), (24, 1, 22)), 2, 3, [0, 0, 2, 2]),
    "no fringe in a plane": (chain((0, 40, 20), (24, 1, 22), (26, 40, 20)), 2, 2, [0, 0, 2]),
    "a valley beats strays": (chain((0, 100, 20), (22, 20, 20), (28, 8, 27)), 2, 3, [0, 1, None]),
    "but not a far group": (chain((0, 100, 20), (22, 20, 20), (32, 8, 31)), 2, 3, [0, 0, 2]),
    "a minor link": (chain((0, 200, 20), (22, 14, 20), (30, 20, 20), (22, 20, 20)), 3, 3, [0, 1, 2, 2]),
}


@pytest.mark.parametrize("name", CASES)
def test_the_model_finds_the_kernels(name):
    *job, kernels = CASES[name]
    assert np.where(*cut(*job, fixed=True)[::-1], None).tolist() == kernels


def test_the_block_cuts_them_alike():
    block = Cut(Shapes(HiDUALMCapacity(features=3, points=256)))
    cases = [cut_case(block, np.arange(len(kernels)), *job) for *job, kernels in CASES.values()]
    assert block_bench("cut", block, cases).run().failure is None
