import re
from itertools import pairwise

import pytest
from inkcell.fpga import BOARDS, flow
from inkcell.fpga.floorplan import ecp5_floorplan, move_rams, pin_multipliers
from inkcell.fpga.tools import run_tool

SQUARER = """
module top(input clk, input serial_in, output reg parity);
    reg [17:0] word;
    reg [35:0] square;
    always @(posedge clk) begin
        word <= {word, serial_in};
        square <= word * word;
        parity <= ^square;
    end
endmodule
"""


def multipliers(lanes):
    names = sorted(f"lane{lane}.square" for lane in range(lanes))
    return {"cells": {name: {"type": "MULT18X18D", "attributes": {}} for name in names}}


def placed(cell_type, site, inputs, outputs):
    return {
        "type": cell_type,
        "attributes": {"NEXTPNR_BEL": site},
        "connections": inputs | outputs,
        "port_directions": dict.fromkeys(inputs, "input") | dict.fromkeys(outputs, "output"),
    }


def tile(site):
    column, row, _ = site.split("/")
    return int(column[1:]), int(row[1:])


def distance(site, other):
    return sum(abs(a - b) for a, b in zip(tile(site), tile(other), strict=True))


def test_only_an_85f_with_few_multipliers_to_spare_is_crowded():
    assert ecp5_floorplan("LFE5U-85F", multipliers(118))
    assert not ecp5_floorplan("LFE5U-85F", multipliers(117))
    assert not ecp5_floorplan("LFE5U-45F", multipliers(118))


def test_each_multiplier_gets_a_site_of_its_own_beside_the_next_lane_s():
    netlist = multipliers(156)
    pin_multipliers(netlist)
    sites = [netlist["cells"][f"lane{lane}.square"]["attributes"]["BEL"] for lane in range(156)]
    assert len(set(sites)) == 156
    steps = sorted(distance(*pair) for pair in pairwise(sites))
    assert steps[-2:] == [24, 24]  # from row to row
    assert steps[-3] <= 6


def test_block_rams_move_to_their_logic_wherever_the_clock_and_the_constants_come_from():
    clock, one = 1, 2
    cells = {
        "pll": placed("EHXPLLL", "X2/Y2/PLL", {}, {"O": [clock]}),
        "$PACKER_VCC": placed("TRELLIS_COMB", "X2/Y2/SLICEA.K0", {}, {"F": [one]}),
    }
    for net in (10, 11):
        cells[f"ram{net}"] = placed("DP16KD", "X4/Y22/EBR0", {"CLKA": [clock], "CEA": [one]}, {"DOA0": [net]})
        cells[f"reader{net}"] = placed("TRELLIS_FF", "X105/Y71/SLICEA.FF0", {"DI": [net], "CE": [one]}, {})
    move_rams({"cells": cells})
    sites = {cells[name]["attributes"]["NEXTPNR_BEL"] for name in ("ram10", "ram11")}
    assert len(sites) == 2
    assert sorted(distance(site, "X105/Y71/") for site in sites) == [1, 3]


@pytest.mark.tools
def test_a_design_that_is_placed_and_routed_in_two_runs_has_its_open_pins_tied_off(tmp_path):
    (tmp_path / "top.v").write_text(SQUARER)
    pins = {"clk": "G2", "serial_in": "M1", "parity": "L4"}
    (tmp_path / "top.lpf").write_text("".join(f'LOCATE COMP "{port}" SITE "{pin}";\n' for port, pin in pins.items()))
    run_tool(tmp_path, "yosys", "-q", "-p", "read_verilog top.v; synth_ecp5 -json top.json")
    steps, ties = flow._Flow(tmp_path, BOARDS["ulx3s-85f"], print), []
    for floorplan in (None, ecp5_floorplan("LFE5U-85F", multipliers(156))):
        steps._floorplan = floorplan
        steps._place_and_route(1)
        ties.append(sorted(re.findall(r"enum: CIB\..*", (tmp_path / "top.routed").read_text())))
    assert ties[0] == ties[1]
    assert len(ties[0]) > 50
