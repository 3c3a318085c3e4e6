"""What the driver needs in order to run a model's settings on an SCA core."""

from ...reference import SCA
from ...reference.max_distance import AUTO
from ...reference.sca.capacity import SCACapacity
from ...reference.sca.reach import cell_costs
from ..common_registers import input_values
from ..driver import Plan
from .cost import bounds


def plan_job(model: SCA, capacity: SCACapacity, frame_points: int | None = None) -> Plan:
    """The job that repeats a model's fit. Settings that the core cannot run are refused."""
    settings, shape, points = model.settings_, model.counts_.shape, frame_points or model.n_points_
    capacity.admit(settings, shape)
    values = {
        "frame_points": points,
        "features": len(shape),
        "seed": settings.random_state,
        "stochastic": int(settings.schedule == "stochastic"),
        "coverage": int(settings.stop == "coverage"),
        "truncate": int(settings.truncates),
        "max_steps": settings.max_steps,
        "wanted_clusters": settings.n_clusters or 0,
        "shape": [*shape, *[1] * (capacity.features - len(shape))],
        **input_values(model, capacity),
    }
    if capacity.fades:
        values["memory"] = 0
    if capacity.categories:
        values["categorical"] = sum(1 << axis for axis in model.categories_)
    if capacity.guard:
        stated = settings.max_distance not in (None, AUTO)
        costs = cell_costs(settings.max_distance, model.quantiser_, shape) if stated else []
        values["auto_distance"] = int(settings.max_distance == AUTO)
        values["cell_costs"] = [*costs, *[0] * (capacity.features - len(costs))]
    return Plan.within(values, bounds(settings, capacity))
