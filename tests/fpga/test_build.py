"""Real bitstreams, and what is refused on the way to them."""

import json
import os
import re
import sys
from dataclasses import replace

import pytest
from amaranth_boards.resources import UARTResource
from amaranth_boards.upduino_v2 import UpduinoV2Platform
from inkcell.fpga import BOARDS, build, flow
from inkcell.fpga.families import ECP5, GOWIN, ICE40
from inkcell.fpga.loader import load
from inkcell.fpga.room import check_packing
from inkcell.fpga.synthesis import count_whole
from inkcell.reference import SCA, InputError
from inkcell.reference.config import PRESETS, load_config
from inkcell.reference.errors import ToolError
from inkcell.reference.labeller_capacity import LabellerCapacity
from inkcell.scripts.cli import main
from routing import FOLDER, routed
from sklearn.datasets import make_blobs

BUILDS = [(algorithm, board) for board in BOARDS for algorithm in ("hidualm", "sca")]


def preset(name, **sizes):
    model = load_config(name).model
    return model.set_params(capacity=replace(model.capacity, **sizes))


def small_labeller():
    """It routes in a fraction of a preset's time."""
    return SCA(2, shape=6).fit(make_blobs(200, centers=2, random_state=0)[0]).freeze()


def test_every_board_has_both_presets():
    assert {f"{algorithm}-{board}" for algorithm, board in BUILDS} <= set(PRESETS)


def test_a_design_that_is_far_too_large_is_refused_with_no_tool(tmp_path, monkeypatch):
    monkeypatch.setattr(flow, "run_tool", None)
    with pytest.raises(InputError, match=r"bits of RAM, but .* lower cells or basins"):
        build(preset("sca-tangnano9k", cells=40_000), tmp_path, "tangnano9k")


@pytest.mark.parametrize("cell", ["ICESTORM_LC", "ICESTORM_RAM", "ICESTORM_DSP"])
@pytest.mark.parametrize("name", [*(f"{algorithm}-{board}" for algorithm, board in BUILDS[:4]), "labeller"])
def test_a_core_is_told_to_lower_only_sizes_that_it_has(name, cell):
    capacity = LabellerCapacity() if name == "labeller" else preset(name).capacity
    with pytest.raises(InputError) as refusal:
        check_packing(capacity, {cell: {"used": 2, "available": 1}})
    sizes = re.split(", | or ", re.search(r"lower (.*) under", str(refusal.value))[1])
    assert set(sizes) <= set(vars(capacity))


def test_the_tang_nano_s_leds_are_at_1_8_volts_and_its_multipliers_are_timed(tmp_path):
    flow._Flow(tmp_path, BOARDS["tangnano9k"], print)._prepare()
    standards = dict(re.findall(r'IO_PORT "([a-z]+_?\w*)" IO_TYPE=(\w+)', (tmp_path / "top.cst").read_text()))
    assert [standard for port, standard in standards.items() if "led" in port] == ["LVCMOS18"] * 4
    assert {standard for port, standard in standards.items() if "led" not in port} == {"LVCMOS33"}
    assert "-nodsp" in GOWIN.synthesis(BOARDS["tangnano9k"].new_platform())


def test_a_netlist_in_another_form_is_an_error():
    with pytest.raises(ToolError, match="its cells"):
        count_whole(ECP5, {"LUT4_V2": 900, "TRELLIS_FF": 700})
    with pytest.raises(ToolError, match="initial contents"):
        ICE40.finish({"cells": {"ram": {"type": "SB_RAM40_4K", "parameters": {"INIT_0": "01x0"}}}})
    with pytest.raises(ToolError, match="a DSP block"):
        ICE40.finish({"cells": {"dsp": {"type": "SB_MAC16", "parameters": {"A_REG": "1"}}}})


def test_a_pll_s_report_in_another_form_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(flow, "run_tool", lambda *arguments: "24 megahertz")
    with pytest.raises(ToolError, match="its frequency"):
        build(preset("sca-icebreaker"), tmp_path, "icebreaker")


