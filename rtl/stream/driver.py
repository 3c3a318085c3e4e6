"""Starts and stops a stream core through any link."""

from ..driver import BusDriver
from .registers import COUNTERS, Values


class StreamDriver(BusDriver):
    def start(self, values: Values, clock_limit: int) -> None:
        """End any stream, and begin one with these settings, as `inkcell.rtl.cores.stream_values` gives them."""
        self.stop(clock_limit)
        with self._checked():
            for name, value in values.items():
                if name != "run":
                    self._put(name, value)
        self.write("run", 1)

    def stop(self, clock_limit: int) -> None:
        """Return once the frame and the fit that are under way have ended. Frames then get −1."""
        self.write("run", 0)
        self._poll("phase", 0, clock_limit)

    def counters(self) -> dict[str, int]:
        return {name: self.read(name) for name in COUNTERS}
