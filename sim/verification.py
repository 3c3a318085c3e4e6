"""Runs the cocotb benches on a model's own core and data."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..reference import HiDUALM
from ..reference.errors import one_of
from .benches import blocks, core
from .benches.bench import Outcome

BENCHES = {
    "sampler": blocks.sampler_bench,
    "ids": blocks.ids_bench,
    "primes": blocks.primes_bench,
    "linkage": blocks.linkage_bench,
    "cut": blocks.cut_bench,
    "core": core.core_bench,
}


def verify(
    model: HiDUALM,
    X: ArrayLike,
    *,
    simulator: str = "icarus",
    benches: Iterable[str] = BENCHES,
    seed: int = 0,
    waves: bool = False,
) -> Iterator[Outcome]:
    """Check the emitted Verilog against the model, bench by bench. `seed` decides the stalls."""
    builders = [BENCHES[one_of("bench", name, BENCHES)] for name in benches]
    data = np.asarray(X, np.float64)
    model = model.refitted_for_core(data)
    return (build(model, data).run(simulator, seed, waves) for build in builders)
