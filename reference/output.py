"""Writes results whole or not at all, and never over a file that someone else made."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from .errors import InputError

MANIFEST = ".inkcell-files"  # in each output folder: the names that inkcell wrote there


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuse now, before any long work, what `write_folder` would refuse."""
    for path in (folder / name for name in names):
        existing = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        if not existing.is_dir():
            raise InputError(f"{existing} is not a folder")
        if not os.access(existing, os.W_OK):
            raise InputError(f"{existing} is not writable")
        if os.path.lexists(path) and (path.is_dir() or path.name not in _ours(path.parent)):
            raise InputError(f"{path} exists and was not written by inkcell: move it, or choose another folder")


def write_folder(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Write each file under its relative name. Nothing appears until all are written in full."""
    check_folder(folder, files)
    contents = {folder / name: content for name, content in files.items()}
    manifests = {
        parent / MANIFEST: "\n".join(sorted(_ours(parent) | {path.name for path in contents if path.parent == parent}))
        for parent in {path.parent for path in contents}
    }
    write_files(manifests | contents)


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write all to a scratch folder on the same file system, then move them into place."""
    first = min(contents, key=lambda path: len(path.parts)).absolute()
    try:
        nearest = next(parent for parent in first.parents if parent.exists())
        with tempfile.TemporaryDirectory(dir=nearest, prefix=".inkcell-") as scratch:
            staged = {path: Path(scratch, str(number)) for number, path in enumerate(contents)}
            for path, content in contents.items():
                staged[path].write_bytes(content.encode() if isinstance(content, str) else content)
            for path in contents:
                path.parent.mkdir(parents=True, exist_ok=True)
                staged[path].replace(path)
    except OSError as error:
        raise InputError(f"cannot write in {first.parent}: {error.strerror}") from None


def _ours(folder: Path) -> set[str]:
    manifest = folder / MANIFEST
    return set(manifest.read_text("utf-8").splitlines()) if manifest.is_file() else set()
