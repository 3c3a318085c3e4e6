import pytest
from inkcell.rtl.reporter import ReporterSizes
from inkcell.sim.benches.reporter import reporter_bench

SIZES = {
    "wrapping": ReporterSizes(tracks=8, features=3, input_bits=7, user_bits=20, wraps=True),
    "plain": ReporterSizes(tracks=4, features=5, input_bits=16, user_bits=0),
    "least": ReporterSizes(tracks=2, features=1, input_bits=4, user_bits=64),
}


@pytest.mark.parametrize("name", SIZES)
def test_the_block_sends_the_models_sets(name):
    assert reporter_bench(SIZES[name]).run().failure is None


@pytest.mark.soak
def test_a_track_can_have_more_points_than_a_word_counts():
    sizes = ReporterSizes(tracks=4, features=1, input_bits=16, user_bits=1, wraps=True)
    assert reporter_bench(sizes, longest_run=2**16 + 9).run().failure is None
