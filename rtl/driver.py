"""Drives a core through any link: the compiled simulator, a cocotb bench, or real hardware."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..reference.capacity import BUNDLE_FEATURES
from ..reference.errors import InputError, whole_number
from ..reference.fit import Fit
from ..reference.labeller_capacity import LabellerCapacity
from ..reference.records import Records, packet_bytes, parse_packet
from ..reference.status import Status
from ..reference.tables import Table
from .cost import Bounds
from .labellers import cost as labeller_cost
from .labellers import registers as labeller_registers
from .labellers.banks import TableState
from .labellers.images import table_of
from .record_registers import record_values
from .registers import REASON_SHIFT, WORD_MASK, Refusal, Register, by_name

_STALLS = 64  # clocks per word that a link may keep the core waiting
_LONGEST_PAUSE = 2**16  # clocks between two looks at a register
_LONGEST_FRAME = 2**32  # clocks that a load waits for a frame's end, unless it is told otherwise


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

    def receive_records(self, most_bytes: int, clock_limit: int) -> bytes:
        """The next packet of `m_axis_records`, up to TLAST. Only `Driver.read_records` needs this."""
        ...


@dataclass(frozen=True)
class Plan:
    """A fit's register values, and the clocks after which the core counts as hung."""

    values: Mapping[str, int | list[int]]
    fit_limit: int
    label_limit: int  # per point, and once more per frame

    @staticmethod
    def within(values: dict[str, Any], bounds: Bounds) -> Plan:
        features = values["features"]
        loading = bounds.setup + bounds.load_wait + values["frame_points"] * (bounds.load + _STALLS * features)
        return Plan(values, loading + bounds.fit, label_limit(bounds, features))


def label_limit(bounds: Bounds, features: int) -> int:
    return bounds.label + bounds.label_wait + bounds.latency + _STALLS * features


