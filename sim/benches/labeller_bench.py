"""The bench for a labeller alone. It follows a script that `labellers.py` wrote, beat by beat."""

import logging
from collections import deque
from itertools import repeat
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext.axi import AxiLiteBus, AxiLiteMaster

from .common import PERIOD_NS, cases, forbid_x, reset, stalls, start_clock

_QUIET_CLOCKS = 80  # after the last label, nothing more may come for this long


class Host:
    """Each public method is a step of a script. A beat is a list of the fields of `labeller_frames.Beat`."""

    def __init__(self, dut: Any) -> None:
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        self._dut, self._edge = dut, RisingEdge(dut.aclk)
        self._bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), dut.aclk, dut.aresetn, reset_active_level=False)
        self._expected: deque[list[int]] = deque()
        self._source_pauses = self._sink_pauses = repeat(False)
        self._received = 0
        dut.m_axis_tready.value = 0
        self._offer([0, 0, False, 0, 0], valid=False)

    def _offer(self, beat: list[int], valid: bool) -> None:
        data, size, last, user, channel = beat
        values = {"tdata": data, "tkeep": 2**size - 1, "tlast": int(last), "tuser": user, "tid": channel}
        for port, value in (values | {"tvalid": int(valid)}).items():
            if hasattr(self._dut, f"s_axis_{port}"):
                self._dut[f"s_axis_{port}"].value = value

    def _beat_on_offer(self) -> list[int]:
        data, keep, last, user, channel = (
            int(self._dut[f"m_axis_{port}"].value) if hasattr(self._dut, f"m_axis_{port}") else 0
            for port in ("tdata", "tkeep", "tlast", "tuser", "tid")
        )
        size = keep.bit_length()
        assert keep == 2**size - 1, f"TKEEP is {keep:b}, which the model never gives"
        return [data % 256**size, size, last, user, channel]

    async def watch_labels(self) -> None:
        """A beat on offer must be right, and stay on offer until it is taken."""
        waiting = False
        while True:
            self._dut.m_axis_tready.value = accepting = not next(self._sink_pauses)
            await self._edge
            offered = bool(self._dut.m_axis_tvalid.value) and bool(self._dut.aresetn.value)
            assert offered or not waiting or not self._dut.aresetn.value, "TVALID fell before its beat was taken"
            waiting = offered and not accepting
            if offered:
                got, wanted = self._beat_on_offer(), self._expected[0] if self._expected else None
                assert got == wanted, f"label beat {self._received} is {got}, but the model gives {wanted}"
                if accepting:
                    self._expected.popleft()
                    self._received += 1

    async def stall(self, source: bool, sink: bool) -> None:
        """Choose which streams pause at random."""
        self._source_pauses, self._sink_pauses = (stalls() if pausing else repeat(False) for pausing in (source, sink))

    async def hold_labels(self) -> None:
        """Take none until the next `stall`."""
        self._sink_pauses = repeat(True)
        await self._edge

    async def expect(self, beats: list[list[int]]) -> None:
        self._expected.extend(beats)

    async def send(self, beats: list[list[int]]) -> None:
        for beat in beats:
            while next(self._source_pauses):
                await self._edge
            self._offer(beat, valid=True)
            await self._edge
            while not self._dut.s_axis_tready.value:
                await self._edge
            self._dut.s_axis_tvalid.value = 0

    async def drain(self) -> None:
        while self._expected:
            await self._edge
        await ClockCycles(self._dut.aclk, _QUIET_CLOCKS)

    async def write(self, address: int, values: list[int]) -> None:
        for value in values:
            await self._bus.write_dword(address, value)

    async def read(self, name: str, address: int, wanted: int) -> None:
        assert (got := await self._bus.read_dword(address)) == wanted, f"{name} is {got}, but the model gives {wanted}"

    async def wait_for(self, address: int, wanted: int) -> None:
        while await self._bus.read_dword(address) != wanted:
            pass

    async def reset(self) -> None:
        await reset(self._dut)
        self._expected.clear()


@cocotb.test()
async def matches_the_model(dut: Any) -> None:
    start_clock(dut)
    host = Host(dut)
    await host.reset()
    forbid_x(dut)
    cocotb.start_soon(host.watch_labels())
    for case in cases():
        for step, clock_limit, *arguments in case["script"]:
            await with_timeout(getattr(host, step)(*arguments), clock_limit * PERIOD_NS, "ns")
