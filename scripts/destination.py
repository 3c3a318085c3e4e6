"""Where a command's single result goes: a file, a device, or standard output."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..reference import InputError
from .console import OutputError, write_out

_OPENING = 2**16  # bytes


class Content(NamedTuple):
    name: str
    opening: bytes  # a pattern
    option: str = "-o"  # that names its file


LABELS = Content("labels", rb"(?:-?\d+\n)*-?\d*\Z")
VALUES = Content("labels", rb"(?:(?:-?\d[\d.]*(?:e[-+]\d+)?|nan)\n)*\Z")
LABELS_OR_VALUES = LABELS._replace(opening=LABELS.opening + b"|" + VALUES.opening)
RECORDS = Content("records", rb"label,count,|\Z", "--records")
FIT = Content("a fit", rb"PK|\Z")


def labels_spelt(lines: Iterable[str]) -> Content:
    """`LABELS`, or a file of these lines."""
    return LABELS._replace(opening=LABELS.opening + b"|(?:%s)*\\Z" % "|".join(map(re.escape, lines)).encode())


class Destination:
    """It is checked before the work begins. A file is replaced only if inkcell wrote it, with the same kind of content.

    `path` is None for standard output.
    """

    def __init__(self, path: Path | None, content: Content, inputs: Iterable[str | None]) -> None:
        self.path = None if path is None or _is_standard_output(path) else path
        if self.path is None:
            if content.name != LABELS.name:
                raise InputError(f"{content.option} must name a file for {content.name}")
            if sys.stdout is None:
                raise OutputError("standard output is closed")
            return
        if self.path.is_dir():
            raise InputError(f"{path} is a folder; {content.option} takes a file")
        refuse_inputs([self.path], inputs)
        self._is_device = self.path.exists() and not self.path.is_file()  # or a pipe; neither may be replaced
        if self._is_device:
            return
        from ..rtl.ip.output import check_folder

        if self.path.is_symlink():
            self.path = Path(os.path.realpath(self.path))
        check_folder(self.path.parent, [self.path.name])
        if self.path.exists():
            with self.path.open("rb") as file:
                if not re.match(content.opening, file.read(_OPENING) + file.readline(_OPENING)):
                    raise InputError(
                        f"{path} holds something other than {content.name}: move it, or choose another file"
                    )

    def write(self, result: str | bytes) -> None:
        if self.path is None:
            write_out(str(result))
        elif self._is_device:
            try:
                self.path.write_bytes(result.encode() if isinstance(result, str) else result)
            except OSError as error:
                raise OutputError(f"cannot write to {self.path}: {error.strerror}") from error
        else:
            from ..rtl.ip.output import write_folder

            write_folder(self.path.parent, {self.path.name: result})


def refuse_inputs(results: Iterable[Path], inputs: Iterable[str | None]) -> None:
    """An earlier result is inkcell's to replace, but not while it is the user's data."""
    existing = [Path(name) for name in inputs if name and Path(name).exists()]
    for path in results:
        if path.is_file() and any(map(path.samefile, existing)):
            raise InputError(f"{path} is an input of this command: give the result another name")


def _is_standard_output(path: Path) -> bool:
    return str(path) in ("-", "/dev/stdout", "/dev/fd/1")
