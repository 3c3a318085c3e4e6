"""`inkcell verify`: the cocotb benches on a user's configuration and data."""

from pathlib import Path

import numpy as np

from ..reference import SCA
from ..rtl.cores import shrunk
from ..rtl.ip.example import BLOBS, example_points
from ..rtl.ip.output import check_folder, write_folder
from ..sim.simulators import simulator_folder
from ..sim.verification import usual_benches, verify
from .console import note, progress
from .request import Request, with_core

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
        if isinstance(model, SCA) and model.stop == "coverage":
            model.n_clusters = model.n_clusters or BLOBS
        points = example_points(model, min(_BLOB_POINTS, getattr(model.capacity, "points", _BLOB_POINTS)))
    names = benches or usual_benches(model)
    if waves:
        check_folder(waves, [f"{name}.fst" for name in names])
    if rows:
        model = shrunk(
            model.refitted_for_core(points), _MOST_CELLS, _MOST_STEPS
        )  # with the whole file's core and scaling
        if isinstance(model, SCA):
            note(f"using a lattice of {model.shape} and up to {model.max_steps} steps; --rows 0 uses the whole job")
    if 0 < rows < len(points):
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
