"""`inkcell verify`: the cocotb benches on a user's configuration and data."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..reference import SCA
from ..reference.clusterer import Clusterer
from ..reference.output import check_folder, write_folder
from ..sim.simulators import simulator_folder
from ..sim.verification import BENCHES, verify
from .console import note, progress
from .request import BLOBS, Request, with_core

_BLOB_POINTS = 96
_MOST_CELLS = 400
_MOST_STEPS = 32


def verify_job(
    request: Request,
    source: str | None,
    simulator: str,
    benches: list[str] | None,
    rows: int,
    waves: Path | None,
    seed: int,
) -> bool:
    """Print a line for each bench, and return whether all passed."""
    if source:
        model, data = request.load(source)
        points = data.points
    else:
        model = with_core(request.configured().model)
        points = _blobs(model)
    names = benches or list(BENCHES[model.algorithm])
    if waves:
        check_folder(waves, [f"{name}.fst" for name in names])
    if 0 < rows < len(points):
        whole = model.refitted_for_core(points)  # the core and the scaling stay those of the whole file
        model.set_params(capacity=whole.core_capacity(), input_range=(whole.quantiser_.low, whole.quantiser_.high))
        note(f"using {rows} of {len(points):,} rows, as event-driven simulators are slow; see --rows")
        points = points[np.linspace(0, len(points) - 1, rows).astype(int)]

    if isinstance(model, SCA) and rows:
        _shrink(model, points)

    outcomes = verify(model, points, simulator=simulator, benches=names, seed=seed, waves=waves is not None)
    simulator_folder(simulator, on_install=lambda: note(f"{simulator} is not on PATH: installing it in the cache"))
    passed = True
    for name in names:
        with progress() as step:
            step(f"running the {name} bench", None)
            outcome = next(outcomes)
        print(f"{name}: {'passed' if outcome.failure is None else f'FAILED: {outcome.failure}'}", flush=True)
        passed &= outcome.failure is None
        if waves and outcome.waves:
            write_folder(waves, {f"{name}.fst": outcome.waves})
    return passed


def _shrink(model: SCA, points: NDArray[np.float64]) -> None:
    """Keep the core, but give it a lattice and a number of steps that take minutes, not hours."""
    fitted = model.refitted_for_core(points)
    shape, steps = np.array(fitted.counts_.shape), fitted.settings_.max_steps
    smaller = np.ceil(shape * min(1, _MOST_CELLS / shape.prod()) ** (1 / len(shape))).astype(int).tolist()
    model.set_params(capacity=fitted.core_capacity(), shape=smaller, max_steps=min(steps, _MOST_STEPS))
    note(f"using {' × '.join(map(str, smaller))} cells and up to {model.max_steps} steps; --rows 0 uses the whole job")


def _blobs(model: Clusterer) -> NDArray[np.float64]:
    """Four blobs across the configured input range."""
    low, high = (np.asarray(end, float) for end in model.input_range or (0, 1))
    features = max(low.size, high.size) if max(low.ndim, high.ndim) else model.core_capacity().features
    random, count = np.random.default_rng(0), min(_BLOB_POINTS, getattr(model.capacity, "points", _BLOB_POINTS))
    fractions = random.uniform(0.15, 0.85, (BLOBS, features))[random.integers(BLOBS, size=count)]
    fractions = np.clip(fractions + random.normal(0, 0.04, fractions.shape), 0, 1)
    return low * (1 - fractions) + high * fractions
