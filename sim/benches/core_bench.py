"""The bench for a whole core: the driver, over cocotbext-axi. `core.py` says what a case holds."""

import logging
from itertools import compress
from typing import Any

import cocotb
import numpy as np
from cocotb.task import bridge, resume
from cocotb.triggers import RisingEdge, Timer, with_timeout
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamFrame,
    AxiStreamSink,
    AxiStreamSource,
)

from ...reference.config import ALGORITHMS
from ...rtl.cores import kind_of
from ...rtl.driver import CoreError, Driver, Job
from .common import PERIOD_NS, cases, reset, stalls, start_clock
from .protocol_errors import PROTOCOL_ERRORS

_ACCESS_LIMIT_NS = 2000 * PERIOD_NS
_OUTPUTS = """
    s_axi_awready s_axi_wready s_axi_bresp s_axi_bvalid s_axi_arready s_axi_rdata s_axi_rresp s_axi_rvalid
    s_axis_tready m_axis_tdata m_axis_tkeep m_axis_tlast m_axis_tvalid m_axis_tuser irq
"""


class AxiLink:
    """The driver's link. The driver runs in a thread, and each method waits for the simulator."""

    def __init__(self, dut: Any) -> None:
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        clocking = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        self._dut, self.stalling = dut, False
        self._bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), **clocking)
        self._source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), **clocking)
        self._sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), **clocking)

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
        return answer.resp == AxiResp.OKAY

    @resume
    async def read(self, address: int) -> int:
        port = self._bus.read_if
        answer = await self._stalled([port.ar_channel, port.r_channel], self._bus.read(address, 4), _ACCESS_LIMIT_NS)
        if answer.resp != AxiResp.OKAY:
            raise CoreError(f"the core refused a read of {address:#x}")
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


def _run_case(link: Any, case: dict[str, Any]) -> None:
    capacity = ALGORITHMS[case["algorithm"]].capacity_type(**case["capacity"])
    driver = Driver(link, kind_of(capacity).register_table(capacity))
    job, words = Job(**case["job"]), np.array(case["words"], np.uint16)
    link.stalling = case["stalling"]
    for name in case["errors"]:
        PROTOCOL_ERRORS[name](link, driver, job, words)
    driver.fit(job, words)
    for name, wanted in case["readings"].items():
        assert (got := driver.read(name)) == wanted, f"{name} is {got}, but the model gives {wanted}"
    sizes = driver.cluster_sizes()
    assert sizes == case["sizes"], f"the clusters hold {sizes}, but the model gives {case['sizes']}"
    for frame in case["frames"]:
        labels = driver.predict(job, np.array(frame["words"], np.uint16))
        wrong = np.flatnonzero(labels != frame["labels"])
        assert not len(wrong), (
            f"{len(wrong)} of {len(labels)} labels differ from the model's, first at point {wrong[0]}"
        )


async def _forbid_x(output: Any) -> None:
    while True:
        assert output.value.is_resolvable, f"{output._name} is {output.value}, which the model never gives"
        await output.value_change


@cocotb.test()
async def matches_the_model(dut: Any) -> None:
    start_clock(dut)
    link = AxiLink(dut)
    await reset(dut)
    for name in _OUTPUTS.split():
        if hasattr(dut, name):
            cocotb.start_soon(_forbid_x(dut[name]))
    for case in cases():
        await bridge(_run_case)(link, case)
