"""Kernels of a small package of the test's own, compiled in fresh processes."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from inkcell.reference.kernels import kernel
from inkcell.reference.lanes import load, lowest

DECORATOR = "from inkcell.reference.kernels import compiled\n"
MODULES = {
    "__init__": "",
    "constants": "STEP = 1\n",
    "callee": DECORATOR + "from .constants import STEP\n@compiled()\ndef step(x):\n    return x + STEP\n",
    "caller": DECORATOR + "from .callee import step\n@compiled()\ndef twice(x):\n    return step(step(x))\n",
}


@pytest.fixture
def package(tmp_path):
    (tmp_path / "package").mkdir()
    for name, text in MODULES.items():
        (tmp_path / "package" / f"{name}.py").write_text(text)
    return tmp_path / "package"


def result_and_cache_hits(package, cache):
    program = "from package.caller import twice; print(twice(0), len(twice.stats.cache_hits))"
    environment = os.environ | {"INKCELL_CACHE": str(cache)}
    output = subprocess.check_output([sys.executable, "-B", "-c", program], cwd=package.parent, env=environment)
    return list(map(int, output.split()))


def test_an_edit_two_imports_away_reaches_a_cached_caller(package, tmp_path):
    assert result_and_cache_hits(package, tmp_path / "cache") == [2, 0]
    assert result_and_cache_hits(package, tmp_path / "cache") == [2, 1]
    (package / "constants.py").write_text("STEP = 5\n")
    assert result_and_cache_hits(package, tmp_path / "cache") == [10, 0]


def test_kernels_run_where_no_cache_can_be_written(package):
    assert result_and_cache_hits(package, package / "caller.py" / "cache") == [2, 0]


def test_kernels_are_compiled_where_numba_is_turned_off(monkeypatch, tmp_path):
    monkeypatch.setenv("INKCELL_CACHE", str(tmp_path))
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)

    @kernel()
    def least_square(values):
        lanes = load(values, 0, (0, 0))
        return lowest(lanes * lanes)

    assert least_square(np.array([-3.0, 2.0])) == 4
    assert numba.config.DISABLE_JIT
