"""The two cores, side by side, for the code that serves both."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..reference import HiDUALMCapacity, SCACapacity
from .driver import Job
from .hidualm import job as hidualm_job
from .hidualm import registers as hidualm_registers
from .hidualm.core import HiDUALMCore
from .registers import Register
from .sca import registers as sca_registers
from .sca.core import SCACore


@dataclass(frozen=True)
class CoreKind:
    component: Callable[[Any], Any]
    register_table: Callable[[Any], list[Register]]
    plan_job: Callable[[Any, Any], Job]  # from a fitted model and a capacity
    phases: tuple[str, ...]


_KINDS = {
    HiDUALMCapacity: CoreKind(
        HiDUALMCore, hidualm_registers.register_table, hidualm_job.plan_job, hidualm_registers.PHASES
    ),
    SCACapacity: CoreKind(SCACore, sca_registers.register_table, sca_registers.plan_job, sca_registers.PHASES),
}


def kind_of(capacity: object) -> CoreKind:
    return _KINDS[type(capacity)]
