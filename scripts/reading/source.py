"""The bytes behind a DATA argument, whole or in pieces. They are read once, since a pipe cannot give them again."""

import codecs
import io
import logging
import sys
import zipfile
from collections.abc import Iterator
from compression import bz2, gzip, lzma, zstd
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePath
from typing import IO, Any

from ...reference.errors import InputError

STANDARD_INPUT = "-"

PIECE_BYTES = 2**20
LEAST_OPENING = 2**14  # bytes that a pipe must give before any are looked at
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_UNPACKERS = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ\0": lzma, b"\x28\xb5\x2f\xfd": zstd}  # by how a file begins
_NOT_ASCII = bytes(range(128, 256))


@dataclass(frozen=True)
class Source:
    """A reader takes `content`, `file`, `pieces` or `texts`. None of them is compressed any longer."""

    opening: bytes  # the first piece, or everything
    rest: Iterator[bytes] | None  # None if the source is read whole
    suffix: str  # in lower case, and likewise: ".csv" for DATA.CSV.gz
    on_disk: IO[bytes] | None = None  # the same bytes, for a reader that must seek

    @property
    def is_whole(self) -> bool:
        return self.rest is None

    def pieces(self) -> Iterator[bytes]:
        return chain([self.opening], self.rest or ())

    @cached_property
    def content(self) -> bytes:
        return b"".join(self.pieces())

    def file(self) -> IO[bytes]:
        if self.on_disk is None:
            return io.BytesIO(self.content)
        self.on_disk.seek(0)
        return self.on_disk

    def texts(self, encoding: str | None) -> Iterator[str]:
        """Every line ends in a line feed, but a piece may end inside a line."""
        name = self._encoding(encoding)
        decoder = codecs.getincrementaldecoder(name)("replace")
        # Windows makes this of a CRLF that is written in text mode.
        line_end = "\r\r\n" if "\r\r\n" in self.opening[:LEAST_OPENING].decode(name, "replace") else "\r\n"
        held, last = "", "\n"
        for number, piece in enumerate(self.pieces()):
            text = held + decoder.decode(piece).removeprefix("" if number else "\ufeff")
            if "\r" in text:
                held = text[len(text.rstrip("\r")) :]  # its line feed may be in the next piece
                text = text.removesuffix(held).replace(line_end, "\n").replace("\r\n", "\n").replace("\r", "\n")
            last = text[-1:] or last
            yield text
        if (ending := decoder.decode(b"", final=True)) or held or last != "\n":
            yield ending + "\n"

    def _encoding(self, stated: str | None) -> str:
        from bs4.dammit import UnicodeDammit

        try:
            known = [codecs.lookup(stated).name] if stated else []
        except LookupError:
            raise InputError(f"--encoding takes a name such as shift-jis or cp1251, not {stated!r}") from None
        logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # a cell that is spoilt is named later
        letters = self.opening if self.is_whole else self.opening[:LEAST_OPENING].rstrip(_NOT_ASCII)  # none cut in two
        return UnicodeDammit(letters, known, user_encodings=["utf-8", "windows-1252"]).original_encoding or "utf-8"


def open_source(name: str, closing: ExitStack, *, raw: bool, whole: bool) -> Source:
    """`raw` samples can begin with any bytes, so only their file's name can say that they are compressed."""
    if name == STANDARD_INPUT and sys.stdin is None:
        raise InputError("standard input is closed")
    with _reading():
        file: Any = sys.stdin.buffer if name == STANDARD_INPUT else closing.enter_context(Path(name).open("rb"))  # noqa: SIM115
        head = file.read(LEAST_OPENING)
    path, unread = PurePath(name.lower()), _Rewound(head, file)
    suffix = PurePath(path.stem).suffix if path.suffix in _COMPRESSED else path.suffix
    unpacker = next((module for start, module in _UNPACKERS.items() if head.startswith(start)), None)
    if unpacker and (path.suffix in _COMPRESSED or not raw):
        plain = closing.enter_context(unpacker.open(io.BufferedReader(unread)))
        return _source(_unpacked(plain, "whole compressed"), suffix, whole)
    on_disk = file if name != STANDARD_INPUT and file.seekable() else None
    return _source(_as_they_come(unread), suffix, whole, on_disk)


def unzipped(source: Source, closing: ExitStack) -> Source:
    """The only file of a ZIP archive."""
    with reading_as("whole ZIP"):
        archive = closing.enter_context(zipfile.ZipFile(source.file()))
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"the archive holds {len(names)} files; unpack it, and name one")
        member = closing.enter_context(archive.open(names[0]))
    return _source(_unpacked(member, "whole ZIP"), PurePath(names[0].lower()).suffix, source.is_whole)


def _source(pieces: Iterator[bytes], suffix: str, whole: bool, on_disk: IO[bytes] | None = None) -> Source:
    if whole:
        return Source(b"".join(pieces), None, suffix, on_disk)
    return Source(next(pieces, b""), pieces, suffix, on_disk)


class _Rewound(io.RawIOBase):
    """A file, with the bytes put back that were read from it."""

    def __init__(self, head: bytes, file: io.BufferedIOBase) -> None:
        self._head, self._file = io.BytesIO(head), file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._file.readinto1(buffer)


def _as_they_come(file: _Rewound) -> Iterator[bytes]:
    """A pipe gives what it has, so that a slow stream's frames are not kept waiting."""
    with _reading():
        while piece := file.read(PIECE_BYTES):
            yield piece


def _unpacked(file: Any, kind: str) -> Iterator[bytes]:
    """If the file is damaged, all that came before the damage is given first."""
    piece = bytearray()
    with reading_as(kind):
        try:
            while part := file.read1(PIECE_BYTES):
                piece += part
                if len(piece) >= PIECE_BYTES:
                    yield bytes(piece)
                    piece.clear()
        except Exception:
            if piece:
                yield bytes(piece)
            raise
    yield bytes(piece)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None


@contextmanager
def reading_as(kind: str, extra: str | None = None) -> Iterator[None]:
    """Around a library's reader, which may raise anything at a damaged file. `extra` is the one that installs it."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        if extra and isinstance(error, ImportError):
            raise InputError(f"a {kind} file needs {error.name}: install inkcell with its {extra} extra") from None
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"not a {kind} file" + f": {cause}" * bool(cause)) from None
