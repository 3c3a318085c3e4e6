"""The two cores, side by side, for the code that serves both."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..reference import HiDUALMCapacity, SCACapacity
from ..reference.capacity import ARCHITECTURES
from .cost import Estimate
from .driver import CoreError, Driver, Job, Link
from .hidualm import cost as hidualm_cost
from .hidualm import job as hidualm_job
from .hidualm import registers as hidualm_registers
from .hidualm.core import HiDUALMCore
from .netlist import to_verilog
from .registers import Register
from .sca import cost as sca_cost
from .sca import job as sca_job
from .sca import registers as sca_registers
from .sca.core import SCACore


@dataclass(frozen=True)
class CoreKind:
    algorithm: str
    component: Callable[[Any], Any]
    register_table: Callable[[Any], list[Register]]
    phases: tuple[str, ...]
    plan_job: Callable[[Any, Any], Job]  # from a fitted model and a capacity
    cost: Any  # the module with its `memories`, `estimate`, `bounds` and `cycles`


_KINDS = {
    capacity: CoreKind(algorithm, component, registers.register_table, registers.PHASES, job.plan_job, cost)
    for algorithm, capacity, component, registers, job, cost in (
        ("hidualm", HiDUALMCapacity, HiDUALMCore, hidualm_registers, hidualm_job, hidualm_cost),
        ("sca", SCACapacity, SCACore, sca_registers, sca_job, sca_cost),
    )
}


def kind_of(capacity: Any) -> CoreKind:
    return _KINDS[type(capacity)]


def fit_writes(model: Any) -> list[tuple[int, int]]:
    """The (address, value) writes after which a fitted model's core repeats its fit on the next frame."""
    capacity = model.core_capacity()
    kind = kind_of(capacity)
    table = {entry.name: entry for entry in kind.register_table(capacity)}
    values = {**kind.plan_job(model, capacity).values, "start": 1}
    return [pair for name, value in values.items() for pair in table[name].split(value)]


def core_verilog(capacity: Any, name: str) -> str:
    return to_verilog(kind_of(capacity).component(capacity), name)


def estimate(capacity: Any) -> Estimate:
    """The LUTs, block RAMs and DSP blocks that a core takes of an ECP5, with no synthesis.

    >>> estimate(SCACapacity(lanes=8)).dsps < estimate(SCACapacity(lanes=16)).dsps
    True
    """
    return kind_of(capacity).cost.estimate(capacity)


def read_capacity(link: Link) -> Any:
    """The capacity of whichever core is on the other side."""
    for capacity_type, kind in _KINDS.items():
        table = kind.register_table(capacity_type())  # addresses do not depend on the sizes
        driver = Driver(link, table)
        if driver.read("identity") == table[0].reset:
            sizes: dict[str, Any] = {entry.size: driver.read(entry.name) for entry in table if entry.size}
            options = {"architecture": ARCHITECTURES[driver.read("serial")], "front_end": bool(sizes["front_end"])}
            return capacity_type(**sizes | options)
    raise CoreError("the device holds no core that this inkcell knows")
