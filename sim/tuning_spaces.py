"""The parameters that `tune` searches, and how it draws each."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..reference import ALM, SCA, HiDUALM
from ..reference.hidualm.capacity import MAX_NEIGHBORS
from ..reference.hidualm.ids import INK_SHAPES
from ..reference.sca.lattice import DEFAULT_CELLS

if TYPE_CHECKING:  # it comes with the tune extra, and other commands import this module
    from optuna import Trial

_CELL_REACH = 8  # times smaller or larger than the size that a search starts from
_MOST_MIN_POINTS = 200
_MOST_PLANES = 256

type Draw = Callable[[Trial, str], Any]  # a value, from what Optuna suggests under this name
Space = Callable[[NDArray[np.float64], int, Any], dict[str, Draw]]  # from the points, any classes' number and a model


def _brief(value: float) -> float:
    """Three digits, which a person can copy from the file."""
    return float(f"{value:.3g}")


def _among(*choices: Any) -> Draw:
    """A choice that is listed twice is twice as likely."""
    return lambda trial, name: choices[trial.suggest_categorical(name, range(len(choices)))]


def _spread(low: float, high: float, rounded: Callable[[float], Any] = _brief) -> Draw:
    """Even on a logarithmic scale."""
    return lambda trial, name: rounded(trial.suggest_float(name, low, high, log=True))


def _sometimes(draw: Draw, share: float, otherwise: Any) -> Draw:
    """It is drawn even where it is not used, so that every trial has a value to pass on."""

    def drawn(trial: Trial, name: str) -> Any:
        value = draw(trial, name)
        return value if trial.suggest_float(f"{name} is used", 0, 1) < share else otherwise

    return drawn


def hidualm_space(points: NDArray[np.float64], classes: int, model: HiDUALM) -> dict[str, Draw]:
    stored = min(len(points), model.max_points or len(points))
    spans = np.ptp(points / 2, axis=0)
    typical = max(2 * float((points / 2 / np.where(spans > 0, spans, 1)).var(axis=0).sum()), 1e-6)  # squared distance
    return {
        "n_clusters": _among(classes, classes, classes, None),
        "resolution": _among(32, 64, 100, 128),
        "ink_radius": _spread(0.01, 0.3),
        "ink_shape": _among(*INK_SHAPES),
        "divisive_levels": _among(1, 2, 3),
        "n_neighbors": _among(None, None, None, *range(1, MAX_NEIGHBORS + 1)),
        "merge_distance": _sometimes(_spread(typical / 30, typical), 0.6, otherwise=None),
        "merge_levels": _among(1, 2, 3, 4),
        "min_cluster_size": _among(0, 0, *(stored // (classes * parts) for parts in (3, 6, 12))),
        "small_stops_zoom": _among(False, True),
    }


def sca_space(points: NDArray[np.float64], classes: int, model: SCA) -> dict[str, Draw]:
    most = (model.capacity.cells if model.capacity else DEFAULT_CELLS) ** (1 / points.shape[1]) + 1e-9
    return {
        "n_clusters": _among(classes),
        "shape": _spread(min(3, most), most, int),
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
    factor, stretch = _spread(1 / _CELL_REACH, _CELL_REACH), _sometimes(_spread(1 / 2, 2), 0.3, otherwise=1)
    most_points = max(2 * model.min_points, min(len(points) / classes / 4, _MOST_MIN_POINTS))

    def cell_size(trial: Trial, name: str) -> Any:
        common = factor(trial, name)
        if np.ndim(model.cell_size) == 0:
            return _brief(model.cell_size * common)
        sizes = enumerate(model.cell_size)
        return tuple(_brief(size * common * stretch(trial, f"{name} {axis}")) for axis, size in sizes)

    return {"cell_size": cell_size, "min_points": _spread(2, most_points, round)}
