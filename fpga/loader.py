"""Loads a bitstream into a board, with openFPGALoader."""

import re
import shutil
import subprocess
from pathlib import Path

from ..reference.errors import InputError, ToolError
from .boards import Target

# It can exit with 0 after a step has failed, as when the FPGA never raises CDONE. Such a step prints this word.
_FAILURE = re.compile(r"\bfail(ed)?\s*$", re.I | re.M)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def loader_command(target: Target) -> list[str]:
    """Asked for before a build, so that a missing program is known at once."""
    if not target.loader:
        raise InputError("this board has no bitstream that openFPGALoader could load from here")
    if not (program := shutil.which("openFPGALoader")):
        raise ToolError("openFPGALoader was not found on PATH")
    return [program, "-b", target.loader]


def load(command: list[str], bitstream: Path) -> None:
    result = subprocess.run(
        [*command, bitstream.absolute()], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    output = _COLOUR.sub("", result.stdout)
    failure = _FAILURE.search(output)
    if result.returncode or failure:
        last_words = " ".join(output[: failure.end() if failure else None].split())[-200:]
        raise ToolError(f"{bitstream} is built, but openFPGALoader could not load it: {last_words}")
