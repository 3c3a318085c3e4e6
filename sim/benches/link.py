"""The driver's link to a core in a cocotb simulation, over cocotbext-axi."""

import logging
from collections.abc import Callable
from itertools import compress
from typing import Any

from cocotb.task import resume
from cocotb.triggers import RisingEdge, Timer, with_timeout
from cocotbext.axi import (
    AxiResp,
    AxiStreamBus,
    AxiStreamFrame,
    AxiStreamSink,
    AxiStreamSource,
)

from .common import PERIOD_NS, register_bus, reset, stalls

_ACCESS_LIMIT_NS = 2000 * PERIOD_NS


class AxiLink:
    """The driver runs in a thread, and each method waits for the simulator. Any answer but OKAY fails the bench."""

    on_stream: Callable[[float], None] | None = None  # never called

    def __init__(self, dut: Any) -> None:
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        clocking = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        self._dut, self.stalling = dut, False
        self._bus = register_bus(dut)
        self._source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), **clocking)
        self._sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), **clocking)
        if hasattr(dut, "m_axis_records_tdata"):
            self._records = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis_records"), **clocking)
            self._records.pause = True

    async def _stalled(self, channels: list[Any], transfer: Any, limit_ns: int) -> Any:
        """Pauses cost Python on every clock, so they run only during a transfer."""
        for channel in channels if self.stalling else []:
            channel.set_pause_generator(stalls())
        result = await with_timeout(transfer, limit_ns, "ns")
        for channel in channels:
            channel.clear_pause_generator()
            channel.pause = False
        return result

    @resume
    async def write(self, address: int, value: int) -> bool:
        port = self._bus.write_if
        transfer = self._bus.write(address, value.to_bytes(4, "little"))
        answer = await self._stalled([port.aw_channel, port.w_channel, port.b_channel], transfer, _ACCESS_LIMIT_NS)
        assert answer.resp == AxiResp.OKAY, f"a write to {address:#x} got {answer.resp.name}, but the model gives OKAY"
        return True

    @resume
    async def read(self, address: int) -> int:
        port = self._bus.read_if
        answer = await self._stalled([port.ar_channel, port.r_channel], self._bus.read(address, 4), _ACCESS_LIMIT_NS)
        assert answer.resp == AxiResp.OKAY, f"a read of {address:#x} got {answer.resp.name}, but the model gives OKAY"
        return int.from_bytes(answer.data, "little")

    @resume
    async def send(self, frame: bytes, reply_bytes: int, clock_limit: int) -> bytes:
        # Where there is a TUSER, each beat has its number there.
        lanes, users = self._source.byte_lanes, 2 ** len(getattr(self._dut, "s_axis_tuser", ""))
        tags = [place // lanes % users for place in range(len(frame))]
        await self._source.send(AxiStreamFrame(frame, tuser=tags))
        transfer = self._sink.recv(compact=False) if reply_bytes else self._source.wait()
        reply = await self._stalled([self._source, self._sink], transfer, clock_limit * PERIOD_NS)
        if reply and users > 1:
            assert reply.tuser[::2] == tags[:: 2 * len(frame) // reply_bytes], "TUSER is not that of the model's points"
        return bytes(compress(reply.tdata, reply.tkeep)) if reply else b""

    @resume
    async def receive_records(self, most_bytes: int, clock_limit: int) -> bytes:
        """At all other times, their TREADY is low."""
        self._records.pause = False
        packet = await self._stalled([self._records], self._records.recv(), clock_limit * PERIOD_NS)
        self._records.pause = True
        return bytes(packet.tdata)

    @resume
    async def post(self, frame: bytes) -> None:
        """Begin to send a frame, and take no label until `collect` or a reset."""
        self._sink.pause = True
        await self._source.send(frame)

    @resume
    async def collect(self, clock_limit: int) -> bytes:
        self._sink.pause = False
        return bytes((await with_timeout(self._sink.recv(), clock_limit * PERIOD_NS, "ns")).tdata)

    @resume
    async def wait(self, clocks: int) -> None:
        await Timer(clocks * PERIOD_NS, "ns")
        await RisingEdge(self._dut.aclk)

    @resume
    async def reset(self) -> None:
        await reset(self._dut)
        self._source.clear()
        self._sink.clear()
        self._sink.pause = False
