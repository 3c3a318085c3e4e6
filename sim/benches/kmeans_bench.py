"""The benches for the blocks of `refine="kmeans"`. `kmeans.py` says what a case holds."""

from collections import deque
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge, gather, with_timeout

from .common import PERIOD_NS, QUIET_CLOCKS, cases, drive, pulse, reset, stalls, start_clock

_READ_CLOCKS = 5  # from a learner's asking to its row
_MOST_CLOCKS = 40_000

Case = dict[str, Any]


def _check(what: str, got: Any, wanted: Any) -> None:
    assert got == wanted, f"{what}: {str(got)[:200]}, but the model gives {str(wanted)[:200]}"


async def _job(dut: Any, job: str) -> None:
    dut[f"{job}_go"].value = 1
    await RisingEdge(dut.aclk)
    while not dut[f"{job}_done"].value:
        await RisingEdge(dut.aclk)
    dut[f"{job}_go"].value = 0


async def _give_rows(dut: Any, ports: str, items: str, rows: list[dict[str, int]], pausing: bool = True) -> None:
    """As a learner does, but a clock later than `room` allows, which is harder."""
    waiting, on_their_way, pauses = deque(rows), deque[Any]([None] * _READ_CLOCKS), stalls()
    while waiting or any(on_their_way):
        await RisingEdge(dut.aclk)
        asks = bool(waiting and dut[f"{ports}room"].value and not (pausing and next(pauses)))
        on_their_way.append(waiting.popleft() if asks else None)
        row = on_their_way.popleft()
        drive(dut, {f"{items}_{name}": value for name, value in (row or {}).items()})
        drive(dut, {f"{ports}asking": asks, f"{items}_valid": row is not None})
    await RisingEdge(dut.aclk)
    dut[f"{items}_valid"].value = 0


async def _take_rows(dut: Any, items: str, names: list[str], rows: list[dict[str, int]]) -> None:
    """Into `rows`, if they have a weight."""
    while True:
        await RisingEdge(dut.aclk)
        if dut[f"{items}_valid"].value and dut[f"{items}_weight"].value:
            rows.append({name: int(dut[f"{items}_{name}"].value) for name in names})


async def _expect_rows(dut: Any, items: str, case: Case, work: Any) -> None:
    rows: list[dict[str, int]] = []
    taker = cocotb.start_soon(_take_rows(dut, items, list(case["result"][0]), rows))
    await work
    _check("the number of rows", len(rows), len(case["result"]))
    await ClockCycles(dut.aclk, QUIET_CLOCKS)
    taker.cancel()
    for number, (got, wanted) in enumerate(zip(rows, [*case["result"], None], strict=False)):
        _check(f"row {number}", got, wanted)


async def _expect_sizes(dut: Any, case: Case) -> None:
    for cluster, size in enumerate(case["sizes"]):
        if len(case["sizes"]) > 1:  # or else the port has no bits
            dut.cluster.value = cluster
        await ClockCycles(dut.aclk, 3)
        _check(f"the size of cluster {cluster}", int(dut.size.value), size)


async def _label(dut: Any, case: Case) -> None:
    """As a labeller that is slow to begin, so that the queues fill."""
    labels, results, pauses = deque(case["labels"]), deque[Any]([None] * case["latency"]), stalls()
    points, end = deque(case["points"]), len(dut.points_payload) - 1
    await ClockCycles(dut.aclk, 4 * len(case["labels"]) + 1)
    while labels or any(result is not None for result in results):
        dut.points_ready.value = ready = not next(pauses)
        await RisingEdge(dut.aclk)
        if taken := ready and dut.points_valid.value:
            _check("a point", int(dut.points_payload.value), points.popleft())
        results.append(labels.popleft() if taken and int(dut.points_payload.value) >> end else None)
        label = results.popleft()
        drive(dut, {"nearest_valid": label is not None} | ({} if label is None else {"nearest_label": label}))
    await RisingEdge(dut.aclk)
    dut.nearest_valid.value = 0


