"""The estimates, against the designs themselves. `tests/fpga/test_estimates.py` holds them to synthesis."""

from collections import Counter
from dataclasses import replace

import pytest
from amaranth.hdl import Fragment, MemoryInstance, Shape
from inkcell.reference import SCA, HiDUALM, HiDUALMCapacity, SCACapacity
from inkcell.rtl.cores import kind_of
from inkcell.sim import simulate
from jobs import ODD_CORE, ODD_LATTICE, SERIAL_CORE, SERIAL_LATTICE, WIDE_CORE, WIDE_LATTICE
from sklearn.datasets import make_blobs


def memories_of(fragment, name=""):
    if isinstance(fragment, MemoryInstance) and not name.startswith("primes"):  # those are small tables in LUTs
        yield from [(Shape.cast(fragment._data.shape).width, fragment._data.depth)] * len(fragment._read_ports)
    for child, child_name, *_ in fragment.subfragments:
        yield from memories_of(child, child_name or "")


@pytest.mark.parametrize(
    "capacity",
    [
        replace(ODD_CORE, points=700, distance_lanes=2),
        replace(ODD_LATTICE, cells=9000),
        SERIAL_CORE,
        SERIAL_LATTICE,
        WIDE_CORE,
        WIDE_LATTICE,
    ],
)
def test_the_listed_memories_are_the_core_s(capacity):
    kind = kind_of(capacity)
    listed = Counter((bits, depth) for bits, depth, copies in kind.cost.memories(capacity) for _ in range(copies))
    assert listed == Counter(memories_of(Fragment.get(kind.component(capacity), None)))


@pytest.mark.parametrize(
    "model",
    [
        HiDUALM(3, capacity=HiDUALMCapacity()),
        HiDUALM(3, max_points=200, capacity=HiDUALMCapacity()),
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
