"""Writes results whole or not at all, and never over a file that someone else made.

A file's looks cannot tell who made it: a capture of whole numbers looks like labels. So each folder that is written
to has a manifest, with a line for each file: its name, then the digests of what it may hold, between tabs. A name's
last line counts. One with no digest is of a file that is still growing.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import quote

from ...reference.errors import InputError

MANIFEST = ".inkcell-files"


def check_folder(folder: Path, names: Iterable[str], config: Path | None = None) -> None:
    """Refuse now, before any long work, what `write_folder` would refuse."""
    for path in (folder / name for name in names):
        existing = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        if not existing.is_dir():
            raise InputError(f"{existing} is not a folder")
        if not os.access(existing, os.W_OK):
            raise InputError(f"{existing} is not writable")
        if os.path.lexists(path) and (objection := _objection(path, config)):
            raise InputError(f"{path} {objection}: move it, or give -o another name")


def write_folder(folder: Path, files: Mapping[str, str | bytes], config: Path | None = None) -> None:
    """Write each file under its relative name. Nothing appears until all are written in full.

    The `config` that the results came from may be replaced even if it was edited, since they hold its values.
    """
    check_folder(folder, files, config)
    contents = {folder / name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    try:
        # On the same file system, so that each move is atomic.
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryDirectory(dir=nearest, prefix=".inkcell-") as scratch:
            staged = {path: Path(scratch, str(number)) for number, path in enumerate(contents)}
            for path, content in contents.items():
                staged[path].write_bytes(content)
            for path in contents:
                path.parent.mkdir(parents=True, exist_ok=True)
                # The old digest stays, or an interruption before the move would disown the old file.
                digests = [_digest(each) for each in (staged[path], path) if each.exists()]
                if not set(digests) <= set(_recorded(path) or ()):
                    _record(path, digests)
            for path in contents:
                staged[path].replace(path)
    except OSError as error:
        raise InputError(f"cannot write in {folder.absolute()}: {error.strerror}") from None


@contextmanager
def growing_file(path: Path) -> Iterator[IO[bytes]]:
    """A new file for a result that is written as it comes, and that stays however the work ends."""
    check_folder(path.parent, [path.name])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with path.open("xb") as file:
        _record(path, [])
        try:
            yield file
        finally:
            file.flush()
            if path.is_file():  # it may have been moved aside
                _record(path, [_digest(path)])


def _objection(path: Path, config: Path | None) -> str | None:
    """Why something that exists must not be replaced."""
    if path.is_file() and not path.is_symlink() and not path.stat().st_size:
        return None  # as `mktemp` leaves it: there is nothing to lose
    digests = _recorded(path)
    if digests is None or not path.is_file():
        return "exists and was not written by inkcell"
    if digests and _digest(path) not in digests and not (config and config.resolve() == path.resolve()):
        return "was changed after inkcell wrote it"
    return None if os.access(path, os.W_OK) else "is read-only"


def _record(path: Path, digests: list[str]) -> None:
    # Appending lets several commands write in one folder at once.
    with (path.parent / MANIFEST).open("a", encoding="ascii") as manifest:
        manifest.write("\t".join([_key(path), *digests]) + "\n")


def _recorded(path: Path) -> list[str] | None:
    manifest = path.parent / MANIFEST
    lines = manifest.read_text("ascii", "replace").splitlines() if manifest.is_file() else []
    return {name: digests for name, *digests in (line.split("\t") for line in lines)}.get(_key(path))


def _key(path: Path) -> str:
    return quote(os.fsencode(path.name), safe="$")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
