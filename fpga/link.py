"""The driver's link over a serial port."""

import secrets
import time
from collections.abc import Callable
from typing import Any

from ..reference.errors import InputError, ToolError
from ..rtl.driver import CoreError
from .protocol import BAUD, BUDGET_SHIFT, FLAG, MOST_WORDS, Packet, Reply, Request

_BUDGET = 2**16 - 1
_FEWEST_WORDS = 32
_FIRST_WAIT = 0.3  # seconds of silence before the first repeat; each later one waits half as long again
_GREETINGS = 5
_ATTEMPTS = 9


class SerialLink:
    """Opening it resets the core, so whatever an earlier host left unfinished is gone.

    A packet that is lost or damaged, either way, is asked for again. `repeats` counts those.
    """

    def __init__(self, port: str, baud: int = BAUD) -> None:
        try:
            import serial
        except ImportError:
            raise ToolError("the board's link needs pyserial: install inkcell with its fpga extra") from None
        self.on_stream: Callable[[float], None] | None = None
        self.repeats = 0
        self._name, self._sequence, self._heard = port, secrets.randbits(16), b""
        try:
            self._port: Any = serial.Serial(port, baud, timeout=0.05, write_timeout=10, exclusive=True)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot open {port}: {error}") from None
        try:
            self.reset()
        except BaseException:
            self._port.close()
            raise

    def close(self) -> None:
        self._port.close()

    def reset(self) -> None:
        self._ask(Request.RESET, attempts=_GREETINGS)

    def write(self, address: int, value: int) -> bool:
        return not self._ask(Request.WRITE, address, value.to_bytes(4, "little")).flags & Reply.REFUSED

    def read(self, address: int) -> int:
        reply = self._ask(Request.READ, address)
        if reply.flags & Reply.REFUSED:
            raise CoreError(f"the core refused a read of {address:#x}")
        return int.from_bytes(reply.body, "little")

    def wait(self, clocks: int) -> None:
        self._ask(Request.PATIENT, min(clocks >> BUDGET_SHIFT, _BUDGET))

    def send(self, frame: bytes, reply_bytes: int, clock_limit: int) -> bytes:
        labels, sent, offered, idle = bytearray(), 0, 2 * MOST_WORDS, 0
        while sent < len(frame) or reply_bytes:
            words = frame[sent : sent + offered]
            flags = Request.COLLECT if reply_bytes else Request(0)
            if sent + len(words) == len(frame):
                flags |= Request.LAST | (Request.PATIENT if reply_bytes else 0)
            reply = self._ask(flags, _BUDGET, words)
            sent += 2 * reply.argument
            labels += reply.body
            if reply.flags & Reply.ENDED:
                break
            # What the core does not take must cross the line again, so a slow one is offered less.
            offered = 2 * min(max(2 * reply.argument, _FEWEST_WORDS), MOST_WORDS)
            idle = 0 if reply.argument or reply.body else idle + (_BUDGET << BUDGET_SHIFT)
            if idle > clock_limit or len(labels) > reply_bytes:
                raise CoreError(f"the core took {sent} of {len(frame)} bytes and lost its way")
            if self.on_stream:
                self.on_stream(len(labels) / reply_bytes if reply_bytes else sent / len(frame))
        return bytes(labels)

    def _ask(self, flags: int, argument: int = 0, body: bytes = b"", attempts: int = _ATTEMPTS) -> Packet:
        # A board that has just started takes sequence number 0 for a repeat.
        self._sequence = self._sequence % (2**16 - 1) + 1
        request = Packet(self._sequence, flags, argument, body).encode()
        try:
            for attempt in range(attempts):
                self._port.write(request)
                if reply := self._listen(_FIRST_WAIT * 1.5**attempt + 20 * len(request) / self._port.baudrate):
                    return reply
                self.repeats += 1
        except OSError as error:
            raise CoreError(f"lost the board on {self._name}: {error}") from None
        raise CoreError(
            f"no sound answer on {self._name} in {attempts} tries: "
            f"is an inkcell bitstream loaded, and built for {self._port.baudrate} baud?"
        )

    def _listen(self, seconds: float) -> Packet | None:
        """The answer to the latest request. Those to earlier ones are passed over."""
        deadline, allowance = time.monotonic() + seconds, 8 * MOST_WORDS
        while time.monotonic() < deadline:
            heard = self._port.read(max(1, self._port.in_waiting))
            if heard and allowance > 0:  # an answer may come slowly, but noise must not hold the host for ever
                deadline, allowance = time.monotonic() + seconds, allowance - len(heard)
            *lines, self._heard = (self._heard + heard).split(bytes([FLAG]))
            for packet in map(Packet.decode, lines):
                if packet and packet.sequence == self._sequence:
                    return packet
        return None
