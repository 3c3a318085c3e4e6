"""The estimates against real synthesis, on cores that their weights were not fitted to."""

import pytest
from inkcell.fpga import synthesise
from inkcell.reference import HiDUALMCapacity, SCACapacity, SparseCapacity
from inkcell.rtl import estimate

CORES = {
    "hidualm, 13 and 6 bits": HiDUALMCapacity(features=2, input_bits=13, ink_bits=6),
    "hidualm, 4 and 2 bits": HiDUALMCapacity(features=4, input_bits=4, ink_bits=2),
    "hidualm, 13 features": HiDUALMCapacity(features=13, points=300, input_bits=9, ink_bits=16, distance_lanes=1),
    "hidualm, 4 lanes": HiDUALMCapacity(features=1, points=600, input_bits=7, ink_reach=13, distance_lanes=4),
    "hidualm, serial": HiDUALMCapacity(features=5, points=500, input_bits=10, architecture="serial"),
    "sca, 10 and 14 bits": SCACapacity(input_bits=10, temperature_bits=14),
    "sca, 3 axes": SCACapacity(features=3, cells=20_000, temperature_bits=9, basins=2048, lanes=8),
    "sca, 6 axes": SCACapacity(features=6, cells=3000, input_bits=5, count_bits=12, basins=600, lanes=2),
    "sca, front end": SCACapacity(cells=2500, temperature_bits=4, basins=300, lanes=4, front_end=True),
    "sca, serial": SCACapacity(cells=10_000, basins=2000, architecture="serial"),
    "sparse, 2 axes": SparseCapacity(features=2, cells=2000, clusters=100, place_bits=9, input_bits=12, count_bits=12),
}


@pytest.mark.route
@pytest.mark.parametrize("name", CORES)
def test_rams_and_dsps_are_within_a_tenth_and_luts_within_a_quarter(name):
    expected, used = estimate(CORES[name]), synthesise(CORES[name])
    print(f"| {name} |", *(f"{getattr(expected, n):,} / {getattr(used, n):,} |" for n in ("luts", "brams", "dsps")))
    assert (expected.brams, expected.dsps) == pytest.approx((used.brams, used.dsps), rel=0.1)
    assert expected.luts == pytest.approx(used.luts, rel=0.25)
