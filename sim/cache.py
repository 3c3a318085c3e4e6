"""A folder of things that are slow to make, each named by what it was made from."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def cache_folder() -> Path:
    folder = Path(os.environ.get("INKCELL_CACHE") or user_cache_path("inkcell")).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(kind: str, ingredients: list[str], make: Callable[[Path], Path]) -> Path:
    """The file for these ingredients. If it is missing, `make` builds it in an empty folder.

    It appears whole or not at all, and two processes never build the same one.
    """
    digest = hashlib.sha256("\0".join(ingredients).encode()).hexdigest()[:24]
    path = cache_folder() / f"{digest}.{kind}"
    if not path.exists():
        with FileLock(f"{path}.lock"), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            if not path.exists():
                make(Path(scratch)).replace(path)
    return path
