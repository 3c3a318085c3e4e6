"""What the driver needs in order to run a model's settings on a core for sparse cells."""

from ...reference import SCA, SparseCapacity
from ..common_registers import input_values
from ..driver import Plan
from .cost import bounds


def plan_job(model: SCA, capacity: SparseCapacity, frame_points: int | None = None) -> Plan:
    """The job that repeats a model's fit. Settings that the core cannot run are refused."""
    settings, axes, features = model.settings_, model.axes_, model.n_features_in_
    capacity.admit(settings, features, axes)
    unused = capacity.features - features
    values = {
        "frame_points": frame_points or model.n_points_,
        "features": features,
        "min_points": settings.min_points,
        "shifts": [*axes.shifts.tolist(), *[1] * unused],
        "last_words": [*axes.last_words.tolist(), *[1] * unused],
        "wraps": [*map(int, axes.wraps), *[0] * unused],
        **input_values(model, capacity),
    }
    return Plan.within(values, bounds(settings, capacity))
