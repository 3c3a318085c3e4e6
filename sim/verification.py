"""Runs the cocotb benches on a model's own core and data."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..reference.clusterer import Clusterer
from ..reference.errors import one_of
from .benches import core, hidualm, sca
from .benches.bench import Bench, Outcome

BENCHES: dict[str, dict[str, Callable[[Any, Any], Bench]]] = {
    "hidualm": {
        "sampler": hidualm.sampler_bench,
        "ids": hidualm.ids_bench,
        "primes": hidualm.primes_bench,
        "linkage": hidualm.linkage_bench,
        "cut": hidualm.cut_bench,
        "core": core.core_bench,
        "mishaps": core.mishap_bench,
    },
    "sca": {
        "binner": sca.binner_bench,
        "lattice": sca.lattice_bench,
        "chooser": sca.chooser_bench,
        "core": core.core_bench,
        "mishaps": core.mishap_bench,
    },
}


def usual_benches(model: Clusterer) -> list[str]:
    """A serial core has none of the blocks. The mishaps do not depend on the data, and take long."""
    serial = model.capacity is not None and model.capacity.serial
    return ["core"] if serial else [name for name in BENCHES[model.algorithm] if name != "mishaps"]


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
    known = BENCHES[model.algorithm]
    builders = [known[one_of("bench", name, known)] for name in benches or usual_benches(model)]
    data = np.asarray(X, np.float64)
    model = model.refitted_for_core(data)
    return (build(model, data).run(simulator, seed, waves) for build in builders)
