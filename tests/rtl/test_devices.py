"""Which boards a core fits, by its estimate."""

from dataclasses import replace

import pytest
from inkcell.reference import HiDUALM
from inkcell.reference.config import load_config
from inkcell.rtl import estimate
from inkcell.rtl.devices import DEVICES, obstacles


def core_of_preset(name):
    return load_config(name).model.core_without_data()


@pytest.mark.parametrize(
    ("preset", "boards"),
    [
        ("sca-tangnano9k", ["ulx3s-85f", "icebreaker", "tangnano9k", "arty-a7"]),
        ("sca-icebreaker", ["ulx3s-85f", "icebreaker", "arty-a7"]),
        ("hidualm-arty-a7", ["ulx3s-85f", "arty-a7"]),
        ("lidar", ["ulx3s-85f"]),
    ],
)
def test_a_preset_fits_its_own_board_and_no_smaller_one(preset, boards):
    assert [board for board, found in obstacles(core_of_preset(preset)).items() if not found] == boards


def test_an_obstacle_names_a_size_and_lowering_that_removes_it():
    core = core_of_preset("sca-icebreaker")
    (obstacle,) = obstacles(core)["tangnano9k"]
    assert "of its 26 block RAMs: lower cells" in obstacle
    assert not obstacles(replace(core, cells=core.cells // 4, basins=core.basins // 4))["tangnano9k"]


@pytest.mark.parametrize("preset", ["hidualm-ulx3s-85f", "hidualm-16-features"])
def test_hidualm_s_presets_leave_a_quarter_of_the_ulx3s_s_block_ram(preset):
    core, bridge = core_of_preset(preset), 1
    assert estimate(core).brams + bridge <= 0.75 * DEVICES["ulx3s-85f"].resources.brams
    assert not obstacles(core)["ulx3s-85f"]


@pytest.mark.parametrize("features", [*(pytest.param(n, marks=pytest.mark.soak) for n in range(1, 16)), 16])
def test_hidualm_s_default_core_fits_the_ulx3s(features):
    core = HiDUALM().core_for(frame_points=10**6, features=features)
    assert not obstacles(core)["ulx3s-85f"]
