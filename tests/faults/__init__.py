"""The faults that sim/test_faults.py seeds. Each module here has a `FAULTS` dict for one part of the RTL."""

import shutil
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]


class Check(NamedTuple):
    name: str
    arguments: tuple[str, ...]  # for Python, which must end with an AssertionError or a CoreError on a faulty RTL


class Fault(NamedTuple):
    file: str  # in rtl/
    right: str  # must occur once
    wrong: str
    check: Check | None = None  # the one that must catch it


def bench(core, name):
    """A cocotb bench, for one of the `MODELS` of sim/test_benches.py."""
    statement = f"import test_benches; assert test_benches.bench_for({core!r}, {name!r}).run().failure is None"
    return Check(f"{core} {name} bench", ("-c", statement))


def jobs(capacity, count=300):
    """Random jobs on one of the capacities of jobs.py."""
    return Check(f"{count} jobs on {capacity}", ("-c", f"import jobs; jobs.random_runs(jobs.{capacity}, 1, {count})"))


def named_test(node):
    """Any test, whatever its markers, such as "rtl/test_blocks.py::test_the_heap"."""
    options = ("-m", "", "-x", "--assert=plain", "--tb=native", "-p", "no:cacheprovider")
    return Check(node, ("-m", "pytest", *options, str(ROOT / "tests" / node)))


def copy_package(folder, fault=None):
    """Make `folder`/inkcell, with `fault` in its RTL if there is one."""
    copy = folder / "inkcell"
    shutil.copytree(ROOT / "rtl", copy / "rtl", ignore=shutil.ignore_patterns("__pycache__"))
    for package in ("reference", "sim", "fpga", "scripts"):
        (copy / package).symlink_to(ROOT / package)
    if fault:
        source = copy / "rtl" / fault.file
        assert source.read_text().count(fault.right) == 1
        source.write_text(source.read_text().replace(fault.right, fault.wrong))
