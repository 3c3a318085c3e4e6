import pytest
from inkcell.fpga import route
from inkcell.reference import HiDUALMCapacity, SCACapacity

CORES = {
    "hidualm": HiDUALMCapacity(features=4, input_bits=12, points=2048),
    "sca": SCACapacity(features=2, cells=40_000),
}


@pytest.mark.route
@pytest.mark.parametrize("name", CORES)
def test_the_default_core_meets_100_mhz_with_its_memories_in_block_ram(name):
    routed = route(CORES[name], f"build/route/{name}")
    print(routed)
    assert routed.fmax_mhz >= 100
    assert routed.brams >= 150
    assert routed.flip_flops < 30_000
