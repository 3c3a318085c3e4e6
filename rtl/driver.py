"""Runs jobs on a core through any link: the compiled simulator, a cocotb bench, or real hardware."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..reference.status import Status
from .cost import Bounds
from .registers import REASON_SHIFT, Refusal, Register, by_name

_STALLS = 64  # clocks per word that a link may keep the core waiting


class CoreError(RuntimeError):
    """The core refused an access, or did not finish."""


class Link(Protocol):
    on_stream: Callable[[float], None] | None  # hears the fraction of a frame that is done

    def write(self, address: int, value: int) -> bool:
        """Write a register, and return once the write has landed. False is an error on the bus."""
        ...

    def read(self, address: int) -> int: ...

    def send(self, frame: bytes, reply_bytes: int, clock_limit: int) -> bytes:
        """Send a frame, and return the frame that answers it, if `reply_bytes` expects one."""
        ...

    def wait(self, clocks: int) -> None: ...


@dataclass(frozen=True)
class Job:
    """A fit's register values, and the clocks after which the core counts as hung."""

    values: Mapping[str, int | list[int]]
    fit_limit: int
    label_limit: int  # per point, and once more per frame

    @staticmethod
    def within(values: dict[str, Any], bounds: Bounds) -> "Job":
        stalls = _STALLS * values["features"]
        loading = bounds.setup + bounds.load_wait + values["frame_points"] * (bounds.load + stalls)
        return Job(values, loading + bounds.fit, bounds.label + bounds.label_wait + bounds.latency + stalls)


class Driver:
    """`on_wait` is called with the core's phase, again and again while a fit runs."""

    def __init__(self, link: Link, table: list[Register], on_wait: Callable[[int], None] | None = None) -> None:
        self._link, self._on_wait = link, on_wait
        self._registers = by_name(table)

    def read(self, name: str) -> int:
        addresses = self._registers[name].addresses
        return sum(self._link.read(address) << 32 * word for word, address in enumerate(addresses))

    def read_list(self, name: str) -> list[int]:
        return [self._link.read(address) for address in self._registers[name].addresses]

    def write(self, name: str, value: int | list[int]) -> None:
        with self._checked():
            self._put(name, value)

    def _put(self, name: str, value: int | list[int]) -> None:
        for address, word in self._registers[name].split(value):
            if not self._link.write(address, word):
                raise CoreError(f"the bus refused {name} = {value}")

    @contextmanager
    def _checked(self) -> Iterator[None]:
        """Raise if the core refuses any access of the body. It answers them all with OKAY."""
        self._put("clear_refusal", 1)
        yield
        if refusal := self.read("refusal"):
            reason, address = divmod(refusal, 1 << REASON_SHIFT)
            name = next((name for name, entry in self._registers.items() if address in entry.addresses), hex(address))
            raise CoreError(f"the core refused {name}: {Refusal(reason).meaning}")

    def cluster_sizes(self) -> list[int]:
        sizes = []
        with self._checked():
            for cluster in range(self.read("clusters")):
                self._put("cluster", cluster)
                sizes.append(self.read("cluster_size"))
        return sizes

    @property
    def status(self) -> Status:
        return Status(self.read("status"))

    def start(self, job: Job) -> None:
        """Configure the core, so that the next frame is fitted."""
        with self._checked():
            for name, value in job.values.items():
                self._put(name, value)
        self.write("start", 1)

    def wait_until_idle(self, clock_limit: int) -> None:
        waited, pause = 0, 16
        while phase := self.read("phase"):
            if waited > clock_limit:
                raise CoreError(f"the core is still in phase {phase} after {waited} clocks")
            if self._on_wait:
                self._on_wait(phase)
            self._link.wait(pause)
            waited, pause = waited + pause, min(pause + pause // 8, 2**16)

    def frame(self, words: NDArray[np.uint16]) -> bytes:
        """The points as this core now takes them: dense, or aligned."""
        return pack_frame(words, self._registers["bus_words"].reset if self.read("aligned") else 1)

    def fit(self, job: Job, words: NDArray[np.uint16]) -> Status:
        self.start(job)
        self._link.send(self.frame(words), 0, job.fit_limit)
        self.wait_until_idle(job.fit_limit)
        return self.status

    def predict(self, job: Job, words: NDArray[np.uint16]) -> NDArray[np.int64]:
        reply = self._link.send(self.frame(words), 2 * len(words), job.label_limit * (len(words) + 1))
        if len(reply) != 2 * len(words):
            raise CoreError(f"the core gave {len(reply) // 2} labels for {len(words)} points")
        self.wait_until_idle(job.label_limit)
        return unpack_labels(reply)


def pack_frame(words: NDArray[np.uint16], alignment: int = 1) -> bytes:
    """Each point is padded with zeros to a multiple of `alignment` words."""
    if alignment > 1:
        words = np.pad(words, [(0, 0), (0, -words.shape[1] % alignment)])
    return words.astype("<u2", copy=False).tobytes()


def unpack_labels(frame: bytes) -> NDArray[np.int64]:
    return np.frombuffer(frame, "<i2").astype(np.int64)
