"""The port through which a table's image is written and read, a 32-bit word at a time."""

from typing import Protocol

from amaranth import Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from .block import Job, job

IMAGE_WORD_BITS = 32
IMAGE_ADDRESS_BITS = 24


class TablePort(Job, Protocol):
    """The ports of `table_port`."""

    writing: Signal  # or else reading
    address: Signal  # the word's index in the image
    value: Signal  # what to write
    word: Signal  # with `done`: what was read
    refused: Signal  # with `done`: the table cannot serve this access now, and nothing changed


def table_port() -> wiring.Signature:
    """A job that writes or reads one word. It ends in a bounded time, whatever the streams do."""
    access = job(writing=1, address=IMAGE_ADDRESS_BITS, value=IMAGE_WORD_BITS)
    return wiring.Signature({**access.members, "word": In(IMAGE_WORD_BITS), "refused": In(1)})
