"""Stimulus and expected results for the plain Verilog testbench, as transfers on channels."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amaranth import Value
from amaranth.lib import wiring

COUNT_BITS = 24
CHANNEL_BITS = 4


class Port(NamedTuple):
    name: str
    bits: int
    is_input: bool


def ports_of(component: wiring.Component) -> dict[str, Port]:
    flat = (("_".join(map(str, path)), member, value) for path, member, value in component.signature.flatten(component))
    return {name: Port(name, len(Value.cast(value)), member.flow == wiring.In) for name, member, value in flat}


@dataclass(frozen=True)
class Channel:
    """Ports that move together, lowest bits first. With no `valids`, they are settings that hold their values."""

    ports: tuple[str, ...]
    valids: tuple[str, ...] = ()
    ready: str = "1'b1"

    @staticmethod
    def stream(name: str) -> "Channel":
        return Channel((f"{name}_payload",), (f"{name}_valid",), f"{name}_ready")


@dataclass
class Vectors:
    """The bench makes the `sent` transfers in order, and requires the `expected` ones in order."""

    ports: dict[str, Port]
    clock_limit: int
    sent: list[tuple[Channel, int, int]] = field(default_factory=list)  # each with the results that it waits for
    expected: list[tuple[Channel, int]] = field(default_factory=list)

    def send(self, channel: Channel, *values: Any, waiting: bool = True) -> None:
        """With `waiting`, only after every result so far has come."""
        self.sent.append((channel, len(self.expected) if waiting else 0, self._packed(channel, values)))

    def expect(self, channel: Channel, *values: Any) -> None:
        self.expected.append((channel, self._packed(channel, values)))

    @property
    def inputs(self) -> list[Channel]:
        return list(dict.fromkeys(channel for channel, *_ in self.sent))

    @property
    def outputs(self) -> list[Channel]:
        return list(dict.fromkeys(channel for channel, _ in self.expected))

    @property
    def data_bits(self) -> int:
        """Whole hexadecimal digits."""
        return -(-max(map(self.bits_of, self.inputs + self.outputs)) // 4) * 4

    def bits_of(self, channel: Channel) -> int:
        return sum(self.ports[name].bits for name in channel.ports)

    def stimulus_file(self) -> str:
        inputs, digits = self.inputs, self.data_bits // 4
        return "".join(
            f"{inputs.index(c) + 1:x}_{wait:0{COUNT_BITS // 4}x}_{data:0{digits}x}\n" for c, wait, data in self.sent
        )

    def expected_file(self) -> str:
        outputs, digits = self.outputs, self.data_bits // 4
        return "".join(f"{outputs.index(channel) + 1:x}_{data:0{digits}x}\n" for channel, data in self.expected)

    def _packed(self, channel: Channel, values: tuple[Any, ...]) -> int:
        packed = 0
        for name, value in reversed(list(zip(channel.ports, values, strict=True))):
            packed = packed << self.ports[name].bits | int(value) % 2 ** self.ports[name].bits
        return packed
