"""The bytes behind a DATA argument. They are read once, since a pipe cannot give them again."""

import codecs
import io
import logging
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath

from ...reference.errors import InputError

STANDARD_INPUT = "-"

_OPENING = 2**16
_COMPRESSED = {".gz": b"\x1f\x8b", ".bz2": b"BZh", ".xz": b"\xfd7zXZ\0", ".zst": b"\x28\xb5\x2f\xfd"}


@dataclass(frozen=True)
class Source:
    content: bytes  # no longer compressed
    suffix: str  # in lower case, and likewise: ".csv" for DATA.CSV.gz

    def file(self) -> io.BytesIO:
        return io.BytesIO(self.content)

    def text(self, encoding: str | None) -> str:
        """The content, with every line ending in a line feed."""
        from bs4.dammit import UnicodeDammit

        try:
            stated = [codecs.lookup(encoding).name] if encoding else []
        except LookupError:
            raise InputError(f"--encoding takes a name such as shift-jis or cp1251, not {encoding!r}") from None
        logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # a cell that is spoilt is named later
        text = UnicodeDammit(self.content, stated, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
        if "\r" in text:
            if "\r\r\n" in text[:_OPENING]:  # Windows makes this of a CRLF that is written in text mode
                text = text.replace("\r\r\n", "\n")
            text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
        return text if text.endswith("\n") else text + "\n"


def read_source(name: str, *, raw: bool) -> Source:
    """`raw` samples can begin with any bytes, so only their file's name can say that they are compressed."""
    if name == STANDARD_INPUT and sys.stdin is None:
        raise InputError("standard input is closed")
    try:
        content = sys.stdin.buffer.read() if name == STANDARD_INPUT else Path(name).read_bytes()
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None
    path = PurePath(name.lower())
    if content.startswith(tuple(_COMPRESSED.values())) and (path.suffix in _COMPRESSED or not raw):
        from xopen import xopen

        with reading_as("whole compressed"), xopen(io.BytesIO(content), "rb", threads=0) as file:
            content = file.read()
    return Source(content, PurePath(path.stem).suffix if path.suffix in _COMPRESSED else path.suffix)


def unzipped(source: Source) -> Source:
    """The only file of a ZIP archive."""
    with reading_as("whole ZIP"), zipfile.ZipFile(source.file()) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"the archive holds {len(names)} files; unpack it, and name one")
        return Source(archive.read(names[0]), PurePath(names[0].lower()).suffix)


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
