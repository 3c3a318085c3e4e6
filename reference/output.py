"""Writes results whole or not at all, and never over a file that someone else made."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from .errors import InputError

MANIFEST = ".inkcell-files"  # in each output folder: the names that inkcell wrote there, and their digests


def check_folder(folder: Path, names: Iterable[str], config: Path | None = None) -> None:
    """Refuse now, before any long work, what `write_folder` would refuse."""
    for path in (folder / name for name in names):
        existing = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        if not existing.is_dir():
            raise InputError(f"{existing} is not a folder")
        if not os.access(existing, os.W_OK):
            raise InputError(f"{existing} is not writable")
        if not os.path.lexists(path):
            continue
        digests = _ours(path.parent).get(path.name)
        if digests is None or not path.is_file():
            raise InputError(f"{path} exists and was not written by inkcell: move it, or choose another folder")
        if (
            digests
            and _digest(path.read_bytes()) not in digests
            and not (config and config.resolve() == path.resolve())
        ):
            raise InputError(f"{path} was changed after inkcell wrote it: move it, or choose another folder")


def write_folder(folder: Path, files: Mapping[str, str | bytes], config: Path | None = None) -> None:
    """Write each file under its relative name. Nothing appears until all are written in full.

    The `config` that the results came from may be replaced even if it was edited, since they hold its values.
    """
    check_folder(folder, files, config)
    contents = {folder / name: _encoded(content) for name, content in files.items()}
    manifests: dict[Path, str | bytes] = {}
    for parent in {path.parent for path in contents}:
        ours = _ours(parent)
        for path in (path for path in contents if path.parent == parent):
            # The old digest stays, or an interruption after the manifest's move would disown the old file.
            ours[path.name] = [_digest(contents[path]), *([_digest(path.read_bytes())] if path.exists() else [])]
        manifests[parent / MANIFEST] = "".join("\t".join([name, *ours[name]]) + "\n" for name in sorted(ours))
    write_files(manifests | contents)


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write all to a scratch folder on the same file system, then move them into place."""
    first = min(contents, key=lambda path: len(path.parts)).absolute()
    try:
        nearest = next(parent for parent in first.parents if parent.exists())
        with tempfile.TemporaryDirectory(dir=nearest, prefix=".inkcell-") as scratch:
            staged = {path: Path(scratch, str(number)) for number, path in enumerate(contents)}
            for path, content in contents.items():
                staged[path].write_bytes(_encoded(content))
            for path in contents:
                path.parent.mkdir(parents=True, exist_ok=True)
                staged[path].replace(path)
    except OSError as error:
        raise InputError(f"cannot write in {first.parent}: {error.strerror}") from None


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _ours(folder: Path) -> dict[str, list[str]]:
    manifest = folder / MANIFEST
    lines = manifest.read_text("utf-8").splitlines() if manifest.is_file() else []
    return {name: digests for name, *digests in (line.split("\t") for line in lines)}
