"""The benches for a stream core. Each is a story that a `StreamHost` plays. `streams.py` says what a case holds."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import cycle
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from numpy.typing import NDArray

from ...reference import Tracker
from ...reference.config import load_config
from .common import cases, forbid_x, reset, start_clock
from .stream_host import StreamHost, clocks_so_far

_SHORT_FRAME = 3  # points, or bundles
_MOST_CUTS = 6  # places in a frame at which something is tried
_BURST = 8  # short frames with no gap, which are more than the records have room for
_FIT_SHARES = (0.3, 0.6, 0.9)  # of the way through a fit, at which it is reset


class Stories:
    """Frames come from either half of the points in turn, so that no two fits in a row give the same labels."""

    def __init__(self, host: StreamHost, points: NDArray[Any]) -> None:
        self._host, self._points = host, points
        ordered = points[np.argsort(points[:, np.ptp(points, axis=0).argmax()], kind="stable")]
        self._halves: Iterator[NDArray[Any]] = cycle(np.array_split(ordered, 2))
        few = _SHORT_FRAME * host.built_in.settings.thinning
        self._few = ordered[np.linspace(0, len(ordered) - 1, few + 2).astype(int)[1:-1]]

    def _cuts(self) -> list[int]:
        """The beats of a short frame after which to act; the last is between frames."""
        capacity = self._host.tracker.core_capacity()
        beats = _SHORT_FRAME * -(-capacity.features // capacity.bus_words)
        return np.unique(np.linspace(1, beats, _MOST_CUTS).astype(int)).tolist()

    def _plain(self, **settings: Any) -> Tracker:
        """The built-in tracker, but running free and for frames of any length, and with these settings."""
        built_in = self._host.built_in
        plain = {"lockstep": False, "frame_points": None, "frame_packets": 1}
        return Tracker(built_in.model, **asdict(built_in.settings) | plain | settings).pinned([self._points])

    def _whole(self, points: NDArray[Any]) -> NDArray[Any]:
        """These points, repeated or cut to a length that the present settings take."""
        settings = self._host.tracker.settings
        return np.resize(points, (settings.frame_points or max(len(points), settings.fewest_points), points.shape[1]))

    async def _restart(self, **settings: Any) -> None:
        await self._host.stop()
        await self._host.change_to(self._plain(**settings))
        await self._host.start()

    async def _learn(self, points: NDArray[Any], torn: bool = False) -> None:
        await self._host.teach(points, torn)
        await self._host.finish_fit()

    async def core(self) -> None:
        """From power-up, with stalls on all three streams; frames that give no fit; a burst; and lockstep."""
        host = self._host
        host.stall(True)
        await host.teach(self._whole(self._points))
        await host.finish_fit()
        await host.label(self._whole(self._points))

        await self._restart()
        await self._learn(self._points)
        for points, torn in ((self._few[:0], False), (self._few[:1], False), (self._few, True)):
            await self._learn(points, torn)
        host.stall(False)
        host.records.hold()
        await host.send([beat for _ in range(_BURST) for beat in host.frame(self._few).beats])
        await host.drain()
        host.stall(True)

        await self._restart(lockstep=True, frame_packets=2, patience=1)
        half = next(self._halves)
        for points in (self._points, half, self._points):
            await host.send(host.frame(self._whole(points)).beats)
        await host.stop()

    async def swaps(self) -> None:
        """A fit ends after each beat of a frame. That frame keeps its table, and the next one has the new one."""
        host = self._host
        await self._restart(patience=0)
        host.labels.stall(True)
        await self._learn(next(self._halves))
        for cut in self._cuts():
            await host.teach(next(self._halves))
            frame = host.frame(self._few)
            await host.send(frame.beats[:cut])
            await host.finish_fit()
            await host.send(frame.beats[cut:])
        await host.label(self._points)
        await host.stop()

    async def control(self) -> None:
        """After each beat of a frame, settings are refused and `run` falls; or settings are taken and `run` rises."""
        host = self._host
        await self._restart()
        changes = cycle([{"frame_points": len(self._few) + 1}, {"lockstep": True, "patience": 0}, {}])
        for cut in self._cuts():
            await self._learn(next(self._halves))
            await self._stop_in_a_frame(cut)
            await self._start_in_a_frame(cut, self._plain(**next(changes)))
        await self._learn(next(self._halves))
        await host.label(self._few)
        await host.stop()

    async def _stop_in_a_frame(self, cut: int) -> None:
        """The frame in hand is finished by its table, with the settings locked. The one right behind it gets −1."""
        host = self._host
        frame = host.frame(self._few)
        await host.send(frame.beats[:cut])
        await host.wait(host.bounds.latency)
        await host.check_locked("frame_points")
        await host.write("run", 0)
        if frame.labels and not frame.is_labelled:
            await host.check_locked("patience")
        least_frames = host.answered_frames
        behind = host.frame(self._few, counted=False)
        await host.send(frame.beats[cut:] + behind.beats)
        await host.conclude(least_frames)
        behind.check_uncounted()

    async def _start_in_a_frame(self, cut: int, tracker: Tracker) -> None:
        """A frame that has begun is no part of the new stream."""
        host = self._host
        frame = host.frame(self._few, counted=False)
        await host.send(frame.beats[:cut])
        await host.change_to(tracker)
        await host.start()
        await host.send(frame.beats[cut:])
        await host.drain()
        frame.check_uncounted()

    async def resets(self) -> None:
        """After each beat of a frame, and in the midst of a fit. The built-in settings then give a fit again."""
        host = self._host
        host.records.stall(True)
        for cut in self._cuts():
            await self._learn(self._whole(next(self._halves)))
            await host.label(self._whole(self._few))
            await host.send(host.frame(self._whole(self._few)).beats[:cut])
            await host.reset()
        for share in _FIT_SHARES:
            points = self._whole(next(self._halves))
            await host.teach(points)
            began = clocks_so_far()
            await host.finish_fit()
            clocks = clocks_so_far() - began
            await host.teach(points)
            await host.wait(int(share * clocks))
            await host.reset()
        await self._learn(self._whole(self._points))
        await host.label(self._whole(self._points))
        await host.stop()


@cocotb.test()
async def matches_the_model(dut: Any) -> None:
    (case,) = cases()
    config = Path("inkcell.toml")  # in the simulator's scratch folder
    config.write_text(case["config"], "utf-8")
    tracker = load_config(config).tracker
    assert tracker is not None
    start_clock(dut)
    host = StreamHost(dut, tracker.pinned())
    await reset(dut)
    forbid_x(dut)
    await getattr(Stories(host, np.array(case["points"])), case["story"])()
