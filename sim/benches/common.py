"""What every bench does inside the simulator."""

import json
import os
import random
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiLiteBus, AxiLiteMaster

PERIOD_NS = 10
QUIET_CLOCKS = 80  # after a case's last result, nothing more may come for this long

_CORE_OUTPUTS = """
    s_axi_awready s_axi_wready s_axi_bresp s_axi_bvalid s_axi_arready s_axi_rdata s_axi_rresp s_axi_rvalid
    s_axis_tready m_axis_tdata m_axis_tkeep m_axis_tlast m_axis_tvalid m_axis_tuser m_axis_tid irq
    m_axis_records_tdata m_axis_records_tkeep m_axis_records_tlast m_axis_records_tvalid
"""


def cases() -> list[dict[str, Any]]:
    return json.loads(Path(os.environ["INKCELL_CASES"]).read_text("utf-8"))


def start_clock(dut: Any) -> None:
    dut.aresetn.value = 0
    Clock(dut.aclk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)


async def reset(dut: Any) -> None:
    dut.aresetn.value = 0
    await ClockCycles(dut.aclk, 2)
    dut.aresetn.value = 1


def register_bus(dut: Any) -> AxiLiteMaster:
    return AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), dut.aclk, dut.aresetn, reset_active_level=False)


async def pulse(dut: Any, port: str) -> None:
    dut[port].value = 1
    await RisingEdge(dut.aclk)
    dut[port].value = 0


def drive(dut: Any, values: Mapping[str, int]) -> None:
    for port, value in values.items():
        dut[port].value = value


def scramble(dut: Any, ports: Iterable[str]) -> None:
    drive(dut, {port: random.getrandbits(len(dut[port])) for port in ports})


def forbid_x(core: Any) -> None:
    """From now on, an X on any of the core's outputs fails the bench."""

    async def watch(output: Any) -> None:
        while True:
            assert output.value.is_resolvable, f"{output._name} is {output.value}, which the model never gives"
            await output.value_change

    for name in _CORE_OUTPUTS.split():
        if hasattr(core, name):
            cocotb.start_soon(watch(core[name]))


def stalls() -> Iterator[bool]:
    """Whether to pause, clock by clock: spells of full speed, of light and of heavy stalling."""
    while True:
        chance = random.choice((0.0, 0.2, 0.5, 0.95))
        for _ in range(random.randint(1, 80)):
            yield random.random() < chance
