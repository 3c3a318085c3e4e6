"""Runs the cocotb benches on a model's own core and data."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..reference.clusterer import Clusterer
from ..reference.errors import one_of
from .algorithms import algorithm_of
from .benches.bench import BenchMaker, Outcome
from .benches.core import core_bench, protocol_bench


def benches_for(model: Clusterer) -> dict[str, BenchMaker]:
    """Every bench of the model's core, by name. A serial core has none of the pipelined one's blocks."""
    serial = model.capacity is not None and model.capacity.serial
    blocks = {} if serial else algorithm_of(model).block_benches
    return {**blocks, "core": core_bench, "protocol": protocol_bench}


def usual_benches(model: Clusterer) -> list[str]:
    """All but the protocol errors, which do not depend on the data, and take long."""
    return [name for name in benches_for(model) if name != "protocol"]


def verify(
    model: Clusterer,
    X: ArrayLike,
    *,
    simulator: str = "icarus",
    benches: Iterable[str] | None = None,
    seed: int = 0,
    waves: bool = False,
) -> Iterator[Outcome]:
    """Check the emitted Verilog against the model, bench by bench. `seed` decides the stalls."""
    known = benches_for(model)
    builders = [known[one_of("bench", name, known)] for name in benches or usual_benches(model)]
    data = np.asarray(X, np.float64)
    model = model.refitted_for_core(data)
    return (build(model, data).run(simulator, seed, waves) for build in builders)
