"""`inkcell verify`: the cocotb benches on a user's configuration or fit, and data."""

from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..reference import Fit, Tracker
from ..reference.errors import ToolError
from ..reference.learner import Learner
from ..rtl.cores import learner_of, shrunk
from ..rtl.ip.example import example_frame, example_points, example_targets, telling_points
from ..rtl.ip.output import check_folder, write_folder
from ..sim.simulators import simulator_folder
from ..sim.verification import usual_benches, verify
from .algorithms import algorithm_of
from .console import assignments, note, progress, say
from .request import Design, Request, data_for, is_fit, load_design, refuse_sizes

_MADE_UP_POINTS = 96
_MOST_CELLS = 400
_MOST_STEPS = 32


def verify_job(
    request: Request,
    sizes: list[str] | None,
    source: str | None,
    simulator: str,
    benches: list[str] | None,
    rows: int,
    waves: Path | None,
    seed: int,
) -> bool:
    """Print a line for each bench, and return whether all passed."""
    if not all(map(find_spec, ("cocotb", "cocotbext", "rattler"))):
        raise ToolError("verify needs cocotb and a simulator: install inkcell with its verify extra")
    design, points, targets = _design_and_points(request, sizes, source)
    names = benches or usual_benches(design)
    if waves:
        check_folder(waves, [f"{name}.fst" for name in names])
    if rows and isinstance(design, Learner):
        design = _quickened(design, points, rows, targets)
    if rows and isinstance(design, Tracker):
        design = _quickened_stream(design, points, rows)
    if 0 < rows < len(points):
        note(f"using {rows} of {len(points):,} rows, as event-driven simulators are slow; see --rows")
        kept = np.linspace(0, len(points) - 1, rows).astype(int)
        points, targets = points[kept], None if targets is None else targets[kept]

    outcomes = verify(design, points, targets, simulator=simulator, benches=names, seed=seed, waves=waves is not None)
    simulator_folder(simulator, on_install=lambda: note(f"{simulator} is not on PATH: installing it in the cache"))
    passed = True
    for name in names:
        with progress() as step:
            step(f"running the {name} bench", None)
            outcome = next(outcomes)
        say(f"{name}: {'passed' if outcome.failure is None else f'FAILED: {outcome.failure}'}")
        passed &= outcome.failure is None
        if waves and outcome.waves:
            write_folder(waves, {f"{name}.fst": outcome.waves})
    return passed


def _design_and_points(
    request: Request, sizes: list[str] | None, source: str | None
) -> tuple[Design, NDArray[np.float64], NDArray[np.float64] | None]:
    """And a regressor's targets."""
    name = str(request.config)
    if source and not is_fit(name):
        refuse_sizes(sizes)
        config = request.configured()
        design, data = config.tracker or config.model, request.data(source, config)
        return design, data.points, data.targets
    design = load_design(name, sizes, request.model)
    if isinstance(design, Tracker):
        return design, example_frame(design), None
    if isinstance(design, Fit):
        data = data_for(design, name, source, request.reading) if source else None
        design = design.by_number()
        return design, data.points if data else telling_points(design, _MADE_UP_POINTS), None
    design = design.by_number()
    design.set_params(**learner_of(design).for_example(design))
    points = example_points(design, min(_MADE_UP_POINTS, getattr(design.capacity, "points", _MADE_UP_POINTS)))
    return design, points, example_targets(design, points)


def _quickened(model: Learner, points: NDArray[np.float64], rows: int, targets: Any = None) -> Learner:
    """A job that an event-driven simulator can run, with the whole file's core and scaling."""
    fitted = model.refitted_for_core(points, y=targets)
    whole, small = fitted.pinned().get_params(), shrunk(fitted, _MOST_CELLS, _MOST_STEPS)
    small.set_params(**algorithm_of(small).for_share(small, rows / len(points)))
    if changes := {name: value for name, value in small.get_params().items() if not np.array_equal(value, whole[name])}:
        note(f"using {assignments(changes)}; --rows 0 uses the whole job")
    return small


def _quickened_stream(tracker: Tracker, points: NDArray[np.float64], rows: int) -> Tracker:
    """Likewise, and with frames of no more than so many `rows`."""
    settings = tracker.settings
    is_long = max(settings.frame_points or 0, settings.frame_packets) > rows
    if is_long:
        note("using frames of one packet and of any length; --rows 0 uses the stream's own")
    short = {"frame_points": None, "frame_packets": 1} if is_long else {}
    return Tracker(_quickened(tracker.pinned([points]).model, points, rows), **asdict(settings) | short)
