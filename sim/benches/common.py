"""What both benches do inside the simulator."""

import json
import os
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles

PERIOD_NS = 10


def cases() -> list[dict[str, Any]]:
    return json.loads(Path(os.environ["INKCELL_CASES"]).read_text("utf-8"))


def start_clock(dut: Any) -> None:
    dut.aresetn.value = 0
    Clock(dut.aclk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)


async def reset(dut: Any) -> None:
    dut.aresetn.value = 0
    await ClockCycles(dut.aclk, 2)
    dut.aresetn.value = 1


def stalls() -> Iterator[bool]:
    """Whether to pause, clock by clock: spells of full speed, of light and of heavy stalling."""
    while True:
        chance = random.choice((0.0, 0.2, 0.5, 0.95))
        for _ in range(random.randint(1, 80)):
            yield random.random() < chance
