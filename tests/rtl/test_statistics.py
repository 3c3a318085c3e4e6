import pytest
from inkcell.rtl.statistics import TallySizes
from inkcell.sim.benches.statistics import statistics_bench

SIZES = {
    "rows": TallySizes(clusters=5, features=5, lanes=2, coordinate_bits=16, count_bits=6),
    "cells": TallySizes(
        clusters=14, features=3, lanes=3, coordinate_bits=6, count_bits=18, weight_bits=12, max_shift=12, wraps=True
    ),
    "spans": TallySizes(
        clusters=4, features=1, lanes=1, coordinate_bits=16, count_bits=32, weight_bits=26, spans=True, wraps=True
    ),
}


@pytest.mark.parametrize("name", SIZES)
def test_the_block_sends_the_models_packets(name):
    assert statistics_bench(SIZES[name]).run().failure is None
