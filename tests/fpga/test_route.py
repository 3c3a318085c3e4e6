import pytest
from inkcell.fpga import route
from inkcell.reference import HiDUALMCapacity


@pytest.mark.route
def test_the_default_core_meets_100_mhz_with_its_memories_in_block_ram():
    routed = route(HiDUALMCapacity(features=4, input_bits=12, points=2048), "build/route/hidualm")
    print(routed)
    assert routed.fmax_mhz >= 100
    assert routed.lut_rams == 0
    assert routed.brams >= 150
    assert routed.flip_flops < 30_000  # the smallest RAM of the store's depth would add 2,048
