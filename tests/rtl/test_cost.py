"""The estimates, against the designs themselves. `tests/fpga/test_estimates.py` holds them to synthesis."""

from dataclasses import astuple

import pytest
from amaranth import Module
from amaranth.lib import data
from inkcell.reference import SCA, HiDUALM, HiDUALMCapacity, SCACapacity
from inkcell.rtl.cores import estimate, kind_of
from inkcell.rtl.cost import Memory, estimate_word_by_word, memories_of
from inkcell.rtl.ram import RAM
from inkcell.sim import simulate
from jobs import SERIAL_CORE, SERIAL_LATTICE, USUAL_CORE, WIDE_CORE
from sklearn.datasets import make_blobs


def test_memories_are_found_at_any_depth_with_a_copy_for_each_read_port():
    def design(depth):
        top, inner = Module(), Module()
        top.submodules.inner = inner
        RAM(top, "single", 5, depth).port()
        double = RAM(inner, "double", data.ArrayLayout(3, 4), 2 * depth)
        double.port(), double.port()
        RAM(inner, "unread", 7, depth)
        return top

    assert sorted(memories_of(design, 100)) == [Memory(5, 100, 1), Memory(12, 200, 2)]


@pytest.mark.parametrize(
    "capacity",
    [
        SCACapacity(input_bits=5, temperature_bits=16, lanes=2),
        pytest.param(HiDUALMCapacity(input_bits=5, ink_bits=3), marks=pytest.mark.soak),
    ],
)
def test_two_word_lengths_cost_what_each_does_alone(capacity):
    words = ("input_bits", "temperature_bits" if isinstance(capacity, SCACapacity) else "ink_bits")
    summed = estimate_word_by_word(estimate, capacity, words)
    assert astuple(summed) == pytest.approx(astuple(estimate(capacity)), abs=0.5, rel=1e-3)


@pytest.mark.parametrize(
    "model",
    [
        HiDUALM(3, capacity=USUAL_CORE),
        HiDUALM(3, max_points=200, capacity=USUAL_CORE),
        HiDUALM(3, resolution=40, max_points=45, capacity=SERIAL_CORE),
        HiDUALM(3, input_bits=9, resolution=40, max_points=100, capacity=WIDE_CORE),
        SCA(3, capacity=SCACapacity()),
        SCA(3, input_bits=7, temperature_bits=6, capacity=SERIAL_LATTICE),
    ],
)
def test_estimated_cycles_are_within_a_third_of_the_simulated(model):
    X = make_blobs(150 if model.capacity.serial else 900, 2, centers=3, random_state=5)[0]
    expected = kind_of(model.capacity).cost.cycles(model.fit_quietly(X), X, model.capacity)
    assert expected == pytest.approx(simulate(model, X).cycles, rel=1 / 3)
