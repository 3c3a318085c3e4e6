"""The longest path of a routed design, from the delays that nextpnr writes as SDF."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Self

Pin = tuple[str, str]  # a cell, and its port

_WORST = r"\(\d+:\d+:(\d+)\)"  # of the least, the usual and the greatest delay, in picoseconds
_ENTRY = re.compile(
    r'\((CELLTYPE) "(\w+)"\)\s+\(INSTANCE (\S*)\)$'
    rf"|\((INTERCONNECT|IOPATH) (\S+) (\S+) {_WORST}"
    rf"|\((SETUPHOLD) \(\w+ (\S+)\) \(\w+ \S+\) {_WORST}",
    re.M,
)
_CLOCK_PORTS = ("CLK", "RCLK", "WCLK", "CLOCK")


@dataclass
class Delays:
    """All in nanoseconds. A path begins with a launch, follows arcs, and ends with a setup.

    The clock is taken to reach every register at once, as it does on a global network.
    """

    cell_types: dict[str, str] = field(default_factory=dict)
    launches: dict[Pin, float] = field(default_factory=dict)  # from the clock to a register's output
    arcs: dict[Pin, dict[Pin, float]] = field(default_factory=lambda: defaultdict(dict))  # to a pin, from others
    setups: dict[Pin, float] = field(default_factory=dict)

    @classmethod
    def from_sdf(cls, text: str) -> Self:
        delays, cell = cls(), ""
        for entry in _ENTRY.finditer(text.replace("\\", "")):
            match [part for part in entry.groups() if part is not None]:
                case ["CELLTYPE", kind, cell]:
                    delays.cell_types[cell] = kind
                case ["INTERCONNECT", source, sink, time]:
                    delays.arcs[_pin(sink)][_pin(source)] = int(time) / 1000
                case ["IOPATH", source, sink, time] if source in _CLOCK_PORTS:
                    delays.launches[cell, sink] = int(time) / 1000
                case ["IOPATH", source, sink, time]:
                    delays.arcs[cell, sink][cell, source] = int(time) / 1000
                case ["SETUPHOLD", port, time]:
                    delays.setups[cell, port] = int(time) / 1000
        return delays

    def make_combinational(self, cell: str, delay: float) -> None:
        """Let paths run through a cell whose ports were taken for registers, from every input to every output."""
        inputs, outputs = ([pin for pin in ends if pin[0] == cell] for ends in (self.setups, self.launches))
        for pin in inputs:
            del self.setups[pin]
        for pin in outputs:
            del self.launches[pin]
            self.arcs[pin] = dict.fromkeys(inputs, delay)

    def longest_path(self) -> float:
        arrivals = dict(self.launches)
        for pin in TopologicalSorter(self.arcs).static_order():
            for source, delay in self.arcs.get(pin, {}).items():
                if source in arrivals:
                    arrivals[pin] = max(arrivals.get(pin, 0), arrivals[source] + delay)
        return max((arrivals[pin] + setup for pin, setup in self.setups.items() if pin in arrivals), default=0)


def _pin(path: str) -> Pin:
    cell, _, port = path.rpartition("/")
    return cell, port
