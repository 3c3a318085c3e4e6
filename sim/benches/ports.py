"""The two ends of a core's streams, beat by beat. A beat is a list of the fields of `labeller_frames.Beat`."""

from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

from cocotb.triggers import RisingEdge

from .common import stalls

_FIELDS = ("tdata", "tkeep", "tlast", "tuser", "tid")


class _End:
    def __init__(self, dut: Any, prefix: str) -> None:
        self._reset_is_over, self._edge = dut.aresetn, RisingEdge(dut.aclk)
        self._valid, self._ready = dut[f"{prefix}_tvalid"], dut[f"{prefix}_tready"]
        self._fields = [getattr(dut, f"{prefix}_{name}", None) for name in _FIELDS]
        self._pauses: Iterator[bool] = repeat(False)

    def stall(self, at_random: bool) -> None:
        self._pauses = stalls() if at_random else repeat(False)


class Source(_End):
    """Drives `s_axis`."""

    def __init__(self, dut: Any) -> None:
        super().__init__(dut, "s_axis")
        self.withdraw()

    def withdraw(self) -> None:
        self._offer([0, 0, False, 0, 0])
        self._valid.value = 0

    def _offer(self, beat: Any) -> None:
        data, size, last, user, channel = beat
        for port, value in zip(self._fields, (data, 2**size - 1, int(last), user, channel), strict=True):
            if port is not None:
                port.value = value
        self._valid.value = 1

    async def send(self, beats: list[Any]) -> None:
        for beat in beats:
            while next(self._pauses):
                await self._edge
            self._offer(beat)
            await self._edge
            while not self._ready.value:
                await self._edge
            self._valid.value = 0


class Sink(_End):
    """Takes the beats of an output stream. One that is on offer must stay so, unchanged, until it is taken."""

    def __init__(self, dut: Any, prefix: str) -> None:
        super().__init__(dut, prefix)
        self._ready.value = 0

    def hold(self) -> None:
        """Take none until the next `stall`."""
        self._pauses = repeat(True)

    def _beat_on_offer(self) -> list[int]:
        data, keep, last, user, channel = (0 if port is None else int(port.value) for port in self._fields)
        size = keep.bit_length()
        assert keep == 2**size - 1, f"TKEEP is {keep:b}, which the model never gives"
        return [data % 256**size, size, last, user, channel]

    async def watch(self, take: Callable[[list[int]], None]) -> None:
        waiting = None
        while True:
            self._ready.value = accepting = not next(self._pauses)
            await self._edge
            if not self._reset_is_over.value:
                waiting = None
                continue
            beat = self._beat_on_offer() if self._valid.value else None
            assert waiting in (None, beat), f"{self._valid._name} fell, or its beat changed, before that was taken"
            waiting = None if accepting else beat
            if beat is None:
                await RisingEdge(self._valid)  # an idle stream costs Python nothing
            elif accepting:
                take(beat)
