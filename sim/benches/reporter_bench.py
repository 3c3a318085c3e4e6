"""The bench for `rtl.reporter.Reporter`. A case is a stream, and `reporter.py` says what it holds.

| pace | a frame begins | TREADY | sets that must come |
| --- | --- | --- | --- |
| lockstep | once the block is idle | stalls | all |
| shortest | `shortest_frame` clocks after the last began, which ends just then | high | all |
| blocked | at once | low, until the next stream has begun | the first two |
| rushed | at once, or soon | stalls | some, but not all |
"""

import random
from itertools import repeat
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout

from .common import PERIOD_NS, cases, drive, reset, scramble, stalls, start_clock

_FRAME, _SKIPPED = slice(0, 2), slice(6, 8)  # of a packet's words
_LISTING_CLOCKS = 20  # beside one for each slot of two lists


def _halves(number: int) -> list[int]:
    return [number % 2**16, number // 2**16]


class _Surroundings:
    """Serves the roster, and takes the packets."""

    def __init__(self, dut: Any, tracks: int) -> None:
        self._dut, self._tracks = dut, tracks
        self.rosters: list[Any] = [None, None]
        self.pauses: Any = repeat(False)
        self.packets: list[list[int]] = [[]]  # the last is still coming

    async def serve_roster(self) -> None:
        """A bank that the block does not say it reads gives noise."""
        dut, fetched = self._dut, 0
        while True:
            await RisingEdge(dut.aclk)
            dut.roster_data.value, fetched = fetched, random.getrandbits(len(dut.roster_data))
            if dut.roster_en.value:
                bank, slot = divmod(int(dut.roster_addr.value), self._tracks)
                fetched = self.rosters[bank][slot] if dut.reads_bank.value[bank] else fetched

    async def take_packets(self) -> None:
        dut, offered = self._dut, None
        while True:
            dut.packet_tready.value = ready = not next(self.pauses)
            await RisingEdge(dut.aclk)
            beat = (int(dut.packet_tdata.value), bool(dut.packet_tlast.value)) if dut.packet_tvalid.value else None
            assert offered in (None, beat), "a word on offer has changed"
            assert not (beat and dut.idle.value), "the block is idle with a word on offer"
            offered = None if ready else beat
            if beat and ready:
                self.packets[-1].append(beat[0])
                self.packets += [[]] * beat[1]

    async def swap_in(self, frame: dict[str, Any]) -> None:
        bank = frame["facts"]["points_bank"]
        for _ in range(2 * self._tracks + _LISTING_CLOCKS):
            if self.rosters[bank] == frame["roster"] or not self._dut.reads_bank.value[bank]:
                self.rosters[bank] = frame["roster"]
                return
            await RisingEdge(self._dut.aclk)
        raise AssertionError(f"bank {bank} is read for too long")


async def _wait_until_idle(dut: Any) -> None:
    await RisingEdge(dut.aclk)
    while not dut.idle.value:
        await RisingEdge(dut.aclk)


async def _send_frame(dut: Any, frame: dict[str, Any], pauses: list[int]) -> None:
    """The inputs are noise whenever they must not count."""
    drive(dut, frame["facts"] | {"send": frame["send"]})
    for number, (point, repeats, pause) in enumerate(zip(frame["points"], frame["repeats"], pauses, strict=True)):
        if pause:
            await ClockCycles(dut.aclk, pause)
        drive(dut, point | {"points_valid": 1, "points_ends_frame": 0})
        if repeats > 1:
            await ClockCycles(dut.aclk, repeats - 1)
        dut.points_ends_frame.value = number == len(pauses) - 1
        await RisingEdge(dut.aclk)
        dut.points_valid.value = 0
        scramble(dut, [*point, *frame["facts"], "points_ends_frame", "send"])


async def _send_stream(dut: Any, around: _Surroundings, case: dict[str, Any], shortest_frame: int) -> None:
    pace = case["pace"]
    drive(dut, {"restart": 1, "periods": case["periods"]})
    await RisingEdge(dut.aclk)
    dut.restart.value = 0
    if pace in ("shortest", "blocked"):
        await _wait_until_idle(dut)
    around.pauses = repeat(pace == "blocked") if pace in ("shortest", "blocked") else stalls()
    for frame in case["frames"]:
        pauses = [random.choice([0, 0, 0, 1, 5]) for _ in frame["points"]]
        if pace == "lockstep":
            await _wait_until_idle(dut)
        if pace == "rushed" and random.random() < 0.3:
            await ClockCycles(dut.aclk, random.randint(1, shortest_frame))
        await around.swap_in(frame)
        if pace == "shortest":
            pauses = [0] * (len(pauses) - 1) + [shortest_frame - len(pauses)] * (len(pauses) > 1) or [0]
        await _send_frame(dut, frame, pauses)
        if pace == "shortest" and len(pauses) == 1:
            await ClockCycles(dut.aclk, shortest_frame - 1)
    await ClockCycles(dut.aclk, _LISTING_CLOCKS)
    case["skipped"] = int(dut.skipped.value)


def _check(case: dict[str, Any], packets: list[list[int]]) -> None:
    """Takes the stream's packets out of the list. Those that came tell which sets were skipped."""
    sent, skipped, told_fit = 0, 0, 0
    for number, frame in enumerate(frame for frame in case["frames"] if frame["send"]):
        if packets[0][_FRAME] != _halves(frame["facts"]["points_frame"]):
            assert case["pace"] == "rushed" or (case["pace"] == "blocked" and sent >= 2), f"set {number} is missing"
            skipped += 1
            continue
        fit = frame["facts"]["points_fit"]
        wanted, got = frame["otherwise" if fit == told_fit else "as_news"], packets.pop(0)
        wanted[_SKIPPED], told_fit, sent = _halves(skipped), fit, sent + 1
        assert got == wanted, f"set {number} of a {case['pace']} stream is {got}, but the model gives {wanted}"
    assert case["skipped"] == skipped, f"{skipped} sets were skipped, but {case['skipped']} were counted"
    assert case["pace"] != "rushed" or (sent and skipped), "the rushed stream tests nothing"


async def _run(dut: Any, streams: list[dict[str, Any]]) -> None:
    around, shortest_frame = _Surroundings(dut, streams[0]["tracks"]), streams[0]["shortest_frame"]
    cocotb.start_soon(around.serve_roster())
    taking = cocotb.start_soon(around.take_packets())
    for case in streams:
        if case["reset_after"]:
            await _wait_until_idle(dut)
            kept = len(around.packets) - 1
            torn = cocotb.start_soon(_send_stream(dut, around, case | {"pace": "blocked"}, shortest_frame))
            await ClockCycles(dut.aclk, case["reset_after"])
            for task in (torn, taking):
                task.cancel()
            drive(dut, {"points_valid": 0, "restart": 0})
            await reset(dut)
            around.packets[kept:], taking = [[]], cocotb.start_soon(around.take_packets())
        await _send_stream(dut, around, case, shortest_frame)
    await _wait_until_idle(dut)
    for case in streams:
        _check(case, around.packets)
    assert around.packets == [[]], "words follow the last set"


@cocotb.test()
async def matches_the_model(dut: Any) -> None:
    streams = cases()
    start_clock(dut)
    drive(dut, dict.fromkeys(streams[0]["inputs"], 0))
    await reset(dut)
    await with_timeout(_run(dut, streams), streams[0]["clock_limit"] * PERIOD_NS, "ns")