async def _assigner(dut: Any, case: Case) -> None:
    async def work() -> None:
        await gather(_give_rows(dut, "", "i", case["rows"], pausing=False), _label(dut, case))
        while dut.busy.value:
            await RisingEdge(dut.aclk)

    dut.relabels.value = case["relabels"]
    await _expect_rows(dut, "o", case, work())


async def _send_packet(dut: Any, words: list[int]) -> None:
    pauses = stalls()
    for place, word in enumerate(words, 1):
        while next(pauses):
            await RisingEdge(dut.aclk)
        drive(dut, {"packet_tvalid": 1, "packet_tdata": word, "packet_tlast": place == len(words)})
        await RisingEdge(dut.aclk)
        while not dut.packet_tready.value:
            await RisingEdge(dut.aclk)
        dut.packet_tvalid.value = 0


async def _take_writes(dut: Any, writes: list[list[int]]) -> None:
    while True:
        await RisingEdge(dut.aclk)
        if dut.write_go.value:
            await ClockCycles(dut.aclk, 2)
            writes.append([int(dut.write_address.value), int(dut.write_value.value)])
            await pulse(dut, "write_done")


async def _mover(dut: Any, case: Case) -> None:
    writes: list[list[int]] = []
    table, dut.job_moving.value = cocotb.start_soon(_take_writes(dut, writes)), case["moving"]
    await gather(_send_packet(dut, case["packet"]), _job(dut, "job"))
    table.cancel()
    _check("the writes", writes, case["writes"])
    if case["moved"] is not None:  # a first table has nothing to be compared with
        _check("moved", bool(dut.moved.value), case["moved"])
    await _expect_sizes(dut, case)


async def _serve_walks(dut: Any, case: Case) -> None:
    while True:
        await RisingEdge(dut.aclk)
        if dut.walk_go.value:
            await _give_rows(dut, "walk_", "walk_items", case["rows"])
            await pulse(dut, "walk_done")


async def _refiner(dut: Any, case: Case) -> None:
    async def work() -> None:
        await _job(dut, "job")
        await _job(dut, "report")

    drive(dut, case["settings"])
    learner = cocotb.start_soon(_serve_walks(dut, case))
    await _expect_rows(dut, "items", case, work())
    learner.cancel()
    _check("the steps", int(dut.steps.value), case["steps"])
    await _expect_sizes(dut, case)
    for address, word in enumerate(case["image"]):
        dut.port_address.value = address
        await _job(dut, "port")
        _check(f"word {address} of the image", int(dut.port_word.value), word)


async def _serve_reads(dut: Any, port: str, latency: int, words: list[int]) -> None:
    on_their_way = deque([0] * (latency - 1))
    while True:
        await RisingEdge(dut.aclk)
        on_their_way.append(words[int(dut[f"{port}_addr"].value)] if dut[f"{port}_en"].value else 0)
        dut[f"{port}_data"].value = on_their_way.popleft()


async def _make_room(dut: Any) -> None:
    for pause in stalls():
        dut.walk_room.value = not pause
        await RisingEdge(dut.aclk)
        assert not (pause and dut.walk_asking.value), "a cell is asked for with no room"


async def _walker(dut: Any, case: Case) -> None:
    drive(dut, case["settings"])
    helpers = [_make_room(dut), *(_serve_reads(dut, port, *case[port]) for port in ("labels", "counts"))]
    tasks = [cocotb.start_soon(helper) for helper in helpers]
    await ClockCycles(dut.aclk, 2)
    await _expect_rows(dut, "walk_items", case, _job(dut, "walk"))
    for task in tasks:
        task.cancel()


@cocotb.test()
async def matches_the_model(dut: Any) -> None:
    start_clock(dut)
    drive(dut, dict.fromkeys(cases()[0]["inputs"], 0))
    await reset(dut)
    run = {"assigner": _assigner, "mover": _mover, "refiner": _refiner, "walker": _walker}[cases()[0]["block"]]
    for case in cases():
        await with_timeout(run(dut, case), _MOST_CLOCKS * PERIOD_NS, "ns")
