"""The C driver as a library, on a bus that leads to the compiled simulator."""

import ctypes
from collections import deque
from ctypes import CFUNCTYPE, POINTER, c_int, c_int16, c_size_t, c_uint16, c_uint32, c_void_p

from inkcell.rtl.ip.folder import ip_files
from inkcell.rtl.ip.output import write_folder
from ip import C_FLAGS, succeed

LIMIT = 10**7
WRONG_CORE, TIMEOUT, BAD_ARGUMENT, REFUSED, BUSY = range(-2, -7, -1)


class PostedBus(ctypes.Structure):
    """The C driver's bus, as a host has it: a write lands only once two reads have passed it. Frames pass it too."""

    _fields_ = [
        ("context", c_void_p),
        ("write", CFUNCTYPE(c_int, c_void_p, c_uint32, c_uint32)),
        ("read", CFUNCTYPE(c_uint32, c_void_p, c_uint32)),
        ("send", CFUNCTYPE(c_int, c_void_p, POINTER(c_uint16), c_size_t, POINTER(c_int16), c_size_t)),
    ]

    def __init__(self, link, spoil=lambda address, value: value):
        self.link, self.spoil, self.posted, self.reads = link, spoil, deque(), 0
        super().__init__(None, *(kind(getattr(self, f"on_{name}")) for name, kind in self._fields_[1:]))

    def on_write(self, context, address, value):
        self.posted.append((address, self.spoil(address, value)))
        self.reads = 0
        return 0

    def on_read(self, context, address):
        self.reads += 1
        if self.posted and self.reads > 2:
            self.link.write(*self.posted.popleft())
        return self.link.read(address)

    def on_send(self, context, words, word_count, labels, label_count):
        reply = self.link.send(ctypes.string_at(words, 2 * word_count), 2 * label_count, LIMIT)
        ctypes.memmove(labels, reply, len(reply))
        return 0


def host_files(folder, source):
    """An IP folder, but for the Verilog, which is slow to make."""
    write_folder(folder, ip_files(source, "first", verilog_of=lambda core, name: ""))
    return folder


def c_driver(folder, source, *flags):
    host_files(folder, source)
    succeed(folder, "cc", *C_FLAGS, *flags, "-O2", "-shared", "-fPIC", "first.c", "-o", "first.so")
    return ctypes.CDLL(str(folder / "first.so"))


def pointer(array):
    return array.ctypes.data_as(c_void_p)
