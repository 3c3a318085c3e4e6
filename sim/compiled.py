"""A core compiled to native code with CXXRTL, as a link for the driver."""

import ctypes
import os
import platform
import shlex
import shutil
import subprocess
import weakref
from collections.abc import Callable
from pathlib import Path

from ..reference.capacity import Capacity
from ..reference.errors import ToolError
from ..rtl.axi import OKAY
from ..rtl.cores import kind_of
from ..rtl.driver import CoreError
from .cache import cached, cached_design
from .translate import cxxrtl_headers, to_cxx

_FLAGS = [
    "-std=c++17",
    "-O1",
    "-fpeel-loops",
    "-shared",
    "-fPIC",
    "-fno-exceptions",
    "-DNDEBUG",
    "-DCXXRTL_NDEBUG",
    "-w",
]
_HARNESS = Path(__file__).with_name("harness.h")
_SHIM = Path(__file__).with_name("shim.cpp")
_SLICE = 2**16  # clocks between returns to Python, for progress and Ctrl-C


class _Transfer(ctypes.Structure):
    _fields_ = [
        ("frame", ctypes.c_char_p),
        ("frame_bytes", ctypes.c_uint64),
        ("sent", ctypes.c_uint64),
        ("reply", ctypes.c_void_p),
        ("reply_bytes", ctypes.c_uint64),
        ("received", ctypes.c_uint64),
        ("ended", ctypes.c_uint64),
    ]


def build(capacity: Capacity) -> Path:
    """The shared library for a core."""
    return compile_library(cached_design("cpp", capacity, lambda: to_cxx(kind_of(capacity).component(capacity))), _SHIM)


def compile_library(design: str, shim: Path) -> Path:
    """The design's C++ with a shim that drives it, cached by content."""

    def compile_design(folder: Path) -> Path:
        compiler = shlex.split(os.environ.get("CXX") or "c++")
        if not shutil.which(compiler[0]):
            raise ToolError(f"simulating needs a C++ compiler, and {compiler[0]} was not found: install one or set CXX")
        (folder / "design.cpp").write_text(design, "utf-8")
        command = [
            *compiler,
            *_FLAGS,
            "-I.",
            "-I",
            cxxrtl_headers(),
            "-I",
            str(_HARNESS.parent),
            str(shim),
            "-o",
            "core.so",
        ]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode:
            raise ToolError(f"{compiler[0]} could not build the simulator:\n{result.stderr[-2000:]}")
        return folder / "core.so"

    sources = [path.read_text("utf-8") for path in (_HARNESS, shim)]
    return cached("so", [design, *sources, *_FLAGS, platform.machine()], compile_design)


class CompiledLink:
    """One freshly reset core."""

    def __init__(self, capacity: Capacity) -> None:
        self.on_stream: Callable[[float], None] | None = None
        self._library = library = ctypes.CDLL(str(build(capacity)))
        library.core_create.restype = ctypes.c_void_p
        library.core_write.restype = library.core_read.restype = ctypes.c_int64
        library.core_stream.restype = ctypes.c_bool
        self._core = ctypes.c_void_p(library.core_create())
        weakref.finalize(self, library.core_destroy, self._core)

    def write(self, address: int, value: int) -> bool:
        return self._library.core_write(self._core, ctypes.c_uint32(address), ctypes.c_uint32(value)) == OKAY

    def read(self, address: int) -> int:
        value = self._library.core_read(self._core, ctypes.c_uint32(address))
        if value < 0:
            raise CoreError(f"the core did not answer a read of {address:#x}")
        return value

    def wait(self, clocks: int) -> None:
        self._library.core_wait(self._core, ctypes.c_uint64(clocks))

    def send(self, frame: bytes, reply_bytes: int, clock_limit: int) -> bytes:
        reply = ctypes.create_string_buffer(reply_bytes)
        transfer = _Transfer(frame, len(frame), 0, ctypes.addressof(reply), reply_bytes)
        for _ in range(0, clock_limit, _SLICE):
            if self._library.core_stream(self._core, ctypes.byref(transfer), ctypes.c_uint64(_SLICE)):
                return reply.raw[: transfer.received].ljust(transfer.received)
            if self.on_stream:
                self.on_stream(transfer.received / reply_bytes if reply_bytes else transfer.sent / len(frame))
        raise CoreError(f"the core took {transfer.sent} of {len(frame)} bytes and hung")
