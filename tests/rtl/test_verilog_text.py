"""What a reader of the Verilog, and of the datasheet's block diagram, is promised."""

import re
from functools import cache

import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from inkcell.reference import SCACapacity
from inkcell.reference.config import load_config
from inkcell.rtl.cores import core_of, core_verilog
from inkcell.rtl.cost import memories_of
from inkcell.rtl.ip.block_diagram import block_diagram
from inkcell.rtl.netlist import to_verilog
from inkcell.rtl.pipeline import Skid
from ip import succeed

CAPACITY = SCACapacity(cells=64, basins=8, clusters=64, lanes=2)


@cache
def core():
    return core_verilog(CAPACITY, "little")


def test_each_module_has_a_header_and_each_net_a_name():
    modules = re.findall(r"(?m)^(.*)\nmodule (\w+)", core())
    assert len(modules) > 30 and all(line.startswith("// ") for line, _ in modules)
    assert "// Learner: A fit is its three jobs in turn." in core()
    assert "open,  // the frame may come" in core()
    assert core().isascii() and r"\N{" not in core() and "always @*" not in core()
    assert not re.search(r"(?m)^ +(wire|reg) +(\[\S+ )?(_|\\|signal\b)", core())
    assert not re.search(r"(?m)^ +wire (\[\S+ )?\w+ = \w+;", core()), "an alias"
    assert not re.search(r"fsm_state(_\d+)? (<=|==|=) \d", core()), "a state's bare number"


def test_no_multiplier_finds_an_axis_s_period():
    """Between two registers, a multiplier and a shifter take longer than a clock."""
    verilog = to_verilog(core_of(load_config("radar").tracker), "sorter")
    assert "periods[" in verilog
    assert not re.search(r"(lane|axis) \* \d", verilog)


class Twins(wiring.Component):
    step: wiring.In(1)
    both: wiring.Out(1)

    def elaborate(self, platform):
        m = Module()
        m.submodules.lane0, m.submodules.lane1, m.submodules.unread = lanes = Skid(2), Skid(2), Skid(3)
        first, second = Signal(), Signal()
        m.d.comb += [lane.i.valid.eq(self.step) for lane in lanes]
        m.d.sync += [first.eq(lanes[0].o.valid), second.eq(lanes[1].o.valid)]
        with m.FSM():
            with m.State("Idle"), m.If(self.step):
                m.next = "Lay out"
            with m.State("Lay out"):
                m.d.comb += self.both.eq(first & second)
        return m


def test_equal_lanes_share_a_module_and_what_nothing_reads_is_left_out():
    verilog = to_verilog(Twins(), "top")
    assert re.findall(r"(?m)^module (\w+)", verilog) == ["top", "top__core", "top__core__lane"]
    assert re.findall(r"top__core__lane (\w+) \(", verilog) == ["lane0", "lane1"]
    assert "o_payload" not in verilog
    assert "first <= lane0_o_valid;" in verilog and "second <= lane1_o_valid;" in verilog


def test_a_simulator_shows_a_state_s_name(tmp_path):
    bench = """module bench; reg aclk = 0; top t(.aclk(aclk), .aresetn(1'b1), .step(1'b1));
        initial repeat (2) begin #1 $display("%s", t.core.fsm_state_name); aclk = 1; end endmodule"""
    (tmp_path / "all.v").write_text(to_verilog(Twins(), "top") + bench)
    succeed(tmp_path, "iverilog", "-g2005", "all.v")
    assert succeed(tmp_path, "vvp", "a.out").split() == ["IDLE", "LAY_OUT"]


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
def test_the_block_diagram_follows_the_points_and_counts_every_memory():
    diagram = block_diagram(core(), "little__core")
    one_way = [("s_axis", "unpacker"), ("unpacker", "joiner"), ("joiner", "dither"), ("dither", "learner")]
    one_way += [("dither", "frames"), ("frames", "m_axis")]
    assert {(source, sink) for source, sink, both in diagram.arrows if not both} == set(one_way)
    assert [{source, sink} for source, sink, both in diagram.arrows if both] == [
        {"labeller", "learner"},
        {"frames", "labeller"},
    ]
    assert next(part.summary for part in diagram.parts if part.name == "learner") == "A fit is its three jobs in turn."
    bits = sum(width * depth for width, depth, _ in memories_of(core_of, CAPACITY))
    assert sum(part.memory_bits for part in diagram.parts) == bits
