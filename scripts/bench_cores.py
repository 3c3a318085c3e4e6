"""Times built cores: their simulated cycles, over their routed Fmax."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..reference import SCA, InputError, SparseCapacity
from ..reference.clusterer import Clusterer
from ..reference.config import ALGORITHMS, PRESETS, load_config
from ..rtl.cores import LEARNERS
from ..sim.agreement import score
from ..sim.simulation import simulate_fitted
from .algorithms import algorithm_of
from .bench_data import Workload, blobs, moons, overlapping
from .console import print_table, progress

_NARROW_FEATURES = 4  # a wider core is timed on points of its own width
_SHORT_FRAME = 2048  # whose time is nearly all the fit's


def time_cores(builds: list[Path], rows: int, frame: Callable[[], tuple[SCA, Workload]], only_sparse: bool) -> None:
    """A core for sparse cells takes the job that `frame` gives, and any other sets of so many `rows`."""
    table: list[list[object]] = []
    for folder in builds:
        algorithm, capacity, mhz = _built(folder)
        is_sparse = isinstance(capacity, SparseCapacity)
        if only_sparse and not is_sparse:
            raise InputError(f"{folder} holds a core of {algorithm}, which has no sparse cells")
        for model, workload in [frame()] if is_sparse else _dense_jobs(algorithm, capacity, rows):
            model.set_params(**{name: getattr(capacity, name) for name in model.word_lengths})
            fitted = model.refitted_for_core(workload.X, capacity)
            if not fitted.status_.fitted:
                raise InputError(f"{folder} cannot cluster {workload.name}: {fitted.status_.meaning}")
            with progress() as step:
                run = simulate_fitted(fitted, workload.X, progress=step)
            ari = f"{score(workload.classes, run.labels):.3f}" if workload.classes.max() >= 0 else "-"
            for last, cycles in {"record": run.records_cycles, "label": run.cycles}.items():
                if cycles:
                    table.append(
                        [folder.name, workload.name, last, f"{cycles:,}", mhz, f"{cycles / mhz / 1000:.2f}", ari]
                    )
    header = ["core", "data", "first word to last", "cycles", "MHz", "ms", "ARI"]
    print_table("Simulated cycles over routed Fmax", header, table)


def _built(folder: Path) -> tuple[str, Any, float]:
    """A build's learner, its capacity, and its Fmax in MHz."""
    try:
        built = json.loads((folder / "build.json").read_text("utf-8"))
        kind = {kind.algorithm: kind for kind in LEARNERS}[built["algorithm"]]
        return kind.algorithm, kind.capacity_type(**built["core"]), float(built["fmax_mhz"])
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{folder} holds no build.json of a routed build") from None


def _dense_jobs(algorithm: str, capacity: Any, rows: int) -> Iterator[tuple[Clusterer, Workload]]:
    model, workloads = _model_for(ALGORITHMS[algorithm], capacity), [blobs(rows, 2, 4), moons(rows)]
    if capacity.features > _NARROW_FEATURES:
        workloads = [blobs(_SHORT_FRAME, capacity.features, 8), overlapping(blobs(rows, capacity.features, 8))]
    return ((model.with_parameters(n_clusters=workload.k), workload) for workload in workloads)


def _model_for(kind: Any, capacity: Any) -> Clusterer:
    """The preset that has this core; or else the defaults, cut down to it."""
    sizes = algorithm_of(kind()).suited_to(kind(), capacity)
    presets = (load_config(name).model for name in PRESETS)
    return next((model for model in presets if model.capacity == capacity), kind(capacity=capacity, **sizes))