class BusDriver:
    """What the drivers of all cores share: registers by name, and frames."""

    def __init__(self, link: Link, registers: list[Register]) -> None:
        self._link, self._registers = link, by_name(registers)

    def read(self, name: str) -> int:
        addresses = self._registers[name].addresses
        return sum(self._link.read(address) << 32 * word for word, address in enumerate(addresses))

    def read_list(self, name: str) -> list[int]:
        return [self._link.read(address) for address in self._registers[name].addresses]

    def write(self, name: str, value: int | list[int]) -> None:
        """Raises `CoreError` if the core refuses it."""
        with self._checked():
            self._put(name, value)

    @property
    def status(self) -> Status:
        return Status(self.read("status"))

    def frame(self, words: NDArray[np.uint16]) -> bytes:
        """The points as this core now takes them: dense, or aligned."""
        return pack_frame(words, alignment_of(self._registers, words.shape[1], bool(self.read("aligned"))))

    def _put(self, name: str, value: int | list[int]) -> None:
        for address, word in self._registers[name].split(value):
            if not self._link.write(address, word):
                raise CoreError(f"the bus refused {name} = {value}")

    @contextmanager
    def _checked(self) -> Iterator[None]:
        """Raise if the core refuses any access of the body. The bus does not tell."""
        self._put("clear_refusal", 1)
        yield
        self._raise_refusal()

    def _raise_refusal(self) -> None:
        if refusal := self.read("refusal"):
            reason, address = divmod(refusal, 1 << REASON_SHIFT)
            name = next((name for name, entry in self._registers.items() if address in entry.addresses), hex(address))
            raise CoreError(f"the core refused {name}: {Refusal(reason).meaning}")

    def _poll(self, name: str, wanted: int, clock_limit: int, on_wait: Callable[[int], None] | None = None) -> None:
        """Wait until a register reads `wanted`, looking less and less often."""
        waited, pause = 0, 16
        while (value := self.read(name)) != wanted:
            if waited > clock_limit:
                raise CoreError(f"the core's {name} is still {value} after {waited} clocks")
            if on_wait:
                on_wait(value)
            self._link.wait(pause)
            waited, pause = waited + pause, min(pause + pause // 8, _LONGEST_PAUSE)

    def _label(self, words: NDArray[np.uint16], limit_per_point: int) -> NDArray[np.int64]:
        reply = self._link.send(self.frame(words), 2 * len(words), limit_per_point * (len(words) + 1))
        if len(reply) != 2 * len(words):
            raise CoreError(f"the core gave {len(reply) // 2} labels for {len(words)} points")
        return unpack_labels(reply)


class Driver(BusDriver):
    """Runs jobs on a core that has a learner. `on_wait` hears its phase, again and again while a fit runs."""

    def __init__(self, link: Link, registers: list[Register], on_wait: Callable[[int], None] | None = None) -> None:
        super().__init__(link, registers)
        self._on_wait = on_wait

    def start(self, job: Plan, records: bool = False, packets: int = 1) -> None:
        """Configure the core to fit the next `packets` as one frame. With `records`, call `read_records` after that."""
        values = {**job.values, "frame_packets": packets, **record_values(self._registers, records)}
        with self._checked():
            for name, value in values.items():
                self._put(name, value)
        self.write("start", 1)

    def wait_until_idle(self, clock_limit: int) -> None:
        self._poll("phase", 0, clock_limit, self._on_wait)

    def fit(
        self, job: Plan, words: NDArray[np.uint16], records: bool = False, packet_points: int | None = None
    ) -> Status:
        """With `packet_points`, the frame goes in packets of so many points, for a link that needs short ones."""
        size = len(words) if packet_points is None else whole_number("packet_points", packet_points, 1, WORD_MASK)
        packets = np.split(words, range(size, len(words), size or 1))
        self.start(job, records, len(packets))
        for packet in packets:
            self._link.send(self.frame(packet), 0, job.fit_limit)
        self.wait_until_idle(job.fit_limit)
        return self.status

    def predict(self, job: Plan, words: NDArray[np.uint16]) -> NDArray[np.int64]:
        labels = self._label(words, job.label_limit)
        self.wait_until_idle(job.label_limit)
        return labels

    def read_records(self, job: Plan) -> tuple[Status, Records]:
        """The status and the records of the earliest fit that was asked for them and has not yet been read."""
        most = packet_bytes(self._registers["clusters"].high, self._registers["features"].high)
        try:
            return parse_packet(self._link.receive_records(most, job.fit_limit))
        except InputError as error:
            raise CoreError(f"the core gave damaged records: {error}") from None

    def cluster_sizes(self) -> list[int]:
        """A core that does not cluster has none."""
        sizes = []
        with self._checked():
            for cluster in range(self.read("clusters") if "clusters" in self._registers else 0):
                self._put("cluster", cluster)
                sizes.append(self.read("cluster_size"))
        return sizes

    def read_table(self) -> Table:
        """The table that the core has learnt. It must be idle, with a usable fit. See `inkcell.rtl.learned_fit`."""
        with self._checked():
            self._put("table_address", 0)
            try:
                table = table_of(iter(lambda: self.read("table_data"), None))
            except InputError as error:
                self._raise_refusal()  # a refused read gives 0, which is the likelier cause
                raise CoreError(f"the core gave a damaged table: {error}") from None
        return table


class LabellerDriver(BusDriver):
    """Loads fits into a labeller alone, and labels by them."""

    def __init__(self, link: Link, capacity: LabellerCapacity) -> None:
        super().__init__(link, labeller_registers.register_table(capacity))
        self._capacity = capacity

    def load(self, fit: Fit, channel: int = 0, clock_limit: int = _LONGEST_FRAME) -> None:
        """Fill the channel's spare bank, and return once it has been swapped in. Points may flow meanwhile.

        A fit that the core cannot hold is an `InputError`, and the core is left alone. The swap waits for the
        channel's frame to end, for at most `clock_limit` clocks.
        """
        words = labeller_registers.fit_image(fit, self._capacity)
        whole_number("channel", channel, 0, self._capacity.channels - 1)
        with self._checked():
            self._put("channel", channel)
            self._put("load", len(words))
            self._poll("table_state", TableState.LOADING, clock_limit)
            self._put("table_address", 0)
            for word in words:
                self._put("table_data", word)
        self.write("swap", 1)
        self._poll("table_state", TableState.LIVE, clock_limit)

    def predict(self, words: NDArray[np.uint16]) -> NDArray[np.int64]:
        """Label one frame, on whichever channel the link sends."""
        return self._label(words, label_limit(labeller_cost.bounds(self._capacity), self._capacity.features))


def alignment_of(registers: Mapping[str, Register], features: int, aligned: bool) -> int:
    """The words to a multiple of which a core needs each point padded. Bundles are never padded."""
    bundled = registers["point_lanes"].reset > 1 and features == BUNDLE_FEATURES
    return registers["bus_words"].reset if aligned and not bundled else 1


def pack_frame(words: NDArray[np.uint16], alignment: int = 1) -> bytes:
    """Each point is padded with zeros to a multiple of `alignment` words."""
    if alignment > 1:
        words = np.pad(words, [(0, 0), (0, -words.shape[1] % alignment)])
    return words.astype("<u2", copy=False).tobytes()


def unpack_labels(frame: bytes) -> NDArray[np.int64]:
    return np.frombuffer(frame, "<i2").astype(np.int64)
