"""Every block's class body lists the ports that its signature has, so that editors and pyright know them."""

import inspect

import jobs
import pytest
from amaranth import Fragment
from inkcell.reference.labeller_capacity import LabellerCapacity
from inkcell.rtl.block import Block
from inkcell.rtl.cores import core_of

CAPACITIES = {
    "hidualm": jobs.ODD_CORE,
    "sca": jobs.ODD_LATTICE,
    "serial": jobs.SERIAL_LATTICE,
    "labeller": LabellerCapacity(kind="rules", prototypes=2, front_end=True, bus_words=4, aligned=False),
}


@pytest.mark.parametrize("core", CAPACITIES)
def test_the_class_body_lists_every_port(core, monkeypatch):
    blocks, construct = [], Block.__init__
    monkeypatch.setattr(Block, "__init__", lambda block, ports: (blocks.append(block), construct(block, ports))[1])
    Fragment.get(core_of(CAPACITIES[core]), None)
    assert len(blocks) > 5
    for block in blocks:
        listed = {name for base in type(block).__mro__ for name in inspect.get_annotations(base)}
        assert set(block.signature.members) <= listed, type(block)
