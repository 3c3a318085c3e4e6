"""Seeds one fault at a time into a copy of the RTL's source, and requires a check to catch it."""

import pkgutil
import re
from importlib import import_module

import faults
import pytest
from faults import run_in_a_copy

FAULTS = {
    f"{part.name}: {name}": fault
    for part in pkgutil.iter_modules(faults.__path__)
    for name, fault in import_module(f"faults.{part.name}").FAULTS.items()
}
CHECKS = {fault.check.name: fault.check for fault in FAULTS.values()}


@pytest.mark.faults
@pytest.mark.parametrize("name", CHECKS)
def test_the_check_passes_with_no_fault(tmp_path, name):
    result = run_in_a_copy(tmp_path, CHECKS[name].arguments)
    assert result.returncode == 0, result.stdout


@pytest.mark.faults
@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_caught(tmp_path, name):
    result = run_in_a_copy(tmp_path, FAULTS[name].check.arguments, FAULTS[name])
    assert result.returncode, "the fault went unnoticed"
    # Any other error means that the fault broke the generator, and never reached the check.
    assert re.search(r"(?m)^[\w.]*(AssertionError|CoreError|Failed: DID NOT RAISE)\b", result.stdout), result.stdout


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_still_has_its_place_in_the_source(name):
    assert FAULTS[name].has_its_place()
