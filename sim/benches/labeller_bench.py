"""The bench for a labeller alone. It follows a script that `labellers.py` wrote, beat by beat."""

import logging
from collections import deque
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout

from .common import PERIOD_NS, QUIET_CLOCKS, cases, forbid_x, register_bus, reset, start_clock
from .ports import Sink, Source


class Host:
    """Each public method is a step of a script."""

    def __init__(self, dut: Any) -> None:
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        self._dut, self._edge = dut, RisingEdge(dut.aclk)
        self._bus = register_bus(dut)
        self._expected: deque[list[int]] = deque()
        self._source, self._sink = Source(dut), Sink(dut, "m_axis")
        self._received = 0

    async def watch_labels(self) -> None:
        await self._sink.watch(self._take)

    def _take(self, got: list[int]) -> None:
        wanted = self._expected.popleft() if self._expected else None
        assert got == wanted, f"label beat {self._received} is {got}, but the model gives {wanted}"
        self._received += 1

    async def stall(self, source: bool, sink: bool) -> None:
        """Choose which streams pause at random."""
        self._source.stall(source)
        self._sink.stall(sink)

    async def hold_labels(self) -> None:
        """Take none until the next `stall`."""
        self._sink.hold()
        await self._edge

    async def expect(self, beats: list[list[int]]) -> None:
        self._expected.extend(beats)

    async def send(self, beats: list[list[int]]) -> None:
        await self._source.send(beats)

    async def drain(self) -> None:
        while self._expected:
            await self._edge
        await ClockCycles(self._dut.aclk, QUIET_CLOCKS)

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
