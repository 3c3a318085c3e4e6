"""What a serial core costs, in resources and in clocks."""

from collections.abc import Iterable
from typing import Any

from ..cost import Bounds, Estimate, Intake, Memory, total
from .program import Program
from .timing import most_clocks

_SHELL_CLOCKS = 32  # more than a job's handshakes take, or a word's way through the unpacker and the front end


def estimate(program: Program, memories: Iterable[Memory]) -> Estimate:
    """The LUT weights are fitted to Yosys's results."""
    return total(program.capacity, 1, memories, 900 + 28 * program.machine.word_bits, dsps=0)


def bounds(program: Program, settings: Any) -> Bounds:
    """From the longest way through the compiled code."""
    code, trips, capacity = program.code, program.trips(settings), program.capacity
    load, label, setup = (most_clocks(code, part, trips) for part in (program.load, program.predict, program.prepare))
    per_task = _SHELL_CLOCKS + most_clocks(
        code, program.run, trips, without=(program.load, program.predict, program.prepare, *program.phases)
    )
    ahead = Intake.of(capacity, lanes=1).points + 1  # the points that wait for the engine, and the one that it has
    return Bounds(
        setup=per_task + setup,
        load=load,
        load_wait=_SHELL_CLOCKS + capacity.bus_words * load,  # a beat waits for room for all its words
        fit=ahead * load + per_task + sum(per_task + most_clocks(code, phase, trips) for phase in program.phases),
        label=label,
        label_wait=per_task + capacity.bus_words * label,
        latency=per_task + ahead * label,
    )
