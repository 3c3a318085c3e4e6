"""The packets between a host and the UART bridge. The bridge and the host both read these definitions.

A packet is little-endian 16-bit words: the body's length, a sequence number, flags, an argument, the
body, and a CRC-32. On the line it lies between two FLAG bytes, and holds none.
"""

import zlib
from dataclasses import dataclass
from enum import IntFlag
from typing import Any

from bitstring import Bits, pack

from ..reference.capacity import Capacity
from ..reference.frame_records import user_words

BAUD = 1_000_000
FLAG = 0x7E
ESCAPE = 0x7D  # stands before a FLAG or ESCAPE whose FLIP bit is inverted
FLIP = 0x20

HEADER = ("length", "sequence", "flags", "argument")
CRC_WORDS = 2
BUFFER_WORDS = 512
MOST_WORDS = 504  # in a body
BUDGET_SHIFT = 2  # a stream request's argument counts clocks in fours

_HEADER_FORMAT = ", ".join(["uintle:16"] * len(HEADER))


def tag_words(capacity: Capacity) -> int:
    """The words that go before each beat's own, to a stream's core. They hold its TUSER, and let it have no word."""
    return max(1, user_words(capacity.user_bits)) if capacity.tracks else 0


class Request(IntFlag):
    """With none of the first three, the body is words for the core, and the argument is a budget of clocks."""

    RESET = 1  # the core, whatever the sequence number
    WRITE = 2  # the body's two words to the address in the argument
    READ = 4
    LAST = 8  # the body ends a frame
    COLLECT = 16  # take labels
    PATIENT = 32  # use up the budget, unless the last label comes first
    RECORDS = 64  # with COLLECT: take words of the core's records, in place of labels


class Reply(IntFlag):
    """After a stream request, the argument says how many words the core took, and the body holds what it gave."""

    SLVERR = 1  # the bus answered a write or a read with an error
    ENDED = 2  # the body's last word had TLAST


@dataclass(frozen=True)
class Packet:
    sequence: int
    flags: int
    argument: int = 0
    body: bytes = b""

    def encode(self) -> bytes:
        """
        >>> packet = Packet(0x7E7D, Request.READ, 12)
        >>> Packet.decode(packet.encode()[1:-1]) == packet
        True
        """
        header = pack(_HEADER_FORMAT, len(self.body) // 2, self.sequence, int(self.flags), self.argument)
        text = header.to_bytes() + self.body
        text += pack("uintle:32", zlib.crc32(text)).to_bytes()
        for byte in (ESCAPE, FLAG):
            text = text.replace(bytes([byte]), bytes([ESCAPE, byte ^ FLIP]))
        return bytes([FLAG, *text, FLAG])

    @staticmethod
    def decode(line: bytes) -> Packet | None:
        """The packet in the bytes between two flags, unless they are damaged."""
        for byte in (FLAG, ESCAPE):
            line = line.replace(bytes([ESCAPE, byte ^ FLIP]), bytes([byte]))
        if len(line) < 2 * (len(HEADER) + CRC_WORDS):
            return None
        fields: Any = Bits.from_bytes(line).unpack(f"{_HEADER_FORMAT}, bytes, uintle:32")
        length, sequence, flags, argument, body, crc = fields
        return (
            Packet(sequence, flags, argument, body) if (2 * length, crc) == (len(body), zlib.crc32(line[:-4])) else None
        )
