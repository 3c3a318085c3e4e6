"""The host of a stream core in a cocotb simulation: it sends frames, starts and stops streams, and keeps a log."""

import logging
import random
from collections import deque
from collections.abc import Callable
from typing import Any

import cocotb
import numpy as np
from cocotb.simtime import get_sim_time
from cocotb.triggers import RisingEdge, Timer, with_timeout
from numpy.typing import NDArray

from ...reference import Tracker
from ...rtl.common_registers import Event
from ...rtl.cores import kind_of, stream_values
from ...rtl.registers import REASON_SHIFT, Refusal, by_name
from .common import PERIOD_NS, register_bus, reset
from .labeller_frames import Beat
from .ports import Sink, Source
from .stream_log import SentFrame, check_stream

_STALLED_CLOCKS = 64  # that a bench may wait, on average, for each clock of work
_ACCESS_CLOCKS = 2000
_LOOK_CLOCKS = 64  # between two looks at a register
_FIT_ENDS = Event.FITTED | Event.FAILED


def clocks_so_far() -> int:
    return int(get_sim_time("ns")) // PERIOD_NS


class StreamHost:
    """Timing decides a stream's schedule, so each is held to the model once it has ended: by `stop`, or by `reset`."""

    def __init__(self, dut: Any, built_in: Tracker) -> None:
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        capacity = built_in.core_capacity()
        self.built_in = self.tracker = built_in  # the latter has the settings that the core has now
        self.bounds = kind_of(capacity).cost.bounds(built_in.example.settings_, capacity)
        self.registers = by_name(kind_of(capacity).register_table(capacity))
        self.source, self.labels, self.records = Source(dut), Sink(dut, "m_axis"), Sink(dut, "m_axis_records")
        self._dut, self._rng = dut, np.random.default_rng(random.getrandbits(32))
        self._bus = register_bus(dut)
        self._unlabelled: deque[SentFrame] = deque()
        self._packet = b""  # of records, so far
        self._begin_log()
        cocotb.start_soon(self.labels.watch(self._take_label))
        cocotb.start_soon(self.records.watch(self._take_records))

    def _begin_log(self) -> None:
        self._frames: list[SentFrame] = []
        self._packets: list[bytes] = []
        self._finished_fits = 0

    def _take_label(self, beat: list[int]) -> None:
        assert self._unlabelled, "a label came for no point"
        self._unlabelled[0].labels.append(Beat(*beat))  # pyright: ignore[reportArgumentType]
        if self._unlabelled[0].is_labelled:
            self._unlabelled.popleft()

    def _take_records(self, beat: list[int]) -> None:
        data, size, last, *_ = beat
        self._packet += data.to_bytes(size, "little")
        if last:
            self._packets.append(self._packet)
            self._packet = b""

    def stall(self, at_random: bool) -> None:
        for end in (self.source, self.labels, self.records):
            end.stall(at_random)

    async def wait(self, clocks: int) -> None:
        """Waking at each edge would cost Python more than the core costs the simulator."""
        if clocks:
            await Timer(clocks * PERIOD_NS - PERIOD_NS // 2, "ns")
            await RisingEdge(self._dut.aclk)

    async def until(self, what: str, is_so: Callable[[], Any]) -> None:
        """`is_so` may read registers."""
        work = sum(len(frame.answers) for frame in self._unlabelled) * self.bounds.label + self.bounds.latency
        deadline = clocks_so_far() + self.bounds.fit * (1 + len(self._unlabelled)) + _STALLED_CLOCKS * work
        while not (answer if isinstance(answer := is_so(), bool) else await answer):
            assert clocks_so_far() < deadline, f"{what} took longer than the datasheet allows"
            await self.wait(_LOOK_CLOCKS)

    # Registers.

    async def read(self, name: str) -> int:
        return await with_timeout(self._bus.read_dword(self.registers[name].address), _ACCESS_CLOCKS * PERIOD_NS, "ns")

    async def write(self, name: str, value: Any) -> None:
        for address, word in self.registers[name].split(value):
            await with_timeout(self._bus.write_dword(address, word), _ACCESS_CLOCKS * PERIOD_NS, "ns")

    async def check(self, **readings: int) -> None:
        for name, wanted in readings.items():
            assert (got := await self.read(name)) == wanted, f"{name} is {got}, but the model gives {wanted}"

    async def until_reading(self, name: str, is_wanted: Callable[[int], Any]) -> None:
        async def is_so() -> bool:
            return bool(is_wanted(await self.read(name)))

        await self.until(f"a change of {name}", is_so)

    async def check_locked(self, name: str) -> None:
        """Another value for this setting is refused, and changes nothing."""
        value, entry = await self.read(name), self.registers[name]
        await self.write(name, entry.low + (value == entry.low))
        await self.check(refusal=Refusal.BUSY << REASON_SHIFT | entry.address, **{name: value})
        await self.write("clear_refusal", 1)

    # Frames.

    def frame(self, points: NDArray[Any], *, torn: bool = False, counted: bool = True) -> SentFrame:
        """The next frame to be sent. One that is not `counted` is a single packet, and the caller's to check."""
        packets = self.tracker.settings.frame_packets if counted else 1
        frame = SentFrame.of(self.tracker, points, packets, torn, self._rng)
        frame.least_fits = self._finished_fits
        self._unlabelled.append(frame)
        self._frames += [frame] * counted
        return frame

    @property
    def answered_frames(self) -> int:
        """Those of this stream of which a label has come."""
        return sum(bool(frame.labels) for frame in self._frames)

    async def send(self, beats: list[Beat]) -> None:
        limit = self.bounds.fit * len(self._unlabelled) + _STALLED_CLOCKS * (1 + len(beats)) * self.bounds.label
        await with_timeout(self.source.send(beats), limit * PERIOD_NS, "ns")

    async def label(self, points: NDArray[Any], **options: bool) -> SentFrame:
        frame = self.frame(points, **options)
        await self.send(frame.beats)
        await self.drain()
        return frame

    async def drain(self) -> None:
        await self.until("labelling", lambda: not self._unlabelled)

    async def teach(self, points: NDArray[Any], torn: bool = False) -> None:
        """Send the frame until the learner takes it."""
        pause = _LOOK_CLOCKS
        while not (await self.label(points, torn=torn)).tid.learnt:
            assert pause < 2 * self.bounds.fit, "the learner never takes a frame"
            await self.wait(pause)
            pause *= 2

    async def finish_fit(self) -> None:
        """Wait for the fit of the one frame that was learnt from since the last call. The next frame must have it."""
        await self.until_reading("events", lambda events: events & _FIT_ENDS)
        self._finished_fits += bool(await self.read("events") & Event.FITTED)
        await self.write("clear_events", int(_FIT_ENDS))

    # Streams.

    async def change_to(self, tracker: Tracker) -> None:
        """Write the settings that differ, to a core that has stopped."""
        old, self.tracker = stream_values(self.tracker), tracker
        for name, value in stream_values(tracker).items():
            if value != old[name]:
                await self.write(name, value)
        await self.check(refusal=0)

    async def start(self) -> None:
        await self.write("clear_events", int(_FIT_ENDS))
        await self.write("run", 1)

    async def stop(self) -> None:
        """End a stream all of whose frames have been sent."""
        await self.drain()
        await self.write("run", 0)
        await self.conclude(len(self._frames))

    async def conclude(self, least_frames: int) -> None:
        """Check a stream that has been told to stop. Any frame after the `least_frames` may have come too late."""
        await self.drain()
        await self.until_reading("phase", lambda phase: phase == 0)
        counted, skipped = await self.read("frames"), await self.read("skipped_sets")
        assert least_frames <= counted <= len(self._frames), f"{counted} of {len(self._frames)} frames were counted"
        await self.until("sending records", lambda: len(self._packets) + skipped >= counted)
        assert not (skipped and self.tracker.settings.lockstep), "records were skipped, in lockstep"
        for frame in self._frames[counted:]:
            frame.check_uncounted()
        await self.check(**check_stream(self.tracker, self._frames[:counted], self._packets))
        self._begin_log()

    async def reset(self) -> None:
        """Check all that has come out so far. The built-in settings then begin a stream."""
        self.source.withdraw()
        await reset(self._dut)
        check_stream(self.tracker, self._frames, self._packets)
        self.tracker, self._packet = self.built_in, b""
        self._unlabelled.clear()
        self._begin_log()
