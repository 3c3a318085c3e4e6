"""The bench for `rtl.statistics.Statistics`. `statistics.py` says what a case holds."""

from itertools import repeat
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout

from .common import PERIOD_NS, QUIET_CLOCKS, cases, drive, reset, scramble, stalls, start_clock


async def _tally(dut: Any, case: dict[str, Any]) -> None:
    """One fit, up to `close`. The inputs are noise whenever they must not count."""
    dut.begin.value = 1
    await RisingEdge(dut.aclk)
    dut.begin.value, dut.items_valid.value = 0, 1
    drive(dut, case["settings"])
    await RisingEdge(dut.open)
    pauses = stalls() if case["stalling"] else repeat(False)
    for item in case["items"]:
        while next(pauses):
            dut.items_valid.value = 0
            scramble(dut, item)
            await RisingEdge(dut.aclk)
        drive(dut, item | {"items_valid": 1})
        await RisingEdge(dut.aclk)
    drive(dut, {"items_valid": 0, "close_go": 1})
    await RisingEdge(dut.close_done)
    await RisingEdge(dut.aclk)
    dut.close_go.value = 0
    scramble(dut, case["settings"])


async def _expect(dut: Any, case: dict[str, Any], earlier: Any) -> None:
    if earlier:
        await earlier
    words, pauses, clocks = case["packet"], stalls() if case["stalling"] else repeat(False), 0
    for place, word in enumerate(words):
        offered = taken = False
        while not taken:
            dut.packet_tready.value = ready = not next(pauses)
            await RisingEdge(dut.aclk)
            clocks += 1
            assert dut.packet_tvalid.value or not offered, f"word {place} of the packet was withdrawn"
            if offered := bool(dut.packet_tvalid.value):
                got = [int(port.value) for port in (dut.packet_tdata, dut.packet_tlast, dut.sending)]
                wanted = [word, place == len(words) - 1, 1]
                assert got == wanted, f"word {place}, TLAST and `sending` are {got}, but the model gives {wanted}"
            elif place and not case["stalling"]:
                raise AssertionError(f"the packet pauses before word {place}")
            taken = offered and ready
    assert case["stalling"] or clocks <= case["most_clocks"], f"the packet took {clocks} clocks"


async def _run(dut: Any) -> None:
    """Each fit begins as soon as the one before is closed, while that one's packet is still leaving."""
    leaving: Any = None
    for case in cases():
        if case["reset_after"]:
            if leaving:
                await leaving
            dut.packet_tready.value = 0
            torn = cocotb.start_soon(_tally(dut, case))
            await ClockCycles(dut.aclk, case["reset_after"])
            torn.cancel()
            drive(dut, {"begin": 0, "close_go": 0})
            await reset(dut)
        await _tally(dut, case)
        leaving = cocotb.start_soon(_expect(dut, case, leaving))
    if leaving:
        await leaving
    for _ in range(QUIET_CLOCKS):
        await RisingEdge(dut.aclk)
        assert not dut.packet_tvalid.value and not dut.sending.value, "a word follows the last packet"


@cocotb.test()
async def matches_the_model(dut: Any) -> None:
    start_clock(dut)
    drive(dut, dict.fromkeys(cases()[0]["inputs"], 0))
    await reset(dut)
    await with_timeout(_run(dut), sum(case["clock_limit"] for case in cases()) * PERIOD_NS, "ns")
