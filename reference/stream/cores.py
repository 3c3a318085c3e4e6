"""What a stream needs of each learner's settings and of its core."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ..capacity import BUNDLE_FEATURES, Capacity, next_power_of_two
from ..errors import InputError
from ..hidualm.capacity import HiDUALMCapacity
from ..sca.lattice import choose_shape
from ..sparse.capacity import MAX_CELLS, SparseCapacity
from ..tables.hashing import MIN_PLACE_BITS

MAX_FEATURES = 16  # a stream's core takes a whole point in a clock
LONGEST_FRAME = 2**31

_USUAL_USER_BITS = 32
_FEWEST_PLANNED_POINTS = 1024  # a short first frame must not leave the whole stream a coarse lattice
_PROTOTYPE_LANES = 8


@dataclass(frozen=True)
class StreamNeeds:
    """But for `admit`, each function takes a model that has been fitted to a frame."""

    default_core: Callable[[Any], Any]  # with room for other frames like this one
    core_options: Callable[[Any, Any], dict[str, Any]] = lambda model, core: {}  # what any core needs; no label changes
    parameters: Callable[[Any], dict[str, Any]] = lambda model: {}  # those that this frame must not decide alone
    admit: Callable[[Any], None] = lambda model: None  # refuses the parameters that no stream can have
    fades: bool = True
    doubts: int = 0  # by default. A fit on a sample sometimes merges two clusters by chance
    needs_range: bool = True  # or else empty space costs nothing, and the first frame's range is given plenty


def _hidualm_core(model: Any) -> HiDUALMCapacity:
    core = model.core_for(LONGEST_FRAME, model.n_features_in_)
    clusters = max(core.clusters, model.n_clusters_)
    return replace(core, clusters=clusters, prototypes=max(core.prototypes, clusters), prototype_lanes=_PROTOTYPE_LANES)


def _hidualm_options(model: Any, core: HiDUALMCapacity) -> dict[str, Any]:
    """A whole point in a clock, and only the kind of table that the stream uses."""
    kind = model.settings_.table_for(model.n_features_in_)
    return {"feature_lanes": core.groups * core.group_features, "cell_map": kind == "cells", "rules": kind == "rules"}


def _lattice(model: Any) -> dict[str, Any]:
    rows = np.broadcast_to(0.0, (max(len(model.labels_), _FEWEST_PLANNED_POINTS), model.n_features_in_))
    return {"shape": choose_shape(model.with_parameters().checked_settings(), rows, model.quantiser_, model.capacity)}


def _refuse_categories(model: Any) -> None:
    if model.categorical is not None:
        raise InputError("a stream takes no categorical column: its identities would pass between the categories")


def _sparse_core(model: Any) -> SparseCapacity:
    core = model.core_capacity()
    cells = min(max(core.cells, next_power_of_two(2 * len(model.cells_))), MAX_CELLS)
    place_bits = max(MIN_PLACE_BITS, model.axes_.place_bits)  # a stream's range never changes
    return replace(core, cells=cells, place_bits=place_bits, blocks=0, ways=0, way_rows=0)


LEARNERS = {
    "hidualm": StreamNeeds(_hidualm_core, _hidualm_options, fades=False, doubts=2),
    "sca": StreamNeeds(lambda model: model.core_capacity(), parameters=_lattice, admit=_refuse_categories),
    "sparse": StreamNeeds(_sparse_core, needs_range=False),
}


def largest(cores: list[Any]) -> Any:
    """The core that has the most of every size."""
    return replace(
        cores[0], **{size.name: max(getattr(core, size.name) for core in cores) for size in fields(cores[0])}
    )


def usual_user_bits(thinning: int) -> int:
    """The width of a default core's TUSER. A bundle has none."""
    return _USUAL_USER_BITS if thinning == 1 else 0


def with_lanes(core: Any, thinning: int) -> Any:
    """A default job core with the input that a stream needs: a point and its TUSER in a beat, or else a bundle."""
    if thinning > 1:
        _require_bundles(core, thinning)
        core = replace(core, point_lanes=thinning, bus_words=0)
    return replace(core, user_bits=usual_user_bits(thinning))


def _require_bundles(core: Any, thinning: int) -> None:
    if core.features != BUNDLE_FEATURES or isinstance(core, SparseCapacity) or not getattr(core, "cell_map", True):
        raise InputError(f"on a core, thinning = {thinning} needs a cell map of {BUNDLE_FEATURES} features")


def admit_stream(capacity: Capacity, features: int, thinning: int) -> None:
    """Refuse, by name, a job core that cannot be the learner of a stream of so many features."""
    sizes = vars(capacity)
    if features > MAX_FEATURES:
        raise InputError(f"a stream's core takes at most {MAX_FEATURES} features, not {features}")
    if thinning > 1:
        _require_bundles(capacity, thinning)
    needs = {
        "the pipelined architecture": not capacity.serial,
        f"point_lanes = {thinning}, as the stream's thinning is": capacity.point_lanes == thinning,
        f"features = {features}, as the data has": sizes["features"] == features,
        "a table other than rules, and so no threshold": not sizes.get("rules"),
    }
    for need, met in needs.items():
        if not met:
            raise InputError(f"a stream's core needs {need}")
