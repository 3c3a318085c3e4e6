"""The netlist with its flip-flops moved into the block RAMs and multipliers, against the one that Yosys gave."""

import copy
import json
import re

import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from inkcell.fpga.output_registers import absorb_output_registers
from inkcell.fpga.tools import run_tool
from inkcell.rtl.netlist import to_verilog
from inkcell.rtl.ram import RAM

KINDS = ["plain", "enabled", "reset", "tapped", "mixed"]


class Readers(wiring.Component):
    def __init__(self, multiplying):
        self.multiplying = multiplying
        inputs = {name: wiring.In(bits) for name, bits in (("write", 9), ("read", 9), ("word", 30), ("enable", 1))}
        super().__init__(inputs | {name: wiring.Out(30) for name in (*KINDS, "tap")})

    def elaborate(self, platform):
        m = Module()
        for number, kind in enumerate(KINDS):
            held = Signal(30, reset_less=kind != "reset")
            if self.multiplying:
                data = self.word[number : number + 15] * self.word[15:]
            else:
                ram = RAM(m, kind, 30, 512)
                ram.write(self.write, self.word + number)
                port = ram.port()
                m.d.comb += port.addr.eq(self.read)
                data = port.data
            m.d.comb += getattr(self, kind).eq(held)
            with m.If(self.enable | (kind not in ("enabled", "mixed"))):
                m.d.sync += held.eq(data)
            if kind == "tapped":
                m.d.comb += self.tap.eq(data[3])
            if kind == "mixed":
                m.d.sync += held[0].eq(data[0])
        return m


def before_and_after(folder, design):
    (folder / "top.v").write_text(to_verilog(design, "top"))
    run_tool(folder, "yosys", "-q", "-p", "read_verilog top.v; synth_ecp5 -top top; write_json top.json")
    before = json.loads((folder / "top.json").read_text())["modules"]["top"]
    after = copy.deepcopy(before)
    absorb_output_registers(after)
    return before, after


@pytest.mark.tools
def test_only_a_plain_register_moves_into_a_multiplier(tmp_path):
    before, after = before_and_after(tmp_path, Readers(multiplying=True))
    (moved,) = [cell["connections"] for cell in after["cells"].values() if "REG_OUTPUT_CLK" in cell["parameters"]]
    assert [moved[f"P{bit}"][0] for bit in range(30)] == before["ports"]["plain"]["bits"]
    assert (moved["CLK0"], moved["CE0"], moved["RST0"]) == (before["ports"]["aclk"]["bits"], ["1"], ["0"])
    assert len(before["cells"]) - len(after["cells"]) == 30


@pytest.mark.tools
@pytest.mark.parametrize(
    ("multiplying", "kind", "modes"),
    [
        (True, "MULT18X18D", {"REG_OUTPUT_CLK": "CLK0"}),
        (False, "DP16KD", {"REGMODE_B": "OUTREG"}),
        (False, "TRELLIS_FF", {"CEMUX": "ENABLE"}),
    ],
)
def test_cells_in_other_modes_are_left_as_they_are(tmp_path, multiplying, kind, modes):
    before, _ = before_and_after(tmp_path, Readers(multiplying))
    for cell in before["cells"].values():
        cell["parameters"] |= modes if cell["type"] == kind else {}
    after = copy.deepcopy(before)
    absorb_output_registers(after)
    assert after == before


@pytest.mark.tools
def test_only_flip_flops_that_act_as_one_plain_register_move_into_a_ram(tmp_path):
    before, after = before_and_after(tmp_path, Readers(multiplying=False))
    moved = {name: cell for name, cell in after["cells"].items() if cell["parameters"].get("REGMODE_B") == "OUTREG"}
    assert sorted(re.split(r"[.$]", name)[1] for name in moved) == ["enabled", "plain"]

    gone = {cell["connections"]["DI"][0]: cell for name, cell in before["cells"].items() if name not in after["cells"]}
    assert len(gone) == 60
    for name, ram in moved.items():
        wires, enable = ram["connections"], before["ports"]["enable"]["bits"] if "enabled" in name else ["1"]
        assert wires["OCEA"] == wires["OCEB"] == enable
        for port, (bit,) in before["cells"][name]["connections"].items():
            assert port.startswith("OCE") or wires[port] == (gone[bit]["connections"]["Q"] if bit in gone else [bit])
