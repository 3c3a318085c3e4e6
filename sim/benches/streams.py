"""Cases for `stream_bench`. Timing decides a stream's schedule, so the model runs beside the simulator."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reference import Tracker
from ...reference.config import dump_config
from ...rtl.cores import core_verilog
from .bench import TOP, Bench, BenchMaker

_FEWEST_POINTS = 4  # so that either half can give a fit


def stream_bench(story: str, tracker: Tracker, X: NDArray[Any]) -> Bench:
    """One of `stream_bench.Stories`, with frames from X. The tracker must be `pinned`; its settings are built in."""
    points = np.resize(X, (max(len(X), _FEWEST_POINTS), X.shape[1]))
    case = {"story": story, "config": dump_config(tracker), "points": points.tolist()}
    return Bench(story, core_verilog(tracker, TOP), "stream_bench", [case])


BENCHES: dict[str, BenchMaker] = {
    story: partial(stream_bench, story) for story in ("core", "swaps", "control", "resets")
}