@pytest.mark.parametrize(
    ("output", "status"),
    [("Wait for CDONE \x1b[31mFAIL\x1b[0m\n", 0), ("Wait for CDONE\nFail\nbye\n", 0), ("Wait for CDONE", 1)],
)
def test_a_load_that_fails_is_an_error_whatever_the_loader_s_status(tmp_path, output, status):
    with pytest.raises(ToolError, match="could not load it: Wait for CDONE"):
        load([sys.executable, "-c", f"print({output!r}); exit({status})"], tmp_path / "inkcell.bin")


@pytest.mark.tools
def test_one_bitstream_is_built_and_loaded(tmp_path, monkeypatch):
    loader = tmp_path / "openFPGALoader"
    loader.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/loaded\necho Wait for CDONE DONE\n')
    loader.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert main(["build", "sca-icebreaker", "--board", "icebreaker", "--program", "-o", str(tmp_path / "out")]) == 0
    built = json.loads((tmp_path / "out/build.json").read_text())
    assert (built["brams"], built["sprams"]) == (24, 2)
    assert built["fmax_mhz"] >= 24
    assert sum(block["luts"] for block in built["blocks"].values()) == built["luts"]
    assert b"\x7e\xaa\x99\x7e" in (tmp_path / "out" / built["bitstream"]).read_bytes()[:64]  # an iCE40's preamble
    assert (tmp_path / "loaded").read_text().split() == ["-b", "ice40_generic", str(tmp_path / "out/inkcell.bin")]


@pytest.mark.route
@pytest.mark.parametrize(("algorithm", "board"), BUILDS)
def test_every_preset_builds(algorithm, board):
    folder = FOLDER / f"{algorithm}-{board}"
    built = routed(folder.name, board)
    if board == "arty-a7":
        assert "write_bitstream" in (folder / "top.tcl").read_text()
        assert "create_clock" in (folder / "top.xdc").read_text()
    else:
        assert built["fmax_mhz"] >= {"ulx3s-85f": 100, "icebreaker": 24, "tangnano9k": 27}[board]
    assert built["brams"] >= 20


@pytest.mark.route
@pytest.mark.parametrize("name", ["hidualm-16-features", "radar", "lidar", "spikes", "iq", "alm-ulx3s-85f"])
def test_the_presets_for_a_purpose_build_for_the_ulx3s(name):
    assert routed(name, "ulx3s-85f")["fmax_mhz"] >= 100


@pytest.mark.route
def test_a_design_that_is_just_too_large_is_refused_before_routing(tmp_path, monkeypatch):
    monkeypatch.setattr(flow._Flow, "route", None)
    with pytest.raises(InputError, match="block RAMs, but the device has 26: lower points"):
        build(preset("hidualm-tangnano9k", features=4, feature_lanes=0), tmp_path, "tangnano9k")
    with pytest.raises(InputError, match="ICESTORM_LC"):
        build(preset("hidualm-icebreaker", ink_reach=45), tmp_path, "icebreaker")
    assert not list(tmp_path.iterdir())


@pytest.mark.route
def test_missed_timing_fails_the_build(tmp_path, monkeypatch):
    monkeypatch.setattr(flow, "SEEDS", 1)
    with pytest.raises(ToolError, match=r"timing is missed: .* not 120 MHz"):
        build(small_labeller(), tmp_path, replace(BOARDS["icebreaker"], mhz=120))
    assert not list(tmp_path.iterdir())


@pytest.mark.route
def test_a_user_s_own_platform(tmp_path):
    class Mine(UpduinoV2Platform):
        default_clk = "clk12"

    platform = Mine()
    platform.add_resources([UARTResource(0, rx="2", tx="3")])
    built = build(small_labeller(), tmp_path, platform)
    assert built.fmax_mhz >= built.clock_mhz == 12
