"""The estimates, against the designs themselves. `tests/fpga/test_estimates.py` holds them to synthesis."""

from collections import Counter
from dataclasses import replace

import pytest
from amaranth.hdl import Fragment, MemoryInstance, Shape
from inkcell.rtl.cores import kind_of
from jobs import ODD_CORE, ODD_LATTICE, SERIAL_CORE, SERIAL_LATTICE


def memories_of(fragment, name=""):
    if isinstance(fragment, MemoryInstance) and not name.startswith("primes"):  # those are small tables in LUTs
        yield from [(Shape.cast(fragment._data.shape).width, fragment._data.depth)] * len(fragment._read_ports)
    for child, child_name, *_ in fragment.subfragments:
        yield from memories_of(child, child_name or "")


@pytest.mark.parametrize(
    "capacity",
    [replace(ODD_CORE, points=700, distance_lanes=2), replace(ODD_LATTICE, cells=9000), SERIAL_CORE, SERIAL_LATTICE],
)
def test_the_listed_memories_are_the_core_s(capacity):
    kind = kind_of(capacity)
    listed = Counter((bits, depth) for bits, depth, copies in kind.cost.memories(capacity) for _ in range(copies))
    assert listed == Counter(memories_of(Fragment.get(kind.component(capacity), None)))
