"""What the driver needs in order to run a model's settings on an ALM core."""

from ...reference import ALM, ALMCapacity
from ...reference.alm.plane import PATH_RULES
from ..driver import Plan
from .cost import bounds


def plan_job(model: ALM, capacity: ALMCapacity, frame_points: int | None = None) -> Plan:
    """The job that repeats a model's fit. Settings that the core cannot run are refused."""
    settings, features, points = model.settings_, model.n_features_in_, frame_points or len(model.labels_)
    capacity.admit(settings, features, points)
    lasts = [count - 1 for count in model.table_.partitions]
    values = {
        "frame_points": points,
        "features": features,
        "store_points": settings.stored_points(capacity.points),
        "seed": settings.random_state,
        "last_bin": settings.bins - 1,
        "ink_reach": settings.reach_for(features),
        "path": PATH_RULES.index(settings.path),
        "threshold": settings.least_darkness(features),
        "passes": settings.passes_for(features),
        "last_partitions": lasts + [0] * (capacity.features - features),
    }
    return Plan.within(values, bounds(settings, capacity))
