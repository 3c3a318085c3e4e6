"""Runs the cocotb benches on the core of a model, a fit or a tracker, with the user's own data."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..reference.categories import numbered
from ..reference.errors import one_of
from ..reference.fit import Fit
from ..reference.inputs import checked_rows
from ..reference.learner import Learner
from ..reference.sca.estimator import SCA
from ..reference.stream.tracker import Tracker
from .algorithms import algorithm_of
from .benches import islands, kmeans, labellers, streams
from .benches.bench import BenchMaker, Outcome
from .benches.core import core_bench, protocol_bench

_ON_REQUEST = ("protocol", "control", "resets")


def benches_for(model: Learner | Fit | Tracker, y: ArrayLike | None = None) -> dict[str, BenchMaker]:
    """Every bench of the core, by name. A serial core has none for blocks, and a regressor's need `y`."""
    if isinstance(model, Fit):
        return labellers.benches_for(model)
    if isinstance(model, Tracker):
        return streams.BENCHES
    serial = model.capacity is not None and model.capacity.serial
    blocks = {} if serial else algorithm_of(model).block_benches
    jobs = {"core": partial(core_bench, y=y), "protocol": partial(protocol_bench, y=y)}
    return {**blocks, **kmeans.benches_for(model), **islands.benches_for(model), **jobs}


def usual_benches(model: Learner | Fit | Tracker) -> list[str]:
    """All but those of a host's mistakes and interruptions, which do not depend on the data, and take long."""
    return [name for name in benches_for(model) if name not in _ON_REQUEST]


def verify(
    model: Learner | Fit | Tracker,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    simulator: str = "icarus",
    benches: Iterable[str] | None = None,
    seed: int = 0,
    waves: bool = False,
) -> Iterator[Outcome]:
    """Check the emitted Verilog against the model, bench by bench. `seed` decides the stalls.

    A model's core fits X and any `y`, and labels X. A fit's core is a labeller alone, which only labels it.
    A tracker's core takes X and parts of it as frames.
    """
    known = benches_for(model, y)
    makers = [known[one_of("bench", name, known)] for name in benches or usual_benches(model)]
    if isinstance(model, Fit):
        X, model = model.checked_rows(X), model.by_number()  # refuses other columns now, and not in the first bench
    elif not isinstance(model, Learner):
        model = model.pinned([X])
    elif isinstance(model, SCA) and model.categorical is not None:
        named = model.refitted_for_core(X)
        X, model = numbered(X, named.planned_categories()), named.by_number()
    data = checked_rows(X).astype(np.float64)
    if isinstance(model, Learner):
        model = model.refitted_for_core(data, y=y)
    return (make(model, data).run(simulator, seed, waves) for make in makers)
