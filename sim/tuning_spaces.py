"""The parameters that `tune` searches, and how it draws each."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..reference import ALM, SCA, HiDUALM
from ..reference.hidualm.capacity import MAX_NEIGHBORS
from ..reference.hidualm.ids import INK_SHAPES
from ..reference.sca.lattice import DEFAULT_CELLS

_CELL_REACH = 8  # times smaller or larger than the size that a search starts from
_MOST_MIN_POINTS = 200
_MOST_PLANES = 256

Draw = Callable[[np.random.Generator], Any]
Space = Callable[[NDArray[np.float64], int, Any], dict[str, Draw]]  # from the points, any classes' number and a model


def brief(value: float) -> float:
    """Three digits, which a person can copy from the file."""
    return float(f"{value:.3g}")


def _among(*choices: Any) -> Draw:
    return lambda random: choices[random.integers(len(choices))]


def _spread(low: float, high: float) -> Draw:
    """Even on a logarithmic scale."""
    return lambda random: brief(low * (high / low) ** random.random())


def hidualm_space(points: NDArray[np.float64], classes: int, model: HiDUALM) -> dict[str, Draw]:
    stored = min(len(points), model.max_points or len(points))
    spans = np.ptp(points / 2, axis=0)
    typical = max(2 * float((points / 2 / np.where(spans > 0, spans, 1)).var(axis=0).sum()), 1e-6)  # squared distance
    distance = _spread(typical / 30, typical)
    return {
        "n_clusters": _among(classes, classes, classes, None),
        "resolution": _among(32, 64, 100, 128),
        "ink_radius": _spread(0.01, 0.3),
        "ink_shape": _among(*INK_SHAPES),
        "divisive_levels": _among(1, 2, 3),
        "n_neighbors": _among(None, None, None, *range(1, MAX_NEIGHBORS + 1)),
        "merge_distance": lambda random: distance(random) if random.random() < 0.6 else None,
        "merge_levels": _among(1, 2, 3, 4),
        "min_cluster_size": _among(0, 0, *(stored // (classes * parts) for parts in (3, 6, 12))),
        "small_stops_zoom": _among(False, True),
    }


def sca_space(points: NDArray[np.float64], classes: int, model: SCA) -> dict[str, Draw]:
    most = (model.capacity.cells if model.capacity else DEFAULT_CELLS) ** (1 / points.shape[1]) + 1e-9
    side = _spread(min(3, most), most)
    return {
        "n_clusters": _among(classes),
        "shape": lambda random: min(int(side(random)), int(most)),
        "schedule": _among("synchronous", "stochastic"),
        "stop": _among("persistence", "persistence", "coverage"),
        "max_steps": _among(None, None, 3, 15, 63),
    }


def alm_space(points: NDArray[np.float64], classes: int, model: ALM) -> dict[str, Draw]:
    """Planes multiply with each input, and cost time."""
    inputs = points.shape[1]
    counts = [count for count in (1, 2, 3, 4, 6, 8, 12, 16) if inputs * count ** (inputs - 1) <= _MOST_PLANES]
    return {
        "partitions": _among(*counts[: 1 if inputs == 1 else None]),
        "passes": _among(2, 4, 8, 16, 32),
        "resolution": _among(8, 16, 32, 64),
        "ink_radius": _spread(0.02, 0.25),
    }


def sparse_space(points: NDArray[np.float64], classes: int, model: SCA) -> dict[str, Draw]:
    """Cells of about the model's size. The columns' sizes mostly keep their proportions, as those hold the units."""
    factor, stretch = _spread(1 / _CELL_REACH, _CELL_REACH), _spread(1 / 2, 2)
    points_of = _spread(2, max(2 * model.min_points, min(len(points) / classes / 4, _MOST_MIN_POINTS)))

    def cell_size(random: np.random.Generator) -> Any:
        common, stretched = factor(random), random.random() < 0.3
        if np.ndim(model.cell_size) == 0:
            return brief(model.cell_size * common)
        return tuple(brief(size * common * (stretch(random) if stretched else 1)) for size in model.cell_size)

    return {"cell_size": cell_size, "min_points": lambda random: round(points_of(random))}
