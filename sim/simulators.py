"""Finds an event-driven simulator that cocotb can use, and fetches one if there is none."""

import asyncio
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from ..reference.errors import ToolError, one_of
from .cache import cache_folder

# name: (program and conda-forge package, version flag, oldest version that cocotb 2 works with)
SIMULATORS = {"icarus": ("iverilog", "-V", (11, 0)), "verilator": ("verilator", "--version", (5, 36))}


def simulator_folder(simulator: str, on_install: Callable[[], None] = lambda: None) -> Path:
    """The folder of the simulator on PATH if it is new enough, or else of conda-forge's, kept in the cache."""
    program, flag, oldest = SIMULATORS[one_of("simulator", simulator, SIMULATORS)]
    if found := shutil.which(program):
        version = re.search(r"(\d+)\.(\d+)", subprocess.run([found, flag], capture_output=True, text=True).stdout)
        if version and (int(version[1]), int(version[2])) >= oldest:
            return Path(found).parent
    prefix = cache_folder() / simulator
    complete = prefix / ".complete"
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            on_install()
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(f"{program}>={oldest[0]}.{oldest[1]}", prefix))
            except Exception as error:  # rattler's errors have no common base
                raise ToolError(
                    f"{program} is not on PATH, and conda-forge's could not be installed: {error}"
                ) from None
            complete.touch()
    return prefix / "bin"


async def _install(package: str, prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
