"""What the driver needs in order to run a model's settings on a HiDUALM core."""

from ...reference import HiDUALM
from ...reference.hidualm.capacity import MAX_STATED_FEATURES, HiDUALMCapacity, core_neighbors
from ...reference.hidualm.gauge import StatedGauge
from ...reference.max_distance import AUTO
from ..common_registers import input_values
from ..driver import Plan
from ..labellers.images import KIND_CODES
from .cost import bounds


def plan_job(model: HiDUALM, capacity: HiDUALMCapacity, frame_points: int | None = None) -> Plan:
    """The job that repeats a model's fit. Settings that the core cannot run are refused."""
    settings, features, frame_points = model.settings_, model.n_features_in_, frame_points or len(model.labels_)
    capacity.admit(settings, features, frame_points)
    centre, *flank = (int(darkness) for darkness in settings.ink_table)
    beyond = capacity.points + 1  # any count above the store acts alike
    values = {
        "frame_points": frame_points,
        "features": features,
        "store_points": min(settings.max_points or beyond, capacity.points),
        "seed": settings.random_state,
        "last_bin": settings.resolution - 1,
        "threshold": settings.threshold_word,
        "any_faint": int(settings.outlier_rule == "any"),
        "divisive_levels": settings.divisive_levels,
        "smallest_zoomed": min(settings.smallest_zoomed, beyond),
        "neighbors": core_neighbors(settings, frame_points),
        "merge_distance": int(settings.distance_limit(features)),
        "merge_levels": settings.distance_levels,
        "wanted_clusters": min(settings.n_clusters or 0, beyond),
        "automatic": int(settings.automatic),
        "min_cluster_size": min(settings.min_cluster_size, beyond),
        "table_kind": KIND_CODES[settings.table_for(features)],
        "wanted_prototypes": min(settings.n_prototypes, capacity.prototypes),
        "ink_centre": centre,
        "ink_flank": flank + [0] * (capacity.ink_reach - len(flank)),
        **input_values(model, capacity),
    }
    if capacity.guard:
        values |= _guard_values(model, capacity)
    return Plan.within(values, bounds(settings, capacity))


def _guard_values(model: HiDUALM, capacity: HiDUALMCapacity) -> dict[str, int | list[int]]:
    distance = model.settings_.max_distance
    if distance in (None, AUTO):
        return {"auto_distance": int(distance == AUTO)}
    gauge, unused = (
        StatedGauge.of(distance, model.quantiser_),
        min(capacity.features, MAX_STATED_FEATURES) - model.n_features_in_,
    )
    return {
        "auto_distance": 0,
        "distance_weights": gauge.weights.tolist() + [1] * unused,
        "piece_reach": gauge.piece_reach(),
        "map_reach": gauge.map_reach(model.settings_.resolution - 1),
    }
