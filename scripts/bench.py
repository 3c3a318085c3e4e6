"""`inkcell bench`: both models beside other clusterers, in one process and on the same data."""

import importlib.util
import json
import threading
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from ..reference import SCA, HiDUALM, InputError
from ..reference.clusterer import Clusterer
from ..reference.config import ALGORITHMS, PRESETS, load_config
from ..reference.errors import one_of
from ..reference.sca.settings import MAX_FEATURES
from ..sim import simulate
from ..sim.agreement import adjusted_rand
from .algorithms import algorithm_of
from .bench_data import SUITES, Workload, blobs, moons, overlapping
from .console import note, print_table, progress

_RUNS = 3
_SHORT_RUNS_SECONDS = 0.5  # a quick clusterer is run again until this has passed
_RESTING_SECONDS = 0.3  # lets the last clusterer's threads stop spinning
_TREE_FEATURES = 4  # beyond this, the peers that search a tree take minutes
_NARROW_FEATURES = 4  # a wider core is timed on points of its own width
_SHORT_FRAME = 2048  # whose time is nearly all the fit's


def _faiss(X: Any, k: int) -> Any:
    import faiss  # pyright: ignore[reportMissingImports]

    points = np.ascontiguousarray(X, np.float32)
    kmeans = faiss.Kmeans(points.shape[1], k)
    kmeans.train(points)
    return kmeans.assign(points)[1]


def _dbscan(X: Any, k: int) -> Any:
    from dbscan import DBSCAN  # pyright: ignore[reportMissingImports]

    # It takes no k. A radius that holds some hundreds of points suits these sets.
    points = np.ascontiguousarray(X, np.float64)
    radius = np.ptp(points[:1000], axis=0).mean() / 16 * (2000 / len(points)) ** (1 / points.shape[1])
    return DBSCAN(points, eps=radius, min_samples=10)[0]


def _genie(X: Any, k: int) -> Any:
    from genieclust import Genie  # pyright: ignore[reportMissingImports]

    return Genie(k).fit_predict(np.asarray(X, np.float64))


# name: (the module that it needs, the most features, fit and label)
_CLUSTERERS: dict[str, tuple[str, float, Callable[[Any, int], Any]]] = {
    "faiss": ("faiss", np.inf, _faiss),
    "HiDUALM": ("inkcell", np.inf, lambda X, k: HiDUALM(k).fit_quietly(X).labels_),
    "SCA": ("inkcell", MAX_FEATURES, lambda X, k: SCA(k).fit_quietly(X).labels_),
    "KMeans": ("sklearn", np.inf, lambda X, k: KMeans(k, random_state=0).fit_predict(X)),
    "dbscan": ("dbscan", _TREE_FEATURES, _dbscan),
    "Genie": ("genieclust", _TREE_FEATURES, _genie),
}


def bench_job(suite: str, rows: int, builds: list[Path]) -> None:
    workloads = SUITES[one_of("--suite", suite, SUITES)](rows)
    if builds:
        print_table(
            "Simulated cycles over routed Fmax", ["core", "data", "cycles", "MHz", "ms", "ARI"], _hardware(builds, rows)
        )
        return
    wanted = list(_CLUSTERERS)[: None if suite == "peers" else 4]
    if missing := [name for name in wanted if not importlib.util.find_spec(_CLUSTERERS[name][0])]:
        note(f"leaving out {', '.join(missing)}: install inkcell with its bench extra")
    table: list[list[object]] = []
    with progress() as step:
        for workload in workloads:
            step(f"timing {workload.name}", None)
            runnable = (n for n in wanted if n not in missing and workload.X.shape[1] <= _CLUSTERERS[n][1])
            results = {name: _measure(_CLUSTERERS[name][2], workload) for name in runnable}
            for place, (name, (seconds, memory, ari)) in enumerate(results.items()):
                ratio = f"{results['faiss'][0] / seconds:.2f}" if "faiss" in results else "-"
                cells = [name, f"{1000 * seconds:,.1f}", f"{memory / 1e6:,.0f}", f"{ari:.3f}", ratio]
                table.append(["" if place else workload.name, *cells])
    print_table(
        "Fit plus labels, with k given", ["data", "clusterer", "ms", "peak MB", "ARI", "speed over faiss's"], table
    )


def _measure(cluster: Callable[[Any, int], Any], workload: Workload) -> tuple[float, int, float]:
    """The best time, the peak memory and the ARI. A first, untimed run warms every cache."""
    time.sleep(_RESTING_SECONDS)
    labels, seconds = cluster(workload.X, workload.k), []
    while len(seconds) < _RUNS or sum(seconds) < _SHORT_RUNS_SECONDS:
        start = time.perf_counter()
        cluster(workload.X, workload.k)
        seconds.append(time.perf_counter() - start)
    memory = _peak_memory(lambda: cluster(workload.X, workload.k))
    return min(seconds), memory, adjusted_rand(workload.classes, np.asarray(labels, np.int64))


def _peak_memory(work: Callable[[], Any]) -> int:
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


def _hardware(builds: list[Path], rows: int) -> list[list[object]]:
    table: list[list[object]] = []
    for folder in builds:
        try:
            built = json.loads((folder / "build.json").read_text("utf-8"))
            kind, mhz = ALGORITHMS[built["algorithm"]], float(built["fmax_mhz"])
            capacity = kind.capacity_type(**built["core"])
        except OSError, ValueError, KeyError, TypeError:
            raise InputError(f"{folder} holds no build.json of a routed build") from None
        model, workloads = _model_for(kind, capacity), [blobs(rows, 2, 4), moons(rows)]
        if capacity.features > _NARROW_FEATURES:
            workloads = [blobs(_SHORT_FRAME, capacity.features, 8), overlapping(blobs(rows, capacity.features, 8))]
        for workload in workloads:
            with progress() as step:
                run = simulate(model.with_parameters(n_clusters=workload.k), workload.X, progress=step)
            ari, milliseconds = adjusted_rand(workload.classes, run.labels), run.cycles / mhz / 1000
            table.append([folder.name, workload.name, f"{run.cycles:,}", mhz, f"{milliseconds:.1f}", f"{ari:.3f}"])
    return table


def _model_for(kind: Any, capacity: Any) -> Clusterer:
    """The preset that has this core; or else the defaults, cut down to it."""
    sizes = algorithm_of(kind()).suited_to(kind(), capacity)
    presets = (load_config(name).model for name in PRESETS)
    return next((model for model in presets if model.capacity == capacity), kind(capacity=capacity, **sizes))
