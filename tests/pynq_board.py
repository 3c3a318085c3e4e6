"""Stand-ins for PYNQ's MMIO, DMA and allocate, on the compiled simulator. They are as strict as a board, or more."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from c_host import LIMIT, PostedBus, host_files
from inkcell.rtl.driver import CoreError
from inkcell.sim.compiled import CompiledLink


class Buffer(np.ndarray):
    """Only what `allocate` gives has an address that a DMA can use."""


def allocate(shape, dtype):
    return Buffer(shape, dtype)


class Mmio:
    def __init__(self, link):
        self.bus = PostedBus(link)

    def read(self, offset):
        return self.bus.on_read(None, offset)

    def write(self, offset, data):
        assert type(data) is int
        self.bus.on_write(None, offset, data)


class Channel:
    """One of a DMA in direct register mode. What it receives is out of the cache's sight until `wait`."""

    error = False

    def __init__(self, most_bytes, work=lambda channel: None):
        self.most_bytes, self.work, self.buffer, self.packet, self.lengths = most_bytes, work, None, None, []

    def transfer(self, buffer):
        assert self.buffer is None, "the channel is not idle"
        assert type(buffer) is Buffer and buffer.base is None, "the buffer may not be aligned"
        assert 0 < buffer.nbytes <= self.most_bytes, "the length register cannot hold that"
        self.buffer, self.packet = buffer, None
        self.lengths.append(buffer.nbytes)
        self.work(self)

    @property
    def idle(self):
        if self.packet is None:
            self.work(self)
        return self.packet is not None

    def wait(self):
        assert self.idle, "this would never return"
        assert len(self.packet) <= self.buffer.nbytes, "PG021 leaves that undefined"
        self.buffer.reshape(-1).view(np.uint8)[: len(self.packet)] = np.frombuffer(self.packet, np.uint8)
        self.transferred, self.buffer = len(self.packet), None


class Overlay:
    def __init__(self, design, length_bits):
        self.link, most = CompiledLink(design), 2**length_bits - 1
        self.core = SimpleNamespace(mmio=Mmio(self.link))
        self.dma = SimpleNamespace(
            buffer_max_size=most, sendchannel=Channel(most, self.send), recvchannel=Channel(most)
        )
        self.records_dma = SimpleNamespace(recvchannel=Channel(2**26 - 1, self.take_records))

    def send(self, channel):
        """Labels are taken only if the receiving channel was started first."""
        receiver, channel.packet = self.dma.recvchannel, channel.buffer.tobytes()
        room = 0 if receiver.buffer is None else receiver.buffer.nbytes
        receiver.packet = self.link.send(channel.packet, room, LIMIT) or None

    def take_records(self, channel):
        try:
            channel.packet = self.link.receive_records(0, 100)
        except CoreError:
            channel.packet = None


def pynq_driver(folder, design, core=None, length_bits=26):
    """The design's generated module, and an overlay with `core`, or else with the design's capacity."""
    specification = spec_from_file_location("first_pynq", host_files(folder, design) / "soc" / "first_pynq.py")
    module = module_from_spec(specification)
    with patch.dict(sys.modules, pynq=SimpleNamespace(allocate=allocate)):
        specification.loader.exec_module(module)
    return module, Overlay(core or design.core_capacity(), length_bits)
