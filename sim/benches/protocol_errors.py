"""What a host can do wrong, with what the core must do about it. Each leaves the core ready for a job."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...reference.status import Status
from ...rtl.driver import CoreError, Driver, Job, pack_frame, unpack_labels

_LONG_STALL = 3000  # clocks


def _expect(driver: Driver, job: Job, status: Status) -> None:
    driver.wait_until_idle(job.fit_limit)
    assert driver.status == status, f"the status is {driver.status.name}, but the model gives {status.name}"


def _refused(driver: Driver, name: str, value: int) -> None:
    try:
        driver.write(name, value)
    except CoreError:
        return
    raise AssertionError(f"the core took {name} = {value}, which the model refuses")


def _reset_in(phase: int, link: Any, driver: Driver, job: Job, words: Any) -> None:
    driver.start(job)
    if phase == 1:
        link.post(pack_frame(words))
    else:
        link.send(pack_frame(words), 0, job.fit_limit)
    if phase == 4:
        link.post(pack_frame(words))
    while 0 < driver.read("phase") < phase:  # a short phase can pass between two reads
        pass
    link.wait(phase * 5)
    link.reset()
    _expect(driver, job, Status.NOT_FITTED)


def _predict_before_fit(link: Any, driver: Driver, job: Job, words: Any) -> None:
    link.reset()
    driver.write("features", words.shape[1])
    assert (driver.predict(job, words) == -1).all(), "there are labels, but the model has no fit"
    _expect(driver, job, Status.NOT_FITTED)


def _wrong_length(extra: int, status: Status, link: Any, driver: Driver, job: Job, words: Any) -> None:
    driver.start(job)
    link.send((pack_frame(words) * 2)[: words.nbytes + extra * words[0].nbytes - (not extra)], 0, job.fit_limit)
    _expect(driver, job, status)


def _illegal_values(link: Any, driver: Driver, job: Job, words: Any) -> None:
    driver.fit(job, words)
    for name, value in (("features", 0), ("wanted_clusters", 2**31), ("identity", 1), ("start", 2)):
        _refused(driver, name, value)
    driver.write("start", 1)
    link.send(pack_frame(words), 0, job.fit_limit)
    _expect(driver, job, Status.BAD_SETTING)


def _writes_while_busy(link: Any, driver: Driver, job: Job, words: Any) -> None:
    driver.start(job)
    _refused(driver, "seed", 1)
    link.send(pack_frame(words), 0, job.fit_limit)
    _refused(driver, "start", 1)
    driver.wait_until_idle(job.fit_limit)


def _long_stall(link: Any, driver: Driver, job: Job, words: Any) -> None:
    """More points than any queue holds wait behind a sink that takes nothing."""
    driver.fit(job, words)
    labels = driver.predict(job, words).tolist()
    link.post(pack_frame(words) * 16)
    link.wait(_LONG_STALL)
    late = unpack_labels(link.collect(16 * len(words) * job.label_limit)).tolist()
    assert late == labels * 16, "the labels after a stall are not the model's"
    driver.wait_until_idle(job.label_limit)


PROTOCOL_ERRORS: dict[str, Callable[[Any, Driver, Job, Any], None]] = {
    "predict before fit": _predict_before_fit,
    **{f"reset in phase {phase}": partial(_reset_in, phase) for phase in (1, 2, 3, 4)},
    "early TLAST": partial(_wrong_length, -1, Status.FRAME_SHORT),
    "late TLAST": partial(_wrong_length, 2, Status.FRAME_LONG),
    "torn frame": partial(_wrong_length, 0, Status.FRAME_TORN),
    "illegal values": _illegal_values,
    "writes while busy": _writes_while_busy,
    "long stall": _long_stall,
}
