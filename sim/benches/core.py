"""Cases for `core_bench`: whole jobs, with what the model predicts of them."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reference.clusterer import Clusterer
from ...reference.learner import Learner
from ...rtl.cores import core_verilog, design_key, kind_of, shrunk
from ..cache import cached_design
from .bench import TOP, Bench
from .protocol_errors import protocol_errors

_SMALL_JOB = 24  # points
_TINY_JOB = 7
_MOST_READ_BACK = 2048  # entries of a table; each word of it takes an event-driven simulator milliseconds


def core_case(
    model: Learner, capacity: Any, X: NDArray[Any], y: Any = None, *, stalling: bool = True, errors: Sequence[str] = ()
) -> dict[str, Any]:
    """Fit X, read the table back unless it is large, label X, then label points between and beyond those of X.

    Any records wait, untaken, until all that is done.

    Before the fit, the host commits the named protocol `errors`.
    """
    model = model.refitted_for_core(X, y=y)
    unseen = np.vstack([X[:8] / 2 + X[::-1][:8] / 2, X.min(axis=0), X.max(axis=0)])
    unseen = np.rint(unseen) if model.settings_.samples else unseen
    arrays = model.table_.arrays() if model.status_.fitted else {}
    is_small = sum(array.size for array in arrays.values()) <= _MOST_READ_BACK
    return {
        "capacity_type": type(capacity).__name__,
        "capacity": asdict(capacity),
        "job": asdict(kind_of(capacity).plan_job(model, capacity)),
        "words": model.fit_words(X, y).tolist(),
        "stalling": stalling,
        "errors": list(errors),
        "readings": {"status": model.status_} | (model.readings_ if model.status_.fitted else {}),
        "sizes": model.cluster_sizes_.tolist() if isinstance(model, Clusterer) else [],
        "table": {name: array.tolist() for name, array in arrays.items() if is_small},
        "records": model.records_.packet(model.status_).hex() if capacity.records else None,
        "frames": [
            {"words": model.input_words(frame).tolist(), "labels": model.output_words(frame).tolist()}
            for frame in (X, unseen)
        ],
    }


def core_bench(model: Learner, X: NDArray[Any], y: Any = None) -> Bench:
    """X with random stalls; then, with no reset between, a small job at full speed."""
    capacity = model.core_capacity()
    small = _rows(X, y, np.arange(len(X))[::-1][:_SMALL_JOB])
    cases = [core_case(model, capacity, X, y), core_case(model, capacity, *small, stalling=False)]
    return Bench("core", _verilog_of(capacity), "core_bench", cases)


def protocol_bench(model: Learner, X: NDArray[Any], y: Any = None) -> Bench:
    """Each mistake of a host, and after each a job that must be right."""
    capacity, few = model.core_capacity(), _rows(X, y, np.resize(range(0, len(X), 1 + len(X) // _TINY_JOB), _TINY_JOB))
    small = shrunk(model, cells=24, steps=3)
    cases = [core_case(small, capacity, *few, stalling=False, errors=[name]) for name in protocol_errors(capacity)]
    return Bench("protocol", _verilog_of(capacity), "core_bench", cases)


def _rows(X: NDArray[Any], y: Any, rows: NDArray[np.int64]) -> tuple[NDArray[Any], Any]:
    return X[rows], None if y is None else np.asarray(y)[rows]


def _verilog_of(capacity: Any) -> str:
    return cached_design(f"{TOP}.v", design_key(capacity), lambda: core_verilog(capacity, TOP))
