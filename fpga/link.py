"""The driver's link over a serial port."""

import contextlib
import secrets
import time
from collections.abc import Callable
from typing import Any

from ..reference.errors import InputError, ToolError
from ..rtl.driver import CoreError
from .boards import BOARDS
from .protocol import BUDGET_SHIFT, FLAG, MOST_WORDS, Packet, Reply, Request

_BUDGET = 2**16 - 1  # the most that a request's argument can say
_FEWEST_WORDS = 32  # that a request offers
_FIRST_WAIT = 0.3  # seconds of silence before the first repeat; each later one waits half as long again
_MOST_PATIENCE = 5.0  # seconds to which a slow board can stretch those waits
_ATTEMPTS = 9
_GREETINGS = 5  # attempts at each rate, while no board is known to be there
_USUAL_RATES = sorted({target.baud for target in BOARDS.values()}, reverse=True)


class SerialLink:
    """Opening it resets the core, so whatever an earlier host left unfinished is gone.

    With no `baud`, it finds the board at any rate that `build` chooses.
    A packet that is lost or damaged, either way, is asked for again. `repeats` counts those.
    """

    def __init__(self, port: str, baud: int | None = None) -> None:
        try:
            import serial
        except ImportError:
            raise ToolError("the board's link needs pyserial: install inkcell with its fpga extra") from None
        self.on_stream: Callable[[float], None] | None = None
        self.repeats, self._patience = 0, 0.0
        self._name, self._sequence, self._heard = port, secrets.randbits(16), b""
        rates = _USUAL_RATES if baud is None else [baud]
        try:
            self._port: Any = serial.Serial(port, rates[0], timeout=0.05, write_timeout=10, exclusive=True)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot open {port}: {error}") from None
        # An FTDI bridge holds each reply for 16 ms unless told not to. Only some systems and ports can be told.
        with contextlib.suppress(AttributeError, NotImplementedError, ValueError):
            self._port.set_low_latency_mode(True)
        try:
            self._greet(rates)
        except BaseException:
            self._port.close()
            raise

    def close(self) -> None:
        self._port.close()

    def reset(self) -> None:
        self._ask(Request.RESET)

    def write(self, address: int, value: int) -> bool:
        """False is SLVERR, which a core gives only if asked to. A `Driver` learns of refusals from a register."""
        return not self._ask(Request.WRITE, address, value.to_bytes(4, "little")).flags & Reply.SLVERR

    def read(self, address: int) -> int:
        reply = self._ask(Request.READ, address)
        if reply.flags & Reply.SLVERR:
            raise CoreError(f"the core refused a read of {address:#x}")
        return int.from_bytes(reply.body, "little")

    def wait(self, clocks: int) -> None:
        self._ask(Request.PATIENT, min(clocks >> BUDGET_SHIFT, _BUDGET))

    def send(self, frame: bytes, reply_bytes: int, clock_limit: int) -> bytes:
        return self._stream(frame, Request.COLLECT if reply_bytes else Request(0), reply_bytes, clock_limit)

    def receive_records(self, most_bytes: int, clock_limit: int) -> bytes:
        return self._stream(b"", Request.COLLECT | Request.RECORDS, most_bytes, clock_limit)

    def _stream(self, frame: bytes, collecting: Request, reply_bytes: int, clock_limit: int) -> bytes:
        """Send a frame, and meanwhile collect up to `reply_bytes`, which end with TLAST."""
        given, sent, offered, idle = bytearray(), 0, 2 * MOST_WORDS, 0
        while sent < len(frame) or reply_bytes:
            words, flags = frame[sent : sent + offered], collecting
            if sent + len(words) == len(frame):
                flags |= Request.LAST | (Request.PATIENT if reply_bytes else 0)
            reply = self._ask(flags, _BUDGET, words)
            sent += 2 * reply.argument
            given += reply.body
            if reply.flags & Reply.ENDED:
                break
            # What the core does not take must cross the line again, so a slow one is offered less.
            offered = 2 * min(max(2 * reply.argument, _FEWEST_WORDS), MOST_WORDS)
            idle = 0 if reply.argument or reply.body else idle + (_BUDGET << BUDGET_SHIFT)
            if idle > clock_limit or len(given) > reply_bytes:
                raise CoreError(f"the core took {sent} of {len(frame)} bytes and lost its way")
            if self.on_stream and frame:
                self.on_stream(len(given) / reply_bytes if reply_bytes else sent / len(frame))
        return bytes(given)

    def _greet(self, rates: list[int]) -> None:
        """Reset the core, and leave the port at the rate at which the board answers."""
        for attempt in range(_GREETINGS):
            for rate in rates:
                if self._exchange(self._next_request(Request.RESET), attempt, rate):
                    return
        raise self._silence(_GREETINGS, rates)

    def _ask(self, flags: int, argument: int = 0, body: bytes = b"") -> Packet:
        request = self._next_request(flags, argument, body)
        for attempt in range(_ATTEMPTS):
            if reply := self._exchange(request, attempt, self._port.baudrate):
                return reply
            self.repeats += 1
        raise self._silence(_ATTEMPTS, [self._port.baudrate])

    def _next_request(self, flags: int, argument: int = 0, body: bytes = b"") -> bytes:
        # A board that has just started takes sequence number 0 for a repeat.
        self._sequence = self._sequence % (2**16 - 1) + 1
        return Packet(self._sequence, flags, argument, body).encode()

    def _exchange(self, request: bytes, attempt: int, rate: int) -> Packet | None:
        try:
            if rate != self._port.baudrate:
                self._port.baudrate = rate
            self._port.write(request)
            wait = max(_FIRST_WAIT * 1.5**attempt, self._patience)
            return self._listen(wait + 20 * len(request) / rate)  # and twice its time on the line
        except (OSError, ValueError) as error:
            raise CoreError(f"lost the board on {self._name}: {error}") from None

    def _silence(self, attempts: int, rates: list[int]) -> CoreError:
        return CoreError(
            f"no sound answer on {self._name} in {attempts} tries: "
            f"is an inkcell bitstream loaded, and built for {' or '.join(map(str, rates))} baud?"
        )

    def _listen(self, seconds: float) -> Packet | None:
        """The answer to the latest request. Those to earlier ones are passed over.

        They show that a request was repeated too soon. A slow board, such as a virtual one, would spend most of its
        time on such repeats, so it is given longer from then on.
        """
        deadline, allowance = time.monotonic() + seconds, 8 * MOST_WORDS
        while time.monotonic() < deadline:
            heard = self._port.read(max(1, self._port.in_waiting))
            if heard and allowance > 0:  # an answer may come slowly, but noise must not hold the host for ever
                deadline, allowance = time.monotonic() + seconds, allowance - len(heard)
            *lines, self._heard = (self._heard + heard).split(bytes([FLAG]))
            for packet in map(Packet.decode, lines):
                if packet and packet.sequence == self._sequence:
                    return packet
                if packet:
                    self._patience = min(2 * max(self._patience, _FIRST_WAIT), _MOST_PATIENCE)
        return None
