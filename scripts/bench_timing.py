"""How `inkcell bench` measures a clusterer."""

import importlib.util
import threading
import time
import tracemalloc
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .console import note

_RUNS = 3
_SHORT_RUNS_SECONDS = 0.5  # a quick clusterer is run again until this has passed
_LONG_RUNS_SECONDS = 10  # and a slow one is not, once this has
_RESTING_SECONDS = 0.3  # lets the last clusterer's threads stop spinning


def installed(modules: Mapping[str, str]) -> list[str]:
    """Those clusterers, of these with the modules that they need, that can run. A note names the others."""
    if missing := [name for name, module in modules.items() if not importlib.util.find_spec(module)]:
        note(f"leaving out {', '.join(missing)}: install inkcell with its bench extra")
    return [name for name in modules if name not in missing]


def best_time(cluster: Callable[[], Any]) -> tuple[float, NDArray[np.int64]]:
    """In seconds, with the labels. A first, untimed run warms every cache."""
    time.sleep(_RESTING_SECONDS)
    labels, seconds = cluster(), []
    while sum(seconds) < (_LONG_RUNS_SECONDS if len(seconds) < _RUNS else _SHORT_RUNS_SECONDS):
        start = time.perf_counter()
        cluster()
        seconds.append(time.perf_counter() - start)
    return min(seconds), np.asarray(labels, np.int64)


def peak_memory(work: Callable[[], Any]) -> int:
    """The higher of two measures: Python's tracer misses native heaps, and resident size misses what is reused."""
    resident, done = [0], threading.Event()

    def watch() -> None:
        if importlib.util.find_spec("psutil"):
            memory_info = importlib.import_module("psutil").Process().memory_info
            resident[0] = memory_info().rss
            while not done.wait(0.001):
                resident.append(memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    time.sleep(0.05)
    tracemalloc.start()
    try:
        work()
        return max(tracemalloc.get_traced_memory()[1], max(resident) - resident[0])
    finally:
        tracemalloc.stop()
        done.set()
