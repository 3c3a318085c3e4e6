"""The default labeller for 16 features, placed and routed."""

from pathlib import Path

import numpy as np
import pytest
from inkcell.fpga import build
from inkcell.reference import HiDUALM
from inkcell.rtl.labellers.cost import bounds


@pytest.mark.route
def test_32_prototypes_of_16_features_route_at_100_mhz_and_take_two_clocks():
    X = np.random.default_rng(0).normal(size=(2000, 16)) + 3 * (np.arange(2000) % 8)[:, None]
    built = build(HiDUALM(8).fit(X).freeze(), Path("build/labeller-16-features"), "ulx3s-85f")
    assert (built.core.prototypes, bounds(built.core).label, built.dsps) == (32, 2, 128)
    assert built.fmax_mhz >= 100
