"""The Vivado scripts, against stubs. That shows that they are Tcl and hang together, and not that Vivado takes them."""

from pathlib import Path

import pytest
from c_host import host_files
from ip import run
from soc_jobs import LEARNER, two_fits
from stream_jobs import tracker_of

pytestmark = pytest.mark.soc

DESIGNS = {
    "learner": lambda: LEARNER,
    "widest bus": lambda: two_fits()[0].with_core(two_fits()[0].capacity, bus_words=64),
    "stream": lambda: tracker_of("bundled cells"),
}
STREAM_BITS = [8 << power for power in range(8)]  # that AXI DMA allows


def run_script(folder, design, slack=0.1, *arguments):
    """From a folder of its own, with a space in the IP folder's path."""
    script = host_files(folder / "my ip", design) / "soc" / "first_zynq.tcl"
    result = run(folder, "tclsh", Path(__file__).with_name("vivado_stubs.tcl"), script, str(slack), *arguments)
    return result, [line.split("\t") for line in result.stdout.splitlines()]


def pins_of(kind, settings, has_records):
    """Those that must be connected."""
    if kind == "axi_dma":
        channels = ["s2mm", "mm2s"][: 1 + int(settings.get("c_include_mm2s", 1))]
        own = {"s2mm": "S_AXIS_S2MM M_AXI_S2MM m_axi_s2mm_aclk", "mm2s": "M_AXIS_MM2S M_AXI_MM2S m_axi_mm2s_aclk"}
        return " ".join(["S_AXI_LITE s_axi_lite_aclk axi_resetn", *(own[channel] for channel in channels)]).split()
    if kind == "smartconnect":
        return ["aclk", "aresetn"] + [
            f"{side}{n:02}_AXI" for side in "SM" for n in range(int(settings[f"NUM_{side}I"]))
        ]
    return {
        "processing_system7": "M_AXI_GP0 M_AXI_GP0_ACLK S_AXI_HP0 S_AXI_HP0_ACLK FCLK_CLK0 FCLK_RESET0_N IRQ_F2P",
        "proc_sys_reset": "slowest_sync_clk ext_reset_in peripheral_aresetn",
        "first": "aclk aresetn irq s_axi s_axis m_axis" + " m_axis_records" * has_records,
    }[kind].split()


@pytest.mark.parametrize("name", DESIGNS)
def test_every_pin_is_connected_and_each_dma_suits_its_stream(tmp_path, name):
    design = DESIGNS[name]()
    capacity, (result, calls) = design.core_capacity(), run_script(tmp_path, design)
    assert result.returncode == 0, result.stdout
    assert (tmp_path / "first.bit").exists() and (tmp_path / "first.hwh").exists()
    assert ["add_files", "-norecurse", f"{{{tmp_path}/my ip/first.v}}"] in calls

    cells = {call[-1]: call[-2].split(":")[2] for call in calls if call[0] == "create_bd_cell"}
    settings = {cell: {} for cell in cells}
    for *_, pairs, cell in (call for call in calls if call[:2] == ["set_property", "-dict"]):
        words = pairs.replace("CONFIG.", "").split()
        settings[cell] |= dict(zip(words[::2], words[1::2], strict=True))
    links = [call[1:] for call in calls if call[0].startswith("connect_bd")]
    pins = {f"{cell}/{pin}" for cell, kind in cells.items() for pin in pins_of(kind, settings[cell], capacity.records)}
    assert {pin for link in links for pin in link} == pins
    assert len({sink for _, sink in links}) == len(links)
    clocked = {f"core/{call[2]}" for call in calls if call[:2] == ["ipx::associate_bus_interfaces", "-busif"]}
    assert clocked == {pin for pin in pins if pin.startswith(("core/s_", "core/m_"))}

    channels = [("dma", "m_axis", "mm2s", capacity.bus_words), ("dma", "s_axis", "s2mm", capacity.point_lanes)]
    for cell, port, channel, words in channels + [("records_dma", "s_axis", "s2mm", 1)] * capacity.records:
        dma = {key: int(value) for key, value in settings[cell].items()}
        stream, memory = dma[f"c_{port}_{channel}_tdata_width"], dma[f"c_m_axi_{channel}_data_width"]
        assert stream == 16 * words <= memory and stream in STREAM_BITS and memory in STREAM_BITS[2:]
        assert (dma["c_sg_length_width"], dma["c_include_sg"]) == (26, 0)


def test_a_design_that_misses_timing_leaves_no_bitstream(tmp_path):
    result, calls = run_script(tmp_path, LEARNER, -0.1, "xc7z010clg400-1")
    assert result.returncode and "misses timing" in result.stdout and not (tmp_path / "first.bit").exists()
    assert [call[3] for call in calls if call[0] == "create_project"] == ["xc7z010clg400-1"] * 2
