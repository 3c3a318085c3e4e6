"""What the commands print of a regressor's outputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..reference import Fit
from .console import note
from .reading.dataset import Dataset


def value_lines(fit: Fit, data: Dataset, labels: NDArray[np.int64]) -> str:
    """A line for each row of the file, from an output word for each point. A row that is no point gets nan."""
    values = np.full(len(data.complete), np.nan)
    values[data.complete] = fit.decode(labels)
    return "".join(f"{value!r}\n" for value in values.tolist())


def errors_of(got: NDArray[np.float64], wanted: NDArray[np.float64]) -> dict[str, Any]:
    """In the target's units, and as a share of its variance, if it has any."""
    square, variance = float(np.mean((got - wanted) ** 2)), float(wanted.var())
    unexplained = square / variance if np.ptp(wanted) and variance else None
    return {"rms": square**0.5, "max": float(abs(got - wanted).max()), "unexplained": unexplained}


def spelt_errors(errors: dict[str, float | None]) -> str:
    """
    >>> spelt_errors(errors_of(np.array([1.0, 4.5]), np.array([1.0, 5.0])))
    'RMS error 0.354, at most 0.5; 3.1% of the variance is unexplained'
    """
    share = errors["unexplained"]
    unexplained = "" if share is None else f"; {float(f'{100 * share:.2g}'):g}% of the variance is unexplained"
    return f"RMS error {errors['rms']:.3g}, at most {errors['max']:.3g}{unexplained}"


def note_errors(fit: Fit, data: Dataset, labels: NDArray[np.int64]) -> None:
    """If the data has targets."""
    if data.targets is not None:
        note(f"against {data.target_name}: {spelt_errors(errors_of(fit.decode(labels), data.targets))}")
