"""What a host can do wrong, with what the core must do about it. Each leaves the core ready for a job."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...reference.capacity import Capacity
from ...reference.records import Records
from ...reference.status import Status
from ...rtl.common_registers import PREDICT
from ...rtl.cores import kind_of
from ...rtl.driver import CoreError, Driver, Plan, pack_frame, unpack_labels
from ...rtl.registers import REASON_SHIFT, Refusal

if TYPE_CHECKING:
    from .link import AxiLink

Words = NDArray[np.uint16]
ProtocolError = Callable[["AxiLink", Driver, Plan, Words], None]

_LONG_STALL = 3000  # clocks
_GAP = 0x1FFC  # an address that no core uses


def _points(job: Plan, words: Words) -> Words:
    """A fit frame without any targets."""
    return words[:, : job.values["features"]]


def _expect(driver: Driver, job: Plan, status: Status) -> None:
    driver.wait_until_idle(job.fit_limit)
    assert driver.status == status, f"the status is {driver.status.name}, but the model gives {status.name}"


def _expect_refusal(driver: Driver, name: str, value: int, reason: Refusal) -> None:
    with contextlib.suppress(CoreError):
        driver.write(name, value)
    got = driver.read("refusal") >> REASON_SHIFT
    assert got == reason, f"{name} = {value} is refused for reason {got}, but the model gives {reason.name}"


def _reset_in(phase: int, labelling: bool, link: AxiLink, driver: Driver, job: Plan, words: Words) -> None:
    if labelling:
        driver.fit(job, words)
    else:
        driver.start(job)
    if labelling or phase == 1:
        link.post(pack_frame(_points(job, words) if labelling else words))
    else:
        link.send(pack_frame(words), 0, job.fit_limit)
    while 0 < driver.read("phase") < phase:  # a short phase can pass between two reads
        pass
    link.wait(phase * 5)
    link.reset()
    _expect(driver, job, Status.NOT_FITTED)


def _predict_before_fit(link: AxiLink, driver: Driver, job: Plan, words: Words) -> None:
    link.reset()
    words = _points(job, words)
    driver.write("features", words.shape[1])
    assert (driver.predict(job, words) == -1).all(), "there are labels, but the model has no fit"
    _expect(driver, job, Status.NOT_FITTED)


def _wrong_length(extra: int, status: Status, link: AxiLink, driver: Driver, job: Plan, words: Words) -> None:
    driver.start(job)
    link.send((pack_frame(words) * 2)[: words.nbytes + extra * words[0].nbytes - (not extra)], 0, job.fit_limit)
    _expect(driver, job, status)


def _illegal_values(link: AxiLink, driver: Driver, job: Plan, words: Words) -> None:
    driver.fit(job, words)
    for name, value in (("frame_packets", 0), ("features", 2**31), ("start", 2)):
        _expect_refusal(driver, name, value, Refusal.OUT_OF_RANGE)
    _expect_refusal(driver, "identity", 1, Refusal.NO_REGISTER)
    assert link.read(_GAP) == 0, "a gap between the registers is not 0, as in the model"
    driver.write("start", 1)
    link.send(pack_frame(words), 0, job.fit_limit)
    _expect(driver, job, Status.BAD_SETTING)


def _writes_while_busy(link: AxiLink, driver: Driver, job: Plan, words: Words) -> None:
    driver.start(job)
    _expect_refusal(driver, "features", 1, Refusal.BUSY)
    link.send(pack_frame(words), 0, job.fit_limit)
    _expect_refusal(driver, "start", 1, Refusal.BUSY)
    driver.wait_until_idle(job.fit_limit)


def _long_stall(link: AxiLink, driver: Driver, job: Plan, words: Words) -> None:
    """More points than any queue holds wait behind a sink that takes nothing."""
    driver.fit(job, words)
    words = _points(job, words)
    labels = driver.predict(job, words).tolist()
    link.post(pack_frame(words) * 16)
    link.wait(_LONG_STALL)
    late = unpack_labels(link.collect(16 * len(words) * job.label_limit)).tolist()
    assert late == labels * 16, "the labels after a stall are not the model's"
    driver.wait_until_idle(job.label_limit)


def _records_of_a_failed_fit(link: AxiLink, driver: Driver, job: Plan, words: Words) -> None:
    driver.fit(job, words[:-1], records=True)
    got, wanted = driver.read_records(job), (Status.FRAME_SHORT, Records.none(words.shape[1]))
    assert got == wanted, f"the records are {got}, but the model gives {wanted}"


def _records_left_waiting(link: AxiLink, driver: Driver, job: Plan, words: Words) -> None:
    """A fit that wants no records passes an unread packet. One that wants some waits for it, and spoils none."""
    driver.fit(job, words, records=True)
    wanted = driver.read_records(job)
    driver.fit(job, words, records=True)
    driver.fit(job, words)
    driver.start(job, records=True)
    link.send(pack_frame(words[:-1]), 0, job.fit_limit)
    link.wait(_LONG_STALL)
    assert driver.read_records(job) == wanted, "the records after a stall are not the model's"
    assert driver.read_records(job)[0] == Status.FRAME_SHORT, "the second packet is not the model's"
    driver.wait_until_idle(job.fit_limit)


def _reset_with_records_waiting(link: AxiLink, driver: Driver, job: Plan, words: Words) -> None:
    driver.fit(job, words, records=True)
    assert driver.read("records_pending"), "no records are pending, but the model has some"
    link.reset()
    assert not driver.read("records_pending"), "records outlast a reset, which the model's do not"


def protocol_errors(capacity: Capacity) -> dict[str, ProtocolError]:
    """By name, for a core of this capacity."""
    phases = kind_of(capacity).phases
    of_records = {
        "records of a failed fit": _records_of_a_failed_fit,
        "records left waiting": _records_left_waiting,
        "reset with records waiting": _reset_with_records_waiting,
    }
    resets = {f"reset in phase {n}": partial(_reset_in, n, phase == PREDICT) for n, phase in enumerate(phases, 1)}
    return {
        "predict before fit": _predict_before_fit,
        **resets,
        "early TLAST": partial(_wrong_length, -1, Status.FRAME_SHORT),
        "late TLAST": partial(_wrong_length, 2, Status.FRAME_LONG),
        "torn frame": partial(_wrong_length, 0, Status.FRAME_TORN),
        "illegal values": _illegal_values,
        "writes while busy": _writes_while_busy,
        "long stall": _long_stall,
        **(of_records if capacity.records else {}),
    }
