# pyright: reportIncompatibleMethodOverride=false
# numba's base classes have no annotations, and what pyright infers of them is wrong.
"""Keeps compiled kernels between runs, and never serves one whose source has changed.

numba compiles a kernel's callees and constants into it, but its own cache watches only the kernel's file.
Here each module's kernels lie in a folder named by the text of that module and of all that it imports.
"""

import contextlib
import hashlib
import inspect
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

from numba.core import caching
from platformdirs import user_cache_path

_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import \(?\s*(\w+)", re.MULTILINE)


def cache_home() -> Path:
    """Where inkcell keeps whatever is slow to make."""
    return Path(os.environ.get("INKCELL_CACHE") or user_cache_path("inkcell")).absolute()


@cache
def _text(module: Path) -> str:
    return module.read_text("utf-8")


def _imported_by(module: Path) -> list[Path]:
    """`from .a import b` names either a.py or a/b.py."""
    files = []
    for dots, name, member in _RELATIVE_IMPORT.findall(_text(module)):
        place = module.parents[len(dots) - 1].joinpath(*name.split("."))
        files += [place.with_suffix(".py"), place / f"{member}.py"]
    return [file for file in files if file.is_file()]


@cache
def source_digest(module: Path) -> str:
    """Of a module and all that it imports from its own package, directly or not."""
    modules = [module]
    for importer in modules:
        modules += [file for file in dict.fromkeys(_imported_by(importer)) if file not in modules]
    return hashlib.sha256("\0".join(map(_text, modules)).encode()).hexdigest()[:24]


class _Locator(caching._CacheLocator):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._py_file = inspect.getfile(function)  # numba reads this name in its warnings
        # Compiled code names its module, so it serves only under that name.
        self._place = f"{function.__module__}-{function.__code__.co_firstlineno}"

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> Self:
        return cls(py_func)

    def get_cache_path(self) -> str:
        return str(cache_home() / "kernels" / self.get_source_stamp())

    def get_source_stamp(self) -> str:
        return source_digest(Path(self._py_file))

    def get_disambiguator(self) -> str:
        return self._place


class _Files(caching.CompileResultCacheImpl):
    _locator_classes: ClassVar = [_Locator]


class KernelCache(caching.FunctionCache):
    """A cache that cannot be read or written costs only the time to compile."""

    _impl_class = _Files

    def _guard_against_spurious_io_errors(self) -> contextlib.suppress:
        return contextlib.suppress(OSError)
