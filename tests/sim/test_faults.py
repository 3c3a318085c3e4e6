"""Seeds one fault at a time into a copy of the RTL's source, and requires a check to catch it."""

import os
import pkgutil
import re
import subprocess
import sys
from importlib import import_module

import faults
import pytest
from faults import ROOT, copy_package

FAULTS = {
    f"{part.name}: {name}": fault
    for part in pkgutil.iter_modules(faults.__path__)
    for name, fault in import_module(f"faults.{part.name}").FAULTS.items()
}
CHECKS = {fault.check.name: fault.check for fault in FAULTS.values()}


def run_in_a_copy(folder, check, fault=None):
    copy_package(folder, fault)
    paths = os.pathsep.join(map(str, (folder, ROOT / "tests", ROOT / "tests/sim")))
    return subprocess.run(
        [sys.executable, *check.arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": paths},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.faults
@pytest.mark.parametrize("name", CHECKS)
def test_the_check_passes_with_no_fault(tmp_path, name):
    result = run_in_a_copy(tmp_path, CHECKS[name])
    assert result.returncode == 0, result.stdout


@pytest.mark.faults
@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_caught(tmp_path, name):
    result = run_in_a_copy(tmp_path, FAULTS[name].check, FAULTS[name])
    assert result.returncode, "the fault went unnoticed"
    # Any other error means that the fault broke the generator, and never reached the check.
    assert re.search(r"(?m)^[\w.]*(AssertionError|CoreError)\b", result.stdout), result.stdout


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_still_has_its_place_in_the_source(name):
    file, right, wrong, _ = FAULTS[name]
    assert (ROOT / "rtl" / file).read_text().count(right) == 1
    assert wrong != right
