"""Stimulus and expected results for the plain Verilog testbench, as transfers on channels."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amaranth import Value
from amaranth.lib import wiring
from bitstring import Bits, pack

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
    def stream(name: str) -> Channel:
        return Channel((f"{name}_payload",), (f"{name}_valid",), f"{name}_ready")


@dataclass
class Vectors:
    """The bench makes the `sent` transfers in order, and requires the `expected` ones in order."""

    ports: dict[str, Port]
    clock_limit: int
    sent: list[tuple[Channel, int, Bits]] = field(default_factory=list)  # each with the results that it waits for
    expected: list[tuple[Channel, Bits]] = field(default_factory=list)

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
        """For `$readmemh`. Each line has a channel's number, the results to wait for, and data."""
        inputs = self.inputs
        return "".join(
            self._line(pack(f"u{CHANNEL_BITS}", inputs.index(channel) + 1), pack(f"u{COUNT_BITS}", wait), data=data)
            for channel, wait, data in self.sent
        )

    def expected_file(self) -> str:
        outputs = self.outputs
        return "".join(
            self._line(pack(f"u{CHANNEL_BITS}", outputs.index(channel) + 1), data=data)
            for channel, data in self.expected
        )

    def _line(self, *head: Bits, data: Bits) -> str:
        return "_".join(part.hex for part in (*head, Bits.from_zeros(self.data_bits - len(data)) + data)) + "\n"

    def _packed(self, channel: Channel, values: tuple[Any, ...]) -> Bits:
        """The first port is lowest, so it comes last. Each value wraps to its port, so −1 is all ones."""
        fields = [(self.ports[name].bits, int(value)) for name, value in zip(channel.ports, values, strict=True)]
        return Bits.from_joined(pack(f"u{bits}", value % 2**bits) for bits, value in reversed(fields))
