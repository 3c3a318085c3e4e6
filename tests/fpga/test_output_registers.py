"""The netlist with its flip-flops moved into the block RAMs, against the one that Yosys gave."""

import copy
import json

import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from inkcell.fpga.output_registers import absorb_output_registers
from inkcell.fpga.tools import run_tool
from inkcell.rtl.netlist import to_verilog
from inkcell.rtl.ram import RAM

KINDS = ["plain", "enabled", "reset", "tapped", "mixed"]


class Readers(wiring.Component):
    def __init__(self):
        inputs = {name: wiring.In(bits) for name, bits in (("write", 9), ("read", 9), ("word", 30), ("enable", 1))}
        super().__init__(inputs | {name: wiring.Out(30) for name in (*KINDS, "tap")})

    def elaborate(self, platform):
        m = Module()
        for number, kind in enumerate(KINDS):
            ram, held = RAM(m, kind, 30, 512), Signal(30, reset_less=kind != "reset")
            ram.write(self.write, self.word + number)
            port = ram.port()
            m.d.comb += [port.addr.eq(self.read), getattr(self, kind).eq(held)]
            with m.If(self.enable | (kind not in ("enabled", "mixed"))):
                m.d.sync += held.eq(port.data)
            if kind == "tapped":
                m.d.comb += self.tap.eq(port.data[3])
            if kind == "mixed":
                m.d.sync += held[0].eq(port.data[0])
        return m


@pytest.mark.tools
def test_only_flip_flops_that_act_as_one_plain_register_move(tmp_path):
    (tmp_path / "top.v").write_text(to_verilog(Readers(), "top"))
    run_tool(tmp_path, "yosys", "-q", "-p", "read_verilog top.v; synth_ecp5 -top top; write_json top.json")
    before = json.loads((tmp_path / "top.json").read_text())["modules"]["top"]
    after = copy.deepcopy(before)
    absorb_output_registers(after)
    moved = {name: cell for name, cell in after["cells"].items() if cell["parameters"].get("REGMODE_B") == "OUTREG"}
    assert sorted(name.split(".")[1] for name in moved) == ["enabled", "plain"]

    gone = {cell["connections"]["DI"][0]: cell for name, cell in before["cells"].items() if name not in after["cells"]}
    assert len(gone) == 60
    for name, ram in moved.items():
        wires, enable = ram["connections"], before["ports"]["enable"]["bits"] if "enabled" in name else ["1"]
        assert wires["OCEA"] == wires["OCEB"] == enable
        for port, (bit,) in before["cells"][name]["connections"].items():
            assert port.startswith("OCE") or wires[port] == (gone[bit]["connections"]["Q"] if bit in gone else [bit])
