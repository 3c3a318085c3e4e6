"""Chooses a labeller's lanes and banks to suit a device."""

from collections.abc import Iterator
from typing import Any

from ..reference.capacity import next_power_of_two
from ..reference.fit import Fit
from ..reference.labeller_capacity import LabellerCapacity
from ..rtl.cores import estimate
from ..rtl.devices import LUTS_PER_MULTIPLIER, Resources
from ..rtl.labellers.kinds import KINDS

_SHARE_OF_LUTS = 0.7  # the rest is for the bridge, for the estimate's error, and for the router


def labellers_for(fit: Fit, limits: Resources | None) -> Iterator[Fit]:
    """The fit on each labeller that is worth synthesising, best first: the fastest, and with two banks before one.

    The smallest comes last whatever its estimate, so that a refusal speaks of that one.
    """
    *larger, smallest = (
        fit.with_core(**lanes, banks=banks, bus_words=_narrowest_bus(fit.with_core(**lanes).core_capacity()))
        for lanes in _lanes(fit.core_capacity())
        for banks in (2, 1)
    )
    yield from (choice for choice in larger if limits is None or _may_fit(choice.core_capacity(), limits))
    yield smallest


def _lanes(default: LabellerCapacity) -> Iterator[dict[str, Any]]:
    """The default lanes, and then about half as many each time: first of prototypes, and then of features."""
    features, prototypes = default.feature_lanes, default.prototype_lanes
    yield {}
    if default.kind in ("cells", "paths"):  # these have neither
        return
    while prototypes > 1 or features > 2:  # features are compared in pairs
        if prototypes > 1:
            prototypes = next_power_of_two(prototypes) // 2
        else:
            features = next_power_of_two(features) // 2
        yield {"feature_lanes": features, "prototype_lanes": prototypes}


def _narrowest_bus(capacity: LabellerCapacity) -> int:
    """The fewest words of a beat that bring points as fast as they are labelled."""
    clocks = KINDS[capacity.kind].clocks(capacity)
    return min(capacity.bus_words, next_power_of_two(-(-capacity.features // clocks)))


def _may_fit(capacity: LabellerCapacity, limits: Resources) -> bool:
    needs = estimate(capacity)
    if not limits.dsps:
        return needs.luts + LUTS_PER_MULTIPLIER * needs.dsps <= _SHARE_OF_LUTS * limits.luts
    return needs.luts <= _SHARE_OF_LUTS * limits.luts and needs.dsps <= limits.dsps
