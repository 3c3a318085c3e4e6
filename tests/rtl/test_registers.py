"""The plan of the address space."""

import pytest
from inkcell.reference import SCACapacity
from inkcell.rtl.common_registers import with_common_registers
from inkcell.rtl.registers import by_name, reading, setting

CLUSTERS = reading(0x10, "clusters", "", 4)


def test_further_phases_have_room_and_move_no_counter():
    phases = ["load", "b", "c", "predict", "e", "f"]
    registers = by_name(with_common_registers(SCACapacity(), "TEST", phases, 1, [CLUSTERS]))
    assert [registers[f"{phase}_cycles"].address for phase in phases] == [0x20, 0x28, 0x30, 0x38, 0x1B00, 0x1B08]


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        (setting(0x40, "mine", "", 0, 1), "max_features and mine overlap at 0x40"),
        (setting(0x24, "mine", "", 0, 1), "load_cycles and mine overlap at 0x24"),
        (setting(0xB8, "mine", "", 0, 1, length=3), "mine and interrupt_enable overlap at 0xc0"),
        (setting(0x100, "status", "", 0, 1), "two registers are named status"),
        (setting(0x102, "mine", "", 0, 1), "cannot reach"),
        (setting(0x1FFC, "mine", "", 0, 1, words=2), "cannot reach"),
    ],
)
def test_a_register_that_clashes_is_refused(entry, complaint):
    with pytest.raises(ValueError, match=complaint):
        with_common_registers(SCACapacity(), "TEST", ["load", "predict"], 1, [CLUSTERS, entry])
