"""`inkcell verify`: the cocotb benches on a user's configuration and data."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..reference import HiDUALM
from ..reference.output import check_folder, write_folder
from ..sim.simulators import simulator_folder
from ..sim.verification import BENCHES, verify
from .console import note, progress
from .request import Request, with_core

_BLOB_POINTS = 96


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
    names = benches or list(BENCHES)
    if waves:
        check_folder(waves, [f"{name}.fst" for name in names])
    if 0 < rows < len(points):
        whole = model.refitted_for_core(points)  # the core and the scaling stay those of the whole file
        model.set_params(capacity=whole.core_capacity(), input_range=(whole.quantiser_.low, whole.quantiser_.high))
        note(f"using {rows} of {len(points):,} rows, as event-driven simulators are slow; see --rows")
        points = points[np.linspace(0, len(points) - 1, rows).astype(int)]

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


def _blobs(model: HiDUALM) -> NDArray[np.float64]:
    """Four blobs across the configured input range."""
    low, high = (np.asarray(end, float) for end in model.input_range or (0, 1))
    features = max(low.size, high.size) if max(low.ndim, high.ndim) else model.core_capacity().features
    random, count = np.random.default_rng(0), min(_BLOB_POINTS, model.core_capacity().points)
    fractions = random.uniform(0.15, 0.85, (4, features))[random.integers(4, size=count)]
    fractions = np.clip(fractions + random.normal(0, 0.04, fractions.shape), 0, 1)
    return low * (1 - fractions) + high * fractions
