"""An iCE40's Fmax, with the delay of its DSP blocks."""

import json

import pytest
from inkcell.fpga import BOARDS
from inkcell.fpga.ice40 import fmax_with_dsps, synthesis
from inkcell.fpga.timing import Delays
from inkcell.fpga.tools import run_tool
from inkcell.reference.errors import ToolError

# A flip-flop, 1 + 10 ns to the DSP block; and from it, 17 + 1 ns to the same flip-flop.
SDF = r"""
    (CELLTYPE "top")
    (INSTANCE )
        (INTERCONNECT \$flop/O dsp/A_0 (10000:10000:10000) (10000:10000:10000))
        (INTERCONNECT dsp/O_0 \$flop/I0 (17000:17000:17000) (17000:17000:17000))
    (CELLTYPE "ICESTORM_LC")
    (INSTANCE \$flop)
        (IOPATH CLK O (1000:1000:1000) (1000:1000:1000))
      (SETUPHOLD (posedge I0) (posedge CLK) (1000:1000:1000) (0:0:0))
    (CELLTYPE "ICESTORM_DSP")
    (INSTANCE dsp)
        (IOPATH CLK O_0 (100:100:100) (100:100:100))
      (SETUPHOLD (posedge A_0) (posedge CLK) (100:100:100) (0:0:0))
"""
REPORTED = 1000 / 18.1


def test_a_path_goes_through_a_dsp_block():
    assert fmax_with_dsps(REPORTED, SDF) == pytest.approx(1000 / (11 + 9.05 + 18))


def test_no_dsp_block_is_faster_than_its_data_sheet():
    near = SDF.replace("17000", "0").replace("10000", "0")
    assert fmax_with_dsps(1000 / 1.1, near) == 50
    assert fmax_with_dsps(1000 / 1.1, near.replace("ICESTORM_DSP", "ICESTORM_RAM")) == 1000 / 1.1


@pytest.mark.parametrize("word", ["INTERCONNECT", "IOPATH", "SETUPHOLD", "INSTANCE", "CELLTYPE"])
def test_delays_in_another_form_are_an_error(word):
    with pytest.raises(ToolError, match="its delays"):
        fmax_with_dsps(REPORTED, SDF.replace(word, "OTHER"))


@pytest.mark.tools
def test_nextpnr_s_delays_give_its_own_figure_and_with_a_dsp_block_a_lower_one(tmp_path):
    (tmp_path / "top.v").write_text("""
        module top(input clock, input [11:0] given, output reg parity);
            reg [11:0] left, right;
            reg [23:0] sum;
            always @(posedge clock) {left, right, sum, parity} <= {given, left + right, sum ^ left * right, ^sum};
        endmodule""")
    run_tool(
        tmp_path,
        "yosys",
        "-q",
        "-p",
        f"read_verilog top.v; {synthesis(BOARDS['icebreaker'].new_platform())}; write_json top.json",
    )
    outputs = ["--sdf", "top.sdf", "--report", "report.json"]
    run_tool(tmp_path, "nextpnr-ice40", "--up5k", "--package", "sg48", "--json", "top.json", *outputs)
    report = json.loads((tmp_path / "report.json").read_text())
    reported, sdf = min(clock["achieved"] for clock in report["fmax"].values()), (tmp_path / "top.sdf").read_text()
    assert 1000 / Delays.from_sdf(sdf).longest_path() == pytest.approx(reported, rel=0.005)
    assert fmax_with_dsps(reported, sdf) <= 50 < reported
