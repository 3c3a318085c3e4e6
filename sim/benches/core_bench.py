"""The bench for a core with a learner: the driver runs whole jobs. `core.py` says what a case holds."""

from typing import Any

import cocotb
import numpy as np
from cocotb.task import bridge

from ...reference.records import parse_packet
from ...rtl.cores import LEARNERS
from ...rtl.driver import Driver, Plan
from .common import cases, forbid_x, reset, start_clock
from .link import AxiLink
from .protocol_errors import protocol_errors


def _run_case(link: AxiLink, case: dict[str, Any]) -> None:
    kind = next(kind for kind in LEARNERS if kind.capacity_type.__name__ == case["capacity_type"])
    capacity = kind.capacity_type(**case["capacity"])
    driver = Driver(link, kind.register_table(capacity))
    job, words = Plan(**case["job"]), np.array(case["words"], np.uint16)
    link.stalling = case["stalling"]
    for name in case["errors"]:
        protocol_errors(capacity)[name](link, driver, job, words)
    driver.fit(job, words, capacity.records)
    for name, wanted in case["readings"].items():
        assert (got := driver.read(name)) == wanted, f"{name} is {got}, but the model gives {wanted}"
    sizes = driver.cluster_sizes()
    assert sizes == case["sizes"], f"the clusters hold {sizes}, but the model gives {case['sizes']}"
    for name, got in driver.read_table().arrays().items() if case["table"] else ():
        assert got.tolist() == case["table"][name], f"the table's {name} differ from the model's"
    for frame in case["frames"]:
        labels = driver.predict(job, np.array(frame["words"], np.uint16))
        wrong = np.flatnonzero(labels != frame["labels"])
        assert not len(wrong), (
            f"{len(wrong)} of {len(labels)} labels differ from the model's, first at point {wrong[0]}"
        )
    if capacity.records:
        got, wanted = driver.read_records(job), parse_packet(bytes.fromhex(case["records"]))
        assert got == wanted, f"the records differ from the model's: {got} against {wanted}"


@cocotb.test()
async def matches_the_model(dut: Any) -> None:
    start_clock(dut)
    link = AxiLink(dut)
    await reset(dut)
    forbid_x(dut)
    for case in cases():
        await bridge(_run_case)(link, case)
